// BulgeBackTransform: Z = Q Z, where Q is the product of the reflectors from chasing bulges down a
// band of BAND subdiagonals. Z should be stored by rows.
//
// The reflectors that SWEEPS consecutive sweeps have at one step lie on a window of
// SWEEPS + BAND - 1 rows. A thread keeps that window of one column in registers, and slides it down
// a step at a time, so no sum is shared between threads.
//
// A block owns COLS columns, and has SETS sets of a thread for each. Each set takes the next SWEEPS
// sweeps one step behind the set before it, whose rows it then finds in cache. SWEEPS, SETS and
// COLS are tuned.

#include "matrix.h"

#define THREADS (SETS * COLS)
// The rows of a window that stay in it for the next step.
#define KEPT (SWEEPS - 1)

KERNEL(THREADS)
void tessal_bulge_back_transform(GRID, MATRIX(const scalar, reflectors), MATRIX(scalar, z)) {
  SHARED number staged[SETS][SWEEPS * BAND] ALIGNED(16);

  const int set = THREAD / COLS, thread = THREAD % COLS;
  const i64 n = z.rows, across = div_ceil(z.cols, COLS), member = BLOCK / across;
  const i64 col = (BLOCK - member * across) * COLS + thread;
  GLOBAL const scalar *vectors = MEMBER(reflectors, member);
  GLOBAL scalar *column = MEMBER(z, member) + at(z, 0, col);
  LOCAL number *set_vectors = staged[set];

  number window[KEPT + BAND];
  for (i64 newest = (n - 2) / SWEEPS * SWEEPS; newest >= 0; newest -= SETS * SWEEPS) {
    const i64 sweep = newest - set * SWEEPS, oldest = max64(newest - (SETS - 1) * SWEEPS, 0);
    const int turns = (int)(div_ceil(n - 1 - oldest, BAND) + (newest - oldest) / SWEEPS);
    for (int turn = 0; turn < turns; turn++) {
      const i64 top = sweep + 1 + (i64)(turn - set) * BAND;
      const int rows = sweep >= 0 && turn >= set ? clamp_to_int(n - top, 0, KEPT + BAND) : 0;
      const int column_rows = col < z.cols ? rows : 0;
      barrier_global();
      if (rows > 0) {
        GLOBAL const scalar *first = vectors + at(reflectors, top, sweep);
        i64 down = reflectors.row_stride, along = down + reflectors.col_stride;
        OPAQUE(along);
        EACH(e, (SWEEPS * BAND + COLS - 1) / COLS) {
          const int item = e * COLS + thread;
          const int s = COLS == BAND ? e : item / BAND, i = COLS == BAND ? thread : item % BAND;
          number x = ZERO;
          if (s < SWEEPS && s + i < rows) x = value_of(reflectors, first[s * along + i * down]);
          if (s < SWEEPS) set_vectors[item] = x;
        }
        i64 step = z.row_stride;
        OPAQUE(step);
        GLOBAL const scalar *next = column + top * step;
        EACH(k, KEPT + BAND) {
          if (k >= KEPT || turn == set) {
            window[k] = ZERO;
            if (k < column_rows) window[k] = *next;
          }
          next += step;
        }
      }
      barrier_local();
      if (rows > 0) {
        EACH(back, SWEEPS) {
          const int s = KEPT - back;
          LOCAL const number *v = set_vectors + s * BAND;
          number sums[4] = {window[s], ZERO, ZERO, ZERO};
          EACH(i, BAND) {
            if (i > 0) sums[i % 4] = mul_add(conjugate(v[i]), window[s + i], sums[i % 4]);
          }
          const number weight = mul(v[0], add(add(sums[0], sums[1]), add(sums[2], sums[3])));
          // There are too few registers to keep a vector of c64. Offsetting it by a zero that the
          // compiler cannot see has it read again from local memory.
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
          if (k < column_rows) *next = window[k];
          next += step;
        }
        EACH(k, KEPT) window[k] = window[BAND + k];
      }
    }
  }
}
