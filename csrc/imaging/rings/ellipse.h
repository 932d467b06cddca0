#pragma once

#include <algorithm>
#include <cmath>

namespace edge::rings {

constexpr float kPi = 3.14159265f;

// Several times as fast as std::hypot, whose care for overflow is not needed.
inline float length(float x, float y) { return std::sqrt(x * x + y * y); }

// The unit circle under the symmetric map [xx xy; xy yy], moved to x, y.
struct Ellipse {
  float x, y, xx, xy, yy;

  // From the map's square, which is four times the covariance of the filled ellipse.
  static Ellipse from_square(float x, float y, float xx, float xy, float yy) {
    const float area = std::sqrt(std::max(xx * yy - xy * xy, 1e-12f));
    const float trace = std::sqrt(xx + yy + 2 * area);
    return {x, y, (xx + area) / trace, xy / trace, (yy + area) / trace};
  }

  float radius() const { return std::sqrt(xx * yy - xy * xy); }
  float major() const { return (xx + yy) / 2 + eccentric_part(); }
  float minor() const { return (xx + yy) / 2 - eccentric_part(); }
  float angle() const { return std::atan2(2 * xy, xx - yy) / 2; }

  // After the picture was enlarged about the corner of its first pixel.
  Ellipse enlarged(float factor) const {
    return {(x + 0.5f) * factor - 0.5f, (y + 0.5f) * factor - 0.5f, xx * factor, xy * factor, yy * factor};
  }

  // How far a point is from the centre, in radii.
  float radii_to(float px, float py) const {
    const float u = yy * (px - x) - xy * (py - y), v = xx * (py - y) - xy * (px - x);
    return std::sqrt(u * u + v * v) / (xx * yy - xy * xy);
  }

 private:
  float eccentric_part() const { return std::sqrt((xx - yy) * (xx - yy) / 4 + xy * xy); }
};

}  // namespace edge::rings
