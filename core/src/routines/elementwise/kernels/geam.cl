// Geam: C = alpha A + beta B, where B is C if `in_place`. An operand whose factor is zero is not
// read. elementwise.h has the mapping and the tuned parameters.

#include "elementwise.h"

KERNEL(THREADS)
void tessal_geam(GRID, const Walk walk, COEFFICIENT(alpha), MATRIX(const scalar, a),
                 COEFFICIENT(beta), MATRIX(const scalar, b), MATRIX(scalar, c),
                 const i64 in_place) {
  const Share share = share_of(walk, BLOCK);
  const number alpha = VALUE(alpha, share.member), beta = VALUE(beta, share.member);
  if (in_place && equals(alpha, 0) && equals(beta, 1)) return;
  const int a_items = equals(alpha, 0) ? 0 : share.items;
  const int b_items = equals(beta, 0) ? 0 : share.items;
  LOCATE_ITEMS(const scalar, a);
  LOCATE_ITEMS(const scalar, b);
  LOCATE_ITEMS(scalar, c);
  number x[ITEMS], y[ITEMS];
  EACH_ITEM(t) {
    x[t] = t < a_items ? value_of(a, ITEM(a, t)) : ZERO;
    y[t] = t < b_items ? value_of(b, ITEM(b, t)) : ZERO;
  }
  EACH_ITEM(t)
    if (t < share.items) ITEM(c, t) = narrow(add(scaled(alpha, x[t]), scaled(beta, y[t])));
}
