// The eigenvalues of a 2 x 2 block, as host/eigenvalues.rs finds them.

#pragma once

#include "complex.h"

// The eigenvalues of [a b; c d]. The second is the nearer to d, and `offset` is the first less d.
typedef struct {
  Complex first, second, offset;
} TwoEigenvalues;

// A square root of a complex number of moderate size.
FUNCTION Complex square_root(Complex z) {
  const real size = COMPLEX ? hypot(z.re, z.im) : fabs(z.re);
  const real larger = sqrt((size + fabs(z.re)) / 2);
  const real smaller = COMPLEX && larger > 0 ? z.im / 2 / larger : 0;
  return complex_of(z.re < 0 ? smaller : larger, z.re < 0 ? larger : smaller);
}

FUNCTION TwoEigenvalues two_eigenvalues(number a, number b, number c, number d) {
  const Complex p = complex_times(0.5f, to_complex(add(a, negate(d))));
  const real scale = fmax(complex_abs1(p), sqrt(abs1(b)) * sqrt(abs1(c)));
  TwoEigenvalues found = {to_complex(a), to_complex(d), complex_of(0, 0)};
  if (scale == 0) return found;
  const Complex unit = complex_over(p, scale);
  const Complex product =
      complex_mul(complex_over(to_complex(b), scale), complex_over(to_complex(c), scale));
  const Complex root = square_root(complex_add(complex_mul(unit, unit), product));
  const bool is_opposed = unit.re * root.re + unit.im * root.im < 0;
  found.offset = complex_add(p, complex_times(is_opposed ? -scale : scale, root));
  Complex larger = to_complex(c), smaller = to_complex(b);
  if (abs1(b) > abs1(c)) larger = to_complex(b), smaller = to_complex(c);
  found.first = complex_add(to_complex(d), found.offset);
  found.second =
      complex_sub(to_complex(d), complex_mul(complex_quotient(larger, found.offset), smaller));
  return found;
}

// Whether the matrix is real, and the eigenvalues are not.
FUNCTION bool is_conjugate_pair(TwoEigenvalues found) { return !COMPLEX && found.offset.im != 0; }
