// The kernels that compute each element from one or two others.
#pragma once

#include "nn/kernels/output.h"

namespace edge::nn {
namespace {

struct VectorLine {
  explicit VectorLine(Line line) : factor(simd::splat(line.factor)), offset(simd::splat(line.offset)) {}
  EDGE_INLINE simd::Reals operator()(const simd::Reals& x) const {
    return simd::multiply_add(x, factor, offset);
  }

  simd::Reals factor, offset;
};

// Writes combine(a, second(b)).
template <class Combine>
EDGE_INLINE void combine_row(const Pairing pairing, Target out, Combine combine) {
  const VectorLine second(pairing.second);
  for (int channel = 0; channel < out.blocks * kBlock; channel += kBlock) {
    const uint8_t *a = pairing.a.data + channel, *b = pairing.b.data + (pairing.spread ? 0 : channel);
    const auto write = [&](auto read_b) EDGE_LAMBDA {
      write_pixels(out.data + channel, out.stride, out.width, [&]() EDGE_LAMBDA {
        const simd::Reals result = combine(simd::load_levels(a), read_b());
        a += pairing.a.stride;
        b += pairing.b.stride;
        return result;
      });
    };
    if (pairing.spread) {
      write([&]() EDGE_LAMBDA {
        return simd::splat(__builtin_fmaf(*b ^ kFlip, pairing.second.factor, pairing.second.offset));
      });
    } else if (pairing.b.stride == 0) {
      const simd::Reals fixed = second(simd::load_levels(b));
      write([&]() EDGE_LAMBDA { return fixed; });
    } else {
      write([&]() EDGE_LAMBDA { return second(simd::load_levels(b)); });
    }
  }
}

void add_row(const Pairing& shared_pairing, Target out) {
  Pairing pairing = shared_pairing;
  const simd::Reals factor = simd::splat(pairing.first.factor);
  const auto add = [&](const simd::Reals& a, const simd::Reals& b)
                       EDGE_LAMBDA { return simd::multiply_add(a, factor, b); };
  // Residual sums are common enough to deserve pairs of blocks.
  const VectorLine second(pairing.second);
  for (; out.blocks > 1 && !pairing.spread; out.blocks -= 2) {
    for (int x = 0; x < out.width; ++x) {
      const uint8_t *a = pairing.a.data + x * pairing.a.stride, *b = pairing.b.data + x * pairing.b.stride;
      simd::store_adjacent(add(simd::load_paired(a, 0), second(simd::load_paired(b, 0))),
                           add(simd::load_paired(a, 1), second(simd::load_paired(b, 1))),
                           out.data + x * out.stride);
    }
    pairing.a.data += 2 * kBlock;
    pairing.b.data += 2 * kBlock;
    out.data += 2 * kBlock;
  }
  combine_row(pairing, out, add);
}

void multiply_row(const Pairing& pairing, Target out) {
  const VectorLine first(pairing.first);
  const simd::Reals zero_point = simd::splat(pairing.zero_point);
  combine_row(pairing, out, [&](const simd::Reals& a, const simd::Reals& b) EDGE_LAMBDA {
    return simd::multiply_add(first(a), b, zero_point);
  });
}

void affine_row(Source in, const float* factors, const float* offsets, Target out) {
  for (int channel = 0; channel < out.blocks * kBlock; channel += kBlock) {
    const simd::Reals factor = simd::load_reals(factors + channel),
                      offset = simd::load_reals(offsets + channel);
    const uint8_t* from = in.data + channel;
    write_pixels(out.data + channel, out.stride, out.width, [&]() EDGE_LAMBDA {
      const simd::Reals levels = simd::load_levels(from);
      from += in.stride;
      return simd::multiply_add(levels, factor, offset);
    });
  }
}

void interpolate_row(Source upper, Source lower, float share, int input_width, const Between* columns,
                     Line line, float* scratch, Target out) {
  const VectorLine from_upper({(1 - share) * line.factor, line.offset});
  const simd::Reals lower_factor = simd::splat(share * line.factor), minus_one = simd::splat(-1);
  for (int channel = 0; channel < out.blocks * kBlock; channel += kBlock) {
    for (int x = 0; x < input_width; ++x) {
      const ptrdiff_t at = x * upper.stride + channel;
      simd::store_reals(simd::multiply_add(simd::load_levels(lower.data + at), lower_factor,
                                           from_upper(simd::load_levels(upper.data + at))),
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
