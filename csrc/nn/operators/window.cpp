#include "nn/operators/window.h"

#include <algorithm>
#include <cstring>

namespace edge::nn {
namespace {

Slide read_slide(const Recipe& recipe, int axis) {
  const auto read = [&](const char* name, int least, int most) {
    return recipe.integers(name, least, most, 2)[axis];
  };
  return {read("size", 1, kMaxWindow), read("stride", 1, kMaxWindow), read("dilation", 1, kMaxWindow),
          read("pad", 0, kMaxSide)};
}

}  // namespace

Window::Window(const Recipe& recipe)
    : input(recipe.input(0)),
      output(recipe.blocked_output()),
      down(read_slide(recipe, 0)),
      across(read_slide(recipe, 1)) {
  require(!input.is_callers(), "it cannot read the caller's array");
}

const uint8_t* Window::input_row(const View& view, int y, int tap) const {
  const int row = down.first(y) + tap * down.dilation;
  return 0 <= row && row < input.height ? view.row(row) : nullptr;
}

PaddedRows::PaddedRows(const Window& window, const Kernels& kernels, int zero_point, int input_bytes)
    : window_(window),
      kernels_(kernels),
      padding_(zero_point ^ kernels.flip),
      widen_(input_bytes == 2),
      width_((window.output.width - 1) * window.across.stride + window.across.reach()),
      pixel_bytes_(window.input.pitch() * input_bytes),
      row_stride_(round_up(width_ * pixel_bytes_ + kSlackBytes, kCacheLine)) {}

size_t PaddedRows::offset(int tap_row, int tap_column) const {
  return tap_row * row_stride_ + tap_column * window_.across.dilation * pixel_bytes_;
}

void PaddedRows::pad(uint8_t* row, int first, int end) const {
  uint8_t *const from = row + first * pixel_bytes_, *const to = row + end * pixel_bytes_;
  if (widen_) {
    std::fill(reinterpret_cast<uint16_t*>(from), reinterpret_cast<uint16_t*>(to), padding_);
  } else {
    std::fill(from, to, padding_);
  }
}

void PaddedRows::fill(const View& input, int y, uint8_t* rows) const {
  const int first = std::min(window_.across.pad, width_);
  const int end = std::min(first + window_.input.width, width_);
  const size_t count = static_cast<size_t>(end - first) * window_.input.pitch();
  for (int tap = 0; tap < window_.down.size; ++tap, rows += row_stride_) {
    const uint8_t* source = window_.input_row(input, y, tap);
    if (!source) {
      pad(rows, 0, width_);
      continue;
    }
    pad(rows, 0, first);
    if (widen_) {
      kernels_.widen(source, count, reinterpret_cast<uint16_t*>(rows + first * pixel_bytes_));
    } else {
      std::memcpy(rows + first * pixel_bytes_, source, count);
    }
    pad(rows, end, width_);
  }
}

}  // namespace edge::nn
