// Dense, pointwise and depthwise convolution. Weights come as [output][row][column][input].
#include <algorithm>
#include <cstring>

#include "nn/operators/filter.h"
#include "nn/operators/window.h"

namespace edge::nn {
namespace {

struct Tap {
  int row, column;
};

// Any window, dense or depthwise: the kernel reads its taps from padded copies of the input rows.
class PaddedConvolution : public Operator {
 public:
  PaddedConvolution(const Recipe& recipe, const Window& window, Filter filter, const std::vector<Tap>& taps)
      : filter_(std::move(filter)),
        rows_(window, recipe.kernels, recipe.level("input_zero_point"), filter_.kernel().input_bytes),
        own_row_(window.down.size == 1 && window.down.stride == 1 && window.down.pad == 0) {
    recipe.budget.spend(filter_.passes() * taps.size() * sizeof(size_t));
    for (int pass = 0; pass < filter_.passes(); ++pass)
      for (const Tap& tap : taps) offsets_.push_back(rows_.offset(tap.row, tap.column));
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    rows_.fill(inputs[0], y, scratch);
    const auto taps = reinterpret_cast<const uint8_t**>(scratch + rows_.bytes());
    for (size_t i = 0; i < offsets_.size(); ++i) taps[i] = scratch + offsets_[i];
    filter_.kernel().run(filter_.row(taps, offsets_.size(), rows_.tap_stride(), output.row(y)));
  }

  bool reads_only_own_row() const override { return own_row_; }
  size_t scratch_bytes() const override { return rows_.bytes() + offsets_.size() * sizeof(uint8_t*); }

 private:
  Filter filter_;
  PaddedRows rows_;
  std::vector<size_t> offsets_;
  bool own_row_;
};

// Reads its input where it lies. Where there is a quiet kernel, that takes the stretches which it can.
class Pointwise : public Operator {
 public:
  Pointwise(const Recipe& recipe, Filter filter)
      : kernels_(recipe.kernels),
        input_(recipe.input(0)),
        pitch_(input_.pitch()),
        filter_(std::move(filter)) {
    const QuietKernel* quiet = kernels_.quiet;
    if (!quiet || pitch_ % quiet->filter.depth || recipe.level("input_zero_point") > kHighestQuietZero)
      return;
    const auto order = [&](int position) { return position < input_.channels ? position : -1; };
    quiet_filter_ = Filter::pack(recipe, quiet->filter, input_.channels, pitch_ / quiet->filter.depth, order);
    quiet_limit_ = quiet_filter_.value().least(quiet->limit);
  }

  static bool suits(const Window& window, const Filter& filter) {
    const auto stays = [](const Slide& slide) {
      return slide.size == 1 && slide.stride == 1 && slide.pad == 0;
    };
    return stays(window.down) && stays(window.across) && window.input.same_size(window.output) &&
           filter.passes() == 1;
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    const uint8_t* in = inputs[0].row(y);
    if (!quiet_filter_) return run_stretch(filter_, in, input_.width, output.row(y), scratch);
    uint8_t* loud = scratch + widened_bytes();
    kernels_.quiet->find_loud(in, pitch_, input_.width, quiet_limit_, loud);
    for (int first = 0, end = 0; first < input_.width; first = end) {
      const uint8_t is_loud = loud[first / kQuietPixels];
      while (end < input_.width && loud[end / kQuietPixels] == is_loud) end += kQuietPixels;
      run_stretch(is_loud ? filter_ : *quiet_filter_, in + first * pitch_,
                  std::min(end, input_.width) - first, output.row(y) + first * output.pixel_stride, scratch);
    }
  }

  size_t scratch_bytes() const override { return widened_bytes() + input_.width; }

 private:
  static constexpr int kHighestQuietZero = 32;  // Above this, the zeros alone are loud.

  size_t widened_bytes() const { return filter_.kernel().input_bytes == 2 ? 2 * input_.row_bytes() : 0; }

  void run_stretch(const Filter& filter, const uint8_t* in, int width, uint8_t* out, uint8_t* scratch) const {
    const FilterKernel& kernel = filter.kernel();
    if (kernel.input_bytes == 2) {
      kernels_.widen(in, width * pitch_, reinterpret_cast<uint16_t*>(scratch));
      in = scratch;
    }
    FilterRow row = filter.row(&in, 1, pitch_ * kernel.input_bytes, out);
    row.width = width;
    kernel.run(row);
  }

  const Kernels& kernels_;
  Tensor input_;
  ptrdiff_t pitch_;
  Filter filter_;
  std::optional<Filter> quiet_filter_;
  int quiet_limit_ = 0;
};

// Reads its input where it lies, and each column of it only once.
class Depthwise3x3 : public Operator {
 public:
  Depthwise3x3(const Recipe& recipe, const Window& window, Filter filter)
      : kernels_(recipe.kernels),
        window_(window),
        filter_(std::move(filter)),
        padding_(recipe.budget.allocate(window.input.row_bytes())) {
    std::memset(padding_.data(), recipe.level("input_zero_point") ^ kernels_.flip, window.input.row_bytes());
  }

  static bool suits(const Window& window, const Filter& filter) {
    return window.down.size == 3 && window.across.size == 3 && window.across.stride <= 2 &&
           window.across.dilation == 1 && window.across.pad <= 1 && filter.passes() == 1;
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    const uint8_t* rows[3];
    for (int tap = 0; tap < 3; ++tap) {
      const uint8_t* row = window_.input_row(inputs[0], y, tap);
      rows[tap] = row ? row : padding_.data();
    }
    kernels_.depthwise_3x3(filter_.row(rows, 3, 0, output.row(y)), window_.across, window_.input.width,
                           padding_.data());
  }

  bool reads_only_own_row() const override { return false; }

 private:
  const Kernels& kernels_;
  Window window_;
  Filter filter_;
  Buffer padding_;
};

}  // namespace

OperatorPtr make_dense(const Recipe& recipe) {
  const Window window(recipe);
  const int channels = window.input.channels, pitch = window.input.pitch();
  // Without dilation, a row of the window is one stretch of memory, and so one tap.
  const int columns_per_tap = window.across.dilation == 1 ? window.across.size : 1;
  const int tap_length = (columns_per_tap - 1) * pitch + channels;
  std::vector<Tap> taps;
  for (int row = 0; row < window.down.size; ++row)
    for (int column = 0; column < window.across.size; column += columns_per_tap)
      taps.push_back({row, column});

  const FilterKernel* const last = recipe.kernels.dense + recipe.kernels.dense_count - 1;
  for (const FilterKernel* kernel = recipe.kernels.dense; kernel <= last; ++kernel) {
    const int padded_length = round_up(tap_length, kernel->depth);
    const bool wasteful = 3 * padded_length > 4 * static_cast<int>(round_up(tap_length, last->depth));
    if (wasteful) continue;
    const auto order = [&](int position) {
      const int tap = position / padded_length, along = position % padded_length;
      if (along >= tap_length || along % pitch >= channels) return -1;
      return (tap * columns_per_tap + along / pitch) * channels + along % pitch;
    };
    auto filter = Filter::pack(recipe, *kernel, static_cast<size_t>(window.taps()) * channels,
                               taps.size() * (padded_length / kernel->depth), order);
    if (!filter) continue;
    if (Pointwise::suits(window, *filter)) return std::make_unique<Pointwise>(recipe, std::move(*filter));
    return std::make_unique<PaddedConvolution>(recipe, window, std::move(*filter), taps);
  }
  throw std::logic_error("the last dense kernel must take any weights");
}

OperatorPtr make_depthwise(const Recipe& recipe) {
  const Window window(recipe);
  require(recipe.blocked_input(0).channels == window.output.channels, "it cannot change the channel count");
  const FilterKernel& kernel = recipe.kernels.depthwise;
  std::vector<Tap> taps;
  for (int column = 0; column < window.across.size; ++column)
    for (int row = 0; row < window.down.size; ++row) taps.push_back({row, column});
  taps.resize(round_up(taps.size(), kernel.depth), Tap{0, 0});

  const auto order = [&](int position) {
    return position < window.taps() ? taps[position].row * window.across.size + taps[position].column : -1;
  };
  Filter filter = Filter::pack(recipe, kernel, window.taps(), taps.size() / kernel.depth, order).value();
  if (Depthwise3x3::suits(window, filter))
    return std::make_unique<Depthwise3x3>(recipe, window, std::move(filter));
  return std::make_unique<PaddedConvolution>(recipe, window, std::move(filter), taps);
}

}  // namespace edge::nn
