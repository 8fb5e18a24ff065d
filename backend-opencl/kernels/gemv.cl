// Gemv on a CPU, in f32 or f64: y = alpha A x + beta y, for a general or triangular A in any
// storage. The argument `a` is stored by columns: it is A, or else A `transposed`.
//
// A block is one thread, and owns `height` elements of y, whose sums stay in its private memory. It
// streams down the columns of `a`, and adds either a multiple of each to all the sums, or its
// product with a private piece of x to one sum. Long sums are carried into totals, to keep their
// digits.
//
// Three sizes are tuned: WIDTH; PANEL, the most elements of y or x that a block holds; and the
// COLUMNS of a general matrix that are read side by side, which keeps more loads in flight.

#include "columns.h"

// sums += a(i0.., j..) x(j..) for `count` columns, which have the same stored rows.
FUNCTION void add_columns(real *sums, const int count, GLOBAL const real *matrix, const Layout a,
                          i64 i0, int rows, i64 j, GLOBAL const real *vector, const Layout x) {
  const Span span = stored_rows(a, i0, rows, j);
  GLOBAL const real *column[COLUMNS];
  real factor[COLUMNS];
  UNROLL
  for (int s = 0; s < count; s++) {
    column[s] = matrix + packed_at(a, i0, j + s), factor[s] = vector[at(x, j + s, 0)];
  }
  int i = span.first;
  ROLLED
  for (; a.row_stride == 1 && i + WIDTH <= span.end; i += WIDTH) {
    reals sum = LOAD_REALS(sums + i);
    UNROLL
    for (int s = 0; s < count; s++) sum = LOAD_REALS(column[s] + i) * factor[s] + sum;
    STORE_REALS(sums + i, sum);
  }
  ROLLED
  for (; i < span.end; i++) {
    UNROLL
    for (int s = 0; s < count; s++) sums[i] = column[s][at(a, i, 0)] * factor[s] + sums[i];
  }
}

// sums += a(i0.., j..)^T piece for `count` columns, which have the same stored rows.
FUNCTION void add_products(real *sums, const int count, GLOBAL const real *matrix, const Layout a,
                           i64 i0, int rows, i64 j, const real *piece) {
  const Span span = stored_rows(a, i0, rows, j);
  GLOBAL const real *column[COLUMNS];
  reals sum[COLUMNS];
  UNROLL
  for (int s = 0; s < count; s++) column[s] = matrix + packed_at(a, i0, j + s), sum[s] = 0;
  int i = span.first;
  ROLLED
  for (; a.row_stride == 1 && i + WIDTH <= span.end; i += WIDTH) {
    const reals factor = LOAD_REALS(piece + i);
    UNROLL
    for (int s = 0; s < count; s++) sum[s] = LOAD_REALS(column[s] + i) * factor + sum[s];
  }
  if (i > span.first) {
    real elements[COLUMNS][WIDTH];
    UNROLL
    for (int s = 0; s < count; s++) STORE_REALS(elements[s], sum[s]);
    ROLLED
    for (int e = 0; e < WIDTH; e++) {
      UNROLL
      for (int s = 0; s < count; s++) sums[s] += elements[s][e];
    }
  }
  ROLLED
  for (; i < span.end; i++) {
    UNROLL
    for (int s = 0; s < count; s++) sums[s] = column[s][at(a, i, 0)] * piece[i] + sums[s];
  }
}

// The columns that are added between two carries.
#define RUN (64 * COLUMNS)

FUNCTION void carry_all(real *totals, real *sums, int len) {
  for (int i = 0; i < len; i++) carry_real(totals + i, sums + i);
}

KERNEL(1)
void tessal_gemv_streamed(GRID, const i64 height, const i64 transposed, COEFFICIENT(alpha),
                          MATRIX(const real, a), MATRIX(const real, x), COEFFICIENT(beta),
                          MATRIX(real, y)) {
  real sums[PANEL] ALIGNED(64), totals[PANEL] ALIGNED(64), piece[PANEL] ALIGNED(64);

  const i64 down = div_ceil(y.rows, height), member = BLOCK / down, y0 = BLOCK % down * height;
  const int len = (int)min64(height, y.rows - y0);
  const real alpha = VALUE(alpha, member), beta = VALUE(beta, member);
  if (alpha == 0 && beta == 1) return;
  GLOBAL const real *matrix = MEMBER(a, member), *vector = MEMBER(x, member);

  // The elements of x that meet a stored element in this block's rows of A.
  const i64 first = max64(y0 - (transposed ? a.above : a.below), 0);
  const i64 end = alpha == 0 ? 0 : min64(y0 + len + (transposed ? a.below : a.above), x.rows);
  ROLLED
  for (int i = 0; i < len; i++) {
    const bool on_unit_diagonal = (a.flags & UNIT) && y0 + i < end;
    sums[i] = on_unit_diagonal ? vector[at(x, y0 + i, 0)] : 0, totals[i] = 0;
  }
  if (transposed) {
    ROLLED
    for (i64 i0 = first; i0 < end; i0 += PANEL) {
      const int rows = (int)min64(PANEL, end - i0);
      copy_piece(piece, vector, x, i0, rows);
      int j = 0;
      ROLLED
      for (; is_general(a) && j + COLUMNS <= len; j += COLUMNS) {
        add_products(sums + j, COLUMNS, matrix, a, i0, rows, y0 + j, piece);
      }
      ROLLED
      for (; j < len; j++) add_products(sums + j, 1, matrix, a, i0, rows, y0 + j, piece);
      if (i0 + PANEL < end) carry_all(totals, sums, len);
    }
  } else {
    // The rows of a narrow band have short sums, wherever they start.
    const i64 run = a.below < RUN && a.above < RUN ? end - first : RUN;
    ROLLED
    for (i64 j = first; j < end;) {
      const i64 stop = min64(j + run, end);
      ROLLED
      for (; is_general(a) && j + COLUMNS <= stop; j += COLUMNS) {
        add_columns(sums, COLUMNS, matrix, a, y0, len, j, vector, x);
      }
      ROLLED
      for (; j < stop; j++) add_columns(sums, 1, matrix, a, y0, len, j, vector, x);
      if (stop < end) carry_all(totals, sums, len);
    }
  }

  GLOBAL real *out = MEMBER(y, member) + at(y, y0, 0);
  ROLLED
  for (int i = 0; i < len; i++) {
    const real old = beta == 0 ? 0 : beta * out[at(y, i, 0)];
    out[at(y, i, 0)] = alpha == 0 ? old : alpha * (totals[i] + sums[i]) + old;
  }
}
