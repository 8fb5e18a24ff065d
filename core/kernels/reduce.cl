// out(j) = a norm of column j.
//
// 2^shift threads share a column, and a block owns as many columns as its THREADS, which is tuned,
// can serve. Neighbouring threads go down a column or along a row, whichever follows memory. The
// Euclidean norm takes two passes: the largest modulus, then the squares scaled by it.

#define SUM 0
#define MAX 1
#define EUCLIDEAN 2

KERNEL(THREADS)
void tessal_reduce(GRID, const i64 reduction, MATRIX(const scalar, a), MATRIX(real, out),
                   const i64 shift, const i64 down) {
  SHARED real values[THREADS];

  const int lanes = 1 << shift, cols = THREADS >> shift;
  const int lane = down ? THREAD % lanes : THREAD / cols, step = down ? 1 : cols;
  const i64 across = tiles_over(a.cols, cols), member = BLOCK / across;
  const i64 j = BLOCK % across * cols + (down ? THREAD / lanes : THREAD % cols);
  GLOBAL const scalar *x = MEMBER(a, member);

  real norm = 0;
  for (i64 i = lane; i < (j < a.cols ? a.rows : 0); i += lanes) {
    const real size = modulus(expand(x, a, i, j));
    norm = reduction == SUM ? norm + size : max_or_nan(norm, size);
  }
  norm = combine(values, norm, reduction == SUM, lane, lanes, step);

  const bool scaled = reduction == EUCLIDEAN && norm > 0 && isfinite(norm);
  real squares = 0;
  for (i64 i = lane; i < (scaled ? a.rows : 0); i += lanes) {
    const real size = modulus(expand(x, a, i, j)) / norm;
    squares = fma(size, size, squares);
  }
  squares = combine(values, squares, true, lane, lanes, step);

  if (lane == 0 && j < a.cols)
    MEMBER(out, member)[at(out, j, 0)] = scaled ? norm * sqrt(squares) : norm;
}
