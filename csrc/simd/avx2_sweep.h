// A 3x3 depthwise filter in 16-bit sums, for weights as small as 7-bit ones nearly always are.
//
// A channel has two 16-bit lanes, one for the top row and one for the bottom. Both see the middle row,
// whose weights are shared out so that neither lane can overflow.
#pragma once

#include "simd/avx2_dots.h"

namespace edge::simd {
namespace {

struct ByteSweep {
  static constexpr int kCentre = 128;
  static constexpr bool kPairs = true, kFitsRegisters = false;
  using Column = Sums;  // Four bytes a channel: top, middle, bottom, middle.
  using Partial = Sums;
  struct Weights {
    int8_t quad[3][16][4];
    int16_t centre[16][2];
  };

  static bool pack(const int8_t* weights, Weights& packed) {
    for (int lane = 0; lane < 16; ++lane, weights += 9) {
      int room = kLaneCapacity;
      for (int column = 0; column < 3; ++column) room -= __builtin_abs(weights[3 * column]);
      for (int column = 0; column < 3; ++column) {
        const int8_t* taps = weights + 3 * column;
        const int with_top = taps[1] > room ? room : taps[1] < -room ? -room : taps[1];
        room -= __builtin_abs(with_top);
        const int quad[] = {taps[0], with_top, taps[2], taps[1] - with_top};
        for (int i = 0; i < 4; ++i) packed.quad[column][lane][i] = quad[i];
        if (room < 0) return false;
      }
    }
    centre_lanes(packed.quad, kCentre, packed.centre);
    return pairs_fit(packed.quad) && lanes_fit(packed.quad);
  }

  static EDGE_INLINE Column quads(__m256i upper, __m256i lower) {
    return {_mm256_unpacklo_epi16(upper, lower), _mm256_unpackhi_epi16(upper, lower)};
  }

  static EDGE_INLINE void load(const uint8_t* a, const uint8_t* b, const uint8_t* c, Column (&columns)[2]) {
    const __m256i top = simd::load(a), middle = simd::load(b), bottom = simd::load(c);
    columns[0] = quads(_mm256_unpacklo_epi8(top, middle), _mm256_unpacklo_epi8(bottom, middle));
    columns[1] = quads(_mm256_unpackhi_epi8(top, middle), _mm256_unpackhi_epi8(bottom, middle));
  }

  static EDGE_INLINE void load(const uint8_t* a, const uint8_t* b, const uint8_t* c, Column (&columns)[1]) {
    const __m256i middle = repeat_block(b);
    const __m256i to_pairs = _mm256_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15,  //
                                              0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    const __m256i upper = _mm256_shuffle_epi8(join(repeat_block(a), middle), to_pairs);
    const __m256i lower = _mm256_shuffle_epi8(join(repeat_block(c), middle), to_pairs);
    columns[0] = quads(upper, lower);
  }

  static EDGE_INLINE Partial start(const int32_t*, const Weights& weights) {
    return {simd::load(weights.centre[0]), simd::load(weights.centre[8])};
  }

  static EDGE_INLINE Partial add(const Partial& words, const Column& column, const Weights& weights,
                                 int index) {
    return {
        _mm256_add_epi16(_mm256_maddubs_epi16(column.low, simd::load(weights.quad[index][0])), words.low),
        _mm256_add_epi16(_mm256_maddubs_epi16(column.high, simd::load(weights.quad[index][8])), words.high)};
  }

  static EDGE_INLINE Sums finish(const Partial& words, const int32_t* bias) {
    const __m256i ones = _mm256_set1_epi16(1);
    return {_mm256_add_epi32(_mm256_madd_epi16(words.low, ones), simd::load(bias)),
            _mm256_add_epi32(_mm256_madd_epi16(words.high, ones), simd::load(bias + 8))};
  }
};

using Sweeps = List<ByteSweep>;

}  // namespace
}  // namespace edge::simd
