// Trsm in f64: B = inverse(L) B by substitution, for an order of at most ORDER and any strides.
//
// A warp owns 16 columns of B, held transposed as tensor-core accumulators of 8 rows each. It
// solves one such tile by substitution among the four lanes that share a column. The result is then
// already laid out as an A fragment, and is subtracted from the later tiles with one mma each. The
// block's WARPS warps share L, as packed 8 x 8 tiles. ORDER and WARPS are tuned.

#include "copy_async.h"
#include "matrix.h"
#include "mma.h"

constexpr int TILES = ORDER / 8;

// The offset of tile (i, j) in a lower triangle of 8 x 8 tiles that is packed by rows.
FUNCTION int tile_at(int i, int j) { return (i * (i + 1) / 2 + j) * 64; }

KERNEL(32 * WARPS)
void tessal_trsm_mma(GRID, MATRIX(const scalar, l), MATRIX(scalar, b)) {
  extern __shared__ __align__(16) double tiles[];
  __shared__ double2 pivots[ORDER]; // a scale, and the inverse of the scaled diagonal

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, g = lane / 4, t = lane % 4;
  const int order = (int)l.rows;
  const i64 across = div_ceil(b.cols, 16 * WARPS), member = BLOCK < across ? 0 : BLOCK / across;
  const i64 col = ((BLOCK - member * across) * WARPS + warp) * 16 + g;
  const double *triangle = MEMBER(l, member);

  const bool down = runs_down_columns(l);
  UNROLL
  for (int half = 0; half < 2; half++) {
    const int near = lane % 8, far = lane / 8 + 4 * half, r = down ? near : far;
    const int s = down ? far : near;
#pragma unroll 1
    for (int i = 0; i < TILES; i++) {
#pragma unroll 1
      for (int j = (warp + i) % WARPS; j <= i; j += WARPS) {
        const bool below = 8 * j + s < 8 * i + r && 8 * i + r < order;
        copy_async<8>(tiles + tile_at(i, j) + 8 * r + s, triangle + at(l, 8 * i + r, 8 * j + s),
                      below ? 8 : 0);
      }
    }
  }
  commit_copies();

  double *next = MEMBER(b, member) + at(b, 2 * t, col);
  const int heights[2] = {col < b.cols ? order - 2 * t : 0, col + 8 < b.cols ? order - 2 * t : 0};
  const auto inside = [&](int i, int slot) { return 8 * i + slot % 2 < heights[slot / 2]; };
  double x[TILES][4];
  UNROLL
  for (int i = 0; i < TILES; i++, next += 8 * b.row_stride) {
    UNROLL
    for (int slot = 0; slot < 4; slot++)
      x[i][slot] = inside(i, slot) ? next[at(b, slot % 2, slot / 2 * 8)] : 0;
  }
  // Hiding the pointer stops the compiler from keeping every address in registers for the stores.
  asm("" : "+l"(next));
  next -= ORDER * b.row_stride;
  for (int i = threadIdx.x; i < ORDER; i += 32 * WARPS) {
    const double d = i < order && !(l.flags & UNIT) ? triangle[at(l, i, i)] : 1;
    pivots[i] = make_double2(scale_for_inverse(d), 1 / (scale_for_inverse(d) * d));
  }
  wait_for_copies<0>();
  __syncthreads();
  if (col - g >= b.cols) return;

  UNROLL
  for (int j = 0; j < TILES; j++) {
    // This lane holds rows 2 t and 2 t + 1 of the tile, of two columns.
    const double2 *upper = (const double2 *)(tiles + tile_at(j, j) + 16 * t), *lower = upper + 4;
    const double2 first = pivots[8 * j + 2 * t], second = pivots[8 * j + 2 * t + 1];
    const double coupling = lower[t].x;
    double solved[4];
    UNROLL
    for (int turn = 0; turn < 4; turn++) {
      UNROLL
      for (int h = 0; h < 4; h += 2) {
        // A lane's rows no longer change once its turn has come, so the last round gives all four.
        solved[h] = x[j][h] * first.x * first.y;
        solved[h + 1] = fma(-coupling, solved[h], x[j][h + 1]) * second.x * second.y;
        if (turn < 3) {
          const double p = __shfl_sync(~0u, solved[h], turn, 4);
          const double q = __shfl_sync(~0u, solved[h + 1], turn, 4);
          const double2 u = upper[turn], v = lower[turn];
          if (t > turn) {
            x[j][h] = fma(-u.y, q, fma(-u.x, p, x[j][h]));
            x[j][h + 1] = fma(-v.y, q, fma(-v.x, p, x[j][h + 1]));
          }
        }
      }
    }
    // Steps t and t + 4 of the mma stand for rows 2 t and 2 t + 1.
    const double minus[4] = {-solved[0], -solved[2], -solved[1], -solved[3]};
    UNROLL
    for (int i = j + 1; i < TILES; i++) {
      const double2 pair = ((const double2 *)(tiles + tile_at(i, j)))[lane];
      const double factors[2] = {pair.x, pair.y};
      mma<8>(x[i], minus, factors);
    }
    UNROLL
    for (int slot = 0; slot < 4; slot++) {
      if (inside(j, slot)) next[at(b, slot % 2, slot / 2 * 8)] = solved[slot];
    }
    next += 8 * b.row_stride;
  }
}
