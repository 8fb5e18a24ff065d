// Matrices and scalars as kernel arguments, and the small helpers that every kernel uses.
// gpu/arguments.rs writes the host's side of each argument.
//
// Every operand is a batch, whose matrices are called members. A single matrix is a batch of one.

#pragma once

#include "scalar.h"

// GRID is every kernel's first parameter, and BLOCK the number of the running block. The host cuts
// a grid that is too large into several launches, so a launch need not start at block 0.
#define GRID const i64 first_block
#define BLOCK (first_block + BLOCK_IN_LAUNCH)

// The flags of a Layout.
#define LOWER 1         // only the lower triangle is stored
#define UPPER 2         // only the upper triangle is stored
#define UNIT 4          // the diagonal is all ones, and is not stored
#define MIRRORED 8      // the matrix is symmetric or Hermitian, rather than triangular
#define HERMITIAN 16    // the mirror image is conjugated, and the diagonal is real
#define CONJUGATED 32   // the operand stands for the conjugate of what is stored
#define BY_ROWS 64      // neighbours in a row are nearer in memory than neighbours in a column
#define BANDED 128      // only the diagonals from `above` to `below` are stored
#define MIXED_SIZES 256 // the members differ in size: see mixed.h

// Where the elements of a batch lie. Element (i, j) is stored if -above <= i - j <= below, which
// covers triangles and bands. In packed storage each step along one axis is longer than the step
// before it, by that axis's growth. Otherwise both growths are 0.
typedef struct {
  i64 offset, row_stride, col_stride, batch_stride, rows, cols, flags;
  i64 below, above, row_growth, col_growth;
} Layout;

// Declares the three parameters of a matrix: the Layout `name`, `name_data` and `name_table`. The
// offset is in the layout because OpenCL cannot offset a pointer on the host. If the table is not
// null, it has each member's distance in bytes, starting at index `batch_stride`.
#define MATRIX(type, name)                                                                         \
  GLOBAL type *name##_data, GLOBAL const u64 *name##_table, const Layout name
// The index in `name_data` of a member's first element, if an element has so many `bytes`.
#define START_OF(name, member, bytes) start_of(name, name##_table, member, bytes)
// A pointer to a member's first element.
#define MEMBER(name, member) (name##_data + START_OF(name, member, sizeof(*name##_data)))

// COLUMN declares the parameters of one contiguous column, and FIRST_OF points to its first
// element.
#define COLUMN(type, name) GLOBAL type *name##_data, const i64 name##_offset
#define FIRST_OF(name) (name##_data + name##_offset)

FUNCTION i64 start_of(const Layout layout, GLOBAL const u64 *table, i64 member, u32 bytes) {
  if (table) return layout.offset + (i64)(table[layout.batch_stride + member] / bytes);
  return layout.offset + member * layout.batch_stride;
}

// The offset of element (i, j) from the first, in storage that is not packed.
FUNCTION i64 at(const Layout layout, i64 i, i64 j) {
  return i * layout.row_stride + j * layout.col_stride;
}

// The offset of element (i, j) from the first, in any storage.
FUNCTION i64 packed_at(const Layout layout, i64 i, i64 j) {
  const i64 grown = layout.row_growth ? i : j;
  return at(layout, i, j) + (grown * (grown - 1) >> 1) * (layout.row_growth + layout.col_growth);
}

FUNCTION i64 div_ceil(i64 len, i64 tile) { return (len + tile - 1) / tile; }

FUNCTION i64 min64(i64 x, i64 y) { return x < y ? x : y; }

FUNCTION i64 max64(i64 x, i64 y) { return x > y ? x : y; }

FUNCTION int clamp_to_int(i64 x, int low, int high) { return (int)max64(low, min64(x, high)); }

// Whether every element is stored.
FUNCTION bool is_general(const Layout layout) { return !(layout.flags & (LOWER | UPPER | BANDED)); }

// Whether neighbours in a column are nearer in memory than neighbours in a row.
FUNCTION bool runs_down_columns(const Layout layout) { return !(layout.flags & BY_ROWS); }

// Whether (i, j) is on the stored side of the diagonal, or on it.
FUNCTION bool in_triangle(const Layout layout, i64 i, i64 j) {
  return !((layout.flags & LOWER) && i < j) && !((layout.flags & UPPER) && i > j);
}

FUNCTION bool is_stored(const Layout layout, i64 i, i64 j) {
  return i - j <= layout.below && j - i <= layout.above && !(i == j && (layout.flags & UNIT));
}

// The value that a stored element stands for: widened, and conjugated if the operand is.
FUNCTION number value_of(const Layout layout, scalar x) {
  return conjugate_if(layout.flags & CONJUGATED, widen(x));
}

// Loads an element that is known to be stored, from storage that is not packed.
FUNCTION number load(GLOBAL const scalar *data, const Layout layout, i64 i, i64 j) {
  return value_of(layout, data[at(layout, i, j)]);
}

// Loads any element of the matrix that an operand stands for, including the zeros, the unit
// diagonal and the mirrored triangle that are not stored.
FUNCTION number load_structured(GLOBAL const scalar *data, const Layout layout, i64 i, i64 j) {
  const bool stored = is_stored(layout, i, j);
  if (!stored && !((layout.flags & MIRRORED) && is_stored(layout, j, i))) return make(i == j, 0);
  const number x = value_of(layout, data[packed_at(layout, stored ? i : j, stored ? j : i)]);
  if (!(layout.flags & HERMITIAN)) return x;
  return i == j ? make(re_of(x), 0) : stored ? x : conjugate(x);
}

// A scalar such as alpha. If `parts` is 0 it is (re, im), from the host. Otherwise each member has
// one on the device, made of 1 or 2 reals.
typedef struct {
  i64 offset, batch_stride, parts, conjugated;
  real re, im;
} Coefficient;

// COEFFICIENT declares the parameters of such a scalar, and VALUE reads a member's.
#define COEFFICIENT(name) GLOBAL const real *name##_data, const Coefficient name##_place
#define VALUE(name, member) coefficient(name##_data, name##_place, member)

FUNCTION number coefficient(GLOBAL const real *data, const Coefficient place, i64 member) {
  if (place.parts == 0) return make(place.re, place.im);
  data += place.offset + member * place.batch_stride;
  const real im = place.parts == 2 ? data[1] : 0;
  return make(data[0], place.conjugated ? -im : im);
}

// The values of a status that name no pivot, which factorization/op/status.rs explains.
#define NOT_FINITE 0xffffffffu
#define NOT_CONVERGED 0xfffffffeu
#define IN_DOUBT 0xfffffffcu
#define INVALID_PIVOT 0xfffffffbu
#define NOT_REAL 0xfffffffau

// Records a failure at `pivot` in a member's status, as LAPACK's info, unless it has an earlier
// one.
FUNCTION void report_pivot(GLOBAL u32 *status, i64 pivot) {
  if (*status == 0) *status = (u32)pivot + 1;
}

// alpha sum + beta old, which gemm stores for a `sum` of `k` products. `old` is the element of C,
// and must be zero if beta is. `real_only` is for the diagonal of a Hermitian C.
FUNCTION number gemm_epilogue(number alpha, number sum, i64 k, number beta, number old,
                              bool real_only) {
  number x = mul(beta, real_only ? make(re_of(old), 0) : old);
  if (k > 0) x = mul_add(alpha, sum, x);
  return real_only ? make(re_of(x), 0) : x;
}

// A loop from 0 to a constant `count`, unrolled so that the arrays it indexes stay in registers.
#define EACH(index, count)                                                                         \
  UNROLL_ON_GPU                                                                                    \
  for (int index = 0; index < (count); index++)
