#include "imaging/rings/survey.h"

#include "imaging/rings/glance.h"

namespace edge::rings {
namespace {

constexpr float kLeastPromise = 0.05f;

}  // namespace

Survey::Survey(Pyramid pyramid, const Layout& layout)
    : pyramid_(std::move(pyramid)), layout_(layout), blobs_(find_blobs(pyramid_)), claims_(blobs_.size()) {}

template <typename Visit>
void Survey::for_blobs_within(const Ellipse& ellipse, float radii, Visit visit) const {
  const float reach = radii * ellipse.major();
  const auto is_above = [&](const Blob& blob) { return blob.outline.y < ellipse.y - reach; };
  size_t i = std::partition_point(blobs_.begin(), blobs_.end(), is_above) - blobs_.begin();
  for (; i < blobs_.size() && blobs_[i].outline.y <= ellipse.y + reach; ++i) {
    const Ellipse& other = blobs_[i].outline;
    if (std::abs(other.x - ellipse.x) <= reach && ellipse.radii_to(other.x, other.y) <= radii) visit(i);
  }
}

void Survey::claim(const Reading& reading) {
  if (reading.verdict == Verdict::kMisfit) return;
  const Claim claim = reading.verdict == Verdict::kClear ? kTaken : kDoubted;
  for_blobs_within(reading.outline(), layout_.outer,
                   [&](size_t i) { claims_[i] = std::max(claims_[i], claim); });
}

bool Survey::is_claimed(const Reading& reading) const {
  bool taken = false;
  for_blobs_within(reading.outline(), 1.3f, [&](size_t i) { taken |= claims_[i] == kTaken; });
  return taken;
}

std::vector<Reading> Survey::read() {
  // Dots come before their own ring's segments, which are then not read at all.
  std::vector<std::pair<float, size_t>> order;
  for (size_t i = 0; i < blobs_.size(); ++i) {
    order.emplace_back(-promise(reading_level(pyramid_, blobs_[i]), blobs_[i], layout_), i);
  }
  std::sort(order.begin(), order.end());
  std::vector<Reading> readings;
  for (const auto& [doubt, i] : order) {
    // Specks come in thousands, and three beads of a string look like a target to all but a fit.
    const bool is_speck = blobs_[i].outline.minor() < 2 && std::abs(blobs_[i].contrast) < kWhite / 5;
    if (claims_[i] == kTaken || (is_speck && -doubt < 2 * kLeastPromise)) continue;
    const Reading reading = read_ring(pyramid_, blobs_[i], layout_);
    if (reading.verdict == Verdict::kMisfit ? -doubt < kLeastPromise : is_claimed(reading)) continue;
    claim(reading);
    readings.push_back(reading);
  }
  const auto is_part = [&](const Reading& r) { return r.verdict != Verdict::kClear && is_claimed(r); };
  readings.erase(std::remove_if(readings.begin(), readings.end(), is_part), readings.end());
  return readings;
}

Reading Survey::reread(const Reading& reading, const Layout& layout) const {
  return read_ring(pyramid_, reading.blob, layout);
}

std::optional<Reading> Survey::confirm(const Reading& seen, int scale, int left, int top) {
  if (seen.verdict == Verdict::kMisfit) return {};
  Reading start = seen;
  start.target = seen.target.enlarged(1.0f / scale);
  start.target.p[kX] += left, start.target.p[kY] += top;
  if (is_claimed(start)) return {};
  const Reading reading = confirm_ring(pyramid_, start.target, seen.verdict == Verdict::kClear, layout_);
  if (reading.verdict != Verdict::kClear || is_claimed(reading)) return {};
  // Its dot may have been no blob, and must be one to be claimed.
  const auto is_above = [&](const Blob& blob) { return blob.outline.y < reading.blob.outline.y; };
  const auto place = std::partition_point(blobs_.begin(), blobs_.end(), is_above);
  claims_.insert(claims_.begin() + (place - blobs_.begin()), kTaken);
  blobs_.insert(place, reading.blob);
  claim(reading);
  return reading;
}

std::vector<Reading> Survey::dots() const {
  std::vector<Reading> dots;
  for (size_t i = 0; i < blobs_.size(); ++i) {
    if (claims_[i] != kFree) continue;
    const std::optional<Reading> dot = read_dot(pyramid_, blobs_[i]);
    if (dot) dots.push_back(*dot);
  }
  // A dot's own sticker is a disc too, and so is a point at its centre. Of such a nest, one is kept.
  std::stable_sort(dots.begin(), dots.end(), [](auto& a, auto& b) { return a.sigma < b.sigma; });
  std::vector<bool> nested(blobs_.size());
  std::vector<Reading> kept;
  for (const Reading& dot : dots) {
    bool repeated = false;
    for_blobs_within(dot.outline(), 0.5f, [&](size_t i) { repeated |= nested[i]; });
    if (repeated) continue;
    for_blobs_within(dot.outline(), 1, [&](size_t i) { nested[i] = true; });
    kept.push_back(dot);
  }
  return kept;
}

}  // namespace edge::rings
