#include "imaging/rings/shading.h"

namespace edge::rings {
namespace {

struct Mean {
  float sum = 0, weight = 0;

  void add(float value, float by = 1) { sum += by * value, weight += by * by; }
  float value() const { return weight > 0 ? sum / weight : 0; }
  // The part of it that noise of this size would hardly cause.
  float beyond(float noise) const {
    return weight > 0 ? std::abs(value()) - 3 * noise / std::sqrt(weight) : 0;
  }
  float differs(const Mean& other, float noise) const {
    if (!(weight > 0 && other.weight > 0)) return 0;
    return std::abs(value() - other.value()) - 3 * noise * std::sqrt(1 / weight + 1 / other.weight);
  }
};

enum Zone { kDot, kGap, kInnerHalf, kOuterHalf, kZones };

}  // namespace

Evidence Fit::weigh() const {
  const auto& p = target_.p;
  const int sectors = std::max(layout_.sectors, 1);
  const float edge = layout_.sectors ? p[kOuter] : 2, middle = (p[kInner] + p[kOuter]) / 2;
  const float rim_width = std::max(0.3f, 1 / target_.dot().minor());
  NormalEquations inks{sectors};
  Mean ink, ink_square, within, size, roughness, ends[kMostSectors], rim[kMostSectors];
  Mean bare[kZones][2 * kMostSectors], inked[kZones][2 * kMostSectors];
  float previous = 0;
  for (const Pixels& group : pixels_) {
    const Shading s(target_, group);
    const Lanes residuals = s.residual / p[kContrast];
    for (int lane = 0; lane < kLanes && group.used[lane]; ++lane) {
      const float residual = residuals[lane], radius = s.radius[lane];
      const int half = group.half_sector[lane], k = half / 2;
      if (radius > edge) {
        if (radius < edge + rim_width) rim[k].add(residual);
        continue;
      }
      within.add(residual * residual), size.add(std::abs(residual)),
          roughness.add(std::abs(residual - previous));
      ink.add(s.ink[lane]), ink_square.add(s.ink[lane] * s.ink[lane]);
      previous = residual;
      const Zone zone = radius < 1           ? kDot
                        : radius < p[kInner] ? kGap
                        : radius < middle    ? kInnerHalf
                                             : kOuterHalf;
      (s.ink[lane] < 0.05f ? bare : inked)[zone][half].add(residual);

      const float band = s.band[lane] * s.contrast[lane] / p[kContrast];
      if (s.band[lane] < 0.02f) continue;
      const int touched[] = {(k + sectors - 1) % sectors, k, (k + 1) % sectors};
      const float before = band * s.borders[0].share[lane], after = band * s.borders[1].share[lane];
      const float shares[] = {before, band - before - after, after};
      for (int i = 0; i < 3; ++i) {
        inks.right[touched[i]] += shares[i] * residual;
        for (int j = 0; j < 3; ++j) inks.matrix[touched[i]][touched[j]] += shares[i] * shares[j];
      }
      for (int side = 0; side < 2; ++side) {
        const Border& border = group.borders[side];
        if (!border.rise[lane]) continue;
        const float width = length(border.u[lane], border.v[lane]) * radius * 2 * kPi / sectors;
        ends[touched[side + 1]].add(residual, band * s.borders[side].slope[lane] * width / p[kBlur]);
      }
    }
  }

  Evidence evidence{};
  evidence.residual = std::sqrt(within.value());
  evidence.noise = 0.886f * roughness.value();
  evidence.signal = std::sqrt(std::max(ink_square.value() - ink.value() * ink.value(), 1e-9f));
  evidence.cells = within.weight / std::max(1.0f, 4 * p[kBlur] * p[kBlur]);
  evidence.certainty = 1e3f;
  const float noise = std::min(1.25f * size.value(), 1.3f * evidence.noise);
  for (int zone = 0; zone < kZones; ++zone) {
    for (int half = 0; half < 2 * sectors; ++half) {
      evidence.bare_flaw = std::max(evidence.bare_flaw, bare[zone][half].beyond(noise));
      evidence.ink_flaw = std::max(evidence.ink_flaw, inked[zone][half].beyond(noise));
      // Light changes gently, but a cover has an edge.
      for (int other = std::max(zone - 2, int{kGap}); other <= zone; ++other) {
        const Mean& near = bare[other][other == zone ? (half + 2) % (2 * sectors) : half];
        evidence.bare_step = std::max(evidence.bare_step, bare[zone][half].differs(near, noise));
      }
    }
  }
  // A sticker's edge shows behind bare sectors too, and a blot only where it passes for an arc.
  float behind_bare = 0;
  for (int k = 0; k < sectors; ++k) {
    const auto is_inked = [&](int turn) { return target_.bits >> (k + turn) % sectors & 1; };
    if (is_inked(0))
      evidence.spill = std::max(evidence.spill, rim[k].value() > 0 ? rim[k].beyond(noise / 2) : 0);
    if (!is_inked(0) && !is_inked(1) && !is_inked(sectors - 1))
      behind_bare = std::max(behind_bare, rim[k].value());
  }
  evidence.spill -= behind_bare;
  const bool all_seen = inks.factorise();
  const NormalEquations::Vector change = all_seen ? inks.solve(inks.right) : NormalEquations::Vector{};
  for (int k = 0; k < sectors; ++k) {
    evidence.ink[k] = all_seen ? (target_.bits >> k & 1) + change[k] : 0.5;
    const float error = all_seen ? evidence.residual * std::sqrt(inks.variance(k)) : 1;
    evidence.certainty = std::min(evidence.certainty, std::abs(evidence.ink[k] - 0.5f) / (error + 1e-6f));
    evidence.end_error = std::max(evidence.end_error, ends[k].beyond(noise));
  }
  return evidence;
}

}  // namespace edge::rings
