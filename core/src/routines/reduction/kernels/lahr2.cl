// Lahr2: a panel of the Hessenberg reduction, of up to WIDTH columns.
//
// Each block owns a run of rows, so the product A v, which takes most of the time, needs nothing
// from the others but v. A column takes two sums over all rows, and so two steps. The blocks leave
// their parts of each sum in scratch, and wait for each other as a block group between steps. Where
// they cannot, each step is instead a launch, with `step_blocks` blocks for each member.
//
//   even step 2 j      ends column j - 1, with its v, y and t; starts b = a - Y V^H and w = V^H b
//   odd step 2 j + 1   b -= V T^H w; starts the norm of b, and its products with V
//
// In a sum along rows, `down` threads have neighbouring rows and the others share the columns out.
// In a sum down columns, WIDTH threads have a column each. THREADS is tuned.

#include "block_group.h"
#include "larfg.h"

#define WIDTH 32
#define LANES (THREADS / WIDTH)
// A block's parts of the sums: one for each column, and then the SCALE that it gave its rows of b.
#define PARTS (WIDTH + 1)
#define SCALE WIDTH

// The sum of x over the threads that are a multiple of `apart` from each other. Only the first
// `apart` threads get it.
FUNCTION number sum_lanes(LOCAL number *terms, number x, int apart) {
  barrier_local();
  terms[THREAD] = x;
  barrier_local();
  // Two rounds keep each short when there are many lanes.
  const int middle = min(THREADS, 8 * apart);
  for (int e = THREAD + middle; e < (THREAD < middle ? THREADS : 0); e += middle)
    x = add(x, terms[e]);
  if (THREAD < middle) terms[THREAD] = x;
  barrier_local();
  for (int e = THREAD + apart; e < (THREAD < apart ? middle : 0); e += apart) x = add(x, terms[e]);
  return x;
}

// A loop over the block's rows, `down` at a time. Its last turn may pass the `end`.
#define EACH_ROW(i) for (i64 i = first + THREAD % down; i - THREAD % down < end; i += down)
#define OF(name, i, j) of_##name[at(name, i, j)]

KERNEL(THREADS)
void tessal_lahr2(GRID, MATRIX(scalar, a), MATRIX(scalar, tau), MATRIX(scalar, v),
                  MATRIX(scalar, t), MATRIX(scalar, y), const i64 run, const i64 rows_down,
                  const i64 members, const i64 step_blocks, BLOCK_GROUP_ARGUMENTS) {
  SHARED number terms[THREADS], sums[WIDTH];
  SHARED real values[THREADS];

  JOIN_BLOCK_GROUP(group);
  const i64 m = a.rows, width = tau.rows, blocks = step_blocks ? step_blocks : group.size;
  const i64 member = step_blocks ? BLOCK / step_blocks % members : group.member;
  const i64 block = step_blocks ? BLOCK % step_blocks : group.block;
  const int first_step = step_blocks ? (int)(BLOCK / step_blocks / members) : 0;
  const int end_step = step_blocks ? first_step + 1 : 2 * (int)width + 1;
  const i64 first = min64(block * run, m), end = min64(first + run, m);
  const int down = (int)rows_down, lane = THREAD / down, lanes = THREADS / down;
  const int col = THREAD % WIDTH, col_lane = THREAD / WIDTH;
  GLOBAL scalar *of_a = MEMBER(a, member), *of_v = MEMBER(v, member);
  GLOBAL scalar *of_t = MEMBER(t, member), *of_y = MEMBER(y, member);
  GLOBAL number *b =
      (GLOBAL number *)(group.size > 1 ? AFTER_MAILBOXES(group, members) : mailboxes) +
      member * (m + 2 * blocks * PARTS);
  GLOBAL number *of_w = b + m, *of_norm = of_w + blocks * PARTS;

  for (int step = first_step; step < end_step; step++) {
    const int j = step / 2, p = j - 1;
    if (step % 2 == 0 && j > 0) {
      // The smallest scale is that of the largest elements. Sum p is that of the squares.
      real scale = -LARGEST_REAL;
      for (i64 k = THREAD; k < blocks; k += THREADS)
        scale = fmax(scale, -re_of(of_norm[k * PARTS + SCALE]));
      scale = -block_reduce(values, scale, false, THREAD, THREADS, 1);
      number sum = ZERO;
      for (i64 k = col_lane; k < (col <= p ? blocks : 0); k += LANES) {
        const real ratio = scale / re_of(of_norm[k * PARTS + SCALE]);
        sum = add(sum, times(ratio, times(col == p ? ratio : 1, of_norm[k * PARTS + col])));
      }
      sum = sum_lanes(terms, sum, WIDTH);
      if (THREAD == p) values[0] = re_of(sum);
      barrier_local();
      number new_tau, factor;
      const real beta = larfg(times(scale, b[p]), values[0], &new_tau, &factor) / scale;
      // x = V^H v
      if (THREAD < p) sums[THREAD] = mul_add(factor, sum, conjugate(OF(v, p, THREAD)));
      barrier_local();

      // y = tau (A v - Y x)
      EACH_ROW(i) {
        number parts[4] = {ZERO, ZERO, ZERO, ZERO}, taken = ZERO;
        const i64 cols = i < end ? m : 0;
        GLOBAL const scalar *row = of_a + at(a, i, 1);
        for (i64 k = j + lane; k < cols; k += 8 * lanes) {
          number elements[8];
          EACH(e, 8) elements[e] = row[min64(k + e * lanes, m - 1) * a.col_stride];
          EACH(e, 8) {
            const number term = mul(factor, times(scale, b[min64(k + e * lanes, m - 1)]));
            if (k + e * lanes < m) parts[e % 4] = mul_add(elements[e], term, parts[e % 4]);
          }
        }
        for (int c = lane; c < (i < end ? p : 0); c += lanes) {
          parts[0] = mul_sub(OF(y, i, c), sums[c], parts[0]);
          taken = mul_add(OF(y, i, c), conjugate(OF(v, p, c)), taken);
        }
        sum = sum_lanes(terms, add(add(parts[0], parts[1]), add(parts[2], parts[3])), down);
        taken = sum_lanes(terms, taken, down);
        if (lane == 0 && i < end) {
          const number next = OF(a, i, j), new_y = mul(new_tau, add(sum, next));
          number element = mul(factor, times(scale, b[i])), kept = element;
          if (i <= p) element = make(i == p, 0), kept = b[i];
          if (i == p) kept = make(beta, 0);
          OF(y, i, p) = new_y, OF(v, i, p) = element, OF(a, i, p) = kept;
          if (j < width) OF(a, i, j) = add(next, negate(add(taken, new_y)));
        }
      }

      // t = -tau T x
      sum = ZERO;
      for (int c = col + col_lane; c < (block == 0 ? p : 0); c += LANES)
        sum = mul_sub(OF(t, col, c), sums[c], sum);
      sum = sum_lanes(terms, sum, WIDTH);
      if (block == 0 && THREAD < width)
        OF(t, THREAD, p) = mul(new_tau, add(sum, make(THREAD == p, 0)));
      if (block == 0 && THREAD == 0) MEMBER(tau, member)[at(tau, p, 0)] = new_tau;
      barrier_global();
      sum = ZERO;
      for (i64 i = first + col_lane; i < (col < j ? end : 0); i += LANES)
        sum = mul_add(conjugate(OF(v, i, col)), OF(a, i, j), sum);
      sum = sum_lanes(terms, sum, WIDTH);
      if (THREAD < j) of_w[block * PARTS + THREAD] = sum;
    }

    if (step % 2 == 1) {
      number sum = ZERO;
      for (i64 k = col_lane; k < (col < j ? blocks : 0); k += LANES)
        sum = add(sum, of_w[k * PARTS + col]);
      sum = sum_lanes(terms, sum, WIDTH);
      if (THREAD < WIDTH) sums[THREAD] = sum;
      barrier_local();
      sum = ZERO;
      for (int r = col_lane; r <= (col < j ? col : -1); r += LANES)
        sum = mul_add(conjugate(OF(t, r, col)), sums[r], sum);
      sum = sum_lanes(terms, sum, WIDTH);
      if (THREAD < WIDTH) sums[THREAD] = sum;
      barrier_local();

      real size = 0;
      EACH_ROW(i) {
        sum = ZERO;
        if (lane == 0 && i < end) sum = OF(a, i, j);
        for (int c = lane; c < (i < end ? j : 0); c += lanes)
          sum = mul_sub(OF(v, i, c), sums[c], sum);
        sum = sum_lanes(terms, sum, down);
        if (lane == 0 && i < end) b[i] = sum, size = max_or_nan(size, i < j ? 0 : abs1(sum));
      }
      barrier_global();
      const real scale = scale_for_squares(block_reduce(values, size, false, THREAD, THREADS, 1));
      sum = ZERO;
      for (i64 i = max64(first, j + 1) + col_lane; i < (col <= j ? end : 0); i += LANES) {
        const number element = times(scale, b[i]);
        number other = element;
        if (col < j) other = OF(v, i, col);
        sum = mul_add(conjugate(other), element, sum);
      }
      sum = sum_lanes(terms, sum, WIDTH);
      if (THREAD <= j) of_norm[block * PARTS + THREAD] = sum;
      if (THREAD == 0) of_norm[block * PARTS + SCALE] = make(scale, 0);
    }
    group_barrier(&group);
  }
}
