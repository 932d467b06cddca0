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
  for (int block = 0; block < row.out.blocks; ++block) {
    const auto& filter = *Packed<simd::ColumnWeights>::of(row, block);
    ptrdiff_t at = block * kBlock;
    write_pixels(row.out.data + at, row.out.stride, row.out.width, [&]() EDGE_LAMBDA {
      simd::Sums sums = simd::load_sums(filter.header.bias);
      const simd::ColumnWeights* weights = &filter.weights;
      for (const uint8_t* const* tap = row.taps; tap != row.taps + row.tap_count; tap += 3)
        sums = simd::accumulate(sums, simd::load_column(tap[0] + at, tap[1] + at, tap[2] + at), *weights++);
      at += row.tap_stride;
      return row.direct ? round_directly(sums, filter.header) : round_sums(sums, filter.header);
    });
  }
}

// The arithmetic of a 3x3 window that every instruction set has.
struct PlainSweep {
  static constexpr int kCentre = kFlip;
  static constexpr bool kPairs = false, kFitsRegisters = simd::kHasManyRegisters;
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

  static EDGE_INLINE void load(const uint8_t* a, const uint8_t* b, const uint8_t* c, Column (&columns)[1]) {
    columns[0] = simd::load_column(a, b, c);
  }
  static EDGE_INLINE Partial start(const int32_t* bias, const Weights&) { return simd::load_sums(bias); }
  static EDGE_INLINE Partial add(const Partial& sums, const Column& column, const Weights& weights,
                                 int index) {
    return simd::accumulate(sums, column, weights.column[index]);
  }
  static EDGE_INLINE simd::Sums finish(const Partial& sums, const int32_t*) { return sums; }
};

// Three rows of input, and where a sweep has got to in them.
struct Cursor {
  template <class Sweep, bool kNearEdge, class Columns>
  EDGE_INLINE void load(Columns& columns) {
    const size_t here = at;
    at += stride;
    if (kNearEdge && here >= row_bytes) return Sweep::load(padding, padding, padding, columns);
    Sweep::load(top + here, middle + here, bottom + here, columns);
  }

  const uint8_t *top, *middle, *bottom, *padding;
  size_t stride, row_bytes;
  size_t at;  // Left of the row it wraps round, so one test finds both margins.
};

// Loads each column once, and adds it to the sums of all the outputs that it touches.
// Closures here would keep GCC from holding the sums in registers.
template <class Sweep, int kStride, bool kDirect, int kBlocks>
struct Sweeper {
  using Filter = Packed<typename Sweep::Weights>;
  using Partial = typename Sweep::Partial;
  static_assert(sizeof(Filter) % kCacheLine == 0 || kBlocks == 1, "a pair's filters must be neighbours");

  static EDGE_INLINE void carry(const typename Sweep::Column& column, const Filter& filter, Partial& with_one,
                                Partial& with_two) {
    if (kStride == 1) with_two = Sweep::add(with_one, column, filter.weights, 1);
    with_one = Sweep::add(Sweep::start(filter.header.bias, filter.weights), column, filter.weights, 0);
  }

  // `with_one` and `with_two` are the sums that have had so many of their columns.
  template <bool kNearEdge>
  static EDGE_INLINE void next(Cursor& cursor, const Filter*& filters, Partial (&with_one)[kBlocks],
                               Partial (&with_two)[kBlocks], simd::Words* words) {
    // Unless it is made to forget the filter, the compiler keeps it from pixel to pixel, and spills.
    if (!Sweep::kFitsRegisters) asm volatile("" : "+r"(filters));
    typename Sweep::Column columns[kBlocks];
    if (kStride == 2) {
      cursor.load<Sweep, kNearEdge>(columns);
      EDGE_UNROLL
      for (int i = 0; i < kBlocks; ++i)
        with_two[i] = Sweep::add(with_one[i], columns[i], filters[i].weights, 1);
    }
    cursor.load<Sweep, kNearEdge>(columns);
    EDGE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      const Filter& filter = filters[i];
      const Partial whole = Sweep::add(with_two[i], columns[i], filter.weights, 2);
      carry(columns[i], filter, with_one[i], with_two[i]);
      const simd::Sums sums = Sweep::finish(whole, filter.header.bias);
      words[i] = kDirect ? round_directly(sums, filter.header) : round_sums(sums, filter.header);
    }
  }

  static void run(const FilterRow& row, int block, int pad, int input_width, const uint8_t* padding) {
    const int channel = block * kBlock;
    const size_t stride = row.tap_stride;
    Cursor cursor = {row.taps[0] + channel, row.taps[1] + channel, row.taps[2] + channel, padding, stride,
                     input_width * stride,  -pad * stride};
    const Filter* filters = Filter::of(row, block);
    const Filter held = *filters;  // A copy, which stores of bytes cannot alias.
    if (Sweep::kFitsRegisters) filters = &held;
    Partial with_one[kBlocks] = {}, with_two[kBlocks] = {};
    for (int column = 0; column < 3 - kStride; ++column) {
      typename Sweep::Column columns[kBlocks];
      cursor.load<Sweep, true>(columns);
      EDGE_UNROLL
      for (int i = 0; i < kBlocks; ++i) carry(columns[i], filters[i], with_one[i], with_two[i]);
    }

    constexpr int kPixels = 2 / kBlocks;
    const Target out = row.out;
    const int fitting = (input_width + pad - 3 + kStride) / kStride;
    const int inner = fitting < out.width ? fitting : out.width;
    uint8_t* to = out.data + channel;
    simd::Words words[2];
    int x = 0;
    for (; x + kPixels <= inner; x += kPixels, to += kPixels * out.stride) {
      next<false>(cursor, filters, with_one, with_two, words);
      if constexpr (kBlocks == 2) {
        simd::store_adjacent(words[0], words[1], to);
      } else {
        next<false>(cursor, filters, with_one, with_two, words + 1);
        simd::store_pair(words[0], words[1], to, to + out.stride);
      }
    }
    for (; x < out.width; ++x, to += out.stride) {
      next<true>(cursor, filters, with_one, with_two, words);
      kBlocks == 2 ? simd::store_adjacent(words[0], words[1], to)
                   : simd::store_pair(words[0], words[0], to, to);
    }
  }
};

template <class Sweep, int kStride, bool kDirect>
void sweep_blocks(const FilterRow& row, int pad, int input_width, const uint8_t* padding) {
  int block = 0;
  if constexpr (Sweep::kPairs)
    for (; block + 1 < row.out.blocks; block += 2)
      Sweeper<Sweep, kStride, kDirect, 2>::run(row, block, pad, input_width, padding);
  for (; block < row.out.blocks; ++block)
    Sweeper<Sweep, kStride, kDirect, 1>::run(row, block, pad, input_width, padding);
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
  return {{9, sizeof(typename Sweep::Weights), 1, Sweep::kCentre, Sweep::kPairs, pack_sweep<Sweep>, nullptr},
          sweep_row<Sweep>};
}

template <class... Sweep>
constexpr SweepKernel kSweeps[] = {sweep_kernel<Sweep>()..., sweep_kernel<PlainSweep>()};

template <class... Sweep>
constexpr Choices<SweepKernel> sweep_choices(simd::List<Sweep...>) {
  return {kSweeps<Sweep...>, kSweeps<Sweep...> + sizeof...(Sweep) + 1};
}

}  // namespace
}  // namespace edge::nn
