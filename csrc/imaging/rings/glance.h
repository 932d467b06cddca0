// Cheap looks along a few circles round a blob, which spare most blobs a fit.
#pragma once

#include <optional>

#include "imaging/rings/model.h"

namespace edge::rings {

// How much more the greys vary where a ring would be than beyond it, whatever its count of sectors.
// About 0.4 for a sharp target, and 0 for a plain dot or amid clutter.
float promise(const Level& level, const Blob& blob, const Layout& layout);

// Whether the ground round it is even, as it is not round a speck of a texture or of a letter.
bool stands_alone(const Level& level, const Blob& blob);

// A first reading, unless the blob is plainly no target of this layout. A blurred blob's outline is rough.
std::optional<Target> glance(const Level& level, const Blob& blob, const Layout& layout, bool is_blurred);

}  // namespace edge::rings
