// Sizes as integers, which are quicker to compare, and the scales and inverses that keep the range.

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
} Pun;

// The bits of |x|, which are ordered like it, with NaN on top.
FUNCTION word bits_of(real x) {
  Pun pun;
  pun.value = x;
  return pun.bits & ~(word)0 >> 1;
}

// The biased exponent of the larger part, which is over 2 BIAS unless both are finite.
FUNCTION u32 exponent_of(number x) {
  const u32 re = (u32)(bits_of(re_of(x)) >> FRACTION_BITS);
  const u32 im = (u32)(bits_of(im_of(x)) >> FRACTION_BITS);
  return re > im ? re : im;
}

// The power of two with about this exponent, or its inverse. Both are normal numbers.
FUNCTION real power_of(u32 exponent, const bool inverse) {
  const u32 own = exponent < 1 ? 1 : exponent < 2 * BIAS ? exponent : 2 * BIAS - 1;
  Pun pun;
  pun.bits = (word)(inverse ? 2 * BIAS - own : own) << FRACTION_BITS;
  return pun.value;
}

// 1 / x, where both are normal numbers.
FUNCTION number inverse_of(number x) {
  return COMPLEX ? quotient(ONE, x) : make(INVERSE(re_of(x)), 0);
}
