// Steps of a solve with fronts' rows of R, as `FrontSolve` in src/op defines them.
//
// A block takes one strip of STRIP unknowns, for SIDES right-hand sides. Its THREADS, which are
// tuned, share out each unknown's sum so that neighbours read along the rows of R. Then a thread
// owns one unknown of one side, and the triangle waits in local memory.

#define GROUPS (THREADS / STRIP)

FUNCTION i64 in_trapezoid(i64 cols, i64 i, i64 j) { return i * cols + j - (i * (i + 1) >> 1); }

KERNEL(THREADS)
void tessal_substitute(GRID, const i64 first_strip, const i64 adjoint, COLUMN(const i64, strips),
                       COLUMN(const scalar, r), MATRIX(scalar, z)) {
  SHARED number triangle[STRIP * (STRIP + 1) / 2], parts[SIDES][GROUPS][STRIP], found[SIDES][STRIP];

  const i64 across = tiles_over(z.cols, SIDES), side = BLOCK % across * SIDES;
  GLOBAL const i64 *strip = FIRST_OF(strips) + 9 * (first_strip + BLOCK / across);
  GLOBAL const scalar *trapezoid = FIRST_OF(r) + strip[0];
  const i64 cols = strip[1], first = strip[2], from = strip[5], depth = strip[7];
  const int len = (int)strip[4], steps = strip[8] ? len : 0,
            sides = within(z.cols - side, 0, SIDES);
  GLOBAL scalar *changed = MEMBER(z, 0) + at(z, strip[3], side);
  GLOBAL const scalar *known = MEMBER(z, 0) + at(z, strip[6], side);

  const int i = THREAD % STRIP, s = THREAD / STRIP;
  for (int row = s; row < steps; row += GROUPS) {
    if (i >= row && i < len)
      triangle[in_trapezoid(STRIP, row, i)] = trapezoid[in_trapezoid(cols, first + row, first + i)];
  }
  const int unknown = adjoint ? i : THREAD / GROUPS, group = adjoint ? s : THREAD % GROUPS;
  number sums[SIDES];
  UNROLL for (int e = 0; e < SIDES; e++) sums[e] = ZERO;
  for (i64 start = group; start < (unknown < len ? depth : 0); start += 8 * GROUPS) {
    number factors[8];
    UNROLL_ON_GPU for (int h = 0; h < 8; h++) {
      const i64 own = first + unknown, other = from + start + h * GROUPS;
      factors[h] = ZERO;
      if (other < from + depth)
        factors[h] = trapezoid[in_trapezoid(cols, adjoint ? other : own, adjoint ? own : other)];
    }
    UNROLL_ON_GPU for (int h = 0; h < 8; h++) {
      const i64 k = start + h * GROUPS;
      UNROLL for (int e = 0; e < SIDES; e++) {
        if (k < depth && e < sides)
          sums[e] = mul_add(conjugate_if(adjoint, factors[h]), known[at(z, k, e)], sums[e]);
      }
    }
  }
  UNROLL for (int e = 0; e < SIDES; e++) parts[e][group][unknown] = sums[e];
  barrier_local();

  const bool owns = i < len && s < sides;
  number x = ZERO;
  if (owns) {
    for (int h = 0; h < GROUPS; h++) x = add(x, parts[s][h][i]);
    x = add(changed[at(z, i, s)], negate(x));
  }
  for (int step = 0; step < steps; step++) {
    const int j = adjoint ? step : len - 1 - step;
    if (owns && i == j) {
      const real diagonal = re_of(triangle[in_trapezoid(STRIP, j, j)]);
      found[s][j] = x = make(re_of(x) / diagonal, im_of(x) / diagonal);
    }
    barrier_local();
    if (owns && (adjoint ? i > j : i < j)) {
      const number factor = triangle[in_trapezoid(STRIP, adjoint ? j : i, adjoint ? i : j)];
      x = mul_sub(conjugate_if(adjoint, factor), found[s][j], x);
    }
  }
  if (owns) changed[at(z, i, s)] = x;
}
