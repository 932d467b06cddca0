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

  const uint8_t* weights = filter + sizeof(BlockHeader);
  int tap = 0;
  do {
    const uint8_t* inputs = row.taps[tap] + x * row.tap_stride;
    const uint8_t* const end = weights + row.steps * sizeof(typename Dot::Weights);
    do {
      EDGE_UNROLL
      for (int block = 0; block < kBlocks; ++block)
        Dot::accumulate_tile(
            sums[block], inputs, row.tap_stride,
            *reinterpret_cast<const typename Dot::Weights*>(weights + block * row.block_bytes));
      inputs += Dot::kDepth * Dot::kInputBytes;
      weights += sizeof(typename Dot::Weights);
    } while (weights != end);
  } while (++tap < row.tap_count);

  simd::Words words[kBlocks][kPixels];
  if (row.direct) {
    EDGE_UNROLL
    for (int i = 0; i < kBlocks * kPixels; ++i)
      words[i / kPixels][i % kPixels] = round_directly(sums[i / kPixels][i % kPixels], header(i / kPixels));
  } else {
    const simd::ZeroPoint zero(row.zero_point);
    EDGE_UNROLL
    for (int i = 0; i < kBlocks * kPixels; ++i)
      words[i / kPixels][i % kPixels] = round_sums(sums[i / kPixels][i % kPixels], header(i / kPixels), zero);
  }
  out += x * row.out.stride;
  EDGE_UNROLL
  for (int pixel = 0; pixel < kPixels; pixel += 2, out += 2 * row.out.stride) {
    const int next = pixel + 1 < kPixels;
    EDGE_UNROLL
    for (int block = 0; block < kBlocks; ++block)
      simd::store_pair(words[block][pixel], words[block][pixel + next], out + block * kBlock,
                       out + block * kBlock + next * row.out.stride);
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
  for (; block + Dot::kBlocks <= row.out.blocks; block += Dot::kBlocks)
    dense_strip<Dot, Dot::kPixels, Dot::kBlocks>(row, block, 0);
  for (; block < row.out.blocks; ++block) dense_strip<Dot, Dot::kPixels, 1>(row, block, 0);
}

template <class Dot>
bool pack_dense(const int8_t* weights, int centre, void* packed) {
  return Dot::pack(weights, centre, *static_cast<typename Dot::Weights*>(packed));
}

template <class Dot>
constexpr FilterKernel dense_kernel() {
  return {Dot::kDepth,   sizeof(typename Dot::Weights), Dot::kInputBytes, Dot::kCentre, pack_dense<Dot>,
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
