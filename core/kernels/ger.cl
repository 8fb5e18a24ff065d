// A += alpha x y^T on its stored part, and the mirror image of that too if `rank_two`. Tuned:
// THREADS and ITEMS of elementwise.h.

KERNEL(THREADS)
void tessal_ger(GRID, const Walk walk, COEFFICIENT(alpha), MATRIX(const scalar, x),
                MATRIX(const scalar, y), MATRIX(scalar, a), const i64 rank_two) {
  const Share share = share_of(walk, BLOCK);
  // Half of a triangle's threads own nothing, and find that out first.
  if (!in_triangle(a, ROW(0), COL(0)) && !in_triangle(a, ROW(ITEMS - 1), COL(ITEMS - 1))) return;
  const number alpha = VALUE(alpha, share.member);
  if (equals(alpha, 0)) return;
  const Path path = path_of(a, share);
  const bool hermitian = a.flags & HERMITIAN;
  GLOBAL scalar *target = MEMBER(a, share.member);
  GLOBAL const scalar *left = MEMBER(x, share.member), *right = MEMBER(y, share.member);
  number sum[ITEMS];
  EACH_ITEM(t) sum[t] = has(path, t) ? widen(target[along(path, t)]) : ZERO;
  // U(i, j), and then U(j, i)
  for (int side = 0; side <= rank_two; side++) {
    GLOBAL const scalar *u = left + at(x, side ? share.j : share.i, 0),
                        *v = right + at(y, side ? share.i : share.j, 0);
    const i64 u_step = at(x, side ? share.dj : share.di, 0),
              v_step = at(y, side ? share.di : share.dj, 0);
    const bool mirrored = side && hermitian;
    EACH_ITEM(t) {
      const number p = t < share.items ? value_of(x, u[t * u_step]) : ZERO;
      const number q = t < share.items ? scaled(alpha, value_of(y, v[t * v_step])) : ZERO;
      sum[t] = mul_add(conjugate_if(mirrored, p), conjugate_if(mirrored, q), sum[t]);
    }
  }
  EACH_ITEM(t) {
    const bool real_only = COMPLEX && hermitian && ROW(t) == COL(t);
    if (has(path, t)) target[along(path, t)] = narrow(real_only ? make(re_of(sum[t]), 0) : sum[t]);
  }
}
