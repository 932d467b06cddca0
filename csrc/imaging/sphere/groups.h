// Joins the boxes that several cells propose for one sphere.
#pragma once

#include <cstddef>
#include <tuple>
#include <vector>

namespace edge::sphere {

// x, y, radius, and the chance of each label. The top-left pixel's centre is (0, 0).
using Group = std::tuple<double, double, double, std::vector<double>>;

// Each group's mean circle with its best member's chances, best first. A label's chance is the sigmoid of
// `gain` times its logit, and a box counts if its chances add up to `min_score`.
std::vector<Group> group(const double* boxes, const double* logits, size_t count, size_t labels, double gain,
                         double min_score);

}  // namespace edge::sphere
