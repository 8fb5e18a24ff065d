// Ger on a CPU, in f32 or f64: A += alpha x y^T on the stored part of A, and the mirror image of
// that too if `rank_two`. A is stored by columns, and may be packed.
//
// A block is one thread, and owns PANEL rows of `breadth` columns. It keeps those rows of the
// vectors in private memory, and streams down the columns.
//
// Three sizes are tuned: WIDTH; PANEL; and the COLUMNS of a general matrix that are updated side by
// side, which keeps more loads in flight.

#include "columns.h"

// a(i0.., j..) += piece alpha v(j..)^T for `count` columns, which have the same stored rows.
FUNCTION void update(const int count, GLOBAL real *matrix, const Layout a, i64 i0, int rows, i64 j,
                     const real *piece, real alpha, GLOBAL const real *vector, const Layout v) {
  const Span span = stored_rows(a, i0, rows, j);
  GLOBAL real *column[COLUMNS];
  real factor[COLUMNS];
  UNROLL
  for (int s = 0; s < count; s++) {
    column[s] = matrix + packed_at(a, i0, j + s), factor[s] = alpha * vector[at(v, j + s, 0)];
  }
  int i = span.first;
  ROLLED
  for (; a.row_stride == 1 && i + WIDTH <= span.end; i += WIDTH) {
    const reals of_piece = LOAD_REALS(piece + i);
    reals sum[COLUMNS];
    UNROLL
    for (int s = 0; s < count; s++) sum[s] = of_piece * factor[s] + LOAD_REALS(column[s] + i);
    UNROLL
    for (int s = 0; s < count; s++) STORE_REALS(column[s] + i, sum[s]);
  }
  ROLLED
  for (; i < span.end; i++) {
    UNROLL
    for (int s = 0; s < count; s++) column[s][at(a, i, 0)] += piece[i] * factor[s];
  }
}

KERNEL(1)
void tessal_ger_streamed(GRID, const i64 breadth, const i64 rank_two, COEFFICIENT(alpha),
                         MATRIX(const real, x), MATRIX(const real, y), MATRIX(real, a)) {
  real x_piece[PANEL] ALIGNED(64), y_piece[PANEL] ALIGNED(64);

  const i64 down = div_ceil(a.rows, PANEL), across = div_ceil(a.cols, breadth);
  const i64 member = BLOCK / down / across;
  const i64 i0 = BLOCK % down * PANEL, j0 = BLOCK / down % across * breadth;
  const int rows = (int)min64(PANEL, a.rows - i0);
  const i64 end = min64(j0 + breadth, a.cols);
  const real alpha = VALUE(alpha, member);
  if (alpha == 0 || (!in_triangle(a, i0 + rows - 1, j0) && !in_triangle(a, i0, end - 1))) return;

  GLOBAL real *matrix = MEMBER(a, member);
  GLOBAL const real *u = MEMBER(x, member), *v = MEMBER(y, member);
  copy_piece(x_piece, u, x, i0, rows);
  if (rank_two) copy_piece(y_piece, v, y, i0, rows);
  i64 j = j0;
  ROLLED
  for (; is_general(a) && j + COLUMNS <= end; j += COLUMNS) {
    update(COLUMNS, matrix, a, i0, rows, j, x_piece, alpha, v, y);
  }
  ROLLED
  for (; j < end; j++) {
    update(1, matrix, a, i0, rows, j, x_piece, alpha, v, y);
    if (rank_two) update(1, matrix, a, i0, rows, j, y_piece, alpha, u, x);
  }
}
