// AVX2 with FMA. A block is two registers.
#pragma once

#include "simd/x86_common.h"

namespace edge::simd {
namespace {

constexpr bool kHasManyRegisters = false;

// The order in which unpacking leaves channels and which packing undoes, within the halves of a register.
constexpr int lane_channel(int lane, bool paired) {
  return lane % 4 + lane / 8 * 4 + lane / 4 % 2 * (paired ? 16 : 8);
}

struct Sums {
  __m256i low, high;
};
struct Reals {
  __m256 low, high;
};

EDGE_INLINE __m256i load(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
EDGE_INLINE __m256i repeat_block(const uint8_t* from) {
  return _mm256_broadcastsi128_si256(load_block(from));
}
EDGE_INLINE __m256i repeat_quad(const uint8_t* from) { return _mm256_broadcastd_epi32(_mm_loadu_si32(from)); }
EDGE_INLINE __m256i widen_eight(const uint8_t* from) { return _mm256_cvtepu8_epi32(_mm_loadu_si64(from)); }

// Given the intrinsic, GCC regroups a chain of additions and then copies and spills registers.
EDGE_INLINE void add_to(__m256i& sums, __m256i terms) {
  asm("vpaddd %2, %1, %0" : "=x"(sums) : "x"(terms), "xm"(sums));
}
EDGE_INLINE void add_words_to(__m256i& sums, __m256i terms) {
  asm volatile("vpaddw %1, %0, %0" : "+x"(sums) : "x"(terms));
}

EDGE_INLINE __m256i add_pairs(__m256i sums, __m256i a, __m256i b) {
  add_to(sums, _mm256_madd_epi16(a, b));
  return sums;
}

EDGE_INLINE Sums load_sums(const int32_t* from) { return {load(from), load(from + 8)}; }
EDGE_INLINE Reals load_reals(const float* from) { return {_mm256_loadu_ps(from), _mm256_loadu_ps(from + 8)}; }
EDGE_INLINE Reals splat(float value) { return {_mm256_set1_ps(value), _mm256_set1_ps(value)}; }

EDGE_INLINE Reals load_levels(const uint8_t* from) {
  return {_mm256_cvtepi32_ps(widen_eight(from)), _mm256_cvtepi32_ps(widen_eight(from + 8))};
}

EDGE_INLINE Reals load_paired(const uint8_t* pair, int block) {
  const auto four = [&](int first) {
    const __m256i picks = _mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3) | _mm256_set1_epi32(first - 256);
    return _mm256_cvtepi32_ps(_mm256_shuffle_epi8(load(pair), picks));
  };
  return {four(8 * block), four(8 * block + 4)};
}

EDGE_INLINE void store_reals(const Reals& reals, float* to) {
  _mm256_storeu_ps(to, reals.low);
  _mm256_storeu_ps(to + 8, reals.high);
}

EDGE_INLINE Reals as_reals(const Sums& sums) {
  return {_mm256_castsi256_ps(sums.low), _mm256_castsi256_ps(sums.high)};
}

EDGE_INLINE Reals rescale(const Sums& sums, const Reals& scale) {
  return {_mm256_cvtepi32_ps(sums.low) * scale.low, _mm256_cvtepi32_ps(sums.high) * scale.high};
}

EDGE_INLINE Reals multiply_add(const Reals& a, const Reals& b, const Reals& sum) {
  return {_mm256_fmadd_ps(a.low, b.low, sum.low), _mm256_fmadd_ps(a.high, b.high, sum.high)};
}

using Words = __m256i;

EDGE_INLINE Words round_small(const Reals& reals) {
  return _mm256_packs_epi32(_mm256_cvtps_epi32(reals.low), _mm256_cvtps_epi32(reals.high));
}

EDGE_INLINE Words round(const Reals& reals, const Sums& zero_points) {
  return _mm256_adds_epi16(round_small(reals), _mm256_packs_epi32(zero_points.low, zero_points.high));
}

EDGE_INLINE void store_pair(Words a, Words b, uint8_t* to_a, uint8_t* to_b) {
  store_blocks(_mm256_permute4x64_epi64(_mm256_packus_epi16(a, b), 0xD8), to_a, to_b);
}

EDGE_INLINE void store_adjacent(Words a, Words b, uint8_t* to) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_packus_epi16(a, b));
}

EDGE_INLINE void store_pair(const Reals& a, const Reals& b, uint8_t* to_a, uint8_t* to_b) {
  const __m256i shuffled = _mm256_packus_epi16(round_small(a), round_small(b));
  store_blocks(_mm256_permutevar8x32_epi32(shuffled, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)), to_a, to_b);
}

EDGE_INLINE void store_adjacent(const Reals& a, const Reals& b, uint8_t* to) {
  store_adjacent(round_small(a), round_small(b), to);
}

// Channels 0-7 of a and then of b in the lower half, and channels 8-15 in the upper.
// Loads that repeat their bytes are free, and then no shuffle has to cross the halves of a register.
EDGE_INLINE __m256i join(__m256i a, __m256i b) {
  return _mm256_castpd_si256(_mm256_shuffle_pd(_mm256_castsi256_pd(a), _mm256_castsi256_pd(b), 0xC));
}

// Pairs of 16-bit values a channel: the first two taps, and the third beside a zero.
struct Column {
  Sums first_two, third;
};
struct ColumnWeights {
  int16_t first_two[16][2], third[16][2];
};

inline void pack_column(const int8_t* weights, ColumnWeights& packed) {
  for (int c = 0; c < 16; ++c) {
    packed.first_two[c][0] = weights[3 * c];
    packed.first_two[c][1] = weights[3 * c + 1];
    packed.third[c][0] = weights[3 * c + 2];
    packed.third[c][1] = 0;
  }
}

EDGE_INLINE Column load_column(const uint8_t* a, const uint8_t* b, const uint8_t* c) {
  const __m256i both = join(repeat_block(a), repeat_block(b)), third = repeat_block(c);
  const __m256i pairs = _mm256_setr_epi8(0, -1, 8, -1, 1, -1, 9, -1, 2, -1, 10, -1, 3, -1, 11, -1,  //
                                         0, -1, 8, -1, 1, -1, 9, -1, 2, -1, 10, -1, 3, -1, 11, -1);
  const __m256i singles = _mm256_setr_epi32(0, 1, 2, 3, 8, 9, 10, 11) | _mm256_set1_epi32(-256);
  const __m256i four_on = _mm256_set1_epi8(4);
  return {{_mm256_shuffle_epi8(both, pairs), _mm256_shuffle_epi8(both, pairs | four_on)},
          {_mm256_shuffle_epi8(third, singles), _mm256_shuffle_epi8(third, singles | four_on)}};
}

EDGE_INLINE Sums accumulate(Sums sums, const Column& column, const ColumnWeights& weights) {
  sums.low = add_pairs(sums.low, column.first_two.low, load(weights.first_two[0]));
  sums.high = add_pairs(sums.high, column.first_two.high, load(weights.first_two[8]));
  sums.low = add_pairs(sums.low, column.third.low, load(weights.third[0]));
  sums.high = add_pairs(sums.high, column.third.high, load(weights.third[8]));
  return sums;
}

// pshufb reads 16 entries and gives 0 for a negative index. Lowering the index by 16 a time therefore
// XORs together the slices up to its own, so each slice is stored as its difference from the one before.
// The two halves of the table are kept apart, and the index's top bit chooses between them.
struct Table {
  static constexpr int kBytes = 32;

  explicit Table(const uint8_t* entries) {
    for (int i = 0; i < 16; ++i) {
      const __m128i previous = i % 8 ? load_block(entries + 16 * (i - 1)) : _mm_setzero_si128();
      slices[i] = _mm256_broadcastsi128_si256(load_block(entries + 16 * i) ^ previous);
    }
  }

  EDGE_INLINE void look_up(const uint8_t* from, uint8_t* to) const {
    const __m256i bytes = load(from);
    __m256i index = bytes & _mm256_set1_epi8(127), lower = {}, upper = {};
    EDGE_UNROLL
    for (int i = 0; i < 8; ++i) {
      lower ^= _mm256_shuffle_epi8(slices[i], index);
      upper ^= _mm256_shuffle_epi8(slices[8 + i], index);
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
      asm("" : "+x"(lower), "+x"(upper), "+x"(index));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_blendv_epi8(lower, upper, bytes));
  }

  __m256i slices[16];
};

}  // namespace
}  // namespace edge::simd
