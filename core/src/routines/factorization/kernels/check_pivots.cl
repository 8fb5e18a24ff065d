// CheckPivots: copies pivots, and replaces any that is no row of the matrix. A thread owns one
// pivot. Those that find a bad one all write the same status. THREADS is tuned.

#include "matrix.h"

KERNEL(THREADS)
void tessal_check_pivots(GRID, const i64 members, const i64 rows, MATRIX(const u32, given),
                         MATRIX(u32, pivots), MATRIX(u32, status)) {
  const i64 thread = BLOCK * THREADS + THREAD;
  const i64 member = thread / pivots.rows, step = thread % pivots.rows;
  if (member >= members) return;
  const u32 row = MEMBER(given, member)[at(given, step, 0)];
  MEMBER(pivots, member)[at(pivots, step, 0)] = row < rows ? row : (u32)step;
  if (row >= rows) *MEMBER(status, member) = INVALID_PIVOT;
}
