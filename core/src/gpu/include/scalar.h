// The arithmetic of one precision, which the host chooses with a define such as PRECISION_C64.
//
//   scalar   an element in memory; a half is stored as a 16-bit integer
//   number   an element in registers, in which a half is a float; `widen` and `narrow` convert
//   real     the real or imaginary part of a number
//   output   an element of the output of a product: a scalar, or with WIDE_OUTPUT a number

#pragma once

#include "dialect.h"

#if defined(PRECISION_F64) || defined(PRECISION_C64)
typedef double real;
#define REAL_BYTES 8
#define BY_PRECISION(in_single, in_double) in_double
#else
typedef float real;
#define REAL_BYTES 4
#define BY_PRECISION(in_single, in_double) in_single
#endif
// The smallest normal number, which is LAPACK's safmin.
#define SAFE_MIN BY_PRECISION(0x1p-126f, 0x1p-1022)
#define LARGEST_REAL BY_PRECISION(0x1.fffffep127f, 0x1.fffffffffffffp1023)

#if defined(PRECISION_C32) || defined(PRECISION_C64)
#define COMPLEX 1
typedef struct ALIGNED(2 * REAL_BYTES) {
  real re, im;
} number;

FUNCTION number make(real re, real im) {
  number z;
  z.re = re;
  z.im = im;
  return z;
}
FUNCTION real re_of(number z) { return z.re; }
FUNCTION real im_of(number z) { return z.im; }
// |re| + |im|, which is LAPACK's cabs1.
FUNCTION real abs1(number z) { return fabs(z.re) + fabs(z.im); }
FUNCTION real modulus(number z) { return isnan(abs1(z)) ? abs1(z) : hypot(z.re, z.im); }
FUNCTION number mul(number x, number y) {
  return make(fma(x.re, y.re, -x.im * y.im), fma(x.re, y.im, x.im * y.re));
}
// x y + z
FUNCTION number mul_add(number x, number y, number z) {
  return make(fma(x.re, y.re, fma(-x.im, y.im, z.re)), fma(x.re, y.im, fma(x.im, y.re, z.im)));
}
// x / y by Smith's division, which squares nothing, with the scaling of `Divisor` in
// base/divisor.rs.
FUNCTION number quotient(number x, number y) {
  const bool re_is_larger = fabs(y.re) >= fabs(y.im);
  const real large = re_is_larger ? y.re : y.im, small = re_is_larger ? y.im : y.re;
  const real p = re_is_larger ? x.re : x.im, q = re_is_larger ? x.im : x.re;
  const real tiny_scale =
      fabs(large) < BY_PRECISION(0x1p-26f, 0x1p-55) ? BY_PRECISION(0x1p25f, 0x1p54) : 1;
  const real scale = small != 0 && fabs(large) >= 0.5f ? 0.5f : tiny_scale;
  const real ratio = small / large, size = fma(scale * small, ratio, scale * large);
  const real im = fma(-scale * p, ratio, scale * q) / size;
  return make(fma(scale * q, ratio, scale * p) / size, re_is_larger ? im : -im);
}
#else
#define COMPLEX 0
typedef real number;

FUNCTION number make(real re, real im) { return re; }
FUNCTION real re_of(number x) { return x; }
FUNCTION real im_of(number x) { return 0; }
FUNCTION real abs1(number x) { return fabs(x); }
FUNCTION real modulus(number x) { return fabs(x); }
FUNCTION number mul(number x, number y) { return x * y; }
FUNCTION number mul_add(number x, number y, number z) { return fma(x, y, z); }
FUNCTION number quotient(number x, number y) { return x / y; }
#endif

// INVERSE is 1 / x to within a few ulps, where both are normal numbers. INVERSE_ROOT is 1 / sqrt(x)
// for any positive x. A dialect may have faster ways.
#ifndef INVERSE
#define INVERSE(x) (1 / (x))
#define INVERSE_ROOT(x) (1 / sqrt(x))
#endif

#define ZERO make(0, 0)
#define ONE make(1, 0)

FUNCTION number conjugate(number x) { return make(re_of(x), -im_of(x)); }
FUNCTION number negate(number x) { return make(-re_of(x), -im_of(x)); }
FUNCTION number times(real s, number x) { return make(s * re_of(x), s * im_of(x)); }
FUNCTION bool equals(number x, real value) { return re_of(x) == value && im_of(x) == 0; }
FUNCTION number add(number x, number y) { return make(re_of(x) + re_of(y), im_of(x) + im_of(y)); }
FUNCTION number conjugate_if(bool wanted, number x) { return wanted ? conjugate(x) : x; }
// factor * x. A real factor multiplies each part separately, so that an infinite part of x does not
// make the other part NaN.
FUNCTION number scaled(number factor, number x) {
  return im_of(factor) == 0 ? times(re_of(factor), x) : mul(factor, x);
}
FUNCTION real max_or_nan(real x, real y) { return isnan(x) || x > y ? x : y; }
// The larger of |re| and |im|, which unlike the modulus cannot overflow. It is NaN if either is.
FUNCTION real largest_part(number x) {
  return COMPLEX ? max_or_nan(fabs(re_of(x)), fabs(im_of(x))) : fabs(re_of(x));
}
// Whether x is a better pivot or maximum than y. A NaN beats any number.
FUNCTION bool beats(real x, real y) { return x > y || (isnan(x) && !isnan(y)); }
// z - x y
FUNCTION number mul_sub(number x, number y, number z) { return mul_add(negate(x), y, z); }
// A power of two s for which 1 / (s d) is a normal number. Then (s x) (1 / (s d)) is as good as
// `x / d` for every x, which x (1 / d) is not at the ends of the range.
FUNCTION real scale_for_inverse(number d) {
  return abs1(d) < 4 * SAFE_MIN ? 0x1p64f : abs1(d) > 1 / (4 * SAFE_MIN) ? 0x1p-64f : 1;
}

// Adds a partial sum to a total, and leaves the rounding error in place of the partial sum. This is
// Knuth's TwoSum, as `carry` in base/sum.rs does it.
FUNCTION void carry_real(real *total, real *partial) {
  const real sum = *total + *partial, of_partial = sum - *total;
  const real error = (*total - (sum - of_partial)) + (*partial - of_partial);
  *total = sum, *partial = isfinite(error) ? error : 0;
}
FUNCTION void carry(number *total, number *partial) {
#if COMPLEX
  carry_real(&total->re, &partial->re), carry_real(&total->im, &partial->im);
#else
  carry_real(total, partial);
#endif
}

FUNCTION float bfloat_to_float(unsigned short x) { return FLOAT_FROM_BITS((u32)x << 16); }

#if defined(PRECISION_F16)
typedef unsigned short scalar;
FUNCTION number widen(scalar x) { return half_to_float(x); }
FUNCTION scalar narrow(number x) { return float_to_half(x); }
#elif defined(PRECISION_BF16)
typedef unsigned short scalar;
FUNCTION number widen(scalar x) { return bfloat_to_float(x); }
// Rounds to nearest even. A NaN keeps a bit of its fraction, so that it stays one.
FUNCTION scalar narrow(number x) {
  const u32 bits = FLOAT_BITS(x), top = bits >> 16;
  if (isnan(x)) return (scalar)((top & 0x7f) ? top : top | 0x40);
  return (scalar)((bits + 0x7fff + (top & 1)) >> 16);
}
#else
typedef number scalar;
FUNCTION number widen(scalar x) { return x; }
FUNCTION scalar narrow(number x) { return x; }
#endif

#if WIDE_OUTPUT
typedef number output;
FUNCTION number from_output(output x) { return x; }
FUNCTION output to_output(number x) { return x; }
#else
typedef scalar output;
FUNCTION number from_output(output x) { return widen(x); }
FUNCTION output to_output(number x) { return narrow(x); }
#endif
