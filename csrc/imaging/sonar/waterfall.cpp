#include "imaging/sonar/waterfall.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace edge::sonar {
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

void average_rows(const uint8_t* (&rows)[1], int64_t width, uint8_t* out) {
  std::copy_n(rows[0], width, out);
}

// Four cells are read as one word, whose halves sum two of them each.
void average_rows(const uint8_t* (&rows)[4], int64_t width, uint8_t* __restrict out) {
  for (int64_t x = 0; x < width; ++x) {
    uint32_t halves = 0;
    for (const uint8_t* row : rows) {
      uint32_t four;
      std::memcpy(&four, row + 4 * x, sizeof four);
      halves += (four & 0x00FF00FF) + (four >> 8 & 0x00FF00FF);
    }
    out[x] = (halves + (halves >> 16) + 8) >> 4;
  }
}

}  // namespace

Rebinning::Rebinning(int count, double start, double end, int width)
    : count_(count), start_(start), end_(end), width_(width) {
  const double per_cell = count / (end - start);
  const auto place = [&](int edge) { return std::clamp<double>((edge - start) * per_cell, 0, count); };
  taps_ = std::min<double>(std::ceil(per_cell) + 1, count);
  for (int cell = 0; cell < width; ++cell) {
    const double from = place(cell), to = place(cell + 1);
    if (to - from <= 1e-6 && first_samples_.empty()) ++first_cell_;
    if (to - from <= 1e-6) continue;
    const int first = std::min<int>(from, count - taps_);
    first_samples_.push_back(first);
    for (int sample = first; sample < first + taps_; ++sample)
      weights_.push_back(std::max(std::min(sample + 1.0, to) - std::max<double>(sample, from), 0.0) /
                         (to - from));
  }
  amplitudes_.resize(count);
}

void Rebinning::apply(const float* samples, float* cells) {
  std::transform(samples, samples + count_, amplitudes_.begin(), amplitude);
  std::fill_n(cells, width_, 0);
  const auto weigh = [&](auto taps) {
    const float* weights = weights_.data();
    float* cell = cells + first_cell_;
    for (const int first : first_samples_) {
      *cell++ = std::inner_product(weights, weights + taps, amplitudes_.data() + first, 0.0f);
      weights += taps;
    }
  };
  // Short loops are worth unrolling.
  if (taps_ == 2) return weigh(std::integral_constant<int, 2>());
  if (taps_ == 3) return weigh(std::integral_constant<int, 3>());
  if (taps_ == 4) return weigh(std::integral_constant<int, 4>());
  weigh(taps_);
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
  std::vector<float> gains(count);  // Apart, since the other loop can then be vectorised.
  for (int i = 0; i < static_cast<int>(count); ++i)
    gains[i] = gain[static_cast<int>(std::clamp(start + (i + 0.5) * step, 0.0, last))];
  for (size_t i = 0; i < count; ++i) out[i] = grey_level(samples[i] * gains[i]);
}

template <int kFactor>
void stitch_window(const std::vector<Strip>& strips, int64_t top, int64_t left, int64_t side_rows,
                   int64_t width, uint8_t* window) {
  // Where a row's cells end early, it is copied here and padded.
  std::vector<uint8_t> padded(kFactor * kFactor * width);
  for (int64_t side = 0; side < 2; ++side) {
    auto strip = strips.begin();
    const auto cells_of = [&](int64_t row, uint8_t* spare) -> const uint8_t* {
      while (strip != strips.end() && strip->first_row + strip->rows <= row) ++strip;
      int64_t reach = 0;
      if (strip != strips.end() && strip->first_row <= row && strip->width > left) {
        const uint8_t* cells = strip->levels + ((row - strip->first_row) * 2 + side) * strip->width + left;
        reach = strip->width - left;
        if (reach >= kFactor * width) return cells;
        std::copy_n(cells, reach, spare);
      }
      std::fill(spare + reach, spare + kFactor * width, 0);
      return spare;
    };
    for (int64_t y = 0; y < side_rows; ++y, window += width) {
      const uint8_t* rows[kFactor];
      for (int i = 0; i < kFactor; ++i)
        rows[i] = cells_of(top + y * kFactor + i, &padded[i * kFactor * width]);
      average_rows(rows, width, window);
    }
  }
}

template void stitch_window<1>(const std::vector<Strip>&, int64_t, int64_t, int64_t, int64_t, uint8_t*);
template void stitch_window<4>(const std::vector<Strip>&, int64_t, int64_t, int64_t, int64_t, uint8_t*);

}  // namespace edge::sonar
