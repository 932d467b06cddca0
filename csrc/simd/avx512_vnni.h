// AVX-512 with VNNI. A block is one register.
#pragma once

// GCC 12 warns about the deliberately undefined values in its own AVX-512 header.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include "simd/x86_common.h"

namespace edge::simd {
namespace {

constexpr bool kHasManyRegisters = true;

constexpr int lane_channel(int lane, bool) { return lane; }

using Sums = __m512i;
using Reals = __m512;

EDGE_INLINE __m512i repeat_block(const uint8_t* from) { return _mm512_broadcast_i32x4(load_block(from)); }

// With the intrinsic, GCC 12 copies each accumulator to another register and back.
EDGE_INLINE Sums add_quads(Sums sums, __m512i levels, __m512i weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(levels), "v"(weights));
  return sums;
}

EDGE_INLINE Sums load_sums(const int32_t* from) { return _mm512_loadu_si512(from); }
EDGE_INLINE Reals load_reals(const float* from) { return _mm512_loadu_ps(from); }
EDGE_INLINE Reals splat(float value) { return _mm512_set1_ps(value); }
EDGE_INLINE void store_reals(Reals reals, float* to) { _mm512_storeu_ps(to, reals); }
EDGE_INLINE Reals as_reals(Sums sums) { return _mm512_castsi512_ps(sums); }
EDGE_INLINE Reals multiply_add(Reals a, Reals b, Reals sum) { return _mm512_fmadd_ps(a, b, sum); }

EDGE_INLINE Reals load_levels(const uint8_t* from) {
  return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(load_block(from)));
}

EDGE_INLINE Reals rescale(Sums sums, Reals scale) { return _mm512_cvtepi32_ps(sums) * scale; }

EDGE_INLINE Reals load_paired(const uint8_t* pair, int block) { return load_levels(pair + 16 * block); }

using Words = __m512i;  // Still in 32-bit lanes, since store_pair narrows two blocks at once.

EDGE_INLINE Words round_small(Reals reals) { return _mm512_cvtps_epi32(reals); }
EDGE_INLINE Words round(Reals reals, Sums zero_points) {
  return _mm512_add_epi32(round_small(reals), zero_points);
}

EDGE_INLINE __m256i saturate(Words a, Words b) {
  const __m512i words = _mm512_packs_epi32(a, b);
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0);
  return _mm512_castsi512_si256(_mm512_permutexvar_epi32(order, _mm512_packus_epi16(words, words)));
}

EDGE_INLINE void store_pair(Words a, Words b, uint8_t* to_a, uint8_t* to_b) {
  store_blocks(saturate(a, b), to_a, to_b);
}

EDGE_INLINE void store_adjacent(Words a, Words b, uint8_t* to) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), saturate(a, b));
}

EDGE_INLINE void store_pair(Reals a, Reals b, uint8_t* to_a, uint8_t* to_b) {
  store_pair(round_small(a), round_small(b), to_a, to_b);
}

EDGE_INLINE void store_adjacent(Reals a, Reals b, uint8_t* to) {
  store_adjacent(round_small(a), round_small(b), to);
}

// Four bytes a channel: three taps, and a fourth whose weight is zero.
using Column = __m512i;
struct ColumnWeights {
  int8_t quad[16][4];
};

inline void pack_column(const int8_t* weights, ColumnWeights& packed) {
  for (int i = 0; i < 64; ++i) packed.quad[i / 4][i % 4] = i % 4 < 3 ? weights[i / 4 * 3 + i % 4] : 0;
}

EDGE_INLINE Column load_column(const uint8_t* a, const uint8_t* b, const uint8_t* c) {
  const __m512i channels = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const __m512i spread = _mm512_mullo_epi32(channels, _mm512_set1_epi8(1));
  constexpr __mmask64 kFirstBytes = 0x1111111111111111;
  Column column = _mm512_shuffle_epi8(repeat_block(a), spread);
  column = _mm512_mask_shuffle_epi8(column, kFirstBytes << 1, repeat_block(b), spread);
  return _mm512_mask_shuffle_epi8(column, kFirstBytes << 2, repeat_block(c), spread);
}

EDGE_INLINE Sums accumulate(Sums sums, Column column, const ColumnWeights& weights) {
  return add_quads(sums, column, _mm512_loadu_si512(weights.quad));
}

// Looks up 16-bit entries, 64 at a time, since the byte permutes need VBMI and Cascade Lake lacks it.
// An entry holds the results for an index and for that index plus 128.
struct Table {
  static constexpr int kBytes = 32;

  explicit Table(const uint8_t* entries) {
    for (int i = 0; i < 4; ++i)
      quarters[i] = widen(entries + 32 * i) | _mm512_slli_epi16(widen(entries + 128 + 32 * i), 8);
  }

  static EDGE_INLINE __m512i widen(const uint8_t* from) {
    return _mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
  }

  EDGE_INLINE void look_up(const uint8_t* from, uint8_t* to) const {
    const __m512i index = widen(from);
    const __m512i both = _mm512_mask_blend_epi16(_mm512_test_epi16_mask(index, _mm512_set1_epi16(64)),
                                                 _mm512_permutex2var_epi16(quarters[0], index, quarters[1]),
                                                 _mm512_permutex2var_epi16(quarters[2], index, quarters[3]));
    const __mmask32 upper = _mm512_test_epi16_mask(index, _mm512_set1_epi16(128));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm512_cvtepi16_epi8(_mm512_mask_srli_epi16(both, upper, both, 8)));
  }

  __m512i quarters[4];
};

struct QuadDot : EachPixel<QuadDot> {
  static constexpr int kDepth = 4, kInputBytes = 1, kCentre = 0, kPixels = 8, kPairPixels = 8;
  struct Weights {
    int8_t quad[16][4];
  };

  static bool pack(const int8_t* weights, int, Weights& packed) {
    memcpy(packed.quad, weights, sizeof packed);
    return true;
  }

  static EDGE_INLINE void accumulate(Sums& sums, const uint8_t* inputs, const Weights& weights) {
    sums = add_quads(sums, _mm512_broadcastd_epi32(_mm_loadu_si32(inputs)), _mm512_loadu_si512(weights.quad));
  }
};

using Dots = List<QuadDot>;
using Sweeps = List<>;

}  // namespace
}  // namespace edge::simd
