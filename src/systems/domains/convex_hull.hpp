#pragma once

#include "systems/domains/image.hpp"

namespace provenn::systems::polytopes {

/// The facets of an image's convex hull, found in the subspace that it spans. The image's frame
/// bounds it across that subspace, and is all that a point or a segment needs.
///
/// Floating point proposes the facets, to within a millionth of the set's length, and each is then
/// placed by a rigorous bound. So each has the whole image behind it, whatever the rounding.
std::vector<Slab> convex_hull(Image& image, Context& context);

}  // namespace provenn::systems::polytopes
