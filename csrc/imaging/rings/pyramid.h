// A picture and its repeated halvings, so that targets of any size cost the same.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace edge::rings {

// Twelve bits leave room for a 3x3 binomial sum in sixteen.
constexpr int kWhite = 4095;

struct Level {
  int width, height;
  float scale;  // Pixels of the picture for each pixel here.
  std::unique_ptr<int16_t[]> pixels;

  int16_t* row(int y) const { return pixels.get() + int64_t{y} * width; }
  float from_picture(float coordinate) const { return (coordinate + 0.5f) / scale - 0.5f; }
  float to_picture(float coordinate) const { return (coordinate + 0.5f) * scale - 0.5f; }

  // Bilinear. The border continues outwards.
  float at(float x, float y) const {
    x = x > 0 ? std::min(x, width - 1.0f) : 0;
    y = y > 0 ? std::min(y, height - 1.0f) : 0;
    const int left = std::min(int(x), width - 2), top = std::min(int(y), height - 2);
    const int16_t *upper = row(top) + left, *lower = upper + width;
    const float across = x - left;
    const float above = upper[0] + across * (upper[1] - upper[0]);
    const float below = lower[0] + across * (lower[1] - lower[0]);
    return above + (y - top) * (below - above);
  }
};

class Pyramid {
 public:
  static constexpr int kLeastSide = 8;

  Pyramid(const uint8_t* pixels, int width, int height);
  // The brightest pixel becomes white.
  Pyramid(const uint16_t* pixels, int width, int height);

  // The coarsest level on which `length`, in the picture's pixels, still spans `least` pixels.
  const Level& level_for(float length, float least) const;

  std::vector<Level> levels;
  float step;   // Between two neighbouring greys of the input.
  float noise;  // Standard deviation on the finest level.

 private:
  int16_t* add_level(int width, int height, float scale);
  void finish();
};

}  // namespace edge::rings
