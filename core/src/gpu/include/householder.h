// Householder reflectors on the tile of a subgroup: making one (larfg), applying one (larf), and
// applying many that are stored (orm2r).
//
// A vector's head is its first element, which is one, and its tail is the rest. Two constants spare
// the tests of most rows: a thread's rows before `from` are known to lie above the head, and those
// from `below` on to lie under it.

#pragma once

#include "float_bits.h"
#include "larfg.h"
#include "subgroup.h"

#define IS_HEAD(r) (r < below && ROW(r) == head)
#define IS_TAIL(r) (r >= below || ROW(r) > head)

// Makes the reflector of a thread column's x from row `head` down, and returns tau. If the thread
// column `keeps` it, x gets beta and the tail, and the local column `to` gets the whole vector.
// `heads` is local memory with an element for each thread column.
FUNCTION number make_reflector(LOCAL number *scratch, LOCAL number *heads, number x[ROWS], int head,
                               const int from, const int below, bool keeps, LOCAL number *to) {
  u32 exponent = 0;
  EACH(r, ROWS) {
    if (r < from) continue;
    const u32 of_row = IS_HEAD(r) || IS_TAIL(r) ? exponent_of(x[r]) : 0;
    exponent = of_row > exponent ? of_row : exponent;
    if (IS_HEAD(r)) heads[THREAD_COLUMN] = x[r];
  }
  barrier_column();
  const number alpha = heads[THREAD_COLUMN];
  exponent = column_max(scratch, exponent);
  const real scale = power_of(exponent, true);
  number tail[ROWS], tau, factor;
  real squares[2] = {0, 0};
  EACH(r, ROWS) {
    if (r < from) continue;
    tail[r] = ZERO;
    if (IS_TAIL(r)) tail[r] = times(scale, x[r]);
    squares[r % 2] += square(tail[r]);
  }
  const real sum = re_of(column_sum(scratch, make(squares[0] + squares[1], 0)));
  const real beta = larfg(times(scale, alpha), sum, &tau, &factor) * power_of(exponent, false);
  if (keeps) {
    EACH(r, ROWS) {
      if (r < from) continue;
      number element = mul(factor, tail[r]);
      if (IS_TAIL(r)) x[r] = element;
      if (IS_HEAD(r)) x[r] = make(beta, 0), element = ONE;
      to[ITEM_SLOT(r)] = element;
    }
  }
  return tau;
}

// The sums that apply a reflector reach twice the norm of a column, so an element needs this factor
// between it and overflow.
#define HEADROOM 1024
#define LARGEST_SAFE_EXPONENT (2 * BIAS - 10)

// Scales down the columns of a tile that lack the HEADROOM. The tile has just been loaded from
// column `left` on. `shrunk` gets a bit for each such column, in a word for each thread column. It
// is in local memory to spare the registers.
FUNCTION void shrink_columns(LOCAL number *scratch, LOCAL u64 *shrunk, number tile[COLS][ROWS],
                             GLOBAL const scalar *data, const Layout a, int left) {
  u32 largest = 0;
  EACH(s, COLS)
    EACH(r, ROWS) {
      const u32 exponent = exponent_of(tile[s][r]);
      largest = exponent > largest ? exponent : largest;
    }
  u64 bits = 0;
  if (column_max(scratch, largest) > LARGEST_SAFE_EXPONENT) {
    // Each thread reads whole columns, since no barrier may be under a condition.
#pragma unroll 1
    for (int s = 0; s < COLS && left + COL(s) < a.cols; s++) {
#pragma unroll 1
      for (int i = 0; i < a.rows; i++)
        bits |= (u64)(exponent_of(data[at(a, i, left + COL(s))]) > LARGEST_SAFE_EXPONENT) << s;
    }
    EACH(s, COLS)
      EACH(r, ROWS) tile[s][r] = times(bits >> s & 1 ? 1.0f / HEADROOM : 1, tile[s][r]);
  }
  if (TI == 0) shrunk[THREAD_COLUMN] = bits;
}

// Undoes `shrink_columns` in global memory, once this thread has stored its part of the tile that
// starts at column `left`. Only the rows down to subdiagonal `below` are scaled. A barrier must
// come between the two calls.
FUNCTION void restore_columns(LOCAL const u64 *shrunk, GLOBAL scalar *data, const Layout a,
                              int left, int below) {
  const u64 bits = shrunk[THREAD_COLUMN];
#pragma unroll 1
  for (int s = 0; s < (bits ? COLS : 0); s++) {
    const int j = left + COL(s);
    const int end = bits >> s & 1 && j < a.cols ? (int)min64(a.rows, (i64)j + below + 1) : 0;
#pragma unroll 1
    for (int i = TI; i < end; i += DOWN) data[at(a, i, j)] = times(HEADROOM, data[at(a, i, j)]);
  }
}

// w = v^H C, where C is the tile's columns from the thread's column s on.
FUNCTION void multiply_columns(LOCAL number *scratch, number tile[COLS][ROWS], const number v[ROWS],
                               const int from, const int s, number w[COLS]) {
  EACH(u, COLS) {
    w[u] = ZERO;
    EACH(r, ROWS)
      if (u >= s && r >= from) w[u] = mul_add(conjugate(v[r]), tile[u][r], w[u]);
  }
  column_sums(scratch, w, s, COLS);
}

// C -= tau v v^H C, where C is the tile's columns after column s ACROSS + t.
FUNCTION void apply_reflector(LOCAL number *scratch, number tile[COLS][ROWS],
                              LOCAL const number *vector, number tau, const int from, const int s,
                              int t) {
  number v[ROWS], w[COLS];
  EACH(r, ROWS)
    if (r >= from) v[r] = vector[ITEM_SLOT(r)];
  multiply_columns(scratch, tile, v, from, s + (ACROSS == 1 && t == 0), w);
  EACH(u, COLS) {
    if (u < s || (u == s && TJ <= t)) continue;
    const number weight = mul(tau, w[u]);
    EACH(r, ROWS)
      if (r >= from) tile[u][r] = mul_sub(v[r], weight, tile[u][r]);
  }
}

// Multiplies a tile by the product of the first `count` reflectors in global memory, or by its
// adjoint. The head of vector k is in row k + shift. The subgroup's member has only `member_count`
// of them, and the rest are skipped. `columns` is DEPTH local columns, and `taus` has DEPTH
// elements for each subgroup.
FUNCTION void apply_stored(LOCAL number *scratch, LOCAL number *columns, LOCAL number *taus,
                           number tile[COLS][ROWS], GLOBAL const scalar *vectors, const Layout v,
                           GLOBAL const scalar *factors, const Layout tau, int count,
                           int member_count, int shift, bool adjoint) {
  const int chunks = (count + DEPTH - 1) / DEPTH, quarter = (ROWS + 3) / 4;
  for (int chunk = 0; chunk < chunks; chunk++) {
    const int done = (adjoint ? chunk : chunks - 1 - chunk) * DEPTH;
    const int len = (int)min64(count - done, DEPTH);
    barrier_subgroup();
    EACH_STAGED_COLUMN(k) {
      number x[ROWS];
      const int j = done + k, head = j + shift;
      load_column(x, vectors, v, 0, j, head + 1, j < member_count ? v.rows : 0, 0);
      EACH(r, ROWS) columns[k * PITCH + ITEM_SLOT(r)] = ROW(r) == head ? ONE : value_of(v, x[r]);
    }
    for (int k = LANE; k < DEPTH; k += SUBGROUP_SIZE) {
      number x = ZERO;
      if (done + k < member_count) x = conjugate_if(adjoint, load(factors, tau, done + k, 0));
      taus[k * SUBGROUPS + SUBGROUP] = x;
    }
    barrier_subgroup();
    // Only one quarter's loop runs. Each is a copy of the code that skips the rows above that
    // quarter.
    EACH(part, (ROWS + quarter - 1) / quarter) {
      for (int turn = 0; turn < (part == done / (quarter * DOWN) ? len : 0); turn++) {
        const int k = adjoint ? turn : len - 1 - turn;
        apply_reflector(scratch, tile, columns + k * PITCH, taus[k * SUBGROUPS + SUBGROUP],
                        part * quarter, 0, -1);
      }
    }
  }
  barrier_subgroup();
}
