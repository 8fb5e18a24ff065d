// Computes the NaN of a product with a triangle again, as `TrmmRepair` in src/op defines it. `lanes`
// threads share a column, and nearly always end after reading its first element. THREADS is tuned.

KERNEL(THREADS)
void tessal_mend(GRID, const i64 members, const i64 lanes, COEFFICIENT(alpha),
                 MATRIX(const scalar, a), MATRIX(const scalar, b), MATRIX(scalar, c)) {
  const i64 task = BLOCK * THREADS + THREAD, column = task / lanes;
  const i64 member = column / c.cols, j = column - member * c.cols;
  if (member >= members) return;
  GLOBAL scalar *out = MEMBER(c, member) + at(c, 0, j);
  if (isfinite(largest_part(widen(*out)))) return;
  GLOBAL const scalar *triangle = MEMBER(a, member), *given = MEMBER(b, member);
  i64 earned = b.rows - 1;
  while (earned > 0 && !isnan(largest_part(load(given, b, earned, j)))) earned--;
  for (i64 i = earned + 1 + task - column * lanes; i < c.rows; i += lanes) {
    if (!isnan(largest_part(widen(out[at(c, i, 0)])))) continue;
    number sum = ZERO;
    for (i64 p = i; p < b.rows; p++)
      sum = mul_add(expand(triangle, a, i, p), load(given, b, p, j), sum);
    out[at(c, i, 0)] = narrow(mul(VALUE(alpha, member), sum));
  }
}
