// The kernels that compute each element from one or two others.
#pragma once

#include "nn/kernels/output.h"

namespace edge::nn {
namespace {

EDGE_INLINE simd::Reals along(Line line, const simd::Reals& x) {
  return simd::multiply_add(x, simd::splat(line.factor), simd::splat(line.offset));
}

struct LoneBlock {
  EDGE_INLINE simd::Reals operator()(const uint8_t* from) const { return simd::load_levels(from); }
  EDGE_INLINE simd::Reals operator()(const float* from) const { return simd::load_reals(from); }
};

// Pairs of blocks are quicker to load and to store, but their channels come in another order.
template <int kWhich>
struct PairedBlock {
  EDGE_INLINE simd::Reals operator()(const uint8_t* pair) const { return simd::load_paired(pair, kWhich); }
  EDGE_INLINE simd::Reals operator()(const float* pair) const {
    float lanes[kBlock];
    EDGE_UNROLL
    for (int lane = 0; lane < kBlock; ++lane)
      lanes[lane] = pair[simd::lane_channel(kWhich * kBlock + lane, true)];
    return simd::load_reals(lanes);
  }
};

// compute(load, channel) gives a function from a column to its results, for the block that `load` reads.
template <class Compute>
EDGE_INLINE void map_blocks(Target out, Compute compute) {
  int channel = 0;
  for (; channel + kBlock < out.blocks * kBlock; channel += 2 * kBlock) {
    const auto first = compute(PairedBlock<0>(), channel);
    const auto second = compute(PairedBlock<1>(), channel);
    for (int x = 0; x < out.width; ++x)
      simd::store_adjacent(first(x), second(x), out.data + channel + x * out.stride);
  }
  if (channel == out.blocks * kBlock) return;
  const auto last = compute(LoneBlock(), channel);
  int x = 0;
  write_pixels(out.data + channel, out.stride, out.width, [&]() EDGE_LAMBDA { return last(x++); });
}

// Writes combine(a, second(b)).
template <class Combine>
EDGE_INLINE void combine_row(const Pairing& pairing, Target out, Combine combine) {
  const Source a = pairing.a, b = pairing.b;
  const Line second = pairing.second;
  if (pairing.spread) {
    map_blocks(out, [&](auto load, int channel) EDGE_LAMBDA {
      return [=](int x) EDGE_LAMBDA {
        const float factor = __builtin_fmaf(b.data[x * b.stride] ^ kFlip, second.factor, second.offset);
        return combine(load(a.data + channel + x * a.stride), simd::splat(factor));
      };
    });
  } else if (b.stride == 0) {
    map_blocks(out, [&](auto load, int channel) EDGE_LAMBDA {
      const simd::Reals fixed = along(second, load(b.data + channel));
      return [=](int x) EDGE_LAMBDA { return combine(load(a.data + channel + x * a.stride), fixed); };
    });
  } else {
    map_blocks(out, [&](auto load, int channel) EDGE_LAMBDA {
      return [=](int x) EDGE_LAMBDA {
        return combine(load(a.data + channel + x * a.stride),
                       along(second, load(b.data + channel + x * b.stride)));
      };
    });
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
  map_blocks(out, [&](auto load, int channel) EDGE_LAMBDA {
    const simd::Reals factor = load(factors + channel), offset = load(offsets + channel);
    return [=](int x) EDGE_LAMBDA {
      return simd::multiply_add(load(in.data + channel + x * in.stride), factor, offset);
    };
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
