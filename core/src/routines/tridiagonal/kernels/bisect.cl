// Bisect: eigenvalues of a tridiagonal matrix, or singular values of a bidiagonal one, by bisection
// with Sturm counts, as in LAPACK's stebz.
//
// 2^depth threads seek one value. Each counts the eigenvalues up to one of the points that the next
// `depth` bisections could reach, so the result is the same at any depth. THREADS is tuned.

#include "interval.h"
#include "matrix.h"

#define TINY (8 * SAFE_MIN)
// Enough bisections to find the exponent, and then the digits.
#define BISECTIONS (REAL_BYTES == 8 ? 66 : 34)

// One step of the Sturm sequence: counts a pivot that is not positive, and returns what its row
// subtracts from the next pivot.
FUNCTION real eliminate(real pivot, real beside, int *count) {
  *count += pivot < TINY;
  return beside * beside * INVERSE(fabs(pivot) < TINY ? -TINY : pivot);
}

// The number of values up to `bound`. The singular values and their negatives are the eigenvalues
// of a tridiagonal matrix with a zero diagonal, of which only the positive ones are counted.
FUNCTION int count_up_to(GLOBAL const real *x, const Layout a, bool singular, real bound) {
  int count = singular ? -(int)a.rows : 0;
  real carried = 0;
  for (i64 top = 0; top < a.rows; top += 4) {
    real d[4], e[4];
    UNROLL
    for (int k = 0; k < 4; k++) {
      d[k] = x[at(a, min64(top + k, a.rows - 1), 0)];
      e[k] = x[at(a, min64(top + k, a.rows - 1), 1)];
    }
    UNROLL
    for (int k = 0; k < 4; k++) {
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

  const int point_index = THREAD & ((1 << depth) - 1);
  const i64 task = (BLOCK * THREADS + THREAD) >> depth;
  const i64 member = min64(task / values.rows, members - 1), position = task % values.rows;
  const int index = (int)(singular ? a.rows - 1 - first - position : first + position);
  GLOBAL const real *x = MEMBER(a, member);
  const bool negative = !singular && index < count_up_to(x, a, false, 0);

  // Bounds on the magnitude of the value, which is above `low` and at most `high`.
  real low = TINY, high = 8;
  for (int done = 0; done < BISECTIONS; done += (int)depth) {
    // Below its highest set bit, the index of a thread's point says which half each bisection
    // keeps.
    real from = low, to = high;
    for (int bit = (int)depth - 2; bit >= 0; bit--) {
      if (point_index >> bit < 2) continue;
      if (point_index >> bit & 1)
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
      const int is_nearer = votes[THREAD - point_index + node];
      const real point = middle(low, high);
      const bool is_open = low < point && point < high;
      high = is_open && is_nearer ? point : high;
      low = is_open && !is_nearer ? point : low;
      node = 2 * node + is_nearer;
    }
  }
  if (point_index == 0 && task < members * values.rows)
    MEMBER(values, member)[at(values, position, 0)] = high < 8 * TINY ? 0 : negative ? -low : high;
}
