// Z = Q Z for the reflectors of a chase down a band of BAND subdiagonals.
//
// The reflectors that GROUP sweeps have at one step lie on a window of GROUP + BAND - 1 rows. A
// thread keeps that window of one column in registers, and slides it down a step at a time, so no
// sum is shared. A block has SETS sets of LANES threads on the same columns. Each set takes another
// group a step behind the one before, whose rows it finds in cache. All three sizes are tuned.
//
// Z should be stored by rows.

#define THREADS (SETS * LANES)
#define KEPT (GROUP - 1)

KERNEL(THREADS)
void tessal_sweeps(GRID, MATRIX(const scalar, reflectors), MATRIX(scalar, z)) {
  SHARED number staged[SETS][GROUP * BAND] ALIGNED(16);

  const int set = THREAD / LANES, lane = THREAD % LANES;
  const i64 n = z.rows, across = tiles_over(z.cols, LANES), member = BLOCK / across;
  const i64 col = (BLOCK - member * across) * LANES + lane;
  GLOBAL const scalar *vectors = MEMBER(reflectors, member);
  GLOBAL scalar *column = MEMBER(z, member) + at(z, 0, col);
  LOCAL number *own = staged[set];

  number window[KEPT + BAND];
  for (i64 newest = (n - 2) / GROUP * GROUP; newest >= 0; newest -= SETS * GROUP) {
    const i64 sweep = newest - set * GROUP, oldest = most(newest - (SETS - 1) * GROUP, 0);
    const int turns = (int)(tiles_over(n - 1 - oldest, BAND) + (newest - oldest) / GROUP);
    for (int turn = 0; turn < turns; turn++) {
      const i64 top = sweep + 1 + (i64)(turn - set) * BAND;
      const int rows = sweep >= 0 && turn >= set ? within(n - top, 0, KEPT + BAND) : 0;
      const int mine = col < z.cols ? rows : 0;
      barrier_global();
      if (rows > 0) {
        GLOBAL const scalar *first = vectors + at(reflectors, top, sweep);
        i64 down = reflectors.row_stride, along = down + reflectors.col_stride;
        OPAQUE(along);
        EACH(e, (GROUP * BAND + LANES - 1) / LANES) {
          const int item = e * LANES + lane;
          const int s = LANES == BAND ? e : item / BAND, i = LANES == BAND ? lane : item % BAND;
          number x = ZERO;
          if (s < GROUP && s + i < rows) x = value_of(reflectors, first[s * along + i * down]);
          if (s < GROUP) own[item] = x;
        }
        i64 step = z.row_stride;
        OPAQUE(step);
        GLOBAL const scalar *next = column + top * step;
        EACH(k, KEPT + BAND) {
          if (k >= KEPT || turn == set) {
            window[k] = ZERO;
            if (k < mine) window[k] = *next;
          }
          next += step;
        }
      }
      barrier_local();
      if (rows > 0) {
        EACH(back, GROUP) {
          const int s = KEPT - back;
          LOCAL const number *v = own + s * BAND;
          number sums[4] = {window[s], ZERO, ZERO, ZERO};
          EACH(i, BAND) {
            if (i > 0) sums[i % 4] = mul_add(conjugate(v[i]), window[s + i], sums[i % 4]);
          }
          const number weight = mul(v[0], add(add(sums[0], sums[1]), add(sums[2], sums[3])));
          // There are no registers to keep so wide a vector in, so a hidden zero has it read again.
          const int again = sizeof(number) > 8 ? (int)(n >> 62) : 0;
          window[s] = add(window[s], negate(weight));
          EACH(i, BAND) {
            if (i > 0) window[s + i] = mul_sub(v[again + i], weight, window[s + i]);
          }
        }
        i64 step = z.row_stride;
        OPAQUE(step);
        GLOBAL scalar *next = column + top * step;
        EACH(k, BAND) {
          if (k < mine) *next = window[k];
          next += step;
        }
        EACH(k, KEPT) window[k] = window[BAND + k];
      }
    }
  }
}
