// Scale: C = alpha A, or C(i, j) = D(i, j) A(i, j) if `by_elements`. A may be C. elementwise.h has
// the mapping and the tuned parameters.

#include "elementwise.h"

KERNEL(THREADS)
void tessal_scale(GRID, const Walk walk, const i64 by_elements, COEFFICIENT(alpha),
                  MATRIX(const scalar, d), MATRIX(const scalar, a), MATRIX(scalar, c)) {
  const Share share = share_of(walk, BLOCK);
  const number alpha = VALUE(alpha, share.member);
  LOCATE_ITEMS(const scalar, d);
  LOCATE_ITEMS(const scalar, a);
  LOCATE_ITEMS(scalar, c);
  number factor[ITEMS], x[ITEMS];
  EACH_ITEM(t) {
    factor[t] = by_elements && t < share.items ? value_of(d, ITEM(d, t)) : alpha;
    x[t] = t < share.items ? value_of(a, ITEM(a, t)) : ZERO;
  }
  EACH_ITEM(t)
    if (t < share.items) ITEM(c, t) = narrow(scaled(factor[t], x[t]));
}
