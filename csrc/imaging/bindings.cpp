#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>

#include "imaging/cells.h"
#include "imaging/waterfall.h"

namespace py = pybind11;
using namespace py::literals;

namespace {

// With noconvert(), another type or stride is a TypeError rather than a silent copy.
template <typename T>
using Dense = py::array_t<T, py::array::c_style>;

constexpr int64_t kMaxSide = 1 << 20;

void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

void require_span(double start, double end) {
  require(std::isfinite(start) && std::isfinite(end) && end - start > 1e-9, "the span must be positive");
}

void rebin_ping(const Dense<float>& samples, double start, double end, Dense<float> cells) {
  require(samples.ndim() == 1 && cells.ndim() == 1, "samples and cells must be vectors");
  require_span(start, end);
  edge::rebin_ping(samples.data(), samples.size(), start, end, cells.mutable_data(), cells.size());
}

Dense<uint8_t> rebin_track(const Dense<float>& pings, const Dense<double>& edges, int64_t rows) {
  require(pings.ndim() == 3, "pings must be [ping][side][cell]");
  require(edges.ndim() == 1 && edges.size() == pings.shape(0) + 1, "edges must be one more than pings");
  require(rows >= 0 && rows <= kMaxSide, "rows is out of range");
  Dense<uint8_t> out({py::ssize_t(rows), pings.shape(1), pings.shape(2)});
  edge::rebin_track(pings.data(), edges.data(), pings.shape(0), pings.shape(1) * pings.shape(2),
                    out.mutable_data(), rows);
  return out;
}

Dense<uint8_t> level_samples(const Dense<float>& samples, double start, double end,
                             const Dense<float>& gain) {
  require(samples.ndim() == 1 && gain.ndim() == 1 && gain.size() > 0, "samples and gain must be vectors");
  require_span(start, end);
  Dense<uint8_t> out(samples.size());
  edge::level_samples(samples.data(), samples.size(), start, end, gain.data(), gain.size(),
                      out.mutable_data());
  return out;
}

Dense<uint8_t> stitch_window(const std::vector<Dense<uint8_t>>& levels, int64_t first_row, int64_t top,
                             int64_t left, int64_t factor, int64_t side_rows, int64_t width) {
  constexpr int64_t kMaxRow = int64_t{1} << 48;
  require(factor >= 1 && factor <= 16, "factor must be 1 to 16");
  require(side_rows > 0 && side_rows <= 8192 && width > 0 && width <= 8192, "the window is out of range");
  require(left >= 0 && left <= kMaxSide && top >= 0 && top < kMaxRow && first_row >= 0 && first_row < kMaxRow,
          "the place is out of range");
  std::vector<edge::Strip> strips;
  for (const auto& strip : levels) {
    require(strip.ndim() == 3 && strip.shape(1) == 2, "a strip must be [row][2][cell]");
    strips.push_back({strip.data(), first_row, strip.shape(0), strip.shape(2)});
    first_row += strip.shape(0);
  }
  Dense<uint8_t> window({2 * side_rows, width});
  uint8_t* pixels = window.mutable_data();
  {
    py::gil_scoped_release unlocked;
    edge::stitch_window(strips, top, left, factor, side_rows, width, pixels);
  }
  return window;
}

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
  m.attr("SEABED_LEVEL") = edge::kSeabedLevel;
  m.attr("CENTRE_REACH") = edge::kCentreReach;
  m.def("propose", &propose, "logits"_a, "geometry"_a, "anchors"_a, "strides"_a, "min_logit"_a);
  m.def("rebin_ping", &rebin_ping, "samples"_a.noconvert(), "start"_a, "end"_a, "cells"_a.noconvert());
  m.def("rebin_track", &rebin_track, "pings"_a.noconvert(), "edges"_a.noconvert(), "rows"_a);
  m.def("level_samples", &level_samples, "samples"_a.noconvert(), "start"_a, "end"_a, "gain"_a.noconvert());
  m.def("stitch_window", &stitch_window, "strips"_a.noconvert(), "first_row"_a, "top"_a, "left"_a, "factor"_a,
        "side_rows"_a, "width"_a);
}
