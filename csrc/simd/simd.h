// Picks the header of the instruction set that this translation unit is compiled for.
//
// Every header offers the same names, all on blocks of 16 channels, whatever its register width:
//
//   Level           how an activation is stored: uint8_t on x86, int8_t (level - 128) on ARM
//   Reals           16 floats, with load_reals, store_reals, load_levels, splat and a fused multiply_add
//   Sums            16 int32 in the order of lane_channel, with load_sums, rescale and as_reals (its bits)
//   Words           a filter's Reals, rounded to nearest even: by `round`, which adds zero points,
//                   or by round_small, for values that fit in 16 bits
//   store_pair      saturates two Words to bytes, or two Reals in channel order, which it rounds first
//   store_adjacent  the same for one pixel's pair of blocks: Words, or Reals in the order of load_paired
//   Column          three taps of a depthwise filter, with ColumnWeights, load_, pack_column and accumulate
//   Table           looks up Table::kBytes bytes at once in a table of 256
//   Dots            the ways to multiply a pixel by a matrix, fastest first
//   Sweeps          quicker ways to run a 3x3 depthwise filter whose weights are small, as in
//   kernels/depthwise.h highest_level, sum_of_levels, kHasManyRegisters
//
// A dot multiplies kDepth inputs of kInputBytes each by the packed Weights of 16 output channels, and adds
// sum(weight * (level - kCentre)). `pack` reads [16][kDepth] weights in -127..127 and returns false if the
// result could be inexact; the last dot takes any. Its best tile is kPairPixels of a pair of blocks, unless
// that is 0, and then kPixels of one block.
//
// A header that defines EDGE_SIMD_16_BIT_SUMS also has QuietDots, which are faster but exact only on
// the pixels that they find quiet.
//
// Do not use templates of the standard library here: the linker keeps one copy of each, and it might
// keep the one compiled for an instruction set that the processor lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#define EDGE_INLINE inline __attribute__((always_inline))
#define EDGE_UNROLL _Pragma("GCC unroll 16")

namespace edge::simd {
template <class... Member>
struct List {};

// Gives `accumulate_tile` to a dot that is written for one pixel and one block.
template <class Dot>
struct EachPixel {
  template <class Sums, int kBlocks, int kPixels, class Weights>
  static EDGE_INLINE void accumulate_tile(Sums (&sums)[kBlocks][kPixels], const uint8_t* inputs,
                                          ptrdiff_t stride, const Weights* const* weights) {
    EDGE_UNROLL
    for (int i = 0; i < kBlocks * kPixels; ++i)
      Dot::accumulate(sums[i % kBlocks][i / kBlocks], inputs + i / kBlocks * stride, *weights[i % kBlocks]);
  }
};
}  // namespace edge::simd

#if defined(EDGE_SIMD_avx512_vnni)
#include "simd/avx512_vnni.h"
#elif defined(EDGE_SIMD_avx2)
#include "simd/avx2_dots.h"
#include "simd/avx2_sweep.h"
#elif defined(EDGE_SIMD_neon_dot)
#include "simd/neon_dot.h"
#elif defined(EDGE_SIMD_neon)
#include "simd/neon.h"
#else
#include "simd/scalar.h"
#endif
