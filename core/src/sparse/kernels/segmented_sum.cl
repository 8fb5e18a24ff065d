// SegmentedSum: adds to row i of `to` the rows of `from` that `sources` lists between starts[i] and
// starts[i + 1].
//
// A thread owns one element of the result, so the order of its sum is fixed. The tuning table gives
// THREADS.

#include "matrix.h"

KERNEL(THREADS)
void tessal_segmented_sum(GRID, COLUMN(const i64, starts), COLUMN(const i64, sources),
                          MATRIX(const scalar, from), MATRIX(scalar, to)) {
  const i64 i = (BLOCK * THREADS + THREAD) / to.cols, j = BLOCK * THREADS + THREAD - i * to.cols;
  if (i >= to.rows) return;
  GLOBAL scalar *result = MEMBER(to, 0) + at(to, i, j);
  number sum = *result;
  for (i64 k = FIRST_OF(starts)[i]; k < FIRST_OF(starts)[i + 1]; k++)
    sum = add(sum, MEMBER(from, 0)[at(from, FIRST_OF(sources)[k], j)]);
  *result = sum;
}
