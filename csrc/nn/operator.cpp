#include "nn/operator.h"

#include <algorithm>
#include <cmath>

namespace edge::nn {
namespace {

void require_parameter(bool condition, const char* name, const char* complaint) {
  if (!condition) throw std::invalid_argument(std::string("parameter ") + name + complaint);
}

template <class Values>
const Values& find(const std::map<std::string, Values>& parameters, const char* name) {
  const auto found = parameters.find(name);
  require_parameter(found != parameters.end(), name, " is missing");
  return found->second;
}

const Tensor& blocked(const Tensor& tensor) {
  require(tensor.storage == Storage::kBlocked, "it works on blocked tensors only");
  return tensor;
}

const Tensor& own(const Tensor& tensor) {
  require(!tensor.is_callers(), "it cannot use the caller's array");
  return tensor;
}

}  // namespace

void copy_pixels(Source from, int width, int channels, uint8_t* to, ptrdiff_t to_stride) {
  if (from.stride == channels && to_stride == channels) {
    std::memcpy(to, from.data, static_cast<size_t>(width) * channels);
  } else if (channels >= kBlock) {
    for (int x = 0; x < width; ++x) copy_channels(from.data + x * from.stride, channels, to + x * to_stride);
  } else if (channels >= 4) {
    for (int x = 0; x < width; ++x)
      copy_channels<4>(from.data + x * from.stride, channels, to + x * to_stride);
  } else {
    for (int channel = 0; channel < channels; ++channel)
      for (int x = 0; x < width; ++x) to[x * to_stride + channel] = from.data[x * from.stride + channel];
  }
}

const Tensor& Recipe::input(int index) const {
  require(index < input_count(), "an input is missing");
  return tensors_[step_.inputs[index]];
}

const Tensor& Recipe::own_input(int index) const { return own(input(index)); }
const Tensor& Recipe::own_output() const { return own(output()); }
const Tensor& Recipe::blocked_input(int index) const { return blocked(input(index)); }
const Tensor& Recipe::blocked_output() const { return blocked(output()); }

const std::vector<int32_t>& Recipe::integers(const char* name, int32_t least, int32_t most) const {
  const auto& values = find(step_.integers, name);
  int strays = 0;  // Not std::all_of, which the compiler cannot vectorise.
  for (const int32_t value : values) strays |= (value < least) | (value > most);
  require_parameter(!strays, name, " is out of range");
  return values;
}

const std::vector<int32_t>& Recipe::integers(const char* name, int32_t least, int32_t most,
                                             size_t count) const {
  const auto& values = integers(name, least, most);
  require_parameter(values.size() == count, name, " has the wrong length");
  return values;
}

const std::vector<float>& Recipe::reals(const char* name, size_t count) const {
  const auto& values = find(step_.reals, name);
  const auto finite = [](float value) { return std::isfinite(value); };
  require_parameter(values.size() == count, name, " has the wrong length");
  require_parameter(std::all_of(values.begin(), values.end(), finite), name, " is not finite");
  return values;
}

OperatorPtr make_operator(const std::string& kind, const Recipe& recipe) {
  static const std::map<std::string, OperatorPtr (*)(const Recipe&)> kMakers = {
      {"add", make_add},
      {"affine", make_affine},
      {"channel_max", make_channel_max},
      {"channel_sum", make_channel_sum},
      {"concat", make_concat},
      {"dense", make_dense},
      {"depthwise", make_depthwise},
      {"gather", make_gather},
      {"interpolate", make_interpolate},
      {"look_up", make_look_up},
      {"max_pool", make_max_pool},
      {"mean_pool", make_mean_pool},
      {"multiply", make_multiply},
      {"quantize", make_quantize},
  };
  const auto found = kMakers.find(kind);
  require(found != kMakers.end(), "there is no such operator");
  return found->second(recipe);
}

}  // namespace edge::nn
