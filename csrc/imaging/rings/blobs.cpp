#include "imaging/rings/blobs.h"

#include <cstring>
#include <numeric>
#include <optional>

#include "imaging/rings/lanes.h"

namespace edge::rings {
namespace {

constexpr int kBorder = 3;
constexpr int kAround = 12;
constexpr float kLeastRadius = 0.95f, kMostElongation = 5.5f;

struct Seed {
  int x, y, sign;
  int prominence;  // Over the lowest pair of opposite flanks.
};

Seed make_seed(const Level& level, int x, int y, int sign) {
  const int16_t* centre = level.row(y) + x;
  const int width = level.width, ink = sign * *centre;
  int ground = ink;
  for (const int step : {2, 3, 2 * width, 3 * width, 2 * width + 2, 2 * width - 2}) {
    ground = std::min(ground, std::max(sign * centre[step], sign * centre[-step]));
  }
  return {x, y, sign, ink - ground};
}

EDGE_WIDEST_VECTORS void smooth_row(const Level& level, int y, uint16_t* __restrict scratch,
                                    int16_t* __restrict out) {
  const int16_t *above = level.row(y - 1), *here = level.row(y), *below = level.row(y + 1);
  const int width = level.width;
  for (int x = 0; x < width; ++x) scratch[x] = uint16_t(above[x] + 6 * here[x] + below[x]) >> 2;
  for (int x = 1; x < width - 1; ++x)
    out[x] = uint16_t(scratch[x - 1] + 6 * scratch[x] + scratch[x + 1]) >> 4;
}

// Marks the peaks (1) and pits (-1) that fall away to both sides in some direction: a step edge does not.
EDGE_WIDEST_VECTORS void mark_row(const int16_t* const* rows, int width, int16_t least,
                                  int8_t* __restrict marks) {
  const int16_t *far_above = rows[0], *above = rows[1], *here = rows[2], *below = rows[3],
                *far_below = rows[4];
  const auto high = [](int16_t a, int16_t b) { return a > b ? a : b; };
  const auto low = [](int16_t a, int16_t b) { return a < b ? a : b; };
  for (int x = kBorder; x < width - kBorder; ++x) {
    const auto before = [&](auto pick) {
      return pick(pick(above[x - 1], above[x]), pick(above[x + 1], here[x - 1]));
    };
    const auto after = [&](auto pick) {
      return pick(pick(below[x - 1], below[x]), pick(below[x + 1], here[x + 1]));
    };
    const auto flanks = [&](auto across, auto within) {
      return across(
          across(within(here[x - 2], here[x + 2]), within(far_above[x], far_below[x])),
          across(within(far_above[x - 2], far_below[x + 2]), within(far_above[x + 2], far_below[x - 2])));
    };
    const int16_t peak = high(high(before(high), after(high) - 1), flanks(low, high) + least);
    const int16_t pit = low(low(before(low), after(low) + 1), flanks(high, low) - least);
    marks[x] = (here[x] > peak) - (here[x] < pit);
  }
}

std::vector<Seed> find_seeds(const Level& level, float least) {
  constexpr int kRows = 5;
  const int width = level.width;
  std::vector<int16_t> smooth(kRows * width);
  std::vector<uint16_t> scratch(width);
  std::vector<int8_t> marks(width + sizeof(uint64_t));
  std::vector<Seed> seeds;
  for (int y = 1; y < level.height - 1; ++y) {
    smooth_row(level, y, scratch.data(), &smooth[y % kRows * width]);
    if (y < kRows) continue;
    const int16_t* rows[kRows];
    for (int i = 0; i < kRows; ++i) rows[i] = &smooth[(y + 1 + i) % kRows * width];
    mark_row(rows, width, int16_t(std::min<float>(least, kWhite)), marks.data());
    for (int start = 0; start < width; start += sizeof(uint64_t)) {
      uint64_t any;
      std::memcpy(&any, &marks[start], sizeof any);
      for (int x = start; any && x < start + int(sizeof any); ++x) {
        if (marks[x]) seeds.push_back(make_seed(level, x, y - 2, marks[x]));
      }
    }
  }
  return seeds;
}

// The ellipse with the area and moments of the connected pixels that pass `share` of the blob's contrast.
std::optional<Ellipse> flood(const Level& level, const Blob& blob, float share, int most_pixels) {
  constexpr int kReach = 31, kSide = 2 * kReach + 1;
  const int x0 = int(blob.outline.x + 0.5f), y0 = int(blob.outline.y + 0.5f);
  const float gain = 1 / blob.contrast;
  uint64_t seen[kSide] = {};
  struct {
    int16_t x, y;
  } queue[kSide * kSide];
  int size = 0, inside = 0;
  const auto visit = [&](int x, int y) {
    queue[size] = {int16_t(x), int16_t(y)};
    size += !(seen[y + kReach] >> (x + kReach) & 1);
    seen[y + kReach] |= uint64_t{1} << (x + kReach);
  };
  // Starting from several pixels gets round the light point at the centre of some makers' dots.
  visit(0, 0);
  if (blob.outline.minor() > 2) visit(1, 1), visit(-1, -1);
  const int sign = blob.contrast > 0 ? 1 : -1,
            cut = int(std::floor(sign * (blob.ground + share * blob.contrast)));
  // No ellipse that could be a dot is longer for its area, so a stroke is given up early.
  const int reach = std::min<int>(kReach - 1, 2 + std::sqrt(most_pixels * kMostElongation / kPi));
  for (int next = 0; next < size; ++next) {
    const int x = queue[next].x, y = queue[next].y;
    if (unsigned(x0 + x) >= unsigned(level.width) || unsigned(y0 + y) >= unsigned(level.height)) return {};
    if (sign * level.row(y0 + y)[x0 + x] <= cut) continue;
    if (++inside > most_pixels || std::max(std::abs(x), std::abs(y)) == reach) return {};
    visit(x - 1, y), visit(x + 1, y), visit(x, y - 1), visit(x, y + 1);
  }
  if (inside < 2) return {};
  float area = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0, sum_yy = 0;
  for (int next = 0; next < size; ++next) {
    const float x = queue[next].x, y = queue[next].y;
    const float excess = (level.row(y0 + queue[next].y)[x0 + queue[next].x] - blob.ground) * gain - share;
    const float weight = std::clamp(0.5f + 2 * excess, 0.0f, 1.0f);
    area += weight, sum_x += weight * x, sum_y += weight * y;
    sum_xx += weight * x * x, sum_xy += weight * x * y, sum_yy += weight * y * y;
  }
  const float x = sum_x / area, y = sum_y / area;
  const Ellipse shape = Ellipse::from_square(x0 + x, y0 + y, 4 * (sum_xx / area - x * x) + 0.1f,
                                             4 * (sum_xy / area - x * y), 4 * (sum_yy / area - y * y) + 0.1f);
  // No shape of this area has smaller moments than an ellipse.
  const float fill = std::sqrt(area / kPi) / shape.radius();
  if (fill < 0.9f - 0.15f / shape.minor() || shape.major() > kMostElongation * shape.minor()) return {};
  return Ellipse{shape.x, shape.y, shape.xx * fill, shape.xy * fill, shape.yy * fill};
}

// Outlines the blob anew, and takes its greys from that outline. False unless ground lies all round it.
bool settle(const Level& level, Blob& blob, float share, int most_pixels) {
  const std::optional<Ellipse> outline = flood(level, blob, share, most_pixels);
  if (!outline || outline->radius() < kLeastRadius) return false;
  float around[kAround];
  sample_circle(level, *outline, 1.5f, kAround, around);
  const float sign = blob.contrast > 0 ? 1 : -1;
  float ink = blob.ground + blob.contrast;
  if (outline->minor() > 2.5f) {
    float within[4];
    sample_circle(level, *outline, 0.5f, 4, within);
    ink = std::accumulate(within, within + 4, 0.0f) / 4;
  }
  float deepest = 0, shallowest = kWhite, mean = 0;
  for (const float grey : around) {
    const float depth = sign * (ink - grey);
    deepest = std::max(deepest, depth), shallowest = std::min(shallowest, depth), mean += depth / kAround;
  }
  // Blur fills the gap round a small dot.
  if (shallowest <= deepest * (outline->minor() > 2.5f ? 0.5f : 0.25f)) return false;
  const float contrast = sign * (mean + deepest) / 2;
  blob = {*outline, ink - contrast, contrast};
  return true;
}

// The peaks of a weave or of grain stand closer together than those of the smallest targets, side by side.
std::vector<Seed> without_texture(const Level& level, const std::vector<Seed>& seeds) {
  constexpr int kCell = 16, kOctaves = 16, kMostRivals = 40;
  const int across = level.width / kCell + 3, down = level.height / kCell + 3;
  const auto cell = [&](const Seed& s) {
    return 2 * ((s.y / kCell + 1) * across + s.x / kCell + 1) + (s.sign > 0);
  };
  const auto octave = [](int prominence) { return 31 - __builtin_clz(prominence | 1); };
  std::vector<std::array<uint8_t, kOctaves>> as_strong(2 * across * down);
  for (const Seed& seed : seeds) {
    for (int i = octave(seed.prominence); i >= 0; --i) ++as_strong[cell(seed)][i];
  }
  std::vector<Seed> kept;
  for (const Seed& seed : seeds) {
    const int here = cell(seed), least = octave(seed.prominence * 2 / 3);
    int rivals = 0;
    for (const int row : {-across, 0, across}) {
      for (const int column : {-1, 0, 1}) rivals += as_strong[here + 2 * (row + column)][least];
    }
    if (seed.prominence > 0 && rivals <= (seed.prominence > kWhite / 5 ? 2 : 1) * kMostRivals)
      kept.push_back(seed);
  }
  return kept;
}

std::optional<Blob> grow(const Pyramid& pyramid, size_t index, Seed seed) {
  const Level& level = pyramid.levels[index];
  const float contrast = seed.sign * seed.prominence;
  Blob blob{{float(seed.x), float(seed.y), 1, 0, 1}, level.row(seed.y)[seed.x] - contrast, contrast};
  // The higher cut parts a dot from a ring that blur has joined to it.
  if (!settle(level, blob, 0.5f, 80) && !settle(level, blob, 0.72f, 30)) return {};
  if (index > 0) {
    blob.outline = blob.outline.enlarged(2);
    if (!settle(pyramid.levels[--index], blob, 0.5f, 400)) return {};
  }
  blob.outline = blob.outline.enlarged(pyramid.levels[index].scale);
  return blob;
}

// Several seeds and levels find the same dot. The outline with the most contrast is the truest.
std::vector<Blob> without_repeats(std::vector<Blob> blobs) {
  std::stable_sort(blobs.begin(), blobs.end(), [](auto& a, auto& b) { return a.outline.y < b.outline.y; });
  std::vector<bool> repeated(blobs.size());
  std::vector<Blob> kept;
  for (size_t i = 0; i < blobs.size(); ++i) {
    const Ellipse& one = blobs[i].outline;
    const float radius = one.radius();
    for (size_t j = i + 1; !repeated[i] && j < blobs.size() && blobs[j].outline.y < one.y + radius / 2; ++j) {
      const Ellipse& other = blobs[j].outline;
      if (std::abs(other.x - one.x) > radius / 2 || blobs[i].contrast * blobs[j].contrast < 0) continue;
      if (other.radius() > 1.4f * radius || radius > 1.4f * other.radius()) continue;
      repeated[std::abs(blobs[i].contrast) < std::abs(blobs[j].contrast) ? i : j] = true;
    }
    if (!repeated[i]) kept.push_back(blobs[i]);
  }
  return kept;
}

}  // namespace

void sample_circle(const Level& level, const Ellipse& ellipse, float radii, int count, float* greys) {
  const float cos = std::cos(2 * kPi / count), sin = std::sin(2 * kPi / count);
  float u = radii, v = 0;
  for (int i = 0; i < count; ++i) {
    greys[i] =
        level.at(ellipse.x + ellipse.xx * u + ellipse.xy * v, ellipse.y + ellipse.xy * u + ellipse.yy * v);
    const float turned = u * cos - v * sin;
    v = u * sin + v * cos, u = turned;
  }
}

std::vector<Blob> find_blobs(const Pyramid& pyramid) {
  // An underexposed picture has few greys, and all of them count.
  const Level& coarse = pyramid.levels[std::min<size_t>(2, pyramid.levels.size() - 1)];
  const auto [darkest, brightest] = std::minmax_element(coarse.row(0), coarse.row(coarse.height));
  const float faint = std::clamp((*brightest - *darkest) / 10.0f, 3 * pyramid.step, 8 * pyramid.step);
  std::vector<Blob> blobs;
  for (size_t index = 0; index < pyramid.levels.size(); ++index) {
    const Level& level = pyramid.levels[index];
    const float least = std::max(index ? faint / 2 : faint, 3 * pyramid.noise / level.scale);
    for (const Seed seed : without_texture(level, find_seeds(level, least))) {
      // Fainter seeds on the fine levels serve only to show where texture is.
      if (seed.prominence * level.scale < 2 * faint) continue;
      if (const std::optional<Blob> blob = grow(pyramid, index, seed)) blobs.push_back(*blob);
    }
  }
  return without_repeats(std::move(blobs));
}

}  // namespace edge::rings
