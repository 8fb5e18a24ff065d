// The secular equation of a merge, which LAPACK solves in laed4 and lasd4. The method is that of
// op/divide_and_conquer/secular.rs, and a thread finds one root.
//
// A root is kept as an offset from its anchor, the nearest pole, so that its distances from the
// poles keep their digits. With SINGULAR the equation is in the squares of the poles.

#pragma once

#include "interval.h"
#include "scalar.h"

typedef struct {
  GLOBAL real *poles, *weights, *anchors, *offsets;
  int len;
} Equation;

// Terms are taken RUN at a time, so that their loads and inverses overlap.
#define RUN 4
#define EACH_IN_RUN(e)                                                                             \
  UNROLL_ON_GPU                                                                                    \
  for (int e = 0; e < RUN; e++)

// The difference of two poles, or of their squares, to full relative accuracy.
FUNCTION real gap(real pole, real anchor) {
  return SINGULAR ? (pole - anchor) * (pole + anchor) : pole - anchor;
}

// Adds `count` terms of the equation, from slot `first` on in steps of 1 or -1, to their `sum` and
// to its `slope`. `sizes` adds up the magnitudes of the partial sums, which bound the rounding
// error.
FUNCTION void add_side(const Equation *q, int first, int step, int count, real anchor, real offset,
                       real *sum, real *slope, real *sizes) {
  for (int done = 0; done < count; done += RUN) {
    real weights[RUN], ratios[RUN];
    EACH_IN_RUN(e) {
      const int slot = first + step * (done + e < count ? done + e : done);
      weights[e] = q->weights[slot];
      ratios[e] = weights[e] * INVERSE(gap(q->poles[slot], anchor) - offset);
    }
    EACH_IN_RUN(e) {
      const real ratio = done + e < count ? ratios[e] : 0;
      *sum = fma(weights[e], ratio, *sum);
      *slope = fma(ratio, ratio, *slope);
      *sizes += done + e < count ? fabs(*sum) : 0;
    }
  }
}

// Finds the root of a slot, records its anchor and its offset, and returns its value.
FUNCTION real find_root(const Equation *q, int slot) {
  const bool is_last = slot == q->len - 1;
  const int lower = is_last ? slot - 1 : slot, other = is_last ? lower : slot + 1;
  real near = q->poles[slot], near_square = q->weights[slot] * q->weights[slot];
  if (q->len == 1) return SINGULAR ? q->weights[0] : near + near_square;
  real far = q->poles[other], far_square = q->weights[other] * q->weights[other];
  real offset = is_last ? 0 : gap(far, near) / 2;
  for (int i = 0; i < (is_last ? q->len : 0); i++) offset += q->weights[i] * q->weights[i];

  // The bounds are on the size of the offset, which must not underflow.
  real low = 64 * SAFE_MIN, high = 2 * offset, before = 0;
  bool to_far = true;
  for (int step = 0; step < 250; step++) {
    real below = 0, above = 0, slope_below = 0, slope_above = 0, partials = 0;
    add_side(q, 0, 1, lower, near, offset, &below, &slope_below, &partials);
    add_side(q, q->len - 1, -1, q->len - 2 - lower, near, offset, &above, &slope_above, &partials);
    const real of_near = -near_square / offset, of_far = far_square / (gap(far, near) - offset);
    const real rest = 1 + below + above, f = rest + of_near + of_far;
    if (step == 0 && !is_last && f < 0) {
      const real pole = near, square = near_square;
      near = far, near_square = far_square, far = pole, far_square = square, offset = -offset;
    }
    if ((f < 0) == (offset < 0))
      high = fabs(offset);
    else
      low = fabs(offset);
    const real sizes = above - below + fabs(of_near) + fabs(of_far);
    const real rounding = EPSILON * (1 + sizes + partials / 2);
    if (fabs(f) <= rounding) break;

    to_far = to_far != (f * before > 0 && 8 * fabs(f) > fabs(before));
    before = f;
    const real behind = offset < 0 ? slope_above : slope_below;
    const real beyond = offset < 0 ? slope_below : slope_above;
    const real at_near = to_far ? 0 : behind, at_far = to_far ? behind + beyond : beyond;
    const real span = gap(far, near), distance = span - offset;
    const real a = near_square + at_near * offset * offset;
    const real b = far_square + at_far * distance * distance;
    const real c = rest + at_near * offset - at_far * distance;
    // c - a / x + b / (span - x) = 0. The sum is c span + a + b, without the terms that would
    // cancel.
    const real moved = (at_near * (span + offset) - at_far * distance) * offset;
    const real sum = rest * span + near_square + far_square + moved;
    const real root = hypot(sum - 2 * a, 2 * sqrt(a) * sqrt(b));
    const real larger = (sum < 0 ? sum - root : sum + root) / 2;
    real next = (sum >= 0) != is_last ? a / larger * span : larger / c;

    const real size = offset < 0 ? -next : next;
    if (fabs(next - offset) <= EPSILON * fabs(offset) && fabs(f) <= 8 * rounding) break;
    if (!(low < size && size < high) || (step >= 12 && step % 2 == 0)) {
      next = middle(fmax(low, high * EPSILON), high);
      if (next == low || next == high) break;
      next = offset < 0 ? -next : next;
    }
    offset = next;
  }
  q->anchors[slot] = near;
  q->offsets[slot] = offset;
  return SINGULAR ? sqrt(fma(near, near, offset)) : near + offset;
}

// Gu and Eisenstat's weight of a slot: the one for which the computed roots are exact.
FUNCTION real exact_weight(const Equation *q, int slot) {
  const real pole = q->poles[slot];
  real product = 1;
  for (int done = 0; done < q->len; done += RUN) {
    EACH_IN_RUN(e) {
      const int root = done + e < q->len ? done + e : slot;
      const real distance = q->offsets[root] - gap(pole, q->anchors[root]);
      const real ratio = distance * INVERSE(gap(q->poles[root], pole));
      product *= root == slot ? 1 : ratio;
    }
  }
  const real size = sqrt(product * (q->offsets[slot] - gap(pole, q->anchors[slot])));
  return q->weights[slot] < 0 ? -size : size;
}
