// Compiled once for each instruction set, with EDGE_ISA as its name.
#include "nn/kernels.h"

#include "nn/kernels/dense.h"
#include "nn/kernels/depthwise.h"
#include "nn/kernels/elementwise.h"
#include "nn/kernels/pools.h"

namespace edge::nn::EDGE_ISA {

extern const Kernels kKernels = {
    kFlip,
    simd::lane_channel,
    dense_choices(simd::Dots()),
    kQuietChoices,
    sweep_choices(simd::Sweeps()),
    {3, sizeof(simd::ColumnWeights), 1, kFlip, false, pack_depthwise, depthwise_row},
    max_pool_row,
    mean_pool_row,
    channel_max_row,
    channel_sum_row,
    add_row,
    multiply_row,
    affine_row,
    interpolate_row,
    look_up_row,
    widen_row,
};

}  // namespace edge::nn::EDGE_ISA
