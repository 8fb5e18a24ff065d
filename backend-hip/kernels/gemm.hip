// Gemm on matrix cores: C = alpha A B + beta C on the stored part of C, for any strides.
//
// A block owns a TILE_M x TILE_N tile of C, and each of its waves a WAVE_M x WAVE_N part of that,
// in squares of order 16. A square is computed transposed, so that neighbouring lanes hold
// neighbouring rows of C. TILE_K columns of A and rows of B are in local memory at a time, while
// the next are on their way into registers. The five sizes are tuned, and so is PAD, the padding of
// each line of local memory that avoids bank conflicts.
//
// A_ALONG_K and B_ALONG_K say which axis of an input runs along memory, and neighbouring threads
// follow it.

#include "matrix.h"
#include "mfma.h"

#define WAVES_M (TILE_M / WAVE_M)
#define THREADS (64 * WAVES_M * (TILE_N / WAVE_N))
#define SQUARES_M (WAVE_M / 16)
#define SQUARES_N (WAVE_N / 16)

// The loader of ROWS rows of A or columns of B, seen with k along the columns. Each thread moves
// ITEMS elements of a slice of TILE_K columns, which are DOWN rows and ACROSS columns apart.
template <int ROWS, bool ALONG_K> struct Input {
  static constexpr int ITEMS = ROWS * TILE_K / THREADS;
  static constexpr int DOWN = ALONG_K ? THREADS / TILE_K : 0, ACROSS = ALONG_K ? 0 : THREADS / ROWS;
  typedef Fragment Slice[TILE_K / PACK][ROWS + PAD];

  const scalar *next;
  i64 item_step, slice_step;
  // This thread's first element in a slice, and the rows of the matrix from there on.
  int i, p, rows_left;
  bool conjugated;
  scalar held[ITEMS];

  __device__ Input(const scalar *data, const Layout &layout, i64 i0) {
    i = ALONG_K ? THREAD / TILE_K : THREAD % ROWS, p = ALONG_K ? THREAD % TILE_K : THREAD / ROWS;
    next = data + at(layout, i0 + i, p);
    item_step = at(layout, DOWN, ACROSS), slice_step = at(layout, 0, TILE_K);
    rows_left = clamp_to_int(layout.rows - i0 - i, 0, ROWS);
    conjugated = layout.flags & CONJUGATED;
  }

  // Starts to load the next slice, which has `cols` columns, with zeros beyond the edges.
  __device__ void fetch(int cols) {
    const scalar *address = next;
    // The optimiser would keep every item's offset and bound in registers.
    OPAQUE(item_step);
    OPAQUE(rows_left);
    UNROLL
    for (int t = 0; t < ITEMS; t++, address += item_step) {
      held[t] = t * DOWN < rows_left && t * ACROSS < cols - p ? *address : scalar();
    }
    next += slice_step;
  }

  __device__ void stage(Slice &slice) const {
    UNROLL
    for (int t = 0; t < ITEMS; t++) {
      const u32 column = p + t * ACROSS;
#if COMPLEX
      slice[column][i + t * DOWN].element[0] = conjugate_if(conjugated, held[t]);
#else
      slice[column / PACK][i + t * DOWN].element[column % PACK] = held[t];
#endif
    }
  }
};

typedef Input<TILE_M, A_ALONG_K> Left;
typedef Input<TILE_N, B_ALONG_K> Right;

KERNEL(THREADS)
void tessal_gemm_mfma(GRID, COEFFICIENT(alpha), MATRIX(const scalar, a),
                      MATRIX(const scalar, b_transposed), COEFFICIENT(beta), MATRIX(output, c)) {
  SHARED Left::Slice a_slice;
  SHARED Right::Slice b_slice;

  const i64 down = div_ceil(c.rows, TILE_M), across = div_ceil(c.cols, TILE_N);
  const i64 member = BLOCK / down / across;
  const i64 i0 = BLOCK % down * TILE_M, j0 = BLOCK / down % across * TILE_N;
  if (!in_triangle(c, i0 + TILE_M - 1, j0) && !in_triangle(c, i0, j0 + TILE_N - 1)) return;
  const number alpha = VALUE(alpha, member), beta = VALUE(beta, member);
  const i64 k = equals(alpha, 0) ? 0 : a.cols;
  if (k == 0 && equals(beta, 1)) return;
  const int l = THREAD % 16, g = THREAD / 16 % 4;
  const int top = THREAD / 64 % WAVES_M * WAVE_M, left = THREAD / 64 / WAVES_M * WAVE_N;

  Sums sums[SQUARES_N][SQUARES_M] = {};
  if (k > 0) {
    Left from_a(MEMBER(a, member), a, i0);
    Right from_b(MEMBER(b_transposed, member), b_transposed, j0);
    from_a.fetch(min64(k, TILE_K)), from_b.fetch(min64(k, TILE_K));
    for (i64 rest = k - TILE_K; rest > -TILE_K; rest -= TILE_K) {
      from_a.stage(a_slice), from_b.stage(b_slice);
      barrier_local();
      if (rest > 0) from_a.fetch(min64(rest, TILE_K)), from_b.fetch(min64(rest, TILE_K));
      UNROLL
      for (int step = 0; step < TILE_K / PACK; step += 4) {
        Fragment y[SQUARES_M];
        UNROLL
        for (int r = 0; r < SQUARES_M; r++) y[r] = a_slice[step + g][top + 16 * r + l];
        UNROLL
        for (int s = 0; s < SQUARES_N; s++) {
          const Fragment x = b_slice[step + g][left + 16 * s + l];
          UNROLL
          for (int r = 0; r < SQUARES_M; r++) multiply(sums[s][r], x, y[r]);
        }
      }
      barrier_local();
    }
  }

  output *out = MEMBER(c, member);
  UNROLL
  for (int s = 0; s < SQUARES_N; s++) {
    UNROLL
    for (int index = 0; index < 4; index++) {
      UNROLL
      for (int r = 0; r < SQUARES_M; r++) {
        const i64 i = i0 + top + 16 * r + l, j = j0 + left + 16 * s + row_of_sum(g, index);
        if (i >= c.rows || j >= c.cols || !in_triangle(c, i, j)) continue;
        const number sum = make(sums[s][r].re[index], sums[s][r].im[index]);
        const number old = equals(beta, 0) ? ZERO : from_output(out[at(c, i, j)]);
        const bool real_only = i == j && (c.flags & HERMITIAN);
        out[at(c, i, j)] = to_output(gemm_epilogue(alpha, sum, k, beta, old, real_only));
      }
    }
  }
}
