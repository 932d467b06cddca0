// The kernels that have no weights.
#pragma once

#include "nn/kernels.h"
#include "simd/simd.h"

namespace edge::nn {
namespace {

constexpr uint8_t kFlip = static_cast<simd::Level>(-1) < 0 ? 0x80 : 0;

void max_pool_row(const uint8_t* const* rows, int row_count, Slide across, int input_width, int pitch,
                  int width, uint8_t* out) {
  typedef simd::Level Levels __attribute__((vector_size(kBlock)));
  for (int x = 0; x < width; ++x) {
    int first = x * across.stride - across.pad;
    const int reach = first + (across.size - 1) * across.dilation + 1;
    const int end = reach < input_width ? reach : input_width;
    while (first < 0) first += across.dilation;
    for (int channel = 0; channel < pitch; channel += kBlock, out += kBlock) {
      Levels best = Levels{} + static_cast<simd::Level>(kFlip);
      for (int row = 0; row < row_count; ++row) {
        for (ptrdiff_t column = first; column < end; column += across.dilation) {
          Levels levels;
          memcpy(&levels, rows[row] + column * pitch + channel, kBlock);
          best = levels > best ? levels : best;
        }
      }
      memcpy(out, &best, kBlock);
    }
  }
}

void add_row(const uint8_t* a, const uint8_t* b, Mix mix, size_t count, uint8_t* out) {
  const simd::Reals a_factor = simd::splat(mix.a_factor), b_factor = simd::splat(mix.b_factor);
  const simd::Reals offset = simd::splat(mix.offset);
  const simd::ZeroPoint none(0);
  const auto sum = [&](size_t at) __attribute__((always_inline)) {
    return simd::multiply_add(simd::load_levels(a + at), a_factor,
                              simd::multiply_add(simd::load_levels(b + at), b_factor, offset));
  };
  size_t at = 0;
  for (; at + 2 * kBlock <= count; at += 2 * kBlock)
    simd::store_pair(sum(at), sum(at + kBlock), none, out + at, out + at + kBlock);
  if (at < count) simd::store_pair(sum(at), sum(at), none, out + at, out + at);
}

void look_up_row(const uint8_t* in, const uint8_t* entries, size_t count, uint8_t* out) {
  const simd::Table table(entries);
  size_t at = 0;
  for (; at + simd::Table::kBytes <= count; at += simd::Table::kBytes) table.look_up(in + at, out + at);
  for (; at < count; ++at) out[at] = entries[in[at]];
}

void widen_row(const uint8_t* __restrict in, size_t count, uint16_t* __restrict out) {
  for (size_t at = 0; at < count; ++at) out[at] = in[at];
}

}  // namespace
}  // namespace edge::nn
