#include "nn/operators/filter.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace edge::nn {
namespace {

constexpr int kMaxWeight = 127;
constexpr size_t kMaxWeightsPerChannel = 1 << 22;

// Folds the input's zero point into the bias, so that kernels multiply the stored bytes as they are.
void write_headers(const Recipe& recipe, const std::vector<int32_t>& weights, int centre, uint8_t* packed,
                   size_t block_bytes) {
  using Limits = std::numeric_limits<int32_t>;
  const int channels = recipe.output().channels;
  const size_t weight_count = weights.size() / channels;
  const auto& bias = recipe.integers("bias", Limits::min(), Limits::max(), channels);
  const auto& scale = recipe.reals("scale", channels);
  const int shift = centre - recipe.level("input_zero_point");
  for (int channel = 0; channel < channels; ++channel) {
    int64_t sum = 0, magnitude = 0;
    for (size_t i = channel * weight_count; i < (channel + 1) * weight_count; ++i) {
      sum += weights[i];
      magnitude += std::abs(weights[i]);
    }
    // Instruction sets disagree on a float that does not fit in 32 bits.
    const double largest = std::min(0x1p31, 255.0 * magnitude + std::abs(static_cast<double>(bias[channel])));
    require(largest * std::abs(scale[channel]) <= 0x1p30, "its scales are out of all proportion");
    auto* header = reinterpret_cast<BlockHeader*>(packed + channel / kBlock * block_bytes);
    header->bias[channel % kBlock] = static_cast<int32_t>(bias[channel] + shift * sum);
    header->scale[channel % kBlock] = scale[channel];
  }
}

// What is left of a weight for this pass, when each earlier one took as much as it could.
int8_t share(int weight, int pass) {
  const int taken = std::clamp(weight, -kMaxWeight * pass, kMaxWeight * pass);
  return std::clamp(weight - taken, -kMaxWeight, kMaxWeight);
}

int count_passes(const std::vector<int32_t>& weights) {
  int largest = 1;
  for (const int weight : weights) largest = std::max(largest, std::abs(weight));
  return (largest + kMaxWeight - 1) / kMaxWeight;
}

}  // namespace

std::optional<Filter> Filter::pack(const Recipe& recipe, const FilterKernel& kernel, size_t weight_count,
                                   size_t steps, const Order& order) {
  require(steps * kernel.depth <= kMaxWeightsPerChannel, "its filter is too large");
  const Tensor& output = recipe.output();
  const auto& weights = recipe.integers("weights", -255, 255, output.channels * weight_count);
  const int blocks = output.pitch() / kBlock;

  Filter filter;
  filter.kernel_ = &kernel;
  filter.passes_ = count_passes(weights);
  filter.block_steps_ = filter.passes_ * steps;
  const size_t block_bytes =
      sizeof(BlockHeader) + round_up(filter.block_steps_ * kernel.packed_bytes, kCacheLine);
  filter.packed_ = recipe.budget.allocate(blocks * block_bytes);
  write_headers(recipe, weights, kernel.centre, filter.packed_.data(), block_bytes);

  std::vector<int> sources(kernel.depth);
  std::vector<int8_t> tile(kBlock * kernel.depth);
  for (size_t step = 0; step < filter.block_steps_; ++step) {
    const int pass = step / steps;
    for (int k = 0; k < kernel.depth; ++k) sources[k] = order(step % steps * kernel.depth + k);
    for (int block = 0; block < blocks; ++block) {
      int8_t* next = tile.data();
      for (int channel = block * kBlock; channel < (block + 1) * kBlock; ++channel)
        for (const int source : sources)
          *next++ = channel < output.channels && source >= 0
                        ? share(weights[channel * weight_count + source], pass)
                        : 0;
      uint8_t* to = filter.packed_.data() + block * block_bytes + sizeof(BlockHeader);
      if (!kernel.pack(tile.data(), to + step * kernel.packed_bytes)) return std::nullopt;
    }
  }

  filter.fixed_.filter = filter.packed_.data();
  filter.fixed_.block_bytes = block_bytes;
  filter.fixed_.blocks = blocks;
  filter.fixed_.zero_point = recipe.level("zero_point");
  filter.fixed_.width = output.width;
  return filter;
}

int Filter::least(int (*limit)(const void* packed)) const {
  int least = std::numeric_limits<int>::max();
  for (int block = 0; block < fixed_.blocks; ++block) {
    const uint8_t* weights = fixed_.filter + block * fixed_.block_bytes + sizeof(BlockHeader);
    for (size_t step = 0; step < block_steps_; ++step)
      least = std::min(least, limit(weights + step * kernel_->packed_bytes));
  }
  return least;
}

FilterRow Filter::row(const uint8_t* const* taps, int tap_count, ptrdiff_t tap_stride, uint8_t* out) const {
  FilterRow row = fixed_;
  row.taps = taps;
  row.tap_count = tap_count;
  row.tap_stride = tap_stride;
  row.steps = block_steps_ / tap_count;
  row.out = out;
  return row;
}

}  // namespace edge::nn
