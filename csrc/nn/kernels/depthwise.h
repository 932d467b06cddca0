// Depthwise convolution, one block of channels at a time along the row.
#pragma once

#include "nn/kernels.h"
#include "simd/simd.h"

namespace edge::nn {
namespace {

struct DepthwiseBlock {
  DepthwiseBlock(const FilterRow& row, int block)
      : header(reinterpret_cast<const BlockHeader*>(row.filter + block * row.block_bytes)),
        columns(reinterpret_cast<const simd::ColumnWeights*>(header + 1)),
        zero(row.zero_point),
        pitch(row.blocks * kBlock),
        out(row.out + block * kBlock) {}

  EDGE_INLINE simd::Sums bias() const { return simd::load_sums(header->bias); }

  // Calls `next` for the sums of each pixel in turn.
  template <class Next>
  EDGE_INLINE void write(int width, Next next) {
    const auto rescale = [&](const simd::Sums& sums) {
      return simd::rescale(sums, simd::load_reals(header->scale));
    };
    for (; width >= 2; width -= 2, out += 2 * pitch) {
      const simd::Reals first = rescale(next());
      simd::store_pair(first, rescale(next()), zero, out, out + pitch);
    }
    if (width == 1) {
      const simd::Reals last = rescale(next());
      simd::store_pair(last, last, zero, out, out);
      out += pitch;
    }
  }

  const BlockHeader* header;
  const simd::ColumnWeights* columns;
  simd::ZeroPoint zero;
  ptrdiff_t pitch;
  uint8_t* out;
};

bool pack_depthwise(const int8_t* weights, void* packed) {
  simd::pack_column(weights, *static_cast<simd::ColumnWeights*>(packed));
  return true;
}

void depthwise_row(const FilterRow& row) {
  for (int index = 0; index < row.blocks; ++index) {
    DepthwiseBlock block(row, index);
    ptrdiff_t at = index * kBlock;
    block.write(row.width, [&]() __attribute__((always_inline)) {
      simd::Sums sums = block.bias();
      const simd::ColumnWeights* weights = block.columns;
      for (const uint8_t* const* tap = row.taps; tap != row.taps + row.tap_count; tap += 3)
        sums = simd::accumulate(sums, simd::load_column(tap[0] + at, tap[1] + at, tap[2] + at), *weights++);
      at += row.tap_stride;
      return sums;
    });
  }
}

// Loads each column of three rows once, and adds it to the sums of all the outputs that it touches.
template <int kStride>
void slide_3x3(const FilterRow& row, int index, int pad, int input_width, const uint8_t* padding) {
  DepthwiseBlock block(row, index);
  const uint8_t *top = row.taps[0] + index * kBlock, *middle = row.taps[1] + index * kBlock,
                *bottom = row.taps[2] + index * kBlock;
  const size_t row_bytes = input_width * block.pitch;
  size_t at = -pad * block.pitch;  // Left of the row it wraps round, so one test finds both margins.
  const auto next_column = [&]() __attribute__((always_inline)) {
    const size_t here = at;
    at += block.pitch;
    if (__builtin_expect(here < row_bytes, 1))
      return simd::load_column(top + here, middle + here, bottom + here);
    return simd::load_column(padding, padding, padding);
  };

  simd::Sums with_one = simd::accumulate(block.bias(), next_column(), block.columns[0]), with_two;
  const auto middle_column = [&](const simd::Column& column) __attribute__((always_inline)) {
    with_two = simd::accumulate(with_one, column, block.columns[1]);
  };
  const auto first_column = [&](const simd::Column& column) __attribute__((always_inline)) {
    with_one = simd::accumulate(block.bias(), column, block.columns[0]);
  };
  if constexpr (kStride == 1) {
    const simd::Column column = next_column();
    middle_column(column);
    first_column(column);
  }
  block.write(row.width, [&]() __attribute__((always_inline)) {
    if constexpr (kStride == 2) middle_column(next_column());
    const simd::Column column = next_column();
    const simd::Sums whole = simd::accumulate(with_two, column, block.columns[2]);
    if constexpr (kStride == 1) middle_column(column);
    first_column(column);
    return whole;
  });
}

void depthwise_3x3_row(const FilterRow& row, Slide across, int input_width, const uint8_t* padding) {
  const auto slide = across.stride == 1 ? slide_3x3<1> : slide_3x3<2>;
  for (int index = 0; index < row.blocks; ++index) slide(row, index, across.pad, input_width, padding);
}

}  // namespace
}  // namespace edge::nn
