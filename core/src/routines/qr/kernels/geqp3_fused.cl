// Geqp3: all steps of QR with column pivoting, for a small matrix that fits in one tile. A subgroup
// of subgroup.h owns a member and holds it in registers.
//
// Columns stay in the registers into which they were loaded. Each thread tracks their `position`,
// and they move only as they are stored. Each column is scaled by a separate power of two, so that
// its squares can be summed afresh at each step.

#include "householder.h"
#include "subgroup.h"

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_geqp3_fused(GRID, SUBGROUP_ARGUMENTS, MATRIX(scalar, a), MATRIX(scalar, tau),
                        MATRIX(u32, pivots), const i64 first, const i64 fixed) {
  LOCAL_COLUMNS(number, vector, 1);
  SHARED number heads[THREAD_COLUMNS], taus[SUBGROUPS];
  SHARED word sizes[THREAD_COLUMNS];
  SHARED int candidates[THREAD_COLUMNS];
  REDUCTION_SCRATCH;

  OPEN_MEMBER(a);
  OPEN_MEMBER(tau);
  const int n = (int)a.cols, steps = (int)tau.rows;
  const real lift = BY_PRECISION(0x1p44f, 0x1p480);
  number tile[COLS][ROWS];
  load_tile(tile, DATA_OF(a), member_a, 0, false);
  int position[COLS];
  real column_scale[COLS];
  EACH(s, COLS) {
    u32 exponent = 0;
    EACH(r, ROWS) exponent = (u32)max64(exponent, exponent_of(tile[s][r]));
    exponent = column_max(scratch, exponent);
    EACH(r, ROWS) tile[s][r] = times(lift, times(power_of(exponent, true), tile[s][r]));
    position[s] = COL(s), column_scale[s] = power_of(exponent, false);
  }

  EACH(from, ROWS) {
    for (int j = from * DOWN; j < (from + 1) * DOWN && j < steps; j++) {
      number w[COLS];
      EACH(s, COLS) {
        real sum = ROW(from) >= j ? square(tile[s][from]) : 0;
        EACH(r, ROWS)
          if (r > from) sum += square(tile[s][r]);
        w[s] = make(sum, 0);
      }
      column_sums(scratch, w, 0, COLS);
      word largest = 0;
      int pivot = WIDTH;
      EACH(s, COLS) {
        const word size = bits_of(sqrt(re_of(w[s])) / lift * column_scale[s]);
        if (position[s] >= j && position[s] < (j < fixed ? j + 1 : n) &&
            (size > largest || (size == largest && position[s] < pivot)))
          largest = size, pivot = position[s];
      }
      if (TI == 0) sizes[THREAD_COLUMN] = largest, candidates[THREAD_COLUMN] = pivot;
      barrier_subgroup();
      int owner = 0;
      largest = 0, pivot = WIDTH;
      EACH(t, ACROSS) {
        const word size = sizes[SUBGROUP * ACROSS + t];
        const int other = candidates[SUBGROUP * ACROSS + t];
        if (size > largest || (size == largest && other < pivot))
          largest = size, pivot = other, owner = t;
      }
      EACH(s, COLS) position[s] = position[s] == pivot ? j : position[s] == j ? pivot : position[s];

      if (RUNS_WITH_COLUMN(owner)) {
        number x[ROWS];
        EACH(r, ROWS) x[r] = ZERO;
        EACH(s, COLS)
          EACH(r, ROWS)
            if (r >= from && position[s] == j) x[r] = tile[s][r];
        const number y = make_reflector(scratch, heads, x, j, from, from + 1, TJ == owner, vector);
        EACH(s, COLS)
          EACH(r, ROWS)
            if (r >= from && position[s] == j) tile[s][r] = x[r];
        if (LANE == owner * DOWN) taus[SUBGROUP] = y;
        if (LANE == owner * DOWN && !IS_IDLE) {
          DATA_OF(tau)[at(member_tau, j, 0)] = y;
          MEMBER(pivots, MEMBER_INDEX)[at(pivots, j, 0)] = (u32)(first + pivot);
        }
      }
      barrier_subgroup();
      number v[ROWS];
      EACH(r, ROWS)
        if (r >= from) v[r] = vector[ITEM_SLOT(r)];
      multiply_columns(scratch, tile, v, from, 0, w);
      EACH(s, COLS) {
        const number weight = position[s] > j ? mul(conjugate(taus[SUBGROUP]), w[s]) : ZERO;
        EACH(r, ROWS)
          if (r >= from) tile[s][r] = mul_sub(v[r], weight, tile[s][r]);
      }
    }
  }

  EACH(s, COLS)
    EACH(r, ROWS) {
      const number of_r = times(column_scale[s], times(1 / lift, tile[s][r]));
      if (ROW(r) < member_a.rows && COL(s) < member_a.cols)
        DATA_OF(a)[at(member_a, ROW(r), position[s])] = ROW(r) <= position[s] ? of_r : tile[s][r];
    }
}
