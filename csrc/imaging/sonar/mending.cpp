#include "imaging/sonar/mending.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace edge::sonar {
namespace {

constexpr int kStripePings = 7;
constexpr float kDeadPingRatio = 2;
constexpr int kHoleCells = 9;

int reflected(int index, int count) {
  return std::max(std::min(std::abs(index), 2 * (count - 1) - std::abs(index)), 0);
}

template <class Read>
float median_around(int ping, int count, Read read) {
  float values[kStripePings];
  for (int i = 0; i < kStripePings; ++i) values[i] = read(reflected(ping + i - kStripePings / 2, count));
  std::nth_element(values, values + kStripePings / 2, std::end(values));
  return values[kStripePings / 2];
}

// New values wait here, so that none of them is made from another.
using Changes = std::vector<std::pair<float*, float>>;

void apply(const Changes& changes) {
  for (const auto& [cell, value] : changes) *cell = value;
}

}  // namespace

void remove_stripes(Cells<float> ratios, float* factors) {
  const int pings = ratios.pings, width = ratios.width;
  std::vector<float> levels(pings), capped(width);
  Changes changes;
  for (int side = 0; side < 2; ++side) {
    for (int ping = 0; ping < pings; ++ping) {
      const float* row = ratios.row(ping, side);
      for (int x = 0; x < width; ++x) capped[x] = row[x] < 2 ? row[x] : 2;
      levels[ping] = std::reduce(capped.begin(), capped.end()) / width + 1e-6f;
    }
    for (int ping = 0; ping < pings; ++ping) {
      const float factor = median_around(ping, pings, [&](int at) { return levels[at]; }) / levels[ping];
      const bool is_dead = factor > kDeadPingRatio || factor < 1 / kDeadPingRatio;
      factors[2 * ping + side] = is_dead ? 0 : factor;
      float* row = ratios.row(ping, side);
      for (int x = 0; x < width && !is_dead; ++x) row[x] *= factor;
    }
    for (int ping = 0; ping < pings; ++ping)
      for (int x = 0; x < width && factors[2 * ping + side] == 0; ++x)
        changes.emplace_back(ratios.row(ping, side) + x,
                             median_around(ping, pings, [&](int at) { return ratios.row(at, side)[x]; }));
  }
  apply(changes);
}

void fill_holes(Cells<float> ratios) {
  const int pings = ratios.pings, width = ratios.width;
  Changes changes;
  for (int index = 0; index < 2 * pings; ++index) {
    const int ping = index / 2, side = index % 2;
    float* row = ratios.row(ping, side);
    const float *before = ratios.row(reflected(ping - 1, pings), side),
                *after = ratios.row(reflected(ping + 1, pings), side);
    const auto is_hole = [&](int x) { return (row[x] == 0) & (before[x] != 0) & (after[x] != 0); };
    int holes = 0;
    for (int x = 0; x < width; ++x) holes += is_hole(x);
    for (int x = 0; x < width && holes; ++x) {
      if (!is_hole(x)) continue;
      float sum = 0;
      int heard = 0;
      for (int at = x - kHoleCells / 2; at <= x + kHoleCells / 2; ++at) {
        const float cell = row[reflected(at, width)];
        sum += cell, heard += cell != 0;
      }
      changes.emplace_back(row + x, sum / std::max(heard, 1));
    }
  }
  apply(changes);
}

}  // namespace edge::sonar
