// The application of one bundle's block reflector, as in LAPACK's larfb: C -= V T V^H C, or the
// same with the adjoint of T.
//
// V is kept in local memory, and C is taken WIDTH columns at a time. The GROUPS threads of a column
// share out the reflectors for the first two products, and the rows for the third.

#pragma once

#include "geqrt.h"
#include "matrix.h"

#define SHARE (WIDTH / GROUPS)

// Updates the m x n matrix C whose row i starts at `c + starts[i]`. `v` points to V, which has
// `order` columns, and T follows it.
FUNCTION void update_rows(GLOBAL scalar *c, LOCAL const i64 *starts, const int m, const int n,
                          const int order, const bool adjoint, GLOBAL const scalar *v,
                          LOCAL number *scratch) {
  LOCAL number *sums = scratch + HEIGHT * WIDTH;
  GLOBAL const scalar *t = v + m * order;
  const int col = THREAD % WIDTH, g = THREAD / WIDTH;
  EACH(k, HELD) {
    number element = ZERO;
    if (k * GROUPS + g < m && col < order) element = v[(k * GROUPS + g) * order + col];
    scratch[k * THREADS + THREAD] = element;
  }
  for (int first = 0; first < n; first += WIDTH) {
    // Threads beyond the last column repeat it, and store nothing.
    const bool is_inside = first + col < n;
    GLOBAL scalar *column = c + (is_inside ? first + col : n - 1);
    number held[HELD], w[SHARE];
    EACH(k, HELD) {
      held[k] = ZERO;
      if (k * GROUPS + g < m) held[k] = column[starts[k * GROUPS + g]];
    }
    barrier_local();
    // W = V^H C
    EACH(q, SHARE) w[q] = ZERO;
    for (int top = 0; top < m; top += 8) {
      number x[8];
      EACH(e, 8) x[e] = column[starts[top + e]];
      EACH(e, 8) {
        LOCAL const number *of_v = scratch + (top + e) * WIDTH + g * SHARE;
        EACH(q, SHARE) w[q] = mul_add(conjugate(of_v[q]), x[e], w[q]);
      }
    }
    EACH(q, SHARE) sums[(g * SHARE + q) * WIDTH + col] = w[q];
    barrier_local();
    EACH(q, SHARE) w[q] = ZERO;
    // W = T W
    for (int p = 0; p < order; p++) {
      const number sum = sums[p * WIDTH + col];
      EACH(q, SHARE) {
        const int row = g * SHARE + q < order ? g * SHARE + q : p;
        w[q] = mul_add(conjugate_if(adjoint, t[adjoint ? p * order + row : row * order + p]), sum,
                       w[q]);
      }
    }
    barrier_local();
    EACH(q, SHARE) sums[(g * SHARE + q) * WIDTH + col] = w[q];
    barrier_global();
    // C -= V W
    for (int p = 0; p < order; p += 2) {
      const number pair[2] = {sums[p * WIDTH + col], sums[(p + 1) * WIDTH + col]};
      EACH(k, HELD) {
        LOCAL const number *of_v = scratch + (k * GROUPS + g) * WIDTH + p;
        held[k] = mul_sub(of_v[1], pair[1], mul_sub(of_v[0], pair[0], held[k]));
      }
    }
    EACH(k, HELD) {
      if (k * GROUPS + g < m && is_inside) column[starts[k * GROUPS + g]] = held[k];
    }
  }
}
