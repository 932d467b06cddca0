// The geometry that convolution and pooling share.
#pragma once

#include "nn/operator.h"

namespace edge::nn {

constexpr int kMaxWindow = 255;

// The output's size is taken as given: whatever a window covers outside the input is padding.
struct Window {
  explicit Window(const Recipe& recipe);

  int taps() const { return down.size * across.size; }
  // The input row under row `tap` of the window, or null outside the input.
  const uint8_t* input_row(const View& view, int y, int tap) const;

  Tensor input, output;
  Slide down, across;
};

// Copies of the input rows under a window, with padding on all sides, so that kernels need no edge cases.
class PaddedRows {
 public:
  // With an `input_bytes` of 2, the copies are widened.
  PaddedRows(const Window& window, const Kernels& kernels, int zero_point, int input_bytes);

  size_t bytes() const { return window_.down.size * row_stride_; }
  size_t offset(int tap_row, int tap_column) const;
  ptrdiff_t tap_stride() const { return window_.across.stride * pixel_bytes_; }
  void fill(const View& input, int y, uint8_t* rows) const;

 private:
  void pad(uint8_t* row, int first, int end) const;

  Window window_;
  const Kernels& kernels_;
  uint8_t padding_;
  bool widen_;
  int width_;
  size_t pixel_bytes_, row_stride_;
};

}  // namespace edge::nn
