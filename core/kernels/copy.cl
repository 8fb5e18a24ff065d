// to = from, with its structure expanded. Tuned: THREADS and ITEMS of elementwise.h.

KERNEL(THREADS)
void tessal_copy(GRID, MATRIX(scalar, to), const i64 shift, MATRIX(const scalar, from)) {
  const Share share = share_of(to, BLOCK, (int)shift);
  GLOBAL const scalar *RESTRICT source = MEMBER(from, share.member);
  GLOBAL scalar *RESTRICT target = MEMBER(to, share.member);
  for (i64 j = share.first_j; j < share.end_j; j++) {
    // A plain copy keeps every bit, where widening a half might change a NaN.
    if ((from.flags & ~BY_ROWS) == 0)
      target[at(to, share.i, j)] = source[at(from, share.i, j)];
    else
      target[at(to, share.i, j)] = narrow(expand(source, from, share.i, j));
  }
}
