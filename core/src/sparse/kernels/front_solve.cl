// FrontSolve: steps of a triangular solve with the rows of R that fronts hold.
//
// A block takes one strip of up to STRIP unknowns, for SIDES right-hand sides. First its threads
// subtract what the known unknowns contribute, sharing out each sum so that neighbours read along
// the rows of R. Then a thread owns one unknown of one right-hand side, and they substitute with
// the strip's triangle in local memory. THREADS is tuned.

#include "matrix.h"

#define GROUPS (THREADS / STRIP)

// The offset of element (i, j) in an upper trapezoid of so many columns, which is packed by rows.
FUNCTION i64 in_trapezoid(i64 cols, i64 i, i64 j) { return i * cols + j - (i * (i + 1) >> 1); }

// The words of a `Strip` of op/front_solve.rs.
#define STRIP_R 0
#define STRIP_COLS 1
#define CHANGED_COL 2
#define CHANGED_ROW 3
#define CHANGED_LEN 4
#define KNOWN_COL 5
#define KNOWN_ROW 6
#define KNOWN_LEN 7
#define STRIP_SOLVES 8
#define STRIP_WORDS 9

KERNEL(THREADS)
void tessal_front_solve(GRID, const i64 first_strip, const i64 adjoint, COLUMN(const i64, strips),
                        COLUMN(const scalar, r), MATRIX(scalar, z)) {
  SHARED number triangle[STRIP * (STRIP + 1) / 2], parts[SIDES][GROUPS][STRIP],
      solved[SIDES][STRIP];

  const i64 across = div_ceil(z.cols, SIDES), side = BLOCK % across * SIDES;
  GLOBAL const i64 *strip = FIRST_OF(strips) + STRIP_WORDS * (first_strip + BLOCK / across);
  GLOBAL const scalar *trapezoid = FIRST_OF(r) + strip[STRIP_R];
  const i64 cols = strip[STRIP_COLS], first = strip[CHANGED_COL];
  const i64 from = strip[KNOWN_COL], depth = strip[KNOWN_LEN];
  const int len = (int)strip[CHANGED_LEN], steps = strip[STRIP_SOLVES] ? len : 0;
  const int sides = clamp_to_int(z.cols - side, 0, SIDES);
  GLOBAL scalar *changed = MEMBER(z, 0) + at(z, strip[CHANGED_ROW], side);
  GLOBAL const scalar *known = MEMBER(z, 0) + at(z, strip[KNOWN_ROW], side);

  const int i = THREAD % STRIP, s = THREAD / STRIP;
  for (int row = s; row < steps; row += GROUPS) {
    if (i >= row && i < len)
      triangle[in_trapezoid(STRIP, row, i)] = trapezoid[in_trapezoid(cols, first + row, first + i)];
  }
  const int unknown = adjoint ? i : THREAD / GROUPS, group = adjoint ? s : THREAD % GROUPS;
  number sums[SIDES];
  UNROLL
  for (int e = 0; e < SIDES; e++) sums[e] = ZERO;
  for (i64 start = group; start < (unknown < len ? depth : 0); start += 8 * GROUPS) {
    number factors[8];
    UNROLL_ON_GPU
    for (int h = 0; h < 8; h++) {
      const i64 index = first + unknown, other = from + start + h * GROUPS;
      factors[h] = ZERO;
      if (other < from + depth)
        factors[h] =
            trapezoid[in_trapezoid(cols, adjoint ? other : index, adjoint ? index : other)];
    }
    UNROLL_ON_GPU
    for (int h = 0; h < 8; h++) {
      const i64 k = start + h * GROUPS;
      UNROLL
      for (int e = 0; e < SIDES; e++) {
        if (k < depth && e < sides)
          sums[e] = mul_add(conjugate_if(adjoint, factors[h]), known[at(z, k, e)], sums[e]);
      }
    }
  }
  UNROLL
  for (int e = 0; e < SIDES; e++) parts[e][group][unknown] = sums[e];
  barrier_local();

  const bool has_unknown = i < len && s < sides;
  number x = ZERO;
  if (has_unknown) {
    for (int h = 0; h < GROUPS; h++) x = add(x, parts[s][h][i]);
    x = add(changed[at(z, i, s)], negate(x));
  }
  for (int step = 0; step < steps; step++) {
    const int j = adjoint ? step : len - 1 - step;
    if (has_unknown && i == j) {
      const real diagonal = re_of(triangle[in_trapezoid(STRIP, j, j)]);
      solved[s][j] = x = make(re_of(x) / diagonal, im_of(x) / diagonal);
    }
    barrier_local();
    if (has_unknown && (adjoint ? i > j : i < j)) {
      const number factor = triangle[in_trapezoid(STRIP, adjoint ? j : i, adjoint ? i : j)];
      x = mul_sub(conjugate_if(adjoint, factor), solved[s][j], x);
    }
  }
  if (has_unknown) changed[at(z, i, s)] = x;
}
