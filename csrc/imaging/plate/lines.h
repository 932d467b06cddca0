// The two passes over a whole picture in the search for straight edges.
#pragma once

#include <cstdint>

namespace edge::plate {

constexpr int kBlockColumns = 16;

// Averages each block of columns along a slope. `columns` is [x][y][channel], and `means`
// [row][block][channel]. Row `margin` passes through the middle of the top edge, and what lies beyond the
// picture repeats its edge.
void sheared_means(const uint8_t* columns, int width, int height, int channels, double shear, int margin,
                   uint8_t* means);

// For each row, the largest sum of (value - cost) over any run of blocks. Block b's values start at
// `starts[b]`.
void best_stretches(const int16_t* values, const int64_t* starts, int blocks, int rows, int16_t cost,
                    int16_t* best);

}  // namespace edge::plate
