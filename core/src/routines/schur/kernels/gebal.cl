// Gebal: a block balances one member, as op/balance.rs does. Each row and column depends on those
// before it, so the threads share the work on one at a time. THREADS is tuned.

#include "block.h"
#include "float_bits.h"
#include "larfg.h"
#include "matrix.h"

// The size of a row or a column.
typedef struct {
  real norm;    // the Euclidean norm within the active range, times 2^-12
  real largest; // the largest part anywhere in the line
} LineSize;

FUNCTION LineSize size_of_line(GLOBAL const scalar *line, i64 step, i64 n,
                               GLOBAL const u32 *is_isolated, LOCAL real *values) {
  real largest = 0, within = 0, squares = 0;
#pragma unroll 4
  for (i64 j = THREAD; j < n; j += THREADS) {
    const real part = largest_part(line[j * step]);
    largest = max_or_nan(largest, part);
    within = max_or_nan(within, is_isolated[j] ? 0 : part);
  }
  LineSize size;
  size.largest = block_reduce(values, largest, false, THREAD, THREADS, 1);
  const u32 exponent =
      exponent_of(make(block_reduce(values, within, false, THREAD, THREADS, 1), 0));
#pragma unroll 4
  for (i64 j = THREAD; j < n; j += THREADS) {
    const real term = square(times(power_of(exponent, true), line[j * step]));
    squares += is_isolated[j] ? 0 : term;
  }
  squares = block_reduce(values, squares, true, THREAD, THREADS, 1);
  size.norm = sqrt(squares) * 0x1p-12f * power_of(exponent, false);
  return size;
}

// The power of two by which a column is best multiplied, and its row divided, given the `scale`
// that they have had so far.
FUNCTION real balancing_factor(LineSize column, LineSize row, real scale) {
  const real large = BY_PRECISION(0x1p100f, 0x1p960);
  if (fmin(column.norm, row.norm) == 0 || !isfinite(column.largest + row.largest)) return 1;
  const bool grows = column.norm < row.norm;
  const real small = fmin(column.norm, row.norm), big = fmax(column.norm, row.norm);
  const real growing = fmax(grows ? column.largest : row.largest, grows ? scale : 1 / scale);
  real factor = 1;
  while (small * factor * 2 < big / factor && factor * fmax(growing, (real)1) < large &&
         big / factor * large > 0x1p-12f)
    factor *= 2;
  if (small * factor + big / factor >= (small + big) * (real)0.95f) return 1;
  return grows ? factor : 1 / factor;
}

KERNEL(THREADS)
void tessal_gebal(GRID, MATRIX(scalar, a), MATRIX(const real, of_columns),
                  MATRIX(const real, of_rows), MATRIX(u64, order), MATRIX(scalar, scale),
                  MATRIX(u32, active), const i64 permutes, const i64 most_passes,
                  GLOBAL u32 *scratch) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  const i64 n = a.rows;
  GLOBAL scalar *matrix = MEMBER(a, BLOCK), *factors = MEMBER(scale, BLOCK);
  GLOBAL u64 *rows = MEMBER(order, BLOCK);
  // A line's witness is the first element that keeps it from being isolated, and only ever moves
  // on.
  GLOBAL u32 *witnesses = scratch + 2 * n * BLOCK, *is_isolated = witnesses + n;
  for (i64 i = THREAD; i < n; i += THREADS)
    rows[i] = i, witnesses[i] = is_isolated[i] = 0, factors[i] = ONE;

  // Side 0 moves isolated rows to the end, and side 1 isolated columns to the start.
  i64 start = 0, end = n;
  for (int side = permutes ? 0 : 2; side < 2 && end - start > 1;) {
    barrier_global();
    real is_found = -1;
    i64 key = 0;
    for (i64 place = start + THREAD; place < end; place += THREADS) {
      const i64 i = rows[place], mine = side == 0 ? -place : place;
      i64 j = witnesses[i];
      while (j < n &&
             (j == i || is_isolated[j] || equals(matrix[side == 0 ? at(a, i, j) : at(a, j, i)], 0)))
        j++;
      witnesses[i] = (u32)j;
      if (j == n && (is_found < 0 || mine < key)) is_found = 1, key = mine;
    }
    block_largest(values, positions, &is_found, &key);
    barrier_global();
    const i64 from = side == 0 ? -key : key, to = side == 0 ? end - 1 : start;
    if (THREAD == 0 && is_found > 0) {
      const u64 row = rows[from];
      is_isolated[row] = 1, rows[from] = rows[to], rows[to] = row;
    }
    for (i64 i = THREAD; i < (is_found > 0 ? 0 : n); i += THREADS) witnesses[i] = 0;
    end -= is_found > 0 && side == 0, start += is_found > 0 && side == 1, side += is_found < 0;
  }

  real is_uneven = end - start < n;
  for (i64 i = THREAD; i < n; i += THREADS) {
    const real column = MEMBER(of_columns, BLOCK)[at(of_columns, i, 0)];
    const real row = MEMBER(of_rows, BLOCK)[at(of_rows, i, 0)];
    if (!(column < 2 * row && row < 2 * column)) is_uneven = 1;
  }
  is_uneven = block_reduce(values, is_uneven, false, THREAD, THREADS, 1);

  // The steps go round the active rows, until a whole round has changed nothing.
  const i64 len = is_uneven > 0 ? end - start : 0;
  for (i64 step = 0, unchanged = 0; step < most_passes * len && unchanged < len; step++) {
    barrier_global();
    const i64 place = start + step % len, i = rows[place];
    const real so_far = re_of(factors[place]);
    GLOBAL scalar *column = matrix + at(a, 0, i), *row = matrix + at(a, i, 0);
    const LineSize of_column = size_of_line(column, a.row_stride, n, is_isolated, values);
    const LineSize of_row = size_of_line(row, a.col_stride, n, is_isolated, values);
    const real factor = balancing_factor(of_column, of_row, so_far);
    unchanged = factor == 1 ? unchanged + 1 : 0;
    barrier_global();
    for (i64 j = THREAD; j < (factor == 1 ? 0 : n); j += THREADS) {
      if (j == i) {
        factors[place] = make(so_far * factor, 0);
        continue;
      }
      column[j * a.row_stride] = times(factor, column[j * a.row_stride]);
      row[j * a.col_stride] = times(1 / factor, row[j * a.col_stride]);
    }
  }

  barrier_global();
  for (i64 i = THREAD; i < n; i += THREADS)
    factors[at(scale, i, 1)] = make(1 / re_of(factors[i]), 0);
  if (THREAD == 0) MEMBER(active, BLOCK)[0] = (u32)start, MEMBER(active, BLOCK)[1] = (u32)end;
}
