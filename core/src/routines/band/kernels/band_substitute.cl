// BandSubstitute: a block takes `across` right-hand sides of a member, and the threads that share
// one of them share each column of L.
//
// The sweep goes by panels of at most MOST_STEPS steps. Unless the band is too wide, a panel's
// columns of L and the rows of B that they reach are in local memory, whose size is `kib`.

#include "window.h"

// Element e of the columns of L from `first` on, each of `height` elements.
FUNCTION number load_l(GLOBAL const scalar *data, const Layout l, i64 first, bool is_unit, int e) {
  const int height = (int)l.rows, j = (u32)e / height, t = e - j * height;
  return first + j + t < l.cols && (t > 0 || !is_unit) ? data[at(l, t, first + j)] : ZERO;
}

KERNEL(THREADS)
void tessal_band_substitute(GRID, MATRIX(scalar, l), MATRIX(u32, pivots), MATRIX(scalar, b),
                            const i64 is_unit, const i64 is_transposed, const i64 has_pivots,
                            const i64 panel, const i64 across) {
  SHARED number partial[THREADS];
  SHARED int pivot_rows[MOST_STEPS];
  const i64 groups = div_ceil(b.cols, across), member = BLOCK / groups, n = b.rows;
  const i64 left = BLOCK % groups * across, panels = div_ceil(n, panel);
  const int cols = (int)min64(across, b.cols - left), height = (int)l.rows;
  const int down = THREADS / (int)across, lane = THREAD % down, col = THREAD / down;
  const bool is_active = col < cols;
#if CAPACITY
  SHARED number storage[CAPACITY];
#endif
  for (i64 index = 0; index < panels; index++) {
    const i64 first = (is_transposed ? panels - 1 - index : index) * panel;
    const int steps = (int)min64(panel, n - first),
              rows = (int)min64(panel + height - 1, n - first);
    GLOBAL scalar *corner = MEMBER(b, member) + at(b, first, left);
#if CAPACITY
    const Window factor = window_of(storage, 1, height);
    const Window x = window_of(storage + panel * height, 1, rows);
    STAGE(factor.start, steps * height, e, load_l(MEMBER(l, member), l, first, is_unit, e));
    STAGE(x.start, rows * cols, e, corner[at(b, (u32)e % rows, (u32)e / rows)]);
#else
    const Window factor =
        window_of(MEMBER(l, member) + at(l, 0, first), l.row_stride, l.col_stride);
    const Window x = window_of(corner, b.row_stride, b.col_stride);
#endif
    for (int j = THREAD; j < steps; j += THREADS) {
      const i64 row = has_pivots ? MEMBER(pivots, member)[at(pivots, first + j, 0)] - first : j;
      pivot_rows[j] = row > j && row < min64(j + height, rows) ? (int)row : j;
    }
    barrier_window();

    for (int step = 0; step < steps; step++) {
      const int j = is_transposed ? steps - 1 - step : step, pivot_row = pivot_rows[j];
      const int len = rows - j < height ? rows - j : height;
      number top = ZERO, value = ZERO;
      if (is_active && is_transposed) {
        for (int t = 1 + lane; t < len; t += down)
          value = mul_add(value_of(l, AT(factor, t, j)), AT(x, j + t, col), value);
        partial[THREAD] = value;
      } else if (is_active) {
        top = AT(x, j, col), value = AT(x, pivot_row, col);
      }
      barrier_window();
      if (is_active && (lane == 0 || !is_transposed)) {
        if (is_transposed) {
          value = AT(x, j, col);
          for (int t = 0; t < down && t < len - 1; t++)
            value = add(value, negate(partial[THREAD + t]));
        }
        if (!is_unit) value = quotient(value, value_of(l, AT(factor, 0, j)));
        if (is_transposed) {
          AT(x, j, col) = AT(x, pivot_row, col), AT(x, pivot_row, col) = value;
        } else {
          if (lane == 0) AT(x, j, col) = value;
          for (int t = 1 + lane; t < len; t += down) {
            const number old = j + t == pivot_row ? top : AT(x, j + t, col);
            AT(x, j + t, col) = mul_sub(value_of(l, AT(factor, t, j)), value, old);
          }
        }
      }
      barrier_window();
    }
#if CAPACITY
    for (int e = THREAD; e < rows * cols; e += THREADS)
      corner[at(b, (u32)e % rows, (u32)e / rows)] = x.start[e];
#endif
    barrier_global();
  }
}
