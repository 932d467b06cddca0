// Sums, products, scaling by channel and bilinear resizing.
#include "nn/operator.h"

namespace edge::nn {
namespace {

// The second input may have one row, one column or one channel, which then stands for all.
class Pair : public Operator {
 public:
  using Kernel = void (*)(const Pairing& pairing, Target out);

  Pair(const Recipe& recipe, Kernel kernel)
      : kernel_(kernel), second_(recipe.own_input(1)), output_(recipe.blocked_output()) {
    const auto fits = [](int size, int whole) { return size == whole || size == 1; };
    require(recipe.blocked_input(0).same_shape(output_) && fits(second_.height, output_.height) &&
                fits(second_.width, output_.width) &&
                (second_.channels == 1 || recipe.blocked_input(1).channels == output_.channels),
            "its inputs differ in shape");
    pairing_ = {{},
                {},
                second_.channels == 1,
                recipe.line("first"),
                recipe.line("second"),
                static_cast<float>(recipe.level("zero_point"))};
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    run_rows(y, 1, inputs, output, scratch);
  }

  void run_rows(int y, int count, const View* inputs, const View& output, uint8_t* scratch) const override {
    const bool is_flat = second_.same_size(output_) ? second_.storage == Storage::kBlocked
                                                    : second_.height == 1 && second_.width == 1;
    if (count > 1 && !is_flat) return Operator::run_rows(y, count, inputs, output, scratch);
    Pairing pairing = pairing_;
    pairing.a = inputs[0].source(y);
    pairing.b = {inputs[1].row(second_.height == 1 ? 0 : y),
                 second_.width == 1 && !second_.same_size(output_) ? 0 : inputs[1].pixel_stride};
    kernel_(pairing, output.target(y, output_, count));
  }

 private:
  Kernel kernel_;
  Tensor second_, output_;
  Pairing pairing_;
};

class Affine : public Operator {
 public:
  explicit Affine(const Recipe& recipe)
      : kernels_(recipe.kernels),
        output_(recipe.blocked_output()),
        factors_(in_lanes(recipe.reals("factors", output_.channels))),
        offsets_(in_lanes(recipe.reals("offsets", output_.channels))) {
    require(recipe.blocked_input(0).same_shape(output_), "it cannot change the shape");
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t*) const override {
    kernels_.affine(inputs[0].source(y), factors_.data(), offsets_.data(), output.target(y, output_));
  }

 private:
  std::vector<float> in_lanes(std::vector<float> values) const {
    constexpr int kPair = 2 * kBlock;
    values.resize(output_.pitch());
    std::vector<float> lanes = values;
    for (int lane = 0; lane < output_.pitch() / kPair * kPair; ++lane)
      lanes[lane] = values[lane / kPair * kPair + kernels_.lane_channel(lane % kPair, true)];
    return lanes;
  }

  const Kernels& kernels_;
  Tensor output_;
  std::vector<float> factors_, offsets_;
};

std::vector<Between> read_places(const Recipe& recipe, const char* name, int count, int length) {
  std::vector<Between> places;
  for (const float place : recipe.reals(name, count)) {
    require(0 <= place && place <= length - 1, "a place lies outside its input");
    const int first = place;
    places.push_back({first, first + (first + 1 < length), place - first});
  }
  return places;
}

class Interpolate : public Operator {
 public:
  explicit Interpolate(const Recipe& recipe)
      : kernels_(recipe.kernels),
        input_(recipe.blocked_input(0)),
        output_(recipe.blocked_output()),
        rows_(read_places(recipe, "rows", output_.height, input_.height)),
        columns_(read_places(recipe, "columns", output_.width, input_.width)),
        line_(recipe.line("line")) {
    require(input_.channels == output_.channels, "it cannot change the channel count");
  }

  void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const override {
    const Between& row = rows_[y];
    kernels_.interpolate(inputs[0].source(row.first), inputs[0].source(row.second), row.share, input_.width,
                         columns_.data(), line_, reinterpret_cast<float*>(scratch),
                         output.target(y, output_));
  }

  bool reads_only_own_row() const override { return false; }
  size_t scratch_bytes() const override { return input_.width * kBlock * sizeof(float); }

 private:
  const Kernels& kernels_;
  Tensor input_, output_;
  std::vector<Between> rows_, columns_;
  Line line_;
};

}  // namespace

OperatorPtr make_add(const Recipe& recipe) { return std::make_unique<Pair>(recipe, recipe.kernels.add); }
OperatorPtr make_multiply(const Recipe& recipe) {
  return std::make_unique<Pair>(recipe, recipe.kernels.multiply);
}
OperatorPtr make_affine(const Recipe& recipe) { return std::make_unique<Affine>(recipe); }
OperatorPtr make_interpolate(const Recipe& recipe) { return std::make_unique<Interpolate>(recipe); }

}  // namespace edge::nn
