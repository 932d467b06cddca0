// The operators that choose among levels and compute none: max pool, nearest resize and concat.
#include <cstring>

#include "nn/operators/window.h"

namespace edge::nn {
namespace {

// Pixels are too short for a call of memcpy to pay.
inline void copy_channels(const uint8_t* from, int count, uint8_t* to) {
  int at = 0;
  for (; at + kBlock <= count; at += kBlock) std::memcpy(to + at, from + at, kBlock);
  if (at < count) std::memcpy(to + at, from + at, count - at);
}

class MaxPool : public Operator {
 public:
  explicit MaxPool(const Recipe& recipe) : kernels_(recipe.kernels), window_(recipe) {
    require(recipe.blocked_input(0).channels == window_.output.channels,
            "it cannot change the channel count");
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    const uint8_t* rows[kMaxWindow];
    int row_count = 0;
    for (int tap = 0; tap < window_.down.size; ++tap)
      if (const uint8_t* row = window_.input_row(inputs[0], y, tap)) rows[row_count++] = row;
    kernels_.max_pool(rows, row_count, window_.across, window_.input.width, window_.input.pitch(),
                      window_.output.width, output.row(y));
  }

  bool reads_only_own_row() const override { return false; }

 private:
  const Kernels& kernels_;
  Window window_;
};

// Copies the input pixel at rows[y], columns[x].
class Gather : public Operator {
 public:
  explicit Gather(const Recipe& recipe) {
    const Tensor &input = recipe.blocked_input(0), &output = recipe.blocked_output();
    require(input.channels == output.channels, "it cannot change the channel count");
    rows_ = recipe.integers("rows", 0, input.height - 1, output.height);
    columns_ = recipe.integers("columns", 0, input.width - 1, output.width);
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    const uint8_t* from = inputs[0].row(rows_[y]);
    uint8_t* to = output.row(y);
    const ptrdiff_t pitch = output.pixel_stride;
    for (const int column : columns_) {
      copy_channels(from + column * pitch, pitch, to);
      to += pitch;
    }
  }

  bool reads_only_own_row() const override { return false; }

 private:
  std::vector<int32_t> rows_, columns_;
};

class Concat : public Operator {
 public:
  explicit Concat(const Recipe& recipe) : width_(recipe.blocked_output().width) {
    int64_t total = 0;
    for (int index = 0; index < recipe.input_count(); ++index) {
      const Tensor& input = recipe.blocked_input(index);
      require(input.same_size(recipe.output()), "its inputs differ in size");
      channels_.push_back(input.channels);
      total += input.channels;
    }
    require(total == recipe.output().channels, "its channels do not add up");
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    uint8_t* to = output.row(y);
    const ptrdiff_t to_pitch = output.pixel_stride, width = width_;
    for (const int channels : channels_) {
      const View input = *inputs++;
      const uint8_t* from = input.row(y);
      for (int x = 0; x < width; ++x)
        copy_channels(from + x * input.pixel_stride, channels, to + x * to_pitch);
      to += channels;
    }
  }

 private:
  int width_;
  std::vector<int> channels_;
};

}  // namespace

OperatorPtr make_max_pool(const Recipe& recipe) { return std::make_unique<MaxPool>(recipe); }
OperatorPtr make_gather(const Recipe& recipe) { return std::make_unique<Gather>(recipe); }
OperatorPtr make_concat(const Recipe& recipe) { return std::make_unique<Concat>(recipe); }

}  // namespace edge::nn
