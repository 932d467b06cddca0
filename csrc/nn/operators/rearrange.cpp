// The operators that move levels and compute none.
#include <algorithm>
#include <utility>

#include "nn/operator.h"

namespace edge::nn {
namespace {

// Each row, column and channel of the output has a move in the input, as (channel, row, column).
// An element is copied from where its three moves lead. That covers slices, nearest resizing and shuffles.
class Gather : public Operator {
 public:
  explicit Gather(const Recipe& recipe) : input_(recipe.own_input(0)) {
    const Tensor& output = recipe.own_output();
    rows_ = read_moves(recipe, "rows", output.height);
    columns_ = read_moves(recipe, "columns", output.width);
    channels_ = read_moves(recipe, "channels", output.channels);
    const int sizes[] = {input_.channels, input_.height, input_.width};
    for (int axis = 0; axis < 3; ++axis)
      require(least_[axis] >= 0 && most_[axis] < sizes[axis], "it reads outside its input");
    const auto parts = [](ptrdiff_t a, ptrdiff_t b) { return b != a + 1; };
    adjacent_ = std::adjacent_find(channels_.begin(), channels_.end(), parts) == channels_.end();
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    const uint8_t* from = inputs[0].data + rows_[y];
    const ptrdiff_t stride = output.pixel_stride, count = channels_.size();
    uint8_t* first = output.row(y);
    for (const ptrdiff_t channel : channels_) {
      uint8_t* to = first++;
      if (adjacent_ && count >= kBlock) {
        for (const ptrdiff_t column : columns_)
          copy_channels(from + channel + column, count, std::exchange(to, to + stride));
        return;
      }
#pragma GCC unroll 8
      for (const ptrdiff_t column : columns_) *std::exchange(to, to + stride) = from[channel + column];
    }
  }

  bool reads_only_own_row() const override { return false; }

 private:
  // Returns them in bytes.
  std::vector<ptrdiff_t> read_moves(const Recipe& recipe, const char* name, int count) {
    const auto& moves = recipe.integers(name, -kMaxSide, kMaxSide, 3 * count);
    const ptrdiff_t strides[] = {1, static_cast<ptrdiff_t>(input_.row_bytes()), input_.stride()};
    std::vector<ptrdiff_t> offsets(count);
    for (int axis = 0; axis < 3; ++axis) {
      int least = kMaxSide, most = -kMaxSide;
      for (int i = 0; i < count; ++i) {
        const int move = moves[3 * i + axis];
        offsets[i] += move * strides[axis];
        least = std::min(least, move);
        most = std::max(most, move);
      }
      least_[axis] += least;
      most_[axis] += most;
    }
    return offsets;
  }

  Tensor input_;
  int least_[3] = {}, most_[3] = {};
  std::vector<ptrdiff_t> rows_, columns_, channels_;
  bool adjacent_;
};

// Copies only the inputs that could not be written straight into their place. See `nest`.
class Concat : public Operator {
 public:
  explicit Concat(const Recipe& recipe) : width_(recipe.own_output().width) {
    int64_t total = 0;
    for (int index = 0; index < recipe.input_count(); ++index) {
      const Tensor& input = recipe.own_input(index);
      require(input.same_size(recipe.output()), "its inputs differ in size");
      channels_.push_back(input.channels);
      total += input.channels;
    }
    require(total == recipe.output().channels, "its channels do not add up");
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    uint8_t* to = output.row(y);
    for (const int channels : channels_) {
      const Source from = inputs++->source(y);
      if (from.data != to) copy_pixels(from, width_, channels, to, output.pixel_stride);
      to += channels;
    }
  }

 private:
  int width_;
  std::vector<int> channels_;
};

}  // namespace

OperatorPtr make_gather(const Recipe& recipe) { return std::make_unique<Gather>(recipe); }
OperatorPtr make_concat(const Recipe& recipe) { return std::make_unique<Concat>(recipe); }

}  // namespace edge::nn
