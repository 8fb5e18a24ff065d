// Pseudo-random numbers that depend only on their place in a matrix.

#pragma once

#include "scalar.h"

// The finaliser of MurmurHash3.
FUNCTION u32 scramble(u32 x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

// Element (i, j) of a random sketch, which lies between -1/16 and 1/16.
FUNCTION real sketch_element(u32 i, u32 j) {
  return (real)((int)scramble(scramble(j + 1) + i) >> 8) * 0x1p-27f;
}
