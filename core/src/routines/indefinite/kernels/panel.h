// What the panel factorizations of sytrf.cl and sytrf_aa.cl share.
//
// A block group owns a member and works on it in global memory, where a panel of any width stays in
// cache. The work goes in phases, each of which deals the rows out to the group's threads anew and
// ends with `group_barrier` or `group_largest`. Within a phase, an element that one thread writes
// is touched by no other. Every branch around such a call depends only on what an earlier one
// returned, or on what was written before that.

#pragma once

#include "block_group.h"
#include "symmetric.h"

// The panel is the `width` columns from `first` on. The trailing update will be A -= left right^H.
#define PANEL_ARGUMENTS                                                                            \
  MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(scalar, left), MATRIX(scalar, right),             \
      MATRIX(scalar, candidates), const i64 first, const i64 width

// A loop over this thread's share of the indices from..to.
#define EACH_INDEX_OF_THREAD(i, from, to)                                                          \
  for (i64 i = (from) + group.block * THREADS + THREAD; i < (to); i += group.size * THREADS)

// Element (i, col) of A - left right^H, where the product takes the columns from..to. `l` points to
// row i of `left`, and `r` to row `col` of `right`. ITEMS loads of each are in flight together.
FUNCTION number updated(GLOBAL const scalar *x, const Layout a, i64 i, i64 col,
                        GLOBAL const scalar *l, i64 l_step, GLOBAL const scalar *r, i64 r_step,
                        int from, int to) {
  number sum = ZERO;
  const number original = load_symmetric(x, a, i, col);
  for (int j = from; j < to; j += ITEMS) {
    number ls[ITEMS], rs[ITEMS];
    UNROLL
    for (int e = 0; e < ITEMS; e++) {
      const int step = j + e < to ? j + e : j;
      ls[e] = l[step * l_step];
      rs[e] = r[step * r_step];
    }
    UNROLL
    for (int e = 0; e < ITEMS; e++) {
      if (j + e < to) sum = mul_sub(ls[e], mirror(a, rs[e]), sum);
    }
  }
  return add(original, sum);
}

// Calls `updated` in a kernel where x, l and r point to the members of a, left and right.
#define UPDATED(i, col, from, to)                                                                  \
  updated(x, a, i, col, l + (i), left.col_stride, r + (col), right.col_stride, from, to)

// Swaps two elements, and conjugates both if `conjugated`.
FUNCTION void exchange(GLOBAL scalar *x, i64 one, i64 other, bool conjugated) {
  const number u = x[one], v = x[other];
  x[one] = conjugate_if(conjugated, v);
  x[other] = conjugate_if(conjugated, u);
}

// Does index i's part of the symmetric interchange of rows and columns p < r. In the columns up to
// p it touches only element (i, p), or for i < p, rows p and r of column i.
FUNCTION void interchange(GLOBAL scalar *x, const Layout a, i64 i, i64 p, i64 r) {
  const i64 other = exchanged(i, p, r);
  const i64 one_at = at(a, max64(i, p), min64(i, p));
  const i64 other_at = at(a, max64(other, r), min64(other, r));
  exchange(x, one_at, other_at, p < i && i <= r && (a.flags & HERMITIAN));
}

// x / pivot, or x for a zero pivot, which eliminates nothing.
FUNCTION number multiplier(number x, number pivot) {
  return equals(pivot, 0) ? x : quotient(x, pivot);
}
