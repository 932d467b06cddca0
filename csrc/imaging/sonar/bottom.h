// Follows the first return from the seabed.
#pragma once

#include <vector>

#include "imaging/sonar/block.h"

namespace edge::sonar {

constexpr int kGroupPings = 4;

// Finds the best continuous path through a score for "dark before, bright after".
class BottomPath {
 public:
  // The cell of the bottom for each group of pings, from `first` on, or NaN where it is not clear.
  std::vector<double> follow(Block block, int first);

 private:
  std::vector<int> best_path(const std::vector<std::vector<float>>& scores);

  std::vector<double> totals_;  // Of the best path that ends in each cell.
};

}  // namespace edge::sonar
