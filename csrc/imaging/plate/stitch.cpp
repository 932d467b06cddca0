#include "imaging/plate/stitch.h"

#include <algorithm>
#include <cmath>

namespace edge::plate {
namespace {

// Two tiles may each put a centre on the other's side of their seam, so both keep what lies near it.
constexpr double kSeamSlack = 24;
constexpr double kSameIou = 0.35;
constexpr double kAgreeIou = 0.55;
// A hole that touches a larger one may lie in the corner of its box, but not this near its middle.
constexpr double kNestedRadius = 0.7;
// A crater's box is between these times the box of the opening in it.
constexpr double kLeastCrater = 2.5, kMostCrater = 30;

double area(const Box& b) { return (b.x1 - b.x0) * (b.y1 - b.y0); }

double shared(const Box& a, const Box& b) {
  return std::max(0.0, std::min(a.x1, b.x1) - std::max(a.x0, b.x0)) *
         std::max(0.0, std::min(a.y1, b.y1) - std::max(a.y0, b.y0));
}

bool nested(const Box& a, const Box& b) {
  const Box& outer = area(a) > area(b) ? a : b;
  const double x = (a.x0 + a.x1 - b.x0 - b.x1) / (outer.x1 - outer.x0);
  const double y = (a.y0 + a.y1 - b.y0 - b.y1) / (outer.y1 - outer.y0);
  return x * x + y * y < kNestedRadius * kNestedRadius && shared(a, b) > 0.7 * std::min(area(a), area(b));
}

bool answers_for(const Box& core, const Box& b) {
  const double x = (b.x0 + b.x1) / 2, y = (b.y0 + b.y1) / 2;
  return x >= core.x0 - kSeamSlack && x < core.x1 + kSeamSlack && y >= core.y0 - kSeamSlack &&
         y < core.y1 + kSeamSlack;
}

// Lists boxes by the square cells that they cover.
class Grid {
 public:
  // Sized for these boxes, with a few cells for each.
  Grid(const Box* boxes, int64_t count) {
    Box all = count ? boxes[0] : Box{};
    for (const Box* b = boxes; b < boxes + count; ++b) {
      all = {std::min(all.x0, b->x0), std::min(all.y0, b->y0), std::max(all.x1, b->x1),
             std::max(all.y1, b->y1)};
    }
    const double cells = 4.0 * count + 1, width = all.x1 - all.x0, height = all.y1 - all.y0;
    side_ = std::max({32.0, std::sqrt(std::abs(width * height) / cells), width / cells, height / cells});
    left_ = all.x0, top_ = all.y0;
    columns_ = int64_t(std::max(width, 0.0) / side_) + 1, rows_ = int64_t(std::max(height, 0.0) / side_) + 1;
    newest_.assign(columns_ * rows_, -1);
  }

  void add(const Box& box, int64_t index) {
    each_cell(box, [&](int64_t cell) {
      entries_.push_back({index, newest_[cell]});
      newest_[cell] = int64_t(entries_.size()) - 1;
    });
  }

  // An index comes once for each cell that it shares with the box.
  template <typename Visit>
  void near(const Box& box, Visit visit) const {
    each_cell(box, [&](int64_t cell) {
      for (int64_t at = newest_[cell]; at >= 0; at = entries_[at].older) visit(entries_[at].index);
    });
  }

 private:
  struct Entry {
    int64_t index, older;
  };

  template <typename Visit>
  void each_cell(const Box& box, Visit visit) const {
    const auto column = [&](double x) {
      return int64_t(std::clamp((x - left_) / side_, 0.0, columns_ - 1.0));
    };
    const auto row = [&](double y) { return int64_t(std::clamp((y - top_) / side_, 0.0, rows_ - 1.0)); };
    for (int64_t y = row(box.y0), last_y = row(box.y1); y <= last_y; ++y) {
      for (int64_t x = column(box.x0), last_x = column(box.x1); x <= last_x; ++x) visit(y * columns_ + x);
    }
  }

  double left_, top_, side_;
  int64_t columns_, rows_;
  std::vector<int64_t> newest_;
  std::vector<Entry> entries_;
};

}  // namespace

Marks stitch(const Proposals& in, double crater_score) {
  std::vector<int64_t> order;
  for (int64_t i = 0; i < in.count; ++i) {
    if (area(in.boxes[i]) > 0 && answers_for(in.cores[i], in.boxes[i])) order.push_back(i);
  }
  // Equal scores go by place, so that the order of the tiles does not matter.
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    if (in.scores[a] != in.scores[b]) return in.scores[a] > in.scores[b];
    if (in.boxes[a].y0 != in.boxes[b].y0) return in.boxes[a].y0 < in.boxes[b].y0;
    return in.boxes[a].x0 != in.boxes[b].x0 ? in.boxes[a].x0 < in.boxes[b].x0 : a < b;
  });

  Marks out;
  Grid grid(in.boxes, in.count);
  std::vector<Box> leaders;
  std::vector<double> weights;
  std::vector<bool> widened;
  for (const int64_t i : order) {
    const Box& box = in.boxes[i];
    int64_t mark = -1, inner = -1, inners = 0;
    double best = 0;
    grid.near(box, [&](int64_t other) {
      const double both = shared(box, leaders[other]), iou = both / (area(box) + area(leaders[other]) - both);
      if (iou > best && (iou > kSameIou || nested(box, leaders[other]))) mark = other, best = iou;
      if (in.scores[i] >= crater_score && nested(box, leaders[other]) && other != inner) {
        ++inners, inner = other;
      }
    });
    if (inners == 1 && !widened[inner] && area(box) > kLeastCrater * area(leaders[inner]) &&
        area(box) < kMostCrater * area(leaders[inner])) {
      // The opening scored better than its crater. The mark keeps that score, but takes this box.
      widened[inner] = true, leaders[inner] = box, weights[inner] = 0;
      grid.add(box, inner);
      mark = inner, best = 1;
    }
    if (mark < 0) {
      mark = int64_t(leaders.size());
      grid.add(box, mark);
      leaders.push_back(box);
      weights.push_back(0);
      widened.push_back(false);
      out.boxes.push_back({});
      out.scores.push_back(in.scores[i]);
      out.shares.resize(out.shares.size() + in.classes);
    } else if (best < kAgreeIou) {
      continue;
    }
    const double weight = in.scores[i] * in.scores[i], part = weight / (weights[mark] += weight);
    const auto blend = [part](double& mean, double value) { mean += (value - mean) * part; };
    Box& mean = out.boxes[mark];
    blend(mean.x0, box.x0), blend(mean.y0, box.y0), blend(mean.x1, box.x1), blend(mean.y1, box.y1);
    if (widened[mark]) continue;  // The opening says best whether it went through.
    for (int64_t k = 0; k < in.classes; ++k)
      blend(out.shares[mark * in.classes + k], in.shares[i * in.classes + k]);
  }
  return out;
}

std::vector<int64_t> overlapping(const Box* these, int64_t count, const Box* those, int64_t those_count) {
  Grid grid(those, those_count);
  for (int64_t j = 0; j < those_count; ++j) grid.add(those[j], j);
  std::vector<int64_t> pairs, met_by(those_count, -1);
  for (int64_t i = 0; i < count; ++i) {
    grid.near(these[i], [&](int64_t j) {
      if (met_by[j] != i && shared(these[i], those[j]) > 0) pairs.insert(pairs.end(), {i, j});
      met_by[j] = i;
    });
  }
  return pairs;
}

}  // namespace edge::plate
