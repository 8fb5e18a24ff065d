// The steps that use a symmetric indefinite factorization, which share a kernel to save compiles.
//
// A member has `each` threads, none of which depends on another: one for each row of a panel to
// unpack, each element to divide or each column to substitute in, and a single one to eliminate or
// to count. THREADS is tuned.

#define UNPACK 0
#define DIVIDE 1
#define ELIMINATE 2
#define SUBSTITUTE 3

// Without pivots, `steps` is null.
FUNCTION bool starts_pair(GLOBAL const u32 *steps, const Layout pivots, i64 k) {
  return steps && k >= 0 && steps[at(pivots, k, 1)];
}

// From the last column to the first, it traces where the interchanges took row i from.
FUNCTION void unpack(GLOBAL const scalar *x, const Layout a, GLOBAL const u32 *steps,
                     const Layout pivots, i64 first, GLOBAL scalar *y, const Layout out, i64 i) {
  i64 from = first + i;
  for (i64 j = least(out.cols - 1, i); j >= 0; j--) {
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

// The thread of a pair's first row takes the second too.
FUNCTION void divide(GLOBAL const scalar *x, const Layout a, GLOBAL const u32 *steps,
                     const Layout pivots, GLOBAL scalar *y, i64 down, i64 k) {
  if (starts_pair(steps, pivots, k - 1)) return;
  const number pivot = entry(x, a, k, k), y0 = y[k * down];
  if (starts_pair(steps, pivots, k)) {
    const number below = entry(x, a, k + 1, k), above = mirror(a, below);
    const number corner = entry(x, a, k + 1, k + 1), y1 = y[(k + 1) * down];
    y[k * down] = first_of_pair(pivot, above, below, corner, y0, y1);
    y[(k + 1) * down] = first_of_pair(corner, below, above, pivot, y1, y0);
  } else {
    y[k * down] = quotient(y0, pivot);
  }
}

FUNCTION void eliminate(GLOBAL const scalar *x, const Layout a, GLOBAL scalar *y, const Layout lu,
                        GLOBAL u32 *status) {
  number own[3] = {entry(x, a, 0, 0), ZERO, ZERO};
  if (a.rows > 1) own[1] = entry(x, a, 0, 1);
  for (i64 k = 0; k < a.rows; k++) {
    number next[3], upper[3], lower[3];
    UNROLL for (int e = 0; e < 3; e++) {
      next[e] = ZERO;
      if (k + most(e, 1) < a.rows) next[e] = entry(x, a, k + 1, k + e);
    }
    const bool exchange = abs1(next[0]) > abs1(own[0]);
    UNROLL for (int e = 0; e < 3; e++) {
      y[at(lu, k, e)] = upper[e] = exchange ? next[e] : own[e];
      lower[e] = exchange ? own[e] : next[e];
    }
    if (equals(upper[0], 0)) report(status, k);
    const number l = quotient(lower[0], upper[0]);
    y[at(lu, k, 3)] = l;
    y[at(lu, k, 4)] = make(exchange, 0);
    own[0] = mul_sub(l, upper[1], lower[1]);
    own[1] = mul_sub(l, upper[2], lower[2]);
  }
}

FUNCTION void substitute(GLOBAL const scalar *x, const Layout lu, GLOBAL scalar *y, i64 down) {
  number own = y[0];
  for (i64 k = 0; k + 1 < lu.rows; k++) {
    const bool exchange = equals(x[at(lu, k, 4)], 1);
    const number next = y[(k + 1) * down], upper = exchange ? next : own;
    y[k * down] = upper;
    own = mul_sub(x[at(lu, k, 3)], upper, exchange ? own : next);
  }
  y[(lu.rows - 1) * down] = own;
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
  // One has the sign of the trace, and the determinant gives the other's.
  const real first = re_of(x[at(a, top, top)]), second = re_of(x[at(a, top + 1, top + 1)]);
  const real determinant = first / size * second - size, sign = first + second < 0 ? -1 : 1;
  return k == top && !isnan(determinant) ? sign : sign * determinant;
}

// `integers` is the status, or the counts.
KERNEL(THREADS)
void tessal_sytrs(GRID, const i64 step, const i64 count, const i64 each, MATRIX(const scalar, a),
                  const i64 pivoted, MATRIX(const u32, pivots), const i64 first,
                  MATRIX(scalar, out), MATRIX(u32, integers)) {
  const i64 thread = BLOCK * THREADS + THREAD, member = thread / each, own = thread % each;
  if (member >= count) return;
  GLOBAL const scalar *x = MEMBER(a, member);
  GLOBAL const u32 *steps = pivoted ? MEMBER(pivots, member) : 0;

  if (step == UNPACK) {
    unpack(x, a, steps, pivots, first, MEMBER(out, member), out, own);
  } else if (step == DIVIDE) {
    const bool down = runs_down_columns(out);
    const i64 i = down ? own % out.rows : own / out.cols,
              j = down ? own / out.rows : own % out.cols;
    divide(x, a, steps, pivots, MEMBER(out, member) + at(out, 0, j), out.row_stride, i);
  } else if (step == ELIMINATE) {
    eliminate(x, a, MEMBER(out, member), out, MEMBER(integers, member));
  } else if (step == SUBSTITUTE) {
    substitute(x, a, MEMBER(out, member) + at(out, 0, own), out.row_stride);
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
