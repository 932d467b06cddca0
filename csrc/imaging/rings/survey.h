// One picture's blobs, and which of them a target has claimed.
#pragma once

#include "imaging/rings/reader.h"

namespace edge::rings {

class Survey {
 public:
  Survey(Pyramid pyramid, const Layout& layout);

  // The clear targets, and the other blobs that may be targets, the most promising first.
  std::vector<Reading> read();
  // As another layout would have it. Claims nothing.
  Reading reread(const Reading& reading, const Layout& layout) const;
  // A clear target that no earlier one has claimed, from one seen on an enlarged patch at `left`, `top`.
  std::optional<Reading> confirm(const Reading& seen, int scale, int left, int top);
  bool is_claimed(const Reading& reading) const;
  // The plain dots among the blobs that are no part of a target.
  std::vector<Reading> dots() const;

 private:
  enum Claim : uint8_t { kFree, kDoubted, kTaken };

  template <typename Visit>
  void for_blobs_within(const Ellipse& ellipse, float radii, Visit visit) const;
  void claim(const Reading& reading);

  Pyramid pyramid_;
  Layout layout_;
  std::vector<Blob> blobs_;  // From top to bottom.
  std::vector<Claim> claims_;
};

}  // namespace edge::rings
