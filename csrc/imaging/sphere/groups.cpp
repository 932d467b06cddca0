#include "groups.h"

#include <algorithm>
#include <cmath>

namespace edge::sphere {
namespace {

constexpr double kReach = 0.6, kSizeRatio = 1.65;

struct Circle {
  double x, y, radius, score;
  size_t index;
};

bool is_same(const Circle& best, const Circle& other) {
  const double right = other.x - best.x, down = other.y - best.y, reach = kReach * best.radius;
  return right * right + down * down < reach * reach && other.radius < kSizeRatio * best.radius &&
         best.radius < kSizeRatio * other.radius;
}

}  // namespace

std::vector<Group> group(const double* boxes, const double* logits, size_t count, size_t labels, double gain,
                         double min_score) {
  std::vector<double> chances(count * labels);
  std::vector<Circle> circles;
  for (size_t i = 0; i < count; ++i) {
    double score = 0;
    for (size_t at = i * labels; at < (i + 1) * labels; ++at)
      score += chances[at] = 1 / (1 + std::exp(-gain * logits[at]));
    const double *box = boxes + 4 * i, radius = (box[2] - box[0] + box[3] - box[1]) / 4;
    if (score >= min_score && radius > 0)
      circles.push_back({(box[0] + box[2] - 1) / 2, (box[1] + box[3] - 1) / 2, radius, score, i});
  }
  std::stable_sort(circles.begin(), circles.end(), [](auto& a, auto& b) { return a.score > b.score; });

  std::vector<Group> groups;
  for (auto best = circles.begin(); best != circles.end(); ++best) {
    if (best->score == 0) continue;
    double x = 0, y = 0, radius = 0, total = 0;
    for (auto member = best; member != circles.end(); ++member) {
      if (member != best && !is_same(*best, *member)) continue;
      const double weight = std::pow(member->score, 4);
      x += weight * member->x, y += weight * member->y, radius += weight * member->radius, total += weight;
      member->score = 0;
    }
    const double* own = &chances[best->index * labels];
    groups.emplace_back(x / total, y / total, radius / total, std::vector(own, own + labels));
  }
  return groups;
}

}  // namespace edge::sphere
