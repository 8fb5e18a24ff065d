// Fill: to(i, j) = value on the stored part of `to`, in each member for which `unless` is zero.
// elementwise.h has the mapping and the tuned parameters.

#include "elementwise.h"

KERNEL(THREADS)
void tessal_fill(GRID, const Walk walk, COEFFICIENT(value), COEFFICIENT(unless),
                 MATRIX(scalar, to)) {
  const Share share = share_of(walk, BLOCK);
  if (!equals(VALUE(unless, share.member), 0)) return;
  const scalar x = narrow(VALUE(value, share.member));
  const Path path = path_of(to, share);
  GLOBAL scalar *target = MEMBER(to, share.member);
  EACH_ITEM(t)
    if (is_item_stored(path, t)) target[item_offset(path, t)] = x;
}
