// Eigenvalues or singular values by bisection, as `Bisect` in src/op defines it.
//
// 2^depth threads seek one value. Each counts the eigenvalues up to one of the points that the next
// `depth` bisections could reach, so the result is the same at any depth. THREADS is tuned.

#define TINY (8 * SAFE_MIN)
// Enough for the exponent, and then for the digits.
#define BISECTIONS (REAL_BYTES == 8 ? 66 : 34)

// What a row carries into the next pivot. The eigenvalues up to a bound are the pivots that are not
// positive.
FUNCTION real eliminate(real pivot, real beside, int *count) {
  *count += pivot < TINY;
  return beside * beside * INVERSE(fabs(pivot) < TINY ? -TINY : pivot);
}

// Singular values and their negatives are the eigenvalues of a matrix with no diagonal. Only the
// positive ones are counted.
FUNCTION int count_up_to(GLOBAL const real *x, const Layout a, bool singular, real bound) {
  int count = singular ? -(int)a.rows : 0;
  real carried = 0;
  for (i64 top = 0; top < a.rows; top += 4) {
    real d[4], e[4];
    UNROLL for (int k = 0; k < 4; k++) {
      d[k] = x[at(a, least(top + k, a.rows - 1), 0)];
      e[k] = x[at(a, least(top + k, a.rows - 1), 1)];
    }
    UNROLL for (int k = 0; k < 4; k++) {
      if (top + k >= a.rows) break;
      if (singular) carried = eliminate(-bound - carried, d[k], &count);
      carried = eliminate((singular ? -bound : d[k] - bound) - carried, e[k], &count);
    }
  }
  return count;
}

KERNEL(THREADS)
void tessal_bisect(GRID, MATRIX(const real, a), const i64 singular, const i64 first,
                   MATRIX(real, values), const i64 members, const i64 depth) {
  SHARED int votes[THREADS];

  const int lane = THREAD & ((1 << depth) - 1);
  const i64 task = (BLOCK * THREADS + THREAD) >> depth;
  const i64 member = least(task / values.rows, members - 1), position = task % values.rows;
  const int index = (int)(singular ? a.rows - 1 - first - position : first + position);
  GLOBAL const real *x = MEMBER(a, member);
  const bool negative = !singular && index < count_up_to(x, a, false, 0);

  // The ends of an interval of sizes. The value is within it, and never at its left end.
  real low = TINY, high = 8;
  for (int done = 0; done < BISECTIONS; done += (int)depth) {
    // Under its highest bit, a lane's number says which half each bisection keeps.
    real from = low, to = high;
    for (int bit = (int)depth - 2; bit >= 0; bit--) {
      if (lane >> bit < 2) continue;
      if (lane >> bit & 1)
        to = middle(from, to);
      else
        from = middle(from, to);
    }
    const real size = middle(from, to);
    const int vote = (count_up_to(x, a, singular, negative ? -size : size) > index) != negative;
    barrier_local();
    votes[THREAD] = vote;
    barrier_local();
    for (int node = 1; node >> depth == 0;) {
      const int is_nearer = votes[THREAD - lane + node];
      const real point = middle(low, high);
      const bool is_open = low < point && point < high;
      high = is_open && is_nearer ? point : high;
      low = is_open && !is_nearer ? point : low;
      node = 2 * node + is_nearer;
    }
  }
  if (lane == 0 && task < members * values.rows)
    MEMBER(values, member)[at(values, position, 0)] = high < 8 * TINY ? 0 : negative ? -low : high;
}
