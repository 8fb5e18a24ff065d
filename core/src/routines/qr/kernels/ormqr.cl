// Ormqr: C = Q C or Q^H C for a small C of at most HEIGHT rows, one stored reflector at a time, as
// in LAPACK's orm2r. If `forming`, C starts as the identity, as in org2r.
//
// A subgroup of subgroup.h owns a member, and holds C a tile at a time. The last tile goes first,
// so that Q may overwrite its reflectors. With PERMUTED, row i of the result is stored in row
// rows(i).

#include "householder.h"
#include "subgroup.h"

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_ormqr(GRID, SUBGROUP_ARGUMENTS, MATRIX(const scalar, v), MATRIX(const scalar, tau),
                  MATRIX(scalar, c), MATRIX(const u32, rows), const i64 shift, const i64 adjoint,
                  const i64 forming) {
  LOCAL_COLUMNS(number, columns, DEPTH);
  SHARED number taus[DEPTH * SUBGROUPS];
  SHARED u64 shrunk[THREAD_COLUMNS];
  REDUCTION_SCRATCH;

  OPEN_MEMBER(v);
  OPEN_MEMBER(tau);
  OPEN_MEMBER(c);
  for (int left = (LOOP_BOUND(c, cols) - 1) / WIDTH * WIDTH; left >= 0; left -= WIDTH) {
    number tile[COLS][ROWS];
    if (forming)
      EACH(s, COLS)
        EACH(r, ROWS) tile[s][r] = make(ROW(r) == left + COL(s), 0);
    else
      load_tile(tile, DATA_OF(c), member_c, left, false);
    // Eigenvectors, which are all that is permuted, need no scaling.
    if (!PERMUTED) shrink_columns(scratch, shrunk, tile, DATA_OF(c), member_c, left);
    // Later reflectors leave these columns of the identity as they are.
    const i64 last = forming ? left + WIDTH : HEIGHT;
    apply_stored(scratch, columns, taus, tile, DATA_OF(v), member_v, DATA_OF(tau), member_tau,
                 (int)min64(LOOP_BOUND(tau, rows), min64(last, LOOP_BOUND(c, rows) - shift)),
                 (int)member_tau.rows, (int)shift, adjoint);
#if PERMUTED
    EACH(r, ROWS) {
      if (ROW(r) >= member_c.rows) continue;
      GLOBAL scalar *to =
          DATA_OF(c) + at(member_c, MEMBER(rows, MEMBER_INDEX)[at(rows, ROW(r), 0)], left + TJ);
      EACH(s, COLS)
        if (left + COL(s) < member_c.cols) to[at(member_c, 0, s * ACROSS)] = tile[s][r];
    }
#else
    store_tile(tile, DATA_OF(c), member_c, left, false);
    restore_columns(shrunk, DATA_OF(c), member_c, left, HEIGHT);
#endif
  }
}
