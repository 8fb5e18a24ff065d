// Determinant: the product of a diagonal, as a number near one and a power of two.
//
// A member has `lanes` threads, which is 1 or THREADS. Each multiplies every `lanes`-th element,
// and the first then multiplies their products. THREADS is tuned.

#include "matrix.h"

#define LN_2 BY_PRECISION(0x1.62e43p-1f, 0x1.62e42fefa39efp-1)

FUNCTION number shifted(number x, int power) {
  return make(ldexp(re_of(x), power), ldexp(im_of(x), power));
}

// Divides a finite x that is not zero by the power of two that leaves its larger part between 1 and
// 2, and adds that power to `exponent`.
FUNCTION number normalized(number x, i64 *exponent) {
  const real size = largest_part(x);
  const int power = size > 0 && isfinite(size) ? ilogb(size) : 0;
  *exponent += power;
  return shifted(x, -power);
}

KERNEL(THREADS)
void tessal_determinant(GRID, const i64 members, const i64 lanes, MATRIX(const scalar, diagonal),
                        const i64 pivoted, MATRIX(const u32, pivots), MATRIX(scalar, value),
                        MATRIX(scalar, unit), MATRIX(real, ln_abs)) {
  SHARED number products[THREADS];
  SHARED i64 exponents[THREADS];

  const i64 member = (BLOCK * THREADS + THREAD) / lanes, lane = THREAD % lanes;
  number product = ONE;
  i64 exponent = 0;
  for (i64 i = lane; member < members && i < diagonal.rows; i += lanes) {
    const number factor = normalized(MEMBER(diagonal, member)[at(diagonal, i, 0)], &exponent);
    const bool is_swapped = pivoted && MEMBER(pivots, member)[at(pivots, i, 0)] != i;
    product = normalized(mul(product, is_swapped ? negate(factor) : factor), &exponent);
  }
  products[THREAD] = product;
  exponents[THREAD] = exponent;
  barrier_local();
  if (lane == 0 && member < members) {
    for (int other = 1; other < lanes; other++) {
      exponent += exponents[other];
      product = normalized(mul(product, products[other]), &exponent);
    }
    const real size = modulus(product);
    // A real product keeps its sign if it is infinite.
    const number sign_of_product = !COMPLEX && size > 0
                                       ? make(re_of(product) < 0 ? -1 : 1, 0)
                                       : make(re_of(product) / size, im_of(product) / size);
    *MEMBER(value, member) =
        size == 0 ? ZERO : shifted(product, clamp_to_int(exponent, -4096, 4096));
    *MEMBER(unit, member) = size == 0 ? ZERO : sign_of_product;
    *MEMBER(ln_abs, member) = fma((real)exponent, LN_2, log(size));
  }
}
