// C = alpha A, or C(i, j) = D(i, j) A(i, j) if `by_elements`. A may be C. Tuned: THREADS and ITEMS
// of elementwise.h.

KERNEL(THREADS)
void tessal_scale(GRID, const Walk walk, const i64 by_elements, COEFFICIENT(alpha),
                  MATRIX(const scalar, d), MATRIX(const scalar, a), MATRIX(scalar, c)) {
  const Share share = share_of(walk, BLOCK);
  const number alpha = VALUE(alpha, share.member);
  FOLLOW(const scalar, d);
  FOLLOW(const scalar, a);
  FOLLOW(scalar, c);
  number factor[ITEMS], x[ITEMS];
  EACH_ITEM(t) {
    factor[t] = by_elements && t < share.items ? value_of(d, ITEM(d, t)) : alpha;
    x[t] = t < share.items ? value_of(a, ITEM(a, t)) : ZERO;
  }
  EACH_ITEM(t) if (t < share.items) ITEM(c, t) = narrow(scaled(factor[t], x[t]));
}
