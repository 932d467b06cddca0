// Turns the maps of a detector's head into the boxes that its cells propose.
#pragma once

#include <cstdint>
#include <vector>

namespace edge {

// A cell may place a centre anywhere in a span of this many cells around its own middle.
constexpr double kCentreReach = 2.0;

// One anchor at one stride. Both maps are planes of rows x columns: `classes` logits, and four of geometry.
struct AnchorMaps {
  const float *logits, *geometry;
  int64_t rows, columns;
  double stride, width, height;
};

struct Proposals {
  std::vector<double> boxes;   // x0, y0, x1, y1 from the picture's corner.
  std::vector<double> logits;  // `classes` for each box.
  std::vector<int64_t> cells;  // Counted through all the maps in turn.
};

// The cells in which any logit reaches `min_logit`.
Proposals propose(const std::vector<AnchorMaps>& maps, int64_t classes, float min_logit);

}  // namespace edge
