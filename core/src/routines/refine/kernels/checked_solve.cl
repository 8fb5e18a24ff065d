// CheckedSolve: LU with scaled rows, one step of refinement and the check of the solution, for a
// matrix of order at most HEIGHT.
//
// A member has HEIGHT threads, and each owns one row of the factors in local memory. Rows are never
// exchanged: a thread only notes the step at which its row became the pivot's, and from then on
// does not write it. So a step needs one barrier. THREADS is tuned, and is a multiple of HEIGHT.

#include "float_bits.h"
#include "matrix.h"
#include "sketch.h"

// The number of errors with random signs, as `ERROR_SAMPLES` in op.rs.
#define SAMPLES 4

// The thread's row, and the first thread of its member.
#define ROW (int)((u32)THREAD % HEIGHT)
#define FIRST (THREAD - ROW)
// Column j of the row of the factors that a thread of the block owns.
#define LU(thread, j) lu[(j)*THREADS + (thread)]
// Element i of column c of the solutions that `substitute` leaves.
#define SOLVED(i, c) solved[(c)*THREADS + FIRST + (i)]

// The columns that a thread loads together, before it uses any.
#define DEPTH 4

// Loads DEPTH elements of a row from column j on, with zeros after the last column.
FUNCTION void load_columns(number x[DEPTH], GLOBAL const scalar *row, const Layout a, int j) {
  EACH(t, DEPTH) x[t] = j + t < (int)a.cols ? load(row, a, 0, j + t) : ZERO;
}

// A key that orders candidates for a pivot by their leading bits, with NaN first and zero last, and
// then by their rows. The low bits hold the row. It is 0 for no row.
FUNCTION u32 pivot_key(number x) {
  const real size = abs1(x);
  const u32 leading = (u32)(bits_of(size) >> (8 * REAL_BYTES - 32)) & ~(u32)(4 * HEIGHT - 1);
  return leading | (size != 0 ? 2 * HEIGHT : 0) | HEIGHT | (HEIGHT - 1 - ROW);
}

// Factors the member, and returns the step of the thread's row. `zero_pivot` gets the first step
// with a zero pivot, plus one.
FUNCTION int factor(LOCAL number *lu, LOCAL u32 *keys, int n, u32 *zero_pivot) {
  int step = n;
  for (int k = 0; k < n; k++) {
    // Steps take two lists of keys in turn, so none is written while it may be read.
    LOCAL u32 *candidates = keys + (k & 1) * THREADS + FIRST;
    const bool is_open = step == n && ROW < n;
    const number element = LU(THREAD, k);
    candidates[ROW] = is_open ? pivot_key(element) : 0;
    barrier_local();
    u32 best = 0;
    EACH(i, HEIGHT) best = candidates[i] > best ? candidates[i] : best;
    const int row = HEIGHT - 1 - (int)(best % HEIGHT), is_zero = best < 2 * HEIGHT;
    if (is_zero && *zero_pivot == 0) *zero_pivot = k + 1;
    if (row == ROW) step = k;
    if (is_open && row != ROW && !is_zero) {
      const number l = quotient(element, LU(FIRST + row, k));
      LU(THREAD, k) = l;
      int j = k + 1;
      for (; j + DEPTH <= n; j += DEPTH) {
        number updated[DEPTH];
        EACH(t, DEPTH) updated[t] = mul_sub(l, LU(FIRST + row, j + t), LU(THREAD, j + t));
        EACH(t, DEPTH) LU(THREAD, j + t) = updated[t];
      }
      for (; j < n; j++) LU(THREAD, j) = mul_sub(l, LU(FIRST + row, j), LU(THREAD, j));
    }
  }
  return step;
}

// The thread's part in a substitution: the step of its row, and how it divides by its pivot.
typedef struct {
  int step;
  real scale;
  number inverse;
} Pivot;

// Solves for so many right-hand sides, of which y has the elements in the thread's row.
FUNCTION void substitute(LOCAL const number *lu, LOCAL number *solved, int n, const Pivot pivot,
                         number y[SAMPLES], const int count) {
  for (int k = 0; k < n - 1; k++) {
    const number element = LU(THREAD, k);
    if (pivot.step == k)
      EACH(c, count) SOLVED(k, c) = y[c];
    barrier_local();
    if (pivot.step > k)
      EACH(c, count) y[c] = mul_sub(element, SOLVED(k, c), y[c]);
  }
  for (int k = n - 1; k >= 0; k--) {
    const number element = LU(THREAD, k);
    if (pivot.step == k)
      EACH(c, count) SOLVED(k, c) = mul(times(pivot.scale, y[c]), pivot.inverse);
    barrier_local();
    if (pivot.step < k)
      EACH(c, count) y[c] = mul_sub(element, SOLVED(k, c), y[c]);
  }
}

// `epsilon`, `underflow`, `bound` and `change` are the fields of `Bounds` in op.rs.
KERNEL(THREADS)
void tessal_checked_solve(GRID, const i64 members, MATRIX(const scalar, a), MATRIX(const scalar, b),
                          MATRIX(scalar, x), MATRIX(u32, status), const i64 checks,
                          COEFFICIENT(epsilon), COEFFICIENT(underflow), COEFFICIENT(bound),
                          COEFFICIENT(change)) {
  SHARED number lu[HEIGHT * THREADS], solved[SAMPLES * THREADS];
  SHARED u32 keys[2 * THREADS] ALIGNED(16);

  // Threads beyond the last member or row repeat its loads, and store nothing.
  const i64 index = (BLOCK * THREADS + THREAD) / HEIGHT, member = min64(index, members - 1);
  const int n = (int)a.rows, i = ROW < n ? ROW : n - 1;
  const bool stores = index < members && ROW < n;
  GLOBAL const scalar *row = MEMBER(a, member) + at(a, i, 0);

  u32 exponent = 0, info = 0;
  number elements[DEPTH];
  for (int j = 0; j < n; j += DEPTH) {
    load_columns(elements, row, a, j);
    EACH(t, DEPTH) {
      LU(THREAD, j + t) = elements[t];
      exponent = exponent_of(elements[t]) > exponent ? exponent_of(elements[t]) : exponent;
    }
  }
  // An infinity becomes NaN, since it could leave a finite solution.
  const real scale = exponent > 2 * BIAS ? FLOAT_FROM_BITS(0x7fc00000u) : power_of(exponent, true);
  for (int j = 0; j < n; j++) LU(THREAD, j) = times(scale, LU(THREAD, j));
  Pivot pivot;
  pivot.step = factor(lu, keys, n, &info);
  const number diagonal = LU(THREAD, pivot.step < n ? pivot.step : 0);
  pivot.scale = scale_for_inverse(diagonal);
  pivot.inverse = quotient(ONE, times(pivot.scale, diagonal));

  // `share` is the error of the thread's equation, relative to the size of the solution.
  number y[SAMPLES];
  const real least = re_of(VALUE(underflow, 0)), limit = re_of(VALUE(bound, 0));
  real share = least;
  bool passes = true;
  for (i64 col = 0; col < b.cols; col++) {
    const number given = load(MEMBER(b, member), b, i, col);
    number residual = given, unknown = ZERO;
    real weight = 0, size = 0, unrefined = 0;
    // The first pass solves, and the second refines.
    for (int pass = 0; pass < 2; pass++) {
      unrefined = abs1(residual);
      y[0] = times(scale, residual);
      substitute(lu, solved, n, pivot, y, 1);
      const number correction = SOLVED(i, 0);
      if (pass == 0 || isfinite(abs1(correction))) unknown = add(unknown, correction);
      SOLVED(ROW, 1) = ROW < n ? unknown : ZERO;
      barrier_local();
      residual = given, weight = abs1(given), size = 0;
      for (int j = 0; j < n; j += DEPTH) {
        load_columns(elements, row, a, j);
        EACH(t, DEPTH) {
          const number other = SOLVED(j + t, 1);
          residual = mul_sub(elements[t], other, residual);
          weight = fma(abs1(elements[t]), abs1(other), weight);
          size = max_or_nan(size, largest_part(other));
        }
      }
    }
    if (stores) MEMBER(x, member)[at(x, i, col)] = unknown;
    passes = passes && abs1(residual) <= limit * weight && (weight == 0 || weight >= least);
    const real error = abs1(residual) + re_of(VALUE(epsilon, 0)) * weight +
                       (unrefined > limit * weight ? unrefined : least);
    // A right-hand side of zeros has an exact solution.
    if (size != 0 || !equals(given, 0)) share = max_or_nan(share, (scale * error + least) / size);
  }

  barrier_local();
  EACH(c, SAMPLES) y[c] = make(16 * sketch_element(i, c) * share, 0);
  substitute(lu, solved, checks ? n : 0, pivot, y, SAMPLES);
  if (checks)
    EACH(c, SAMPLES) passes = passes && abs1(SOLVED(i, c)) < re_of(VALUE(change, 0));
  keys[THREAD] = passes;
  barrier_local();
  if (stores && ROW == 0) {
    for (int other = 0; checks && other < n; other++)
      if (info == 0 && keys[THREAD + other] == 0) info = IN_DOUBT;
    *MEMBER(status, member) = info;
  }
}
