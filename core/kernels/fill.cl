// to(i, j) = value. Tuned: THREADS and ITEMS of elementwise.h.

KERNEL(THREADS)
void tessal_fill(GRID, MATRIX(scalar, to), const i64 shift, COEFFICIENT(value)) {
  const Share share = share_of(to, BLOCK, (int)shift);
  const scalar x = narrow(VALUE(value, share.member));
  for (i64 j = share.first_j; j < share.end_j; j++)
    MEMBER(to, share.member)[at(to, share.i, j)] = x;
}
