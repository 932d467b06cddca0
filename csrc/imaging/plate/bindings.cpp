#include <algorithm>
#include <cmath>

#include "imaging/arrays.h"
#include "imaging/plate/lines.h"
#include "imaging/plate/stitch.h"

using namespace edge::plate;

namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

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

Dense<uint8_t> sheared_arrays(const Dense<uint8_t>& columns, double shear, int margin) {
  require(columns.ndim() == 3 && columns.size() > 0 && columns.size() < 1 << 28 && columns.shape(2) <= 4,
          "columns must be [x][y][channel]");
  require(std::abs(shear) <= 1 && margin >= 0 && margin < 1 << 20, "the slope is out of range");
  const int width = columns.shape(0), height = columns.shape(1), channels = columns.shape(2);
  Dense<uint8_t> means({height + 2 * margin, width / kBlockColumns, channels});
  sheared_means(columns.data(), width, height, channels, shear, margin, means.mutable_data());
  return means;
}

Dense<int16_t> stretch_arrays(const Dense<int16_t>& values, const Dense<int64_t>& starts, int rows,
                              int16_t cost) {
  const auto fits = [&](int64_t start) { return 0 <= start && start <= values.size() - rows; };
  require(starts.ndim() == 2 && rows > 0 && std::all_of(starts.data(), starts.data() + starts.size(), fits),
          "a line leaves the values");
  Dense<int16_t> best({starts.shape(0), py::ssize_t{rows}});
  for (py::ssize_t line = 0; line < starts.shape(0); ++line)
    best_stretches(values.data(), starts.data(line, 0), starts.shape(1), rows, cost,
                   best.mutable_data(line, 0));
  return best;
}

}  // namespace

PYBIND11_MODULE(_plate, module) {
  module.attr("BLOCK_COLUMNS") = kBlockColumns;
  module.def("sheared_means", &sheared_arrays, "columns"_a, "shear"_a, "margin"_a);
  module.def("best_stretches", &stretch_arrays, "values"_a, "starts"_a, "rows"_a, "cost"_a);
  module.def("stitch", &stitch_arrays, "boxes"_a, "cores"_a, "scores"_a, "shares"_a, "crater_score"_a);
  module.def("overlapping", &overlapping_arrays, "these"_a, "those"_a);
}
