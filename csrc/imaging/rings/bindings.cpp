#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "imaging/rings/survey.h"

namespace py = pybind11;
using namespace py::literals;

namespace edge::rings {
namespace {

using LayoutTuple = std::tuple<int, float, float>;

Layout checked(const LayoutTuple& given) {
  const auto [sectors, inner, outer] = given;
  if (!(sectors >= 4 && sectors <= kMostSectors && inner > 1 && outer > inner + 0.3f && outer <= 8)) {
    throw py::value_error("the layout is out of range");
  }
  return {sectors, inner, outer};
}

template <typename Grey>
Survey make_survey(const py::array_t<Grey, py::array::c_style>& grey, const LayoutTuple& given) {
  const auto fits = [&](int axis) {
    return grey.shape(axis) >= Pyramid::kLeastSide && grey.shape(axis) < 1 << 28;
  };
  if (grey.ndim() != 2 || !fits(0) || !fits(1))
    throw py::value_error("the picture must be grey and at least 8x8");
  const Layout layout = checked(given);
  py::gil_scoped_release unlocked;
  return Survey(Pyramid(grey.data(), grey.shape(1), grey.shape(0)), layout);
}

}  // namespace

PYBIND11_MODULE(_rings, m) {
  const auto unlocked = py::call_guard<py::gil_scoped_release>();
  m.attr("LEAST_SIDE") = Pyramid::kLeastSide;
  py::class_<Reading>(m, "Reading")
      .def_readonly("code", &Reading::code)
      .def_readonly("margin", &Reading::margin)
      .def_readonly("sigma", &Reading::sigma)
      .def_property_readonly("is_clear", [](const Reading& r) { return r.verdict == Verdict::kClear; })
      .def_property_readonly("is_misfit", [](const Reading& r) { return r.verdict == Verdict::kMisfit; })
      .def_property_readonly("residual", [](const Reading& r) { return r.evidence.residual; })
      .def_property_readonly("end_error", [](const Reading& r) { return r.evidence.end_error; })
      .def_property_readonly("centre",
                             [](const Reading& r) { return std::pair(r.target.p[kX], r.target.p[kY]); })
      .def_property_readonly("outline", [](const Reading& r) {
        const Ellipse e = r.outline();
        return std::tuple(e.x, e.y, e.major(), e.minor(), e.angle());
      });
  py::class_<Survey>(m, "Survey")
      .def(py::init(&make_survey<uint8_t>), "grey"_a.noconvert(), "layout"_a)
      .def(py::init(&make_survey<uint16_t>), "grey"_a.noconvert(), "layout"_a)
      .def("read", &Survey::read, unlocked)
      .def("reread",
           [](const Survey& s, const Reading& r, const LayoutTuple& l) { return s.reread(r, checked(l)); })
      .def("confirm", &Survey::confirm)
      .def("is_claimed", &Survey::is_claimed)
      .def("dots", &Survey::dots, unlocked);
}

}  // namespace edge::rings
