// Operands as kernel arguments. `Plan` in src/gpu/plan.rs writes the host's side of each.

// Every kernel's first argument. A grid that is too large for one launch is cut into several.
#define GRID const i64 first_block
#define BLOCK (first_block + BLOCK_IN_LAUNCH)

#define LOWER 1
#define UPPER 2
#define UNIT 4
#define MIRRORED 8
#define HERMITIAN 16
#define CONJUGATED 32
#define BY_ROWS 64
#define BANDED 128
#define SIZED 256

// Element (i, j) has a place if -above <= i - j <= below, which covers triangles and bands. In
// packed storage each step along one axis is longer than the last, by its growth.
typedef struct {
  i64 offset, row_stride, col_stride, batch_stride, rows, cols, flags;
  i64 below, above, row_growth, col_growth;
} Layout;

// Declares `name`, a Layout, and `name_data`. OpenCL cannot offset a pointer on the host. Unless
// `name_table` is null, it has each member's distance in bytes, from index `batch_stride` on.
#define MATRIX(type, name)                                                                         \
  GLOBAL type *name##_data, GLOBAL const u64 *name##_table, const Layout name
// The index of the first element of a member, if elements have `bytes`.
#define START_OF(name, member, bytes) start_of(name, name##_table, member, bytes)
// The first element of a member.
#define MEMBER(name, member) (name##_data + START_OF(name, member, sizeof(*name##_data)))

// One contiguous column, and its first element.
#define COLUMN(type, name) GLOBAL type *name##_data, const i64 name##_offset
#define FIRST_OF(name) (name##_data + name##_offset)

FUNCTION i64 start_of(const Layout layout, GLOBAL const u64 *table, i64 member, u32 bytes) {
  if (table) return layout.offset + (i64)(table[layout.batch_stride + member] / bytes);
  return layout.offset + member * layout.batch_stride;
}

// The distance of an element from the first, in what is not packed.
FUNCTION i64 at(const Layout layout, i64 i, i64 j) {
  return i * layout.row_stride + j * layout.col_stride;
}

// The same in any storage.
FUNCTION i64 place(const Layout layout, i64 i, i64 j) {
  const i64 grown = layout.row_growth ? i : j;
  return at(layout, i, j) + (grown * (grown - 1) >> 1) * (layout.row_growth + layout.col_growth);
}

FUNCTION i64 tiles_over(i64 len, i64 tile) { return (len + tile - 1) / tile; }

FUNCTION i64 least(i64 x, i64 y) { return x < y ? x : y; }

FUNCTION i64 most(i64 x, i64 y) { return x > y ? x : y; }

FUNCTION int within(i64 x, int low, int high) { return (int)most(low, least(x, high)); }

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

// What an operand's element stands for.
FUNCTION number value_of(const Layout layout, scalar x) {
  return conjugate_if(layout.flags & CONJUGATED, widen(x));
}

// An element that is known to be stored, in what is not packed.
FUNCTION number load(GLOBAL const scalar *data, const Layout layout, i64 i, i64 j) {
  return value_of(layout, data[at(layout, i, j)]);
}

// Any element of the matrix that a structured operand stands for.
FUNCTION number expand(GLOBAL const scalar *data, const Layout layout, i64 i, i64 j) {
  const bool stored = is_stored(layout, i, j);
  if (!stored && !((layout.flags & MIRRORED) && is_stored(layout, j, i))) return make(i == j, 0);
  const number x = value_of(layout, data[place(layout, stored ? i : j, stored ? j : i)]);
  if (!(layout.flags & HERMITIAN)) return x;
  return i == j ? make(re_of(x), 0) : stored ? x : conjugate(x);
}

// A scalar from the host (`parts` is 0), or one or two reals for each member on the device.
typedef struct {
  i64 offset, batch_stride, parts, conjugated;
  real re, im;
} Coefficient;

#define COEFFICIENT(name) GLOBAL const real *name##_data, const Coefficient name##_place
#define VALUE(name, member) coefficient(name##_data, name##_place, member)

FUNCTION number coefficient(GLOBAL const real *data, const Coefficient place, i64 member) {
  if (place.parts == 0) return make(place.re, place.im);
  data += place.offset + member * place.batch_stride;
  const real im = place.parts == 2 ? data[1] : 0;
  return make(data[0], place.conjugated ? -im : im);
}

// The status of a member that holds NaN or an infinity, and of one on which an iteration gave up.
#define NOT_FINITE 0xffffffffu
#define NOT_CONVERGED 0xfffffffeu

// Records a failure at `pivot` in a member's status, unless it has an earlier one.
FUNCTION void report(GLOBAL u32 *status, i64 pivot) {
  if (*status == 0) *status = (u32)pivot + 1;
}

// What gemm stores for `sum` over `k` products and an element `old` of C, which is zero if beta is.
FUNCTION number blend(number alpha, number sum, i64 k, number beta, number old, bool real_only) {
  number x = mul(beta, real_only ? make(re_of(old), 0) : old);
  if (k > 0) x = mul_add(alpha, sum, x);
  return real_only ? make(re_of(x), 0) : x;
}

// A loop over an array that is to stay in registers.
#define EACH(index, count) UNROLL_ON_GPU for (int index = 0; index < (count); index++)
