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

// Factors the member, and returns the step of the thread's row. `zero_pivot` gets the first step
// with a zero pivot, plus one.
FUNCTION int factor(LOCAL number *lu, LOCAL real *sizes, int n, u32 *zero_pivot) {
  int step = n;
  for (int k = 0; k < n; k++) {
    // Steps take two lists of candidates in turn, so none is written while it may be read.
    LOCAL real *candidates = sizes + (k & 1) * THREADS + FIRST;
    const bool is_open = step == n && ROW < n;
    candidates[ROW] = is_open ? abs1(LU(THREAD, k)) : -1;
    barrier_local();
    int row = 0;
    real size = candidates[0];
    for (int i = 1; i < n; i++) {
      const real other = candidates[i];
      if (beats(other, size)) size = other, row = i;
    }
    if (size == 0 && *zero_pivot == 0) *zero_pivot = k + 1;
    if (row == ROW) step = k;
    if (is_open && row != ROW && size != 0) {
      const number l = quotient(LU(THREAD, k), LU(FIRST + row, k));
      LU(THREAD, k) = l;
      for (int j = k + 1; j < n; j++) LU(THREAD, j) = mul_sub(l, LU(FIRST + row, j), LU(THREAD, j));
    }
  }
  return step;
}

// Solves for so many right-hand sides, of which y has the elements in the thread's row.
FUNCTION void substitute(LOCAL const number *lu, LOCAL number *solved, int n, int step,
                         number y[SAMPLES], const int count) {
  for (int turn = 0; turn < 2 * n; turn++) {
    const bool is_upper = turn >= n;
    const int k = is_upper ? 2 * n - 1 - turn : turn;
    const number element = LU(THREAD, k);
    if (step == k)
      EACH(c, count) SOLVED(k, c) = is_upper ? quotient(y[c], element) : y[c];
    barrier_local();
    if (step < n && (is_upper ? step < k : step > k))
      EACH(c, count) y[c] = mul_sub(element, SOLVED(k, c), y[c]);
  }
}

// `bound` is the largest backward error, and `change` the largest change of the solution.
KERNEL(THREADS)
void tessal_checked_solve(GRID, const i64 members, MATRIX(const scalar, a), MATRIX(const scalar, b),
                          MATRIX(scalar, x), MATRIX(u32, status), const i64 checks,
                          COEFFICIENT(epsilon), COEFFICIENT(underflow), COEFFICIENT(bound),
                          COEFFICIENT(change)) {
  SHARED number lu[HEIGHT * THREADS], solved[SAMPLES * THREADS];
  SHARED real sizes[2 * THREADS];

  // Threads beyond the last member or row repeat its loads, and store nothing.
  const i64 index = (BLOCK * THREADS + THREAD) / HEIGHT, member = min64(index, members - 1);
  const int n = (int)a.rows, i = ROW < n ? ROW : n - 1;
  const bool stores = index < members && ROW < n;
  GLOBAL const scalar *matrix = MEMBER(a, member);

  u32 exponent = 0, info = 0;
  for (int j = 0; j < n; j++) {
    const number element = load(matrix, a, i, j);
    LU(THREAD, j) = element;
    exponent = exponent_of(element) > exponent ? exponent_of(element) : exponent;
  }
  const real scale = power_of(exponent, true);
  for (int j = 0; j < n; j++) LU(THREAD, j) = times(scale, LU(THREAD, j));
  const int step = factor(lu, sizes, n, &info);

  // `share` is the error of the thread's equation, relative to the size of the solution.
  number y[SAMPLES];
  real share = 0;
  bool passes = true;
  for (i64 col = 0; col < b.cols; col++) {
    const number given = load(MEMBER(b, member), b, i, col);
    number residual = given, unknown = ZERO;
    real weight = 0, size = 0;
    // The first pass solves, and the second refines.
    for (int pass = 0; pass < 2; pass++) {
      y[0] = times(scale, residual);
      substitute(lu, solved, n, step, y, 1);
      const number correction = SOLVED(i, 0);
      if (pass == 0 || isfinite(abs1(correction))) unknown = add(unknown, correction);
      SOLVED(ROW, 1) = unknown;
      barrier_local();
      residual = given, weight = abs1(given), size = 0;
      for (int j = 0; j < n; j++) {
        const number element = load(matrix, a, i, j), other = SOLVED(j, 1);
        residual = mul_sub(element, other, residual);
        weight = fma(abs1(element), abs1(other), weight);
        size = max_or_nan(size, largest_part(other));
      }
    }
    if (stores) MEMBER(x, member)[at(x, i, col)] = unknown;
    passes = passes && abs1(residual) <= re_of(VALUE(bound, 0)) * weight;
    // A right-hand side of zeros has an exact solution.
    const real error =
        abs1(residual) + re_of(VALUE(epsilon, 0)) * weight + re_of(VALUE(underflow, 0));
    if (size != 0 || !equals(given, 0)) share = max_or_nan(share, scale * error / size);
  }

  barrier_local();
  EACH(c, SAMPLES) y[c] = make(16 * sketch_element(i, c) * share, 0);
  substitute(lu, solved, checks ? n : 0, step, y, SAMPLES);
  if (checks)
    EACH(c, SAMPLES) passes = passes && abs1(SOLVED(i, c)) < re_of(VALUE(change, 0));
  sizes[THREAD] = passes;
  barrier_local();
  if (stores && ROW == 0) {
    for (int other = 0; checks && other < n; other++)
      if (info == 0 && sizes[THREAD + other] == 0) info = IN_DOUBT;
    *MEMBER(status, member) = info;
  }
}
