// What the model expects of a few pixels at once.
#pragma once

#include "imaging/rings/model.h"

namespace edge::rings {

// A blurred step. The triweight kernel is a polynomial, and as near a real lens and pixel as a Gaussian is.
struct Edge {
  Lanes depth;  // Standard deviations inside the edge.
  Lanes share, slope;

  Edge() = default;
  [[gnu::always_inline]] explicit Edge(const Lanes& inside) : depth(inside) {
    const Lanes x = clamped(inside * (1 / 3.0f), -1, 1);
    const Lanes square = x * x, rest = 1 - square;
    share = 0.5f + x * (35 / 32.0f + square * (-35 / 32.0f + square * (21 / 32.0f - square * (5 / 32.0f))));
    slope = rest * rest * rest * (35 / 96.0f);
  }
};

// Blur is taken across the circles and across the sectors' borders separately.
struct Shading {
  Lanes dx, dy, u, v, foreshortening, radius, cos, sin;
  Lanes per_radius;  // Standard deviations of blur in one radius of the dot, along this direction.
  Edge dot, inner, outer, borders[2];
  Lanes band, arc, ink, contrast, residual;

  [[gnu::always_inline]] Shading(const Target& target, const Fit::Pixels& pixels) {
    const auto& p = target.p;
    dx = pixels.x - p[kX], dy = pixels.y - p[kY];
    u = p[kUx] * dx + p[kUy] * dy + 1e-5f, v = p[kVx] * dx + p[kVy] * dy;
    foreshortening = 1 / (1 + p[kLeanU] * u + p[kLeanV] * v);
    u *= foreshortening, v *= foreshortening;
    radius = root(u * u + v * v) + 1e-9f;
    cos = u / radius, sin = v / radius;
    const Lanes along_u = cos - p[kLeanU] * radius, along_v = sin - p[kLeanV] * radius;
    const Lanes along_x = p[kUx] * along_u + p[kVx] * along_v, along_y = p[kUy] * along_u + p[kVy] * along_v;
    const Lanes pixels_across = 1 / (root(along_x * along_x + along_y * along_y) * foreshortening);
    const float sharpness = 1 / p[kBlur], spread = p[kSpread] * sharpness;
    per_radius = pixels_across * sharpness;
    // Blur draws a curved edge inwards, by half its variance times the curvature.
    const float area = p[kUx] * p[kVy] - p[kUy] * p[kVx];
    const Lanes bend = pixels_across * pixels_across * pixels_across * (area * area * p[kBlur] / 2);
    const Lanes shrink = bend / (1 + 0.5f * bend);
    dot = Edge((1 - radius) * per_radius + spread - shrink);
    inner = Edge((radius - p[kInner]) * per_radius + spread + shrink * (1 / p[kInner]));
    outer = Edge((p[kOuter] - radius) * per_radius + spread - shrink * (1 / p[kOuter]));
    band = inner.share + outer.share - 1;
    arc = pixels.inked;
    // Tilt skews an arc's corners, so that the blur across their two edges is correlated.
    const Lanes normal_x = along_x * pixels_across, normal_y = along_y * pixels_across;
    const Lanes skew_u = p[kUx] * normal_x + p[kUy] * normal_y,
                skew_v = p[kVx] * normal_x + p[kVy] * normal_y;
    Lanes corners = {};
    for (int side = 0; side < 2; ++side) {
      const Fit::Border& border = pixels.borders[side];
      borders[side] = Edge((border.u * u + border.v * v) * sharpness + border.rise * spread);
      arc += border.rise * borders[side].share;
      corners += border.rise * borders[side].slope * (border.u * skew_u + border.v * skew_v);
    }
    ink = dot.share + band * arc + corners * (inner.slope - outer.slope);
    contrast = p[kContrast] + p[kContrastU] * u + p[kContrastV] * v;
    residual = pixels.grey - (p[kGround] + p[kGroundU] * u + p[kGroundV] * v + contrast * ink);
  }
};

}  // namespace edge::rings
