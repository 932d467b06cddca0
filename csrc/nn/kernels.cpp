// Compiled once for each instruction set, with EDGE_ISA as its name.
#include "nn/kernels.h"

#include "nn/kernels/bytewise.h"
#include "nn/kernels/dense.h"
#include "nn/kernels/depthwise.h"

namespace edge::nn::EDGE_ISA {

extern const Kernels kKernels = {
    kFlip,
    DenseKernels<simd::Dots>::kAll,
    DenseKernels<simd::Dots>::kCount,
    kQuiet,
    {3, sizeof(simd::ColumnWeights), 1, kFlip, pack_depthwise, depthwise_row},
    depthwise_3x3_row,
    max_pool_row,
    add_row,
    look_up_row,
    widen_row,
};

}  // namespace edge::nn::EDGE_ISA
