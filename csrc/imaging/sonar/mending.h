// Stripes and holes in levelled echoes.
#pragma once

#include "imaging/sonar/block.h"

namespace edge::sonar {

// Brings each ping to the along-track median of its neighbours. `factors` takes, by ping and side, what it
// was multiplied by, or 0 if it was replaced.
//
// A median of every pixel would erase an object that two pings saw, so only a ping's overall level is
// filtered, and only a ping far from that level has its pixels replaced.
void remove_stripes(Cells<float> ratios, float* factors);

// Fills lost samples with the across-track mean. A shadow is dark in the next ping too, and stays.
void fill_holes(Cells<float> ratios);

}  // namespace edge::sonar
