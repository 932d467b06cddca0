// Learns how echoes fade with range, so that plain seabed reads 1 at every range.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "imaging/sonar/block.h"

namespace edge::sonar {

constexpr int kBlocksAhead = 4;

// `bottoms` are the cells of each ping's first return.
class RangeGain {
 public:
  void learn(Block block, const float* bottoms);
  // Writes each cell's gain, for the oldest block that was learned and has not had its own.
  void write(const float* bottoms, Cells<float> gain);
  int waiting() const { return waiting_; }

  static constexpr int kBins = 40;
  using Curve = std::array<float, kBins>;

 private:
  // A block's log amplitude by side: one level, and the shape from the first return outwards. NaN if silent.
  struct Profile {
    int width;
    float level[2];
    Curve shape[2];
  };

  std::deque<Profile> profiles_;
  int waiting_ = 0;
  std::optional<std::array<Curve, 2>> last_curves_;
};

}  // namespace edge::sonar
