// The diagonal blocks of an upper quasi-triangular matrix, as op/blocks.rs defines them, and the
// sizes that trsyl.cl and schur_step.cl are given.

#pragma once

#include "elementary.h"
#include "matrix.h"

// Whether rows k - 1 and k form a 2 x 2 block.
FUNCTION bool joins(GLOBAL const scalar *data, const Layout t, i64 k) {
  if (COMPLEX || k < 1 || k >= t.rows || equals(data[at(t, k, k - 1)], 0)) return false;
  return k == 1 || equals(data[at(t, k - 1, k - 2)], 0);
}

// The first row from k on at which a block starts, or else the order.
FUNCTION i64 boundary(GLOBAL const scalar *data, const Layout t, i64 k) {
  return min64(k, t.rows) + joins(data, t, k);
}

// Whether a solution has overflowed, from the largest parts of the coefficients, of the right-hand
// side and of the solution.
FUNCTION bool has_overflowed(GLOBAL const real *sizes) {
  return isfinite(sizes[0]) && isfinite(sizes[1]) && !isfinite(sizes[2]);
}
