// What NEON with and without the dot product share. A block is four registers.
//
// Cortex-A7x cores convert between integers and floats at a quarter of the rate at which they add, so
// conversions go through kMagic where they can: adding it to a small float leaves the rounded integer
// in the low bits.
#pragma once

#include <arm_neon.h>

namespace edge::simd {
namespace {

using Level = int8_t;
constexpr bool kHasManyRegisters = false;

constexpr int lane_channel(int lane, bool) { return lane; }

constexpr float kMagic = 12582912.0f;  // 1.5 * 2^23
constexpr int32_t kMagicBits = 0x4B400000;

struct Sums {
  int32x4_t part[4];
};
struct Reals {
  float32x4_t part[4];
};

EDGE_INLINE int8x16_t load_block(const uint8_t* from) { return vreinterpretq_s8_u8(vld1q_u8(from)); }

EDGE_INLINE Sums load_sums(const int32_t* from) {
  asm volatile("" : "+r"(from));  // Load again for each pixel: copying a register would take a vector pipe.
  return {{vld1q_s32(from), vld1q_s32(from + 4), vld1q_s32(from + 8), vld1q_s32(from + 12)}};
}

EDGE_INLINE Reals load_reals(const float* from) {
  return {{vld1q_f32(from), vld1q_f32(from + 4), vld1q_f32(from + 8), vld1q_f32(from + 12)}};
}

EDGE_INLINE Reals splat(float value) {
  const float32x4_t four = vdupq_n_f32(value);
  return {{four, four, four, four}};
}

EDGE_INLINE Reals load_levels(const uint8_t* from) {
  const int8x16_t bytes = load_block(from);
  const int16x8_t low = vmovl_s8(vget_low_s8(bytes)), high = vmovl_high_s8(bytes);
  const int32x4_t base = vdupq_n_s32(kMagicBits + 128);
  const auto real = [](int32x4_t bits) { return vreinterpretq_f32_s32(bits) - kMagic; };
  return {{real(vaddw_s16(base, vget_low_s16(low))), real(vaddw_high_s16(base, low)),
           real(vaddw_s16(base, vget_low_s16(high))), real(vaddw_high_s16(base, high))}};
}

EDGE_INLINE Reals load_paired(const uint8_t* pair, int block) { return load_levels(pair + 16 * block); }

EDGE_INLINE void store_reals(const Reals& reals, float* to) {
  EDGE_UNROLL
  for (int i = 0; i < 4; ++i) vst1q_f32(to + 4 * i, reals.part[i]);
}

EDGE_INLINE Reals as_reals(const Sums& sums) {
  const auto real = [&](int i) { return vreinterpretq_f32_s32(sums.part[i]); };
  return {{real(0), real(1), real(2), real(3)}};
}

EDGE_INLINE Reals rescale(const Sums& sums, Reals scale) {
  EDGE_UNROLL
  for (int i = 0; i < 4; ++i) scale.part[i] *= vcvtq_f32_s32(sums.part[i]);
  return scale;
}

EDGE_INLINE Reals multiply_add(const Reals& a, const Reals& b, Reals sum) {
  EDGE_UNROLL
  for (int i = 0; i < 4; ++i) sum.part[i] = vfmaq_f32(sum.part[i], a.part[i], b.part[i]);
  return sum;
}

struct Words {
  int16x8_t low, high;
};

EDGE_INLINE Words round_small(const Reals& reals) {
  const auto halves = [&](int i) { return vreinterpretq_s16_f32(reals.part[i] + (kMagic - 128)); };
  return {vuzp1q_s16(halves(0), halves(1)), vuzp1q_s16(halves(2), halves(3))};
}

// A value too large for kMagic still comes out beyond the range of a byte, and on the right side of it.
EDGE_INLINE Words round(const Reals& reals, const Sums& zero_points) {
  const auto level = [&](int i) {
    return vqsubq_s32(vreinterpretq_s32_f32(reals.part[i] + kMagic), kMagicBits + 128 - zero_points.part[i]);
  };
  return {vqmovn_high_s32(vqmovn_s32(level(0)), level(1)), vqmovn_high_s32(vqmovn_s32(level(2)), level(3))};
}

EDGE_INLINE void store_pair(const Words& a, const Words& b, uint8_t* to_a, uint8_t* to_b) {
  vst1q_u8(to_a, vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(a.low), a.high)));
  vst1q_u8(to_b, vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(b.low), b.high)));
}

EDGE_INLINE void store_pair(const Reals& a, const Reals& b, uint8_t* to_a, uint8_t* to_b) {
  store_pair(round(a, {}), round(b, {}), to_a, to_b);
}

template <class Block>
EDGE_INLINE void store_adjacent(const Block& a, const Block& b, uint8_t* to) {
  store_pair(a, b, to, to + 16);
}

EDGE_INLINE int highest_level(const void* block) {
  return vmaxvq_s8(vld1q_s8(static_cast<const Level*>(block))) + 128;
}
EDGE_INLINE int sum_of_levels(const void* block) {
  return vaddlvq_s8(vld1q_s8(static_cast<const Level*>(block))) + 16 * 128;
}

struct Table {
  static constexpr int kBytes = 16;

  explicit Table(const uint8_t* entries)
      : first(vld1q_u8_x4(entries)),
        second(vld1q_u8_x4(entries + 64)),
        third(vld1q_u8_x4(entries + 128)),
        fourth(vld1q_u8_x4(entries + 192)) {}

  EDGE_INLINE void look_up(const uint8_t* from, uint8_t* to) const {
    const uint8x16_t index = vld1q_u8(from);
    vst1q_u8(to, vqtbl4q_u8(first, index) | vqtbl4q_u8(second, index ^ 64) | vqtbl4q_u8(third, index ^ 128) |
                     vqtbl4q_u8(fourth, index ^ 192));
  }

  uint8x16x4_t first, second, third, fourth;
};

}  // namespace
}  // namespace edge::simd
