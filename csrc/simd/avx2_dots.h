// The dots of AVX2. maddubs multiplies twice as many values as madd, but gives 16-bit sums that saturate.
// Each dot here that uses it first proves that they fit. A channel has two 16-bit lanes: one for the
// first two inputs of every four, and one for the other two.
#pragma once

#include "simd/avx2.h"

#define EDGE_SIMD_16_BIT_SUMS

namespace edge::simd {
namespace {

template <int kQuads>
void pack_quads(const int8_t* weights, int8_t (&quads)[kQuads][16][4]) {
  for (int i = 0; i < 16 * kQuads; ++i) memcpy(quads[i % kQuads][i / kQuads], weights + 4 * i, 4);
}

EDGE_INLINE __m256i add_lanes(__m256i sums, __m256i words) {
  return add_pairs(sums, words, _mm256_set1_epi16(1));
}

EDGE_INLINE __m256i multiply_stored(__m256i levels, const __m256i& weights) {
  asm volatile("vpmaddubsw %2, %1, %0" : "=x"(levels) : "x"(levels), "m"(weights));
  return levels;
}

// The magnitudes of a lane's weights may add up to this, if its levels are taken about 128.
constexpr int kLaneCapacity = 255;

// Whether no levels can make maddubs itself saturate.
template <int kQuads>
bool pairs_fit(const int8_t (&quads)[kQuads][16][4]) {
  const int8_t* weights = &quads[0][0][0];
  int misfits = 0;
  for (int i = 0; i < 64 * kQuads; i += 2) misfits += __builtin_abs(weights[i] + weights[i + 1]) > 128;
  return !misfits;
}

// Sums term(weight) over each lane's weights.
template <int kQuads, class Term>
EDGE_INLINE void sum_lanes(const int8_t (&quads)[kQuads][16][4], int (&sums)[32], Term term) {
  for (int& sum : sums) sum = 0;
  for (const auto& quad : quads) {
    const int8_t* weights = &quad[0][0];
    for (int lane = 0; lane < 32; ++lane) sums[lane] += term(weights[2 * lane]) + term(weights[2 * lane + 1]);
  }
}

template <int kQuads, class Term>
EDGE_INLINE int largest_lane(const int8_t (&quads)[kQuads][16][4], Term term) {
  int sums[32], largest = 1;
  sum_lanes(quads, sums, term);
  for (const int sum : sums) largest = sum > largest ? sum : largest;
  return largest;
}

template <int kQuads>
bool lanes_fit(const int8_t (&quads)[kQuads][16][4]) {
  return largest_lane(quads, [](int weight) { return __builtin_abs(weight); }) <= kLaneCapacity;
}

// A lane that starts at its centre ends at sum(weight * (level - centre)), however it wraps on the way.
template <int kQuads>
void centre_lanes(const int8_t (&quads)[kQuads][16][4], int level, int16_t (&centre)[16][2]) {
  int sums[32];
  sum_lanes(quads, sums, [](int weight) { return weight; });
  for (int lane = 0; lane < 32; ++lane) centre[lane / 2][lane % 2] = -level * sums[lane];
}

// Sums kQuads pairs of products in each lane before it widens them.
template <int kQuads, bool kCentred>
struct LaneDot {
  static constexpr int kDepth = 4 * kQuads, kInputBytes = 1, kCentre = kCentred ? 128 : 0, kPixels = 4,
                       kPairPixels = 2;
  struct Weights {
    int8_t quad[kQuads][16][4];
    int16_t centre[16][2];
  };

  static void arrange(const int8_t* weights, int centre, Weights& packed) {
    pack_quads(weights, packed.quad);
    centre_lanes(packed.quad, centre, packed.centre);
  }

  template <int kBlocks, int kTile>
  static EDGE_INLINE void accumulate_tile(Sums (&sums)[kBlocks][kTile], const uint8_t* inputs,
                                          ptrdiff_t stride, const Weights* const* weights) {
    __m256i words[2 * kBlocks][kTile];
    const uint8_t* pixels[kTile];
    EDGE_UNROLL
    for (int pixel = 0; pixel < kTile; ++pixel) {
      pixels[pixel] = inputs + pixel * stride;
      asm("" : "+r"(pixels[pixel]));  // Or GCC keeps each quad's offset in a register, and runs out.
    }
    EDGE_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) {
      __m256i fours[kTile];
      EDGE_UNROLL
      for (int pixel = 0; pixel < kTile; ++pixel) fours[pixel] = repeat_quad(pixels[pixel] + 4 * quad);
      EDGE_UNROLL
      for (int half = 0; half < 2 * kBlocks; ++half) {
        const auto& stored = *reinterpret_cast<const __m256i*>(weights[half / 2]->quad[quad][half % 2 * 8]);
        // Instructions and loads are both scarce, so for two pixels only half of the weights get a register.
        const bool is_held = kTile > 2 || half % 2;
        __m256i held = stored;
        if (is_held) asm volatile("" : "+x"(held));  // Or GCC loads it again for each pixel.
        EDGE_UNROLL
        for (int pixel = 0; pixel < kTile; ++pixel) {
          __m256i& lanes = words[half][pixel];
          const __m256i products =
              is_held ? _mm256_maddubs_epi16(fours[pixel], held) : multiply_stored(fours[pixel], stored);
          if (quad == 0) lanes = products;
          if (quad > 0 || kCentred)
            add_words_to(lanes, quad ? products : load(weights[half / 2]->centre[half % 2 * 8]));
          __m256i& total = half % 2 ? sums[half / 2][pixel].high : sums[half / 2][pixel].low;
          if (quad == kQuads - 1) total = add_lanes(total, lanes);
        }
      }
    }
  }
};

// For weights so small that no levels can overflow a lane. 7-bit weights always suit two quads.
template <int kQuads>
struct ByteDot : LaneDot<kQuads, (kQuads > 1)> {
  static bool pack(const int8_t* weights, int centre, typename ByteDot::Weights& packed) {
    ByteDot::arrange(weights, centre, packed);
    return pairs_fit(packed.quad) && lanes_fit(packed.quad);
  }
};

// Exact for any weights. The inputs have been widened to 16 bits beforehand.
struct WordDot : EachPixel<WordDot> {
  static constexpr int kDepth = 4, kInputBytes = 2, kCentre = 0, kPixels = 4, kPairPixels = 2;
  struct Weights {
    int16_t pair[2][16][2];
  };

  static bool pack(const int8_t* weights, int, Weights& packed) {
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

using Dots = List<ByteDot<2>, ByteDot<1>, WordDot>;

constexpr int kQuietPixels = 4;

// By Cauchy-Schwarz, a lane's sum is at most |weights| * |levels - centre|. Trained networks keep most levels
// near their zero point, so nearly every pixel passes that test. Energy is at least |levels - centre|^2 / 4.
//
// With a centre of 0 no level is negative, so positive and negative weights are bounded apart, and so is
// every part of the sum: then maddubs cannot saturate even on 8-bit weights.
template <int kQuads, bool kCentred>
struct QuietDot : LaneDot<kQuads, kCentred> {
  using Weights = typename QuietDot::LaneDot::Weights;
  static constexpr bool kAnyCentre = kCentred;

  static bool pack(const int8_t* weights, int centre, Weights& packed) {
    QuietDot::arrange(weights, centre, packed);
    return !kCentred || pairs_fit(packed.quad);
  }

  static int limit(const void* packed) {
    const auto& quads = static_cast<const Weights*>(packed)->quad;
    const int positive =
        largest_lane(quads, [](int weight) { return kCentred || weight > 0 ? weight * weight : 0; });
    const int negative = largest_lane(quads, [](int weight) { return weight < 0 ? weight * weight : 0; });
    const int energy = INT16_MAX * INT16_MAX / 4 / (positive > negative ? positive : negative);
    return energy < UINT16_MAX ? energy : UINT16_MAX - 1;  // An energy that has saturated must not pass.
  }

  static bool find_loud(const uint8_t* row, ptrdiff_t stride, int width, int channels, int centre, int limit,
                        uint8_t* loud) {
    const __m256i limits = _mm256_set1_epi16(limit), centres = _mm256_set1_epi8(centre), zero = {};
    const auto energy = [&](const uint8_t* inputs) {
      __m256i levels = load(inputs);
      if (kCentred) levels = _mm256_subs_epu8(levels, centres) | _mm256_subs_epu8(centres, levels);
      return _mm256_maddubs_epi16(levels, _mm256_avg_epu8(_mm256_avg_epu8(levels, zero), zero));
    };
    const auto fold = [](__m256i a, __m256i b) {
      return _mm256_adds_epu16(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    };
    bool any = false;
    for (int x = 0; x < width; x += kQuietPixels, ++loud) {
      const auto pixel = [&](int i) { return row + (x + i < width ? x + i : x) * stride; };
      const uint8_t *a = pixel(0), *b = pixel(1), *c = pixel(2), *d = pixel(3);
      __m256i excess = {};
      for (int at = 0; at < channels; at += 32) {
        __m256i totals = fold(fold(energy(a + at), energy(b + at)), fold(energy(c + at), energy(d + at)));
        if (kQuads == 8) totals = _mm256_adds_epu16(totals, _mm256_permute2x128_si256(totals, totals, 1));
        excess |= _mm256_subs_epu16(totals, limits);
      }
      if (!_mm256_testz_si256(excess, excess)) *loud = any = true;
    }
    return any;
  }
};

using QuietDots = List<QuietDot<8, false>, QuietDot<4, false>, QuietDot<8, true>>;

}  // namespace
}  // namespace edge::simd
