// AnyFailure: the bitwise OR of each run of a status. A block owns a run, and a thread every
// THREADS-th member of it. THREADS is tuned.

#include "matrix.h"

KERNEL(THREADS)
void tessal_any_failure(GRID, MATRIX(const u32, status), MATRIX(u32, runs)) {
  SHARED u32 found[THREADS];

  const i64 len = div_ceil(status.rows, runs.rows), end = min64(status.rows, (BLOCK + 1) * len);
  u32 any = 0;
  for (i64 i = BLOCK * len + THREAD; i < end; i += THREADS)
    any |= MEMBER(status, 0)[at(status, i, 0)];
  found[THREAD] = any;
  barrier_local();
  if (THREAD == 0) {
    for (int other = 1; other < THREADS; other++) any |= found[other];
    MEMBER(runs, 0)[at(runs, BLOCK, 0)] = any;
  }
}
