// From a soft mask to the rectangles of the plumes in it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace edge::impact {

struct Mask {
  const uint8_t* pixels;
  int width, height;
  std::ptrdiff_t row_bytes;
};

// Both rectangles enclose the centres of the patch's pixels.
struct Patch {
  std::array<int, 4> box;  // x0, y0, x1, y1, all included
  int64_t area;
  double mean;
  int peak;
  std::array<double, 5>
      turned;  // of least area: centre x and y, width, height, clockwise degrees in (-45, 45]
};

// Keeps pixels above `threshold`, drops 8-connected parts of fewer than `least_area` pixels, and joins parts
// that at most `gap` pixels separate. Patches come in the order of their first pixels.
std::vector<Patch> find_patches(const Mask& mask, uint8_t threshold, int least_area, int gap);

}  // namespace edge::impact
