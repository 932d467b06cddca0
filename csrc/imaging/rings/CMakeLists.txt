pybind11_add_module(_rings NO_EXTRAS bindings.cpp blobs.cpp evidence.cpp glance.cpp model.cpp pyramid.cpp
                    reader.cpp survey.cpp)
target_compile_options(_rings PRIVATE -fno-math-errno -fno-trapping-math -Wno-psabi)  # lets sqrt and comparisons vectorise
set_source_files_properties(bindings.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS _rings LIBRARY DESTINATION edge)
