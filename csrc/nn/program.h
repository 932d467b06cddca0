// What Python asks for: tensors, and the steps that fill them. Nothing in it is trusted.
#pragma once

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "nn/memory.h"

namespace edge::nn {

constexpr int kMaxSide = 1 << 16;
constexpr int kMaxChannels = 1 << 14;
constexpr int kPixelsAtOnce = 200;

inline void require(bool condition, const char* complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

enum class Storage {
  kBlocked,      // NHWC, with each pixel's channels padded to whole blocks.
  kTight,        // NHWC with only its rows padded, for pictures and maps of a few channels.
  kCallerBytes,  // An array that is passed to each run, with any strides.
  kCallerFloats,
};

struct Tensor {
  int height, width, channels;
  Storage storage;
  // A part of a concatenation lies inside its host, from this channel on. See `nest`.
  int host = -1, first_channel = 0, host_pitch = 0;

  bool is_callers() const { return storage == Storage::kCallerBytes || storage == Storage::kCallerFloats; }
  int pitch() const { return storage == Storage::kBlocked ? round_up(channels, kBlock) : channels; }
  int blocks() const { return pitch() / kBlock; }
  int stride() const { return host < 0 ? pitch() : host_pitch; }
  size_t row_bytes() const { return round_up(static_cast<size_t>(width) * stride(), kBlock); }
  // How many rows an operator is given in one call. Short ones would not repay the call, or reading the
  // weights.
  int rows_at_once() const { return std::clamp(kPixelsAtOnce / width, 1, height); }
  bool same_size(const Tensor& other) const { return height == other.height && width == other.width; }
  bool same_shape(const Tensor& other) const { return same_size(other) && channels == other.channels; }
};

struct Step {
  std::string kind;
  std::vector<int> inputs;
  int output;
  std::map<std::string, std::vector<int32_t>> integers;
  std::map<std::string, std::vector<float>> reals;
};

}  // namespace edge::nn
