// How kernels turn their results into bytes.
#pragma once

#include "nn/kernels.h"
#include "simd/simd.h"

#define EDGE_LAMBDA __attribute__((always_inline))

namespace edge::nn {
namespace {

constexpr uint8_t kFlip = static_cast<simd::Level>(-1) < 0 ? 0x80 : 0;

EDGE_INLINE simd::Words round_directly(const simd::Sums& sums, const BlockHeader& header) {
  const simd::Reals offset = simd::as_reals(simd::load_sums(header.offset));
  return simd::round_small(simd::multiply_add(simd::as_reals(sums), simd::load_reals(header.scale), offset));
}

EDGE_INLINE simd::Words round_sums(const simd::Sums& sums, const BlockHeader& header) {
  return simd::round(simd::rescale(sums, simd::load_reals(header.scale)), simd::load_sums(header.offset));
}

// Stores next() at `count` pixels in turn.
template <class Next>
EDGE_INLINE void write_pixels(uint8_t* out, ptrdiff_t stride, int count, Next next) {
  for (; count > 1; count -= 2, out += 2 * stride) {
    const auto first = next();
    simd::store_pair(first, next(), out, out + stride);
  }
  if (count > 0) {
    const auto last = next();
    simd::store_pair(last, last, out, out);
  }
}

}  // namespace
}  // namespace edge::nn
