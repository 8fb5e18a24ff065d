// Getrf: LU with partial pivoting of a tall panel of at most WIDTH columns, in one launch.
//
// The time of a panel is the latency of choosing its pivots. So a strip of STRIP columns stays in
// registers, in as many blocks as its height needs, and each column costs one round of
// pivot_search.h. Each of a block's THREADS threads owns ROWS rows. Rows are not moved: a thread
// tracks where the interchanges would have put each, and a later launch moves them. WIDTH, STRIP,
// THREADS and ROWS are tuned.
//
// A step shifts the strip left by one column, which keeps register indices constant without
// unrolling the steps. Only PHASES copies of the step exist, each for a narrower remainder.
//
// With IN_TURNS, the blocks of all members could not run at once. A group of blocks then takes one
// member after another.

#include "matrix.h"
#include "pivot_search.h"

constexpr int PHASES = STRIP >= 16 ? 4 : 2, PHASE = STRIP / PHASES;
constexpr int REST = WIDTH > STRIP ? WIDTH - STRIP : 1;
// Columns right of the strip that a thread updates at a time.
constexpr int UPDATE_COLS = ROWS > 2 ? 1 : 32 / sizeof(number);
constexpr int PITCH = STRIP + 16 / sizeof(number);

// Loads from L2, past this multiprocessor's L1, since another block may have written the element.
FUNCTION number load_fresh(const number *x) {
  const real *parts = (const real *)x;
  return make(__ldcg(parts), COMPLEX ? __ldcg(parts + 1) : 0);
}

// 1 / x to within a few ulps, where both are normal numbers.
FUNCTION number rough_inverse(number x) {
#ifdef PRECISION_F64
  return INVERSE(x);
#else
  return quotient(ONE, x);
#endif
}

// Factors one member's `panel`, with the other `blocks` of a group. `round` counts their searches.
FUNCTION void factor_panel(scalar *const panel, const Layout &a, u32 *const chosen,
                           const Layout &pivots, u32 *const status, const i64 first,
                           const int block, const int blocks, PivotSearch &search, u32 &round,
                           ulonglong2 *const mail, u32 *stalled) {
  __shared__ u32 pivot_rows[WIDTH];
  // The strip's triangle L11, and its rows U12 to the right of that, each stored by columns.
  __shared__ __align__(16) number l11[WIDTH > STRIP ? STRIP : 1][PITCH], u12[REST][PITCH];

  const int width = (int)a.cols, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const u32 first_row = block * THREADS * ROWS + threadIdx.x;
  scalar *const thread_rows = panel + first_row * a.row_stride;
  const i64 next_row = THREADS * a.row_stride;

  u32 position[ROWS];
  UNROLL
  for (int r = 0; r < ROWS; r++)
    position[r] = first_row + r * THREADS < a.rows ? first_row + r * THREADS : RETIRED;
  int zero_pivot = width;

#pragma unroll 1
  for (int start = 0; start < width; start += STRIP) {
    const int end = min(start + STRIP, width);
    number strip[ROWS][STRIP];
    const auto read_strip = [&] {
      UNROLL
      for (int r = 0; r < ROWS; r++) {
        const scalar *x = thread_rows + r * next_row + start * a.col_stride;
        int count = position[r] != RETIRED ? end - start : 0;
        // Hiding these stops the compiler from keeping every address from one call to the next.
        asm volatile("" : "+l"(x), "+r"(count));
        UNROLL
        for (int s = 0; s < STRIP; s++, x += a.col_stride) strip[r][s] = s < count ? *x : ZERO;
      }
    };
    read_strip();

    UNROLL
    for (int phase = 0; phase < PHASES; phase++) {
      const int live = STRIP - phase * PHASE;
#pragma unroll 1
      for (int j = start + phase * PHASE; j < min(start + (phase + 1) * PHASE, end); j++) {
        Key best;
        UNROLL
        for (int r = 0; r < ROWS; r++) {
          const Key key = {position[r] == RETIRED ? 0 : size_of(strip[r][0]), position[r],
                           first_row + r * THREADS};
          best = r == 0 ? key : better(key, best);
        }
        if (best_lane(best) == 1u << lane) {
          Candidate &candidate = search.of_warps[round % 2][warp];
          candidate.key = best;
          UNROLL
          for (int r = 0; r < ROWS; r++) {
            if (ROWS == 1 || best.row == first_row + r * THREADS) {
              UNROLL
              for (int s = 0; s < live; s++) candidate.values[s] = strip[r][s];
            }
          }
        }
        const Candidate &winner = search.find(round++, block, blocks, mail, stalled);

        const Key key = winner.key;
        const number pivot = winner.values[0];
        const bool singular = equals(pivot, 0);
        zero_pivot = singular ? min(zero_pivot, j) : zero_pivot;
        const real scale = scale_for_inverse(pivot);
        const number divisor = times(scale, pivot);
        const number inverse = singular ? ZERO : rough_inverse(divisor);
        number l[ROWS];
        UNROLL
        for (int r = 0; r < ROWS; r++) {
          position[r] = position[r] == key.position ? RETIRED
                        : position[r] == j          ? key.position
                                                    : position[r];
          // One correction makes exact quotients exact, so that equal rows cancel to a zero pivot.
          const number x = times(scale, strip[r][0]), guess = mul(x, inverse);
          l[r] = mul_add(mul_sub(guess, divisor, x), inverse, guess);
          if (position[r] != RETIRED) thread_rows[r * next_row + j * a.col_stride] = l[r];
        }
        UNROLL
        for (int s = 1; s < live; s++) {
          const number u = winner.values[s];
          UNROLL
          for (int r = 0; r < ROWS; r++) strip[r][s - 1] = mul_sub(l[r], u, strip[r][s]);
        }
        if (warp == WARPS - 1) {
          // After a wait has given up, the key may be of no row.
          const u32 last = (u32)a.rows - 1, row = min(key.row, last);
          if (lane == 0) pivot_rows[j] = row;
          if (block == row / (THREADS * ROWS)) {
            if (lane == 0) chosen[at(pivots, j, 0)] = (u32)first + min(key.position, last);
#pragma unroll 1
            for (int s = lane; j + s < end; s += 32) panel[at(a, row, j + s)] = winner.values[s];
          }
        }
      }
    }

    if (WIDTH > STRIP) {
      // The strip before this one left its U12 in shared memory, as other blocks were still reading
      // A12. They have all taken part in a search since.
      if (const int col = threadIdx.x; start > 0 && start + col < width) {
#pragma unroll 1
        for (int s = block; s < STRIP; s += blocks)
          panel[at(a, pivot_rows[start - STRIP + s], start + col)] = u12[col][s];
      }
      const int rest = width - end;
      if (rest == 0) break;

      // A round of the search with no candidates is a barrier, which makes every block's writes
      // visible.
      __threadfence();
      if (lane == 0) search.of_warps[round % 2][warp].key = no_row();
      search.find(round++, block, blocks, mail, stalled);
      __threadfence();
#pragma unroll 8
      for (int item = threadIdx.x; item < STRIP * (STRIP + rest); item += THREADS) {
        const int s = item % STRIP, col = item / STRIP;
        (col < STRIP ? l11[col] : u12[col - STRIP])[s] =
            load_fresh(panel + at(a, pivot_rows[start + s], start + col));
      }
      __syncthreads();

      // U12 = inverse(L11) A12
      if (const int col = threadIdx.x; col < rest) {
        number x[STRIP];
        UNROLL
        for (int s = 0; s < STRIP; s++) x[s] = u12[col][s];
        UNROLL
        for (int p = 0; p < STRIP; p++) {
          UNROLL
          for (int s = p + 1; s < STRIP; s++) x[s] = mul_sub(l11[p][s], x[p], x[s]);
        }
        UNROLL
        for (int s = 0; s < STRIP; s++) u12[col][s] = x[s];
      }

      // A22 -= L21 U12, with the next columns on their way while these are summed
      read_strip();
      number ahead[ROWS][UPDATE_COLS];
      const auto read_ahead = [&](int col) {
        UNROLL
        for (int e = 0; e < UPDATE_COLS; e++) {
          UNROLL
          for (int r = 0; r < ROWS; r++)
            ahead[r][e] = position[r] != RETIRED && col + e < rest
                              ? thread_rows[r * next_row + (end + col + e) * a.col_stride]
                              : ZERO;
        }
      };
      read_ahead(0);
      __syncthreads();
#pragma unroll 1
      for (int col = 0; col < rest; col += UPDATE_COLS) {
        number x[ROWS][UPDATE_COLS];
        UNROLL
        for (int e = 0; e < UPDATE_COLS; e++) {
          UNROLL
          for (int r = 0; r < ROWS; r++) x[r][e] = ahead[r][e];
        }
        read_ahead(col + UPDATE_COLS);
        UNROLL
        for (int s = 0; s < STRIP; s++) {
          UNROLL
          for (int e = 0; e < UPDATE_COLS; e++) {
            const number u = u12[col + e][s];
            UNROLL
            for (int r = 0; r < ROWS; r++) x[r][e] = mul_sub(strip[r][s], u, x[r][e]);
          }
        }
        UNROLL
        for (int e = 0; e < UPDATE_COLS; e++) {
          UNROLL
          for (int r = 0; r < ROWS; r++) {
            if (position[r] != RETIRED && col + e < rest)
              thread_rows[r * next_row + (end + col + e) * a.col_stride] = x[r][e];
          }
        }
      }
    }
  }

  if (block == 0 && threadIdx.x == 0 && zero_pivot < width)
    report_pivot(status, first + zero_pivot);
}

BOUNDED_KERNEL(THREADS, 1)
void tessal_getrf_registers(GRID, MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(u32, status),
                            const i64 first, const i64 blocks_in_panel, const i64 members,
                            const i64 groups, ulonglong2 *mail, u32 *stalled) {
  __shared__ PivotSearch search;
  const int blocks = (int)blocks_in_panel, block = (int)(BLOCK % blocks);
  i64 member = BLOCK / blocks;
  mail += member * 2 * blocks * WORDS;
  u32 round = 0;
  search.open();
  do {
    factor_panel(MEMBER(a, member), a, MEMBER(pivots, member), pivots, MEMBER(status, member),
                 first, block, blocks, search, round, mail, stalled);
  } while (IN_TURNS && (member += groups) < members);
  search.close();
}
