// Consecutive pings of about one range, on cells of one size.
#pragma once

#include <cmath>
#include <cstddef>

namespace edge::sonar {

constexpr double kSameRange = 0.05;

inline bool same_range(double one, double other) { return std::abs(one - other) <= kSameRange * other; }

// Laid out [ping][port, starboard][cell from nadir]. 0 is where nothing was recorded.
template <class Cell>
struct Cells {
  Cell* cells;
  int pings, width;

  Cell* row(int ping, int side) const { return cells + (size_t{2} * ping + side) * width; }
};

using Block = Cells<const float>;

}  // namespace edge::sonar
