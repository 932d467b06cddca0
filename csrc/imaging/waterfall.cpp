#include "imaging/waterfall.h"

#include <algorithm>
#include <cmath>

namespace edge {
namespace {

constexpr float kLargestEcho = 1e30f;

inline float amplitude(float sample) {
  const float size = std::fabs(sample);
  return size < kLargestEcho ? size : 0.0f;
}

inline uint8_t grey_level(float ratio) {
  const float level = kSeabedLevel * std::sqrt(amplitude(ratio)) + 0.5f;
  return static_cast<uint8_t>(static_cast<int32_t>(level < 255.0f ? level : 255.0f));
}

}  // namespace

void rebin_ping(const float* samples, size_t count, double start, double end, float* cells, size_t width) {
  // A cell's mean is a difference of the running integral, read at its two edges.
  const double per_cell = static_cast<double>(count) / (end - start);
  size_t summed = 0;
  double sum = 0, last_at = 0, last_integral = 0;
  for (size_t edge = 0; edge <= width; ++edge) {
    const double at = std::clamp((static_cast<double>(edge) - start) * per_cell, 0.0, double(count));
    const size_t whole = static_cast<size_t>(at);
    for (; summed < whole; ++summed) sum += amplitude(samples[summed]);
    const double integral = sum + (whole < count ? (at - double(whole)) * amplitude(samples[whole]) : 0.0);
    if (edge > 0) {
      cells[edge - 1] = at - last_at > 1e-6 ? float((integral - last_integral) / (at - last_at)) : 0.0f;
    }
    last_at = at;
    last_integral = integral;
  }
}

void rebin_track(const float* pings, const double* edges, size_t count, size_t width, uint8_t* out,
                 size_t rows) {
  std::vector<float> sums(width);
  size_t first = 0;
  for (size_t row = 0; row < rows; ++row, out += width) {
    const double top = static_cast<double>(row), bottom = top + 1;
    while (first < count && edges[first + 1] <= top) ++first;
    std::fill(sums.begin(), sums.end(), 0.0f);
    float* sum = sums.data();
    float covered = 0;
    for (size_t ping = first; ping < count && edges[ping] < bottom; ++ping) {
      const float share = float(std::min(edges[ping + 1], bottom) - std::max(edges[ping], top));
      const float* cells = pings + ping * width;
      for (size_t x = 0; x < width; ++x) sum[x] += share * cells[x];
      covered += share;
    }
    const float scale = covered > 0 ? 1 / covered : 0;
    for (size_t x = 0; x < width; ++x) out[x] = grey_level(sum[x] * scale);
  }
}

void level_samples(const float* samples, size_t count, double start, double end, const float* gain,
                   size_t width, uint8_t* out) {
  const double step = (end - start) / static_cast<double>(count), last = static_cast<double>(width - 1);
  for (size_t i = 0; i < count; ++i) {
    const auto cell = static_cast<int64_t>(std::clamp(start + (double(i) + 0.5) * step, 0.0, last));
    out[i] = grey_level(samples[i] * gain[cell]);
  }
}

void stitch_window(const std::vector<Strip>& strips, int64_t top, int64_t left, int64_t factor,
                   int64_t side_rows, int64_t width, uint8_t* window) {
  std::vector<uint16_t> sums(width * factor);
  const int64_t area = factor * factor;
  for (int64_t side = 0; side < 2; ++side) {
    auto strip = strips.begin();
    for (int64_t y = 0; y < side_rows; ++y, window += width) {
      std::fill(sums.begin(), sums.end(), 0);
      uint16_t* sum = sums.data();
      for (int64_t row = top + y * factor; row < top + (y + 1) * factor; ++row) {
        while (strip != strips.end() && strip->first_row + strip->rows <= row) ++strip;
        if (strip == strips.end() || strip->first_row > row || strip->width <= left) continue;
        const uint8_t* cells = strip->levels + ((row - strip->first_row) * 2 + side) * strip->width + left;
        const int64_t reach = std::min(width * factor, strip->width - left);
        for (int64_t x = 0; x < reach; ++x) sum[x] += cells[x];
      }
      if (factor == 1) {
        std::copy(sum, sum + width, window);
        continue;
      }
      for (int64_t x = 0; x < width; ++x) {
        uint32_t total = area / 2;
        for (int64_t i = 0; i < factor; ++i) total += sum[x * factor + i];
        window[x] = static_cast<uint8_t>(total / static_cast<uint32_t>(area));
      }
    }
  }
}

}  // namespace edge
