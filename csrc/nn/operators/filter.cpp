#include "nn/operators/filter.h"

#include <algorithm>
#include <climits>
#include <cmath>

namespace edge::nn {
namespace {

constexpr int kMaxWeight = 127;
constexpr size_t kMaxWeightsPerChannel = 1 << 22;
constexpr float kDirectStart = 0x1p23;
constexpr int32_t kDirectStartBits = 0x4B000000;
constexpr double kSmall = 32000;  // What round_small can take.

size_t check_count(size_t count) {
  require(count <= kMaxWeightsPerChannel, "its filter is too large");
  return count;
}

// What is left of a weight for this pass, when each earlier one took as much as it could.
int8_t share(int weight, int pass) {
  const int taken = std::clamp(weight, -kMaxWeight * pass, kMaxWeight * pass);
  return std::clamp(weight - taken, -kMaxWeight, kMaxWeight);
}

// Folds the input's zero point into the bias, so that kernels multiply the stored bytes as they are.
void write_lane(const Weights& weights, int channel, int shift, BlockHeader& header, int lane) {
  const int32_t start = weights.direct ? kDirectStartBits : 0;
  header.bias[lane] = static_cast<int32_t>(shift * weights.sums[channel] + weights.bias[channel] + start);
  header.scale[lane] = weights.scales[channel];
  const float offset = -kDirectStart * weights.scales[channel];
  header.offset[lane] = weights.zero_points[channel];
  if (weights.direct) std::memcpy(header.offset + lane, &offset, sizeof offset);
}

}  // namespace

Weights::Weights(const Recipe& recipe, const Tensor& output, size_t count)
    : recipe(recipe),
      output(output),
      count(check_count(count)),
      values(recipe.integers("weights", -255, 255, output.channels * count)),
      bias(recipe.integers("bias", INT32_MIN, INT32_MAX, output.channels)),
      zero_points(recipe.integers("zero_point", 0, 255, output.channels)),
      scales(recipe.reals("scale", output.channels)) {
  int largest = 1;
  for (int index = 0; index < output.channels; ++index) {
    int sum = 0, magnitude = 0;
    for (const int32_t *weight = &values[index * count], *end = weight + count; weight < end; ++weight) {
      sum += *weight;
      magnitude += std::abs(*weight);
      largest = std::max(largest, std::abs(*weight));
    }
    sums.push_back(sum);
    const double reach = std::min(0x1p31, 255.0 * magnitude + std::abs(static_cast<double>(bias[index])));
    // Instruction sets disagree on a float that does not fit in 32 bits.
    require(reach * std::abs(scales[index]) <= 0x1p30, "its scales are out of all proportion");
    direct &= zero_points[index] == 0 && scales[index] >= 0 && reach < kDirectStart &&
              reach * scales[index] < kSmall;
  }
  passes = (largest + kMaxWeight - 1) / kMaxWeight;
}

std::optional<Filter> Filter::pack(const Weights& weights, const FilterKernel& kernel, int centre,
                                   const std::vector<int>& order) {
  const Recipe& recipe = weights.recipe;
  const size_t length = order.size(), depth = kernel.depth, steps = length / depth;
  Filter filter;
  filter.kernel_ = &kernel;
  filter.direct_ = weights.direct;
  filter.blocks_ = weights.output.blocks();
  filter.block_steps_ = weights.passes * steps;
  filter.block_bytes_ =
      sizeof(BlockHeader) + round_up(weights.passes * steps * kernel.packed_bytes, kCacheLine);
  Budget budget = recipe.budget;  // Spent only if the kernel takes the weights.
  filter.packed_ = budget.allocate(filter.blocks_ * filter.block_bytes_);

  const int shift = centre - recipe.level("input_zero_point");
  std::vector<int8_t> tiles(kBlock * length);  // [step][lane][depth]
  for (int block = 0; block < filter.blocks_; ++block) {
    uint8_t* to = filter.packed_.data() + block * filter.block_bytes_;
    auto& header = *reinterpret_cast<BlockHeader*>(to);
    to += sizeof header;
    const bool paired = kernel.pairs && (block | 1) < filter.blocks_;
    const int first_block = paired ? block & ~1 : block;
    for (int pass = 0; pass < weights.passes; ++pass) {
      if (block + 2 >= filter.blocks_) std::fill(tiles.begin(), tiles.end(), 0);
      for (int lane = 0; lane < kBlock; ++lane) {
        const int channel =
            first_block * kBlock + recipe.kernels.lane_channel((block - first_block) * kBlock + lane, paired);
        if (channel >= weights.output.channels) continue;
        write_lane(weights, channel, shift, header, lane);
        const int32_t* values = &weights.values[channel * weights.count];
        const int* source = order.data();
        const bool whole = weights.passes == 1;
        for (int8_t *tile = &tiles[lane * depth], *end = tile + kBlock * length; tile < end;
             tile += kBlock * depth)
          for (size_t k = 0; k < depth; ++k, ++source)
            tile[k] = *source < 0 ? 0 : whole ? values[*source] : share(values[*source], pass);
      }
      for (size_t step = 0; step < steps; ++step, to += kernel.packed_bytes)
        if (!kernel.pack(&tiles[step * kBlock * depth], centre, to)) return std::nullopt;
    }
  }
  recipe.budget = budget;
  return filter;
}

int Filter::least(int (*limit)(const void* packed)) const {
  int least = INT_MAX;
  for (int block = 0; block < blocks_; ++block) {
    const uint8_t* weights = packed_.data() + block * block_bytes_ + sizeof(BlockHeader);
    for (int step = 0; step < block_steps_; ++step, weights += kernel_->packed_bytes)
      least = std::min(least, limit(weights));
  }
  return least;
}

}  // namespace edge::nn
