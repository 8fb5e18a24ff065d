// The mapping of element-wise kernels. A thread owns up to ITEMS elements, its items, and loads
// them all before it stores any, so that the loads are in flight together. THREADS and ITEMS are
// tuned.
//
// A matrix is cut into strips. 2^shift neighbouring threads take neighbouring rows of a strip, and
// a block takes as many strips as its THREADS allow, from any members. A strip is ITEMS columns
// wide, so that a transposed input still uses whole memory sectors. If the matrix has fewer columns
// than that, a thread's items go `down` one column instead.

#pragma once

#include "matrix.h"

// How the host has cut a batch into strips.
typedef struct {
  i64 rows, cols, members, shift, down, strips_down, strips_across;
} Walk;

// The items of one thread. Item t is element (i + t di, j + t dj) of the member.
typedef struct {
  i64 member, i, j;
  int di, dj, items;
} Share;

FUNCTION Share share_of(const Walk walk, i64 block) {
  const int shift = (int)walk.shift, height = 1 << shift;
  const i64 strip = block * (THREADS >> shift) + (THREAD >> shift);
  const i64 strip_column = strip / walk.strips_down, member = strip_column / walk.strips_across;
  Share share;
  share.member = min64(member, walk.members - 1);
  share.di = walk.down ? height : 0;
  share.dj = !walk.down;
  share.i = (strip - strip_column * walk.strips_down) * (walk.down ? height * ITEMS : height) +
            (THREAD & (height - 1));
  share.j = (strip_column - member * walk.strips_across) * (walk.down ? 1 : ITEMS);
  const i64 remaining =
      walk.down ? (walk.rows - share.i + height - 1) >> shift : walk.cols - share.j;
  share.items = member < walk.members && share.i < walk.rows ? (int)min64(remaining, ITEMS) : 0;
  return share;
}

#define EACH_ITEM(t)                                                                               \
  UNROLL                                                                                           \
  for (int t = 0; t < ITEMS; t++)
// The row and the column of item t, in a function that has a `share`.
#define ROW(t) (share.i + (t)*share.di)
#define COL(t) (share.j + (t)*share.dj)

// LOCATE_ITEMS declares the variables with which ITEM(name, t) is item t of a general operand.
#define LOCATE_ITEMS(type, name)                                                                   \
  GLOBAL type *const name##_first = MEMBER(name, share.member) + at(name, share.i, share.j);       \
  const i64 name##_step = at(name, share.di, share.dj)
#define ITEM(name, t) name##_first[(t)*name##_step]

// Where a thread's items lie in a matrix or a triangle, which may be packed. Bit t of `stored` says
// whether item t is stored.
typedef struct {
  i64 first, step, growth;
  u32 stored;
} Path;

FUNCTION Path path_of(const Layout layout, const Share share) {
  Path path;
  path.first = packed_at(layout, share.i, share.j);
  path.step = packed_at(layout, ROW(1), COL(1)) - path.first;
  path.growth = layout.row_growth * share.di * share.di + layout.col_growth * share.dj;
  path.stored = (1u << share.items) - 1;
  if (!is_general(layout)) {
    // Each item's i - j differs from the last one's by `slope`. Far from the diagonal, only its
    // sign counts.
    const int unit = !!(layout.flags & UNIT), sign = layout.flags & LOWER ? 1 : -1;
    const int first = clamp_to_int(share.i - share.j, -ITEMS * THREADS - 1, ITEMS * THREADS + 1);
    const int slope = share.di - share.dj;
    EACH_ITEM(t) path.stored &= ~((u32)(sign * (first + t * slope) < unit) << t);
  }
  return path;
}

FUNCTION i64 item_offset(const Path path, int t) {
  return path.first + t * path.step + t * (t - 1) / 2 * path.growth;
}

FUNCTION bool is_item_stored(const Path path, int t) { return path.stored >> t & 1; }
