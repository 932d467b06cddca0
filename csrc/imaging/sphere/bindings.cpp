#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>
#include <tuple>

#include "groups.h"
#include "outline.h"

namespace py = pybind11;
using namespace edge::sphere;

using Table = py::array_t<double, py::array::c_style>;

PYBIND11_MODULE(_sphere, module) {
  module.def("group", [](const Table& boxes, const Table& logits, double gain, double min_score) {
    if (boxes.ndim() != 2 || boxes.shape(1) != 4 || logits.ndim() != 2 || logits.shape(0) != boxes.shape(0))
      throw py::value_error("each box needs a row of logits");
    return group(boxes.data(), logits.data(), logits.shape(0), logits.shape(1), gain, min_score);
  });
  module.def(
      "fit_outline",
      [](const py::array_t<uint8_t, py::array::c_style>& image, double x, double y, double radius,
         const std::array<double, 4>& shape, double max_stretch) {
        if (image.ndim() != 3 || image.shape(2) != 3) throw py::value_error("the image must be BGR");
        if (!(std::abs(x) < 1e6 && std::abs(y) < 1e6 && radius >= 0.5 && radius < 1e6)) {
          throw py::value_error("the circle is out of range");
        }
        if (!(max_stretch >= 0 && max_stretch <= 0.5)) throw py::value_error("max_stretch is out of range");
        const Picture picture{image.data(), int(image.shape(0)), int(image.shape(1))};
        py::gil_scoped_release unlocked;
        const Outline outline = fit_outline(picture, {x, y, radius, shape, max_stretch});
        return std::tuple(outline.x, outline.y, outline.radius, outline.support);
      },
      py::arg("image").noconvert(), py::arg("x"), py::arg("y"), py::arg("radius"), py::arg("shape"),
      py::arg("max_stretch"));
}
