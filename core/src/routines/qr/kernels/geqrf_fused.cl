// Geqrf for a small matrix of at most HEIGHT rows: Householder QR as in LAPACK's geqr2. A subgroup
// of subgroup.h owns a member and holds it in registers.
//
// A matrix that is wider than the tile is factored in PANELS, looking left: each panel first takes
// the reflectors of all columns before it.

#include "householder.h"
#include "subgroup.h"

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_geqrf_fused(GRID, SUBGROUP_ARGUMENTS, MATRIX(scalar, a), MATRIX(scalar, tau)) {
  LOCAL_COLUMNS(number, columns, PANELS ? DEPTH : 2);
  SHARED number heads[THREAD_COLUMNS], taus[DEPTH * SUBGROUPS];
  SHARED u64 shrunk[THREAD_COLUMNS];
  REDUCTION_SCRATCH;

  OPEN_MEMBER(a);
  OPEN_MEMBER(tau);
  const int n = LOOP_BOUND(a, cols), steps = (int)min64(n, LOOP_BOUND(a, rows));
  const int member_steps = (int)min64(member_a.rows, member_a.cols);
  for (int left = 0; left < (PANELS ? n : 1); left += WIDTH) {
    number tile[COLS][ROWS];
    load_tile(tile, DATA_OF(a), member_a, left, false);
    shrink_columns(scratch, shrunk, tile, DATA_OF(a), member_a, left);
    if (PANELS)
      apply_stored(scratch, columns, taus, tile, DATA_OF(a), member_a, DATA_OF(tau), member_tau,
                   (int)min64(left, steps), (int)min64(left, member_steps), 0, true);
    EACH(s, COLS) {
      const int from = s * ACROSS / DOWN, below = PANELS ? ROWS : ((s + 1) * ACROSS - 1) / DOWN + 1;
      for (int t = 0; t < ACROSS && left + s * ACROSS + t < steps; t++) {
        const int j = left + s * ACROSS + t;
        LOCAL number *v = columns + (j & 1) * PITCH,
                     *factor = taus + (j & 1) * SUBGROUPS + SUBGROUP;
        if (RUNS_WITH_COLUMN(t)) {
          const number x = make_reflector(scratch, heads, tile[s], j, from, below, TJ == t, v);
          if (LANE == t * DOWN) *factor = x;
          if (LANE == t * DOWN && j < member_steps) DATA_OF(tau)[at(member_tau, j, 0)] = x;
        }
        barrier_subgroup();
        apply_reflector(scratch, tile, v, conjugate(*factor), from, s, t);
      }
    }
    store_tile(tile, DATA_OF(a), member_a, left, false);
    restore_columns(shrunk, DATA_OF(a), member_a, left, 0);
  }
}
