// Reductions over the THREADS threads of a block, whose number is a power of two.
//
// All threads of the block must call, and all get the result. `values` and `positions` are local
// memory with an element for each thread. The order of the operations is fixed, so the result is
// reproducible.

#pragma once

#include "scalar.h"

// The `sum`, or else the maximum, over each set of `count` threads that are `step` apart. `index`
// is this thread's position in its set.
FUNCTION real block_reduce(LOCAL real *values, real value, bool sum, int index, int count,
                           int step) {
  values[THREAD] = value;
  for (int span = count / 2; span > 0; span /= 2) {
    barrier_local();
    if (index < span) {
      const real other = values[THREAD + span * step];
      values[THREAD] = sum ? values[THREAD] + other : max_or_nan(values[THREAD], other);
    }
  }
  barrier_local();
  value = values[THREAD - index * step];
  barrier_local();
  return value;
}

// The sum of a real or complex x over each set of threads, as `block_reduce` forms them.
FUNCTION number block_sum(LOCAL real *values, number x, int index, int count, int step) {
  const real re = block_reduce(values, re_of(x), true, index, count, step);
  return make(re, COMPLEX ? block_reduce(values, im_of(x), true, index, count, step) : 0);
}

// Whether the candidate x for a pivot is preferred to y: it is larger, or else equal and earlier.
FUNCTION bool precedes(real x, i64 x_at, real y, i64 y_at) {
  return beats(x, y) || (!beats(y, x) && x_at < y_at);
}

// Replaces each thread's candidate with the block's first NaN, or else its first maximum. A thread
// that has no candidate gives a negative value.
FUNCTION void block_largest(LOCAL real *values, LOCAL i64 *positions, real *value, i64 *position) {
  values[THREAD] = *value;
  positions[THREAD] = *position;
  for (int span = THREADS / 2; span > 0; span /= 2) {
    barrier_local();
    if (THREAD < span) {
      const real mine = values[THREAD], other = values[THREAD + span];
      const i64 mine_at = positions[THREAD], other_at = positions[THREAD + span];
      const bool take = precedes(other, other_at, mine, mine_at);
      values[THREAD] = take ? other : mine;
      positions[THREAD] = take ? other_at : mine_at;
    }
  }
  barrier_local();
  *value = values[0];
  *position = positions[0];
  barrier_local();
}

// The position of the candidate that `block_largest` chooses.
FUNCTION i64 block_largest_position(LOCAL real *values, LOCAL i64 *positions, real value,
                                    i64 position) {
  block_largest(values, positions, &value, &position);
  return position;
}
