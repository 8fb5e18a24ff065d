// Elementary functions of complex numbers. They take and give the two parts, since the 2 x 2 blocks
// of a real matrix need them too. op/elementary.rs has the host's forms.

#pragma once

#include "complex.h"

#define NOT_A_NUMBER sqrt((real)-1)

FUNCTION number times_power_of_two(number x, int power) {
  return make(ldexp(re_of(x), power), ldexp(im_of(x), power));
}

FUNCTION number exponential(number z) {
  const real size = exp(re_of(z));
  return im_of(z) == 0 ? make(size, 0) : times(size, make(cos(im_of(z)), sin(im_of(z))));
}

// exp(z) - 1, with no cancellation near z = 0.
FUNCTION Complex exp_minus_one(real re, real im) {
  if (im == 0) return complex_of(expm1(re), 0);
  const real sine = sin(im / 2), cosine = cos(im / 2), versine = 2 * sine * sine;
  return complex_of(expm1(re) * (1 - versine) - versine, exp(re) * 2 * sine * cosine);
}

// The principal logarithm. The negative axis belongs to the upper half-plane, whatever the sign of
// its zero.
FUNCTION Complex logarithm(real re, real im) {
  const real large = fmax(fabs(re), fabs(im)), ratio = (fabs(re) < large ? re : im) / large;
  return complex_of(log(large) + log(1 + ratio * ratio) / 2, atan2(im == 0 ? 0 : im, re));
}

// The principal square root, with the negative axis as in `logarithm`.
FUNCTION Complex square_root(real re, real im) {
  if (im == 0) return re < 0 ? complex_of(0, sqrt(-re)) : complex_of(sqrt(re), 0);
  const real unit = fmax(fabs(re), fabs(im)) > 1 ? 0.5f : 0x1p30f;
  const real x = fabs(re) * unit * unit, y = im * unit * unit;
  const real large = sqrt((x + hypot(x, y)) / 2) / unit, small = fabs(im) / (2 * large);
  const real of_im = re < 0 ? large : small;
  return complex_of(re < 0 ? small : large, im < 0 ? -of_im : of_im);
}
