// What the kernels for CPUs share: vectors of WIDTH reals, and the stored part of a column.
//
// A block of these kernels is one thread, which the OpenCL driver runs as a plain function on one
// core. They spell a multiply-add as x * y + z, since `fma` is emulated where the CPU has none.

#pragma once

#include "matrix.h"

#define JOINED(name, width) name##width
#define WITH_WIDTH(name, width) JOINED(name, width)

#if REAL_BYTES == 8
typedef WITH_WIDTH(double, WIDTH) reals;
#else
typedef WITH_WIDTH(float, WIDTH) reals;
#endif

// These loads and stores need no more alignment than a real has.
#define LOAD_REALS(address) WITH_WIDTH(vload, WIDTH)(0, address)
#define STORE_REALS(address, x) WITH_WIDTH(vstore, WIDTH)(x, 0, address)

// ROLLED is for a loop that is seldom hot, or that has work enough in each turn. Unrolling it would
// only slow the build.
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")

typedef struct {
  int first, end;
} Span;

// Which of the `rows` rows from i0 on are stored in column j, counting from i0.
FUNCTION Span stored_rows(const Layout a, i64 i0, int rows, i64 j) {
  const int unit = !!(a.flags & UNIT);
  const i64 first = a.flags & LOWER ? j + unit : j - a.above;
  const i64 last = a.flags & UPPER ? j - unit : j + a.below;
  Span span;
  span.first = clamp_to_int(first - i0, 0, rows), span.end = clamp_to_int(last + 1 - i0, 0, rows);
  return span;
}

// Copies `len` elements of a vector, from element i0 on.
FUNCTION void copy_piece(number *to, GLOBAL const scalar *data, const Layout x, i64 i0, int len) {
  ROLLED
  for (int i = 0; i < len; i++) to[i] = load(data, x, i0 + i, 0);
}
