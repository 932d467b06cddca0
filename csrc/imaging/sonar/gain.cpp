#include "imaging/sonar/gain.h"

#include <algorithm>
#include <vector>

namespace edge::sonar {
namespace {

constexpr int kBins = RangeGain::kBins;
constexpr int kBlocksBehind = 20;  // Long enough that a wreck and its shadow are outvoted.

// The bins crowd towards the first return: a cell's place among them goes with the root of its distance.
class Bins {
 public:
  Bins(float bottom, int width)
      : bottom_(bottom > 0 ? std::min(bottom, 0.9f * width) : 0), span_(width - bottom_), width_(width) {}

  // The first cell whose middle lies at this place or beyond.
  int cell_at(float place) const {
    const float share = place / kBins;
    return std::min(static_cast<int>(bottom_ + share * share * span_ + 0.4999f), width_);
  }
  float place_of(int cell) const { return kBins * std::sqrt(std::abs(cell + 0.5f - bottom_) * (1 / span_)); }

 private:
  float bottom_, span_;
  int width_;
};

// The upper median of those that are not NaN, or `otherwise`.
float median(std::vector<float>& values, float otherwise) {
  const auto end =
      std::remove_if(values.begin(), values.end(), [](float value) { return std::isnan(value); });
  if (end == values.begin()) return otherwise;
  const auto middle = values.begin() + (end - values.begin()) / 2;
  std::nth_element(values.begin(), middle, end);
  return *middle;
}

// Bins in which nothing was heard are filled from their neighbours.
RangeGain::Curve log_means(const double* sums, const int* counts) {
  RangeGain::Curve logs;
  logs.fill(NAN);
  int before = -1;
  for (int bin = 0; bin < kBins; ++bin) {
    if (!counts[bin]) continue;
    const float here = std::log(sums[bin] / counts[bin]), earlier = before < 0 ? here : logs[before];
    for (int gap = before + 1; gap < bin; ++gap)
      logs[gap] = earlier + (here - earlier) * (gap - before) / (bin - before);
    std::fill(logs.begin() + bin, logs.end(), here);
    before = bin;
  }
  return logs;
}

}  // namespace

void RangeGain::learn(Block block, const float* bottoms) {
  double sums[2][kBins] = {};
  int counts[2][kBins] = {};
  for (int ping = 0; ping < block.pings; ++ping) {
    const Bins bins(bottoms[ping], block.width);
    const float *port = block.row(ping, 0), *starboard = block.row(ping, 1);
    for (int bin = 0, x = bins.cell_at(0); bin < kBins; ++bin) {
      for (const int end = bins.cell_at(bin + 1); x < end; ++x) {
        sums[0][bin] += port[x], counts[0][bin] += port[x] > 0;
        sums[1][bin] += starboard[x], counts[1][bin] += starboard[x] > 0;
      }
    }
  }
  Profile& profile = profiles_.emplace_back();
  profile.width = block.width;
  for (int side = 0; side < 2; ++side) {
    Curve& shape = profile.shape[side] = log_means(sums[side], counts[side]);
    // Shadows fall outwards, so the near half tells the level best.
    std::vector<float> near(shape.begin(), shape.begin() + kBins / 2);
    profile.level[side] = median(near, NAN);
    for (float& value : shape) value -= profile.level[side];
  }
  if (profiles_.size() > kBlocksBehind + kBlocksAhead + 1) profiles_.pop_front();
  ++waiting_;
}

void RangeGain::write(const float* bottoms, Cells<float> gain) {
  const int count = profiles_.size(), here = count - waiting_--;
  std::vector<const Profile*> alike, near;
  for (int index = 0; index < count; ++index) {
    if (!same_range(profiles_[index].width, gain.width)) continue;
    alike.push_back(&profiles_[index]);
    if (std::abs(index - here) <= kBlocksAhead) near.push_back(alike.back());
  }
  std::vector<float> values;
  const auto usual = [&](const std::vector<const Profile*>& among, auto value_of) {
    values.resize(among.size());
    std::transform(among.begin(), among.end(), values.begin(), value_of);
    return median(values, 0);
  };
  std::array<Curve, 2> curves;
  for (int side = 0; side < 2; ++side) {
    const float level = usual(near, [&](const Profile* profile) { return profile->level[side]; });
    for (int bin = 0; bin < kBins; ++bin)
      curves[side][bin] =
          std::exp(-level - usual(alike, [&](const Profile* profile) { return profile->shape[side][bin]; }));
  }
  // Fade from the last block's curves, or the blocks would show as bands.
  const std::array<Curve, 2> earlier = alike.size() == 1 ? curves : last_curves_.value_or(curves);
  last_curves_ = curves;

  std::vector<float> places(gain.width);
  for (int ping = 0; ping < gain.pings; ++ping) {
    const Bins bins(bottoms[ping], gain.width);
    for (int x = 0; x < gain.width; ++x) places[x] = bins.place_of(x) - 0.5f;
    const float fade = (ping + 1.0f) / gain.pings;
    for (int side = 0; side < 2; ++side) {
      Curve curve;
      for (int bin = 0; bin < kBins; ++bin)
        curve[bin] = earlier[side][bin] + fade * (curves[side][bin] - earlier[side][bin]);
      float* out = gain.row(ping, side);
      // The water column takes the gain of seabed a little way out, so that it stays dark.
      std::fill(out, out + bins.cell_at(0), curve[kBins / 4]);
      int x = bins.cell_at(0.5f);
      std::fill(out + bins.cell_at(0), out + x, curve[0]);
      for (int bin = 0; bin + 1 < kBins; ++bin) {
        const float start = curve[bin], rise = curve[bin + 1] - start;
        for (const int end = bins.cell_at(bin + 1.5f); x < end; ++x)
          out[x] = start + (places[x] - bin) * rise;
      }
      std::fill(out + x, out + gain.width, curve.back());
    }
  }
}

}  // namespace edge::sonar
