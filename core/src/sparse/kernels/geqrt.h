// The QR factorization of one bundle's panel, of at most HEIGHT rows and WIDTH columns. It gives V
// and T, as LAPACK's geqrt2 does. A bundle is a list of rows of a front.
//
// A thread keeps every GROUPS-th row of one column in registers. A step needs one sum for each
// column, its product with the pivot column, from which every thread makes the same reflector. The
// sums of the earlier columns are what T is made of.

#pragma once

#include "larfg.h"
#include "matrix.h"

#define THREADS (WIDTH * GROUPS)
#define HELD (HEIGHT / GROUPS)

// The `Bundle` of op/front_tile_qr.rs.
typedef struct {
  i64 list, rows, first, cols, tested, reflectors;
} Bundle;

// Factors the m x n panel whose row i starts at `a + starts[i]`, and writes V and then T to `v`.
// One of the first `tested` columns is dead, and gets no reflector, if what remains of it is within
// the tolerance. Returns a bit for each live column. `scratch` has (HEIGHT + WIDTH + 2) WIDTH
// elements.
FUNCTION u64 factor_panel(GLOBAL scalar *a, LOCAL const i64 *starts, const int m, const int n,
                          const int tested, const real tolerance, GLOBAL scalar *v,
                          LOCAL number *scratch) {
  // Row j of `products` has the products of v(j) with the earlier vectors.
  LOCAL number *products = scratch, *parts = products + WIDTH * WIDTH, *heads = parts + THREADS;
  LOCAL number *taus = heads + WIDTH, *pivot = taus + WIDTH;
  const int col = THREAD % WIDTH, g = THREAD / WIDTH, order = m < n ? m : n;

  number column[HELD];
  EACH(k, HELD) {
    column[k] = ZERO;
    if (k * GROUPS + g < m && col < n) column[k] = a[starts[k * GROUPS + g] + col];
  }
  EACH(k, WIDTH / GROUPS) products[k * THREADS + THREAD] = ZERO;
  if (g == 0) taus[col] = ZERO;
  barrier_global();

  // A live column's vector becomes column `slot` of V. The dead columns fill V up with zeros.
  int top = 0, slot = -1, dead_before = 0;
  number column_factor = ZERO;
  u64 live = 0;
  for (int j = 0; j < n; j++) {
    if (col == j) {
      EACH(k, HELD) {
        const bool is_used = k < WIDTH / GROUPS && k * GROUPS + g <= top;
        pivot[g * HELD + k] = make(is_used ? 0 : re_of(column[k]), is_used ? 0 : im_of(column[k]));
      }
    }
    barrier_local();
    number x[HELD], sums[4] = {ZERO, ZERO, ZERO, ZERO};
    EACH(k, HELD) x[k] = pivot[g * HELD + k];
    EACH(k, HELD) sums[k % 4] = mul_add(conjugate(x[k]), column[k], sums[k % 4]);
    parts[THREAD] = add(add(sums[0], sums[1]), add(sums[2], sums[3]));
    EACH(k, WIDTH / GROUPS) {
      if (k * GROUPS + g == top) heads[col] = column[k];
    }
    barrier_local();
    number sum = parts[col], tau, factor;
    real squares = re_of(parts[j]);
    EACH(h, GROUPS - 1) {
      sum = add(sum, parts[(h + 1) * WIDTH + col]);
      squares += re_of(parts[(h + 1) * WIDTH + j]);
    }
    const number alpha = heads[j], head = heads[col];
    const bool is_live =
        top < m && (j >= tested || squares + square(alpha) > tolerance * tolerance);
    const real beta = larfg(alpha, squares, &tau, &factor);
    const number product = mul_add(conjugate(factor), sum, head);
    const number weight = mul(conjugate(tau), product), step = mul(factor, weight);
    if (is_live && col > j) {
      EACH(k, HELD) column[k] = mul_sub(x[k], step, column[k]);
    }
    const number later = add(head, negate(weight));
    const real on_diagonal = col == j ? beta : 0;
    const number of_r = make(col > j ? re_of(later) : on_diagonal, col > j ? im_of(later) : 0);
    if (is_live && g == 0 && col < n) a[starts[top] + col] = of_r;
    if (is_live && g == 0 && slot >= 0)
      products[top * WIDTH + slot] = conjugate(mul(product, column_factor));
    if (is_live && THREAD == j) taus[top] = tau;
    if (is_live && col == j) slot = top, column_factor = factor;
    dead_before += !is_live && j < col;
    live |= (u64)is_live << j;
    top += is_live;
  }
  barrier_local();

  const int place = slot >= 0 ? slot : top + dead_before;
  EACH(k, HELD) {
    const int i = k * GROUPS + g;
    number element = mul(column_factor, column[k]);
    if (i <= slot || slot < 0) element = make(i == slot, 0);
    if (i < m && col < n && place < order) v[i * order + place] = element;
  }
  if (THREAD < order) {
    // larft: T(:, j) = tau(j) (e(j) - T V^H v(j)). A thread owns a row of T, which needs no other
    // row.
    GLOBAL scalar *t = v + (m + THREAD) * order;
    number row[WIDTH];
    EACH(j, WIDTH) row[j] = make(THREAD == j, 0);
    EACH(j, WIDTH) {
      const number element = mul(taus[j], row[j]);
      if (j < order) t[j] = element;
      EACH(later, WIDTH) {
        if (later > j) row[later] = mul_sub(element, products[later * WIDTH + j], row[later]);
      }
    }
  }
  return live;
}
