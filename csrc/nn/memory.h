// Memory whose size a model file decides: aligned, zeroed, and counted against one limit.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>
#include <stdexcept>

#include "nn/kernels.h"

namespace edge::nn {

constexpr size_t kPlanLimitBytes = size_t{2} << 30;

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

class Buffer {
 public:
  Buffer() = default;
  // calloc leaves large blocks untouched, so a plan that never runs costs little.
  explicit Buffer(size_t bytes) : block_(std::calloc(bytes + kCacheLine + kSlackBytes, 1)) {
    if (!block_) throw std::bad_alloc();
  }

  uint8_t* data() const {
    return reinterpret_cast<uint8_t*>(round_up(reinterpret_cast<uintptr_t>(block_.get()), kCacheLine));
  }

 private:
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };
  std::unique_ptr<void, Free> block_;
};

class Budget {
 public:
  void spend(size_t bytes) {
    if (bytes > kPlanLimitBytes - spent_) throw std::length_error("it needs more than 2 GiB of memory");
    spent_ += bytes;
  }

  Buffer allocate(size_t bytes) {
    spend(bytes);
    return Buffer(bytes);
  }

  size_t spent() const { return spent_; }

 private:
  size_t spent_ = 0;
};

}  // namespace edge::nn
