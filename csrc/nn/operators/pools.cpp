// Maxima and means, over any spans of rows and columns or over a pixel's channels.
#include "nn/operator.h"

namespace edge::nn {
namespace {

std::vector<Span> read_spans(const Recipe& recipe, const char* name, int count, int dilation, int length) {
  const auto& values = recipe.integers(name, 0, kMaxSide, 2 * count);
  std::vector<Span> spans;
  for (int i = 0; i < count; ++i) {
    spans.push_back({values[2 * i], values[2 * i + 1]});
    require(spans[i].first < length && spans[i].first + (spans[i].count - 1) * dilation < length,
            "a window leaves its input");
  }
  return spans;
}

class MaxPool : public Operator {
 public:
  explicit MaxPool(const Recipe& recipe)
      : kernels_(recipe.kernels),
        output_(recipe.blocked_output()),
        dilation_(recipe.integers("dilation", 1, 255, 2)) {
    const Tensor& input = recipe.blocked_input(0);
    require(input.channels == output_.channels, "it cannot change the channel count");
    rows_ = read_spans(recipe, "rows", output_.height, dilation_[0], input.height);
    columns_ = read_spans(recipe, "columns", output_.width, dilation_[1], input.width);
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    kernels_.max_pool(row(y, inputs[0], output));
  }

  bool reads_only_own_row() const override { return false; }

 protected:
  PoolRow row(int y, const View& input, const View& output) const {
    return {input.source(rows_[y].first),
            dilation_[0] * input.row_stride,
            rows_[y].count,
            columns_.data(),
            dilation_[1],
            output.target(y, output_)};
  }

  const Kernels& kernels_;
  Tensor output_;
  std::vector<int32_t> dilation_;
  std::vector<Span> rows_, columns_;
};

// Each sum is weighed by the shares of its row and its column.
class MeanPool : public MaxPool {
 public:
  explicit MeanPool(const Recipe& recipe)
      : MaxPool(recipe),
        row_shares_(recipe.reals("row_shares", output_.height)),
        column_shares_(recipe.reals("column_shares", output_.width)),
        zero_point_(recipe.level("input_zero_point")),
        line_(recipe.line("line")) {}

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    kernels_.mean_pool(row(y, inputs[0], output), column_shares_.data(), zero_point_,
                       {row_shares_[y] * line_.factor, line_.offset});
  }

 private:
  std::vector<float> row_shares_, column_shares_;
  int zero_point_;
  Line line_;
};

class ChannelPool : public Operator {
 public:
  ChannelPool(const Recipe& recipe, bool sums)
      : kernels_(recipe.kernels),
        channels_(recipe.blocked_input(0).channels),
        output_(recipe.own_output()),
        sums_(sums),
        line_(sums ? recipe.line("line") : Line{}) {
    require(recipe.input(0).same_size(output_) && output_.channels == 1, "it gives one channel a pixel");
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    if (sums_) return kernels_.channel_sum(inputs[0].source(y), channels_, line_, output.target(y, output_));
    kernels_.channel_max(inputs[0].source(y), channels_, output.target(y, output_));
  }

 private:
  const Kernels& kernels_;
  int channels_;
  Tensor output_;
  bool sums_;
  Line line_;
};

}  // namespace

OperatorPtr make_max_pool(const Recipe& recipe) { return std::make_unique<MaxPool>(recipe); }
OperatorPtr make_mean_pool(const Recipe& recipe) { return std::make_unique<MeanPool>(recipe); }
OperatorPtr make_channel_max(const Recipe& recipe) { return std::make_unique<ChannelPool>(recipe, false); }
OperatorPtr make_channel_sum(const Recipe& recipe) { return std::make_unique<ChannelPool>(recipe, true); }

}  // namespace edge::nn
