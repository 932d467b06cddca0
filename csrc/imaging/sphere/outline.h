// Fits the outline of a polished sphere to a fraction of a pixel.
#pragma once

#include <array>
#include <cstdint>

namespace edge::sphere {

// Contiguous 8-bit BGR. The top-left pixel's centre is (0, 0).
struct Picture {
  const uint8_t* pixels;
  int height, width;
};

struct Guess {
  double x, y, radius;
  // Row by row, with determinant 1: takes a circle to the ellipse that the lens is known to make of it.
  std::array<double, 4> shape;
  // How much an unknown lens may stretch it further, away from the picture's middle: 0.05 is 5% longer and
  // 5% narrower.
  double max_stretch;
};

struct Outline {
  double x, y, radius;
  // The share of the way round that has an edge on the outline, from 0 to 1.
  double support;
};

// The guess should be right to a tenth of the diameter. Reads nothing outside the picture.
Outline fit_outline(const Picture& picture, const Guess& guess);

}  // namespace edge::sphere
