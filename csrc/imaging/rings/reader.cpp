#include "imaging/rings/reader.h"

#include "imaging/rings/glance.h"

namespace edge::rings {
namespace {

// The least minor radius of the dot, in pixels, on the levels where a ring is read and where it is centred.
constexpr float kReadingRadius = 3.2f, kCentringRadius = 9;
// Below this, every target is blurred.
constexpr float kSmallRadius = 3;
// A dot that is centred to this many pixels has nothing to gain from its ring.
constexpr float kFineSigma = 0.004f, kChanceSigmas = 1.8f;

float focal_guess(const Pyramid& pyramid) {
  return 0.7f * std::max({pyramid.levels[0].width, pyramid.levels[0].height, 500});
}

uint32_t smallest_rotation(uint32_t bits, int sectors) {
  uint32_t code = 0, least = ~0u;
  for (int k = 0; k < 2 * sectors; ++k) {
    code = (code << 1 | (bits >> k % sectors & 1)) & ((1u << sectors) - 1);
    if (k >= sectors) least = std::min(least, code);
  }
  return least;
}

// Every sector must show at least its inner half.
bool in_view(const Pyramid& pyramid, const Ellipse& dot, float radii) {
  const float across = radii * length(dot.xx, dot.xy), down = radii * length(dot.xy, dot.yy);
  const Level& picture = pyramid.levels[0];
  return dot.x - across > -0.5f && dot.x + across < picture.width - 0.5f && dot.y - down > -0.5f &&
         dot.y + down < picture.height - 0.5f;
}

// The fewer independent greys a target has, the more easily clutter or another code imitates them.
bool fits_closely(const Pyramid& pyramid, const Reading& reading, const Layout& layout,
                  bool vouched = false) {
  const Evidence& evidence = reading.evidence;
  const float noise = pyramid.noise / reading_level(pyramid, reading.blob).scale;
  const bool only_noise = evidence.residual * std::abs(reading.target.p[kContrast]) < 1.2f * noise;
  const float wealth = std::sqrt(evidence.cells / 50);
  float limit = only_noise ? std::clamp(0.2f * wealth, 0.2f, 0.35f) : std::clamp(0.11f * wealth, 0.1f, 0.24f);
  // The model of blur is rough for a small target seen nearly edge-on, so there a second witness counts.
  const Ellipse dot = reading.target.dot();
  if (vouched && dot.minor() < 0.37f * dot.major()) limit = std::max(limit, 0.22f);
  // A dot with one sector is hardly more than a colon, and one with all of them than a washer.
  const bool is_plain = reading.code == 1 || reading.code == (1u << layout.sectors) - 1;
  if (is_plain && dot.minor() < kSmallRadius) return false;
  return evidence.residual < (is_plain ? 0.6f : 1) * limit * evidence.signal;
}

Verdict judge(const Pyramid& pyramid, const Reading& reading, const Layout& layout, bool vouched) {
  const Evidence& evidence = reading.evidence;
  const auto& p = reading.target.p;
  const float middle = (layout.inner + layout.outer) / 2;
  const bool radii_agree =
      std::abs(p[kInner] / layout.inner - 1) < 0.08f && std::abs(p[kOuter] / layout.outer - 1) < 0.08f;
  if (evidence.residual > 0.35f * evidence.signal || !reading.code || !radii_agree) return Verdict::kMisfit;
  // Where a shadow takes most of the contrast, ink cannot be told from ground.
  const bool lit = length(p[kContrastU], p[kContrastV]) * middle < 0.65f * std::abs(p[kContrast]);
  const bool whole = evidence.bare_flaw < 0.1f && evidence.bare_step < 0.1f && evidence.spill < 0.17f &&
                     evidence.ink_flaw < 0.2f && evidence.end_error < 0.08f &&
                     in_view(pyramid, reading.target.dot(), middle);
  const bool sure = reading.margin > 0.5f && evidence.certainty > 5.5f;
  return lit && whole && sure && fits_closely(pyramid, reading, layout, vouched) ? Verdict::kClear
                                                                                 : Verdict::kUnclear;
}

// Fits the shape and reads the sectors in turn, until they agree.
// `vouched` says that the start was itself a clear reading, of an enlargement.
Reading fit_and_read(const Pyramid& pyramid, const Blob& blob, const Target& start, const Layout& layout,
                     bool vouched = false) {
  Reading reading{Verdict::kMisfit, blob};
  Fit fit(reading_level(pyramid, blob), layout, start, focal_guess(pyramid));
  if (!fit.refine(1, 0) || fit.misfit() > 1.1f || !fit.refine(1, 0) || fit.misfit() > 0.6f) return reading;
  for (int round = 0; round < 3; ++round) {
    if (!fit.refine(4, 0.04f) || fit.misfit() > 0.45f) return reading;
    reading.target = fit.target(), reading.evidence = fit.weigh(), reading.margin = 1;
    uint32_t bits = 0;
    for (int k = 0; k < layout.sectors; ++k) {
      const float ink = reading.evidence.ink[k];
      bits |= uint32_t{ink > 0.5f} << k;
      reading.margin = std::min(reading.margin, std::abs(2 * ink - 1));
    }
    if (bits == reading.target.bits) break;
    reading.margin = 0;
    fit.set_bits(bits);
  }
  if (reading.target.p[kContrast] * blob.contrast < 0) return reading;
  reading.code = smallest_rotation(reading.target.bits, layout.sectors);
  reading.verdict = judge(pyramid, reading, layout, vouched && reading.target.bits == start.bits);
  return reading;
}

// The dot marks the point, and no print has its ring quite true to it. Yet the ring's edges average noise
// away. So the dot's own centre counts only as far as the two differ by more than chance.
Reading centred(const Pyramid& pyramid, Reading reading, const Layout& layout) {
  if (reading.verdict != Verdict::kClear) return reading;
  const Ellipse outline = reading.target.dot();
  const Level& level = pyramid.level_for(outline.minor(), kCentringRadius);
  Target start = reading.target;
  // A finer level lacks the blur that halving adds.
  const float coarse = reading_level(pyramid, reading.blob).scale;
  const float added = (coarse * coarse - level.scale * level.scale) / 12;
  start.p[kBlur] = std::sqrt(std::max(start.p[kBlur] * start.p[kBlur] - added, 0.0f));

  std::optional<Fit> dot;
  if ((layout.inner - 1) * outline.minor() - 2 * start.p[kSpread] > 4 * start.p[kBlur] + 1.5f) {
    Target alone = start;
    alone.bits = 0, alone.p[kLeanU] = alone.p[kLeanV] = 0, alone.p[kX] = outline.x, alone.p[kY] = outline.y;
    dot.emplace(level, Layout{0, layout.inner, layout.outer}, alone, focal_guess(pyramid));
    if (!dot->refine(4, 0.01f)) dot.reset();
  }
  if (!dot || dot->centre_sigma() > kFineSigma * level.scale) {
    Fit whole(level, layout, start, focal_guess(pyramid), Fit::kNearEdges);
    if (!whole.refine(4, 0.05f)) return {Verdict::kMisfit, reading.blob};
    reading.target = whole.target(), reading.sigma = whole.centre_sigma();
  }
  if (!dot) return reading;
  const Ellipse ours = reading.target.dot(), its = dot->target().dot();
  const float sigma = dot->centre_sigma(), chance = kChanceSigmas * sigma;
  const float apart = std::max(length(its.x - ours.x, its.y - ours.y), chance);
  const float share = sigma > kFineSigma * level.scale ? 1 - chance * chance / (apart * apart) : 1;
  reading.target.p[kX] += share * (its.x - ours.x), reading.target.p[kY] += share * (its.y - ours.y);
  reading.sigma += share * (sigma - reading.sigma);
  return reading;
}

}  // namespace

const Level& reading_level(const Pyramid& pyramid, const Blob& blob) {
  return pyramid.level_for(blob.outline.minor(), kReadingRadius);
}

Reading read_ring(const Pyramid& pyramid, const Blob& blob, const Layout& layout) {
  const Level& level = reading_level(pyramid, blob);
  const bool is_small = blob.outline.minor() < kSmallRadius;
  Reading best{Verdict::kMisfit, blob};
  const auto attempt = [&](float spread, bool is_blurred) {
    Blob inked = blob;
    inked.outline.xx -= spread, inked.outline.yy -= spread;
    std::optional<Target> first = glance(level, inked, layout, is_blurred);
    if (!first) return;
    first->p[kSpread] = spread;
    if (is_blurred && !is_small) first->p[kBlur] = 0.4f * blob.outline.minor();
    const Reading reading = fit_and_read(pyramid, blob, *first, layout);
    if (reading.verdict > best.verdict) best = reading;
  };
  attempt(0, is_small);
  // Defocus, and exposure that swells or thins the ink, are rare enough to be tried last.
  if (best.verdict != Verdict::kClear && !is_small && promise(level, blob, layout) > 0.12f) {
    attempt(0, true);
    for (const float share : {0.2f, -0.25f}) {
      if (best.verdict != Verdict::kClear) attempt(share * blob.outline.minor(), false);
    }
  }
  return centred(pyramid, best, layout);
}

Reading confirm_ring(const Pyramid& pyramid, const Target& seen, bool was_clear, const Layout& layout) {
  constexpr int kAround = 16;
  const Ellipse dot = seen.dot();
  float around[kAround];
  sample_circle(pyramid.levels[0], dot, layout.outer + 0.8f, kAround, around);
  std::nth_element(around, around + kAround / 2, around + kAround);
  const float ground = around[kAround / 2];
  // Blur keeps a small dot from reaching its full contrast.
  const Blob blob{dot, ground, (pyramid.levels[0].at(dot.x, dot.y) - ground) * (1 + 0.4f / dot.minor())};
  if (!(blob.contrast * seen.p[kContrast] > 0)) return {Verdict::kMisfit, blob};
  Target start = Target::from_blob(blob, layout, 0, seen.bits);
  std::copy(seen.p.begin(), seen.p.begin() + kLeanU, start.p.begin());
  return centred(pyramid, fit_and_read(pyramid, blob, start, layout, was_clear), layout);
}

std::optional<Reading> read_dot(const Pyramid& pyramid, const Blob& blob) {
  constexpr Layout kNoRing{0, 2, 3};
  // Every small speck is round, so its shape proves nothing.
  if (blob.outline.minor() < kSmallRadius && !stands_alone(pyramid.levels[0], blob)) return {};
  Fit fit(pyramid.level_for(blob.outline.minor(), kCentringRadius), kNoRing,
          Target::from_blob(blob, kNoRing, 0, 0), focal_guess(pyramid));
  if (!fit.refine(8, 0.01f)) return {};
  Reading reading{Verdict::kClear, blob, fit.target(), fit.weigh(), 0, 0, fit.centre_sigma()};
  const Ellipse dot = reading.target.dot();
  const bool sharp = reading.target.p[kBlur] < 0.6f * dot.minor();
  if (!fits_closely(pyramid, reading, kNoRing) || !sharp || !in_view(pyramid, dot, 1.2f)) return {};
  return reading;
}

}  // namespace edge::rings
