// RankEstimate: the numerical rank of a triangle R by incremental condition estimation, as LAPACK's
// gelsy finds it with laic1.
//
// A block owns a member, and a thread every THREADS-th row. THREADS is tuned. The approximate
// singular vectors of the largest (`high`) and the smallest (`low`) singular value are kept in the
// two columns of `masks`, until the masks overwrite them at the end.

#include "block.h"
#include "matrix.h"

// The larger singular value of [s alpha; 0 gamma], and its left vector (x, y).
FUNCTION real larger_singular_value(real s, real alpha, real gamma, real *x, real *y) {
  const real size = max_or_nan(s, max_or_nan(alpha, gamma)), unit = size == 0 ? 1 : size;
  s /= unit, alpha /= unit, gamma /= unit;
  const real mean = (s * s + alpha * alpha + gamma * gamma) / 2, off = alpha * gamma;
  const real gap = mean - gamma * gamma, radius = hypot(gap, off);
  const real p = gap < 0 ? off : radius + gap, q = gap < 0 ? radius - gap : off;
  const real span = hypot(p, q);
  *x = span == 0 ? 1 : p / span;
  *y = span == 0 ? 0 : q / span;
  return size * sqrt(mean + radius);
}

// weight x / |x|, or `weight` if x is zero.
FUNCTION number in_phase(real weight, number x) {
  const real size = modulus(x);
  return times(weight, make(size == 0 ? 1 : re_of(x) / size, size == 0 ? 0 : im_of(x) / size));
}

KERNEL(THREADS)
void tessal_rank_estimate(GRID, MATRIX(const scalar, r), COEFFICIENT(tolerance), MATRIX(u32, rank),
                          MATRIX(u32, mirror), MATRIX(scalar, masks)) {
  SHARED real values[THREADS];

  GLOBAL const scalar *triangle = MEMBER(r, BLOCK);
  GLOBAL scalar *x = MEMBER(masks, BLOCK);
  const real bound = re_of(VALUE(tolerance, BLOCK));
  real high = modulus(triangle[0]), low = high;
  if (THREAD == 0) x[0] = x[at(masks, 0, 1)] = ONE;

  i64 order = !(low == 0 || low < bound * high);
  for (i64 j = 1; j == order && j < r.rows; j++) {
    number of_high = ZERO, of_low = ZERO;
    for (i64 i = THREAD; i < j; i += THREADS) {
      of_high = mul_add(conjugate(x[at(masks, i, 0)]), triangle[at(r, i, j)], of_high);
      of_low = mul_add(conjugate(x[at(masks, i, 1)]), triangle[at(r, i, j)], of_low);
    }
    of_high = block_sum(values, of_high, THREAD, THREADS, 1);
    of_low = block_sum(values, of_low, THREAD, THREADS, 1);

    const number gamma = triangle[at(r, j, j)];
    real c_high, s_high, c_low, s_low;
    high = larger_singular_value(high, modulus(of_high), modulus(gamma), &c_high, &s_high);
    low = low / larger_singular_value(low, modulus(of_low), modulus(gamma), &c_low, &s_low) *
          modulus(gamma);
    const number by_high = in_phase(c_high, of_high), by_low = in_phase(-s_low, of_low);
    for (i64 i = THREAD; i < j; i += THREADS) {
      x[at(masks, i, 0)] = mul(by_high, x[at(masks, i, 0)]);
      x[at(masks, i, 1)] = mul(by_low, x[at(masks, i, 1)]);
    }
    if (j % THREADS == THREAD) {
      x[at(masks, j, 0)] = in_phase(s_high, gamma);
      x[at(masks, j, 1)] = in_phase(c_low, gamma);
    }
    order += !(low == 0 || low < bound * high);
  }

  if (THREAD == 0) *MEMBER(rank, BLOCK) = (u32)order;
  for (i64 i = THREAD; i < r.rows; i += THREADS) {
    MEMBER(mirror, BLOCK)[at(mirror, i, 0)] = (u32)(2 * i < order ? order - 1 - i : i);
    x[at(masks, i, 0)] = make(i < order, 0);
    x[at(masks, i, 1)] = make(i >= order, 0);
  }
}
