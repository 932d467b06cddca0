#include "imaging/plate/lines.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace edge::plate {

void sheared_means(const uint8_t* columns, int width, int height, int channels, double shear, int margin,
                   uint8_t* means) {
  const int blocks = width / kBlockColumns, rows = height + 2 * margin;
  std::vector<uint16_t> sums(rows * channels);
  for (int block = 0; block < blocks; ++block) {
    std::fill(sums.begin(), sums.end(), 0);
    for (int x = block * kBlockColumns; x < (block + 1) * kBlockColumns; ++x) {
      const uint8_t* column = columns + static_cast<size_t>(x) * height * channels;
      const int first =
          std::clamp<double>(margin - std::floor(shear * (x - width / 2.0) + 0.5), -height, rows);
      const int top = std::max(first, 0), bottom = std::min(first + height, rows);
      for (int i = top * channels; i < bottom * channels; ++i) sums[i] += column[i - first * channels];
      for (int channel = 0; channel < channels; ++channel) {
        const uint8_t above = column[channel], below = column[(height - 1) * channels + channel];
        for (int row = 0; row < top; ++row) sums[row * channels + channel] += above;
        for (int row = bottom; row < rows; ++row) sums[row * channels + channel] += below;
      }
    }
    for (size_t row = 0; row < static_cast<size_t>(rows); ++row)
      for (int channel = 0; channel < channels; ++channel)
        means[(row * blocks + block) * channels + channel] =
            (sums[row * channels + channel] + kBlockColumns / 2) / kBlockColumns;
  }
}

void best_stretches(const int16_t* values, const int64_t* starts, int blocks, int rows, int16_t cost,
                    int16_t* best) {
  std::vector<int16_t> runs(rows);
  std::fill_n(best, rows, 0);
  for (int block = 0; block < blocks; ++block) {
    const int16_t* from = values + starts[block];
    for (int row = 0; row < rows; ++row) {
      runs[row] = std::max<int16_t>(runs[row] + from[row] - cost, 0);
      best[row] = std::max(best[row], runs[row]);
    }
  }
}

}  // namespace edge::plate
