// ZeroPivot: reports the first zero of a diagonal in the member's status. A block owns a member,
// and a thread every THREADS-th element. THREADS is tuned.

#include "block.h"
#include "matrix.h"

KERNEL(THREADS)
void tessal_zero_pivot(GRID, MATRIX(const scalar, diagonal), MATRIX(u32, status)) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  i64 zero = diagonal.rows;
  for (i64 i = THREAD; i < zero; i += THREADS)
    zero = equals(MEMBER(diagonal, BLOCK)[at(diagonal, i, 0)], 0) ? i : zero;
  // Every thread gives the same value, so the earliest position wins.
  zero = block_largest_position(values, positions, 0, zero);
  if (THREAD == 0 && zero < diagonal.rows) report_pivot(MEMBER(status, BLOCK), zero);
}
