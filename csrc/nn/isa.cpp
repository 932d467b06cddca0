#include "nn/isa.h"

#include <stdexcept>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#define EDGE_DECLARE_ISA(name)   \
  namespace name {               \
  extern const Kernels kKernels; \
  }

namespace edge::nn {

EDGE_DECLARE_ISA(avx512_vnni)
EDGE_DECLARE_ISA(avx2)
EDGE_DECLARE_ISA(neon_dot)
EDGE_DECLARE_ISA(neon)
EDGE_DECLARE_ISA(scalar)

namespace {

struct Isa {
  const char* name;
  const Kernels* kernels;
};

std::vector<Isa> detect() {
  std::vector<Isa> isas;
#if defined(EDGE_X86_KERNELS)
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni"))
    isas.push_back({"avx512_vnni", &avx512_vnni::kKernels});
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    isas.push_back({"avx2", &avx2::kKernels});
#elif defined(EDGE_ARM_KERNELS)
#if defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) isas.push_back({"neon_dot", &neon_dot::kKernels});
#endif
  isas.push_back({"neon", &neon::kKernels});
#endif
  isas.push_back({"scalar", &scalar::kKernels});
  return isas;
}

}  // namespace

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
  for (const Isa& isa : detect()) names.push_back(isa.name);
  return names;
}

const Kernels& kernels_for(const std::string& name) {
  for (const Isa& isa : detect())
    if (name == isa.name) return *isa.kernels;
  throw std::invalid_argument("this processor has no instruction set " + name);
}

}  // namespace edge::nn
