// What the bindings share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;
using namespace py::literals;

// With noconvert(), another type or stride is a TypeError rather than a silent copy.
template <typename T>
using Dense = py::array_t<T, py::array::c_style>;

inline void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}
