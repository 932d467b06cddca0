// Look-up and quantize, which also carry data between the caller's arrays and the plan's own tensors.
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "nn/operator.h"

namespace edge::nn {
namespace {

constexpr int kLevels = 256;

// Replaces each byte by its entry in a table: one table for all channels, or one for each.
template <class Entry>
class LookUp : public Operator {
 public:
  explicit LookUp(const Recipe& recipe)
      : kernels_(recipe.kernels),
        input_(recipe.input(0)),
        output_(recipe.output()),
        first_channel_(recipe.integers("first_channel", 0, kMaxChannels, 1)[0]) {
    require(input_.storage != Storage::kCallerFloats, "it cannot read floats");
    require(input_.same_size(output_) && first_channel_ + output_.channels <= input_.channels,
            "it reads outside its input");
    // Floats come as their bits, since a table may hold infinities.
    const auto& entries =
        kFloats ? recipe.integers("table", INT32_MIN, INT32_MAX) : recipe.integers("table", 0, 255);
    require(entries.size() == kLevels || entries.size() == static_cast<size_t>(kLevels) * output_.channels,
            "its table has the wrong length");
    const int input_flip = input_.is_callers() ? 0 : kernels_.flip;
    const int output_flip = output_.is_callers() ? 0 : kernels_.flip;
    for (size_t i = 0; i < entries.size(); ++i) tables_.push_back(entries[i ^ input_flip] ^ output_flip);
    for (int i = 0; i < kLevels; ++i) only_flips_ &= tables_[i] == (tables_[0] ^ i);
    // What lands in the padding does not matter.
    copies_a_block_ = only_flips_ && tables_[0] == 0 && tables_.size() == kLevels && !input_.is_callers() &&
                      output_.storage == Storage::kBlocked && output_.blocks() == 1;
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    const View from = inputs[0], to = output;
    const int width = output_.width, pitch = output_.pitch();
    if constexpr (!kFloats) {
      if (copies_a_block_) {
        for (int x = 0; x < width; ++x)
          std::memcpy(to.row(y) + x * to.pixel_stride, from.row(y) + first_channel_ + x * from.pixel_stride,
                      kBlock);
        return;
      }
      if (tables_.size() == kLevels && first_channel_ == 0 && input_.pitch() == pitch && has_pixels(from) &&
          has_pixels(to)) {
        const uint8_t* in = from.row(y);
        if (from.pixel_stride != pitch) {
          copy_pixels(from.source(y), width, pitch, scratch, pitch);
          in = scratch;
        }
        run_flat(in, static_cast<size_t>(width) * pitch, to.pixel_stride == pitch ? to.row(y) : scratch);
        if (to.pixel_stride != pitch) copy_pixels({scratch, pitch}, width, pitch, to.row(y), to.pixel_stride);
        return;
      }
    }
    for (int channel = 0; channel < output_.channels; ++channel) {
      const Entry* table = tables_.data() + (tables_.size() == kLevels ? 0 : channel * kLevels);
      const uint8_t* in = from.row(y) + (first_channel_ + channel) * from.channel_stride;
      uint8_t* out = to.row(y) + channel * to.channel_stride;
#pragma GCC unroll 8
      for (int x = 0; x < width; ++x)
        std::memcpy(out + x * to.pixel_stride, table + in[x * from.pixel_stride], sizeof(Entry));
    }
  }

  size_t scratch_bytes() const override { return output_.row_bytes(); }

 protected:
  static constexpr bool kFloats = std::is_same_v<Entry, int32_t>;

  bool has_pixels(const View& view) const { return view.channel_stride == 1 || output_.pitch() == 1; }

  void run_flat(const uint8_t* in, size_t count, uint8_t* out) const {
    if (!only_flips_) return kernels_.look_up(in, tables_.data(), count, out);
    const uint8_t mask = tables_[0];
    for (size_t at = 0; at < count; ++at) out[at] = in[at] ^ mask;
  }

  const Kernels& kernels_;
  Tensor input_, output_;
  int first_channel_;
  std::vector<Entry> tables_;
  bool only_flips_ = true, copies_a_block_;
};

// real = (level - zero point) * scale, into planes. Other layouts and tables are left to LookUp.
class Dequantize : public LookUp<int32_t> {
 public:
  explicit Dequantize(const Recipe& recipe) : LookUp(recipe) {
    const auto real = [&](int level) {
      float value;
      std::memcpy(&value, &tables_[level ^ kernels_.flip], sizeof value);
      return value;
    };
    while (zero_point_ < kLevels - 1 && real(zero_point_) != 0) ++zero_point_;
    scale_ = zero_point_ ? -real(zero_point_ - 1) : real(1);
    is_line_ = !input_.is_callers() && tables_.size() == kLevels && scale_ > 0;
    for (int level = 0; level < kLevels; ++level) is_line_ &= real(level) == (level - zero_point_) * scale_;
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    const int width = output_.width, channels = output_.channels, zero_point = zero_point_;
    if (!is_line_ || output.pixel_stride != sizeof(float) || width < 4)
      return LookUp::run_row(y, inputs, output, scratch);
    typedef int32_t Words __attribute__((vector_size(16)));
    typedef float Reals __attribute__((vector_size(16)));
    const ptrdiff_t stride = inputs->pixel_stride, plane = output.channel_stride;
    const int32_t flips = kernels_.flip * 0x01010101u;
    const float scale = scale_;
    const auto word = [](const uint8_t* from) {
      int32_t four;
      std::memcpy(&four, from, sizeof four);
      return four;
    };
    // Four channels of four pixels at a time. The last four pixels end with the row.
    for (int first = 0; first < channels; first += 4) {
      const uint8_t* in = inputs->row(y) + first_channel_ + first;
      uint8_t* out = output.row(y) + first * plane;
      for (int next = 0; next < width; next += 4) {
        const int x = std::min(next, width - 4);
        const uint8_t* at = in + x * stride;
        const Words words =
            Words{word(at), word(at + stride), word(at + 2 * stride), word(at + 3 * stride)} ^ flips;
        for (int channel = 0; channel < 4 && first + channel < channels; ++channel) {
          const Reals reals =
              __builtin_convertvector((words >> 8 * channel & 255) - zero_point, Reals) * scale;
          std::memcpy(out + channel * plane + x * sizeof(float), &reals, sizeof reals);
        }
      }
    }
  }

 private:
  int zero_point_ = 0;
  float scale_;
  bool is_line_;
};

// level = round(value / scale) + zero point. NaN becomes level 0.
class Quantize : public Operator {
 public:
  explicit Quantize(const Recipe& recipe)
      : output_(recipe.own_output()),
        scale_(recipe.reals("scale", 1)[0]),
        zero_point_(recipe.level("zero_point")),
        flip_(recipe.kernels.flip) {
    require(recipe.input(0).storage == Storage::kCallerFloats, "it reads floats only");
    require(recipe.input(0).same_shape(output_), "it cannot change the shape");
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    const View from = inputs[0], to = output;
    const int width = output_.width;
    for (int channel = 0; channel < output_.channels; ++channel) {
      const uint8_t* in = from.row(y) + channel * from.channel_stride;
      if (from.pixel_stride == sizeof(float)) {
        quantize(in, sizeof(float), scratch);  // A constant stride lets the compiler vectorise it.
      } else {
        quantize(in, from.pixel_stride, scratch);
      }
      uint8_t* out = to.row(y) + channel;
      for (int x = 0; x < width; ++x) out[x * to.pixel_stride] = scratch[x];
    }
  }

  size_t scratch_bytes() const override { return output_.width; }

 private:
  __attribute__((always_inline)) void quantize(const uint8_t* in, ptrdiff_t stride,
                                               uint8_t* __restrict out) const {
    constexpr float kRounder = 12582912.0f;  // Floats this large have no fraction.
    const float least = -zero_point_, most = 255 - zero_point_;
    for (int x = 0; x < output_.width; ++x) {
      float value;
      std::memcpy(&value, in + x * stride, sizeof value);
      value /= scale_;
      value = value > least ? value : least;
      value = value < most ? value : most;
      out[x] = (static_cast<int>(value + kRounder - kRounder) + zero_point_) ^ flip_;
    }
  }

  Tensor output_;
  float scale_;
  int zero_point_;
  uint8_t flip_;
};

}  // namespace

OperatorPtr make_quantize(const Recipe& recipe) { return std::make_unique<Quantize>(recipe); }

OperatorPtr make_look_up(const Recipe& recipe) {
  if (recipe.output().storage == Storage::kCallerFloats) return std::make_unique<Dequantize>(recipe);
  return std::make_unique<LookUp<uint8_t>>(recipe);
}

}  // namespace edge::nn
