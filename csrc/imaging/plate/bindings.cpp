#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cmath>

#include "imaging/plate/stitch.h"

namespace py = pybind11;
using namespace py::literals;
using namespace edge::plate;

namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

const Box* as_boxes(const Doubles& boxes) {
  require(boxes.ndim() == 2 && boxes.shape(1) == 4, "boxes must be N x 4");
  require(std::all_of(boxes.data(), boxes.data() + boxes.size(), [](double v) { return std::abs(v) < 1e12; }),
          "boxes must be finite");
  return reinterpret_cast<const Box*>(boxes.data());
}

py::tuple stitch_arrays(const Doubles& boxes, const Doubles& cores, const Doubles& scores,
                        const Doubles& shares, double crater_score) {
  require(scores.ndim() == 1 && shares.ndim() == 2, "scores must be N, and shares N x classes");
  const Proposals in{as_boxes(boxes), as_boxes(cores), scores.data(),
                     shares.data(),   scores.size(),   shares.shape(1)};
  require(boxes.shape(0) == in.count && cores.shape(0) == in.count && shares.shape(0) == in.count,
          "each proposal needs a box, a core, a score and shares");
  require(std::all_of(in.scores, in.scores + in.count, [](double v) { return v > 0; }),
          "scores must be positive");
  Marks out;
  {
    py::gil_scoped_release unlocked;
    out = stitch(in, crater_score);
  }
  const py::ssize_t count = out.scores.size();
  return py::make_tuple(Doubles({count, py::ssize_t(4)}, reinterpret_cast<const double*>(out.boxes.data())),
                        Doubles(count, out.scores.data()),
                        Doubles({count, shares.shape(1)}, out.shares.data()));
}

py::array_t<int64_t> overlapping_arrays(const Doubles& these, const Doubles& those) {
  const Box *first = as_boxes(these), *second = as_boxes(those);
  const std::vector<int64_t> pairs = overlapping(first, these.shape(0), second, those.shape(0));
  return py::array_t<int64_t>({py::ssize_t(pairs.size() / 2), py::ssize_t(2)}, pairs.data());
}

}  // namespace

PYBIND11_MODULE(_plate, module) {
  module.def("stitch", &stitch_arrays, "boxes"_a, "cores"_a, "scores"_a, "shares"_a, "crater_score"_a);
  module.def("overlapping", &overlapping_arrays, "these"_a, "those"_a);
}
