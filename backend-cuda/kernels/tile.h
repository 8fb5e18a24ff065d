// A block's TILE_M x TILE_N tile of the output of a product: where it lies, and the epilogue that
// stores it.

#pragma once

#include "matrix.h"

struct Tile {
  i64 member, i0, j0;
};

// Finds the tile of a block. Tiles are taken in bands of BAND rows of tiles, so that the blocks
// that run together share their inputs in L2. A band spans only the columns that meet the stored
// part of C. Each member has so many `tiles`, which `tiles_of` in src/variants/gemm.rs counts the
// same way.
FUNCTION Tile locate_tile(const Layout &c, i64 block, i64 tiles) {
  const u32 down = (u32)div_ceil(c.rows, TILE_M), across = (u32)div_ceil(c.cols, TILE_N);
  const i64 member = block < tiles ? 0 : block / tiles;
  u32 tile = (u32)(block - member * tiles), top = 0;
  if (!(c.flags & (LOWER | UPPER))) {
    top = tile / across / BAND * BAND;
    tile -= top * across;
  }
#pragma unroll 1
  for (;; top += BAND) {
    const u32 height = min(BAND, down - top);
    const u32 left = c.flags & UPPER ? top * TILE_M / TILE_N : 0;
    const u32 right =
        c.flags & LOWER ? min(across, ((top + height) * TILE_M + TILE_N - 1) / TILE_N) : across;
    if (tile < height * (right - left))
      return {member, (i64)(top + tile % height) * TILE_M, (i64)(left + tile / height) * TILE_N};
    tile -= height * (right - left);
  }
}

FUNCTION bool meets_stored_part(const Layout &c, const Tile &tile) {
  return in_triangle(c, tile.i0 + TILE_M - 1, tile.j0) ||
         in_triangle(c, tile.i0, tile.j0 + TILE_N - 1);
}

// Brings the tile to L2, in time for the end of the sum.
FUNCTION void prefetch_tile(const output *member, const Layout &c, const Tile &tile) {
  constexpr u32 SPAN = 128 / sizeof(output), SPANS = (TILE_M + SPAN - 1) / SPAN;
#pragma unroll 1
  for (u32 item = threadIdx.x; item < SPANS * TILE_N; item += blockDim.x) {
    const i64 i = tile.i0 + item % SPANS * SPAN, j = tile.j0 + item / SPANS;
    if (i < c.rows && j < c.cols)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(member + at(c, i, j)));
  }
}

// The distance between the columns of the sums in shared memory.
constexpr int SUMS_PITCH = TILE_M + 16 / sizeof(number);

// C = alpha sums + beta C on the tile's stored elements. Each of THREADS threads keeps to one row,
// so a warp's accesses are contiguous, and edges and triangles are just a range of columns.
template <int THREADS>
FUNCTION void store_tile(output *member, const Layout &c, const Tile &tile, const number *sums,
                         i64 k, number alpha, number beta) {
  constexpr int STEP = THREADS / TILE_M;
  constexpr int MOST = 256 / sizeof(number) < 32 ? 256 / sizeof(number) : 32;
  constexpr int BATCH = TILE_N / STEP < MOST ? TILE_N / STEP : MOST;
  const u32 row = threadIdx.x % TILE_M, first = threadIdx.x / TILE_M;
  const int diagonal = (int)max(-1LL, min64(tile.i0 + row - tile.j0, TILE_N));
  const int begin = c.flags & UPPER ? max(diagonal, 0) : 0;
  const int end =
      min((int)min64(c.cols - tile.j0, TILE_N), c.flags & LOWER ? diagonal + 1 : TILE_N);
  if (tile.i0 + row >= c.rows || begin >= end) return;
  const u32 stored = end - begin, read = equals(beta, 0) ? 0 : stored;
  const i64 stride = STEP * c.col_stride;
  output *to = member + at(c, tile.i0 + row, tile.j0 + first);
#pragma unroll 1
  for (int col = first; col < end; col += BATCH * STEP, to += BATCH * stride) {
    // Loads go in batches, since none can be moved past a store.
    number old[BATCH];
    UNROLL
    for (int e = 0; e < BATCH; e++)
      old[e] = (u32)(col + e * STEP - begin) < read ? from_output(to[e * stride]) : ZERO;
    UNROLL
    for (int e = 0; e < BATCH; e++) {
      const int j = col + e * STEP;
      const bool real_only = (c.flags & HERMITIAN) && j == diagonal;
      const number x = gemm_epilogue(alpha, sums[j * SUMS_PITCH + row], k, beta, old[e], real_only);
      if ((u32)(j - begin) < stored) to[e * stride] = to_output(x);
    }
  }
}

// The outputs that one access of 16 bytes moves.
constexpr int RUN = 16 / sizeof(output);
struct __align__(16) Run {
  output items[RUN];
};

// Whether all of a tile is stored, in columns that start on 16-byte boundaries.
FUNCTION bool is_whole_and_aligned(const output *member, const Layout &c, const Tile &tile) {
  return !(c.flags & (LOWER | UPPER)) && tile.i0 + TILE_M <= c.rows && tile.j0 + TILE_N <= c.cols &&
         c.row_stride == 1 && c.col_stride % RUN == 0 && (u64)member % sizeof(Run) == 0;
}

// Does what `store_tile` does, for a tile that `is_whole_and_aligned`, in runs of 16 bytes.
template <int THREADS>
FUNCTION void store_whole_tile(output *member, const Layout &c, const Tile &tile,
                               const number *sums, i64 k, number alpha, number beta) {
  constexpr int DOWN = TILE_M / RUN, STEP = THREADS / DOWN, TURNS = (TILE_N + STEP - 1) / STEP;
  constexpr int BATCH = TURNS < 16 ? TURNS : 16;
  const u32 row = threadIdx.x % DOWN * RUN, first = threadIdx.x / DOWN;
  const i64 stride = STEP * c.col_stride / RUN;
  Run *to = (Run *)(member + at(c, tile.i0 + row, tile.j0 + first));
#pragma unroll 1
  for (int col = first; col < TILE_N; col += BATCH * STEP, to += BATCH * stride) {
    Run runs[BATCH];
    UNROLL
    for (int e = 0; e < BATCH; e++) runs[e] = equals(beta, 0) ? Run{} : to[e * stride];
    UNROLL
    for (int e = 0; e < BATCH; e++) {
      const number *sum =
          (const number *)__builtin_assume_aligned(sums + (col + e * STEP) * SUMS_PITCH + row, 16);
      UNROLL
      for (int i = 0; i < RUN; i++) {
        output &x = runs[e].items[i];
        x = to_output(gemm_epilogue(alpha, sum[i], k, beta, from_output(x), false));
      }
      to[e * stride] = runs[e];
    }
  }
}
