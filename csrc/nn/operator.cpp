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

}  // namespace

const Tensor& Recipe::input(int index) const {
  require(index < input_count(), "an input is missing");
  return tensors_[step_.inputs[index]];
}

const Tensor& Recipe::blocked_input(int index) const { return blocked(input(index)); }
const Tensor& Recipe::blocked_output() const { return blocked(output()); }

const std::vector<int32_t>& Recipe::integers(const char* name, int32_t least, int32_t most) const {
  const auto& values = find(step_.integers, name);
  const auto in_range = [&](int32_t value) { return least <= value && value <= most; };
  require_parameter(std::all_of(values.begin(), values.end(), in_range), name, " is out of range");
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
      {"add", make_add},           {"concat", make_concat},
      {"dense", make_dense},       {"depthwise", make_depthwise},
      {"gather", make_gather},     {"look_up", make_look_up},
      {"max_pool", make_max_pool}, {"quantize", make_quantize},
  };
  const auto found = kMakers.find(kind);
  require(found != kMakers.end(), "there is no such operator");
  return found->second(recipe);
}

}  // namespace edge::nn
