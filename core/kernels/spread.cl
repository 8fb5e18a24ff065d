// Moves rows into and out of fronts, as `FrontAssembly` in src/op defines it. `lanes` threads share a row,
// and THREADS is tuned.

KERNEL(THREADS)
void tessal_spread(GRID, const i64 first, const i64 end, const i64 lanes, COEFFICIENT(scale),
                   COLUMN(const i64, moves), COLUMN(const u32, maps), COLUMN(const scalar, from),
                   COLUMN(scalar, to)) {
  const i64 index = first + (BLOCK * THREADS + THREAD) / lanes;
  if (index >= end) return;
  GLOBAL const i64 *move = FIRST_OF(moves) + 4 * index;
  const i64 source = move[0], len = move[1], target = move[2], map = move[3];
  const real factor = re_of(VALUE(scale, 0));
  for (i64 start = THREAD % lanes; start < len; start += 4 * lanes) {
    number x[4];
    i64 places[4];
    UNROLL for (int e = 0; e < 4; e++) {
      const i64 i = least(start + e * lanes, len - 1);
      x[e] = FIRST_OF(from)[source + i];
      places[e] = map < 0 ? i : (i64)FIRST_OF(maps)[map + i];
    }
    UNROLL for (int e = 0; e < 4; e++) {
      if (start + e * lanes < len) FIRST_OF(to)[target + places[e]] = times(factor, x[e]);
    }
  }
}
