// Rotate: (X, Y) = (h11 X + h12 Y, h21 X + h22 Y), or (Y, X) if `swap`. elementwise.h has the
// mapping and the tuned parameters.
//
// `flag` says which elements of H are given, as in BLAS's rotm. A `plane` rotation, as in rot,
// passes its sine for both h12 and h21, and the kernel makes h21 the negated conjugate.

#include "elementwise.h"

KERNEL(THREADS)
void tessal_rotate(GRID, const Walk walk, const i64 swap, const i64 plane, COEFFICIENT(flag),
                   COEFFICIENT(h11), COEFFICIENT(h21), COEFFICIENT(h12), COEFFICIENT(h22),
                   MATRIX(scalar, x), MATRIX(scalar, y)) {
  const Share share = share_of(walk, BLOCK);
  const real flag = re_of(VALUE(flag, share.member));
  if (flag == -2) return;
  const bool on_diagonal = flag != 0, off_diagonal = flag <= 0;
  const number h11 = on_diagonal ? VALUE(h11, share.member) : ONE;
  const number h22 = on_diagonal ? VALUE(h22, share.member) : ONE;
  const number h12 = off_diagonal ? VALUE(h12, share.member) : ONE;
  const number below = off_diagonal ? VALUE(h21, share.member) : negate(ONE);
  const number h21 = plane ? negate(conjugate(below)) : below;
  LOCATE_ITEMS(scalar, x);
  LOCATE_ITEMS(scalar, y);
  scalar p[ITEMS], q[ITEMS];
  EACH_ITEM(t)
    if (t < share.items) p[t] = ITEM(x, t), q[t] = ITEM(y, t);
  EACH_ITEM(t) {
    if (t >= share.items) continue;
    const number u = widen(p[t]), v = widen(q[t]);
    ITEM(x, t) = swap ? q[t] : narrow(add(scaled(h11, u), scaled(h12, v)));
    ITEM(y, t) = swap ? p[t] : narrow(add(scaled(h21, u), scaled(h22, v)));
  }
}
