#include <pybind11/stl.h>

#include "imaging/arrays.h"
#include "imaging/cells.h"

namespace {

py::tuple propose(const std::vector<Dense<float>>& logits, const std::vector<Dense<float>>& geometry,
                  const Dense<double>& anchors, const std::vector<int>& strides, float min_logit) {
  const py::ssize_t levels = strides.size();
  require(levels > 0 && logits.size() == strides.size() && geometry.size() == strides.size() &&
              anchors.ndim() == 3 && anchors.shape(0) == levels && anchors.shape(1) > 0 &&
              anchors.shape(2) == 2 && logits[0].ndim() == 4,
          "each stride needs its two maps and its anchors");
  const py::ssize_t count = anchors.shape(1), classes = logits[0].shape(1) / count;
  require(classes > 0, "there are too few logits");
  std::vector<edge::AnchorMaps> maps;
  for (py::ssize_t level = 0; level < levels; ++level) {
    const auto &scores = logits[level], &boxes = geometry[level];
    require(scores.ndim() == 4 && boxes.ndim() == 4 && scores.shape(1) == count * classes &&
                boxes.shape(1) == count * 4 && scores.shape(2) == boxes.shape(2) &&
                scores.shape(3) == boxes.shape(3),
            "the maps do not fit the anchors");
    for (py::ssize_t anchor = 0; anchor < count; ++anchor)
      maps.push_back({scores.data(0, anchor * classes, 0, 0), boxes.data(0, anchor * 4, 0, 0),
                      scores.shape(2), scores.shape(3), double(strides[level]), anchors.at(level, anchor, 0),
                      anchors.at(level, anchor, 1)});
  }
  const edge::Proposals found = edge::propose(maps, classes, min_logit);
  const py::ssize_t size = found.cells.size();
  return py::make_tuple(Dense<double>({size, py::ssize_t{4}}, found.boxes.data()),
                        Dense<double>({size, classes}, found.logits.data()),
                        Dense<int64_t>(size, found.cells.data()));
}

}  // namespace

PYBIND11_MODULE(_imaging, m) {
  m.attr("CENTRE_REACH") = edge::kCentreReach;
  m.def("propose", &propose, "logits"_a, "geometry"_a, "anchors"_a, "strides"_a, "min_logit"_a);
}
