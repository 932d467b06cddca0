// A convolution's weights, bias and scales, and the same packed for one kernel.
#pragma once

#include <optional>

#include "nn/operator.h"

namespace edge::nn {

// What does not depend on the kernel.
struct Weights {
  // `count` weights for each channel of `output`.
  Weights(const Recipe& recipe, const Tensor& output, size_t count);

  const Recipe& recipe;
  Tensor output;
  size_t count;
  const std::vector<int32_t>&values, &bias, &zero_points;
  const std::vector<float>& scales;
  std::vector<int64_t> sums;
  bool direct = true;  // See BlockHeader.
  // Kernels take weights in -127..127. Larger ones, which come from a zero point that is not in the middle,
  // are split into this many parts, and the taps must be listed once for each.
  int passes = 1;
};

class Filter {
 public:
  // `order` says which of a channel's weights belongs at each position of the kernel's steps, or -1 for none.
  // Gives nothing if the kernel would not be exact with them.
  static std::optional<Filter> pack(const Weights& weights, const FilterKernel& kernel, int centre,
                                    const std::vector<int>& order);

  const FilterKernel& kernel() const { return *kernel_; }
  // The lowest that `limit` gives for any step of the packed weights.
  int least(int (*limit)(const void* packed)) const;

  FilterRow row(const uint8_t* const* taps, int tap_count, ptrdiff_t tap_stride, Target out) const {
    return {taps,           tap_count,    tap_stride, block_steps_ / tap_count,
            packed_.data(), block_bytes_, direct_,    out};
  }

 private:
  Filter() = default;

  const FilterKernel* kernel_ = nullptr;
  Buffer packed_;
  int blocks_ = 0, block_steps_ = 0;
  ptrdiff_t block_bytes_ = 0;
  bool direct_ = false;
};

}  // namespace edge::nn
