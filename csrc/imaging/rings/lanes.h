// Eight floats at once. Every processor does the same operations in the same order, so results agree.
#pragma once

#include <algorithm>
#include <cmath>

// For a hot loop. All that it calls is inlined, because the two builds pass vectors differently.
#if defined(__x86_64__) && !defined(__clang__)
#define EDGE_WIDEST_VECTORS [[gnu::flatten, gnu::target_clones("avx2", "default")]]
#else
#define EDGE_WIDEST_VECTORS [[gnu::flatten]]
#endif

namespace edge::rings {

constexpr int kLanes = 8;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float)), aligned(16)));

// As loops, which the compiler splits well where its vectors are narrower. A vector ?: would go lane by lane.
template <typename Function>
[[gnu::always_inline]] inline Lanes each(const Lanes& x, Function function) {
  Lanes result;
#pragma GCC unroll 1
  for (int i = 0; i < kLanes; ++i) result[i] = function(x[i]);
  return result;
}

[[gnu::always_inline]] inline Lanes root(const Lanes& x) {
  return each(x, [](float value) { return std::sqrt(value); });
}

[[gnu::always_inline]] inline Lanes clamped(const Lanes& x, float low, float high) {
  return each(x, [=](float value) { return value < low ? low : value > high ? high : value; });
}

[[gnu::always_inline]] inline float total(const Lanes& x) {
  return ((x[0] + x[4]) + (x[1] + x[5])) + ((x[2] + x[6]) + (x[3] + x[7]));
}

}  // namespace edge::rings
