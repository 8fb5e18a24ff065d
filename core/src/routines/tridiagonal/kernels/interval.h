// What bisection and the secular equation's solver share for narrowing an interval around a root.

#pragma once

#include "scalar.h"

#if REAL_BYTES == 8
#define EPSILON 0x1p-52
#else
#define EPSILON 0x1p-23f
#endif

// A point near the middle of a positive interval. It is the geometric mean while the ends are more
// than a factor of two apart.
FUNCTION real middle(real low, real high) {
  return high > 2 * low ? sqrt(low) * sqrt(high) : low + (high - low) / 2;
}

// The smaller of two numbers, neither of which is NaN.
FUNCTION real lesser(real x, real y) { return x < y ? x : y; }
