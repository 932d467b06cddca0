#include "imaging/cells.h"

#include <algorithm>
#include <cmath>

namespace edge {
namespace {

constexpr double kMaxLogSize = 3;

void add_box(const AnchorMaps& map, int64_t cell, std::vector<double>& boxes) {
  const auto raw = [&](int plane) -> double { return map.geometry[plane * map.rows * map.columns + cell]; };
  const auto centre = [&](int64_t index, int plane) {
    return (index + 0.5 + 0.5 * std::tanh(raw(plane) / 2) * kCentreReach) * map.stride;
  };
  const double x = centre(cell % map.columns, 0), y = centre(cell / map.columns, 1);
  const double across = map.width * std::exp(std::min(raw(2), kMaxLogSize)) / 2;
  const double down = map.height * std::exp(std::min(raw(3), kMaxLogSize)) / 2;
  boxes.insert(boxes.end(), {x - across, y - down, x + across, y + down});
}

}  // namespace

Proposals propose(const std::vector<AnchorMaps>& maps, int64_t classes, float min_logit) {
  Proposals found;
  std::vector<uint8_t> passes;
  int64_t first_cell = 0;
  for (const AnchorMaps& map : maps) {
    const int64_t cells = map.rows * map.columns;
    passes.assign(cells, 0);
    uint8_t* __restrict flags = passes.data();
    for (const float* plane = map.logits; plane != map.logits + classes * cells; plane += cells)
      for (int64_t cell = 0; cell < cells; ++cell) flags[cell] |= plane[cell] >= min_logit;
    for (auto at = passes.begin(); (at = std::find(at, passes.end(), 1)) != passes.end(); ++at) {
      const int64_t cell = at - passes.begin();
      add_box(map, cell, found.boxes);
      for (int64_t plane = 0; plane < classes; ++plane)
        found.logits.push_back(map.logits[plane * cells + cell]);
      found.cells.push_back(first_cell + cell);
    }
    first_cell += cells;
  }
  return found;
}

}  // namespace edge
