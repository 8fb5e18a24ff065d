// The scalar part of making a Householder reflector: LAPACK's larfg, as `Reflector` in
// routines/qr/op/reflector.rs defines it. The kernel that includes this sums the squares.

#pragma once

#include "scalar.h"

// A power of two that scales a column of about this `size` as far up as its squares can go without
// overflow.
FUNCTION real scale_for_squares(real size) {
  const real target = BY_PRECISION(0x1p44f, 0x1p480);
  const real coarse = BY_PRECISION(0x1p32f, 0x1p256), fine = BY_PRECISION(0x1p8f, 0x1p32);
  real scale = BY_PRECISION(0x1p-96f, 0x1p-576);
  while (size * (scale * coarse) <= target) scale *= coarse;
  while (size * (scale * fine) <= target) scale *= fine;
  return scale;
}

// |x|^2
FUNCTION real square(number x) {
  return fma(re_of(x), re_of(x), COMPLEX ? im_of(x) * im_of(x) : 0);
}

// Returns beta, from the first element `alpha` of a scaled column and the sum of the `squares` of
// the rest. It also sets tau, and the `factor` that turns the rest into the reflector's vector.
FUNCTION real larfg(number alpha, real squares, number *tau, number *factor) {
  const real head = square(alpha), negligible = BY_PRECISION(0x1p-96f, 0x1p-960);
  const bool reduced = squares < negligible && head - head == 0;
  const real total = reduced ? head : head + squares;
  const bool stays = total < negligible || (reduced && im_of(alpha) == 0);
  const real beta = re_of(alpha) < 0 ? sqrt(total) : -sqrt(total);
  *tau = make(stays ? 0 : (beta - re_of(alpha)) / beta, stays ? 0 : -im_of(alpha) / beta);
  const number inverse = quotient(ONE, make(re_of(alpha) - beta, im_of(alpha)));
  *factor = make(reduced ? 0 : re_of(inverse), reduced ? 0 : im_of(inverse));
  return stays ? re_of(alpha) : beta;
}
