// Dense, pointwise and depthwise convolution. Weights come as [output][row][column][input].
#include <algorithm>

#include "nn/operators/filter.h"
#include "nn/operators/window.h"

namespace edge::nn {
namespace {

struct Tap {
  int row, column;
};

// A filter for the stretches of a row where the input is near its zero point.
struct QuietFilter {
  Filter filter;
  const QuietKernel* kernel;
  int centre, limit;
};

// Any window, dense or depthwise.
class Convolution : public Operator {
 public:
  Convolution(const Weights& weights, const Window& window, const std::vector<Tap>& taps, Filter filter,
              std::optional<QuietFilter> quiet = std::nullopt)
      : kernels_(weights.recipe.kernels),
        window_(window),
        rows_(window, kernels_, weights.recipe.level("input_zero_point")),
        out_stride_(window.output.stride()),
        filter_(std::move(filter)),
        quiet_(std::move(quiet)) {
    weights.recipe.budget.spend(weights.passes * taps.size() * sizeof(size_t));
    for (int pass = 0; pass < weights.passes; ++pass)
      for (const Tap& tap : taps)
        offsets_.push_back(tap.row * rows_.row_bytes() +
                           tap.column * window.across.dilation * rows_.pixel_bytes());
    most_rows_ = rows_.are_pointwise() ? window.output.rows_at_once() : 1;
    widened_at_ = rows_.bytes();
    taps_at_ = widened_at_ + (filter_.kernel().input_bytes == 2 ? 2 * most_rows_ * rows_.bytes() : 0);
    flags_at_ = taps_at_ + offsets_.size() * sizeof(uint8_t*);
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    run_pixels(rows_.fetch(inputs[0], y, scratch), window_.output.width, output.row(y), scratch);
  }

  void run_rows(int y, int count, const View* inputs, const View& output, uint8_t* scratch) const override {
    if (count > most_rows_) return Operator::run_rows(y, count, inputs, output, scratch);
    run_pixels(rows_.fetch(inputs[0], y, scratch), count * window_.output.width, output.row(y), scratch);
  }

  bool reads_only_own_row() const override {
    return window_.down.size == 1 && window_.down.stride == 1 && window_.down.pad == 0;
  }
  size_t scratch_bytes() const override { return flags_at_ + flag_count(most_rows_ * rows_.width()); }

 private:
  static int flag_count(int pixels) { return (pixels + kQuietPixels - 1) / kQuietPixels; }

  void run_pixels(const uint8_t* rows, int width, uint8_t* out, uint8_t* scratch) const {
    if (!quiet_) return run_stretch(filter_, rows, 0, width, out, scratch);
    uint8_t* loud = scratch + flags_at_;
    if (!find_loud(rows, window_.across.covered(width), loud))
      return run_stretch(quiet_->filter, rows, 0, width, out, scratch);
    // Whether the windows of kQuietPixels outputs, from x on, cover a loud input.
    const auto sees_loud = [&](int x) {
      const int end = window_.across.covered(std::min(x + kQuietPixels, width));
      return std::any_of(loud + x * window_.across.stride / kQuietPixels, loud + flag_count(end),
                         [](uint8_t flag) { return flag; });
    };
    for (int first = 0, end = 0; first < width; first = end) {
      const bool is_loud = sees_loud(first);
      do end = std::min(end + kQuietPixels, width);
      while (end < width && sees_loud(end) == is_loud);
      run_stretch(is_loud ? filter_ : quiet_->filter, rows, first, end, out, scratch);
    }
  }

  bool find_loud(const uint8_t* rows, int pixels, uint8_t* loud) const {
    std::fill_n(loud, flag_count(pixels), 0);
    bool any = false;
    for (int row = 0; row < window_.down.size; ++row)
      any |= quiet_->kernel->find_loud({rows + row * rows_.row_bytes(), rows_.pixel_bytes()}, pixels,
                                       window_.input.blocks(), quiet_->centre, quiet_->limit, loud);
    return any;
  }

  void run_stretch(const Filter& filter, const uint8_t* rows, int first, int end, uint8_t* out,
                   uint8_t* scratch) const {
    const int input_bytes = filter.kernel().input_bytes;
    const ptrdiff_t tap_stride = window_.across.stride * rows_.pixel_bytes();
    rows += first * tap_stride;
    if (input_bytes == 2) {
      const size_t count =
          (window_.across.covered(end - first) - 1) * rows_.pixel_bytes() + window_.input.pitch();
      for (size_t at = 0; at < rows_.bytes(); at += rows_.row_bytes())
        kernels_.widen(rows + at, count, reinterpret_cast<uint16_t*>(scratch + widened_at_) + at);
      rows = scratch + widened_at_;
    }
    const auto taps = reinterpret_cast<const uint8_t**>(scratch + taps_at_);
    for (size_t i = 0; i < offsets_.size(); ++i) taps[i] = rows + offsets_[i] * input_bytes;
    filter.kernel().run(
        filter.row(taps, offsets_.size(), tap_stride * input_bytes,
                   {out + first * out_stride_, out_stride_, end - first, window_.output.blocks()}));
  }

  const Kernels& kernels_;
  Window window_;
  PaddedRows rows_;
  ptrdiff_t out_stride_;
  Filter filter_;
  std::optional<QuietFilter> quiet_;
  std::vector<size_t> offsets_;
  int most_rows_;
  size_t widened_at_, taps_at_, flags_at_;  // In the scratch, after the rows.
};

// Reads its input where it lies, and each column of it only once.
class Depthwise3x3 : public Operator {
 public:
  Depthwise3x3(const Recipe& recipe, const Window& window, const SweepKernel& kernel, Filter filter)
      : kernel_(kernel),
        window_(window),
        filter_(std::move(filter)),
        padding_(recipe.budget.allocate(window.input.row_bytes())) {
    std::fill_n(padding_.data(), window.input.row_bytes(),
                recipe.level("input_zero_point") ^ recipe.kernels.flip);
  }

  static bool suits(const Window& window, const Weights& weights) {
    const Slide& across = window.across;
    return window.down.size == 3 && across.size == 3 && across.stride <= (across.dilation == 1 ? 2 : 1) &&
           (across.pad == 0 || across.pad == across.dilation) && weights.passes == 1;
  }

  // A dilated row is several plain ones, interleaved.
  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    const int phases = window_.across.dilation;
    const ptrdiff_t stride = inputs[0].pixel_stride;
    for (int phase = 0; phase < std::min(phases, window_.output.width); ++phase) {
      const auto count = [&](int width) { return (width - phase + phases - 1) / phases; };
      const uint8_t* rows[3];
      for (int tap = 0; tap < 3; ++tap) {
        const uint8_t* row = window_.input_row(inputs[0], y, tap);
        rows[tap] = (row ? row : padding_.data()) + phase * stride;
      }
      const Target out = {output.row(y) + phase * output.pixel_stride, phases * output.pixel_stride,
                          count(window_.output.width), window_.output.blocks()};
      kernel_.run(filter_.row(rows, 3, phases * stride, out), window_.across.stride, window_.across.pad > 0,
                  count(window_.input.width), padding_.data());
    }
  }

  bool reads_only_own_row() const override { return false; }

 private:
  const SweepKernel& kernel_;
  Window window_;
  Filter filter_;
  Buffer padding_;
};

// Without dilation, a row of a dense window is one stretch of memory, and so one tap.
class DenseTaps {
 public:
  explicit DenseTaps(const Window& window)
      : input_(window.input), columns_(window.across.dilation == 1 ? window.across.size : 1) {
    for (int row = 0; row < window.down.size; ++row)
      for (int column = 0; column < window.across.size; column += columns_) taps.push_back({row, column});
  }

  size_t length(const FilterKernel& kernel) const {
    return round_up((columns_ - 1) * input_.pitch() + input_.channels, kernel.depth);
  }

  std::vector<int> order(const FilterKernel& kernel) const {
    std::vector<int> order(taps.size() * length(kernel), -1);
    int next = 0;
    for (size_t tap = 0; tap < order.size(); tap += length(kernel))
      for (int column = 0; column < columns_; ++column)
        for (int channel = 0; channel < input_.channels; ++channel)
          order[tap + column * input_.pitch() + channel] = next++;
    return order;
  }

  std::vector<Tap> taps;

 private:
  Tensor input_;
  int columns_;
};

// Takes the fastest kernel that bears usual levels, or else the last that suits the input.
std::optional<QuietFilter> pack_quiet(const Weights& weights, const Window& window, const DenseTaps& taps) {
  constexpr int kUsualEnergy = 50 * 50 / 8;  // For each input of a step, at a root mean square of 50 levels.
  std::optional<QuietFilter> chosen;
  if (window.input.storage != Storage::kBlocked) return chosen;
  const int centre = weights.recipe.level("input_zero_point");
  for (const QuietKernel& kernel : weights.recipe.kernels.quiet) {
    if (window.input.pitch() % kernel.filter.depth || (centre != 0) != kernel.any_centre) continue;
    auto filter = Filter::pack(weights, kernel.filter, centre, taps.order(kernel.filter));
    if (!filter) break;
    const int limit = filter->least(kernel.limit);
    chosen = QuietFilter{std::move(*filter), &kernel, centre, limit};
    if (limit >= kUsualEnergy * kernel.filter.depth) break;
  }
  return chosen;
}

}  // namespace

OperatorPtr make_dense(const Recipe& recipe) {
  const Window window(recipe);
  const Weights weights(recipe, window.output, static_cast<size_t>(window.taps()) * window.input.channels);
  const DenseTaps taps(window);
  const size_t shortest = taps.length(recipe.kernels.dense.end()[-1]);
  for (const FilterKernel& kernel : recipe.kernels.dense) {
    if (10 * taps.length(kernel) > 11 * shortest) continue;  // Too much of its work would be on padding.
    if (auto filter = Filter::pack(weights, kernel, kernel.centre, taps.order(kernel)))
      return std::make_unique<Convolution>(weights, window, taps.taps, std::move(*filter),
                                           pack_quiet(weights, window, taps));
  }
  throw std::logic_error("the last dense kernel must take any weights");
}

OperatorPtr make_depthwise(const Recipe& recipe) {
  const Window window(recipe);
  require(recipe.blocked_input(0).channels == recipe.blocked_output().channels,
          "it cannot change the channel count");
  const Weights weights(recipe, window.output, window.taps());
  std::vector<Tap> taps;
  std::vector<int> order;
  for (int column = 0; column < window.across.size; ++column) {
    for (int row = 0; row < window.down.size; ++row) {
      taps.push_back({row, column});
      order.push_back(row * window.across.size + column);
    }
  }
  if (Depthwise3x3::suits(window, weights))
    for (const SweepKernel& kernel : recipe.kernels.sweeps)
      if (auto filter = Filter::pack(weights, kernel.filter, kernel.filter.centre, order))
        return std::make_unique<Depthwise3x3>(recipe, window, kernel, std::move(*filter));

  const FilterKernel& kernel = recipe.kernels.depthwise;
  taps.resize(round_up(taps.size(), kernel.depth), Tap{0, 0});
  order.resize(taps.size(), -1);
  return std::make_unique<Convolution>(weights, window, taps,
                                       Filter::pack(weights, kernel, kernel.centre, order).value());
}

}  // namespace edge::nn
