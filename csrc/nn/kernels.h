// The kernels of one instruction set. Each writes one row of pixels, never allocates and checks nothing:
// the operators have validated every size. A row that a kernel reads is followed by kSlackBytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edge::nn {

constexpr int kBlock = 16;  // Channels that a kernel handles at once.
constexpr int kSlackBytes = 64;
constexpr size_t kCacheLine = 64;

// Rows of pixels that lie `stride` bytes apart.
struct Source {
  const uint8_t* data;
  ptrdiff_t stride;
};
struct Target {
  uint8_t* data;
  ptrdiff_t stride;
  int width, blocks;
};

// A packed filter is, for each block of output channels, this header and then the block's weights.
// Sums start at `bias`. A level is round(float(sum) * scale) + zero point, exactly as in ONNX Runtime.
//
// After a ReLU there is a direct way to that. Sums that start at the bits of 2^23 are the floats 2^23 + sum
// without a conversion, and an offset of -2^23 * scale takes the start away again inside one fused
// multiply-add. A negative sum comes out wrong but still negative, and so gives level 0 as it should.
struct BlockHeader {
  int32_t bias[kBlock];
  float scale[kBlock];
  int32_t offset[kBlock];  // The zero point, or for the direct way the bits of that float.
};

// A row of a convolution. Output pixel x reads from each of `taps`, moved on by x * tap_stride bytes.
struct FilterRow {
  const uint8_t* const* taps;
  int tap_count;
  ptrdiff_t tap_stride;
  int steps;  // Dense only: how many times a dot's depth each tap is long.
  const uint8_t* filter;
  ptrdiff_t block_bytes;
  bool direct;
  Target out;
};

// One way to pack and run a filter. `pack` turns [kBlock][depth] weights in -127..127 into packed_bytes,
// or returns false if `run` would not be exact. `run` sums weight * (level - centre).
struct FilterKernel {
  int depth;
  int packed_bytes;
  int input_bytes;  // 2 if the inputs must be widened to 16 bits first.
  int centre;
  bool pairs;  // Whether it takes blocks two at a time, for as long as there are two.
  bool (*pack)(const int8_t* weights, int centre, void* packed);
  void (*run)(const FilterRow& row);
};

constexpr int kQuietPixels = 4;

// A dense kernel that is exact only where the input's levels are near enough to the centre.
struct QuietKernel {
  FilterKernel filter;
  bool any_centre;
  // The energy that one step of packed weights can bear.
  int (*limit)(const void* packed);
  // Raises a flag for every kQuietPixels pixels of which a step has more energy than `limit`.
  // Returns whether it raised any.
  bool (*find_loud)(Source row, int width, int blocks, int centre, int limit, uint8_t* loud);
};

// A 3x3 depthwise kernel that reads each column of its input once.
struct SweepKernel {
  // Its depth is all nine taps, column by column. It has no `run`.
  FilterKernel filter;
  // `row.taps` are three unpadded rows, and `padding` is two blocks. The stride is 1 or 2, the pad 0 or 1.
  void (*run)(const FilterRow& row, int stride, int pad, int input_width, const uint8_t* padding);
};

template <class Kernel>
struct Choices {
  const Kernel *first, *last;

  const Kernel* begin() const { return first; }
  const Kernel* end() const { return last; }
};

// The stretch of an axis that one output of a pool covers.
struct Span {
  int32_t first, count;
};

struct PoolRow {
  Source in;           // The first of the rows that are covered.
  ptrdiff_t row_step;  // In bytes.
  int row_count;
  const Span* columns;  // One for each output pixel.
  int dilation;
  Target out;
};

// Turns a level into a real number, or a real number into a level: x * factor + offset, fused.
struct Line {
  float factor, offset;
};

// An output of linear interpolation lies `share` of the way from one input to another.
struct Between {
  int32_t first, second;
  float share;
};

// A sum is a * first.factor + second(b), and a product first(a) * second(b) + zero_point.
struct Pairing {
  Source a, b;  // b may have a stride of 0.
  bool spread;  // b's first channel stands for all.
  Line first, second;
  float zero_point;
};

struct Kernels {
  // A stored byte is its level, 0 to 255, XOR this.
  uint8_t flip;
  // The channel that a lane of a filter's sums stands for, in one block or in a pair.
  int (*lane_channel)(int lane, bool paired);
  // Each list has the fastest first. The last dense kernel and the last sweep take any weights.
  Choices<FilterKernel> dense;
  Choices<QuietKernel> quiet;
  Choices<SweepKernel> sweeps;
  // Any window. Reads taps three at a time.
  FilterKernel depthwise;

  void (*max_pool)(const PoolRow& row);
  // out = line(sum of (level - zero_point) * shares[x])
  void (*mean_pool)(const PoolRow& row, const float* shares, int zero_point, Line line);
  // These two write one byte a pixel.
  void (*channel_max)(Source in, int channels, Target out);
  void (*channel_sum)(Source in, int channels, Line line, Target out);

  void (*add)(const Pairing& pairing, Target out);
  void (*multiply)(const Pairing& pairing, Target out);
  // One factor and offset for each channel. Those of a pair of blocks are in the order of lane_channel.
  void (*affine)(Source in, const float* factors, const float* offsets, Target out);
  // `scratch` takes a block of floats for each input pixel.
  void (*interpolate)(Source upper, Source lower, float share, int input_width, const Between* columns,
                      Line line, float* scratch, Target out);
  // These two read exactly `count` bytes.
  void (*look_up)(const uint8_t* in, const uint8_t* table, size_t count, uint8_t* out);
  void (*widen)(const uint8_t* in, size_t count, uint16_t* out);
};

}  // namespace edge::nn
