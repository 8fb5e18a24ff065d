// Potrf: Cholesky of a lower triangle of any order in one launch, looking left by square tiles.
//
// A block owns a tile. It sums the products of the finished tiles to its left as those arrive, as
// in mainloop.h, whose sizes are tuned. Then it factors its tile, or solves with the diagonal tile
// above. So all but the last product are off the critical path, which has no launch in it. Blocks
// take their tiles in the order in which they start, so none waits for one that is not running.
//
// For the factorization or solve, LANES neighbouring lanes share ROWS rows, and own their elements
// cyclically.

#include "copy_async.h"
#include "mainloop.h"
#include "shuffle.h"
#include "tile.h"

constexpr int SIDE = TILE_M, LANES = 4, COLS = SIDE / LANES, ROW_STEP = THREADS / LANES;
constexpr int ROWS = SIDE / ROW_STEP;

FUNCTION int row_of(int r) { return r * ROW_STEP + THREAD / LANES; }
FUNCTION int col_of(int s) { return s * LANES + THREAD % LANES; }

// Calls `visit` with this thread's elements of a tile of `height` rows, from `below` rows under its
// diagonal on.
template <class Visit>
FUNCTION void for_each_element(scalar *tile, const Layout &a, int height, int below, Visit visit) {
  tile += at(a, row_of(0), col_of(0));
  // Hiding these stops the compiler from keeping every address from one call to the next.
  asm volatile("" : "+l"(tile), "+r"(below));
  UNROLL
  for (int s = 0; s < COLS; s++, tile += LANES * a.col_stride) {
    UNROLL
    for (int r = 0; r < ROWS; r++) {
      if (row_of(r) < height && row_of(r) - col_of(s) >= below)
        visit(s, r, tile[r * ROW_STEP * a.row_stride]);
    }
  }
}

// Waits until two rows of tiles both have more than `seen` tiles finished, and returns the smaller
// count.
FUNCTION int await_tiles(const u32 *one, const u32 *other, int seen, u32 *stalled) {
  __shared__ int finished;
  __syncthreads();
  if (THREAD == 0) {
    u32 polls = 0, count;
    do {
      count = min(*(const volatile u32 *)one, *(const volatile u32 *)other);
    } while (count <= seen && keeps_waiting(++polls, stalled));
    fence_device();
    finished = max(count, seen + 1);
  }
  __syncthreads();
  return finished;
}

// Eliminates the tile's `width` columns. A DIAGONAL tile leaves each column in `columns`, before it
// is divided by the root of its pivot. Any other tile finds the finished diagonal tile in
// `columns`, and the `inverses` of its diagonal.
template <bool DIAGONAL>
FUNCTION void eliminate(number (&held)[COLS][ROWS], number *columns, const real *inverses,
                        int width) {
  const int lane = THREAD % LANES;
  UNROLL
  for (int s = 0; s < COLS; s++) {
#pragma unroll 1
    for (int t = 0; t < LANES && s * LANES + t < width; t++) {
      const int j = s * LANES + t;
      number *const column = columns + j * SUMS_PITCH;
      if (DIAGONAL) {
        UNROLL
        for (int r = 0; r < ROWS; r++) {
          if (lane == t) column[row_of(r)] = held[s][r];
        }
        __syncthreads();
      }
      const real inverse = DIAGONAL ? rsqrt(re_of(column[j])) : inverses[j];
      number l[ROWS];
      UNROLL
      for (int r = 0; r < ROWS; r++)
        l[r] = times(inverse, DIAGONAL ? column[row_of(r)] : from_lane(held[s][r], t, LANES));
      UNROLL
      for (int u = s; u < COLS; u++) {
        const number y = conjugate(times(DIAGONAL ? inverse : 1, column[col_of(u)]));
        UNROLL
        for (int r = DIAGONAL ? u * LANES / ROW_STEP : 0; r < ROWS; r++) {
          if (u > s || lane > t) held[u][r] = mul_sub(l[r], y, held[u][r]);
        }
      }
      UNROLL
      for (int r = 0; r < ROWS; r++) held[s][r] = lane == t ? l[r] : held[s][r];
    }
  }
}

// `counts` is zeroed, and has a counter of blocks and then one for each row of tiles.
BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_potrf_chain(GRID, MATRIX(scalar, a), MATRIX(u32, status), const i64 first,
                        const i64 members, u32 *counts, u32 *stalled) {
  __shared__ u32 ticket, failed;
  __shared__ real inverses[SIDE];

  if (THREAD == 0) ticket = atomicAdd(counts, 1), failed = SIDE;
  __syncthreads();
  const int tiles = (int)div_ceil(a.rows, SIDE), member = ticket % (u32)members;
  int down = ticket / (u32)members, across = 0;
  while (down >= tiles) down -= tiles - ++across;
  counts += 1 + member * tiles;
  scalar *const matrix = MEMBER(a, (i64)member);
  const i64 i0 = (i64)down * SIDE, j0 = (i64)across * SIDE;
  if (runs_down_columns(a)) prefetch_tile(matrix, a, {member, i0, j0});

  Sums sums = {};
  for (int summed = 0; summed < across;) {
    const int ready = min(await_tiles(counts + down, counts + across, summed, stalled), across);
    const scalar *left = matrix + summed * SIDE * a.col_stride;
    Inputs inputs = {{left + i0 * a.row_stride, a.row_stride, a.col_stride, a.rows - i0},
                     {left + j0 * a.row_stride, a.row_stride, a.col_stride, a.rows - j0}};
    const int slices = (ready - summed) * (SIDE / TILE_K);
    inputs.start(0, slices);
    inputs.add_to(sums, slices);
    summed = ready;
  }
  number *const columns = gather_sums(sums);

  scalar *const tile = matrix + at(a, i0, j0);
  const bool diagonal = down == across;
  const int height = (int)min64(a.rows - i0, SIDE);
  const auto shared = [&](int s, int r) { return columns + col_of(s) * SUMS_PITCH + row_of(r); };
  number held[COLS][ROWS] = {};
  for_each_element(tile, a, height, diagonal ? 0 : -SIDE,
                   [&](int s, int r, scalar &x) { held[s][r] = x; });
  UNROLL
  for (int s = 0; s < COLS; s++) {
    UNROLL
    for (int r = 0; r < ROWS; r++) held[s][r] = add(held[s][r], negate(*shared(s, r)));
  }

  scalar *const root = matrix + at(a, j0 + THREAD, j0 + THREAD);
  if (diagonal) {
    eliminate<true>(held, columns, inverses, height);
    if (THREAD < height) {
      const real pivot = re_of(columns[THREAD * (SUMS_PITCH + 1)]);
      *root = make(sqrt(pivot), 0);
      if (!(pivot > 0)) atomicMin(&failed, THREAD);
    }
  } else {
    await_tiles(counts + across, counts + across, across, stalled);
    for_each_element(matrix + at(a, j0, j0), a, SIDE, 1, [&](int s, int r, scalar &x) {
      copy_async<sizeof x>(shared(s, r), &x, sizeof x);
    });
    commit_copies();
    if (THREAD < SIDE) inverses[THREAD] = 1 / re_of(*root);
    wait_for_copies<0>();
    __syncthreads();
    eliminate<false>(held, columns, inverses, SIDE);
  }
  for_each_element(tile, a, height, diagonal ? 1 : -SIDE,
                   [&](int s, int r, scalar &x) { x = held[s][r]; });
  __syncthreads();
  if (THREAD == 0) {
    if (failed < SIDE) report_pivot(MEMBER(status, (i64)member), first + j0 + failed);
    fence_device();
    *(volatile u32 *)(counts + down) = across + 1;
  }
}
