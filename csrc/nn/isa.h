// The one place that asks the processor what it can do.
#pragma once

#include <string>
#include <vector>

#include "nn/kernels.h"

namespace edge::nn {

// Names of the instruction sets that this processor runs, fastest first.
std::vector<std::string> available_isas();

const Kernels& kernels_for(const std::string& isa);

}  // namespace edge::nn
