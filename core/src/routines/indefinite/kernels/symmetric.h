// The elements of a symmetric or Hermitian matrix whose lower triangle is stored, and solves with a
// 2 x 2 pivot.

#pragma once

#include "matrix.h"

// The value of element (j, i), if element (i, j) is x.
FUNCTION number mirror(const Layout a, number x) { return conjugate_if(a.flags & HERMITIAN, x); }

// x as element (i, j) can hold it, which is without an imaginary part on a Hermitian diagonal.
FUNCTION number as_stored(const Layout a, i64 i, i64 j, number x) {
  return make(re_of(x), i == j && (a.flags & HERMITIAN) ? 0 : im_of(x));
}

// Loads element (i, j) from whichever triangle is stored.
FUNCTION number load_symmetric(GLOBAL const scalar *x, const Layout a, i64 i, i64 j) {
  const number stored = load(x, a, max64(i, j), min64(i, j));
  return as_stored(a, i, j, conjugate_if(i < j && (a.flags & HERMITIAN), stored));
}

// The row that an interchange of rows p and r brings to row i.
FUNCTION i64 exchanged(i64 i, i64 p, i64 r) { return i == p ? r : i == r ? p : i; }

// The first element of the solution of [a b; c d] x = (y0, y1). Dividing by b and c first keeps
// every product in range.
FUNCTION number solve_2x2_first(number a, number b, number c, number d, number y0, number y1) {
  const number q = quotient(d, c);
  const number scale = quotient(ONE, mul_add(quotient(a, b), q, make(-1, 0)));
  return mul(scale, mul_add(q, quotient(y0, b), negate(quotient(y1, c))));
}
