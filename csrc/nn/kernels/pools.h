// Maxima and means, over windows and over channels.
#pragma once

#include "nn/kernels/output.h"

namespace edge::nn {
namespace {

typedef simd::Level Bytes __attribute__((vector_size(kBlock)));

EDGE_INLINE Bytes load_bytes(const uint8_t* from) {
  Bytes bytes;
  memcpy(&bytes, from, kBlock);
  return bytes;
}

EDGE_INLINE Bytes lowest_bytes() { return Bytes{} + static_cast<simd::Level>(kFlip); }
EDGE_INLINE Bytes larger(Bytes a, Bytes b) { return a > b ? a : b; }

void max_pool_row(const PoolRow& shared_row) {
  const PoolRow row = shared_row;  // A copy, which stores of bytes cannot alias.
  const ptrdiff_t step = row.dilation * row.in.stride;
  for (int x = 0; x < row.out.width; ++x) {
    const Span span = row.columns[x];
    for (int channel = 0; channel < row.out.blocks * kBlock; channel += kBlock) {
      Bytes best = lowest_bytes();
      const uint8_t* first = row.in.data + span.first * row.in.stride + channel;
      for (int y = 0; y < row.row_count; ++y, first += row.row_step)
        for (int column = 0; column < span.count; ++column)
          best = larger(best, load_bytes(first + column * step));
      memcpy(row.out.data + x * row.out.stride + channel, &best, kBlock);
    }
  }
}

void mean_pool_row(const PoolRow& shared_row, const float* shares, int zero_point, Line line) {
  const PoolRow row = shared_row;
  const ptrdiff_t step = row.dilation * row.in.stride;
  const simd::Reals one = simd::splat(1), offset = simd::splat(line.offset);
  for (int x = 0; x < row.out.width; ++x) {
    const Span span = row.columns[x];
    const uint8_t* corner = row.in.data + span.first * row.in.stride;
    write_pixels(row.out.data + x * row.out.stride, kBlock, row.out.blocks, [&]() EDGE_LAMBDA {
      simd::Reals total = simd::splat(0);
      for (int y = 0; y < row.row_count; ++y) {
        // The sum along one row is exact in a float, however long the row is.
        simd::Reals sum = simd::splat(-zero_point * span.count);
        for (int column = 0; column < span.count; ++column)
          sum = simd::multiply_add(simd::load_levels(corner + y * row.row_step + column * step), one, sum);
        total = simd::multiply_add(sum, one, total);
      }
      corner += kBlock;
      return simd::multiply_add(total, simd::splat(shares[x] * line.factor), offset);
    });
  }
}

// Calls `visit` with each block of a pixel. What pads the last one reads as level 0.
template <class Visit>
EDGE_INLINE void visit_channels(const uint8_t* pixel, int channels, Visit visit) {
  const Bytes lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (; channels >= kBlock; channels -= kBlock, pixel += kBlock) visit(load_bytes(pixel));
  if (channels) visit(lanes < static_cast<simd::Level>(channels) ? load_bytes(pixel) : lowest_bytes());
}

void channel_max_row(Source in, int channels, Target out) {
  for (int x = 0; x < out.width; ++x) {
    Bytes best = lowest_bytes();
    visit_channels(in.data + x * in.stride, channels,
                   [&](Bytes bytes) EDGE_LAMBDA { best = larger(best, bytes); });
    out.data[x * out.stride] = simd::highest_level(&best) ^ kFlip;
  }
}

void channel_sum_row(Source in, int channels, Line line, Target out) {
  for (int x = 0; x < out.width; ++x) {
    int sum = 0;
    visit_channels(in.data + x * in.stride, channels,
                   [&](Bytes bytes) EDGE_LAMBDA { sum += simd::sum_of_levels(&bytes); });
    const int level = __builtin_rintf(__builtin_fmaf(sum, line.factor, line.offset));
    out.data[x * out.stride] = (level < 0 ? 0 : level > 255 ? 255 : level) ^ kFlip;
  }
}

}  // namespace
}  // namespace edge::nn
