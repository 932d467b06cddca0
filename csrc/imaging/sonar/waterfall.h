// From echoes to the network's windows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace edge::sonar {

// The grey level of an echo as strong as the seabed around it. Levels grow with the square root of
// amplitude, so 255 is 20 dB above the seabed. 0 also stands for "no data".
constexpr float kSeabedLevel = 80.0f;

// Averages `count` samples that span [start, end), in cells, onto `width` unit cells. Cells that the samples
// do not reach become 0, and so do samples that are not finite.
class Rebinning {
 public:
  Rebinning(int count, double start, double end, int width);

  bool suits(int count, double start, double end) const {
    return count == count_ && start == start_ && end == end_;
  }
  void apply(const float* samples, float* cells);

 private:
  int count_;
  double start_, end_;
  int width_, first_cell_ = 0, taps_ = 0;
  std::vector<int> first_samples_;  // For each cell that is reached.
  std::vector<float> weights_, amplitudes_;
};

// Averages pings onto `rows` unit rows of grey levels. Ping i spans [edges[i], edges[i + 1]), in rows.
void rebin_track(const float* pings, const double* edges, size_t count, size_t width, uint8_t* out,
                 size_t rows);

// Grey levels at the samples' own spacing. `gain` is per cell, and the samples span [start, end).
void level_samples(const float* samples, size_t count, double start, double end, const float* gain,
                   size_t width, uint8_t* out);

// Consecutive rows of the waterfall, laid out [row][side][cell].
struct Strip {
  const uint8_t* levels;
  int64_t first_row, rows, width;
};

// Writes port above starboard, each `side_rows` high, averaging kFactor x kFactor cells a pixel: 1 or 4.
// `top` and `left` are in cells. What no strip covers counts as 0.
template <int kFactor>
void stitch_window(const std::vector<Strip>& strips, int64_t top, int64_t left, int64_t side_rows,
                   int64_t width, uint8_t* window);

}  // namespace edge::sonar
