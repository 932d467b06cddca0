#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <tuple>

#include "imaging/impact/rectangles.h"

namespace py = pybind11;

namespace {

constexpr py::ssize_t kLongestSide = 1 << 24;  // Keeps a row's sum within 32 bits.

py::list patches(const py::array_t<uint8_t>& soft, uint8_t threshold, int least_area, int gap) {
  if (soft.ndim() != 2 || (soft.shape(1) > 1 && soft.size() && soft.strides(1) != 1)) {
    throw py::value_error("the mask must have two dimensions and contiguous rows");
  }
  if (soft.shape(0) > kLongestSide || soft.shape(1) > kLongestSide || gap < 0 || gap > kLongestSide) {
    throw py::value_error("the mask's sides and the gap must be from 0 to 2^24");
  }
  const edge::impact::Mask mask{soft.data(), static_cast<int>(soft.shape(1)), static_cast<int>(soft.shape(0)),
                                soft.strides(0)};
  std::vector<edge::impact::Patch> found;
  {
    py::gil_scoped_release unlocked;
    found = edge::impact::find_patches(mask, threshold, least_area, gap);
  }
  const auto as_tuple = [](auto... values) { return py::make_tuple(values...); };
  py::list result;
  for (const auto& patch : found) {
    result.append(py::make_tuple(std::apply(as_tuple, patch.box), patch.area, patch.mean, patch.peak,
                                 std::apply(as_tuple, patch.turned)));
  }
  return result;
}

}  // namespace

PYBIND11_MODULE(_impact, module) {
  module.def("patches", &patches, py::arg("soft").noconvert(), py::arg("threshold"), py::arg("least_area"),
             py::arg("gap"));
}
