// Solve: B = alpha inverse(U) inverse(L) B with row interchanges before or after, for the factors
// of a small matrix of order at most HEIGHT. It is getrs, potrs and their inverses in one launch.
//
// A subgroup of subgroup.h owns a member, and holds its right-hand sides a tile at a time. The
// factors pass through local memory DEPTH columns at a time, and each step substitutes one column.
// DEPTH divides DOWN.

#include "float_bits.h"
#include "subgroup.h"

// The flags of `steps`. With FROM_IDENTITY, B starts as the identity and is not read.
#define WITH_LOWER 1
#define WITH_UPPER 2
#define SWAPS_BEFORE 4
#define SWAPS_AFTER 8
#define FROM_IDENTITY 16

// Substitutes the DEPTH columns of a triangle from column `done` on, which are in local memory.
FUNCTION void substitute(number tile[COLS][ROWS], LOCAL const number *columns, LOCAL number *rows,
                         int done, const bool upper) {
  EACH(p, ROWS) {
    for (int turn = 0; turn < (p == done / DOWN ? DEPTH : 0); turn++) {
      const int k = upper ? DEPTH - 1 - turn : turn, j = done + k;
      LOCAL const number *l = columns + k * PITCH;
      LOCAL number *row = LOCAL_ROW(rows, turn);
      if (ROW(p) == j) {
        const real scale = scale_for_inverse(l[ITEM_SLOT(p)]);
        const number inverse = inverse_of(times(scale, l[ITEM_SLOT(p)]));
        EACH(s, COLS) row[s] = tile[s][p] = mul(times(scale, tile[s][p]), inverse);
      }
      barrier_column();
      EACH(r, ROWS) {
        if ((upper ? r > p : r < p) || (r == p && (upper ? ROW(r) >= j : ROW(r) <= j))) continue;
        const number element = l[ITEM_SLOT(r)];
        EACH(s, COLS) tile[s][r] = mul_sub(element, row[s], tile[s][r]);
      }
    }
  }
}

// Solves with the member's triangle, of order `member_n`. The loops run to n, which may be larger.
FUNCTION void solve_with(number tile[COLS][ROWS], GLOBAL const scalar *data, const Layout a, int n,
                         int member_n, LOCAL number *columns, LOCAL number *rows,
                         const bool upper) {
  const int last = (n - 1) / DEPTH * DEPTH, unit = (a.flags & UNIT) != 0;
  for (int passed = 0; passed < n; passed += DEPTH) {
    const int done = upper ? last - passed : passed;
    barrier_subgroup();
    EACH_STAGED_COLUMN(k) {
      number x[ROWS];
      const int j = done + k, to = j >= member_n ? 0 : upper ? j + 1 - unit : member_n;
      load_column(x, data, a, 0, j, upper ? 0 : j + unit, to, 0);
      EACH(r, ROWS) {
        const bool is_one = ROW(r) == j && (unit || j >= member_n);
        columns[k * PITCH + ITEM_SLOT(r)] = is_one ? ONE : value_of(a, x[r]);
      }
    }
    barrier_subgroup();
    substitute(tile, columns, rows, done, upper);
  }
}

// Whether the thread's column s of the tile that starts at column `left` is inside row i of B.
#define IS_INSIDE(s) (s * ACROSS < (i < member_n ? (int)member_b.cols - left - TJ : 0))
BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_solve(GRID, SUBGROUP_ARGUMENTS, MATRIX(const scalar, lower),
                  MATRIX(const scalar, upper), MATRIX(const u32, pivots), MATRIX(scalar, b),
                  const i64 steps, COEFFICIENT(alpha)) {
  LOCAL_COLUMNS(number, columns, DEPTH);
  LOCAL_COLUMNS(int, pivot_rows, 1);
  LOCAL_ROWS(rows);

  OPEN_MEMBER(lower);
  OPEN_MEMBER(upper);
  OPEN_MEMBER(b);
  const int n = (int)min64(LOOP_BOUND(lower, rows), LOOP_BOUND(lower, cols));
  const int member_n = (int)min64(member_lower.rows, member_lower.cols);
  // origin[r] is the row of B that the interchanges bring to the thread's row r.
  int origin[ROWS];
  EACH(r, ROWS) origin[r] = ROW(r);
  const int swaps = steps & (SWAPS_BEFORE | SWAPS_AFTER) ? member_n : 0;
  for (int j = LANE; j < swaps; j += SUBGROUP_SIZE)
    pivot_rows[ROW_SLOT(j)] = (int)MEMBER(pivots, MEMBER_INDEX)[at(pivots, j, 0)];
  barrier_subgroup();
  for (int j = swaps - 1; j >= 0; j--) {
    const int other = pivot_rows[ROW_SLOT(j)];
    EACH(r, ROWS) origin[r] = origin[r] == j ? other : origin[r] == other ? j : origin[r];
  }

  for (int left = 0; left < LOOP_BOUND(b, cols); left += WIDTH) {
    number tile[COLS][ROWS];
    EACH(r, ROWS) {
      const int i = steps & SWAPS_BEFORE ? origin[r] : ROW(r);
      GLOBAL scalar *next = DATA_OF(b) + at(member_b, i, left + TJ);
      i64 step = ACROSS * member_b.col_stride;
      OPAQUE(step);
      EACH(s, COLS) {
        const bool is_inside = IS_INSIDE(s);
        tile[s][r] = make(i == left + COL(s), 0);
        if (is_inside && !(steps & FROM_IDENTITY)) tile[s][r] = scaled(VALUE(alpha, 0), *next);
        next += step;
      }
    }
    if (steps & WITH_LOWER)
      solve_with(tile, DATA_OF(lower), member_lower, n, member_n, columns, rows, false);
    if (steps & WITH_UPPER)
      solve_with(tile, DATA_OF(upper), member_upper, n, member_n, columns, rows, true);
    barrier_subgroup();
    EACH(r, ROWS) {
      const int i = steps & SWAPS_AFTER ? origin[r] : ROW(r);
      // A Hermitian result gets only its lower triangle, with a real diagonal.
      const int last = b.flags & HERMITIAN ? i - left : WIDTH;
      GLOBAL scalar *next = DATA_OF(b) + at(member_b, i, left + TJ);
      i64 step = ACROSS * member_b.col_stride;
      OPAQUE(step);
      EACH(s, COLS) {
        const bool is_inside = IS_INSIDE(s);
        if (is_inside && COL(s) <= last)
          *next = make(re_of(tile[s][r]), COL(s) == last ? 0 : im_of(tile[s][r]));
        next += step;
      }
    }
  }
}
