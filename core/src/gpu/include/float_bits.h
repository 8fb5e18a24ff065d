// Magnitudes and exponents as integers, which are quicker to compare than reals, and the powers of
// two with which kernels keep their numbers in range.

#pragma once

#include "scalar.h"

// A `word` is an integer as wide as a real.
#if REAL_BYTES == 8
typedef u64 word;
#define FRACTION_BITS 52
#define BIAS 1023
#else
typedef u32 word;
#define FRACTION_BITS 23
#define BIAS 127
#endif

typedef union {
  real value;
  word bits;
} RealOrBits;

// The bits of |x|, which are ordered like it, with NaN on top.
FUNCTION word bits_of(real x) {
  RealOrBits both;
  both.value = x;
  return both.bits & ~(word)0 >> 1;
}

// The biased exponent of the larger part of x. It is above 2 BIAS unless both parts are finite.
FUNCTION u32 exponent_of(number x) {
  const u32 re = (u32)(bits_of(re_of(x)) >> FRACTION_BITS);
  const u32 im = (u32)(bits_of(im_of(x)) >> FRACTION_BITS);
  return re > im ? re : im;
}

// The power of two with a biased `exponent`, or its `inverse`. The exponent is clamped so that both
// are normal numbers.
FUNCTION real power_of(u32 exponent, const bool inverse) {
  const u32 clamped = exponent < 1 ? 1 : exponent < 2 * BIAS ? exponent : 2 * BIAS - 1;
  RealOrBits both;
  both.bits = (word)(inverse ? 2 * BIAS - clamped : clamped) << FRACTION_BITS;
  return both.value;
}

// 1 / x, where both are normal numbers.
FUNCTION number inverse_of(number x) {
  return COMPLEX ? quotient(ONE, x) : make(INVERSE(re_of(x)), 0);
}
