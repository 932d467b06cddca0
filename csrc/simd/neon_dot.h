// NEON with the dot product: Cortex-A55, A76, A78 and later.
#pragma once

#include "simd/neon_common.h"

namespace edge::simd {
namespace {

// Four bytes a channel: three taps, and a fourth whose weight is zero.
struct Column {
  int8x16_t part[4];
};
struct ColumnWeights {
  int8_t quad[16][4];
};

inline void pack_column(const int8_t* weights, ColumnWeights& packed) {
  memset(&packed, 0, sizeof packed);
  for (int c = 0; c < 16; ++c) memcpy(packed.quad[c], weights + 3 * c, 3);
}

EDGE_INLINE Column load_column(const uint8_t* a, const uint8_t* b, const uint8_t* c) {
  const int8x16_t third = load_block(c);
  const int8x16x2_t even = vzipq_s8(load_block(a), third), odd = vzipq_s8(load_block(b), third);
  const int8x16x2_t low = vzipq_s8(even.val[0], odd.val[0]), high = vzipq_s8(even.val[1], odd.val[1]);
  return {{low.val[0], low.val[1], high.val[0], high.val[1]}};
}

EDGE_INLINE Sums accumulate(Sums sums, const Column& column, const ColumnWeights& weights) {
  EDGE_UNROLL
  for (int i = 0; i < 4; ++i)
    sums.part[i] = vdotq_s32(sums.part[i], column.part[i], vld1q_s8(weights.quad[4 * i]));
  return sums;
}

// With the intrinsic, GCC 12 copies some accumulators in every step. If it may reorder these, it spills.
EDGE_INLINE void add_quad(int32x4_t& sums, int8x16_t weights, int8x16_t inputs, int quad) {
  if (quad == 0) asm volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(weights), "w"(inputs));
  if (quad == 1) asm volatile("sdot %0.4s, %1.16b, %2.4b[1]" : "+w"(sums) : "w"(weights), "w"(inputs));
  if (quad == 2) asm volatile("sdot %0.4s, %1.16b, %2.4b[2]" : "+w"(sums) : "w"(weights), "w"(inputs));
  if (quad == 3) asm volatile("sdot %0.4s, %1.16b, %2.4b[3]" : "+w"(sums) : "w"(weights), "w"(inputs));
}

// The quads of a step share one load of the inputs. Fewer waste less on a first layer with few channels.
template <int kQuads>
struct QuadDot {
  static constexpr int kDepth = 4 * kQuads, kInputBytes = 1, kCentre = 128, kPixels = 4, kPairPixels = 0;
  struct Weights {
    int8_t quad[kQuads][16][4];
  };

  static bool pack(const int8_t* weights, int, Weights& packed) {
    for (int i = 0; i < 16 * kQuads; ++i) memcpy(packed.quad[i % kQuads][i / kQuads], weights + 4 * i, 4);
    return true;
  }

  template <int kTile>
  static EDGE_INLINE void accumulate_tile(Sums (&sums)[1][kTile], const uint8_t* inputs, ptrdiff_t stride,
                                          const Weights* const* weights) {
    int8x16_t levels[kTile];
    EDGE_UNROLL
    for (int pixel = 0; pixel < kTile; ++pixel)
      levels[pixel] = load_block(inputs + pixel * stride);  // Slack follows.
    EDGE_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) {
      int8x16_t fours[4];
      EDGE_UNROLL
      for (int part = 0; part < 4; ++part) fours[part] = vld1q_s8(weights[0]->quad[quad][4 * part]);
      EDGE_UNROLL
      for (int i = 0; i < 4 * kTile; ++i)
        add_quad(sums[0][i % kTile].part[i / kTile], fours[i / kTile], levels[i % kTile], quad);
    }
  }
};

using Dots = List<QuadDot<4>, QuadDot<3>, QuadDot<1>>;
using Sweeps = List<>;

}  // namespace
}  // namespace edge::simd
