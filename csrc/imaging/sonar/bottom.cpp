#include "imaging/sonar/bottom.h"

#include <algorithm>
#include <numeric>

namespace edge::sonar {
namespace {

constexpr int kEdgeCells = 5;
constexpr int kSeabedCells = 30;
constexpr double kMoveCost = 0.12;  // For each cell that the bottom moves between groups.
constexpr double kJumpCost = 10;
constexpr float kClearScore =
    0.3f;  // A step of 1.3 dB, which is all that a log-compressed recording may show.

bool is_heard(Block block, int side) {
  for (int ping = 0; ping < block.pings; ++ping)
    if (std::any_of(block.row(ping, side), block.row(ping, side) + block.width,
                    [](float cell) { return cell; }))
      return true;
  return false;
}

std::vector<float> mean_of_group(Block block, int start, int side, int first) {
  const int count = std::min(kGroupPings, block.pings - start);
  std::vector<float> mean(block.width - first);
  for (int ping = start; ping < start + count; ++ping) {
    const float* cells = block.row(ping, side) + first;
    for (size_t x = 0; x < mean.size(); ++x) mean[x] += cells[x];
  }
  for (float& cell : mean) cell /= count;
  return mean;
}

// Scores each cell as the first of the seabed.
std::vector<float> side_scores(const std::vector<float>& echoes) {
  const int width = echoes.size();
  const float floor = 0.02 * std::reduce(echoes.begin(), echoes.end(), 0.0) / width + 1e-20;
  std::vector<float> padded(kEdgeCells + width + kSeabedCells), scores(width);
  float* sums = padded.data() + kEdgeCells;
  for (int x = 0; x < width; ++x) scores[x] = std::log(echoes[x] + floor);
  std::partial_sum(scores.begin(), scores.end(), sums + 1);
  std::fill(sums + width + 1, sums + width + kSeabedCells, sums[width]);
  for (int x = 0; x < width; ++x) {
    const auto after = [&](int most) { return (sums[x + most] - sums[x]) / std::min(most, width - x); };
    // Ringing and the surface give a sharp edge but nothing behind it; a shadow's end has seabed before it.
    const float sharp = after(kEdgeCells) - (sums[x] - sums[x - kEdgeCells]) / std::clamp(x, 1, kEdgeCells);
    const float lasting = after(kSeabedCells) - sums[x] / std::max(x, 1);
    scores[x] = std::min(sharp, lasting) + 0.5f * (sharp + std::min(lasting, 1.0f));
  }
  return scores;
}

template <class Values>
int best_of(const Values& values) {
  return std::max_element(values.begin(), values.end()) - values.begin();
}

}  // namespace

std::vector<double> BottomPath::follow(Block block, int first) {
  const int groups = (block.pings + kGroupPings - 1) / kGroupPings, width = block.width - first;
  std::vector<double> cells(groups, NAN);
  const bool port = is_heard(block, 0), starboard = is_heard(block, 1);
  if (!(port || starboard) || width < 4 * kEdgeCells) return cells;

  std::vector<std::vector<float>> scores;
  for (int start = 0; start < block.pings; start += kGroupPings) {
    std::vector<float> both = side_scores(mean_of_group(block, start, port ? 0 : 1, first));
    if (port && starboard) {
      // The seabed shows on both sides at once; a wreck or a shoal in the water column does not.
      const std::vector<float> other = side_scores(mean_of_group(block, start, 1, first));
      for (int x = 0; x < width; ++x) both[x] = (std::min(both[x], other[x]) + (both[x] + other[x]) / 2) / 2;
    }
    std::fill_n(both.begin(), 2, 0);
    std::fill_n(both.rbegin(), kEdgeCells, 0);
    scores.push_back(std::move(both));
  }

  const std::vector<int> path = best_path(scores);
  const auto is_clear = [&](int group) { return scores[group][path[group]] > kClearScore; };
  int clear = 0;
  for (int group = 0; group < groups; ++group) clear += is_clear(group);
  for (int group = 0; group < groups; ++group)
    if (2 * clear > groups && is_clear(group)) cells[group] = first + path[group];
  return cells;
}

std::vector<int> BottomPath::best_path(const std::vector<std::vector<float>>& scores) {
  const int width = scores[0].size();
  if (totals_.empty() || !same_range(totals_.size(), width)) totals_.assign(1, 0);
  totals_.resize(width, double{totals_.back()});
  std::vector<std::vector<double>> history;
  std::vector<double> rising(width);
  for (const std::vector<float>& row : scores) {
    double reach = -INFINITY, best = -INFINITY;
    for (int x = 0; x < width; ++x) {
      reach = std::max(reach, totals_[x] + x * kMoveCost);
      rising[x] = std::max(reach - x * kMoveCost, -kJumpCost);
    }
    reach = -INFINITY;
    for (int x = width - 1; x >= 0; --x) {
      reach = std::max(reach, totals_[x] - x * kMoveCost);
      totals_[x] = std::max(rising[x], reach + x * kMoveCost) + row[x];
      best = std::max(best, totals_[x]);
    }
    for (double& total : totals_) total -= best;
    history.push_back(totals_);
  }
  std::vector<int> path(scores.size(), best_of(totals_));
  for (int group = static_cast<int>(path.size()) - 2; group >= 0; --group) {
    std::vector<double>& totals = history[group];
    const int next = path[group + 1];
    for (int x = 0; x < width; ++x) totals[x] -= std::min(std::abs(x - next) * kMoveCost, kJumpCost);
    path[group] = best_of(totals);
  }
  return path;
}

}  // namespace edge::sonar
