// Reductions over the THREADS threads of a block, a power of two. All threads must call, and all
// get the result. The order of the operations is fixed, so the result is reproducible.

// The sum, or the largest, over each set of `lanes` threads that are `step` apart. `lane` is this
// thread's position in its set.
FUNCTION real combine(LOCAL real *values, real value, bool sum, int lane, int lanes, int step) {
  values[THREAD] = value;
  for (int span = lanes / 2; span > 0; span /= 2) {
    barrier_local();
    if (lane < span) {
      const real other = values[THREAD + span * step];
      values[THREAD] = sum ? values[THREAD] + other : max_or_nan(values[THREAD], other);
    }
  }
  barrier_local();
  value = values[THREAD - lane * step];
  barrier_local();
  return value;
}

// The sum of numbers over the same sets.
FUNCTION number add_up(LOCAL real *values, number x, int lane, int lanes, int step) {
  const real re = combine(values, re_of(x), true, lane, lanes, step);
  return make(re, COMPLEX ? combine(values, im_of(x), true, lane, lanes, step) : 0);
}

// Whether one candidate for a pivot comes before another.
FUNCTION bool precedes(real x, i64 x_at, real y, i64 y_at) {
  return beats(x, y) || (!beats(y, x) && x_at < y_at);
}

// Replaces each thread's candidate with the first NaN, or else the first maximum, among them all. A
// negative value marks no candidate.
FUNCTION void find_largest(LOCAL real *values, LOCAL i64 *positions, real *value, i64 *position) {
  values[THREAD] = *value;
  positions[THREAD] = *position;
  for (int span = THREADS / 2; span > 0; span /= 2) {
    barrier_local();
    if (THREAD < span) {
      const real own = values[THREAD], other = values[THREAD + span];
      const i64 own_at = positions[THREAD], other_at = positions[THREAD + span];
      const bool take = precedes(other, other_at, own, own_at);
      values[THREAD] = take ? other : own;
      positions[THREAD] = take ? other_at : own_at;
    }
  }
  barrier_local();
  *value = values[0];
  *position = positions[0];
  barrier_local();
}

// The position alone.
FUNCTION i64 first_largest(LOCAL real *values, LOCAL i64 *positions, real value, i64 position) {
  find_largest(values, positions, &value, &position);
  return position;
}
