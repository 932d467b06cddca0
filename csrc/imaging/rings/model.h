// A blurred, unevenly lit target in perspective, fitted to the pixels by Gauss-Newton steps.
#pragma once

#include <array>
#include <vector>

#include "imaging/rings/blobs.h"
#include "imaging/rings/lanes.h"
#include "imaging/rings/linear.h"

namespace edge::rings {

constexpr int kMostSectors = 20;

// Radii are in radii of the dot. No sectors means a plain dot.
struct Layout {
  int sectors;
  float inner, outer;
};

// A pixel at d from (x, y) shows the target's point A d / (1 + lean . A d). Sector 0 starts on its +u axis.
// clang-format off
enum Parameter {
  kX, kY, kUx, kUy, kVx, kVy, kLeanU, kLeanV,
  kBlur,    // Standard deviation in pixels.
  kSpread,  // Pixels by which print, glare or gamma have moved every edge of the ink outwards.
  kInner, kOuter,
  kGround, kGroundU, kGroundV, kContrast, kContrastU, kContrastV,
  kParameters
};
// clang-format on

struct Target {
  std::array<float, kParameters> p;  // Lengths are in the picture's pixels.
  uint32_t bits;                     // Bit k is set if sector k, counted clockwise, is inked.

  // `turn` is the angle, in the blob's own plane, at which sector 0 starts.
  static Target from_blob(const Blob& blob, const Layout& layout, float turn, uint32_t bits);
  // After the picture was enlarged about the corner of its first pixel.
  Target enlarged(float factor) const;
  // The dot's outline. Perspective moves its centre off the projected centre.
  Ellipse dot() const;
};

// How the pixels depart from a fitted target. Greys are shares of its contrast.
struct Evidence {
  std::array<float, kMostSectors> ink;  // Of each sector, free of its neighbours' blur.
  float residual;                       // Root mean square, up to the ring's outer edge.
  float noise;                          // The part of it that changes from pixel to pixel.
  float bare_flaw, ink_flaw;            // The worst small patch of ground and of ink, beyond chance.
  float spill;                          // How far an arc's ink shows beyond the ring, more than usual there.
  float bare_step;                      // The largest step between near patches of ground, beyond chance.
  float signal;                         // Standard deviation of the greys that the target explains.
  float cells;                          // How many independent greys there are, given the blur.
  float certainty;                      // Standard errors between the least sure sector and halfway.
  float end_error;                      // How far an arc's end misses its place, in sectors, beyond chance.
};

class Fit {
 public:
  // Flat parts tell of hidden sectors, but little of the centre.
  enum Use { kAllPixels, kNearEdges };

  // `focal` is a guess at the focal length in pixels, which says how much perspective to expect.
  Fit(const Level& level, const Layout& layout, const Target& start, float focal, Use use = kAllPixels);

  // Steps until no edge moves by `tolerance` pixels. False if the fit leaves what a target can look like.
  bool refine(int steps, float tolerance);
  void set_bits(uint32_t bits);
  Evidence weigh() const;

  Target target() const { return target_.enlarged(level_.scale); }
  // Before the last step, the residuals over the greys that the target explains, both as deviations.
  float misfit() const { return misfit_; }
  // The standard error of the centre along one axis, in the picture's pixels.
  float centre_sigma() const { return centre_sigma_ * level_.scale; }

  // One of the two borders of a pixel's sector.
  struct Border {
    Lanes u, v;  // Dotted with a point of the target, gives pixels beyond the border.
    Lanes rise;  // Ink beyond it less ink here.
  };
  struct Pixels {
    Lanes x, y, grey, used, inked;
    Border borders[2];
    uint8_t half_sector[kLanes];
  };

 private:
  void gather();
  bool step(float& moved);
  template <int kFirstRow>
  void accumulate_rows();
  void accumulate();
  void expect_the_usual(NormalEquations& equations, float variance) const;

  const Level& level_;
  Layout layout_;
  Target target_;
  float focal_;
  Use use_;
  float first_lean_[2];
  std::vector<Pixels> pixels_;
  // Weighted products of the slopes. The residual rides along as one more column.
  float sums_[kParameters + 1][kParameters + 1];
  float count_ = 0;
  bool settled_ = false;  // The last step was so small that the slopes' products still hold.
  float drift_ = 0, misfit_ = 0, centre_sigma_ = 0;
};

}  // namespace edge::rings
