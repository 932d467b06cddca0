#include "outline.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace edge::sphere {
namespace {

constexpr float kTurn = 6.2831853f;
// How far off a guess typically is: so many pixels, and a share of its radius that each pass gives.
constexpr float kDoubtPx = 0.3f;
struct Pass {
  float doubt_share;
  double most_rays;
};
constexpr Pass kWide{0.08f, 64}, kNarrow{0.025f, 72};
// The slope, in grey levels a pixel, of an edge that counts half.
constexpr float kHalfSlope = 6.0f;
constexpr float kTolerancePx = 0.9f;
// What straying from the guess by one doubt costs: in the vote, and in the fit, in clear rays.
constexpr float kVotePull = 0.006f;
constexpr float kFitPull = 2.0f;
constexpr float kStretchCost = 0.03f;
constexpr float kVoteWidth = 1.2f;
constexpr float kClear = 0.6f;
constexpr int kRadii = 16;  // Tried at once by the vote.

// Departures from the guess, in pixels: x, y, radius, stretch.
using Shift = std::array<float, 4>;

float dot(const Shift& a, const Shift& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]; }

struct Edge {
  float offset, strength;
};

// A line across the guessed outline.
struct Ray {
  Shift effect;  // How far each part of a shift moves the outline along it.
  std::vector<Edge> edges;
};

// Where a ray is sampled: `half` steps to each side of the outline.
struct Comb {
  float step;
  int half;
  int length() const { return 2 * half + 1; }
};

// Writes each channel's slopes and the grey levels along a ray, and leaves zeros outside the picture.
// Slopes are of squared levels, which are about linear in light: blur spreads an edge evenly there.
void sample(const Picture& picture, const Guess& guess, const Comb& comb, const Shift& effect, float* light,
            float* slopes, float* levels) {
  const float along_x = guess.shape[0] * effect[0] + guess.shape[1] * effect[1];
  const float along_y = guess.shape[2] * effect[0] + guess.shape[3] * effect[1];
  const int length = comb.length();
  int first = length, last = -1;
  for (int at = 0; at < length; ++at) {
    const float radius = float(guess.radius) + (at - comb.half) * comb.step;
    const float x = float(guess.x) + radius * along_x, y = float(guess.y) + radius * along_y;
    if (!(radius > 0 && x >= 0 && y >= 0 && x < picture.width - 1 && y < picture.height - 1)) continue;
    first = std::min(first, at), last = at;
    const int column = int(x), row = int(y);
    const float right = x - column, down = y - row;
    const uint8_t* top = picture.pixels + 3 * (size_t(row) * picture.width + column);
    const uint8_t* bottom = top + 3 * size_t(picture.width);
    const auto between = [&](const uint8_t* p) { return p[0] * p[0] * (1 - right) + p[3] * p[3] * right; };
    float sum = 0;
    for (int c = 0; c < 3; ++c) {
      sum += light[c * length + at] = between(top + c) * (1 - down) + between(bottom + c) * down;
    }
    levels[at] = std::sqrt(sum * (1.f / 3));
  }
  const float scale = 1 / (2 * comb.step);
  for (int c = 0; c < 3 * length; c += length) {
    for (int at = c + first + 1; at < c + last; ++at) slopes[at] = (light[at + 1] - light[at - 1]) * scale;
  }
}

// The edges that run along the guessed outline, within `reach` pixels of it. A mirror's rim is brighter than
// its ground in one place and darker in the next, so either kind counts.
std::vector<Ray> find_edges(const Picture& picture, const Guess& guess, float reach, int count, float step) {
  const Comb comb{step, int(reach / step) + 2};
  const int length = comb.length();
  const float away = std::atan2(guess.y - picture.height / 2.0, guess.x - picture.width / 2.0);
  std::vector<Ray> rays(count);
  std::vector<float> light(3 * length), slopes(3 * count * length), levels(count * length), contrast(length);
  for (int i = 0; i < count; ++i) {
    const float angle = kTurn * i / count;
    rays[i].effect = {std::cos(angle), std::sin(angle), 1, std::cos(2 * (angle - away))};
    sample(picture, guess, comb, rays[i].effect, light.data(), &slopes[3 * i * length], &levels[i * length]);
  }
  for (int i = 0; i < count; ++i) {
    // Summed with their signs over neighbouring rays, edges along the outline stay and texture cancels.
    const float* left = &slopes[3 * length * ((i + count - 1) % count)];
    const float* own = &slopes[3 * length * i];
    const float* right = &slopes[3 * length * ((i + 1) % count)];
    for (int at = 0; at < length; ++at) {
      float squares = 0;
      for (int c = 0; c < 3; ++c) {
        const float sum = left[c * length + at] + own[c * length + at] + right[c * length + at];
        squares += sum * sum;
      }
      contrast[at] = std::sqrt(squares * (1.f / 27));
    }
    const float* level = &levels[i * length];
    rays[i].edges.reserve(length / 3);
    for (int at = 2; at < length - 2; ++at) {
      const float before = contrast[at - 1], peak = contrast[at], after = contrast[at + 1];
      if (peak <= before || peak < after || before == 0 || after == 0) continue;
      const float between = 0.5f * (before - after) / ((before - peak) + (after - peak));
      const float slope = peak / (2 * level[at] + 10);
      // Bounded, so that a glint counts no more than any clear edge.
      rays[i].edges.push_back({(at - comb.half + between) * step, slope / (slope + kHalfSlope)});
    }
  }
  return rays;
}

// The shifts that the vote tries: so many steps of `pitch` pixels aside, and so many double steps of stretch.
struct Lattice {
  float pitch;
  int steps, stretches;
};

Shift vote(const std::vector<Ray>& rays, const Lattice& lattice, float doubt) {
  const auto [pitch, steps, stretches] = lattice;
  const int count = int(rays.size()), half = kRadii / 2 + 2 * steps + 2 * stretches + 1,
            length = 2 * half + 1;
  std::vector<float> table(count * length);
  for (int i = 0; i < count; ++i) {
    for (const Edge& edge : rays[i].edges) {
      const float place = edge.offset / pitch + half;
      for (int at = std::max(int(place) - 1, 0); at <= std::min(int(place) + 2, length - 1); ++at) {
        const float miss = (at - place) / kVoteWidth;
        table[i * length + at] = std::max(table[i * length + at], edge.strength * (1 - miss * miss));
      }
    }
  }
  const float pull = kVotePull * pitch * pitch / (doubt * doubt);
  Shift best{};
  float best_score = 0;
  for (int stretch = 0; stretch <= stretches; ++stretch) {
    for (int y = -steps; y <= steps; ++y) {
      for (int x = -steps; x <= steps; ++x) {
        if (x * x + y * y > steps * (steps + 1)) continue;
        const Shift tried{float(x), float(y), 0, 2.f * stretch};
        float sums[kRadii] = {};
        for (int i = 0; i < count; ++i) {
          const float* row = &table[i * length + int(dot(rays[i].effect, tried) + half + 0.5f) - kRadii / 2];
          for (int r = 0; r < kRadii; ++r) sums[r] += row[r];
        }
        for (int r = -kRadii / 2; r < kRadii / 2; ++r) {
          const float cost = pull * (x * x + y * y + r * r) + (stretch ? kStretchCost : 0);
          const float score = sums[r + kRadii / 2] / count - cost;
          if (score > best_score)
            best_score = score, best = {x * pitch, y * pitch, r * pitch, tried[3] * pitch};
        }
      }
    }
  }
  return best;
}

// Solves for the first `unknowns` of a positive definite system, whose last column is its right-hand side.
Shift solve(std::array<std::array<float, 5>, 4> rows, int unknowns) {
  for (int pivot = 0; pivot < unknowns; ++pivot) {
    for (int row = 0; row < unknowns; ++row) {
      const float factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
      for (int column = 0; column < 5; ++column) rows[row][column] -= factor * rows[pivot][column];
    }
  }
  Shift solution{};
  for (int i = 0; i < unknowns; ++i) solution[i] = rows[i][4] / rows[i][i];
  return solution;
}

// One round of least squares on each ray's best edge within `tolerance`. Returns the support.
float settle(const std::vector<Ray>& rays, float tolerance, float doubt, Shift& shift) {
  std::array<std::array<float, 5>, 4> normal{};
  float support = 0;
  for (const Ray& ray : rays) {
    const float expected = dot(ray.effect, shift);
    float weight = 0, offset = 0;
    for (const Edge& edge : ray.edges) {
      const float miss = (edge.offset - expected) / tolerance, near = std::max(1 - miss * miss, 0.f);
      if (edge.strength * near * near > weight) weight = edge.strength * near * near, offset = edge.offset;
    }
    support += weight;
    for (int row = 0; row < 4; ++row) {
      const float weighted = weight * ray.effect[row];
      for (int column = 0; column < 4; ++column) normal[row][column] += weighted * ray.effect[column];
      normal[row][4] += weighted * offset;
    }
  }
  // Where the edges leave something open, the guess decides.
  for (int i = 0; i < 4; ++i) normal[i][i] += kFitPull / (doubt * doubt);
  shift = solve(normal, shift[3] == 0 ? 3 : 4);  // What the vote found round stays so.
  return support / rays.size();
}

Outline refine(const Picture& picture, const Guess& guess, const Pass& pass) {
  const float doubt = kDoubtPx + pass.doubt_share * guess.radius;
  const float pitch = std::max(0.35f, 0.3f * doubt);
  const Lattice lattice{pitch, int(2.4f * doubt / pitch + 0.5f),
                        int(guess.max_stretch * guess.radius / pitch / 2)};
  const float reach = pitch * (kRadii / 2 + lattice.steps / 2 + 2 * lattice.stretches);
  const int count = int(std::clamp(guess.radius * 4, 32.0, pass.most_rays));
  const auto rays = find_edges(picture, guess, reach, count, std::max(0.5f, pitch / 2.5f));
  Shift shift = vote(rays, lattice, doubt);
  const float tolerance = kTolerancePx * std::max(1.f, float(guess.radius) / 150);
  float support = 0;
  for (int round = 0; round < 6; ++round) {
    support = settle(rays, std::max(tolerance, pitch * (2 - 0.5f * round)), doubt, shift);
  }
  return {guess.x + guess.shape[0] * shift[0] + guess.shape[1] * shift[1],
          guess.y + guess.shape[2] * shift[0] + guess.shape[3] * shift[1],
          std::max(guess.radius + shift[2], guess.radius / 2), support};
}

}  // namespace

Outline fit_outline(const Picture& picture, const Guess& guess) {
  const auto from = [&](const Outline& start, const Pass& pass) {
    return refine(picture, {start.x, start.y, start.radius, guess.shape, guess.max_stretch}, pass);
  };
  const Outline first = from(from({guess.x, guess.y, guess.radius, 0}, kWide), kNarrow);
  if (first.support > kClear) return first;
  // A mirror's rim is faint, so a guess often hugs the opening's collar or a ring of reflections.
  const Outline rough = from({guess.x, guess.y, 1.15 * guess.radius, 0}, kWide);
  const double across = rough.x - first.x, down = rough.y - first.y;  // std::hypot would need glibc 2.35.
  const double apart = std::sqrt(across * across + down * down) + std::abs(rough.radius - first.radius);
  if (apart < kDoubtPx + kNarrow.doubt_share * first.radius) return first;
  const Outline wider = from(rough, kNarrow);
  return wider.support > first.support ? wider : first;
}

}  // namespace edge::sphere
