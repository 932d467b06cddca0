// The dots of AVX2. maddubs multiplies twice as many values as madd, but gives 16-bit sums that saturate.
// Each dot here that uses it first proves that they fit. A channel has two 16-bit lanes: one for the
// first two inputs of every four, and one for the other two.
#pragma once

#include "simd/avx2.h"

#define EDGE_SIMD_QUIET_DOT

namespace edge::simd {
namespace {

template <int kQuads>
void pack_quads(const int8_t* weights, int8_t (&quads)[kQuads][16][4]) {
  for (int i = 0; i < 16 * kQuads; ++i) memcpy(quads[i % kQuads][i / kQuads], weights + 4 * i, 4);
}

EDGE_INLINE __m256i add_lanes(__m256i sums, __m256i words) {
  return add_pairs(sums, words, _mm256_set1_epi16(1));
}

// For weights so small that no levels can overflow a lane, as 7-bit weights are. With two quads, `centre`
// turns a lane's sum into sum(weight * (level - 128)), which takes one bit less.
template <int kQuads>
struct ByteDot : EachPixel<ByteDot<kQuads>> {
  static constexpr int kDepth = 4 * kQuads, kInputBytes = 1, kCentre = kQuads == 2 ? 128 : 0, kPixels = 4,
                       kBlocks = 1;
  struct Weights {
    int8_t quad[kQuads][16][4];
    int16_t centre[16][2];
  };

  static bool pack(const int8_t* weights, Weights& packed) {
    pack_quads(weights, packed.quad);
    for (int lane = 0; lane < 32; ++lane) {
      int sum = 0, magnitude = 0;
      for (const auto& quad : packed.quad) {
        const int8_t* two = &quad[lane / 2][lane % 2 * 2];
        if (__builtin_abs(two[0] + two[1]) > 128) return false;
        sum += two[0] + two[1];
        magnitude += __builtin_abs(two[0]) + __builtin_abs(two[1]);
      }
      if (magnitude > 255) return false;
      packed.centre[lane / 2][lane % 2] = -kCentre * sum;
    }
    return true;
  }

  static EDGE_INLINE __m256i multiply(const uint8_t* inputs, const Weights& weights, int channel) {
    __m256i words = _mm256_maddubs_epi16(repeat_quad(inputs), load(weights.quad[0][channel]));
    if constexpr (kQuads == 2) {
      words = _mm256_add_epi16(words, load(weights.centre[channel]));
      add_words_to(words, _mm256_maddubs_epi16(repeat_quad(inputs + 4), load(weights.quad[1][channel])));
    }
    return words;
  }

  static EDGE_INLINE void accumulate(Sums& sums, const uint8_t* inputs, const Weights& weights) {
    sums = {add_lanes(sums.low, multiply(inputs, weights, 0)),
            add_lanes(sums.high, multiply(inputs, weights, 8))};
  }
};

// Exact for any weights. The inputs have been widened to 16 bits beforehand.
struct WordDot : EachPixel<WordDot> {
  static constexpr int kDepth = 4, kInputBytes = 2, kCentre = 0, kPixels = 4, kBlocks = 1;
  struct Weights {
    int16_t pair[2][16][2];
  };

  static bool pack(const int8_t* weights, Weights& packed) {
    for (int i = 0; i < 16 * kDepth; ++i) packed.pair[i / 2 % 2][i / kDepth][i % 2] = weights[i];
    return true;
  }

  static EDGE_INLINE void accumulate(Sums& sums, const uint8_t* inputs, const Weights& weights) {
    EDGE_UNROLL
    for (int pair = 0; pair < 2; ++pair) {
      const __m256i two = repeat_quad(inputs + 4 * pair);
      sums.low = add_pairs(sums.low, two, load(weights.pair[pair][0]));
      sums.high = add_pairs(sums.high, two, load(weights.pair[pair][8]));
    }
  }
};

using Dots = DotList<ByteDot<2>, ByteDot<1>, WordDot>;

// Sums 16 products in each lane before it widens them. Levels are never negative, so by Cauchy-Schwarz
// any part of that sum lies between -|negative weights| * |levels| and |positive weights| * |levels|.
// After a ReLU most levels are low, and nearly every pixel passes. Energy is at least |levels|^2 / 4.
struct QuietDot {
  static constexpr int kQuads = 8;
  static constexpr int kDepth = 4 * kQuads, kInputBytes = 1, kCentre = 0, kPixels = 4, kBlocks = 1;
  struct Weights {
    int8_t quad[kQuads][16][4];
  };

  static bool pack(const int8_t* weights, Weights& packed) {
    pack_quads(weights, packed.quad);
    return true;
  }

  static int limit(const void* packed) {
    int largest = 1;
    for (int lane = 0; lane < 32; ++lane) {
      int squares[2] = {};
      for (int i = 0; i < 2 * kQuads; ++i) {
        const int weight = static_cast<const Weights*>(packed)->quad[i / 2][lane / 2][lane % 2 * 2 + i % 2];
        squares[weight < 0] += weight * weight;
      }
      for (const int sum : squares) largest = sum > largest ? sum : largest;
    }
    const int energy = INT16_MAX * INT16_MAX / 4 / largest;
    return energy < UINT16_MAX ? energy : UINT16_MAX - 1;  // An energy that has saturated must not pass.
  }

  static EDGE_INLINE __m256i energy(const uint8_t* inputs) {
    const __m256i levels = load(inputs), zero = {};
    return _mm256_maddubs_epi16(levels, _mm256_avg_epu8(_mm256_avg_epu8(levels, zero), zero));
  }

  static void find_loud(const uint8_t* row, int pitch, int width, int limit, uint8_t* loud) {
    const auto fold = [](__m256i a, __m256i b) {
      return _mm256_adds_epu16(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    };
    const __m256i limits = _mm256_set1_epi16(limit);
    for (int x = 0; x < width; x += kPixels) {
      const auto pixel = [&](int i) {
        return row + static_cast<ptrdiff_t>(x + i < width ? x + i : x) * pitch;
      };
      const uint8_t *a = pixel(0), *b = pixel(1), *c = pixel(2), *d = pixel(3);
      __m256i excess = {};
      for (int at = 0; at < pitch; at += kDepth) {
        const __m256i halves =
            fold(fold(energy(a + at), energy(b + at)), fold(energy(c + at), energy(d + at)));
        const __m256i totals = _mm256_adds_epu16(halves, _mm256_permute2x128_si256(halves, halves, 1));
        excess |= _mm256_subs_epu16(totals, limits);
      }
      *loud++ = !_mm256_testz_si256(excess, excess);
    }
  }

  template <int kTile>
  static EDGE_INLINE void accumulate_tile(Sums (&sums)[kTile], const uint8_t* inputs, ptrdiff_t stride,
                                          const Weights& weights) {
    Sums words[kTile];
    EDGE_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) {
      const __m256i low = load(weights.quad[quad][0]), high = load(weights.quad[quad][8]);
      EDGE_UNROLL
      for (int pixel = 0; pixel < kTile; ++pixel) {
        const __m256i four = repeat_quad(inputs + pixel * stride + 4 * quad);
        const Sums products = {_mm256_maddubs_epi16(four, low), _mm256_maddubs_epi16(four, high)};
        if (quad == 0) {
          words[pixel] = products;
        } else {
          add_words_to(words[pixel].low, products.low);
          add_words_to(words[pixel].high, products.high);
        }
      }
    }
    EDGE_UNROLL
    for (int pixel = 0; pixel < kTile; ++pixel)
      sums[pixel] = {add_lanes(sums[pixel].low, words[pixel].low),
                     add_lanes(sums[pixel].high, words[pixel].high)};
  }
};

}  // namespace
}  // namespace edge::simd
