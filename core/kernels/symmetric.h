// Elements of a symmetric or Hermitian matrix whose lower triangle is stored, and 2 x 2 pivots.

// The element across the diagonal from one of this value.
FUNCTION number mirror(const Layout a, number x) { return conjugate_if(a.flags & HERMITIAN, x); }

// As much of a value as element (i, j) can hold.
FUNCTION number held(const Layout a, i64 i, i64 j, number x) {
  return make(re_of(x), i == j && (a.flags & HERMITIAN) ? 0 : im_of(x));
}

FUNCTION number entry(GLOBAL const scalar *x, const Layout a, i64 i, i64 j) {
  const number stored = load(x, a, most(i, j), least(i, j));
  return held(a, i, j, conjugate_if(i < j && (a.flags & HERMITIAN), stored));
}

// The row that an interchange of rows p and r brings to row i.
FUNCTION i64 exchanged(i64 i, i64 p, i64 r) { return i == p ? r : i == r ? p : i; }

// The first element of the solution of [a b; c d] x = (y0, y1). Dividing by b and c first keeps
// every product in range.
FUNCTION number first_of_pair(number a, number b, number c, number d, number y0, number y1) {
  const number q = quotient(d, c);
  const number scale = quotient(ONE, mul_add(quotient(a, b), q, make(-1, 0)));
  return mul(scale, mul_add(q, quotient(y0, b), negate(quotient(y1, c))));
}
