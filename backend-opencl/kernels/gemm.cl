// Gemm on a CPU: C = alpha A B + beta C on the stored part of C, for any strides.
//
// A block is one thread, and owns `height` x `breadth` elements of C. Their sums stay in its
// private memory to the end, so C is read once and halves are rounded once. As in BLIS, it packs
// DEPTH steps of A and of B at a time into strips, which hides strides, edges and the stored format
// from the microkernel. That keeps VECTORS x COLUMNS vectors of sums in registers.
//
// A complex product is a real one with twice the rows and steps, as in BLIS's 1m method: an element
// of A is packed as [re -im; im re], and one of B as [re; im].
//
// WIDTH, VECTORS and COLUMNS are tuned to fill the registers. DEPTH, and the most strips that a
// block has DOWN and ACROSS, are tuned to keep the two panels and the sums in the second-level
// cache.

#include "columns.h"

#define PARTS (1 + COMPLEX)
// The reals in a step of a strip of A, and in a column of the sums.
#define STRIP (VECTORS * WIDTH)
#define TALL (DOWN * STRIP)
// Whether elements are reals in memory too.
#if defined(PRECISION_F32) || defined(PRECISION_F64)
#define PLAIN 1
#endif

// Puts an element of A, or else of B, in place `slot` of step p of a strip.
FUNCTION void put(real *strip, const bool of_a, int slot, int p, number x) {
  const int step = of_a ? STRIP : COLUMNS;
  real *to = strip + p * PARTS * step + slot * (of_a ? PARTS : 1);
  to[0] = re_of(x);
  if (COMPLEX && of_a) to[1] = im_of(x), to[step] = -im_of(x), to[step + 1] = re_of(x);
  if (COMPLEX && !of_a) to[step] = im_of(x);
}

// Packs `rows` x `steps` elements of A or of the transpose of B. The last row fills up the last
// strip, whose extra sums are never used.
FUNCTION void pack(real *panel, const bool of_a, GLOBAL const scalar *from, const Layout layout,
                   int rows, int steps) {
  const int slots = of_a ? STRIP / PARTS : COLUMNS, size = (of_a ? STRIP : COLUMNS) * DEPTH;
  int done = 0;
#if PLAIN
  if (layout.row_stride == 1) {
    done = rows / slots;
    ROLLED
    for (int p = 0; p < steps; p++) {
      ROLLED
      for (int s = 0; s < done; s++) {
        GLOBAL const real *source = from + s * slots + p * layout.col_stride;
        real *to = panel + s * size + p * slots;
        if (of_a) {
          UNROLL
          for (int r = 0; r < STRIP; r += WIDTH) STORE_REALS(to + r, LOAD_REALS(source + r));
        } else {
          UNROLL
          for (int r = 0; r < COLUMNS; r++) to[r] = source[r];
        }
      }
    }
  }
#endif
  // A few rows at a time: many that are a power of two apart would evict each other.
  const int few = of_a ? (STRIP / PARTS % 4 ? 1 : 4) : COLUMNS;
  ROLLED
  for (int i = done * slots; i < (rows + slots - 1) / slots * slots; i += few) {
    ROLLED
    for (int p = 0; p < steps; p++) {
      UNROLL
      for (int r = 0; r < few; r++) {
        const number x = load(from, layout, min64(i + r, rows - 1), p);
        put(panel + i / slots * size, of_a, i % slots + r, p, x);
      }
    }
  }
}

// Adds the product of two strips to their sums, or starts the sums with it.
FUNCTION void microkernel(real *sums, bool starts, const real *a, const real *b, int steps) {
  reals sum[COLUMNS][VECTORS];
  UNROLL
  for (int s = 0; s < COLUMNS; s++) {
    UNROLL
    for (int r = 0; r < VECTORS; r++) sum[s][r] = 0;
  }
  ROLLED
  for (int p = 0; p < steps; p++, a += STRIP, b += COLUMNS) {
    reals x[VECTORS];
    UNROLL
    for (int r = 0; r < VECTORS; r++) x[r] = LOAD_REALS(a + r * WIDTH);
    UNROLL
    for (int s = 0; s < COLUMNS; s++) {
      UNROLL
      for (int r = 0; r < VECTORS; r++) sum[s][r] = x[r] * b[s] + sum[s][r];
    }
  }
  if (!starts) {
    UNROLL
    for (int s = 0; s < COLUMNS; s++) {
      UNROLL
      for (int r = 0; r < VECTORS; r++) sum[s][r] += LOAD_REALS(sums + s * TALL + r * WIDTH);
    }
  }
  UNROLL
  for (int s = 0; s < COLUMNS; s++) {
    UNROLL
    for (int r = 0; r < VECTORS; r++) STORE_REALS(sums + s * TALL + r * WIDTH, sum[s][r]);
  }
}

KERNEL(1)
void tessal_gemm_packed(GRID, const i64 height, const i64 breadth, COEFFICIENT(alpha),
                        MATRIX(const scalar, a), MATRIX(const scalar, b_transposed),
                        COEFFICIENT(beta), MATRIX(output, c)) {
  real a_panel[TALL * DEPTH] ALIGNED(64), b_panel[ACROSS * COLUMNS * DEPTH] ALIGNED(64);
  real sums[TALL * ACROSS * COLUMNS] ALIGNED(64);

  const i64 down = div_ceil(c.rows, height), across = div_ceil(c.cols, breadth);
  const i64 member = BLOCK / down / across;
  const i64 i0 = BLOCK % down * height, j0 = BLOCK / down % across * breadth;
  const int rows = (int)min64(height, c.rows - i0), cols = (int)min64(breadth, c.cols - j0);
  const number alpha = VALUE(alpha, member), beta = VALUE(beta, member);
  const i64 k = equals(alpha, 0) ? 0 : a.cols;
  if (!in_triangle(c, i0 + rows - 1, j0) && !in_triangle(c, i0, j0 + cols - 1)) return;
  if (k == 0 && equals(beta, 1)) return;

  ROLLED
  for (i64 p0 = 0; p0 < k; p0 += DEPTH / PARTS) {
    const int steps = (int)min64(DEPTH / PARTS, k - p0);
    pack(a_panel, true, MEMBER(a, member) + at(a, i0, p0), a, rows, steps);
    pack(b_panel, false, MEMBER(b_transposed, member) + at(b_transposed, j0, p0), b_transposed,
         cols, steps);
    ROLLED
    for (int j = 0; j < cols; j += COLUMNS) {
      const int first = stored_rows(c, i0, rows, j0 + j).first * PARTS / STRIP * STRIP;
      const int end = stored_rows(c, i0, rows, j0 + j + COLUMNS - 1).end * PARTS;
      ROLLED
      for (int i = first; i < end; i += STRIP) {
        microkernel(sums + j * TALL + i, p0 == 0, a_panel + i * DEPTH, b_panel + j * DEPTH,
                    steps * PARTS);
      }
    }
  }

  ROLLED
  for (int j = 0; j < cols; j++) {
    GLOBAL output *out = MEMBER(c, member) + at(c, i0, j0 + j);
    const real *column = sums + j * TALL;
    const Span span = stored_rows(c, i0, rows, j0 + j);
    int i = span.first;
#if PLAIN
    ROLLED
    for (; k > 0 && c.row_stride == 1 && i + WIDTH <= span.end; i += WIDTH) {
      reals old = 0;
      if (beta != 0) old = beta * LOAD_REALS(out + i);
      STORE_REALS(out + i, alpha * LOAD_REALS(column + i) + old);
    }
#endif
    ROLLED
    for (; i < span.end; i++) {
      const number sum = k > 0 ? make(column[i * PARTS], column[i * PARTS + COMPLEX]) : ZERO;
      const number old = equals(beta, 0) ? ZERO : from_output(out[at(c, i, 0)]);
      const bool real_only = i0 + i == j0 + j && (c.flags & HERMITIAN);
      out[at(c, i, 0)] = to_output(gemm_epilogue(alpha, sum, k, beta, old, real_only));
    }
  }
}
