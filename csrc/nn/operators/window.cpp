#include "nn/operators/window.h"

#include <algorithm>

namespace edge::nn {
namespace {

Slide read_slide(const Recipe& recipe, int axis) {
  const auto read = [&](const char* name, int least, int most) {
    return recipe.integers(name, least, most, 2)[axis];
  };
  return {read("size", 1, kMaxWindow), read("stride", 1, kMaxWindow), read("dilation", 1, kMaxWindow),
          read("pad", 0, kMaxSide)};
}

Tensor as_blocks(const Tensor& tensor) {
  if (tensor.storage != Storage::kTight) return tensor;
  return {tensor.height, static_cast<int>(tensor.row_bytes() / kBlock), kBlock, Storage::kBlocked};
}

}  // namespace

Window::Window(const Recipe& recipe)
    : input(recipe.input(0)),
      output(as_blocks(recipe.own_output())),
      down(read_slide(recipe, 0)),
      across(read_slide(recipe, 1)) {
  require(input.storage != Storage::kCallerFloats, "it cannot read floats");
  require(output.width <= kMaxSide, "its output is too wide");
}

const uint8_t* Window::input_row(const View& view, int y, int tap) const {
  const int row = down.first(y) + tap * down.dilation;
  return 0 <= row && row < input.height ? view.row(row) : nullptr;
}

PaddedRows::PaddedRows(const Window& window, const Kernels& kernels, int zero_point)
    : window_(window),
      padding_(zero_point ^ kernels.flip),
      flip_(window.input.is_callers() ? kernels.flip : 0),
      width_(window.across.covered(window.output.width)),
      in_place_(!window.input.is_callers() && window.taps() == 1 && window.down.pad == 0 &&
                window.across.pad == 0 && width_ <= window.input.width &&
                window.down.covered(window.output.height) <= window.input.height),
      pixel_bytes_(in_place_ ? window.input.stride() : window.input.pitch()),
      row_bytes_(round_up(width_ * pixel_bytes_ + kSlackBytes, kCacheLine)) {}

bool PaddedRows::are_pointwise() const {
  return in_place_ && window_.input.storage == Storage::kBlocked && window_.down.stride == 1 &&
         window_.across.stride == 1 && window_.input.same_size(window_.output);
}

void PaddedRows::copy(const uint8_t* from, const View& input, int width, uint8_t* to) const {
  const int piece = input.channel_stride == 1 ? pixel_bytes_ : 1;
  for (size_t channel = 0; channel < pixel_bytes_; channel += piece)
    copy_pixels({from + static_cast<ptrdiff_t>(channel) * input.channel_stride, input.pixel_stride}, width,
                piece, to + channel, pixel_bytes_);
  if (const uint8_t flip = flip_)
    for (uint8_t* end = to + width * pixel_bytes_; to < end; ++to) *to ^= flip;
}

const uint8_t* PaddedRows::fetch(const View& input, int y, uint8_t* scratch) const {
  if (in_place_) return input.row(window_.down.first(y));
  const int first = std::min(window_.across.pad, width_);
  const int end = std::min(first + window_.input.width, width_);
  uint8_t* row = scratch;
  const auto pad = [&](int from, int to) {
    std::fill(row + from * pixel_bytes_, row + to * pixel_bytes_, padding_);
  };
  for (int tap = 0; tap < window_.down.size; ++tap, row += row_bytes_) {
    if (const uint8_t* source = window_.input_row(input, y, tap)) {
      pad(0, first);
      copy(source, input, end - first, row + first * pixel_bytes_);
      pad(end, width_);
    } else {
      pad(0, width_);
    }
  }
  return scratch;
}

}  // namespace edge::nn
