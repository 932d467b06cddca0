// NEON without the dot product: Cortex-A53, A57 and A72.
//
// Bytes are multiplied as bytes, which is twice as fast as widening them first. Two products always fit
// in 16 bits, because no weight is -128, and so do four with 7-bit weights.
#pragma once

#include "simd/neon_common.h"

namespace edge::simd {
namespace {

// Whether no levels can overflow a 16-bit sum of products with these weights.
inline bool lane_fits(const int8_t* weights, int count, int step) {
  int magnitude = 0;
  for (int i = 0; i < count; ++i) magnitude += __builtin_abs(weights[i * step]);
  return magnitude < 256;
}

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

// A 3x3 depthwise filter that widens once for each column.
struct ByteSweep {
  static constexpr int kCentre = 128;
  static constexpr bool kPairs = false, kFitsRegisters = true;
  using Column = simd::Column;
  using Partial = Sums;
  struct Weights {
    int8_t tap[9][16];
  };

  static bool pack(const int8_t* weights, Weights& packed) {
    bool fits = true;
    for (int i = 0; i < 16 * 9; ++i) packed.tap[i % 9][i / 9] = weights[i];
    for (int i = 0; i < 16 * 9; i += 3) fits &= lane_fits(weights + i, 3, 1);
    return fits;
  }

  static EDGE_INLINE void load(const uint8_t* a, const uint8_t* b, const uint8_t* c, Column (&columns)[1]) {
    columns[0] = load_column(a, b, c);
  }
  static EDGE_INLINE Partial start(const int32_t* bias, const Weights&) { return load_sums(bias); }
  static EDGE_INLINE Partial add(const Partial& sums, const Column& column, const Weights& weights,
                                 int index) {
    const auto weight = [&](int tap) { return vld1q_s8(weights.tap[3 * index + tap]); };
    const int16x8_t low = two_products_low(column.a, weight(0), column.b, weight(1));
    const int16x8_t high = two_products_high(column.a, weight(0), column.b, weight(1));
    return add_words(sums, vmlal_s8(low, vget_low_s8(column.c), vget_low_s8(weight(2))),
                     vmlal_high_s8(high, column.c, weight(2)));
  }
  static EDGE_INLINE Sums finish(const Partial& sums, const int32_t*) { return sums; }
};

// Sums kPairs products in each lane before it widens them. A channel has two lanes, for its even and odd
// inputs.
template <int kPairs>
struct PairDot {
  static constexpr int kDepth = 2 * kPairs, kInputBytes = 1, kCentre = 128, kPixels = 4, kPairPixels = 0;
  struct Weights {
    int8_t pair[2][kPairs][16];  // For the first eight channels, and then for the others.
  };

  static bool pack(const int8_t* weights, int, Weights& packed) {
    bool fits = true;
    for (int channel = 0; channel < 16; ++channel, weights += kDepth) {
      for (int pair = 0; pair < kPairs; ++pair)
        memcpy(packed.pair[channel / 8][pair] + channel % 8 * 2, weights + 2 * pair, 2);
      fits &= lane_fits(weights, kPairs, 2) && lane_fits(weights + 1, kPairs, 2);
    }
    return fits;
  }

  template <int kTile>
  static EDGE_INLINE void accumulate_tile(Sums (&sums)[1][kTile], const uint8_t* inputs, ptrdiff_t stride,
                                          const Weights* const* weights) {
    EDGE_UNROLL
    for (int pixel = 0; pixel < kTile; ++pixel) {
      const auto pairs = repeat_pairs(reinterpret_cast<const int16_t*>(inputs + pixel * stride));
      EDGE_UNROLL
      for (int half = 0; half < 2; ++half) {
        int16x8_t low = {}, high = {};
        EDGE_UNROLL
        for (int pair = 0; pair < kPairs; ++pair) {
          const int8x16_t levels = vreinterpretq_s8_s16(pairs.val[pair]);
          const int8x16_t weight = vld1q_s8(weights[0]->pair[half][pair]);
          low = pair ? vmlal_s8(low, vget_low_s8(levels), vget_low_s8(weight))
                     : vmull_s8(vget_low_s8(levels), vget_low_s8(weight));
          high = pair ? vmlal_high_s8(high, levels, weight) : vmull_high_s8(levels, weight);
        }
        add_lanes(sums[0][pixel].part[2 * half], low);
        add_lanes(sums[0][pixel].part[2 * half + 1], high);
      }
    }
  }

  static EDGE_INLINE auto repeat_pairs(const int16_t* from) {
    if constexpr (kPairs == 2) return vld2q_dup_s16(from);
    if constexpr (kPairs == 4) return vld4q_dup_s16(from);
  }

  // If GCC may reorder these, it spills.
  static EDGE_INLINE void add_lanes(int32x4_t& sums, int16x8_t lanes) {
    asm volatile("sadalp %0.4s, %1.8h" : "+w"(sums) : "w"(lanes));
  }
};

using Dots = List<PairDot<4>, PairDot<2>>;
using Sweeps = List<ByteSweep>;

}  // namespace
}  // namespace edge::simd
