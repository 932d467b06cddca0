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

struct ZeroPoint {
  explicit ZeroPoint(int level) : magic_less_zero(vdupq_n_s32(kMagicBits - (level - 128))) {}
  int32x4_t magic_less_zero;
};

// A value too large for kMagic still comes out beyond the range of a byte, and on the right side of it.
EDGE_INLINE void store_levels(const Reals& reals, const ZeroPoint& zero, uint8_t* to) {
  const auto level = [&](int i) {
    return vqsubq_s32(vreinterpretq_s32_f32(reals.part[i] + kMagic), zero.magic_less_zero);
  };
  const int16x8_t low = vqmovn_high_s32(vqmovn_s32(level(0)), level(1));
  const int16x8_t high = vqmovn_high_s32(vqmovn_s32(level(2)), level(3));
  vst1q_u8(to, vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(low), high)));
}

EDGE_INLINE void store_pair(const Reals& a, const Reals& b, const ZeroPoint& zero, uint8_t* to_a,
                            uint8_t* to_b) {
  store_levels(a, zero, to_a);
  store_levels(b, zero, to_b);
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
