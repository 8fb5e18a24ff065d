// Gemm: C = alpha A B + beta C on the stored part of C.
//
// A block owns a tile of C, as in tile.h, and sums it as in mainloop.h. RESIDENT blocks fit on a
// multiprocessor; with two, one computes while the other starts or ends. The sizes of the tile, of
// a warp's part and of a step are tuned, and so are STAGES, BAND and RESIDENT.

#include "mainloop.h"
#include "tile.h"

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_gemm_pipelined(GRID, COEFFICIENT(alpha), MATRIX(const scalar, a),
                           MATRIX(const scalar, b), COEFFICIENT(beta), MATRIX(output, c),
                           const i64 tiles) {
  // The main loop needs every register, so what only the epilogue needs waits in shared memory.
  __shared__ struct {
    Tile tile;
    i64 start;
    number alpha, beta;
    int k;
  } kept;

  const Tile tile = locate_tile(c, BLOCK, tiles);
  const number alpha = VALUE(alpha, tile.member), beta = VALUE(beta, tile.member);
  const int k = equals(alpha, 0) ? 0 : (int)a.cols;
  if (!meets_stored_part(c, tile) || (k == 0 && equals(beta, 1))) return;
  if (threadIdx.x == 0) kept = {tile, START_OF(c, tile.member, sizeof(output)), alpha, beta, k};

  Inputs inputs = {
      {MEMBER(a, tile.member) + at(a, tile.i0, 0), a.row_stride, a.col_stride, c.rows - tile.i0},
      {MEMBER(b, tile.member) + at(b, 0, tile.j0), b.col_stride, b.row_stride, c.cols - tile.j0}};
  // The last slice, which may be short, is summed first, so the loop meets only whole ones.
  const int slices = (k + TILE_K - 1) / TILE_K, last = max(slices - 1, 0) * TILE_K;
  inputs.a.fetch_last(stages, last, k - last);
  inputs.b.fetch_last(stages + SliceA::SIZE, last, k - last);
  commit_copies();
  // A long sum would push C out of L2 again, and has less to gain.
  if (k <= 1024 && !equals(beta, 0)) prefetch_tile(MEMBER(c, tile.member), c, tile);
  inputs.start(1, slices);

  Sums sums = {};
  inputs.add_to(sums, slices);
  const number *gathered = gather_sums(sums);
  output *const member = c_data + kept.start;
  // Only in low precisions is the sum so fast that the epilogue repays a second form.
  if (LOW_PRECISION && is_whole_and_aligned(member, c, kept.tile))
    store_whole_tile<THREADS>(member, c, kept.tile, gathered, kept.k, kept.alpha, kept.beta);
  else
    store_tile<THREADS>(member, c, kept.tile, gathered, kept.k, kept.alpha, kept.beta);
}
