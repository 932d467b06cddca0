// NEON without the dot product: Cortex-A53, A57 and A72.
//
// Bytes are multiplied as bytes, which is twice as fast as widening them first. Two products always fit
// in 16 bits, because no weight is -128.
#pragma once

#include "simd/neon_common.h"

namespace edge::simd {
namespace {

EDGE_INLINE int16x8_t two_products_low(int8x16_t a, int8x16_t weight_a, int8x16_t b, int8x16_t weight_b) {
  return vmlal_s8(vmull_s8(vget_low_s8(a), vget_low_s8(weight_a)), vget_low_s8(b), vget_low_s8(weight_b));
}

EDGE_INLINE int16x8_t two_products_high(int8x16_t a, int8x16_t weight_a, int8x16_t b, int8x16_t weight_b) {
  return vmlal_high_s8(vmull_high_s8(a, weight_a), b, weight_b);
}

struct Column {
  int8x16_t a, b, c;
};
struct ColumnWeights {
  int8_t tap[3][16];
};

inline void pack_column(const int8_t* weights, ColumnWeights& packed) {
  const int8x16x3_t taps = vld3q_s8(weights);
  for (int tap = 0; tap < 3; ++tap) vst1q_s8(packed.tap[tap], taps.val[tap]);
}

EDGE_INLINE Column load_column(const uint8_t* a, const uint8_t* b, const uint8_t* c) {
  return {load_block(a), load_block(b), load_block(c)};
}

EDGE_INLINE Sums add_words(const Sums& sums, int16x8_t low, int16x8_t high) {
  return {{vaddw_s16(sums.part[0], vget_low_s16(low)), vaddw_high_s16(sums.part[1], low),
           vaddw_s16(sums.part[2], vget_low_s16(high)), vaddw_high_s16(sums.part[3], high)}};
}

EDGE_INLINE Sums accumulate(Sums sums, const Column& column, const ColumnWeights& weights) {
  const Column weight = {vld1q_s8(weights.tap[0]), vld1q_s8(weights.tap[1]), vld1q_s8(weights.tap[2])};
  sums = add_words(sums, two_products_low(column.a, weight.a, column.b, weight.b),
                   two_products_high(column.a, weight.a, column.b, weight.b));
  return add_words(sums, vmull_s8(vget_low_s8(column.c), vget_low_s8(weight.c)),
                   vmull_high_s8(column.c, weight.c));
}

struct PairDot : EachPixel<PairDot> {
  static constexpr int kDepth = 4, kInputBytes = 1, kCentre = 128, kPixels = 4, kPairPixels = 0;
  struct Weights {
    int8_t pair[2][16][2];
  };

  static bool pack(const int8_t* weights, int, Weights& packed) {
    for (int i = 0; i < 16 * kDepth; ++i) packed.pair[i / 2 % 2][i / kDepth][i % 2] = weights[i];
    return true;
  }

  static EDGE_INLINE void accumulate(Sums& sums, const uint8_t* inputs, const Weights& weights) {
    const int16x8x2_t pairs = vld2q_dup_s16(reinterpret_cast<const int16_t*>(inputs));
    const int8x16_t a = vreinterpretq_s8_s16(pairs.val[0]), b = vreinterpretq_s8_s16(pairs.val[1]);
    EDGE_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int8x16_t weight_a = vld1q_s8(weights.pair[0][8 * half]);
      const int8x16_t weight_b = vld1q_s8(weights.pair[1][8 * half]);
      int32x4_t* parts = sums.part + 2 * half;
      parts[0] = vpadalq_s16(parts[0], two_products_low(a, weight_a, b, weight_b));
      parts[1] = vpadalq_s16(parts[1], two_products_high(a, weight_a, b, weight_b));
    }
  }
};

using Dots = List<PairDot>;

}  // namespace
}  // namespace edge::simd
