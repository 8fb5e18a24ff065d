// Adds up listed rows, as `SegmentedSum` in src/op defines it. A thread has one element of the result,
// so the order of its sum is fixed. THREADS is from a table.

KERNEL(THREADS)
void tessal_collect(GRID, COLUMN(const i64, starts), COLUMN(const i64, sources),
                    MATRIX(const scalar, from), MATRIX(scalar, to)) {
  const i64 i = (BLOCK * THREADS + THREAD) / to.cols, j = BLOCK * THREADS + THREAD - i * to.cols;
  if (i >= to.rows) return;
  GLOBAL scalar *own = MEMBER(to, 0) + at(to, i, j);
  number sum = *own;
  for (i64 k = FIRST_OF(starts)[i]; k < FIRST_OF(starts)[i + 1]; k++)
    sum = add(sum, MEMBER(from, 0)[at(from, FIRST_OF(sources)[k], j)]);
  *own = sum;
}
