// Gtsv: a thread takes a system, which is one right-hand side of one member.
//
// Memory traffic bounds this kernel, so U is never stored. The sweep down keeps only the row that
// is left at the start of each CHUNK of rows. The sweep up eliminates each chunk again from that
// checkpoint, and substitutes in it. That reads the inputs twice, and writes the solution once.
//
// A chunk passes through local memory, so that the threads of a block can read it together: along
// the systems if those are contiguous, and across them if they are interleaved. A batch is fastest
// if all its blocks are `resident` at once.

#include "matrix.h"

// The four arrays of a tile. After elimination, slot i has the row of U before row i.
#define SUBDIAGONAL 0
#define DIAGONAL 1
#define SUPERDIAGONAL 2
#define RIGHT 3
#define TILE(array, system, i) tile[((array)*THREADS + (system)) * (CHUNK + 1) + (i)]

// The system and the row of the chunk that this thread moves in one of its CHUNK turns.
#define SYSTEM_OF(turn) (is_interleaved ? THREAD : THREAD / CHUNK + (turn) * (THREADS / CHUNK))
#define ROW_OF(turn) (is_interleaved ? (turn) : THREAD % CHUNK)

// Loads the thread's share of the chunk that starts at `top` in an operand, or zeros outside that.
#define FETCH(array, name, top)                                                                    \
  EACH(turn, CHUNK) {                                                                              \
    const int i = (top) + ROW_OF(turn);                                                            \
    const i64 start = starts[(array)*THREADS + SYSTEM_OF(turn)];                                   \
    fetched[array][turn] = ZERO;                                                                   \
    if ((u32)i < (u32)name.rows) fetched[array][turn] = name##_data[start + i * name.row_stride];  \
  }

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_gtsv(GRID, MATRIX(scalar, lower), MATRIX(scalar, diagonal), MATRIX(scalar, upper),
                 MATRIX(scalar, b), MATRIX(u32, status), const i64 systems,
                 const i64 is_interleaved, GLOBAL number *checkpoints) {
  SHARED number tile[4 * THREADS * (CHUNK + 1)];
  SHARED i64 starts[4 * THREADS];
  // An idle thread solves the block's last system again, and stores nothing.
  const int busy = (int)min64(systems - BLOCK * THREADS, THREADS), n = (int)b.rows;
  const i64 system = BLOCK * THREADS + (THREAD < busy ? THREAD : busy - 1);
  const i64 member = system / b.cols, col = system - member * b.cols;
  starts[SUBDIAGONAL * THREADS + THREAD] = START_OF(lower, member, sizeof(scalar));
  starts[DIAGONAL * THREADS + THREAD] = START_OF(diagonal, member, sizeof(scalar));
  starts[SUPERDIAGONAL * THREADS + THREAD] = START_OF(upper, member, sizeof(scalar));
  starts[RIGHT * THREADS + THREAD] = START_OF(b, member, sizeof(scalar)) + at(b, 0, col);
  barrier_local();

  // The row that is left so far, which before the first is a row of the identity.
  number pivot = ONE, beside = ZERO, right = ZERO;
  // The next two unknowns of the sweep up.
  number x = ZERO, x_after = ZERO;
  int first_zero = n;
  const int last = (n - 1) / CHUNK;
  for (int pass = -last; pass <= last; pass++) {
    const int chunk = last - (pass < 0 ? -pass : pass), top = chunk * CHUNK;
    const int len = n - top < CHUNK ? n - top : CHUNK;
    number fetched[4][CHUNK];
    FETCH(SUBDIAGONAL, lower, top - 1)
    FETCH(DIAGONAL, diagonal, top)
    FETCH(SUPERDIAGONAL, upper, top)
    FETCH(RIGHT, b, top)
    GLOBAL number *checkpoint = checkpoints + 3 * (i64)chunk * systems + system;
    if (pass < 0 && THREAD < busy)
      checkpoint[0] = pivot, checkpoint[systems] = beside, checkpoint[2 * systems] = right;
    if (pass > 0 && THREAD < busy)
      pivot = checkpoint[0], beside = checkpoint[systems], right = checkpoint[2 * systems];
    EACH(array, 4)
      EACH(turn, CHUNK) TILE(array, SYSTEM_OF(turn), ROW_OF(turn)) = fetched[array][turn];
    barrier_local();

    for (int i = 0; i < len; i++) {
      const number under = value_of(lower, TILE(SUBDIAGONAL, THREAD, i));
      const number on = value_of(diagonal, TILE(DIAGONAL, THREAD, i));
      const number over = value_of(upper, TILE(SUPERDIAGONAL, THREAD, i));
      const number given = TILE(RIGHT, THREAD, i);
      const bool swaps = abs1(under) > abs1(pivot);
      const number u0 = swaps ? under : pivot, u1 = swaps ? on : beside, u2 = swaps ? over : ZERO;
      const number y = swaps ? given : right, cleared = swaps ? pivot : under;
      // Under a zero pivot lies a zero, or a NaN that must not be lost.
      const number multiplier = quotient(cleared, equals(u0, 0) ? ONE : u0);
      if (equals(u0, 0) && top + i - 1 < first_zero) first_zero = top + i - 1;
      pivot = mul_sub(multiplier, u1, swaps ? beside : on);
      beside = mul_sub(multiplier, u2, swaps ? ZERO : over);
      right = mul_sub(multiplier, y, swaps ? right : given);
      if (pass >= 0) {
        TILE(SUBDIAGONAL, THREAD, i) = u0, TILE(DIAGONAL, THREAD, i) = u1;
        TILE(SUPERDIAGONAL, THREAD, i) = u2, TILE(RIGHT, THREAD, i) = y;
      }
    }
    if (pass == 0) {
      if (equals(pivot, 0) && first_zero == n) first_zero = n - 1;
      x = quotient(right, pivot);
    }
    for (int i = pass < 0 ? -1 : len - 1; i >= 0; i--) {
      number y = mul_sub(TILE(SUPERDIAGONAL, THREAD, i), x_after, TILE(RIGHT, THREAD, i));
      y = mul_sub(TILE(DIAGONAL, THREAD, i), x, y);
      TILE(RIGHT, THREAD, i) = x;
      x_after = x, x = quotient(y, TILE(SUBDIAGONAL, THREAD, i));
    }
    barrier_global();

    EACH(turn, CHUNK) {
      const int from = SYSTEM_OF(turn), i = ROW_OF(turn);
      if (pass >= 0 && from < busy && i < len)
        b_data[starts[RIGHT * THREADS + from] + (top + i) * b.row_stride] = TILE(RIGHT, from, i);
    }
    // The thread that has read a slot of this array is the one that fills it again.
  }
  if (THREAD < busy && col == 0 && first_zero < n) report_pivot(MEMBER(status, member), first_zero);
}
