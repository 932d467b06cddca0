pybind11_add_module(_plate NO_EXTRAS bindings.cpp stitch.cpp)
set_source_files_properties(bindings.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS _plate LIBRARY DESTINATION edge)
