// to(i, j) = value on its stored part, where `unless` is zero. Tuned: THREADS and ITEMS of
// elementwise.h.

KERNEL(THREADS)
void tessal_fill(GRID, const Walk walk, COEFFICIENT(value), COEFFICIENT(unless),
                 MATRIX(scalar, to)) {
  const Share share = share_of(walk, BLOCK);
  if (!equals(VALUE(unless, share.member), 0)) return;
  const scalar x = narrow(VALUE(value, share.member));
  const Path path = path_of(to, share);
  GLOBAL scalar *target = MEMBER(to, share.member);
  EACH_ITEM(t) if (has(path, t)) target[along(path, t)] = x;
}
