// Joins what overlapping tiles saw into one list of marks, in time that grows with their number.
#pragma once

#include <cstdint>
#include <vector>

namespace edge::plate {

struct Box {
  double x0, y0, x1, y1;
};

// One cell's proposal, in the photo's pixels. `core` is the part of the photo that its tile answers for.
struct Proposals {
  const Box* boxes;
  const Box* cores;
  const double* scores;
  const double* shares;  // [proposal][class]
  int64_t count, classes;
};

struct Marks {
  std::vector<Box> boxes;
  std::vector<double> scores, shares;
};

// Best first. A mark has its best proposal's score, and the weighted mean of those that agree with it.
// A box that reaches `crater_score` around one much smaller mark becomes that mark's box.
// Boxes must be finite and scores positive.
Marks stitch(const Proposals& proposals, double crater_score);

// Index pairs, one after the other, of the boxes of `these` and `those` that overlap.
std::vector<int64_t> overlapping(const Box* these, int64_t count, const Box* those, int64_t those_count);

}  // namespace edge::plate
