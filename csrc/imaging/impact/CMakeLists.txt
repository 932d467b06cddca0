pybind11_add_module(_impact NO_EXTRAS bindings.cpp rectangles.cpp)
set_source_files_properties(bindings.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS _impact LIBRARY DESTINATION edge)
