// CopyMatrix: to = from on the stored part of `to`. elementwise.h has the mapping and the tuned
// parameters.

#include "elementwise.h"

KERNEL(THREADS)
void tessal_copy(GRID, const Walk walk, MATRIX(const scalar, from), MATRIX(scalar, to)) {
  const Share share = share_of(walk, BLOCK);
  const Path path = path_of(to, share);
  GLOBAL scalar *target = MEMBER(to, share.member);
  if (is_general(from) && !(from.flags & CONJUGATED)) {
    // A plain copy keeps every bit, where widening a half might change a NaN.
    LOCATE_ITEMS(const scalar, from);
    scalar x[ITEMS];
    EACH_ITEM(t)
      if (is_item_stored(path, t)) x[t] = ITEM(from, t);
    EACH_ITEM(t)
      if (is_item_stored(path, t)) target[item_offset(path, t)] = x[t];
  } else {
    for (int t = 0; t < share.items; t++) {
      if (is_item_stored(path, t))
        target[item_offset(path, t)] =
            narrow(load_structured(MEMBER(from, share.member), from, ROW(t), COL(t)));
    }
  }
}
