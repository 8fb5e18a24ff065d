// FrontAssembly: moves rows into and out of fronts, scattering each through a map of columns. It is
// the extend-add of a multifrontal method, with nothing to add since no two rows overlap.
//
// `row_threads` threads share a row, and each keeps four loads in flight. THREADS is tuned.

#include "matrix.h"

KERNEL(THREADS)
void tessal_front_assembly(GRID, const i64 first, const i64 end, const i64 row_threads,
                           COEFFICIENT(scale), COLUMN(const i64, moves), COLUMN(const u32, maps),
                           COLUMN(const scalar, from), COLUMN(scalar, to)) {
  const i64 index = first + (BLOCK * THREADS + THREAD) / row_threads;
  if (index >= end) return;
  // A `RowMove`. A negative map keeps the elements in order.
  GLOBAL const i64 *move = FIRST_OF(moves) + 4 * index;
  const i64 source = move[0], len = move[1], target = move[2], map = move[3];
  const real factor = re_of(VALUE(scale, 0));
  for (i64 start = THREAD % row_threads; start < len; start += 4 * row_threads) {
    number x[4];
    i64 places[4];
    UNROLL
    for (int e = 0; e < 4; e++) {
      const i64 i = min64(start + e * row_threads, len - 1);
      x[e] = FIRST_OF(from)[source + i];
      places[e] = map < 0 ? i : (i64)FIRST_OF(maps)[map + i];
    }
    UNROLL
    for (int e = 0; e < 4; e++) {
      if (start + e * row_threads < len) FIRST_OF(to)[target + places[e]] = times(factor, x[e]);
    }
  }
}
