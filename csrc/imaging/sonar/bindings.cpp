// edge._sonar. See edge/_sonar.pyi.
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>

#include "imaging/arrays.h"
#include "imaging/sonar/bottom.h"
#include "imaging/sonar/gain.h"
#include "imaging/sonar/mending.h"
#include "imaging/sonar/waterfall.h"

namespace sonar = edge::sonar;

namespace {

constexpr int64_t kMaxSide = 1 << 20;

void require_span(double start, double end) {
  require(std::isfinite(start) && std::isfinite(end) && end - start > 1e-9, "the span must be positive");
}

Dense<float> rebin_pings(const std::vector<std::tuple<Dense<float>, double, double>>& traces, int width) {
  require(width > 0 && width <= kMaxSide, "width is out of range");
  Dense<float> cells({static_cast<py::ssize_t>(traces.size()), py::ssize_t{width}});
  std::optional<sonar::Rebinning> rebinning;
  float* row = cells.mutable_data();
  for (const auto& [samples, start, end] : traces) {
    require(samples.ndim() == 1 && samples.size() <= INT32_MAX / 2, "samples must be a vector");
    require_span(start, end);
    if (!samples.size()) {
      std::fill_n(row, width, 0);
    } else {
      if (!rebinning || !rebinning->suits(samples.size(), start, end))
        rebinning.emplace(samples.size(), start, end, width);
      rebinning->apply(samples.data(), row);
    }
    row += width;
  }
  return cells;
}

Dense<uint8_t> rebin_track(const Dense<float>& pings, const Dense<double>& edges, int64_t rows) {
  require(pings.ndim() == 3, "pings must be [ping][side][cell]");
  require(edges.ndim() == 1 && edges.size() == pings.shape(0) + 1, "edges must be one more than pings");
  require(rows >= 0 && rows <= kMaxSide, "rows is out of range");
  Dense<uint8_t> out({py::ssize_t(rows), pings.shape(1), pings.shape(2)});
  sonar::rebin_track(pings.data(), edges.data(), pings.shape(0), pings.shape(1) * pings.shape(2),
                     out.mutable_data(), rows);
  return out;
}

Dense<uint8_t> level_samples(const Dense<float>& samples, double start, double end,
                             const Dense<float>& gain) {
  require(samples.ndim() == 1 && gain.ndim() == 1 && gain.size() > 0, "samples and gain must be vectors");
  require_span(start, end);
  Dense<uint8_t> out(samples.size());
  sonar::level_samples(samples.data(), samples.size(), start, end, gain.data(), gain.size(),
                       out.mutable_data());
  return out;
}

Dense<uint8_t> stitch_window(const std::vector<Dense<uint8_t>>& levels, int64_t first_row, int64_t top,
                             int64_t left, int64_t factor, int64_t side_rows, int64_t width) {
  constexpr int64_t kMaxRow = int64_t{1} << 48;
  require(factor == 1 || factor == 4, "factor must be 1 or 4");
  require(side_rows > 0 && side_rows <= 8192 && width > 0 && width <= 8192, "the window is out of range");
  require(left >= 0 && left <= kMaxSide && top >= 0 && top < kMaxRow && first_row >= 0 && first_row < kMaxRow,
          "the place is out of range");
  std::vector<sonar::Strip> strips;
  for (const auto& strip : levels) {
    require(strip.ndim() == 3 && strip.shape(1) == 2, "a strip must be [row][2][cell]");
    strips.push_back({strip.data(), first_row, strip.shape(0), strip.shape(2)});
    first_row += strip.shape(0);
  }
  Dense<uint8_t> window({2 * side_rows, width});
  uint8_t* pixels = window.mutable_data();
  {
    py::gil_scoped_release unlocked;
    (factor == 1 ? sonar::stitch_window<1> : sonar::stitch_window<4>)(strips, top, left, side_rows, width,
                                                                      pixels);
  }
  return window;
}

sonar::Block as_block(const Dense<float>& cells) {
  require(cells.ndim() == 3 && cells.shape(1) == 2 && cells.size() > 0 && cells.shape(0) <= kMaxSide &&
              cells.shape(2) <= kMaxSide,
          "a block must be [ping][2][cell]");
  return {cells.data(), static_cast<int>(cells.shape(0)), static_cast<int>(cells.shape(2))};
}

const float* as_bottoms(const Dense<float>& bottoms, sonar::Block block) {
  require(bottoms.size() == block.pings, "each ping needs a bottom");
  return bottoms.data();
}

std::vector<double> follow(sonar::BottomPath& path, const Dense<float>& cells, int first) {
  require(first >= 0, "the first cell is out of range");
  return path.follow(as_block(cells), first);
}

void learn(sonar::RangeGain& gain, const Dense<float>& cells, const Dense<float>& bottoms) {
  require(gain.waiting() <= 2 * sonar::kBlocksAhead, "too many blocks wait for their gain");
  gain.learn(as_block(cells), as_bottoms(bottoms, as_block(cells)));
}

Dense<float> next_gain(sonar::RangeGain& gain, const Dense<float>& cells, const Dense<float>& bottoms) {
  require(gain.waiting() > 0, "the block has not been learned");
  const sonar::Block block = as_block(cells);
  Dense<float> out({block.pings, 2, block.width});
  gain.write(as_bottoms(bottoms, block), {out.mutable_data(), block.pings, block.width});
  return out;
}

Dense<float> mend(Dense<float> ratios) {
  const sonar::Block block = as_block(ratios);
  const sonar::Cells<float> cells = {ratios.mutable_data(), block.pings, block.width};
  Dense<float> factors({block.pings, 2});
  sonar::remove_stripes(cells, factors.mutable_data());
  sonar::fill_holes(cells);
  return factors;
}

}  // namespace

PYBIND11_MODULE(_sonar, m) {
  m.attr("SEABED_LEVEL") = sonar::kSeabedLevel;
  m.attr("SAME_RANGE") = sonar::kSameRange;
  m.attr("GROUP_PINGS") = sonar::kGroupPings;
  m.attr("BLOCKS_AHEAD") = sonar::kBlocksAhead;
  py::class_<sonar::BottomPath>(m, "BottomPath").def(py::init()).def("follow", &follow);
  py::class_<sonar::RangeGain>(m, "RangeGain").def(py::init()).def("learn", &learn).def("next", &next_gain);
  m.def("mend", &mend, "ratios"_a.noconvert());
  m.def("rebin_pings", &rebin_pings, "traces"_a.noconvert(), "width"_a);
  m.def("rebin_track", &rebin_track, "pings"_a.noconvert(), "edges"_a.noconvert(), "rows"_a);
  m.def("level_samples", &level_samples, "samples"_a.noconvert(), "start"_a, "end"_a, "gain"_a.noconvert());
  m.def("stitch_window", &stitch_window, "strips"_a.noconvert(), "first_row"_a, "top"_a, "left"_a, "factor"_a,
        "side_rows"_a, "width"_a);
}
