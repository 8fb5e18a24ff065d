// Trsv: x = inverse(L) x by substitution in one launch, for a lower triangle of any order and
// storage.
//
// A block owns STEP rows, and each of its threads one slice of a row. It multiplies its tiles of L
// by the solved rows above as those arrive, having loaded each tile during the wait. One warp then
// substitutes with shuffles, and posts the result. Blocks take their rows in the order in which
// they start, so none waits for one that is not running. STEP and THREADS are tuned.
//
// Each word of a posted element travels with a stamp, so one trip to L2 brings both the value and
// the news that it is ready.

#include "matrix.h"
#include "shuffle.h"

constexpr int ROW_THREADS = THREADS / STEP, ITEMS = STEP / ROW_THREADS, LANE_ROWS = STEP / 32;
constexpr int WORDS = sizeof(number) / 4;

FUNCTION void post_element(volatile u64 *box, number x) {
  u32 words[WORDS];
  memcpy(words, &x, sizeof x);
  UNROLL
  for (int w = 0; w < WORDS; w++) box[w] = 1ull << 32 | words[w];
}

FUNCTION u32 collect_word(const volatile u64 *box, u32 *stalled) {
#pragma unroll 1
  for (u32 polls = 1;; polls++) {
    const u64 stamped = *box;
    if (stamped >> 32 || !keeps_waiting(polls, stalled)) return (u32)stamped;
  }
}

// `mail` is zeroed, and has a counter and then a box for each word of each element.
KERNEL(THREADS)
void tessal_trsv_chain(GRID, MATRIX(const scalar, l), MATRIX(scalar, x), u64 *mail, u32 *stalled) {
  __shared__ number diagonal[STEP][STEP + 1], sums[ROW_THREADS][STEP], solved[2][STEP];
  __shared__ i64 ticket;

  if (threadIdx.x == 0) ticket = atomicAdd(mail, 1ull);
  __syncthreads();
  const i64 steps = div_ceil(l.rows, STEP), member = ticket / steps;
  const i64 i0 = (ticket - member * steps) * STEP;
  const bool down = runs_down_columns(l);
  const int row = down ? THREAD % STEP : THREAD / ROW_THREADS;
  const int slice = down ? THREAD / STEP : THREAD % ROW_THREADS;
  const int rows = (int)min64(l.rows - i0, STEP), below = (int)min64(l.below, STEP);
  const scalar *matrix = MEMBER(l, member);
  scalar *vector = MEMBER(x, member) + at(x, i0, 0);
  mail += 1 + member * l.rows * WORDS;

  // Each row is scaled so that its diagonal element has a normal inverse.
  const real scale =
      row < rows ? scale_for_inverse(load_structured(matrix, l, i0 + row, i0 + row)) : 1;
#pragma unroll 1
  for (int p = slice; p < STEP; p += ROW_THREADS) {
    const number element =
        row < rows && p <= row ? times(scale, load_structured(matrix, l, i0 + row, i0 + p)) : ZERO;
    diagonal[p][row] = p == row ? quotient(ONE, element) : element;
  }
  number sum = slice == 0 && row < rows ? negate(load(vector, x, row, 0)) : ZERO;

  const i64 first = row < rows ? max64(i0 + row - l.below, 0) : i0;
  int turn = 0;
#pragma unroll 1
  for (i64 p0 = max64(i0 - l.below, 0) / STEP * STEP; p0 < i0; p0 += STEP, turn ^= 1) {
    const int skipped = clamp_to_int(first - p0 - slice, 0, STEP);
    const scalar *next = matrix + packed_at(l, i0 + row, p0 + slice);
    i64 step = packed_at(l, 0, p0 + slice + ROW_THREADS) - packed_at(l, 0, p0 + slice);
    number tile[ITEMS];
    UNROLL
    for (int t = 0; t < ITEMS; t++, next += step, step += l.col_growth * ROW_THREADS * ROW_THREADS)
      tile[t] = t * ROW_THREADS >= skipped ? value_of(l, *next) : ZERO;
    if (THREAD < STEP * WORDS)
      ((u32 *)solved[turn])[THREAD] = collect_word(mail + p0 * WORDS + THREAD, stalled);
    __syncthreads();
    number pair[2] = {sum, ZERO};
    UNROLL
    for (int t = 0; t < ITEMS; t++) {
      if (t * ROW_THREADS >= skipped)
        pair[t % 2] = mul_add(tile[t], solved[turn][slice + t * ROW_THREADS], pair[t % 2]);
    }
    sum = add(pair[0], pair[1]);
  }
  sums[slice][row] = times(-scale, sum);
  __syncthreads();
  if (THREAD >= 32) return;

  number rest[LANE_ROWS], inverse[LANE_ROWS];
  UNROLL
  for (int r = 0; r < LANE_ROWS; r++) {
    rest[r] = sums[0][32 * r + THREAD];
    UNROLL
    for (int p = 1; p < ROW_THREADS; p++) rest[r] = add(rest[r], sums[p][32 * r + THREAD]);
    inverse[r] = diagonal[32 * r + THREAD][32 * r + THREAD];
  }
  const auto solution = [&](int r) {
    return widen(narrow(COMPLEX && (l.flags & UNIT) ? rest[r] : mul(rest[r], inverse[r])));
  };
  UNROLL
  for (int r = 0; r < LANE_ROWS; r++) {
#pragma unroll 16
    for (int p = 0; p < 32; p++) {
      const number known = from_lane(solution(r), p);
      UNROLL
      for (int s = r; s < LANE_ROWS; s++) {
        const number element = diagonal[32 * r + p][32 * s + THREAD];
        const number updated = mul_sub(element, known, rest[s]);
        rest[s] = (u32)(32 * (s - r) + THREAD - p - 1) < (u32)below ? updated : rest[s];
      }
    }
    if (32 * r + THREAD < rows) {
      post_element(mail + (i0 + 32 * r + THREAD) * WORDS, solution(r));
      vector[at(x, 32 * r + THREAD, 0)] = narrow(solution(r));
    }
  }
}
