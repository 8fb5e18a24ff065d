// Rescale: C(i, j) = C(i, j) f(up(i, j)) / f(down(i, j)), where f is the power of two that brings a
// size away from the ends of the range. With `root`, the square root of that factor is used.
//
// `column_threads` threads share a column. They are few, since nearly always each finds a factor of
// one and ends. THREADS is tuned.

#include "float_bits.h"
#include "matrix.h"

// The exponent of f(size), as `Rescale::factor` defines it.
FUNCTION int shift_of(real size) {
  if (size > BY_PRECISION(0x1p102f, 0x1p970)) return BY_PRECISION(-26, -54);
  return size > 0 && size < BY_PRECISION(0x1p-76f, 0x1p-800) ? BY_PRECISION(64, 300) : 0;
}

KERNEL(THREADS)
void tessal_rescale(GRID, const i64 members, const i64 column_threads, const i64 by_columns,
                    MATRIX(scalar, c), const i64 has_up, MATRIX(const real, up), const i64 has_down,
                    MATRIX(const real, down), const i64 root) {
  const i64 task = BLOCK * THREADS + THREAD, column = task / column_threads;
  const i64 member = column / c.cols, j = column - member * c.cols;
  if (member >= members) return;
  for (i64 i = task - column * column_threads; i < c.rows; i += column_threads) {
    int shift = has_up ? shift_of(MEMBER(up, member)[at(up, i, j)]) : 0;
    if (has_down) shift -= shift_of(MEMBER(down, member)[at(down, i, j)]);
    if (shift == 0 && by_columns) return;
    if (shift == 0 || !is_stored(c, i, j)) continue;
    GLOBAL scalar *element = MEMBER(c, member) + at(c, i, j);
    *element = times(power_of(BIAS + (root ? shift / 2 : shift), false), *element);
  }
}
