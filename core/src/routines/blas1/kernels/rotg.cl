// Rotg: the Givens rotation (c, s) that takes (a, b) to (r, 0). A thread owns a member, and THREADS
// is tuned.
//
// As in BLAS, a is overwritten by r, and a real b by the number from which c and s can be
// recovered.

#include "matrix.h"

FUNCTION number divided(number x, real divisor) {
  return make(re_of(x) / divisor, im_of(x) / divisor);
}

// x / |x|, or one for zero.
FUNCTION number phase(number x) {
  const number near_one = equals(x, 0) ? ONE : divided(x, largest_part(x));
  return divided(near_one, modulus(near_one));
}

KERNEL(THREADS)
void tessal_rotg(GRID, const i64 members, MATRIX(scalar, a), MATRIX(scalar, b), MATRIX(real, c),
                 MATRIX(number, s)) {
  const i64 member = BLOCK * THREADS + THREAD;
  if (member >= members) return;
  const number x = widen(*MEMBER(a, member)), y = widen(*MEMBER(b, member));
  real cosine = 1;
  number sine = ZERO;
  if (!equals(y, 0)) {
    const real scale = fmax(largest_part(x), largest_part(y));
    const number f = divided(x, scale), g = divided(y, scale);
    const number sign = phase(COMPLEX || abs1(x) > abs1(y) ? x : y);
    const real length = hypot(modulus(f), modulus(g));
    cosine = re_of(mul(conjugate(sign), f)) / length;
    sine = divided(mul(sign, conjugate(g)), length);
    *MEMBER(a, member) = narrow(times(scale, times(length, sign)));
  }
  *MEMBER(c, member) = cosine;
  *MEMBER(s, member) = sine;
  const bool keeps_sine = abs1(x) > abs1(y) || equals(y, 0);
  if (!COMPLEX)
    *MEMBER(b, member) = narrow(keeps_sine ? sine : make(cosine == 0 ? 1 : 1 / cosine, 0));
}
