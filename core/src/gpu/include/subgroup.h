// A subgroup: the threads that hold a tile of one small member in registers, as in the fused
// kernels of batches. A block has SUBGROUPS of them, each with a different member.
// gpu/mapping/subgroup.rs derives the sizes from the tuned parameters.
//
// A subgroup is a DOWN x ACROSS grid of threads, and each of its lanes holds ROWS x COLS elements
// as `tile[s][r]`. The elements are dealt out cyclically, like ScaLAPACK's, so that all lanes stay
// busy as a factorization shrinks the matrix.
//
// The DOWN lanes that share columns of the matrix are a thread column, which never spans two warps.
// Where the dialect has warps, a thread column or a small subgroup waits only for itself. Elsewhere
// each barrier is the whole block's, so all its threads must make every call here.

#pragma once

#include "matrix.h"
#include "mixed.h"

#define SUBGROUP_SIZE (DOWN * ACROSS)
#define THREADS (SUBGROUP_SIZE * SUBGROUPS)
#define THREAD_COLUMNS (ACROSS * SUBGROUPS)
#define HEIGHT (DOWN * ROWS)
#define WIDTH (ACROSS * COLS)

// The thread's subgroup in the block, its lane in that, and its thread column in the block.
#define SUBGROUP (SUBGROUPS > 1 ? (int)((u32)THREAD / SUBGROUP_SIZE) : 0)
#define LANE (int)((u32)THREAD % SUBGROUP_SIZE)
#define THREAD_COLUMN (int)((u32)THREAD / DOWN)
// The thread's row and column in the subgroup's grid.
#define TI (int)((u32)THREAD % DOWN)
#define TJ (int)((u32)THREAD / DOWN % ACROSS)
// The row and the column of the tile that the thread holds as `tile[s][r]`.
#define ROW(r) ((r)*DOWN + TI)
#define COL(s) ((s)*ACROSS + TJ)

#ifdef WARP
#define barrier_column() barrier_warp()
#define barrier_subgroup() (SUBGROUP_SIZE <= WARP ? barrier_warp() : barrier_global())
// Whether this thread must go through the work of thread column t, because they share barriers.
#define RUNS_WITH_COLUMN(t) (SUBGROUP_SIZE <= WARP || (u32)LANE / WARP == (u32)(t)*DOWN / WARP)
#else
#define barrier_column() barrier_global()
#define barrier_subgroup() barrier_global()
#define RUNS_WITH_COLUMN(t) true
#endif

// Declares `name`, local memory for `count` columns of the tile, which are PITCH apart. The columns
// of the block's subgroups are interleaved, to avoid bank conflicts.
#define PITCH (HEIGHT * SUBGROUPS)
#define LOCAL_COLUMNS(type, name, count)                                                           \
  SHARED type name##_storage[(count)*PITCH];                                                       \
  LOCAL type *const name = name##_storage + SUBGROUP * DOWN
// The index in such a column of the tile's row i, and that of the thread's row r.
#define ROW_SLOT(i) ((int)((u32)(i) / DOWN * DOWN * SUBGROUPS + (u32)(i) % DOWN))
#define ITEM_SLOT(r) ((r)*DOWN * SUBGROUPS + TI)

// A loop over this thread column's share of DEPTH local columns, for loading them.
#define EACH_STAGED_COLUMN(k)                                                                      \
  EACH(turn, (DEPTH + ACROSS - 1) / ACROSS)                                                        \
    for (int k = COL(turn), is_due = DEPTH % ACROSS == 0 || k < DEPTH; is_due; is_due = 0)

// LOCAL_ROWS declares local memory for two rows of the tile, which steps use in turn. LOCAL_ROW is
// this thread column's part of the row for step j. ROW_PITCH is the smallest number of the form
// `4 k + 2` that is at least COLS.
#define ROW_PITCH (COLS / 4 * 4 + 2 + COLS % 4 / 3 * 4)
#define LOCAL_ROWS(name) SHARED number name[2 * THREAD_COLUMNS * ROW_PITCH] ALIGNED(16)
#define LOCAL_ROW(name, j) (name + ((j & 1) * THREAD_COLUMNS + THREAD_COLUMN) * ROW_PITCH)

// A kernel's parameters after GRID. The launch takes `count` members, so the last block may have
// idle subgroups, which read the last member and store nothing.
#define SUBGROUP_ARGUMENTS const i64 count, MIXED_ARGUMENTS
#define MEMBER_INDEX min64((BLOCK * SUBGROUPS) + SUBGROUP, count - 1)
#define IS_IDLE (SUBGROUPS > 1 && BLOCK * SUBGROUPS + SUBGROUP >= count)

// OPEN_MEMBER declares `member_name`, the layout of the subgroup's member of a matrix, which is
// empty for an idle subgroup. DATA_OF points to that member's first element.
#define OPEN_MEMBER(name)                                                                          \
  const Layout member_##name = empty_if_idle(LAYOUT_OF(name, MEMBER_INDEX), IS_IDLE)
#define DATA_OF(name) (name##_data + member_##name.offset)
// The `rows` or `cols` up to which to loop. Subgroups that share barriers must agree on it.
#define LOOP_BOUND(name, size) ((int)(SUBGROUPS > 1 ? name.size : member_##name.size))

FUNCTION Layout empty_if_idle(Layout layout, bool is_idle) {
  layout.rows = is_idle ? 0 : (int)layout.rows, layout.cols = is_idle ? 0 : (int)layout.cols;
  return layout;
}

// Loads the thread's elements of column j, whose rows are counted from `top`. It loads the rows
// from `from` up to `to`, but none before the thread's row `first`, a constant. All others become
// zero.
FUNCTION void load_column(number x[ROWS], GLOBAL const scalar *data, const Layout a, int top, int j,
                          int from, int to, const int first) {
  EACH(r, ROWS) x[r] = ZERO;
  GLOBAL const scalar *next = data + at(a, top + first * DOWN + TI, j);
  i64 step = DOWN * a.row_stride;
  OPAQUE(step);
  EACH(r, ROWS) {
    if (r < first) continue;
    if (r * DOWN >= from - TI && r * DOWN < to - TI) x[r] = *next;
    next += step;
  }
}

// Stores the elements that `load_column` would load with the same arguments.
FUNCTION void store_column(const number x[ROWS], GLOBAL scalar *data, const Layout a, int top,
                           int j, int from, int to, const int first) {
  GLOBAL scalar *next = data + at(a, top + first * DOWN + TI, j);
  i64 step = DOWN * a.row_stride;
  OPAQUE(step);
  EACH(r, ROWS) {
    if (r < first) continue;
    if (r * DOWN >= from - TI && r * DOWN < to - TI) *next = x[r];
    next += step;
  }
}

// Loads the tile that starts at column `left`, or if `lower`, the lower triangle that starts at
// element (left, left). Elements outside the matrix or the triangle become zero.
FUNCTION void load_tile(number tile[COLS][ROWS], GLOBAL const scalar *data, const Layout a,
                        int left, const bool lower) {
  EACH(s, COLS) {
    const int top = lower ? left : 0, to = left + COL(s) < (int)a.cols ? (int)a.rows - top : 0;
    load_column(tile[s], data, a, top, left + COL(s), lower ? COL(s) : 0, to,
                lower ? s * ACROSS / DOWN : 0);
  }
}

// Stores the elements that `load_tile` would load with the same arguments.
FUNCTION void store_tile(number tile[COLS][ROWS], GLOBAL scalar *data, const Layout a, int left,
                         const bool lower) {
  EACH(s, COLS) {
    const int top = lower ? left : 0, to = left + COL(s) < (int)a.cols ? (int)a.rows - top : 0;
    store_column(tile[s], data, a, top, left + COL(s), lower ? COL(s) : 0, to,
                 lower ? s * ACROSS / DOWN : 0);
  }
}

// Reductions over a thread column, all of whose lanes get the same bits. `column_max` returns the
// largest x, and `column_sums` replaces each of x[from..to] with its sum. Without shuffles they go
// through the local memory `scratch`, which a kernel declares with REDUCTION_SCRATCH.
#ifdef SHUFFLE_XOR
#define REDUCTION_SCRATCH LOCAL number *const scratch = 0
#define EACH_SHUFFLE(mask)                                                                         \
  UNROLL                                                                                           \
  for (int mask = 1; mask < DOWN; mask *= 2)

FUNCTION u32 column_max(LOCAL number *scratch, u32 x) {
#ifdef WARP_MAX
  if (DOWN == WARP) return WARP_MAX(x);
#endif
  EACH_SHUFFLE(mask) {
    const u32 other = FLOAT_BITS(SHUFFLE_XOR(FLOAT_FROM_BITS(x), mask));
    x = other > x ? other : x;
  }
  return x;
}

FUNCTION void column_sums(LOCAL number *scratch, number *x, const int from, const int to) {
  EACH_SHUFFLE(mask)
    EACH(s, to) {
      if (s >= from)
        x[s] = add(x[s], make(SHUFFLE_XOR(re_of(x[s]), mask),
                              COMPLEX ? SHUFFLE_XOR(im_of(x[s]), mask) : 0));
    }
}
#else
#define REDUCTION_SCRATCH SHARED number scratch[THREADS * COLS]

FUNCTION u32 column_max(LOCAL number *scratch, u32 x) {
  LOCAL u32 *all = (LOCAL u32 *)scratch + THREAD_COLUMN * DOWN;
  all[TI] = x;
  barrier_local();
  EACH(h, DOWN) x = all[h] > x ? all[h] : x;
  barrier_local();
  return x;
}

FUNCTION void column_sums(LOCAL number *scratch, number *x, const int from, const int to) {
  EACH(s, to)
    if (s >= from) scratch[s * THREADS + THREAD] = x[s];
  barrier_local();
  EACH(s, to) {
    if (s < from) continue;
    x[s] = ZERO;
    EACH(h, DOWN) x[s] = add(x[s], scratch[s * THREADS + THREAD_COLUMN * DOWN + h]);
  }
  barrier_local();
}
#endif

// The sum of x over the thread column.
FUNCTION number column_sum(LOCAL number *scratch, number x) {
  column_sums(scratch, &x, 0, 1);
  return x;
}

// The largest x in the subgroup, where the lanes of each thread column agree on theirs. `maxima` is
// local memory with an element for each thread column, and serves only one call.
FUNCTION u32 subgroup_max(LOCAL u32 *maxima, u32 x) {
  if (TI == 0) maxima[THREAD_COLUMN] = x;
  barrier_subgroup();
  EACH(t, ACROSS) x = maxima[SUBGROUP * ACROSS + t] > x ? maxima[SUBGROUP * ACROSS + t] : x;
  return x;
}

// The smallest row or column number x in the subgroup, on the conditions of `subgroup_max`.
FUNCTION int subgroup_min(LOCAL u32 *maxima, int x) { return (int)~subgroup_max(maxima, ~(u32)x); }
