// C = alpha A B + beta C on the stored part of C, for any strides.
//
// A block owns a TILE_M x TILE_N tile of C, and stages TILE_K columns of A and rows of B at a time
// in local memory. Its THREADS_M x THREADS_N threads own the tile's elements cyclically, so that
// neighbours touch neighbouring rows. Staging follows whichever axis runs along memory, and the
// padding spreads either direction over the banks. All five sizes are tuned.
//
// With STRUCTURED, staging expands the inputs, and a triangle's tiles of zeros are skipped. With
// MIN_PLUS or PLUS_MIN the kernel is the Semiring op.

#define THREADS (THREADS_M * THREADS_N)
#define ITEMS_M (TILE_M / THREADS_M)
#define ITEMS_N (TILE_N / THREADS_N)

#define SEMIRING (MIN_PLUS || PLUS_MIN)

#if SEMIRING
FUNCTION real min_or_nan(real x, real y) { return isnan(x) || x < y ? x : y; }
#endif

// Combines z with the product of x and y.
FUNCTION number take(number x, number y, number z) {
#if MIN_PLUS
  return min_or_nan(z, x + y);
#elif PLUS_MIN
  return z + min_or_nan(x, y);
#else
  return mul_add(x, y, z);
#endif
}

// An element of an input, as it enters a product.
FUNCTION number term(GLOBAL const scalar *data, const Layout layout, i64 i, i64 p, number alpha) {
#if SEMIRING
  return alpha == 0 ? 0 : alpha * load(data, layout, i, p);
#elif STRUCTURED
  return expand(data, layout, i, p);
#else
  return load(data, layout, i, p);
#endif
}

// Stages rows i0.. and columns p0.. of a matrix as tile[p][i], with zeros beyond its edges.
FUNCTION void stage(LOCAL number *tile, const int rows, GLOBAL const scalar *data,
                    const Layout layout, i64 i0, i64 p0, number alpha) {
  const bool down = runs_down_columns(layout);
  for (int item = THREAD; item < rows * TILE_K; item += THREADS) {
    const int i = down ? item % rows : item / TILE_K, p = down ? item / rows : item % TILE_K;
    const bool inside = i0 + i < layout.rows && p0 + p < layout.cols;
    tile[p * (rows + 1) + i] = inside ? term(data, layout, i0 + i, p0 + p, alpha) : ZERO;
  }
}

KERNEL(THREADS)
void tessal_gemm(GRID, COEFFICIENT(alpha), MATRIX(const scalar, a),
                 MATRIX(const scalar, b_transposed), COEFFICIENT(beta), MATRIX(output, c)) {
  SHARED number a_tile[TILE_K * (TILE_M + 1)];
  SHARED number b_tile[TILE_K * (TILE_N + 1)];

  const i64 down = tiles_over(c.rows, TILE_M), across = tiles_over(c.cols, TILE_N);
  const i64 member = BLOCK / down / across;
  const i64 i0 = BLOCK % down * TILE_M, j0 = BLOCK / down % across * TILE_N;
  const int ti = THREAD % THREADS_M, tj = THREAD / THREADS_M;
  const number alpha = VALUE(alpha, member), beta = VALUE(beta, member);
  const bool stored = in_triangle(c, i0 + TILE_M - 1, j0) || in_triangle(c, i0, j0 + TILE_N - 1);
#if SEMIRING
  const i64 first = 0, k = a.cols;
  const number none = MIN_PLUS ? FLOAT_FROM_BITS(0x7f800000) : 0;
#else
  // The steps that are not zero throughout the tile.
  const i64 first = most(a.flags & MIRRORED ? 0 : i0 - a.below, 0) +
                    most(b_transposed.flags & MIRRORED ? 0 : j0 - b_transposed.below, 0);
  const i64 end = least(a.flags & MIRRORED ? a.cols : i0 + TILE_M + a.above,
                        b_transposed.flags & MIRRORED ? a.cols : j0 + TILE_N + b_transposed.above);
  const i64 k = equals(alpha, 0) || !stored ? 0 : least(end, a.cols);
  const number none = ZERO;
#endif

  number sum[ITEMS_N][ITEMS_M];
  UNROLL for (int s = 0; s < ITEMS_N; s++) {
    UNROLL for (int r = 0; r < ITEMS_M; r++) sum[s][r] = none;
  }
  for (i64 p0 = first; p0 < k; p0 += TILE_K) {
    stage(a_tile, TILE_M, MEMBER(a, member), a, i0, p0, alpha);
    stage(b_tile, TILE_N, MEMBER(b_transposed, member), b_transposed, j0, p0, alpha);
    barrier_local();
    for (int p = 0; p < (SEMIRING ? least(TILE_K, k - p0) : TILE_K); p++) {
      number x[ITEMS_M];
      UNROLL for (int r = 0; r < ITEMS_M; r++) x[r] = a_tile[p * (TILE_M + 1) + r * THREADS_M + ti];
      UNROLL for (int s = 0; s < ITEMS_N; s++) {
        const number y = b_tile[p * (TILE_N + 1) + s * THREADS_N + tj];
        UNROLL for (int r = 0; r < ITEMS_M; r++) sum[s][r] = take(x[r], y, sum[s][r]);
      }
    }
    barrier_local();
  }

  const bool changes = k > 0 || !equals(beta, 1);
  GLOBAL output *out = MEMBER(c, member);
  UNROLL_ON_GPU for (int s = 0; s < ITEMS_N; s++) {
    UNROLL_ON_GPU for (int r = 0; r < ITEMS_M; r++) {
      const i64 i = i0 + r * THREADS_M + ti, j = j0 + s * THREADS_N + tj;
      if (changes && i < c.rows && j < c.cols && in_triangle(c, i, j)) {
        const number old = equals(beta, 0) ? ZERO : from_output(out[at(c, i, j)]);
#if SEMIRING
        out[at(c, i, j)] =
            to_output(MIN_PLUS ? min_or_nan(sum[s][r], beta * old) : sum[s][r] + beta * old);
#else
        const bool real_only = i == j && (c.flags & HERMITIAN);
        out[at(c, i, j)] = to_output(blend(alpha, sum[s][r], k, beta, old, real_only));
#endif
      }
    }
  }
}
