// Depthwise convolution, one block of channels at a time along the row.
#pragma once

#include "nn/kernels.h"
#include "simd/simd.h"

namespace edge::nn {
namespace {

struct DepthwiseFilter {
  BlockHeader header;
  simd::ColumnWeights columns[];

  static const DepthwiseFilter* of(const FilterRow& row, int block) {
    return reinterpret_cast<const DepthwiseFilter*>(row.filter + block * row.block_bytes);
  }
};

template <bool kNearEdge, class Walker>
EDGE_INLINE simd::Reals next_pixel(Walker& walker, const DepthwiseFilter* filter) {
  // Unless it is made to forget them, the compiler keeps the weights from pixel to pixel, and spills.
  asm volatile("" : "+r"(filter));
  const simd::Sums sums = walker.template next<kNearEdge>(*filter);
  return simd::rescale(sums, simd::load_reals(filter->header.scale));
}

// Writes the pixels from x to end. The walker gives the sums of each in turn.
template <bool kNearEdge, class Walker>
EDGE_INLINE void write_pixels(const FilterRow& row, int block, int x, int end, Walker& walker) {
  const DepthwiseFilter* filter = DepthwiseFilter::of(row, block);
  const simd::ZeroPoint zero(row.zero_point);
  const ptrdiff_t pitch = row.blocks * kBlock;
  uint8_t* out = row.out + x * pitch + block * kBlock;
  for (int pairs = (end - x) / 2; pairs > 0; --pairs, out += 2 * pitch) {
    const simd::Reals first = next_pixel<kNearEdge>(walker, filter);
    simd::store_pair(first, next_pixel<kNearEdge>(walker, filter), zero, out, out + pitch);
  }
  if ((end - x) % 2) {
    const simd::Reals last = next_pixel<kNearEdge>(walker, filter);
    simd::store_pair(last, last, zero, out, out);
  }
}

// Any window, over padded rows.
struct TapWalker {
  template <bool>
  EDGE_INLINE simd::Sums next(const DepthwiseFilter& filter) {
    simd::Sums sums = simd::load_sums(filter.header.bias);
    const simd::ColumnWeights* weights = filter.columns;
    for (const uint8_t* const* tap = taps; tap != taps_end; tap += 3)
      sums = simd::accumulate(sums, simd::load_column(tap[0] + at, tap[1] + at, tap[2] + at), *weights++);
    at += stride;
    return sums;
  }

  const uint8_t *const *taps, *const *taps_end;
  ptrdiff_t at, stride;
};

// Loads each column of three rows once, and adds it to the sums of all the outputs that it touches.
template <int kStride>
struct ColumnWalker {
  template <bool kNearEdge>
  EDGE_INLINE simd::Column next_column() {
    const size_t here = at;
    at += pitch;
    if (kNearEdge && here >= row_bytes) return simd::load_column(padding, padding, padding);
    return simd::load_column(top + here, middle + here, bottom + here);
  }

  EDGE_INLINE void carry(const simd::Column& column, const DepthwiseFilter& filter) {
    if constexpr (kStride == 1) with_two = simd::accumulate(with_one, column, filter.columns[1]);
    with_one = simd::accumulate(simd::load_sums(filter.header.bias), column, filter.columns[0]);
  }

  template <bool kNearEdge>
  EDGE_INLINE simd::Sums next(const DepthwiseFilter& filter) {
    if constexpr (kStride == 2)
      with_two = simd::accumulate(with_one, next_column<kNearEdge>(), filter.columns[1]);
    const simd::Column column = next_column<kNearEdge>();
    const simd::Sums whole = simd::accumulate(with_two, column, filter.columns[2]);
    carry(column, filter);
    return whole;
  }

  const uint8_t *top, *middle, *bottom, *padding;
  size_t pitch, row_bytes;
  size_t at;                                // Left of the row it wraps round, so one test finds both margins.
  simd::Sums with_one = {}, with_two = {};  // The sums that have had one and two of their columns.
};

bool pack_depthwise(const int8_t* weights, void* packed) {
  simd::pack_column(weights, *static_cast<simd::ColumnWeights*>(packed));
  return true;
}

void depthwise_row(const FilterRow& row) {
  for (int block = 0; block < row.blocks; ++block) {
    TapWalker walker = {row.taps, row.taps + row.tap_count, block * kBlock, row.tap_stride};
    write_pixels<false>(row, block, 0, row.width, walker);
  }
}

template <int kStride>
void slide_3x3(const FilterRow& row, int pad, int input_width, const uint8_t* padding) {
  const size_t pitch = row.blocks * kBlock;
  const int fitting = (input_width + pad - 3 + kStride) / kStride;
  const int inner = fitting <= 0 ? 0 : (fitting < row.width ? fitting : row.width) / 2 * 2;
  for (int block = 0; block < row.blocks; ++block) {
    const int channel = block * kBlock;
    ColumnWalker<kStride> walker = {
        row.taps[0] + channel, row.taps[1] + channel, row.taps[2] + channel, padding, pitch,
        input_width * pitch,   -pad * pitch};
    for (int column = 0; column < 3 - kStride; ++column)
      walker.carry(walker.template next_column<true>(), *DepthwiseFilter::of(row, block));
    write_pixels<false>(row, block, 0, inner, walker);
    write_pixels<true>(row, block, inner, row.width, walker);
  }
}

void depthwise_3x3_row(const FilterRow& row, Slide across, int input_width, const uint8_t* padding) {
  (across.stride == 1 ? slide_3x3<1> : slide_3x3<2>)(row, across.pad, input_width, padding);
}

}  // namespace
}  // namespace edge::nn
