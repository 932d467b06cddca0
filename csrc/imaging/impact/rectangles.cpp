#include "imaging/impact/rectangles.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace edge::impact {
namespace {

constexpr int kBlock = 32;

struct Run {
  int y, first, last;
};

struct Point {
  int64_t x, y;
};

// Loops of a fixed length without an exit, which compilers turn into vector code.
bool all_within(const uint8_t* pixels, uint8_t threshold, bool above) {
  uint8_t strays = 0;
  for (int i = 0; i < kBlock; ++i) strays += static_cast<uint8_t>(pixels[i] > threshold);
  return strays == (above ? kBlock : 0);
}

int end_of_run(const uint8_t* row, int x, int width, uint8_t threshold, bool above) {
  while (x + kBlock <= width && all_within(row + x, threshold, above)) x += kBlock;
  while (x < width && (row[x] > threshold) == above) ++x;
  return x;
}

std::vector<Run> runs_above(const Mask& mask, uint8_t threshold) {
  std::vector<Run> runs;
  for (int y = 0; y < mask.height; ++y) {
    const uint8_t* row = mask.pixels + y * mask.row_bytes;
    for (int x = 0; (x = end_of_run(row, x, mask.width, threshold, false)) < mask.width;) {
      const int first = x;
      x = end_of_run(row, x, mask.width, threshold, true);
      runs.push_back({y, first, x - 1});
    }
  }
  return runs;
}

// For each run, the earliest run that it is linked to by steps of at most `reach` pixels along both axes.
std::vector<size_t> link(const std::vector<Run>& runs, int height, int reach) {
  std::vector<size_t> parent(runs.size()), row_start(height + 1, 0);
  std::iota(parent.begin(), parent.end(), 0);
  for (const Run& run : runs) ++row_start[run.y + 1];
  std::partial_sum(row_start.begin(), row_start.end(), row_start.begin());
  const auto root = [&](size_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  for (int y = 0; y < height; ++y) {
    if (row_start[y] == row_start[y + 1]) continue;
    for (int above = std::max(y - reach, 0); above <= y; ++above) {
      size_t nearest = row_start[above];
      for (size_t i = row_start[y]; i < row_start[y + 1]; ++i) {
        const size_t end = std::min(row_start[above + 1], i);
        while (nearest < end && runs[nearest].last + reach < runs[i].first) ++nearest;
        for (size_t j = nearest; j < end && runs[j].first <= runs[i].last + reach; ++j) {
          const size_t a = root(i), b = root(j);
          parent[std::max(a, b)] = std::min(a, b);
        }
      }
    }
  }
  for (size_t& up : parent) up = parent[up];  // Parents come first, so theirs are roots already.
  return parent;
}

void drop_specks(std::vector<Run>& runs, int height, int least_area) {
  const std::vector<size_t> part = link(runs, height, 1);
  std::vector<int64_t> area(runs.size(), 0);
  for (size_t i = 0; i < runs.size(); ++i) area[part[i]] += runs[i].last - runs[i].first + 1;
  size_t kept = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (area[part[i]] >= least_area) runs[kept++] = runs[i];
  }
  runs.resize(kept);
}

// One side of a convex hull, built from the top down. `side` is 1 for the left and -1 for the right.
void extend(std::vector<Point>& chain, Point next, int side) {
  while (chain.size() >= 2) {
    const Point a = chain[chain.size() - 2], b = chain.back();
    if (side * ((b.x - a.x) * (next.y - a.y) - (b.y - a.y) * (next.x - a.x)) < 0) break;
    chain.pop_back();
  }
  chain.push_back(next);
}

// The least rectangle has a side along an edge of the hull.
std::array<double, 5> least_rectangle(const std::vector<Point>& hull) {
  std::array<double, 5> best{static_cast<double>(hull[0].x), static_cast<double>(hull[0].y), 0, 0, 0};
  double least = std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < hull.size(); ++i) {
    const Point next = hull[(i + 1) % hull.size()];
    Point edge{next.x - hull[i].x, next.y - hull[i].y};
    if (edge.x == 0 && edge.y == 0) continue;
    while (edge.y > edge.x || edge.y <= -edge.x) edge = {-edge.y, edge.x};
    constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
    Point low{kFar, kFar}, high{-kFar, -kFar};
    for (const Point& point : hull) {
      const int64_t along = point.x * edge.x + point.y * edge.y, across = point.y * edge.x - point.x * edge.y;
      low = {std::min(low.x, along), std::min(low.y, across)};
      high = {std::max(high.x, along), std::max(high.y, across)};
    }
    const double squared = edge.x * edge.x + edge.y * edge.y, length = std::sqrt(squared);
    const double width = (high.x - low.x) / length, height = (high.y - low.y) / length;
    if (width * height >= least) continue;
    least = width * height;
    const double along = (low.x + high.x) / (2 * squared), across = (low.y + high.y) / (2 * squared);
    const double degrees = std::atan2(edge.y, edge.x) * 180 / M_PI;
    best = {along * edge.x - across * edge.y, along * edge.y + across * edge.x, width, height, degrees};
  }
  return best;
}

class Outline {
 public:
  explicit Outline(const Run& first) : patch_{{first.first, first.y, first.last, first.y}, 0, 0, 0, {}} {}

  // Runs must come in reading order.
  void add(const Run& run, const uint8_t* row) {
    uint32_t sum = 0;
    uint8_t peak = 0;
    for (int x = run.first; x <= run.last; ++x) {
      sum += row[x];
      peak = std::max(peak, row[x]);
    }
    sum_ += sum;
    patch_.peak = std::max<int>(patch_.peak, peak);
    patch_.area += run.last - run.first + 1;
    patch_.box = {std::min(patch_.box[0], run.first), patch_.box[1], std::max(patch_.box[2], run.last),
                  run.y};
    if (left_.empty() || left_.back().y != run.y) {
      extend(left_, {run.first, run.y}, 1);
    } else {
      right_.pop_back();
    }
    extend(right_, {run.last, run.y}, -1);
  }

  Patch finish() {
    left_.insert(left_.end(), right_.rbegin(), right_.rend());
    patch_.turned = least_rectangle(left_);
    patch_.mean = static_cast<double>(sum_) / patch_.area;
    return patch_;
  }

 private:
  Patch patch_;
  int64_t sum_ = 0;
  std::vector<Point> left_, right_;
};

}  // namespace

std::vector<Patch> find_patches(const Mask& mask, uint8_t threshold, int least_area, int gap) {
  std::vector<Run> runs = runs_above(mask, threshold);
  if (least_area > 1) drop_specks(runs, mask.height, least_area);
  std::vector<size_t> owner = link(runs, mask.height, gap + 1);
  std::vector<Outline> outlines;
  for (size_t i = 0; i < runs.size(); ++i) {
    const bool is_first = owner[i] == i;
    owner[i] = is_first ? outlines.size() : owner[owner[i]];
    if (is_first) outlines.emplace_back(runs[i]);
    outlines[owner[i]].add(runs[i], mask.pixels + runs[i].y * mask.row_bytes);
  }
  std::vector<Patch> patches;
  for (Outline& outline : outlines) patches.push_back(outline.finish());
  return patches;
}

}  // namespace edge::impact
