// Ger: A += alpha x y^T on the stored part of A, and the mirror image of that too if `rank_two`.
// elementwise.h has the mapping. THREADS, ITEMS and RESIDENT are tuned.

#include "elementwise.h"

// Adds alpha u(i) v(j) to the `sum` of each item (i, j), or alpha u(j) v(i) if `mirrored`. The term
// is conjugated if `conjugated`.
FUNCTION void add_outer(number *sum, const Share share, bool mirrored, bool conjugated,
                        number alpha, GLOBAL const scalar *u, const Layout x,
                        GLOBAL const scalar *v, const Layout y) {
  // The items lie in one row or one column, so one of u and v gives them all the same element.
  const bool u_moves = (share.di != 0) != mirrored;
  const Layout moving = u_moves ? x : y;
  u += at(x, mirrored ? share.j : share.i, 0), v += at(y, mirrored ? share.i : share.j, 0);
  const number fixed = u_moves ? value_of(y, *v) : value_of(x, *u);
  const number factor = conjugate_if(conjugated, scaled(alpha, fixed));
  GLOBAL const scalar *next = u_moves ? u : v;
  i64 step = at(moving, share.di + share.dj, 0);
  EACH_ITEM(t) {
    OPAQUE(step);
    const number other = t < share.items ? value_of(moving, *next) : ZERO;
    sum[t] = mul_add(conjugate_if(conjugated, other), factor, sum[t]);
    next += step;
  }
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_ger(GRID, const Walk walk, COEFFICIENT(alpha), MATRIX(const scalar, x),
                MATRIX(const scalar, y), MATRIX(scalar, a), const i64 rank_two) {
  const Share share = share_of(walk, BLOCK);
  const Path path = path_of(a, share);
  const number alpha = VALUE(alpha, share.member);
  if (!path.stored || equals(alpha, 0)) return;
  const bool hermitian = a.flags & HERMITIAN;
  GLOBAL scalar *target = MEMBER(a, share.member);
  GLOBAL const scalar *u = MEMBER(x, share.member), *v = MEMBER(y, share.member);
  number sum[ITEMS];
  EACH_ITEM(t) sum[t] = is_item_stored(path, t) ? widen(target[item_offset(path, t)]) : ZERO;
  add_outer(sum, share, false, false, alpha, u, x, v, y);
  if (rank_two) add_outer(sum, share, true, hermitian, alpha, u, x, v, y);
  EACH_ITEM(t) {
    const bool real_only = COMPLEX && hermitian && ROW(t) == COL(t);
    if (is_item_stored(path, t))
      target[item_offset(path, t)] = narrow(real_only ? make(re_of(sum[t]), 0) : sum[t]);
  }
}
