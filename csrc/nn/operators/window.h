// The geometry of a convolution.
#pragma once

#include "nn/operator.h"

namespace edge::nn {

constexpr int kMaxWindow = 255;

// How a window slides along one axis.
struct Slide {
  int size, stride, dilation, pad;

  int first(int out) const { return out * stride - pad; }
  int reach() const { return (size - 1) * dilation + 1; }
  // How much of the padded input `count` outputs cover.
  int covered(int count) const { return (count - 1) * stride + reach(); }
};

// The output's size is taken as given: whatever a window covers outside the input is padding.
struct Window {
  explicit Window(const Recipe& recipe);

  int taps() const { return down.size * across.size; }
  // The input row under row `tap` of the window, or null outside the input.
  const uint8_t* input_row(const View& view, int y, int tap) const;

  Tensor input;
  // A tight output is seen as one block wide, so the filter's 16 channels make several of its pixels.
  Tensor output;
  Slide down, across;
};

// The input rows under a window, with padding on all sides, so that kernels need no edge cases.
// They are copies, unless the window is one pixel that never leaves the input. The input may be the caller's.
class PaddedRows {
 public:
  PaddedRows(const Window& window, const Kernels& kernels, int zero_point);

  int width() const { return width_; }
  // Whether each output pixel reads just its own, and the rows of both follow one another with no gap.
  bool are_pointwise() const;
  ptrdiff_t pixel_bytes() const { return pixel_bytes_; }
  size_t row_bytes() const { return row_bytes_; }
  size_t bytes() const { return window_.down.size * row_bytes_; }
  // Returns the first row. The others follow it.
  const uint8_t* fetch(const View& input, int y, uint8_t* scratch) const;

 private:
  void copy(const uint8_t* from, const View& input, int width, uint8_t* to) const;

  Window window_;
  uint8_t padding_, flip_;
  int width_;
  bool in_place_;
  size_t pixel_bytes_, row_bytes_;
};

}  // namespace edge::nn
