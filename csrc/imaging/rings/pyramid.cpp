#include "imaging/rings/pyramid.h"

#include <cmath>

namespace edge::rings {
namespace {

// The mixed difference is blind to slopes and to upright edges, and the median to all other edges.
float estimate_noise(const Level& level) {
  const int stride = std::max(2, int(std::sqrt(float(level.width) * level.height / 4096)));
  std::vector<int> differences;
  for (int y = 0; y + 1 < level.height; y += stride) {
    const int16_t *upper = level.row(y), *lower = level.row(y + 1);
    for (int x = 0; x + 1 < level.width; x += stride) {
      differences.push_back(std::abs(upper[x] - upper[x + 1] - lower[x] + lower[x + 1]));
    }
  }
  const auto middle = differences.begin() + differences.size() / 2;
  std::nth_element(differences.begin(), middle, differences.end());
  return *middle * (1.4826f / 2);
}

void halve_row(const int16_t* __restrict upper, const int16_t* __restrict lower, int width,
               int16_t* __restrict out) {
  for (int x = 0; x < width; ++x) {
    out[x] = int16_t(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2;
  }
}

}  // namespace

Pyramid::Pyramid(const uint8_t* pixels, int width, int height) : step(16) {
  std::transform(pixels, pixels + int64_t{width} * height, add_level(width, height, 1),
                 [](uint8_t grey) { return int16_t(grey << 4); });
  finish();
}

Pyramid::Pyramid(const uint16_t* pixels, int width, int height) {
  const uint16_t* end = pixels + int64_t{width} * height;
  uint16_t brightest = 1, bits_used = 0;
  for (const uint16_t* pixel = pixels; pixel != end; ++pixel) {
    brightest = std::max(brightest, *pixel);
    bits_used |= *pixel;
  }
  const float gain = float(kWhite) / brightest;
  // Cameras often put ten or twelve bits at the top of sixteen.
  step = std::max(gain * (bits_used & -bits_used), 4.0f);
  std::transform(pixels, end, add_level(width, height, 1),
                 [gain](uint16_t grey) { return int16_t(grey * gain + 0.5f); });
  finish();
}

int16_t* Pyramid::add_level(int width, int height, float scale) {
  levels.push_back({width, height, scale, std::unique_ptr<int16_t[]>(new int16_t[int64_t{width} * height])});
  return levels.back().row(0);
}

void Pyramid::finish() {
  noise = estimate_noise(levels[0]);
  while (std::min(levels.back().width, levels.back().height) >= 2 * kLeastSide) {
    add_level(levels.back().width / 2, levels.back().height / 2, levels.back().scale * 2);
    const Level &fine = levels[levels.size() - 2], &coarse = levels.back();
    for (int y = 0; y < coarse.height; ++y) {
      halve_row(fine.row(2 * y), fine.row(2 * y + 1), coarse.width, coarse.row(y));
    }
  }
}

const Level& Pyramid::level_for(float length, float least) const {
  size_t index = 0;
  while (index + 1 < levels.size() && length / levels[index + 1].scale >= least) ++index;
  return levels[index];
}

}  // namespace edge::rings
