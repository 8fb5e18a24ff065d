// Complex arithmetic in every precision, since a real matrix has complex eigenvalues and vectors.

#pragma once

#include "scalar.h"

typedef struct ALIGNED(2 * REAL_BYTES) {
  real re, im;
} Complex;

// The distance from 1 to the next real, and the size under which a real is lost to underflow.
#define EPSILON BY_PRECISION(0x1p-23f, 0x1p-52)
#define TINY (SAFE_MIN / EPSILON)

FUNCTION Complex complex_of(real re, real im) {
  Complex z;
  z.re = re;
  z.im = im;
  return z;
}
FUNCTION Complex to_complex(number x) { return complex_of(re_of(x), im_of(x)); }
// A real precision drops the imaginary part.
FUNCTION number from_complex(Complex z) { return make(z.re, z.im); }
FUNCTION real complex_abs1(Complex z) { return fabs(z.re) + fabs(z.im); }
FUNCTION Complex complex_conjugate(Complex z) { return complex_of(z.re, -z.im); }
FUNCTION Complex complex_add(Complex x, Complex y) { return complex_of(x.re + y.re, x.im + y.im); }
FUNCTION Complex complex_sub(Complex x, Complex y) { return complex_of(x.re - y.re, x.im - y.im); }
FUNCTION Complex complex_times(real s, Complex z) { return complex_of(s * z.re, s * z.im); }
FUNCTION Complex complex_over(Complex z, real s) { return complex_of(z.re / s, z.im / s); }
FUNCTION Complex complex_mul(Complex x, Complex y) {
  return complex_of(x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re);
}
// x / y, for a y that is not zero. Nothing is squared before it is scaled.
FUNCTION Complex complex_quotient(Complex x, Complex y) {
  const real size = complex_abs1(y);
  const Complex unit = complex_over(complex_conjugate(y), size);
  const real inverse = 1 / (unit.re * unit.re + unit.im * unit.im);
  return complex_over(complex_mul(x, complex_times(inverse, unit)), size);
}
