// Dense and pointwise convolution: a tile of pixels by blocks of output channels stays in registers.
#pragma once

#include "nn/kernels.h"
#include "simd/simd.h"

namespace edge::nn {
namespace {

template <class Dot, int kPixels, int kBlocks>
EDGE_INLINE void dense_tile(const FilterRow& row, const uint8_t* filter, int x, const simd::ZeroPoint& zero,
                            uint8_t* out) {
  const auto header = [&](int b) {
    return reinterpret_cast<const BlockHeader*>(filter + b * row.block_bytes);
  };
  simd::Sums sums[kBlocks][kPixels];
  EDGE_UNROLL
  for (int i = 0; i < kBlocks * kPixels; ++i)
    sums[i / kPixels][i % kPixels] = simd::load_sums(header(i / kPixels)->bias);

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

  const ptrdiff_t pitch = row.blocks * kBlock;
  EDGE_UNROLL
  for (int block = 0; block < kBlocks; ++block) {
    const simd::Reals scale = simd::load_reals(header(block)->scale);
    uint8_t* const to = out + x * pitch + block * kBlock;
    EDGE_UNROLL
    for (int pixel = 0; pixel < kPixels; pixel += 2) {
      const int partner = pixel + 1 < kPixels ? pixel + 1 : pixel;
      simd::store_pair(simd::rescale(sums[block][pixel], scale), simd::rescale(sums[block][partner], scale),
                       zero, to + pixel * pitch, to + partner * pitch);
    }
  }
}

// Covers the pixels from x on. A long remainder gets one more tile, moved back to end with the row;
// a short one gets smaller tiles.
template <class Dot, int kPixels, int kBlocks>
void dense_strip(const FilterRow& shared_row, int block, int x) {
  const FilterRow row = shared_row;  // A copy, which stores of bytes cannot alias.
  const simd::ZeroPoint zero(row.zero_point);
  const int last = row.width - kPixels;
  for (; last >= 0 && row.width - x > kPixels / 2; x += kPixels)
    dense_tile<Dot, kPixels, kBlocks>(row, row.filter + block * row.block_bytes, x < last ? x : last, zero,
                                      row.out + block * kBlock);
  if constexpr (kPixels > 1)
    if (x < row.width) dense_strip<Dot, kPixels / 2, kBlocks>(shared_row, block, x);
}

template <class Dot>
void dense_row(const FilterRow& row) {
  int block = 0;
  for (; block + Dot::kBlocks <= row.blocks; block += Dot::kBlocks)
    dense_strip<Dot, Dot::kPixels, Dot::kBlocks>(row, block, 0);
  for (; block < row.blocks; ++block) dense_strip<Dot, Dot::kPixels, 1>(row, block, 0);
}

template <class Dot>
bool pack_dense(const int8_t* weights, void* packed) {
  return Dot::pack(weights, *static_cast<typename Dot::Weights*>(packed));
}

template <class Dot>
constexpr FilterKernel dense_kernel() {
  return {Dot::kDepth,   sizeof(typename Dot::Weights), Dot::kInputBytes, Dot::kCentre, pack_dense<Dot>,
          dense_row<Dot>};
}

template <class List>
struct DenseKernels;

template <class... Dot>
struct DenseKernels<simd::DotList<Dot...>> {
  static constexpr int kCount = sizeof...(Dot);
  static constexpr FilterKernel kAll[] = {dense_kernel<Dot>()...};
};

#if defined(EDGE_SIMD_QUIET_DOT)
static_assert(simd::QuietDot::kPixels == kQuietPixels);
constexpr QuietKernel kQuietKernel = {dense_kernel<simd::QuietDot>(), simd::QuietDot::limit,
                                      simd::QuietDot::find_loud};
constexpr const QuietKernel* kQuiet = &kQuietKernel;
#else
constexpr const QuietKernel* kQuiet = nullptr;
#endif

}  // namespace
}  // namespace edge::nn
