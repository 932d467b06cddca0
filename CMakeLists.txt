cmake_minimum_required(VERSION 3.18)
project(edgegauge LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# Contraction into FMA would make results depend on the processor.
add_compile_options(-Wall -Wextra -ffp-contract=off)
option(EDGE_WERROR "Treat compiler warnings as errors" OFF)
if(EDGE_WERROR)
  add_compile_options(-Werror)
endif()

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

include_directories(csrc)
add_subdirectory(csrc/nn)
add_subdirectory(csrc/imaging)

install(DIRECTORY models/ DESTINATION edge/models)
