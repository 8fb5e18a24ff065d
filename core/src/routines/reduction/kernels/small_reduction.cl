// SmallReduction: reduces a small matrix that fits in one tile to bidiagonal form (SINGULAR, as in
// LAPACK's gebd2) or to tridiagonal form (as in sytd2). A subgroup of subgroup.h owns a member and
// holds it in registers.
//
// The matrix is first scaled by a power of two, which is stored in `scale`. A graded Hermitian
// matrix is also permuted so that its large rows come first, and `order` gets that permutation.

#include "householder.h"
#include "subgroup.h"

// Scales the tile so that its largest part is about one, and returns the exponent that this part
// had. `exponents` is local memory with an element for each thread column.
FUNCTION u32 normalize(LOCAL number *scratch, LOCAL u32 *exponents, number tile[COLS][ROWS]) {
  u32 exponent = 0;
  EACH(s, COLS)
    EACH(r, ROWS) exponent = (u32)max64(exponent, exponent_of(tile[s][r]));
  exponent = subgroup_max(exponents, column_max(scratch, exponent));
  EACH(s, COLS)
    EACH(r, ROWS) tile[s][r] = times(power_of(exponent, true), tile[s][r]);
  return exponent;
}

#if SINGULAR
// A = A (I - tau u u^H), for the rows below row j and the columns after column j. `parts` has a
// local column for each thread column, and `sums` is one more local column.
FUNCTION void apply_on_right(number tile[COLS][ROWS], LOCAL const number *vector, number tau,
                             LOCAL number *parts, LOCAL number *sums, int j, const int from,
                             const int s) {
  number u[COLS], y[ROWS];
  EACH(q, COLS) {
    u[q] = ZERO;
    if (q >= s && COL(q) > j && COL(q) < HEIGHT) u[q] = vector[ROW_SLOT(COL(q))];
  }
  EACH(r, ROWS) {
    y[r] = ZERO;
    EACH(q, COLS)
      if (r >= from && q >= s) y[r] = mul_add(tile[q][r], u[q], y[r]);
    if (r >= from) parts[TJ * (PITCH + DOWN) + ITEM_SLOT(r)] = y[r];
  }
  barrier_subgroup();
  for (int i = from * DOWN + LANE; i < HEIGHT; i += SUBGROUP_SIZE) {
    number halves[2] = {ZERO, ZERO};
    EACH(t, ACROSS) halves[t % 2] = add(halves[t % 2], parts[t * (PITCH + DOWN) + ROW_SLOT(i)]);
    sums[ROW_SLOT(i)] = mul(i > j ? tau : ZERO, add(halves[0], halves[1]));
  }
  barrier_subgroup();
  EACH(r, ROWS) {
    if (r < from) continue;
    y[r] = sums[ITEM_SLOT(r)];
    EACH(q, COLS) {
      if (q >= s) tile[q][r] = mul_sub(y[r], conjugate(u[q]), tile[q][r]);
    }
  }
}
#else
// Sorts the rows of a normalized matrix of order n as op/grading.rs does, but by their exponents,
// and returns whether the matrix is graded. `scales` and `order` are local columns, and `order`
// gets the row that belongs in each position.
FUNCTION bool find_order(LOCAL number *scratch, number tile[COLS][ROWS], int n,
                         LOCAL number *scales, LOCAL number *order) {
  EACH(s, COLS) {
    u32 largest = 0, diagonal = 0;
    EACH(r, ROWS) {
      const u32 exponent = exponent_of(tile[s][r]);
      largest = exponent > largest ? exponent : largest;
      diagonal = ROW(r) == COL(s) ? exponent : diagonal;
    }
    const int beside = 2 * (int)column_max(scratch, largest) - BIAS;
    if (TI == COL(s) % DOWN && COL(s) < n)
      scales[ROW_SLOT(COL(s))] = make(beside > (int)diagonal ? beside : (int)diagonal, 0);
  }
  barrier_subgroup();
  bool is_graded = false;
  for (int i = 0; i < n; i++) is_graded |= re_of(scales[ROW_SLOT(i)]) < BIAS - 6;
  for (int row = LANE; row < (is_graded ? n : 0); row += SUBGROUP_SIZE) {
    const real scale = re_of(scales[ROW_SLOT(row)]);
    int before = 0;
    for (int i = 0; i < n; i++) {
      const real other = re_of(scales[ROW_SLOT(i)]);
      before += other > scale || (other == scale && i < row);
    }
    order[ROW_SLOT(before)] = make(row, 0);
  }
  barrier_subgroup();
  return is_graded;
}

// Loads `factor` times the matrix, with its rows and columns permuted by `order`.
FUNCTION void load_in_order(number tile[COLS][ROWS], GLOBAL const scalar *data, const Layout a,
                            LOCAL const number *order, real factor) {
  EACH(s, COLS)
    EACH(r, ROWS) {
      if (ROW(r) >= a.rows || COL(s) >= a.rows) continue;
      const int i = (int)re_of(order[ROW_SLOT(ROW(r))]), j = (int)re_of(order[ROW_SLOT(COL(s))]);
      const number x = times(factor, load(data, a, i > j ? i : j, i > j ? j : i));
      tile[s][r] = make(re_of(x), i == j ? 0 : i > j ? im_of(x) : -im_of(x));
    }
}

// A = H^H A H, where H = I - tau v v^H, for the columns after column j. `products` is a local
// column.
FUNCTION void apply_on_both(LOCAL number *scratch, number tile[COLS][ROWS],
                            LOCAL const number *vector, number tau, LOCAL number *products, int j,
                            const int from, const int s) {
  number v[ROWS], w[COLS], p[ROWS], sum = ZERO;
  EACH(r, ROWS)
    if (r >= from) v[r] = vector[ITEM_SLOT(r)];
  // p = tau A v
  multiply_columns(scratch, tile, v, from, s, w);
  EACH(q, COLS) {
    if (q < s) continue;
    w[q] = mul(COL(q) > j ? tau : ZERO, conjugate(w[q]));
    if (TI == q % DOWN && COL(q) < HEIGHT) products[ROW_SLOT(COL(q))] = w[q];
  }
  barrier_subgroup();
  EACH(r, ROWS) {
    if (r < from) continue;
    p[r] = ZERO;
    if (ROW(r) > j && ROW(r) < WIDTH) p[r] = products[ITEM_SLOT(r)];
    sum = mul_add(conjugate(p[r]), v[r], sum);
  }
  // A -= v (p - tau (p^H v) v)^H + p v^H
  const real weight = re_of(mul(tau, column_sum(scratch, sum)));
  EACH(q, COLS) {
    if (q < s || COL(q) <= j || COL(q) >= HEIGHT) continue;
    const number of_v = conjugate(vector[ROW_SLOT(COL(q))]);
    const number of_p = add(conjugate(w[q]), times(-weight, of_v));
    EACH(r, ROWS) {
      if (r >= from) tile[q][r] = mul_sub(v[r], of_p, mul_sub(p[r], of_v, tile[q][r]));
    }
  }
}
#endif

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_small_reduction(GRID, SUBGROUP_ARGUMENTS, MATRIX(const scalar, a), MATRIX(scalar, v),
                            MATRIX(scalar, tau), MATRIX(real, diagonals), MATRIX(real, scale),
                            MATRIX(u32, order)) {
  LOCAL_COLUMNS(number, columns, SINGULAR ? 4 : 3);
  SHARED number heads[THREAD_COLUMNS], taus[2 * SUBGROUPS];
  SHARED u32 exponents[THREAD_COLUMNS];
  REDUCTION_SCRATCH;

  OPEN_MEMBER(a);
  OPEN_MEMBER(v);
  OPEN_MEMBER(tau);
  OPEN_MEMBER(diagonals);
  number tile[COLS][ROWS];
#if SINGULAR
  SHARED number parts[ACROSS * (PITCH + DOWN)];
  load_tile(tile, DATA_OF(a), member_a, 0, false);
  EACH(s, COLS)
    EACH(r, ROWS) tile[s][r] = value_of(a, tile[s][r]);
#else
  Layout mirror = member_a;
  mirror.row_stride = member_a.col_stride, mirror.col_stride = member_a.row_stride;
  load_tile(tile, DATA_OF(a), member_a, 0, true);
  EACH(s, COLS) {
    number above[ROWS];
    load_column(above, DATA_OF(a), mirror, 0, COL(s), 0, COL(s) < member_a.cols ? COL(s) : 0, 0);
    EACH(r, ROWS) {
      const number x = value_of(a, ROW(r) < COL(s) ? conjugate(above[r]) : tile[s][r]);
      tile[s][r] = make(re_of(x), ROW(r) == COL(s) ? 0 : im_of(x));
    }
  }
#endif
  const u32 exponent = normalize(scratch, exponents, tile);
  if (LANE == 0 && !IS_IDLE)
    *MEMBER(scale, MEMBER_INDEX) =
        exponent > 2 * BIAS ? FLOAT_FROM_BITS(~0u) : power_of(exponent, false);

  const int n = (int)a.cols;
#if !SINGULAR
  // The second local column is free until the second step, and a barrier comes before that.
  LOCAL number *sorted = columns + PITCH;
  const bool is_graded = find_order(scratch, tile, (int)member_a.rows, columns, sorted);
  if (is_graded) load_in_order(tile, DATA_OF(a), member_a, sorted, power_of(exponent, true));
  for (int i = LANE; i < member_a.rows; i += SUBGROUP_SIZE)
    MEMBER(order, MEMBER_INDEX)[at(order, i, 0)] = is_graded ? (u32)re_of(sorted[ROW_SLOT(i)]) : i;
#endif
  EACH(s, COLS) {
    const int from = s * ACROSS / DOWN, below = (s + 1) * ACROSS / DOWN + 1;
    for (int t = 0; t < ACROSS && s * ACROSS + t < n - !SINGULAR; t++) {
      const int j = s * ACROSS + t, turn = SINGULAR ? 0 : (j & 1);
      LOCAL number *vector = columns + turn * PITCH, *factor = taus + turn * SUBGROUPS + SUBGROUP;
      if (RUNS_WITH_COLUMN(t)) {
        const number x =
            make_reflector(scratch, heads, tile[s], j + !SINGULAR, from, below, TJ == t, vector);
        if (LANE == t * DOWN) *factor = x;
        if (LANE == t * DOWN && !IS_IDLE) DATA_OF(tau)[at(member_tau, j, 0)] = x;
      }
      barrier_subgroup();
#if SINGULAR
      apply_reflector(scratch, tile, vector, conjugate(*factor), from, s, t);
      if (j + 1 == n) break;
      // Row j goes through local memory to the first thread column, and comes back as its
      // reflector.
      LOCAL number *row = columns + PITCH;
      vector = columns + 2 * PITCH, factor += SUBGROUPS;
      EACH(r, ROWS) {
        if (r >= from && r < below && ROW(r) == j)
          EACH(q, COLS)
            if (q >= s && COL(q) < HEIGHT) row[ROW_SLOT(COL(q))] = conjugate(tile[q][r]);
      }
      barrier_subgroup();
      if (RUNS_WITH_COLUMN(0)) {
        number x[ROWS];
        EACH(r, ROWS) {
          x[r] = ZERO;
          if (r >= from && ROW(r) > j && ROW(r) < n) x[r] = row[ITEM_SLOT(r)];
        }
        const number y = make_reflector(scratch, heads, x, j + 1, from, below, TJ == 0, vector);
        EACH(r, ROWS)
          if (r >= from && TJ == 0) row[ITEM_SLOT(r)] = x[r];
        if (LANE == 0) *factor = y;
        if (LANE == 0 && !IS_IDLE) DATA_OF(tau)[at(member_tau, j, 1)] = y;
      }
      barrier_subgroup();
      EACH(r, ROWS) {
        if (r >= from && r < below && ROW(r) == j)
          EACH(q, COLS)
            if (q >= s && COL(q) > j && COL(q) < HEIGHT) tile[q][r] = row[ROW_SLOT(COL(q))];
      }
      apply_on_right(tile, vector, *factor, parts + SUBGROUP * DOWN, columns + 3 * PITCH, j, from,
                     s);
#else
      apply_on_both(scratch, tile, vector, *factor, columns + 2 * PITCH, j, from, s);
#endif
    }
  }

  store_tile(tile, DATA_OF(v), member_v, 0, false);
  barrier_subgroup();
  for (int i = LANE; i < member_diagonals.rows; i += SUBGROUP_SIZE) {
    GLOBAL const scalar *x = DATA_OF(v) + at(member_v, i, i);
    GLOBAL real *to = DATA_OF(diagonals) + at(member_diagonals, i, 0);
    to[0] = re_of(*x);
    to[member_diagonals.col_stride] = i + 1 < n ? re_of(x[at(member_v, !SINGULAR, SINGULAR)]) : 0;
  }
}
