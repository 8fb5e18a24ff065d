// to(i, j) = value, where `unless` is zero. Tuned: THREADS and ITEMS of elementwise.h.

KERNEL(THREADS)
void tessal_fill(GRID, MATRIX(scalar, to), const i64 shift, COEFFICIENT(value),
                 COEFFICIENT(unless)) {
  const Share share = share_of(to, BLOCK, (int)shift);
  if (!equals(VALUE(unless, share.member), 0)) return;
  const scalar x = narrow(VALUE(value, share.member));
  for (i64 j = share.first_j; j < share.end_j; j++)
    MEMBER(to, share.member)[at(to, share.i, j)] = x;
}
