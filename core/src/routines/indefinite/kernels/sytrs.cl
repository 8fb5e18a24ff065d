// Sytrs: the steps of a solve with a symmetric indefinite factorization, and its inertia. They
// share a kernel to save compilations.
//
// A member has `member_threads` threads, none of which depends on another. There is one for each
// row of a panel to unpack, for each element to divide or to write or for each column to substitute
// in, and a single one to eliminate or to count. THREADS is tuned.

#include "symmetric.h"

// The values of `step`, which `SytrsStep` defines. The last, 5, counts the inertia.
#define UNPACK 0
#define DIVIDE 1
#define ELIMINATE 2
#define SUBSTITUTE 3
#define BLOCKS 4

// Whether a 2 x 2 pivot starts at row k. `steps` is null if there are no pivots.
FUNCTION bool starts_pair(GLOBAL const u32 *steps, const Layout pivots, i64 k) {
  return steps && k >= 0 && steps[at(pivots, k, 1)];
}

// Writes row i of a panel of L with all the panel's interchanges applied. Going from the last
// column to the first, it traces the row that the interchanges brought to i.
FUNCTION void unpack(GLOBAL const scalar *x, const Layout a, GLOBAL const u32 *steps,
                     const Layout pivots, i64 first, GLOBAL scalar *y, const Layout out, i64 i) {
  i64 from = first + i;
  for (i64 j = min64(out.cols - 1, i); j >= 0; j--) {
    const i64 k = first + j;
    if (j < i) {
      // The first column of a pair is stored with the interchange of the second made.
      const bool pair = starts_pair(steps, pivots, k);
      const i64 stored = pair ? exchanged(from, k + 1, steps[at(pivots, k + 1, 0)]) : from;
      y[at(out, i, j)] = pair && stored == k + 1 ? ZERO : load(x, a, stored, k);
    }
    from = exchanged(from, k, steps[at(pivots, k, 0)]);
  }
}

// Solves with the block of D at row k. The thread of a 2 x 2 block's first row takes the second
// too.
FUNCTION void divide(GLOBAL const scalar *x, const Layout a, GLOBAL const u32 *steps,
                     const Layout pivots, GLOBAL scalar *y, i64 down, i64 k) {
  if (starts_pair(steps, pivots, k - 1)) return;
  const number pivot = load_symmetric(x, a, k, k), y0 = y[k * down];
  if (starts_pair(steps, pivots, k)) {
    const number below = load_symmetric(x, a, k + 1, k), above = mirror(a, below);
    const number corner = load_symmetric(x, a, k + 1, k + 1), y1 = y[(k + 1) * down];
    y[k * down] = solve_2x2_first(pivot, above, below, corner, y0, y1);
    y[(k + 1) * down] = solve_2x2_first(corner, below, above, pivot, y1, y0);
  } else {
    y[k * down] = quotient(y0, pivot);
  }
}

// LU with partial pivoting of Aasen's tridiagonal T, as in LAPACK's gttrf. Row k of y gets the
// three elements of U, the multiplier, and whether rows were exchanged.
FUNCTION void eliminate(GLOBAL const scalar *x, const Layout a, GLOBAL scalar *y, const Layout lu,
                        GLOBAL u32 *status) {
  number current[3] = {load_symmetric(x, a, 0, 0), ZERO, ZERO};
  if (a.rows > 1) current[1] = load_symmetric(x, a, 0, 1);
  for (i64 k = 0; k < a.rows; k++) {
    number next[3], upper[3], lower[3];
    UNROLL
    for (int e = 0; e < 3; e++) {
      next[e] = ZERO;
      if (k + max64(e, 1) < a.rows) next[e] = load_symmetric(x, a, k + 1, k + e);
    }
    const bool exchange = abs1(next[0]) > abs1(current[0]);
    UNROLL
    for (int e = 0; e < 3; e++) {
      y[at(lu, k, e)] = upper[e] = exchange ? next[e] : current[e];
      lower[e] = exchange ? current[e] : next[e];
    }
    if (equals(upper[0], 0)) report_pivot(status, k);
    const number l = quotient(lower[0], upper[0]);
    y[at(lu, k, 3)] = l;
    y[at(lu, k, 4)] = make(exchange, 0);
    current[0] = mul_sub(l, upper[1], lower[1]);
    current[1] = mul_sub(l, upper[2], lower[2]);
  }
}

// Solves for one column y with what `eliminate` made, as in LAPACK's gttrs.
FUNCTION void substitute(GLOBAL const scalar *x, const Layout lu, GLOBAL scalar *y, i64 down) {
  number current = y[0];
  for (i64 k = 0; k + 1 < lu.rows; k++) {
    const bool exchange = equals(x[at(lu, k, 4)], 1);
    const number next = y[(k + 1) * down], upper = exchange ? next : current;
    y[k * down] = upper;
    current = mul_sub(x[at(lu, k, 3)], upper, exchange ? current : next);
  }
  y[(lu.rows - 1) * down] = current;
  number near = ZERO, far = ZERO;
  for (i64 k = lu.rows - 1; k >= 0; k--) {
    const number rest = mul_sub(x[at(lu, k, 2)], far, mul_sub(x[at(lu, k, 1)], near, y[k * down]));
    far = near;
    y[k * down] = near = quotient(rest, x[at(lu, k, 0)]);
  }
}

// A number with the sign of eigenvalue k of D.
FUNCTION real eigenvalue_sign(GLOBAL const scalar *x, const Layout a, GLOBAL const u32 *steps,
                              const Layout pivots, i64 k) {
  const i64 top = starts_pair(steps, pivots, k - 1) ? k - 1 : k;
  const real size = starts_pair(steps, pivots, top) ? modulus(x[at(a, top + 1, top)]) : 0;
  if (size == 0) return re_of(x[at(a, k, k)]);
  // One eigenvalue has the sign of the trace, and the determinant gives the sign of the other.
  const real first = re_of(x[at(a, top, top)]), second = re_of(x[at(a, top + 1, top + 1)]);
  const real determinant = first / size * second - size, sign = first + second < 0 ? -1 : 1;
  return k == top && !isnan(determinant) ? sign : sign * determinant;
}

// `integers` is the status when the step eliminates, and the inertia when it counts.
KERNEL(THREADS)
void tessal_sytrs(GRID, const i64 step, const i64 members, const i64 member_threads,
                  MATRIX(const scalar, a), const i64 pivoted, MATRIX(const u32, pivots),
                  const i64 first, MATRIX(scalar, out), MATRIX(u32, integers)) {
  const i64 thread = BLOCK * THREADS + THREAD, member = thread / member_threads;
  const i64 index = thread % member_threads;
  if (member >= members) return;
  GLOBAL const scalar *x = MEMBER(a, member);
  GLOBAL const u32 *steps = pivoted ? MEMBER(pivots, member) : 0;

  if (step == UNPACK) {
    unpack(x, a, steps, pivots, first, MEMBER(out, member), out, index);
  } else if (step == DIVIDE) {
    const bool down = runs_down_columns(out);
    const i64 i = down ? index % out.rows : index / out.cols;
    const i64 j = down ? index / out.rows : index % out.cols;
    divide(x, a, steps, pivots, MEMBER(out, member) + at(out, 0, j), out.row_stride, i);
  } else if (step == ELIMINATE) {
    eliminate(x, a, MEMBER(out, member), out, MEMBER(integers, member));
  } else if (step == SUBSTITUTE) {
    substitute(x, a, MEMBER(out, member) + at(out, 0, index), out.row_stride);
  } else if (step == BLOCKS) {
    const i64 i = index % out.rows, j = index / out.rows, top = min64(i, j);
    const bool is_in_block = i == j || (i + j == 2 * top + 1 && starts_pair(steps, pivots, top));
    MEMBER(out, member)[at(out, i, j)] = is_in_block ? load_symmetric(x, a, i, j) : ZERO;
  } else {
    u32 positive = 0, negative = 0, zero = 0;
    for (i64 k = 0; k < a.rows; k++) {
      const real sign = eigenvalue_sign(x, a, steps, pivots, k);
      positive += sign > 0;
      negative += sign < 0;
      zero += sign == 0;
    }
    GLOBAL u32 *counts = MEMBER(integers, member);
    counts[0] = positive;
    counts[at(integers, 1, 0)] = negative;
    counts[at(integers, 2, 0)] = zero;
  }
}
