pybind11_add_module(_imaging NO_EXTRAS bindings.cpp cells.cpp waterfall.cpp)
target_compile_options(_imaging PRIVATE -fno-math-errno)  # lets sqrt vectorise
install(TARGETS _imaging LIBRARY DESTINATION edge)
add_subdirectory(rings)
add_subdirectory(impact)
add_subdirectory(sphere)
add_subdirectory(plate)
