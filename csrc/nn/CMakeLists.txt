find_package(Threads REQUIRED)

# NO_EXTRAS: link-time optimisation could carry one instruction set's code into another's.
pybind11_add_module(_nn NO_EXTRAS
  bindings.cpp isa.cpp layout.cpp operator.cpp plan.cpp
  operators/arithmetic.cpp operators/convert.cpp operators/convolution.cpp operators/filter.cpp
  operators/pools.cpp operators/rearrange.cpp operators/window.cpp)
target_link_libraries(_nn PRIVATE Threads::Threads)
target_compile_options(_nn PRIVATE -fno-trapping-math)
# These three choices halve the time to compile: one unit, -O1 for the bindings and -O2 for plain C++.
set_target_properties(_nn PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(bindings.cpp PROPERTIES COMPILE_OPTIONS -O1)
install(TARGETS _nn DESTINATION edge)

function(add_isa name)
  add_library(nn_${name} OBJECT kernels.cpp)
  target_compile_definitions(nn_${name} PRIVATE EDGE_ISA=${name} EDGE_SIMD_${name})
  target_compile_options(nn_${name} PRIVATE -O3 -fno-math-errno ${ARGN})
  target_link_libraries(_nn PRIVATE nn_${name})
endfunction()

add_isa(scalar -O2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_compile_definitions(_nn PRIVATE EDGE_X86_KERNELS)
  add_isa(avx2 -mavx2 -mfma)
  add_isa(avx512_vnni -mavx512f -mavx512bw -mavx512vl -mavx512vnni -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_definitions(_nn PRIVATE EDGE_ARM_KERNELS)
  add_isa(neon -march=armv8-a -mtune=cortex-a72)
  add_isa(neon_dot -march=armv8.2-a+dotprod -mtune=cortex-a76)
endif()
