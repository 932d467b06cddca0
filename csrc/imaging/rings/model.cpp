#include "imaging/rings/model.h"

#include <complex>

#include "imaging/rings/shading.h"

namespace edge::rings {
namespace {

constexpr float kLeastBlur = 0.25f;
constexpr float kPlainDotReach = 1.25f;
// Some makers leave a light point at the centre of the dot.
constexpr float kCentrePoint = 0.3f;

// The angle as a share of a full turn, to within 0.001.
float turns(float u, float v) {
  const float a = std::abs(u), b = std::abs(v), ratio = std::min(a, b) / (std::max(a, b) + 1e-12f);
  float share = ratio * (0.125f + 0.0435f * (1 - ratio));
  share = b > a ? 0.25f - share : share;
  share = u < 0 ? 0.5f - share : share;
  return v < 0 ? 1 - share : share;
}

// Where a row of pixels lies on the target: how far out, and in which half of which sector.
EDGE_WIDEST_VECTORS void locate_row(const Target& target, int sectors, int left, int y, int count,
                                    float* __restrict radii, int* __restrict halves) {
  const auto p = target.p;
  for (int i = 0; i < count; ++i) {
    const float dx = left + i - p[kX], dy = y - p[kY];
    const float u = p[kUx] * dx + p[kUy] * dy, v = p[kVx] * dx + p[kVy] * dy;
    radii[i] = length(u, v) / std::max(1 + p[kLeanU] * u + p[kLeanV] * v, 0.1f);
    halves[i] = std::min(int(turns(u, v) * 2 * sectors), 2 * sectors - 1);
  }
}

// How each pixel's expected grey changes with each parameter.
[[gnu::always_inline]] inline void differentiate(const Target& target, const Fit::Pixels& pixels,
                                                 const Shading& s, Lanes* slopes) {
  const auto& p = target.p;
  const float sharpness = 1 / p[kBlur];
  const Lanes dot = s.contrast * s.dot.slope, on_arc = s.contrast * s.arc;
  const Lanes inner = on_arc * s.inner.slope, outer = on_arc * s.outer.slope;
  const Lanes outwards = (inner - outer - dot) * s.per_radius;
  Lanes by_u = outwards * s.cos, by_v = outwards * s.sin;
  Lanes by_blur = dot * s.dot.depth + inner * s.inner.depth + outer * s.outer.depth;
  Lanes by_spread = dot + inner + outer;
  for (int side = 0; side < 2; ++side) {
    const Fit::Border& border = pixels.borders[side];
    const Lanes end = s.contrast * s.band * border.rise * s.borders[side].slope;
    by_u += end * border.u * sharpness, by_v += end * border.v * sharpness;
    by_blur += end * s.borders[side].depth, by_spread += end * border.rise;
  }
  const Lanes by_scale = by_u * s.u + by_v * s.v;
  by_u = (by_u - p[kLeanU] * by_scale) * s.foreshortening;
  by_v = (by_v - p[kLeanV] * by_scale) * s.foreshortening;
  slopes[kX] = -(by_u * p[kUx] + by_v * p[kVx]), slopes[kY] = -(by_u * p[kUy] + by_v * p[kVy]);
  slopes[kUx] = by_u * s.dx, slopes[kUy] = by_u * s.dy, slopes[kVx] = by_v * s.dx, slopes[kVy] = by_v * s.dy;
  slopes[kLeanU] = -by_scale * s.u, slopes[kLeanV] = -by_scale * s.v;
  slopes[kBlur] = -by_blur * sharpness, slopes[kSpread] = by_spread * sharpness;
  slopes[kInner] = -inner * s.per_radius, slopes[kOuter] = outer * s.per_radius;
  slopes[kGround] = Lanes{} + 1, slopes[kGroundU] = s.u, slopes[kGroundV] = s.v;
  slopes[kContrast] = s.ink, slopes[kContrastU] = s.ink * s.u, slopes[kContrastV] = s.ink * s.v;
}

}  // namespace

Target Target::from_blob(const Blob& blob, const Layout& layout, float turn, uint32_t bits) {
  const Ellipse& e = blob.outline;
  const float area = e.xx * e.yy - e.xy * e.xy, cos = std::cos(turn) / area, sin = std::sin(turn) / area;
  Target target{{e.x, e.y}, bits};
  auto& p = target.p;
  p[kUx] = cos * e.yy - sin * e.xy, p[kUy] = sin * e.xx - cos * e.xy;
  p[kVx] = -sin * e.yy - cos * e.xy, p[kVy] = cos * e.xx + sin * e.xy;
  p[kBlur] = std::max(0.55f, e.minor() / 8);
  p[kInner] = layout.inner, p[kOuter] = layout.outer;
  p[kGround] = blob.ground, p[kContrast] = blob.contrast;
  return target;
}

Target Target::enlarged(float factor) const {
  Target large = *this;
  for (const int i : {kX, kY}) large.p[i] = (p[i] + 0.5f) * factor - 0.5f;
  for (const int i : {kUx, kUy, kVx, kVy}) large.p[i] /= factor;
  for (const int i : {kBlur, kSpread}) large.p[i] *= factor;
  return large;
}

Ellipse Target::dot() const {
  const float area = p[kUx] * p[kVy] - p[kUy] * p[kVx];
  const float xu = p[kVy] / area, xv = -p[kUy] / area, yu = -p[kVx] / area, yv = p[kUx] / area;
  return Ellipse::from_square(p[kX] + xu * p[kLeanU] + xv * p[kLeanV],
                              p[kY] + yu * p[kLeanU] + yv * p[kLeanV], xu * xu + xv * xv, xu * yu + xv * yv,
                              yu * yu + yv * yv);
}

Fit::Fit(const Level& level, const Layout& layout, const Target& start, float focal, Use use)
    : level_(level),
      layout_(layout),
      target_(start.enlarged(1 / level.scale)),
      focal_(focal / level.scale),
      use_(use),
      first_lean_{start.p[kLeanU], start.p[kLeanV]} {
  target_.p[kBlur] = std::max(target_.p[kBlur], 0.4f);
  gather();
}

void Fit::set_bits(uint32_t bits) {
  target_.bits = bits;
  gather();
}

void Fit::gather() {
  const auto& p = target_.p;
  const int sectors = std::max(layout_.sectors, 1);
  float normal_u[kMostSectors + 1], normal_v[kMostSectors + 1], inked[kMostSectors + 2];
  const std::complex<float> turn = std::polar(1.0f, 2 * kPi / sectors);
  std::complex<float> normal(0, 1);
  for (int k = 0; k <= sectors; ++k, normal *= turn) {
    const float u = normal.real(), v = normal.imag();
    const float per_pixel = length(p[kUx] * u + p[kVx] * v, p[kUy] * u + p[kVy] * v);
    normal_u[k] = u / per_pixel, normal_v[k] = v / per_pixel;
  }
  for (int k = 0; k < sectors + 2; ++k) inked[k] = target_.bits >> (k + sectors - 1) % sectors & 1;

  // Stickers may end soon after the ring, so little of the surround is taken.
  const Ellipse dot = target_.dot();
  const float edge = layout_.sectors ? p[kOuter] : kPlainDotReach;
  const float reach = edge + std::clamp(1.3f * p[kBlur] / dot.minor() + 0.1f, 0.3f, 0.8f);
  const float hole = dot.minor() > 3 ? kCentrePoint : 0;
  const float slack = reach / (1 - reach * length(p[kLeanU], p[kLeanV]));
  const auto span = [](float centre, float half, int size) {
    return std::pair(int(std::clamp<float>(centre - half + 1, 0, size)),
                     int(std::clamp<float>(centre + half + 1, 0, size)));
  };
  const auto [left, right] = span(p[kX], slack * length(dot.xx, dot.xy), level_.width);
  const auto [top, bottom] = span(p[kY], slack * length(dot.xy, dot.yy), level_.height);
  const float band = (2.5f * p[kBlur] + 0.4f) / dot.minor();
  pixels_.clear();
  pixels_.reserve((right - left) * (bottom - top) / kLanes + 1);
  std::vector<float> radii(right - left);
  std::vector<int> halves(right - left);
  int lane = 0;
  for (int y = top; y < bottom; ++y) {
    locate_row(target_, sectors, left, y, right - left, radii.data(), halves.data());
    for (int x = left; x < right; ++x) {
      const float radius = radii[x - left];
      if (radius > reach || radius < hole) continue;
      const bool may_skip = use_ == kNearEdges && ((x + 3 * y) & 7) && std::abs(radius - 1) > band;
      if (may_skip && (radius < p[kInner] - band || radius > p[kOuter] + band)) continue;
      const int half = halves[x - left], k = half / 2;
      if (may_skip && !inked[k + 1] && !inked[k + half % 2 * 2]) continue;
      if (lane == 0) {
        pixels_.emplace_back();
        pixels_.back().x += float(x), pixels_.back().y += float(y);
      }
      Pixels& group = pixels_.back();
      group.x[lane] = x, group.y[lane] = y, group.grey[lane] = level_.row(y)[x], group.used[lane] = 1;
      group.half_sector[lane] = half, group.inked[lane] = inked[k + 1];
      auto& [start, end] = group.borders;
      start.u[lane] = -normal_u[k], start.v[lane] = -normal_v[k], start.rise[lane] = inked[k] - inked[k + 1];
      end.u[lane] = normal_u[k + 1], end.v[lane] = normal_v[k + 1];
      end.rise[lane] = inked[k + 2] - inked[k + 1];
      lane = (lane + 1) % kLanes;
    }
  }
  drift_ = 0, settled_ = false;
}

bool Fit::refine(int steps, float tolerance) {
  for (float moved = tolerance; steps-- > 0 && moved >= tolerance;) {
    if (!step(moved)) return false;
    settled_ = moved < 0.4f * target_.p[kBlur];
    if ((drift_ += moved) > 0.5f) gather();
  }
  return true;
}

template <int kFirstRow>
[[gnu::always_inline]] inline void Fit::accumulate_rows() {
  const float contrast = std::abs(target_.p[kContrast]),
              edge = layout_.sectors ? target_.p[kOuter] : kPlainDotReach;
  Lanes sums[kParameters + 1 - kFirstRow][kParameters + 1] = {}, count = {};
  for (const Pixels& group : pixels_) {
    const Shading shading(target_, group);
    Lanes slopes[kParameters + 1];
    differentiate(target_, group, shading, slopes);
    slopes[kParameters] = shading.residual;
    // Whatever lies beyond the ring is trusted less.
    const Lanes outlying = shading.residual * clamped((shading.radius - edge) * 100, 2, 6) * (1 / contrast);
    const Lanes weight = group.used / (1 + outlying * outlying);
    count += weight;
#pragma GCC unroll 19
    for (int i = kFirstRow; i <= kParameters; ++i) {
      const Lanes weighted = weight * slopes[i];
#pragma GCC unroll 19
      for (int j = 0; j <= i; ++j) sums[i - kFirstRow][j] += weighted * slopes[j];
    }
  }
  count_ = total(count);
  for (int i = kFirstRow; i <= kParameters; ++i) {
    for (int j = 0; j <= i; ++j) sums_[i][j] = total(sums[i - kFirstRow][j]);
  }
}

EDGE_WIDEST_VECTORS void Fit::accumulate() {
  settled_ ? accumulate_rows<kParameters>() : accumulate_rows<0>();
}

// What a small target cannot show of itself is held near what is usual.
void Fit::expect_the_usual(NormalEquations& equations, float variance) const {
  const auto& p = target_.p;
  const float contrast = std::abs(p[kContrast]);
  const auto expect = [&](int i, float usual, float sigma) {
    const double weight = variance / (double(sigma) * sigma);
    equations.matrix[i][i] += weight;
    equations.right[i] += weight * (usual - p[i]);
  };
  const Ellipse dot = target_.dot();
  // How far perspective may lean a target follows from its size and tilt.
  const float flatness = dot.minor() / dot.major(), tilt = std::sqrt(std::max(1 - flatness * flatness, 0.0f));
  const float likely = layout_.sectors ? dot.major() * (tilt + 0.2f) / focal_ : 1e-6f;
  for (const float angle : {dot.angle(), dot.angle() + kPi / 2}) {
    const std::complex<float> along = std::polar(1.0f, angle);
    const float u = p[kUx] * along.real() + p[kUy] * along.imag(),
                v = p[kVx] * along.real() + p[kVy] * along.imag();
    const double square = u * u + v * v;
    // Lean is paid for in noise on the centre. What a first fit hardly saw of it is pulled towards none.
    const double seen = 0.6 * std::abs(first_lean_[0] * u + first_lean_[1] * v) / std::sqrt(square) + 1e-5;
    const double sigma = use_ == kNearEdges ? std::min<double>(likely, seen) : likely;
    const double weight = variance / (sigma * sigma * square), lean = p[kLeanU] * u + p[kLeanV] * v;
    equations.matrix[kLeanU][kLeanU] += weight * u * u, equations.matrix[kLeanV][kLeanV] += weight * v * v;
    equations.matrix[kLeanV][kLeanU] += weight * u * v;
    equations.right[kLeanU] -= weight * lean * u, equations.right[kLeanV] -= weight * lean * v;
  }
  for (const int i : {kUx, kUy, kVx, kVy}) expect(i, p[i], 0.1f / dot.minor());
  for (const int i : {kGroundU, kGroundV}) expect(i, 0, 0.02f * contrast);
  for (const int i : {kContrastU, kContrastV}) expect(i, 0, (layout_.sectors ? 0.02f : 0.005f) * contrast);
  expect(kBlur, p[kBlur], 0.3f);
  expect(kSpread, layout_.sectors ? 0 : p[kSpread],
         layout_.sectors ? std::max(0.08f, 0.05f * dot.minor()) : 1e-4f);
  expect(kInner, layout_.inner, 0.02f);
  expect(kOuter, layout_.outer, 0.02f);
}

bool Fit::step(float& moved) {
  accumulate();
  if (!(count_ > 8)) return false;
  auto& p = target_.p;
  const float contrast = std::abs(p[kContrast]), edge = layout_.sectors ? p[kOuter] : kPlainDotReach;
  const float variance = sums_[kParameters][kParameters] / std::max(count_ - 12, 4.0f) + 1;
  const float ink = sums_[kContrast][kGround] / count_;
  misfit_ =
      std::sqrt(variance / std::max(sums_[kContrast][kContrast] / count_ - ink * ink, 1e-6f)) / contrast;
  NormalEquations equations{kParameters};
  for (int i = 0; i < kParameters; ++i) {
    std::copy_n(sums_[i], i + 1, equations.matrix[i].begin());
    equations.matrix[i][i] *= 1.001;
    equations.right[i] = sums_[kParameters][i];
  }

  expect_the_usual(equations, variance);
  if (!equations.factorise()) return false;
  const NormalEquations::Vector change = equations.solve(equations.right);
  centre_sigma_ = std::sqrt(variance * (equations.variance(kX) + equations.variance(kY)) / 2);

  const Ellipse dot = target_.dot();
  const double warp = length(length(change[kUx], change[kUy]), length(change[kVx], change[kVy]));
  moved =
      length(change[kX], change[kY]) + warp * dot.major() * dot.minor() * edge / 2 + std::abs(change[kBlur]);
  const float trusted = std::min(1.0f, dot.radius() / 2 / moved);
  for (int i = 0; i < kParameters; ++i) p[i] += trusted * change[i];
  p[kBlur] = std::max(p[kBlur], kLeastBlur);
  const Ellipse now = target_.dot();
  return p[kUx] * p[kVy] > p[kUy] * p[kVx] && now.minor() > 0.4f && now.minor() < 40 &&
         now.major() < 7 * now.minor() && p[kBlur] < 1.2f * now.minor() &&
         length(p[kLeanU], p[kLeanV]) * edge < 0.4f && std::abs(p[kInner] - layout_.inner) < 0.5f &&
         std::abs(p[kOuter] - layout_.outer) < 0.6f && std::abs(p[kContrast]) > 1;
}

}  // namespace edge::rings
