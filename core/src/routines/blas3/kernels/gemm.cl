// Gemm and Semiring: C = alpha A B + beta C on the stored part of C, for any strides.
//
// A block owns a TILE_M x TILE_N tile of C. It stages a slice of TILE_K columns of A and rows of B
// at a time in local memory, which holds STAGES slices. Its THREADS_M x THREADS_N threads own packs
// of the tile's rows and columns cyclically, so that one load brings 16 bytes and neighbours read
// neighbouring packs. The next slice is on its way to registers while this one is multiplied.
// Staging follows whichever axis runs along memory. All six sizes are tuned.
//
// With STRUCTURED, an input may be triangular, symmetric or Hermitian. Staging expands it, and a
// triangle's tiles of zeros are skipped. With MIN_PLUS or PLUS_MIN the arithmetic is that
// semiring's. LONG_SUMS is for a long sum that no driver has split: each thread then carries its
// sums into a second set, so that they keep their digits.

#include "matrix.h"
#include "mixed.h"

#define THREADS (THREADS_M * THREADS_N)
#define ITEMS_M (TILE_M / THREADS_M)
#define ITEMS_N (TILE_N / THREADS_N)

#define PACK (16 / (int)sizeof(number))
// The row or column in the tile of a thread's item, along an axis of so many `threads` with so many
// `items` each.
#define INDEX_IN_TILE(item, thread, threads, items)                                                \
  (items % PACK ? (item)*threads + thread                                                          \
                : ((item) / PACK * threads + thread) * PACK + (item) % PACK)
#define ROW(r) INDEX_IN_TILE(r, ti, THREADS_M, ITEMS_M)
#define COL(s) INDEX_IN_TILE(s, tj, THREADS_N, ITEMS_N)
// A slice is stored as slice[p][i]. The padding spreads a column of it over the banks.
#define PITCH(rows) (rows + PACK)
// The elements of a slice that each thread fetches, or 0 if they do not lie a constant step apart.
#define FETCHED(rows)                                                                              \
  (THREADS % rows || THREADS % TILE_K || rows * TILE_K % THREADS ? 0 : rows * TILE_K / THREADS)

#define SEMIRING (MIN_PLUS || PLUS_MIN)

#if SEMIRING
FUNCTION real min_or_nan(real x, real y) { return isnan(x) || x < y ? x : y; }
#endif

// z + x y, in the kernel's arithmetic.
FUNCTION number accumulate(number x, number y, number z) {
#if MIN_PLUS
  return min_or_nan(z, x + y);
#elif PLUS_MIN
  return z + min_or_nan(x, y);
#else
  return mul_add(x, y, z);
#endif
}

// An element of an input as it enters a product. A semiring scales its inputs, rather than its
// sums.
FUNCTION number term(number x, number alpha) {
#if SEMIRING
  return alpha == 0 ? 0 : alpha * x;
#else
  return x;
#endif
}

// Stages the slice of any matrix that starts at (i0, p0), with zeros beyond the matrix's edges.
FUNCTION void stage_any(LOCAL number *slice, const int rows, GLOBAL const scalar *data,
                        const Layout layout, i64 i0, i64 p0, number alpha) {
  const bool down = runs_down_columns(layout);
#pragma unroll 2
  for (int item = THREAD; item < rows * TILE_K; item += THREADS) {
    const int i = down ? item % rows : item / TILE_K, p = down ? item / rows : item % TILE_K;
    number x = ZERO;
    if (i0 + i < layout.rows && p0 + p < layout.cols)
      x = term((STRUCTURED ? load_structured(data, layout, i0 + i, p0 + p)
                           : load(data, layout, i0 + i, p0 + p)),
               alpha);
    slice[p * PITCH(rows) + i] = x;
  }
}

// The offset of the first element that this thread fetches of the slice that starts at (i0, p0).
FUNCTION i64 first_fetched(const int rows, const Layout layout, i64 i0, i64 p0) {
  return runs_down_columns(layout) ? at(layout, i0 + THREAD % rows, p0 + THREAD / rows)
                                   : at(layout, i0 + THREAD / TILE_K, p0 + THREAD % TILE_K);
}

// Loads this thread's elements of a slice of a general matrix into the registers `held`. The matrix
// ends after `height` rows and `depth` columns of the slice.
FUNCTION void fetch(scalar *held, const int rows, GLOBAL const scalar *next, const Layout layout,
                    int height, int depth) {
  // Adding !FETCHED only avoids a division by zero, in a form that never calls this.
  const int cols_apart = THREADS / rows + !FETCHED(rows);
  const int rows_apart = THREADS / TILE_K + !FETCHED(rows);
  const bool down = runs_down_columns(layout);
  const i64 step = down ? at(layout, 0, cols_apart) : at(layout, rows_apart, 0);
  const int along =
      THREAD % rows < height ? (u32)(depth + cols_apart - 1 - THREAD / rows) / cols_apart : 0;
  const int across =
      THREAD % TILE_K < depth ? (u32)(height + rows_apart - 1 - THREAD / TILE_K) / rows_apart : 0;
  const int count = down ? along : across;
  UNROLL_ON_GPU
  for (int t = 0; t < FETCHED(rows); t++, next += step) held[t] = t < count ? *next : narrow(ZERO);
}

// Stages what `fetch` has loaded.
FUNCTION void stage_fetched(LOCAL number *slice, const int rows, const scalar *held,
                            const Layout layout, number alpha) {
  if (runs_down_columns(layout)) {
    slice += THREAD / rows * PITCH(rows) + THREAD % rows;
    UNROLL_ON_GPU
    for (int t = 0; t < FETCHED(rows); t++)
      slice[t * (THREADS / rows) * PITCH(rows)] = term(value_of(layout, held[t]), alpha);
  } else {
    slice += THREAD % TILE_K * PITCH(rows) + THREAD / TILE_K;
    UNROLL_ON_GPU
    for (int t = 0; t < FETCHED(rows); t++)
      slice[t * (THREADS / TILE_K)] = term(value_of(layout, held[t]), alpha);
  }
}

KERNEL(THREADS)
void tessal_gemm(GRID, MIXED_ARGUMENTS, COEFFICIENT(alpha), MATRIX(const scalar, all_a),
                 MATRIX(const scalar, all_b), COEFFICIENT(beta), MATRIX(output, all_c)) {
  SHARED number a_slices[STAGES * TILE_K * PITCH(TILE_M)] ALIGNED(16);
  SHARED number b_slices[STAGES * TILE_K * PITCH(TILE_N)] ALIGNED(16);

  const i64 down = div_ceil(all_c.rows, TILE_M), across = div_ceil(all_c.cols, TILE_N);
  const i64 member = BLOCK / down / across;
  const i64 i0 = BLOCK % down * TILE_M, j0 = BLOCK / down % across * TILE_N;
  const Layout a = LAYOUT_OF(all_a, member), b_transposed = LAYOUT_OF(all_b, member);
  const Layout c = LAYOUT_OF(all_c, member);
  const int ti = THREAD % THREADS_M, tj = THREAD / THREADS_M;
  const number alpha = VALUE(alpha, member), beta = VALUE(beta, member);
  const bool stored = (!MIXED || (i0 < c.rows && j0 < c.cols)) &&
                      (in_triangle(c, i0 + TILE_M - 1, j0) || in_triangle(c, i0, j0 + TILE_N - 1));
#if SEMIRING
  const i64 first = 0, k = a.cols;
  const number identity = MIN_PLUS ? FLOAT_FROM_BITS(0x7f800000) : 0;
#else
  // Only the terms from `first` to `k` can be other than zero anywhere in the tile.
  const i64 first = max64(a.flags & MIRRORED ? 0 : i0 - a.below, 0) +
                    max64(b_transposed.flags & MIRRORED ? 0 : j0 - b_transposed.below, 0);
  const i64 end = min64(a.flags & MIRRORED ? a.cols : i0 + TILE_M + a.above,
                        b_transposed.flags & MIRRORED ? a.cols : j0 + TILE_N + b_transposed.above);
  const i64 k = equals(alpha, 0) || !stored ? 0 : min64(end, a.cols);
  const number identity = ZERO;
#endif

#if LONG_SUMS
  number total[ITEMS_N][ITEMS_M];
  EACH(s, ITEMS_N)
    EACH(r, ITEMS_M) total[s][r] = ZERO;
#endif
  number sum[ITEMS_N][ITEMS_M];
  UNROLL
  for (int s = 0; s < ITEMS_N; s++) {
    UNROLL
    for (int r = 0; r < ITEMS_M; r++) sum[s][r] = identity;
  }
  GLOBAL const scalar *a_member = all_a_data + a.offset,
                      *b_member = all_b_data + b_transposed.offset;
  GLOBAL const scalar *a_next = a_member + first_fetched(TILE_M, a, i0, first);
  GLOBAL const scalar *b_next = b_member + first_fetched(TILE_N, b_transposed, j0, first);
  const bool a_plain = FETCHED(TILE_M) && (!STRUCTURED || is_general(a));
  const bool b_plain = FETCHED(TILE_N) && (!STRUCTURED || is_general(b_transposed));
  const int height = clamp_to_int(c.rows - i0, 0, TILE_M);
  const int width = clamp_to_int(c.cols - j0, 0, TILE_N);
  // Each turn stages the slice at p0, and multiplies the one before it.
  int buffer = 0;
  for (i64 p0 = first; first < k && p0 < k + TILE_K; p0 += TILE_K) {
    scalar a_held[FETCHED(TILE_M) + 1], b_held[FETCHED(TILE_N) + 1];
    const int depth = clamp_to_int(k - p0, 0, TILE_K);
    if (a_plain) fetch(a_held, TILE_M, a_next, a, height, depth);
    if (b_plain) fetch(b_held, TILE_N, b_next, b_transposed, width, depth);
    a_next += at(a, 0, TILE_K), b_next += at(b_transposed, 0, TILE_K);

    LOCAL number *a_slice = a_slices + buffer * TILE_K * PITCH(TILE_M);
    LOCAL number *b_slice = b_slices + buffer * TILE_K * PITCH(TILE_N);
    if (p0 > first) {
      UNROLL_ON_GPU
      for (int p = 0; p < TILE_K; p++) {
        if (SEMIRING && p0 - TILE_K + p >= k) break;
        number x[ITEMS_M], y[ITEMS_N];
        UNROLL
        for (int r = 0; r < ITEMS_M; r++) x[r] = a_slice[p * PITCH(TILE_M) + ROW(r)];
        UNROLL
        for (int s = 0; s < ITEMS_N; s++) y[s] = b_slice[p * PITCH(TILE_N) + COL(s)];
        UNROLL
        for (int s = 0; s < ITEMS_N; s++) {
          UNROLL
          for (int r = 0; r < ITEMS_M; r++) sum[s][r] = accumulate(x[r], y[s], sum[s][r]);
        }
      }
    }
#if LONG_SUMS
    if ((p0 - first) % (32 * TILE_K) == 0)
      EACH(s, ITEMS_N)
        EACH(r, ITEMS_M) carry(&total[s][r], &sum[s][r]);
#endif
#if STAGES == 1
    barrier_local();
#else
    buffer ^= 1;
    a_slice = a_slices + buffer * TILE_K * PITCH(TILE_M);
    b_slice = b_slices + buffer * TILE_K * PITCH(TILE_N);
#endif
    if (a_plain)
      stage_fetched(a_slice, TILE_M, a_held, a, alpha);
    else if (p0 < k)
      stage_any(a_slice, TILE_M, a_member, a, i0, p0, alpha);
    if (b_plain)
      stage_fetched(b_slice, TILE_N, b_held, b_transposed, alpha);
    else if (p0 < k)
      stage_any(b_slice, TILE_N, b_member, b_transposed, j0, p0, alpha);
    barrier_local();
  }

#if LONG_SUMS
  EACH(s, ITEMS_N)
    EACH(r, ITEMS_M) sum[s][r] = add(total[s][r], sum[s][r]);
#endif
  const bool changes = k > 0 || !equals(beta, 1);
  GLOBAL output *out = all_c_data + c.offset;
  UNROLL_ON_GPU
  for (int s = 0; s < ITEMS_N; s++) {
    UNROLL_ON_GPU
    for (int r = 0; r < ITEMS_M; r++) {
      const i64 i = i0 + ROW(r), j = j0 + COL(s);
      if (changes && i < c.rows && j < c.cols && in_triangle(c, i, j)) {
        const number old = equals(beta, 0) ? ZERO : from_output(out[at(c, i, j)]);
#if SEMIRING
        out[at(c, i, j)] =
            to_output(MIN_PLUS ? min_or_nan(sum[s][r], beta * old) : sum[s][r] + beta * old);
#else
        const bool real_only = i == j && (c.flags & HERMITIAN);
        out[at(c, i, j)] = to_output(gemm_epilogue(alpha, sum[s][r], k, beta, old, real_only));
#endif
      }
    }
  }
}
