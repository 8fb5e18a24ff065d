// What the panels of sytrf.cl and sytrf_aa.cl share. It follows team.h and symmetric.h.
//
// A team owns a member and works on it in global memory, where a panel of any width stays in cache.
// The rows are dealt to the team's threads anew in each phase, and a team call ends each phase. In
// a phase, an element that one thread writes is touched by no other. Every branch around a team
// call depends only on what a team call returned, or on what was written before it.

#define PANEL_ARGUMENTS                                                                            \
  MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(scalar, left), MATRIX(scalar, right),             \
      MATRIX(scalar, candidates), const i64 first, const i64 width

// This thread's share of `from..to`.
#define FOR_OWN(i, from, to)                                                                       \
  for (i64 i = (from) + team.rank * THREADS + THREAD; i < (to); i += team.size * THREADS)

// Element (i, col) of A - left right^H, over some columns of `left` and `right`, whose rows start
// at `l` and `r`. ITEMS loads of each are in flight together.
FUNCTION number updated(GLOBAL const scalar *x, const Layout a, i64 i, i64 col,
                        GLOBAL const scalar *l, i64 l_step, GLOBAL const scalar *r, i64 r_step,
                        int from, int to) {
  number sum = ZERO;
  const number own = entry(x, a, i, col);
  for (int j = from; j < to; j += ITEMS) {
    number ls[ITEMS], rs[ITEMS];
    UNROLL for (int e = 0; e < ITEMS; e++) {
      const int step = j + e < to ? j + e : j;
      ls[e] = l[step * l_step];
      rs[e] = r[step * r_step];
    }
    UNROLL for (int e = 0; e < ITEMS; e++) {
      if (j + e < to) sum = mul_sub(ls[e], mirror(a, rs[e]), sum);
    }
  }
  return add(own, sum);
}

// The same in a kernel, where x, l and r are the members of a, left and right.
#define UPDATED(i, col, from, to)                                                                  \
  updated(x, a, i, col, l + (i), left.col_stride, r + (col), right.col_stride, from, to)

FUNCTION void exchange(GLOBAL scalar *x, i64 one, i64 other, bool conjugated) {
  const number u = x[one], v = x[other];
  x[one] = conjugate_if(conjugated, v);
  x[other] = conjugate_if(conjugated, u);
}

// Index i's part in exchanging rows and columns p < r. Of columns up to p it touches only (i, p),
// or for i < p, rows p and r of column i.
FUNCTION void interchange(GLOBAL scalar *x, const Layout a, i64 i, i64 p, i64 r) {
  const i64 other = exchanged(i, p, r);
  const i64 one_at = at(a, most(i, p), least(i, p));
  const i64 other_at = at(a, most(other, r), least(other, r));
  exchange(x, one_at, other_at, p < i && i <= r && (a.flags & HERMITIAN));
}

// A zero pivot eliminates nothing.
FUNCTION number multiplier(number x, number pivot) {
  return equals(pivot, 0) ? x : quotient(x, pivot);
}
