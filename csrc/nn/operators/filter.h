// A convolution's weights, bias and scales, packed for one kernel.
#pragma once

#include <functional>
#include <optional>

#include "nn/operator.h"

namespace edge::nn {

class Filter {
 public:
  // Says which of an output channel's weights belongs at a position of the kernel's order, or -1 for none.
  using Order = std::function<int(int position)>;

  // Each output channel has `weight_count` weights, which are spread over `steps` of the kernel's depth.
  // Gives nothing if the kernel would not be exact with them.
  static std::optional<Filter> pack(const Recipe& recipe, const FilterKernel& kernel, size_t weight_count,
                                    size_t steps, const Order& order);

  // Kernels take weights in -127..127. Larger ones, which come from a zero point that is not in the middle,
  // are split into this many parts, and the taps must be listed once for each.
  int passes() const { return passes_; }
  const FilterKernel& kernel() const { return *kernel_; }
  // The lowest that `limit` gives for any step of the packed weights.
  int least(int (*limit)(const void* packed)) const;

  FilterRow row(const uint8_t* const* taps, int tap_count, ptrdiff_t tap_stride, uint8_t* out) const;

 private:
  Filter() = default;

  const FilterKernel* kernel_ = nullptr;
  Buffer packed_;
  int passes_ = 1;
  size_t block_steps_ = 0;
  FilterRow fixed_ = {};
};

}  // namespace edge::nn
