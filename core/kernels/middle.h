// What the searches for eigenvalues share.

#if REAL_BYTES == 8
#define EPSILON 0x1p-52
#else
#define EPSILON 0x1p-23f
#endif

// Near the middle of a positive interval, by exponents while those differ.
FUNCTION real middle(real low, real high) {
  return high > 2 * low ? sqrt(low) * sqrt(high) : low + (high - low) / 2;
}

// The smaller of two numbers, neither of which is NaN.
FUNCTION real lesser(real x, real y) { return x < y ? x : y; }
