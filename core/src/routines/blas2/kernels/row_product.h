// The product of one row of a matrix, in any storage, with a vector. The kernels of gemv, symv and
// trsv share it. PACKED says whether the matrix may be in packed storage.

#pragma once

#include "lines.h"

// Loads an element of the matrix. It is needed only once, and so need not stay in the caches.
FUNCTION number load_once(GLOBAL const scalar *address, const Layout a) {
#if COMPLEX
  return value_of(a, *address);
#else
  return widen(READ_ONCE(address));
#endif
}

// The layout in which the stored triangle of a symmetric or Hermitian matrix is the other triangle.
FUNCTION Layout mirror_of(const Layout a) {
  Layout mirror = a;
  mirror.row_stride = a.col_stride, mirror.col_stride = a.row_stride;
  mirror.row_growth = a.col_growth, mirror.col_growth = a.row_growth;
  mirror.below = a.above, mirror.above = a.below;
  mirror.flags ^= LOWER | UPPER | (a.flags & HERMITIAN ? CONJUGATED : 0);
  return mirror;
}

// The first stored column of row i, and the column after the last. A triangle's diagonal is left
// out.
FUNCTION i64 first_column(const Layout a, i64 i) {
  return a.flags & UPPER ? i + 1 : max64(i - a.below, 0);
}
FUNCTION i64 end_column(const Layout a, i64 i) {
  return min64(a.flags & LOWER ? i : i + a.above + 1, a.cols);
}

// A thread's position in a row and in the vector, and its steps to the next elements. In packed
// storage the step in the row lengthens by `growth` each time.
typedef struct {
  GLOBAL const scalar *matrix, *vector;
  i64 step, growth, x_step;
} Cursor;

// Adds the next ITEMS products to `sum`, with their loads in flight together. Unless the run is
// `whole`, item t counts only if `skipped <= t threads < left`.
FUNCTION number add_items(number sum, Cursor *cursor, const Layout a, const Layout x, bool whole,
                          int threads, int skipped, int left) {
  number u[ITEMS];
  UNROLL
  for (int t = 0; t < ITEMS; t++) {
    OPAQUE(cursor->step);
    u[t] = whole || (t * threads >= skipped && t * threads < left) ? load_once(cursor->matrix, a)
                                                                   : ZERO;
    cursor->matrix += cursor->step, cursor->step += PACKED ? cursor->growth : 0;
  }
  UNROLL
  for (int t = 0; t < ITEMS; t++) {
    OPAQUE(cursor->x_step);
    if (whole || (t * threads >= skipped && t * threads < left))
      sum = mul_add(u[t], value_of(x, *cursor->vector), sum);
    cursor->vector += cursor->x_step;
  }
  return sum;
}

// Adds A(i, j) x(j) to `sum`, for each j = from, from + threads, ... that is in first..end.
FUNCTION number add_row(number sum, GLOBAL const scalar *matrix, const Layout a,
                        GLOBAL const scalar *vector, const Layout x, i64 i, i64 from, int threads,
                        i64 first, i64 end) {
  Cursor cursor;
  cursor.matrix = matrix + (PACKED ? packed_at(a, i, from) : at(a, i, from)),
  cursor.vector = vector + at(x, from, 0);
  cursor.growth = PACKED ? a.col_growth * threads * threads : 0, cursor.x_step = at(x, threads, 0);
  cursor.step = at(a, 0, threads) +
                (PACKED ? a.col_growth * (from * threads + threads * (threads - 1) / 2) : 0);
  int skipped = (int)max64(first - from, 0);
#pragma unroll 1
  for (i64 left = end - from; left > 0; left -= ITEMS * threads) {
    if (skipped == 0 && left > (ITEMS - 1) * threads) {
      sum = add_items(sum, &cursor, a, x, true, threads, 0, 0);
    } else {
      sum =
          add_items(sum, &cursor, a, x, false, threads, skipped, (int)min64(left, ITEMS * threads));
      skipped = skipped > ITEMS * threads ? skipped - ITEMS * threads : 0;
    }
  }
  return sum;
}

// This thread's share of the sum of a row's parts first..end, which are `stride` apart.
FUNCTION number add_parts(GLOBAL const number *parts, i64 stride, i64 first, i64 end,
                          const Role role) {
  number total = ZERO, sum = ZERO;
  for (i64 start = first + role.thread; start < end; start += PARTS_PER_CARRY * role.threads) {
    const i64 stop = min64(start + PARTS_PER_CARRY * role.threads, end);
#pragma unroll 8
    for (i64 part = start; part < stop; part += role.threads) sum = add(sum, parts[part * stride]);
    if (stop < end) carry(&total, &sum);
  }
  return add(total, sum);
}

// What the thread that finishes row i needs beside the sum: the old y(i), a triangle's diagonal
// element, and its `partner` x(i). These are loaded before the sum starts, so that they cost no
// wait.
typedef struct {
  number alpha, beta;
  scalar old, diagonal, partner;
} RowEpilogue;

FUNCTION void load_epilogue(RowEpilogue *epilogue, bool finishes, i64 i, number alpha,
                            GLOBAL const scalar *matrix, const Layout a,
                            GLOBAL const scalar *vector, const Layout x, number beta,
                            GLOBAL const scalar *y_i) {
  const bool has_diagonal =
      finishes && !equals(alpha, 0) && (a.flags & (LOWER | UPPER)) && i < a.cols;
  epilogue->alpha = alpha, epilogue->beta = beta;
  epilogue->old = finishes && !equals(beta, 0) ? *y_i : narrow(ZERO);
  epilogue->diagonal = has_diagonal && !(a.flags & UNIT) ? matrix[packed_at(a, i, i)] : narrow(ONE);
  epilogue->partner = has_diagonal ? vector[at(x, i, 0)] : narrow(ZERO);
}

// y(i) = alpha (A x)(i) + beta y(i), from the `sum` that leaves out a triangle's diagonal.
FUNCTION void finish_row(number sum, const RowEpilogue epilogue, const Layout a, const Layout x,
                         GLOBAL scalar *y_i) {
  const number stored = value_of(a, epilogue.diagonal);
  const number old = scaled(epilogue.beta, widen(epilogue.old));
  sum = add(sum, scaled(a.flags & HERMITIAN ? make(re_of(stored), 0) : stored,
                        value_of(x, epilogue.partner)));
  if (!equals(epilogue.alpha, 0))
    *y_i = narrow(add(scaled(epilogue.alpha, sum), old));
  else if (!equals(epilogue.beta, 1))
    *y_i = narrow(old);
}
