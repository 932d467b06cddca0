// Decides what a blob is: a target with a code beyond doubt, one in doubt, a plain dot, or nothing.
#pragma once

#include <optional>

#include "imaging/rings/model.h"

namespace edge::rings {

enum class Verdict {
  kMisfit,   // No ring of this layout.
  kUnclear,  // It looks like a target, but is too small, faint, cut or covered to be sure of.
  kClear,
};

struct Reading {
  Verdict verdict;
  Blob blob;
  // Not for misfits:
  Target target{};
  Evidence evidence{};
  uint32_t code = 0;
  float margin = 0;  // 1 if every sector is pure ink or ground, 0 if one lies halfway.
  float sigma = 0;   // Of the centre. Only for clear readings.

  Ellipse outline() const { return verdict == Verdict::kMisfit ? blob.outline : target.dot(); }
};

const Level& reading_level(const Pyramid& pyramid, const Blob& blob);

Reading read_ring(const Pyramid& pyramid, const Blob& blob, const Layout& layout);

// Starts from a target that was read on an enlargement, and fits it to this picture's own pixels.
Reading confirm_ring(const Pyramid& pyramid, const Target& seen, bool was_clear, const Layout& layout);

std::optional<Reading> read_dot(const Pyramid& pyramid, const Blob& blob);

}  // namespace edge::rings
