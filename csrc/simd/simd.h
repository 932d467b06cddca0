// Picks the header of the instruction set that this translation unit is compiled for.
//
// Every header offers the same names, all on blocks of 16 channels, whatever its register width:
//
//   Level                  how an activation is stored: uint8_t on x86, int8_t (level - 128) on ARM
//   Sums, Reals            16 int32 and 16 floats, with load_sums, load_reals, load_levels and splat
//   rescale, multiply_add  float(sum) * scale, and a fused a * b + c
//   store_pair             rounds two blocks to nearest even, adds a ZeroPoint and saturates to bytes
//   Column, ColumnWeights  three taps of a depthwise filter, with load_column, pack_column and accumulate
//   Table                  looks up Table::kBytes bytes at once in a table of 256
//   Dots                   the ways to multiply a pixel by a matrix, fastest first
//
// A dot multiplies kDepth inputs of kInputBytes each by the packed Weights of 16 output channels, and adds
// sum(weight * (level - kCentre)). `pack` reads [16][kDepth] weights in -127..127 and returns false if the
// result could be inexact; the last dot takes any. Its best tile is kPixels by kBlocks.
//
// A header that defines EDGE_SIMD_QUIET_DOT also has a QuietDot, which is faster but exact only on
// the pixels that it finds quiet.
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
template <class... Dot>
struct DotList {};

// Gives `accumulate_tile` to a dot that is written for one pixel.
template <class Dot>
struct EachPixel {
  template <class Sums, int kPixels, class Weights>
  static EDGE_INLINE void accumulate_tile(Sums (&sums)[kPixels], const uint8_t* inputs, ptrdiff_t stride,
                                          const Weights& weights) {
    EDGE_UNROLL
    for (int pixel = 0; pixel < kPixels; ++pixel)
      Dot::accumulate(sums[pixel], inputs + pixel * stride, weights);
  }
};
}  // namespace edge::simd

#if defined(EDGE_SIMD_avx512_vnni)
#include "simd/avx512_vnni.h"
#elif defined(EDGE_SIMD_avx2)
#include "simd/avx2_dots.h"
#elif defined(EDGE_SIMD_neon_dot)
#include "simd/neon_dot.h"
#elif defined(EDGE_SIMD_neon)
#include "simd/neon.h"
#else
#include "simd/scalar.h"
#endif
