// TrmmRepair: computes again each NaN of C = alpha A B, for an upper triangular A, without
// multiplying A's zeros.
//
// `column_threads` threads share a column of C, and nearly always end after finding its first
// element finite. THREADS is tuned.

#include "matrix.h"

KERNEL(THREADS)
void tessal_trmm_repair(GRID, const i64 members, const i64 column_threads, COEFFICIENT(alpha),
                        MATRIX(const scalar, a), MATRIX(const scalar, b), MATRIX(scalar, c)) {
  const i64 task = BLOCK * THREADS + THREAD, column = task / column_threads;
  const i64 member = column / c.cols, j = column - member * c.cols;
  if (member >= members) return;
  GLOBAL scalar *out = MEMBER(c, member) + at(c, 0, j);
  if (isfinite(largest_part(widen(*out)))) return;
  GLOBAL const scalar *triangle = MEMBER(a, member), *input = MEMBER(b, member);
  // The rows down to the last NaN in B's column are rightly NaN.
  i64 last_nan = b.rows - 1;
  while (last_nan > 0 && !isnan(largest_part(load(input, b, last_nan, j)))) last_nan--;
  for (i64 i = last_nan + 1 + task - column * column_threads; i < c.rows; i += column_threads) {
    if (!isnan(largest_part(widen(out[at(c, i, 0)])))) continue;
    number sum = ZERO;
    for (i64 p = i; p < b.rows; p++)
      sum = mul_add(load_structured(triangle, a, i, p), load(input, b, p, j), sum);
    out[at(c, i, 0)] = narrow(mul(VALUE(alpha, member), sum));
  }
}
