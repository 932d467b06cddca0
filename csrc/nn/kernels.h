// The kernels of one instruction set. Each writes one row of pixels, never allocates and checks nothing:
// the operators have validated every size. A row that a kernel reads is followed by kSlackBytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edge::nn {

constexpr int kBlock = 16;  // Channels that a kernel handles at once.
constexpr int kSlackBytes = 64;

// A packed filter is, for each block of output channels, this header and then the block's weights.
struct BlockHeader {
  int32_t bias[kBlock];
  float scale[kBlock];
};

// A row of a convolution. Output pixel x reads from each of `taps`, moved on by x * tap_stride bytes.
struct FilterRow {
  const uint8_t* const* taps;
  int tap_count;
  ptrdiff_t tap_stride;
  int steps;  // Dense only: how many times a dot's depth each tap is long.
  const uint8_t* filter;
  ptrdiff_t block_bytes;
  int blocks;
  int zero_point;
  int width;
  uint8_t* out;
};

// One way to pack and run a filter. `pack` turns [kBlock][depth] weights in -127..127 into packed_bytes,
// or returns false if `run` would not be exact. `run` sums weight * (level - centre).
struct FilterKernel {
  int depth;
  int packed_bytes;
  int input_bytes;  // 2 if the inputs must be widened to 16 bits first.
  int centre;
  bool (*pack)(const int8_t* weights, void* packed);
  void (*run)(const FilterRow& row);
};

constexpr int kQuietPixels = 4;

// A pointwise kernel that is exact only where the input's levels are low enough for the weights.
struct QuietKernel {
  FilterKernel filter;
  // The energy that one step of packed weights can bear.
  int (*limit)(const void* packed);
  // Sets a flag for every kQuietPixels pixels: whether any step of any of them has more energy than `limit`.
  void (*find_loud)(const uint8_t* row, int pitch, int width, int limit, uint8_t* loud);
};

// How a window slides along one axis.
struct Slide {
  int size, stride, dilation, pad;

  int first(int out) const { return out * stride - pad; }
  int reach() const { return (size - 1) * dilation + 1; }
};

// out = round(a * a_factor + (b * b_factor + offset)), on levels, with fused multiplications.
struct Mix {
  float a_factor, b_factor, offset;
};

struct Kernels {
  // A stored byte is its level, 0 to 255, XOR this.
  uint8_t flip;
  // Fastest first. The last takes any weights.
  const FilterKernel* dense;
  int dense_count;
  const QuietKernel* quiet;  // May be null.
  // Reads taps three at a time.
  FilterKernel depthwise;
  // Takes the same filter, with taps in column order. `row.taps` are three unpadded rows of input_width
  // pixels; `padding` is one block. The stride is 1 or 2, and the pad 0 or 1.
  void (*depthwise_3x3)(const FilterRow& row, Slide across, int input_width, const uint8_t* padding);
  void (*max_pool)(const uint8_t* const* rows, int row_count, Slide across, int input_width, int pitch,
                   int width, uint8_t* out);
  // `count` is a multiple of kBlock.
  void (*add)(const uint8_t* a, const uint8_t* b, Mix mix, size_t count, uint8_t* out);
  // These two read exactly `count` bytes.
  void (*look_up)(const uint8_t* in, const uint8_t* table, size_t count, uint8_t* out);
  void (*widen)(const uint8_t* in, size_t count, uint16_t* out);
};

}  // namespace edge::nn
