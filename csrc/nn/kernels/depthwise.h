// Depthwise convolution, one block of channels at a time along the row.
#pragma once

#include "nn/kernels/output.h"

namespace edge::nn {
namespace {

template <class Weights>
struct Packed {
  BlockHeader header;
  Weights weights;

  static const Packed* of(const FilterRow& row, int block) {
    return reinterpret_cast<const Packed*>(row.filter + block * row.block_bytes);
  }
};

bool pack_depthwise(const int8_t* weights, int, void* packed) {
  simd::pack_column(weights, *static_cast<simd::ColumnWeights*>(packed));
  return true;
}

// Any window, over padded rows.
void depthwise_row(const FilterRow& shared_row) {
  const FilterRow row = shared_row;  // A copy, which stores of bytes cannot alias.
  const simd::ZeroPoint zero(row.zero_point);
  for (int block = 0; block < row.out.blocks; ++block) {
    const auto& filter = *Packed<simd::ColumnWeights>::of(row, block);
    ptrdiff_t at = block * kBlock;
    write_pixels(row.out.data + at, row.out.stride, row.out.width, [&]() EDGE_LAMBDA {
      simd::Sums sums = simd::load_sums(filter.header.bias);
      const simd::ColumnWeights* weights = &filter.weights;
      for (const uint8_t* const* tap = row.taps; tap != row.taps + row.tap_count; tap += 3)
        sums = simd::accumulate(sums, simd::load_column(tap[0] + at, tap[1] + at, tap[2] + at), *weights++);
      at += row.tap_stride;
      return row.direct ? round_directly(sums, filter.header) : round_sums(sums, filter.header, zero);
    });
  }
}

// The arithmetic of a 3x3 window that every instruction set has.
struct PlainSweep {
  static constexpr int kCentre = kFlip;
  using Column = simd::Column;
  using Partial = simd::Sums;
  struct Weights {
    simd::ColumnWeights column[3];
  };

  static bool pack(const int8_t* weights, Weights& packed) {
    for (int column = 0; column < 3; ++column) {
      int8_t taps[kBlock][3];
      for (int lane = 0; lane < kBlock; ++lane) memcpy(taps[lane], weights + 9 * lane + 3 * column, 3);
      simd::pack_column(taps[0], packed.column[column]);
    }
    return true;
  }

  static EDGE_INLINE Column load(const uint8_t* a, const uint8_t* b, const uint8_t* c) {
    return simd::load_column(a, b, c);
  }
  static EDGE_INLINE Partial start(const int32_t* bias, const Weights&) { return simd::load_sums(bias); }
  static EDGE_INLINE Partial add(const Partial& sums, const Column& column, const Weights& weights,
                                 int index) {
    return simd::accumulate(sums, column, weights.column[index]);
  }
  static EDGE_INLINE simd::Sums finish(const Partial& sums, const int32_t*) { return sums; }
};

// Loads each column of three rows once, and adds it to the sums of all the outputs that it touches.
template <class Sweep, int kStride>
struct ColumnWalker {
  template <bool kNearEdge>
  EDGE_INLINE typename Sweep::Column next_column() {
    const size_t here = at;
    at += stride;
    if (kNearEdge && here >= row_bytes) return Sweep::load(padding, padding, padding);
    return Sweep::load(top + here, middle + here, bottom + here);
  }

  EDGE_INLINE void carry(const typename Sweep::Column& column) {
    if constexpr (kStride == 1) with_two = Sweep::add(with_one, column, filter->weights, 1);
    with_one = Sweep::add(Sweep::start(filter->header.bias, filter->weights), column, filter->weights, 0);
  }

  template <bool kNearEdge>
  EDGE_INLINE simd::Sums next() {
    // Unless it is made to forget them, the compiler keeps the weights from pixel to pixel, and spills.
    asm volatile("" : "+r"(filter));
    if constexpr (kStride == 2) with_two = Sweep::add(with_one, next_column<kNearEdge>(), filter->weights, 1);
    const auto column = next_column<kNearEdge>();
    const auto whole = Sweep::add(with_two, column, filter->weights, 2);
    carry(column);
    return Sweep::finish(whole, filter->header.bias);
  }

  const Packed<typename Sweep::Weights>* filter;
  const uint8_t *top, *middle, *bottom, *padding;
  size_t stride, row_bytes;
  size_t at;  // Left of the row it wraps round, so one test finds both margins.
  typename Sweep::Partial with_one = {},
                          with_two = {};  // The sums that have had one and two of their columns.
};

template <class Sweep, int kStride, bool kDirect>
void sweep_blocks(const FilterRow& row, int pad, int input_width, const uint8_t* padding) {
  const Target out = row.out;
  const size_t stride = row.tap_stride;
  const simd::ZeroPoint zero(row.zero_point);
  const int fitting = (input_width + pad - 3 + kStride) / kStride;
  const int inner = fitting <= 0 ? 0 : (fitting < out.width ? fitting : out.width) / 2 * 2;
  for (int block = 0; block < out.blocks; ++block) {
    const int channel = block * kBlock;
    ColumnWalker<Sweep, kStride> walker = {Packed<typename Sweep::Weights>::of(row, block),
                                           row.taps[0] + channel,
                                           row.taps[1] + channel,
                                           row.taps[2] + channel,
                                           padding,
                                           stride,
                                           input_width * stride,
                                           -pad * stride};
    for (int column = 0; column < 3 - kStride; ++column) walker.carry(walker.template next_column<true>());
    const auto round = [&](const simd::Sums& sums) EDGE_LAMBDA {
      return kDirect ? round_directly(sums, walker.filter->header)
                     : round_sums(sums, walker.filter->header, zero);
    };
    write_pixels(out.data + channel, out.stride, inner,
                 [&]() EDGE_LAMBDA { return round(walker.template next<false>()); });
    write_pixels(out.data + channel + inner * out.stride, out.stride, out.width - inner,
                 [&]() EDGE_LAMBDA { return round(walker.template next<true>()); });
  }
}

template <class Sweep>
void sweep_row(const FilterRow& row, int stride, int pad, int input_width, const uint8_t* padding) {
  const auto plain = row.direct ? sweep_blocks<Sweep, 1, true> : sweep_blocks<Sweep, 1, false>;
  const auto halving = row.direct ? sweep_blocks<Sweep, 2, true> : sweep_blocks<Sweep, 2, false>;
  (stride == 1 ? plain : halving)(row, pad, input_width, padding);
}

template <class Sweep>
bool pack_sweep(const int8_t* weights, int, void* packed) {
  return Sweep::pack(weights, *static_cast<typename Sweep::Weights*>(packed));
}

template <class Sweep>
constexpr SweepKernel sweep_kernel() {
  return {{9, sizeof(typename Sweep::Weights), 1, Sweep::kCentre, pack_sweep<Sweep>, nullptr},
          sweep_row<Sweep>};
}

constexpr SweepKernel kSweeps[] = {
#if defined(EDGE_SIMD_16_BIT_SUMS)
    sweep_kernel<simd::ByteSweep>(),
#endif
    sweep_kernel<PlainSweep>()};
constexpr Choices<SweepKernel> kSweepChoices = {kSweeps, kSweeps + sizeof kSweeps / sizeof *kSweeps};

}  // namespace
}  // namespace edge::nn
