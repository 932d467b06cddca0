// An operator validates its step when it is built, and then writes its output one row at a time.
#pragma once

#include <cstring>

#include "nn/program.h"

namespace edge::nn {

// Where a tensor lies. Strides are in bytes.
struct View {
  uint8_t* data;
  ptrdiff_t row_stride, pixel_stride, channel_stride;

  uint8_t* row(int y) const { return data + y * row_stride; }
  Source source(int y) const { return {row(y), pixel_stride}; }
  Target target(int y, const Tensor& tensor, int rows = 1) const {
    return {row(y), pixel_stride, rows * tensor.width, tensor.blocks()};
  }
};

// Pixels are too short for a call of memcpy to pay. `count` is at least kPiece.
template <int kPiece = kBlock>
void copy_channels(const uint8_t* from, int count, uint8_t* to) {
  for (int at = 0; at < count - kPiece; at += kPiece) std::memcpy(to + at, from + at, kPiece);
  std::memcpy(to + count - kPiece, from + count - kPiece, kPiece);
}

void copy_pixels(Source from, int width, int channels, uint8_t* to, ptrdiff_t to_stride);

// A step with all that is needed to build it. Every accessor throws unless its promise holds.
class Recipe {
 public:
  Recipe(const Step& step, const std::vector<Tensor>& tensors, const Kernels& kernels, Budget& budget)
      : kernels(kernels), budget(budget), step_(step), tensors_(tensors) {}

  int input_count() const { return step_.inputs.size(); }
  const Tensor& input(int index) const;
  const Tensor& output() const { return tensors_[step_.output]; }
  // Blocked or tight.
  const Tensor& own_input(int index) const;
  const Tensor& own_output() const;
  const Tensor& blocked_input(int index) const;
  const Tensor& blocked_output() const;

  const std::vector<int32_t>& integers(const char* name, int32_t least, int32_t most) const;
  const std::vector<int32_t>& integers(const char* name, int32_t least, int32_t most, size_t count) const;
  const std::vector<float>& reals(const char* name, size_t count) const;
  Line line(const char* name) const { return {reals(name, 2)[0], reals(name, 2)[1]}; }
  int level(const char* name) const { return integers(name, 0, 255, 1)[0]; }

  const Kernels& kernels;
  Budget& budget;

 private:
  const Step& step_;
  const std::vector<Tensor>& tensors_;
};

class Operator {
 public:
  virtual ~Operator() = default;

  // Several threads call this at once, each with its own aligned `scratch`.
  virtual void run_row(int y, const View* inputs, const View& output, uint8_t* scratch) const = 0;

  // An operator that treats all pixels alike can take several rows as one long one.
  virtual void run_rows(int y, int count, const View* inputs, const View& output, uint8_t* scratch) const {
    for (const int end = y + count; y < end; ++y) run_row(y, inputs, output, scratch);
  }

  // True if row y needs only row y of each input. Such an operator is fused with those that feed it.
  virtual bool reads_only_own_row() const { return true; }
  virtual size_t scratch_bytes() const { return 0; }
};

using OperatorPtr = std::unique_ptr<Operator>;

// Builds the operator that is named `kind`.
OperatorPtr make_operator(const std::string& kind, const Recipe& recipe);

OperatorPtr make_add(const Recipe& recipe);
OperatorPtr make_affine(const Recipe& recipe);
OperatorPtr make_channel_max(const Recipe& recipe);
OperatorPtr make_channel_sum(const Recipe& recipe);
OperatorPtr make_concat(const Recipe& recipe);
OperatorPtr make_dense(const Recipe& recipe);
OperatorPtr make_depthwise(const Recipe& recipe);
OperatorPtr make_gather(const Recipe& recipe);
OperatorPtr make_interpolate(const Recipe& recipe);
OperatorPtr make_look_up(const Recipe& recipe);
OperatorPtr make_max_pool(const Recipe& recipe);
OperatorPtr make_mean_pool(const Recipe& recipe);
OperatorPtr make_multiply(const Recipe& recipe);
OperatorPtr make_quantize(const Recipe& recipe);

}  // namespace edge::nn
