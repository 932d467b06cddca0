// Dense and pointwise convolution: a tile of pixels by blocks of output channels stays in registers.
#pragma once

#include "nn/kernels/output.h"

namespace edge::nn {
namespace {

// How much of a window's shape is known when the loops are compiled.
enum class Reach { kOneStep, kOneTap, kAny };

// `at` is the tile's offset from each tap.
template <class Dot, int kPixels, int kBlocks, Reach kReach>
EDGE_INLINE void dense_tile(const FilterRow& row, const uint8_t* const (&filters)[2],
                            const uint8_t* first_tap, ptrdiff_t at, uint8_t* to) {
  const auto header = [&](int block) -> const BlockHeader& {
    return *reinterpret_cast<const BlockHeader*>(filters[block]);
  };
  simd::Sums sums[kBlocks][kPixels];
  EDGE_UNROLL
  for (int i = 0; i < kBlocks * kPixels; ++i)
    sums[i / kPixels][i % kPixels] = simd::load_sums(header(i / kPixels).bias);

  using Weights = typename Dot::Weights;
  const auto weights_of = [&](int block) { return reinterpret_cast<const Weights*>(&header(block) + 1); };
  const Weights* weights[] = {weights_of(0), weights_of(kBlocks - 1)};
  const uint8_t* inputs = first_tap + at;
  const auto step = [&]() EDGE_LAMBDA {
    // Or GCC gives each offset from these a register of its own, and runs out.
    asm volatile("" : "+r"(inputs), "+r"(weights[0]));
    if constexpr (kBlocks == 2) asm volatile("" : "+r"(weights[1]));
    Dot::accumulate_tile(sums, inputs, row.tap_stride, weights);
    inputs += Dot::kDepth * Dot::kInputBytes;
    ++weights[0], ++weights[1];
  };
  const Weights* tap_end = weights[0] + row.steps;
  step();  // Apart, it saves copying the bias to all the sums.
  if constexpr (kReach == Reach::kOneTap) {
    while (weights[0] != tap_end - 1) step();
    step();  // And this one saves storing the sums that have no register.
  } else if constexpr (kReach == Reach::kAny) {
    const Weights* const end = weights_of(0) + row.tap_count * row.steps;
    for (const uint8_t* const* tap = row.taps; weights[0] != end; step()) {
      if (weights[0] != tap_end) continue;
      inputs = *++tap + at;
      tap_end += row.steps;
    }
  }

  const auto store = [&](auto round) EDGE_LAMBDA {
    EDGE_UNROLL
    for (int pixel = 0; pixel < kPixels; pixel += 2 / kBlocks, to += 2 / kBlocks * row.out.stride) {
      asm("" : "+r"(to));
      const int next = kBlocks == 1 && pixel + 1 < kPixels;
      const simd::Words a = round(sums[0][pixel], header(0));
      const simd::Words b = round(sums[kBlocks - 1][pixel + next], header(kBlocks - 1));
      kBlocks == 2 ? simd::store_adjacent(a, b, to) : simd::store_pair(a, b, to, to + next * row.out.stride);
    }
  };
  row.direct ? store(round_directly) : store(round_sums);
}

// Covers the pixels from x on. A long remainder gets one more tile, moved back to end with the row;
// a short one gets smaller tiles.
template <class Dot, int kPixels, int kBlocks, Reach kReach>
__attribute__((noinline)) void dense_strip(const FilterRow& shared_row, int block, int x) {
  const FilterRow row = shared_row;  // A copy, which stores of bytes cannot alias.
  const uint8_t* const first_tap = *row.taps;
  const uint8_t* const filters[] = {row.filter + block * row.block_bytes,
                                    row.filter + (block + kBlocks - 1) * row.block_bytes};
  const int last = row.out.width - kPixels;
  while (last >= 0 && row.out.width - x > kPixels / 2) {
    x = x < last ? x : last;
    int tiles = (row.out.width - x) / kPixels;
    ptrdiff_t at = x * row.tap_stride;
    uint8_t* to = row.out.data + block * kBlock + x * row.out.stride;
    x += tiles * kPixels;
    do {
      dense_tile<Dot, kPixels, kBlocks, kReach>(row, filters, first_tap, at, to);
      at += kPixels * row.tap_stride;
      to += kPixels * row.out.stride;
    } while (--tiles);
  }
  if constexpr (kPixels > 1)
    if (x < row.out.width) dense_strip<Dot, kPixels / 2, kBlocks, Reach::kAny>(shared_row, block, x);
}

template <class Dot, Reach kReach>
void dense_blocks(const FilterRow& row) {
  int block = 0;
  if constexpr (Dot::kPairPixels > 0)
    for (; block + 1 < row.out.blocks; block += 2)
      dense_strip<Dot, Dot::kPairPixels, 2, kReach>(row, block, 0);
  for (; block < row.out.blocks; ++block) dense_strip<Dot, Dot::kPixels, 1, kReach>(row, block, 0);
}

template <class Dot>
void dense_row(const FilterRow& row) {
  if (row.tap_count > 1) return dense_blocks<Dot, Reach::kAny>(row);
  row.steps > 1 ? dense_blocks<Dot, Reach::kOneTap>(row) : dense_blocks<Dot, Reach::kOneStep>(row);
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
