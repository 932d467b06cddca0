#include "imaging/rings/glance.h"

#include <numeric>

namespace edge::rings {
namespace {

constexpr int kSamplesPerSector = 4;

// The shares of the blob's contrast along a circle.
struct Circle {
  float inks[kMostSectors * kSamplesPerSector];
  int count;

  Circle(const Level& level, const Blob& blob, float radii, int samples) : count(samples) {
    sample_circle(level, blob.outline.enlarged(1 / level.scale), radii, count, inks);
    const float gain = 1 / blob.contrast;
    for (int i = 0; i < count; ++i) inks[i] = (inks[i] - blob.ground) * gain;
  }

  float lowest() const { return *std::min_element(inks, inks + count); }
  float highest() const { return *std::max_element(inks, inks + count); }
  float deviation() const {
    const float mean = std::accumulate(inks, inks + count, 0.0f) / count;
    const auto add = [mean](float sum, float ink) { return sum + std::abs(ink - mean); };
    return std::accumulate(inks, inks + count, 0.0f, add) / count;
  }
};

// Blur fills the gap round a small dot, which spoils its size and its ground. The ring shows both better.
Blob resized(const Level& level, const Blob& blob, const Layout& layout) {
  float size = 1, best = 0;
  for (const float tried : {0.95f, 1.08f, 1.22f}) {
    const float deviation = Circle(level, blob, tried * (layout.inner + layout.outer) / 2, 20).deviation();
    if (deviation > best) best = deviation, size = tried;
  }
  Circle rim(level, blob, size * (layout.outer + 0.7f), 12);
  std::nth_element(rim.inks, rim.inks + 6, rim.inks + 12);
  const float below = std::clamp(rim.inks[6], -1.0f, 0.0f);
  const Ellipse& e = blob.outline;
  return {{e.x, e.y, size * e.xx, size * e.xy, size * e.yy},
          blob.ground + below * blob.contrast,
          (1 - below) * blob.contrast};
}

}  // namespace

float promise(const Level& level, const Blob& blob, const Layout& layout) {
  // All makers' rings cover this radius.
  const Circle ring(level, blob, std::clamp(2.75f, layout.inner + 0.15f, layout.outer - 0.15f), 20);
  if (ring.highest() < 0.3f || ring.highest() > 1.8f || ring.lowest() < -0.5f) return 0;
  // A sticker may end before the far circle. The near one alone would flatter a string of beads.
  const float far = Circle(level, blob, std::max(layout.outer + 1, 4.7f), 16).deviation();
  if (far < 0.3f) return ring.deviation() - far;
  return ring.deviation() - std::min(far, Circle(level, blob, layout.outer + 0.5f, 16).deviation() + 0.05f);
}

bool stands_alone(const Level& level, const Blob& blob) {
  for (const float radii : {2.5f, 3.5f, 5.0f}) {
    if (Circle(level, blob, radii, 20).deviation() > 0.045f) return false;
  }
  return true;
}

std::optional<Target> glance(const Level& level, const Blob& seen, const Layout& layout, bool is_blurred) {
  const Blob blob = is_blurred ? resized(level, seen, layout) : seen;
  const float middle = (layout.inner + layout.outer) / 2;
  const Circle coarse(level, blob, middle, 2 * layout.sectors);
  const float highest = coarse.highest(), lowest = coarse.lowest();
  const float cut = is_blurred ? (lowest + highest) / 2 : 0.5f;
  if (highest < (is_blurred ? 0.3f : 0.5f) || highest > 1.9f || lowest < -0.5f) return {};
  // A full ring is read only where it is sharp.
  if (is_blurred && lowest > 0.7f) return {};
  // An arc ends at the ring's outer edge, where most clutter goes on.
  const auto spills = [&](float beyond) {
    return Circle(level, blob, layout.outer + beyond, 16).deviation() >
           std::max(0.9f * coarse.deviation(), 0.1f);
  };
  if (spills(0.3f) && spills(0.8f)) return {};

  const Circle ring(level, blob, middle, layout.sectors * kSamplesPerSector);
  float best = -1;
  int start = 0;
  uint32_t bits = 0;
  for (int offset = 0; offset < kSamplesPerSector; ++offset) {
    float clarity = 0;
    uint32_t inked = 0;
    for (int k = 0, at = offset; k < layout.sectors; ++k) {
      float excess = 0;
      for (int i = 0; i < kSamplesPerSector; ++i, at = at + 1 < ring.count ? at + 1 : 0)
        excess += ring.inks[at] - cut;
      clarity += excess * excess, inked |= uint32_t{excess > 0} << k;
    }
    if (clarity > best) best = clarity, start = offset, bits = inked;
  }
  if (!bits) return {};
  return Target::from_blob(blob, layout, (start - 0.5f) * 2 * kPi / ring.count, bits);
}

}  // namespace edge::rings
