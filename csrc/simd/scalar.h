// Plain C++: runs anywhere, and defines the result that the other instruction sets must match.
#pragma once

#include <math.h>

namespace edge::simd {
namespace {

using Level = uint8_t;
constexpr bool kHasManyRegisters = false;

constexpr int lane_channel(int lane, bool) { return lane; }

struct Sums {
  uint32_t lane[16];  // Unsigned, so that overflow wraps as it does in the vector units.
};
struct Reals {
  float lane[16];
};

EDGE_INLINE Sums load_sums(const int32_t* from) {
  Sums sums;
  memcpy(sums.lane, from, sizeof sums);
  return sums;
}

EDGE_INLINE Reals load_reals(const float* from) {
  Reals reals;
  memcpy(reals.lane, from, sizeof reals);
  return reals;
}

EDGE_INLINE Reals load_levels(const uint8_t* from) {
  Reals reals;
  for (int c = 0; c < 16; ++c) reals.lane[c] = from[c];
  return reals;
}

EDGE_INLINE Reals load_paired(const uint8_t* pair, int block) { return load_levels(pair + 16 * block); }

EDGE_INLINE Reals splat(float value) {
  Reals reals;
  for (float& lane : reals.lane) lane = value;
  return reals;
}

EDGE_INLINE void store_reals(const Reals& reals, float* to) { memcpy(to, reals.lane, sizeof reals); }

EDGE_INLINE Reals as_reals(const Sums& sums) {
  Reals reals;
  memcpy(reals.lane, sums.lane, sizeof reals);
  return reals;
}

inline Reals rescale(const Sums& sums, Reals scale) {
  for (int c = 0; c < 16; ++c) scale.lane[c] *= static_cast<float>(static_cast<int32_t>(sums.lane[c]));
  return scale;
}

inline Reals multiply_add(const Reals& a, const Reals& b, Reals sum) {
  for (int c = 0; c < 16; ++c) sum.lane[c] = fmaf(a.lane[c], b.lane[c], sum.lane[c]);
  return sum;
}

struct Words {
  int32_t lane[16];
};

inline Words round(const Reals& reals, const Sums& zero_points) {
  Words words;
  for (int c = 0; c < 16; ++c)
    words.lane[c] = static_cast<int>(rintf(reals.lane[c])) + static_cast<int>(zero_points.lane[c]);
  return words;
}

EDGE_INLINE Words round_small(const Reals& reals) { return round(reals, {}); }

inline void store_levels(const Words& words, uint8_t* to) {
  for (const int level : words.lane) *to++ = level < 0 ? 0 : level > 255 ? 255 : level;
}

EDGE_INLINE void store_pair(const Words& a, const Words& b, uint8_t* to_a, uint8_t* to_b) {
  store_levels(a, to_a);
  store_levels(b, to_b);
}

EDGE_INLINE void store_pair(const Reals& a, const Reals& b, uint8_t* to_a, uint8_t* to_b) {
  store_pair(round(a, {}), round(b, {}), to_a, to_b);
}

template <class Block>
EDGE_INLINE void store_adjacent(const Block& a, const Block& b, uint8_t* to) {
  store_pair(a, b, to, to + 16);
}

EDGE_INLINE int highest_level(const void* block) {
  int highest = 0;
  for (const int level : *static_cast<const Level(*)[16]>(block)) highest = level > highest ? level : highest;
  return highest;
}

EDGE_INLINE int sum_of_levels(const void* block) {
  int sum = 0;
  for (const int level : *static_cast<const Level(*)[16]>(block)) sum += level;
  return sum;
}

struct Column {
  const uint8_t* tap[3];
};
struct ColumnWeights {
  int8_t tap[3][16];
};

inline void pack_column(const int8_t* weights, ColumnWeights& packed) {
  for (int i = 0; i < 48; ++i) packed.tap[i % 3][i / 3] = weights[i];
}

EDGE_INLINE Column load_column(const uint8_t* a, const uint8_t* b, const uint8_t* c) { return {{a, b, c}}; }

inline Sums accumulate(Sums sums, const Column& column, const ColumnWeights& weights) {
  for (int tap = 0; tap < 3; ++tap)
    for (int c = 0; c < 16; ++c) sums.lane[c] += column.tap[tap][c] * weights.tap[tap][c];
  return sums;
}

struct Table {
  static constexpr int kBytes = 1;
  explicit Table(const uint8_t* entries) : entries(entries) {}
  void look_up(const uint8_t* from, uint8_t* to) const { *to = entries[*from]; }
  const uint8_t* entries;
};

struct PlainDot : EachPixel<PlainDot> {
  static constexpr int kDepth = 1, kInputBytes = 1, kCentre = 0, kPixels = 2, kPairPixels = 0;
  struct Weights {
    int8_t channel[16];
  };

  static bool pack(const int8_t* weights, int, Weights& packed) {
    memcpy(packed.channel, weights, sizeof packed);
    return true;
  }

  static EDGE_INLINE void accumulate(Sums& sums, const uint8_t* inputs, const Weights& weights) {
    for (int c = 0; c < 16; ++c) sums.lane[c] += *inputs * weights.channel[c];
  }
};

using Dots = List<PlainDot>;
using Sweeps = List<>;

}  // namespace
}  // namespace edge::simd
