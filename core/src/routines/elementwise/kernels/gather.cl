// Gather: copies the rows that `lines` lists out of `from`, or with `scatter` into `to`. They are
// columns if `of_columns`. elementwise.h has the mapping and the tuned parameters.

#include "elementwise.h"

KERNEL(THREADS)
void tessal_gather(GRID, const Walk walk, MATRIX(const scalar, from), MATRIX(const u64, lines),
                   MATRIX(scalar, to), const i64 scatter, const i64 of_columns) {
  const Share share = share_of(walk, BLOCK);
  GLOBAL const scalar *source = MEMBER(from, share.member);
  GLOBAL const u64 *chosen = MEMBER(lines, share.member);
  GLOBAL scalar *target = MEMBER(to, share.member);
  scalar x[ITEMS];
  i64 places[ITEMS];
  EACH_ITEM(t) {
    if (t >= share.items) continue;
    const i64 line = (i64)chosen[at(lines, of_columns ? COL(t) : ROW(t), 0)];
    const i64 i = of_columns ? ROW(t) : line, j = of_columns ? line : COL(t);
    const scalar element = source[scatter ? at(from, ROW(t), COL(t)) : at(from, i, j)];
    x[t] = COMPLEX ? narrow(value_of(from, element)) : element;
    places[t] = scatter ? at(to, i, j) : at(to, ROW(t), COL(t));
  }
  EACH_ITEM(t)
    if (t < share.items) target[places[t]] = x[t];
}
