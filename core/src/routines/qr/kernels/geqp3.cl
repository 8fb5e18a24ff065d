// Geqp3: steps of QR with column pivoting, as in LAPACK's laqp2, on a matrix of any size in global
// memory. The norms are summed anew in each step, rather than downdated.
//
// A block group owns a member. In each step its first block chooses the pivot and makes the
// reflector. Then all its blocks apply that and sum the new norms, with 2^shift threads on each
// column. THREADS is tuned.
//
// Where blocks cannot wait for each other, a large matrix takes two launches for each step: one
// block for each member makes the reflector, and then `step_blocks` for each member apply it. A
// block with no part in a phase runs it over nothing, so that no barrier is under a condition.

#include "block_group.h"
#include "larfg.h"

// The loads that a thread has in flight.
#define ITEMS 4
// Whether a thread carries its sum into a total after this turn of a loop, to keep a long sum's
// digits.
#define CARRIES(turn) ((turn) % 128 == 127)
#define EACH_ITEM(e)                                                                               \
  UNROLL                                                                                           \
  for (int e = 0; e < ITEMS; e++)

KERNEL(THREADS)
void tessal_geqp3(GRID, MATRIX(scalar, a), MATRIX(scalar, tau), MATRIX(u32, pivots),
                  MATRIX(real, norms), const i64 first, const i64 done, const i64 fixed,
                  const i64 shift, const i64 members, const i64 step_blocks,
                  BLOCK_GROUP_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  JOIN_BLOCK_GROUP(group);
  const bool is_second_pass = step_blocks > 0 && BLOCK >= members;
  const bool leads = group.block == 0 && !is_second_pass;
  const bool updates = step_blocks == 0 || is_second_pass;
  const i64 member = is_second_pass ? (BLOCK - members) / step_blocks : group.member;
  const i64 block = is_second_pass ? (BLOCK - members) % step_blocks : group.block;
  const i64 blocks = is_second_pass ? step_blocks : group.size;

  const bool down = runs_down_columns(a);
  const int column_threads = 1 << shift, across = THREADS >> shift, step = down ? 1 : across;
  const int thread = THREAD / step % column_threads;
  const int col_in_block = down ? THREAD / column_threads : THREAD % across;

  GLOBAL scalar *x = MEMBER(a, member), *taus = MEMBER(tau, member);
  GLOBAL real *norm = MEMBER(norms, member);
  for (i64 j = done; j < done + tau.rows; j++) {
    const i64 candidates_end = !leads ? 0 : j < fixed ? j + 1 : a.cols, rows = leads ? a.rows : 0;
    real largest = -1;
    i64 pivot = j;
    for (i64 col = j + THREAD; col < candidates_end; col += THREADS) {
      const real size = norm[at(norms, col, 0)];
      pivot = beats(size, largest) ? col : pivot;
      largest = beats(size, largest) ? size : largest;
    }
    block_largest(values, positions, &largest, &pivot);

    const real scale = scale_for_squares(fabs(largest));
    real squares = 0, all_squares = 0;
    for (i64 i = THREAD; i < rows; i += THREADS) {
      const number taken = x[at(a, i, pivot)];
      x[at(a, i, pivot)] = x[at(a, i, j)];
      x[at(a, i, j)] = taken;
      squares += i > j ? square(times(scale, taken)) : 0;
      if (CARRIES((u64)i / THREADS)) carry_real(&all_squares, &squares);
    }
    barrier_global();
    squares = block_reduce(values, all_squares + squares, true, THREAD, THREADS, 1);
    number tau_j = ZERO, factor = ZERO;
    real beta = 0;
    if (leads) beta = larfg(times(scale, x[at(a, j, j)]), squares, &tau_j, &factor);
    barrier_global();
    for (i64 i = j + 1 + THREAD; i < rows; i += THREADS)
      x[at(a, i, j)] = mul(factor, times(scale, x[at(a, i, j)]));
    if (leads && THREAD == 0) {
      x[at(a, j, j)] = make(beta * (1 / scale), 0);
      taus[at(tau, j - done, 0)] = tau_j;
      MEMBER(pivots, member)[at(pivots, j - done, 0)] = (u32)(first + pivot);
      norm[at(norms, pivot, 0)] = norm[at(norms, j, 0)];
    }
    group_barrier(&group);

    tau_j = taus[at(tau, j - done, 0)];
    for (i64 left = j + 1 + block * across; left < (updates ? a.cols : 0);
         left += blocks * across) {
      const bool has_column = left + col_in_block < a.cols;
      const i64 col = has_column ? left + col_in_block : j, end = has_column ? a.rows : 0;
      number sum = ZERO, total = ZERO;
      if (has_column && thread == 0) sum = x[at(a, j, col)];
      for (i64 top = j + 1 + thread; top < end; top += ITEMS * column_threads) {
        EACH_ITEM(e) {
          const i64 i = min64(top + e * column_threads, end - 1);
          const number next = mul_add(conjugate(x[at(a, i, j)]), x[at(a, i, col)], sum);
          if (top + e * column_threads < end) sum = next;
        }
        if (CARRIES((u64)(top >> shift) / ITEMS)) carry(&total, &sum);
      }
      const real old = has_column ? norm[at(norms, col, 0)] : 0;
      barrier_global();
      const number weight =
          mul(conjugate(tau_j), block_sum(values, add(total, sum), thread, column_threads, step));

      // The squares are relative to the old norm. One that underflows still counts for something,
      // so that the new norm is never too small to scale by.
      const real old_scale = scale_for_inverse(make(old, 0));
      const real inverse = old == 0 ? 0 : 1 / (old_scale * old);
      real shares = 0, all_shares = 0;
      for (i64 top = j + 1 + thread; top < end; top += ITEMS * column_threads) {
        number next[ITEMS];
        EACH_ITEM(e) {
          next[e] = ZERO;
          if (top + e * column_threads < end)
            next[e] = mul_sub(x[at(a, top + e * column_threads, j)], weight,
                              x[at(a, top + e * column_threads, col)]);
        }
        EACH_ITEM(e) {
          if (top + e * column_threads < end) x[at(a, top + e * column_threads, col)] = next[e];
          shares += square(times(inverse, times(old_scale, next[e]))) +
                    (equals(next[e], 0) ? 0 : SAFE_MIN);
        }
        if (CARRIES((u64)(top >> shift) / ITEMS)) carry_real(&all_shares, &shares);
      }
      shares = block_reduce(values, all_shares + shares, true, thread, column_threads, step);
      if (has_column && thread == 0) {
        x[at(a, j, col)] = add(x[at(a, j, col)], negate(weight));
        norm[at(norms, col, 0)] = old * sqrt(shares);
      }
    }
    group_barrier(&group);
  }
}
