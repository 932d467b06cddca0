// Proposes everything that could be the dot of a target.
#pragma once

#include <array>
#include <vector>

#include "imaging/rings/ellipse.h"
#include "imaging/rings/pyramid.h"

namespace edge::rings {

struct Blob {
  Ellipse outline;
  float ground;
  float contrast;  // Negative for a dark dot.
};

// Elliptical blobs of either polarity that stand clear of their surroundings, in the picture's pixels.
std::vector<Blob> find_blobs(const Pyramid& pyramid);

// The greys at `count` equal steps round a circle of `radii` in the ellipse's plane, clockwise from +x.
void sample_circle(const Level& level, const Ellipse& ellipse, float radii, int count, float* greys);

}  // namespace edge::rings
