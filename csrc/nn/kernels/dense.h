// Dense and pointwise convolution: a tile of pixels by blocks of output channels stays in registers.
#pragma once

#include "nn/kernels/output.h"

namespace edge::nn {
namespace {

template <class Dot, int kPixels, int kBlocks>
EDGE_INLINE void dense_tile(const FilterRow& row, const uint8_t* filter, int x, uint8_t* out) {
  const auto header = [&](int block) -> const BlockHeader& {
    return *reinterpret_cast<const BlockHeader*>(filter + block * row.block_bytes);
  };
  simd::Sums sums[kBlocks][kPixels];
  EDGE_UNROLL
  for (int i = 0; i < kBlocks * kPixels; ++i)
    sums[i / kPixels][i % kPixels] = simd::load_sums(header(i / kPixels).bias);

  using Weights = typename Dot::Weights;
  const uint8_t* const* tap = row.taps;
  const uint8_t *inputs = *tap + x * row.tap_stride, *weights = filter + sizeof(BlockHeader);
  const uint8_t* const end = weights + row.tap_count * row.steps * sizeof(Weights);
  const uint8_t* tap_end = weights + row.steps * sizeof(Weights);
  const auto step = [&]() EDGE_LAMBDA {
    const Weights* const blocks[] = {
        reinterpret_cast<const Weights*>(weights),
        reinterpret_cast<const Weights*>(weights + (kBlocks - 1) * row.block_bytes)};
    Dot::accumulate_tile(sums, inputs, row.tap_stride, blocks);
    inputs += Dot::kDepth * Dot::kInputBytes;
    weights += sizeof(Weights);
  };
  // A first step apart saves copying the bias to all the sums.
  if constexpr (Dot::kSpills && kPixels * kBlocks == Dot::kPixels) step();
  while (weights != end) {
    if (weights == tap_end) {
      inputs = *++tap + x * row.tap_stride;
      tap_end += row.steps * sizeof(Weights);
    }
    do step();
    while (weights != tap_end);
  }

  simd::Words words[kBlocks][kPixels];
  if (row.direct) {
    EDGE_UNROLL
    for (int i = 0; i < kBlocks * kPixels; ++i)
      words[i / kPixels][i % kPixels] = round_directly(sums[i / kPixels][i % kPixels], header(i / kPixels));
  } else {
    EDGE_UNROLL
    for (int i = 0; i < kBlocks * kPixels; ++i)
      words[i / kPixels][i % kPixels] = round_sums(sums[i / kPixels][i % kPixels], header(i / kPixels));
  }
  const ptrdiff_t stride = row.out.stride;
  uint8_t* to = out + x * stride;
  EDGE_UNROLL
  for (int pixel = 0; pixel < kPixels; pixel += 2 / kBlocks, to += 2 / kBlocks * stride) {
    asm("" : "+r"(to));  // Or GCC keeps each pixel's offset in a register of its own, and runs out.
    const int next = pixel + 1 < kPixels;
    if constexpr (kBlocks == 2) {
      simd::store_adjacent(words[0][pixel], words[1][pixel], to);
    } else {
      simd::store_pair(words[0][pixel], words[0][pixel + next], to, to + next * stride);
    }
  }
}

// Covers the pixels from x on. A long remainder gets one more tile, moved back to end with the row;
// a short one gets smaller tiles.
template <class Dot, int kPixels, int kBlocks>
__attribute__((noinline)) void dense_strip(const FilterRow& shared_row, int block, int x) {
  const FilterRow row = shared_row;  // A copy, which stores of bytes cannot alias.
  const int last = row.out.width - kPixels;
  for (; last >= 0 && row.out.width - x > kPixels / 2; x += kPixels)
    dense_tile<Dot, kPixels, kBlocks>(row, row.filter + block * row.block_bytes, x < last ? x : last,
                                      row.out.data + block * kBlock);
  if constexpr (kPixels > 1)
    if (x < row.out.width) dense_strip<Dot, kPixels / 2, kBlocks>(shared_row, block, x);
}

template <class Dot>
void dense_row(const FilterRow& row) {
  int block = 0;
  if constexpr (Dot::kPairPixels > 0)
    for (; block + 1 < row.out.blocks; block += 2) dense_strip<Dot, Dot::kPairPixels, 2>(row, block, 0);
  for (; block < row.out.blocks; ++block) dense_strip<Dot, Dot::kPixels, 1>(row, block, 0);
}

template <class Dot>
bool pack_dense(const int8_t* weights, int centre, void* packed) {
  return Dot::pack(weights, centre, *static_cast<typename Dot::Weights*>(packed));
}

template <class Dot>
constexpr FilterKernel dense_kernel() {
  return {Dot::kDepth,   sizeof(typename Dot::Weights), Dot::kInputBytes,
          Dot::kCentre,  Dot::kPairPixels > 0,          pack_dense<Dot>,
          dense_row<Dot>};
}

template <class... Dot>
constexpr FilterKernel kDense[] = {dense_kernel<Dot>()...};

template <class... Dot>
constexpr Choices<FilterKernel> dense_choices(simd::List<Dot...>) {
  return {kDense<Dot...>, kDense<Dot...> + sizeof...(Dot)};
}

#if defined(EDGE_SIMD_16_BIT_SUMS)
static_assert(simd::kQuietPixels == kQuietPixels);

template <class Dot>
bool find_loud(Source row, int width, int blocks, int centre, int limit, uint8_t* loud) {
  return Dot::find_loud(row.data, row.stride, width, blocks * kBlock, centre, limit, loud);
}

template <class... Dot>
constexpr QuietKernel kQuiet[] = {{dense_kernel<Dot>(), Dot::kAnyCentre, Dot::limit, find_loud<Dot>}...};

template <class... Dot>
constexpr Choices<QuietKernel> quiet_choices(simd::List<Dot...>) {
  return {kQuiet<Dot...>, kQuiet<Dot...> + sizeof...(Dot)};
}

constexpr Choices<QuietKernel> kQuietChoices = quiet_choices(simd::QuietDots());
#else
constexpr Choices<QuietKernel> kQuietChoices = {};
#endif

}  // namespace
}  // namespace edge::nn
