// Getrf for a small matrix of at most HEIGHT rows: LU with partial pivoting or none. A subgroup of
// subgroup.h owns a member and holds it in registers.
//
// Rows stay in the registers into which they were loaded. Each thread tracks the `position` to
// which the interchanges have taken each of its rows, and rows move only as they are stored. A
// matrix that is wider than the tile is factored in PANELS, looking left: each panel first repeats
// the eliminations of all columns before it.

#include "float_bits.h"
#include "subgroup.h"

// Subtracts l times the row at position j, in the tile's columns after column s ACROSS + t.
FUNCTION void eliminate(number tile[COLS][ROWS], const int position[ROWS], int j,
                        const number l[ROWS], LOCAL number *rows, const int s, int t) {
  LOCAL number *row = LOCAL_ROW(rows, j);
  EACH(r, ROWS) {
    if (position[r] == j) {
      EACH(u, COLS)
        if (u >= s + (ACROSS == 1 && t == 0)) row[u] = tile[u][r];
    }
  }
  barrier_column();
  EACH(u, COLS) {
    if (u < s || (u == s && TJ <= t)) continue;
    const number y = row[u];
    EACH(r, ROWS) tile[u][r] = mul_sub(l[r], y, tile[u][r]);
  }
}

// The position of the first NaN in a thread column's x, or else of its first largest element, among
// the positions from j to `last`.
FUNCTION int find_pivot(LOCAL number *scratch, const number x[ROWS], const int position[ROWS],
                        int j, int last) {
  const word nan = (word)(2 * BIAS + 1) << FRACTION_BITS | 1;
  word sizes[ROWS], largest = 0;
  EACH(r, ROWS) {
    sizes[r] = position[r] >= j && position[r] <= last ? bits_of(abs1(x[r])) : 0;
    largest = sizes[r] > largest ? sizes[r] : largest;
  }
  largest = largest < nan ? largest : nan;
  // A double is compared in two halves, since `column_max` takes 32 bits.
  const u32 top = (u32)(largest >> (8 * REAL_BYTES - 32)), high = column_max(scratch, top);
  const u32 low = REAL_BYTES == 8 ? column_max(scratch, top == high ? (u32)largest : 0) : 0;
  largest = (word)high << (8 * REAL_BYTES - 32) | low;
  u32 best = 0;
  EACH(r, ROWS) {
    const u32 priority = sizes[r] >= largest && position[r] >= j ? HEIGHT - position[r] : 0;
    best = priority > best ? priority : best;
  }
  return HEIGHT - (int)column_max(scratch, best);
}

// Stores the tile that starts at column `left`, with each row at its position.
FUNCTION void store_moved(number tile[COLS][ROWS], const int position[ROWS], GLOBAL scalar *x,
                          const Layout a, int left) {
  EACH(r, ROWS) {
    const int inside = ROW(r) < (int)a.rows ? (int)a.cols - left - TJ : 0;
    GLOBAL scalar *next = x + at(a, position[r], left + TJ);
    i64 step = ACROSS * a.col_stride;
    OPAQUE(step);
    EACH(s, COLS) {
      if (s * ACROSS < inside) *next = tile[s][r];
      next += step;
    }
  }
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_getrf_fused(GRID, SUBGROUP_ARGUMENTS, MATRIX(scalar, a), MATRIX(u32, pivots),
                        MATRIX(u32, status), const i64 first, const i64 pivoting) {
  LOCAL_COLUMNS(number, columns, PANELS ? DEPTH : 2);
  LOCAL_COLUMNS(int, pivot_rows, 1);
  LOCAL_ROWS(rows);
  SHARED number pivot_values[THREAD_COLUMNS];
  SHARED u32 failures[THREAD_COLUMNS];
  REDUCTION_SCRATCH;

  OPEN_MEMBER(a);
  const int n = LOOP_BOUND(a, cols), steps = (int)min64(n, LOOP_BOUND(a, rows));
  const int member_steps = (int)min64(member_a.rows, member_a.cols);
  int position[ROWS], left = 0, failed = HEIGHT;
  EACH(r, ROWS) position[r] = ROW(r);
  number tile[COLS][ROWS];
  for (;; left += WIDTH) {
    load_tile(tile, DATA_OF(a), member_a, left, false);
#if PANELS
    const int earlier = (int)min64(left, steps);
    for (int done = 0; done < earlier; done += DEPTH) {
      barrier_subgroup();
      EACH_STAGED_COLUMN(k) {
        number x[ROWS];
        const int j = done + k;
        load_column(x, DATA_OF(a), member_a, 0, j, 0,
                    j < left && j < member_steps ? member_a.rows : 0, 0);
        EACH(r, ROWS) columns[k * PITCH + ITEM_SLOT(r)] = position[r] > j ? x[r] : ZERO;
      }
      barrier_subgroup();
      for (int k = 0; k < DEPTH && done + k < earlier; k++) {
        number l[ROWS];
        EACH(r, ROWS) l[r] = columns[k * PITCH + ITEM_SLOT(r)];
        eliminate(tile, position, done + k, l, rows, 0, -1);
      }
    }
    barrier_subgroup();
#endif

    EACH(s, COLS) {
      for (int t = 0; t < ACROSS && left + s * ACROSS + t < steps; t++) {
        const int j = left + s * ACROSS + t;
        LOCAL number *l = columns + (j & 1) * PITCH;
        int row = j;
        number x[ROWS];
        if (RUNS_WITH_COLUMN(t)) {
          const int last = pivoting && j < member_steps ? (int)member_a.rows - 1 : j;
          row = find_pivot(scratch, tile[s], position, j, last);
          EACH(r, ROWS)
            if (position[r] == row) pivot_values[THREAD_COLUMN] = tile[s][r];
          if (TJ == t && TI == 0) pivot_rows[ROW_SLOT(j)] = row;
          barrier_column();
          if (TJ == t) {
            const bool is_zero = equals(pivot_values[THREAD_COLUMN], 0);
            const real scale = scale_for_inverse(pivot_values[THREAD_COLUMN]);
            const number inverse =
                inverse_of(is_zero ? ONE : times(scale, pivot_values[THREAD_COLUMN]));
            failed = is_zero && j < failed ? j : failed;
            EACH(r, ROWS) {
              x[r] = ZERO;
              if (position[r] >= j && position[r] != row)
                x[r] = tile[s][r] = mul(times(scale, tile[s][r]), inverse);
              if (ACROSS > 1) l[ITEM_SLOT(r)] = x[r];
            }
          }
        }
        if (ACROSS > 1) {
          barrier_subgroup();
          row = pivot_rows[ROW_SLOT(j)];
          EACH(r, ROWS) x[r] = l[ITEM_SLOT(r)];
        }
        EACH(r, ROWS) position[r] = position[r] == row ? j : position[r] == j ? row : position[r];
        eliminate(tile, position, j, x, rows, s, t);
      }
    }
    if (!PANELS || left + WIDTH >= n) break;
    store_tile(tile, DATA_OF(a), member_a, left, false);
  }
  store_moved(tile, position, DATA_OF(a), member_a, left);
  // The earlier panels were stored without their interchanges.
  for (left -= WIDTH; left >= 0; left -= WIDTH) {
    load_tile(tile, DATA_OF(a), member_a, left, false);
    barrier_column();
    store_moved(tile, position, DATA_OF(a), member_a, left);
  }

  failed = subgroup_min(failures, failed);
  if (LANE == 0 && failed < member_steps)
    report_pivot(MEMBER(status, MEMBER_INDEX), first + failed);
  for (int j = LANE; j < (pivoting && !IS_IDLE ? pivots.rows : 0); j += SUBGROUP_SIZE) {
    const u32 row = (u32)(first + (j < member_steps ? pivot_rows[ROW_SLOT(j)] : j));
    MEMBER(pivots, MEMBER_INDEX)[at(pivots, j, 0)] = row;
  }
}
