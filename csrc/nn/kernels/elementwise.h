// The kernels that compute each element from one or two others.
#pragma once

#include "nn/kernels/output.h"

namespace edge::nn {
namespace {

EDGE_INLINE simd::Reals along(Line line, const simd::Reals& x) {
  return simd::multiply_add(x, simd::splat(line.factor), simd::splat(line.offset));
}

// Writes compute(load, x, channel) for each block of a row. load(row) gives that block's levels.
// Pairs of blocks are quicker to load and to store, but their channels come in the order of lane_channel.
template <class Compute>
EDGE_INLINE void map_blocks(Target out, Compute compute) {
  const int paired = out.blocks / 2 * 2 * kBlock;
  const auto write_pair = [&](int x, int channel) EDGE_LAMBDA {
    const auto half = [&](int which) EDGE_LAMBDA {
      const auto load = [&](Source row) EDGE_LAMBDA {
        return simd::load_paired(row.data + x * row.stride + channel, which);
      };
      return compute(load, x, channel + which * kBlock);
    };
    simd::store_adjacent(half(0), half(1), out.data + x * out.stride + channel);
  };
  if (paired == 2 * kBlock) {
    for (int x = 0; x < out.width; ++x) write_pair(x, 0);
  } else if (paired) {
    for (int x = 0; x < out.width; ++x)
      for (int channel = 0; channel < paired; channel += 2 * kBlock) write_pair(x, channel);
  }
  if (out.blocks % 2 == 0) return;
  int x = -1;
  const auto load = [&](Source row)
                        EDGE_LAMBDA { return simd::load_levels(row.data + x * row.stride + paired); };
  write_pixels(out.data + paired, out.stride, out.width,
               [&]() EDGE_LAMBDA { return compute(load, ++x, paired); });
}

// Writes combine(a, second(b)).
template <class Combine>
EDGE_INLINE void combine_row(const Pairing& pairing, Target out, Combine combine) {
  const Source a = pairing.a, b = pairing.b;
  const Line second = pairing.second;
  if (pairing.spread) {
    map_blocks(out, [&](auto load, int x, int) EDGE_LAMBDA {
      return combine(load(a),
                     simd::splat(__builtin_fmaf(b.data[x * b.stride] ^ kFlip, second.factor, second.offset)));
    });
  } else {
    map_blocks(out,
               [&](auto load, int, int) EDGE_LAMBDA { return combine(load(a), along(second, load(b))); });
  }
}

void add_row(const Pairing& pairing, Target out) {
  const float factor = pairing.first.factor;
  combine_row(pairing, out, [=](const simd::Reals& a, const simd::Reals& b) EDGE_LAMBDA {
    return simd::multiply_add(a, simd::splat(factor), b);
  });
}

void multiply_row(const Pairing& pairing, Target out) {
  const Line first = pairing.first;
  const float zero_point = pairing.zero_point;
  combine_row(pairing, out, [=](const simd::Reals& a, const simd::Reals& b) EDGE_LAMBDA {
    return simd::multiply_add(along(first, a), b, simd::splat(zero_point));
  });
}

void affine_row(Source in, const float* factors, const float* offsets, Target out) {
  map_blocks(out, [&](auto load, int, int channel) EDGE_LAMBDA {
    return simd::multiply_add(load(in), simd::load_reals(factors + channel),
                              simd::load_reals(offsets + channel));
  });
}

void interpolate_row(Source upper, Source lower, float share, int input_width, const Between* columns,
                     Line line, float* scratch, Target out) {
  const Line from_upper = {(1 - share) * line.factor, line.offset};
  const simd::Reals lower_factor = simd::splat(share * line.factor), minus_one = simd::splat(-1);
  for (int channel = 0; channel < out.blocks * kBlock; channel += kBlock) {
    for (int x = 0; x < input_width; ++x) {
      const ptrdiff_t at = x * upper.stride + channel;
      simd::store_reals(simd::multiply_add(simd::load_levels(lower.data + at), lower_factor,
                                           along(from_upper, simd::load_levels(upper.data + at))),
                        scratch + x * kBlock);
    }
    const Between* column = columns;
    write_pixels(out.data + channel, out.stride, out.width, [&]() EDGE_LAMBDA {
      const Between here = *column++;
      const simd::Reals left = simd::load_reals(scratch + here.first * kBlock);
      const simd::Reals rise =
          simd::multiply_add(left, minus_one, simd::load_reals(scratch + here.second * kBlock));
      return simd::multiply_add(rise, simd::splat(here.share), left);
    });
  }
}

void look_up_row(const uint8_t* in, const uint8_t* entries, size_t count, uint8_t* out) {
  const simd::Table table(entries);
  size_t at = 0;
  for (; at + simd::Table::kBytes <= count; at += simd::Table::kBytes) table.look_up(in + at, out + at);
  for (; at < count; ++at) out[at] = entries[in[at]];
}

void widen_row(const uint8_t* __restrict in, size_t count, uint16_t* __restrict out) {
  for (size_t at = 0; at < count; ++at) out[at] = in[at];
}

}  // namespace
}  // namespace edge::nn
