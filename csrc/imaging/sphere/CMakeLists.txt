pybind11_add_module(_sphere NO_EXTRAS bindings.cpp groups.cpp outline.cpp)
target_compile_options(_sphere PRIVATE -fno-math-errno)  # lets sqrt vectorise
set_source_files_properties(bindings.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS _sphere LIBRARY DESTINATION edge)
