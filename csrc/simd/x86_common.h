// What AVX2 and AVX-512 share.
#pragma once

#include <immintrin.h>

namespace edge::simd {
namespace {

using Level = uint8_t;

EDGE_INLINE __m128i load_block(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

EDGE_INLINE void store_blocks(__m256i bytes, uint8_t* to_a, uint8_t* to_b) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to_a), _mm256_castsi256_si128(bytes));
  // GCC extracts to a register and then stores.
  asm("vextracti128 $1, %1, %0" : "=m"(*reinterpret_cast<__m128i_u*>(to_b)) : "x"(bytes));
}

// The one instruction that looks across a register finds the lowest of 16-bit values.
EDGE_INLINE int highest_level(const void* block) {
  const __m128i inverse = ~load_block(block);
  return 255 - (_mm_cvtsi128_si32(_mm_minpos_epu16(_mm_min_epu8(inverse, _mm_srli_epi16(inverse, 8)))) & 255);
}

EDGE_INLINE int sum_of_levels(const void* block) {
  const __m128i halves = _mm_sad_epu8(load_block(block), _mm_setzero_si128());
  return _mm_cvtsi128_si32(halves + _mm_unpackhi_epi64(halves, halves));
}

}  // namespace
}  // namespace edge::simd
