// BandFactor: right-looking elimination, a column at a time. The threads form a grid with `down`
// rows, over the rectangle that a step updates.
//
// If the band is narrow, a block takes a member. It copies the columns that `panel` steps reach to
// local memory, makes the steps there, and copies them back. `kib` is the size of that window.
//
// If it is wide, there is a launch for each panel, in which a block takes `panel` columns of a
// member and applies the panel before to them. The first block then factors its columns. So the
// blocks never wait for each other.

#include "block.h"
#include "window.h"

// The values of `kind`.
#define LU 0
#define CHOLESKY 1
#define LDL 2

// What the steps of a panel share. Rows and columns are counted from the window's first.
typedef struct {
  Window a;
  int kind, rows, below, reach, down;
} Band;

// The rows under the diagonal that step j changes.
FUNCTION int rows_under(const Band band, int j) {
  return band.rows - 1 - j < band.below ? band.rows - 1 - j : band.below;
}

// Applies step j, whose column is final, to the columns from `from` up to `to`.
FUNCTION void apply_step(const Band band, int j, int pivot_row, int from, int to) {
  const Window a = band.a;
  if (to > j + band.reach + 1) to = j + band.reach + 1;
  if (pivot_row != j)
    for (int col = from + THREAD; col < to; col += THREADS) {
      const number upper = AT(a, j, col);
      AT(a, j, col) = AT(a, pivot_row, col), AT(a, pivot_row, col) = upper;
    }
  barrier_window();
  const int end = j + 1 + rows_under(band, j), across = THREADS / band.down;
  const real weight = band.kind == LDL ? re_of(AT(a, j, j)) : 1;
  for (int col = from + THREAD / band.down; col < to; col += across) {
    const number factor = band.kind == LU ? AT(a, j, col) : times(weight, conjugate(AT(a, col, j)));
    for (int i = (band.kind == LU ? j + 1 : col) + THREAD % band.down; i < end; i += band.down)
      AT(a, i, col) = mul_sub(AT(a, i, j), factor, AT(a, i, col));
  }
  barrier_window();
}

// Finishes column j with the pivot in a row, and says whether that pivot is a failure.
FUNCTION bool divide_column(const Band band, int j, int pivot_row) {
  const Window a = band.a;
  const number top = AT(a, j, j), pivot = AT(a, pivot_row, j);
  const real root = band.kind == CHOLESKY ? sqrt(re_of(pivot)) : re_of(pivot);
  const number diagonal = band.kind == LU ? pivot : make(root, 0);
  const bool fails = band.kind == LU ? equals(pivot, 0) : !(re_of(pivot) > 0);
  barrier_window();
  for (int i = j + THREAD; i <= j + rows_under(band, j); i += THREADS) {
    const number x = i == pivot_row ? top : AT(a, i, j);
    AT(a, i, j) = i == j ? diagonal : fails ? x : quotient(x, diagonal);
  }
  return fails;
}

// Moves a candidate for the pivot of column j to the best among every `step`th row from `first`.
FUNCTION void search(const Band band, int j, int first, int step, real *largest, int *row) {
  const int last = band.kind == LU ? j + rows_under(band, j) : j;
  for (int i = first; i <= last; i += step) {
    const real size = abs1(AT(band.a, i, j));
    if (beats(size, *largest)) *largest = size, *row = i;
  }
}

#if CAPACITY
// Element e of the window at (origin, origin), or zero if it lies outside the matrix or is fill
// from column `first_new` on.
FUNCTION number load_window(GLOBAL const scalar *origin, const Layout a, const Band band, int above,
                            int given, int first_new, int e) {
  const int height = band.below + above + 1, col = (u32)e / height;
  const int i = e - col * height - above + col;
  const bool is_unset = col >= first_new && col - i > given;
  return i < 0 || i >= band.rows || is_unset ? ZERO : origin[at(a, i, col)];
}
#endif

KERNEL(THREADS)
void tessal_band_factor(GRID, MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(u32, status),
                        const i64 kind, const i64 below, const i64 above, const i64 given,
                        const i64 panel, const i64 down, const i64 members) {
  const i64 steps = min64(a.rows, a.cols);
  Band band;
  band.kind = (int)kind, band.below = (int)below, band.down = (int)down;
  band.reach = (int)(kind == LU ? above : below);
#if CAPACITY
  SHARED number columns[CAPACITY];
  const int height = (int)(below + above + 1);
  band.a = window_of(columns + above, 1, height - 1);
  for (i64 first = 0; first < steps; first += panel) {
    GLOBAL scalar *origin = MEMBER(a, BLOCK) + at(a, first, first);
    const int cols = (int)min64(panel + band.reach, a.cols - first);
    const int first_new = first > 0 ? band.reach : 0;
    band.rows = (int)(a.rows - first);
    STAGE(columns, cols * height, e,
          load_window(origin, a, band, (int)above, (int)min64(given, above), first_new, e));
    barrier_local();
    for (int j = 0; j < (int)min64(panel, steps - first); j++) {
      real largest = -1;
      int row = j;
      search(band, j, j, 1, &largest, &row);
      const bool fails = divide_column(band, j, row);
      if (THREAD == 0 && kind == LU) MEMBER(pivots, BLOCK)[at(pivots, first + j, 0)] = first + row;
      if (THREAD == 0 && fails) report_pivot(MEMBER(status, BLOCK), first + j);
      apply_step(band, j, row, j + 1, cols);
    }
    for (int e = THREAD; e < cols * height; e += THREADS) {
      const int col = (u32)e / height, i = e - col * height - (int)above + col;
      if (i >= 0 && i < band.rows) origin[at(a, i, col)] = columns[e];
    }
    barrier_global();
  }
#else
  SHARED real sizes[THREADS];
  SHARED i64 rows[THREADS];
  const i64 blocks = max64(div_ceil(max64(below, above), panel), 1);
  const i64 block = BLOCK % blocks, member = BLOCK / blocks % members;
  const i64 launch = BLOCK / blocks / members;
  // The window starts with the panel before, if there is one.
  const i64 first = max64(launch - 1, 0) * panel;
  const int left = (int)((launch + block) * panel - first);
  const int right = (int)min64(left + panel, a.cols - first), done = launch > 0 ? (int)panel : 0;
  GLOBAL u32 *chosen = MEMBER(pivots, member);
  band.a = window_of(MEMBER(a, member) + at(a, first, first), a.row_stride, a.col_stride);
  band.rows = (int)(a.rows - first);
  // The fill of a column is cleared when a block first takes it.
  if (launch == 0 || block == blocks - 1)
    for (int col = left; col < right; col++)
      for (i64 i = max64(col - above, 0) + THREAD; i < min64(col - given, band.rows); i += THREADS)
        AT(band.a, i, col) = ZERO;
  barrier_global();
  const int end = (int)min64(block == 0 ? done + panel : done, steps - first);
  for (int j = 0; j < end; j++) {
    int row = j;
    if (j >= done) {
      real largest = -1;
      search(band, j, j + THREAD, THREADS, &largest, &row);
      row = (int)block_largest_position(sizes, rows, largest, row);
      const bool fails = divide_column(band, j, row);
      if (THREAD == 0 && kind == LU) chosen[at(pivots, first + j, 0)] = first + row;
      if (THREAD == 0 && fails) report_pivot(MEMBER(status, member), first + j);
    } else if (kind == LU) {
      row = (int)(chosen[at(pivots, first + j, 0)] - first);
    }
    apply_step(band, j, row, j < left ? left : j + 1, right);
  }
#endif
}
