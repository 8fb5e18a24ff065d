// Gemv for a symmetric or Hermitian A in any storage, which is read only once: y = alpha A x + beta
// y.
//
// In the first pass a block owns a stored TILE x TILE tile, at most `reach` tiles from the
// diagonal, and multiplies both it and its mirror image by x. A subgroup of LANES threads goes down
// a column, and the subgroups take the columns in turn, ITEMS at a time. The two products are parts
// of the sums of two sets of rows, which the second pass adds as in lines.h.
//
// KEPT partial sums of each column pass through local memory. If the dialect has SHUFFLE_XOR, they
// may be fewer than LANES. THREADS, TILE, LANES, ITEMS, KEPT and RESIDENT are tuned.

#include "lines.h"
#include "row_product.h"

#define SUBGROUPS (THREADS / LANES)
#define ROWS (TILE / LANES)
#define PITCH (KEPT | 1)

// The first tile of columns that contributes a part to a tile of rows.
FUNCTION i64 first_part(i64 tile, i64 reach) { return max64(tile - reach, 0); }

// The elements of a tile that are stored and off the matrix's diagonal: a size, and bounds on
// i - j.
typedef struct {
  int rows, cols, lowest, highest;
} StoredPart;

// Multiplies this thread's elements of a tile by x, adding to `sum` for the tile's rows and writing
// `of_columns` for its mirror image. `next` is the thread's first element, and `x_of_columns` the
// element of x for that column. A `whole` tile is all stored, in contiguous columns.
FUNCTION void multiply_tile(bool whole, const StoredPart part, GLOBAL const scalar *next, i64 step,
                            const Layout a, GLOBAL const scalar *x_of_columns, const Layout x,
                            const number *x_of_row, number *sum, LOCAL number *of_columns) {
  const int lane = THREAD % LANES;
#pragma unroll 1
  for (int first = THREAD / LANES; first < TILE; first += ITEMS * SUBGROUPS) {
    number element[ITEMS][ROWS], x_of_column[ITEMS];
    int top[ITEMS], end[ITEMS];
#define STORED(t, r) (whole || ((r)*LANES >= top[t] && (r)*LANES < end[t]))
    UNROLL
    for (int t = 0; t < ITEMS; t++) {
      const int j = first + t * SUBGROUPS;
      top[t] = j + part.lowest - lane;
      const int stored_end = j + part.highest < part.rows ? j + part.highest + 1 : part.rows;
      end[t] = (j >= part.cols ? 0 : stored_end) - lane;
      UNROLL
      for (int r = 0; r < ROWS; r++)
        element[t][r] =
            STORED(t, r) ? load_once(next + (whole ? r * LANES : at(a, r * LANES, 0)), a) : ZERO;
      x_of_column[t] = whole || j < part.cols ? value_of(x, *x_of_columns) : ZERO;
      next += step;
      step += PACKED ? a.col_growth * SUBGROUPS * SUBGROUPS : 0;
      x_of_columns += at(x, SUBGROUPS, 0);
    }
    UNROLL
    for (int t = 0; t < ITEMS; t++) {
      number mirrored = ZERO;
      UNROLL
      for (int r = 0; r < ROWS; r++) {
        if (!STORED(t, r)) continue;
        sum[r] = mul_add(element[t][r], x_of_column[t], sum[r]);
        mirrored = mul_add(conjugate_if(a.flags & HERMITIAN, element[t][r]), x_of_row[r], mirrored);
      }
#if KEPT < LANES
      UNROLL
      for (int span = LANES / 2; span >= KEPT; span /= 2)
        mirrored = add(mirrored, make(SHUFFLE_XOR(re_of(mirrored), span),
                                      COMPLEX ? SHUFFLE_XOR(im_of(mirrored), span) : 0));
#endif
      if (lane < KEPT) of_columns[(first + t * SUBGROUPS) * PITCH + lane] = mirrored;
    }
  }
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_symv(GRID, const Lines lines, GLOBAL number *parts, const i64 reach, COEFFICIENT(alpha),
                 MATRIX(const scalar, a), MATRIX(const scalar, x), COEFFICIENT(beta),
                 MATRIX(scalar, y)) {
  SHARED number of_rows[SUBGROUPS * TILE];
  SHARED number of_columns[TILE * PITCH];

  const i64 tiles = div_ceil(a.rows, TILE);
  if (BLOCK >= lines.second_pass) {
    const Role role = role_of(lines, BLOCK);
    const i64 tile = role.line / TILE;
    const i64 count = min64(tile + reach + 1, tiles) - first_part(tile, reach);
    const bool finishes = role.exists && role.thread == 0;
    GLOBAL scalar *y_i = MEMBER(y, role.member) + at(y, role.line, 0);
    RowEpilogue epilogue;
    load_epilogue(&epilogue, finishes, role.line, VALUE(alpha, role.member), MEMBER(a, role.member),
                  a, MEMBER(x, role.member), x, VALUE(beta, role.member), y_i);
    number sum = add_parts(parts + role.index, lines.all, 0, count, role);
    REDUCE_LINE(of_rows, sum, add, role);
    if (finishes) finish_row(sum, epilogue, a, x, y_i);
    return;
  }

  const i64 column = BLOCK / (reach + 1), distance = BLOCK - column * (reach + 1);
  const i64 member = column / tiles, across = column - member * tiles;
  const i64 down = a.flags & LOWER ? across + distance : across - distance;
  if (down < 0 || down >= tiles) return;
  const i64 i0 = down * TILE, j0 = across * TILE;
  const int lane = THREAD % LANES, subgroup = THREAD / LANES;
  const bool multiplies = !equals(VALUE(alpha, member), 0);
  StoredPart part;
  part.rows = multiplies ? (int)min64(a.rows - i0, TILE) : 0;
  part.cols = multiplies ? (int)min64(a.cols - j0, TILE) : 0;
  part.lowest = clamp_to_int(j0 - i0 + (a.flags & LOWER ? 1 : -a.above), -TILE, TILE);
  part.highest = clamp_to_int(j0 - i0 + (a.flags & LOWER ? a.below : -1), -TILE, TILE);
  GLOBAL const scalar *vector = MEMBER(x, member), *x_of_columns = vector + at(x, j0 + subgroup, 0);
  GLOBAL const scalar *first = MEMBER(a, member) + packed_at(a, i0 + lane, j0 + subgroup);
  const i64 step = PACKED
                       ? packed_at(a, 0, j0 + subgroup + SUBGROUPS) - packed_at(a, 0, j0 + subgroup)
                       : at(a, 0, SUBGROUPS);

  number x_of_row[ROWS], sum[ROWS];
  UNROLL
  for (int r = 0; r < ROWS; r++) {
    x_of_row[r] = lane + r * LANES < part.rows ? load(vector, x, i0 + lane + r * LANES, 0) : ZERO;
    sum[r] = ZERO;
  }
  if (part.rows + part.cols == 2 * TILE && part.lowest <= 1 - TILE && part.highest >= TILE - 1 &&
      a.row_stride == 1)
    multiply_tile(true, part, first, step, a, x_of_columns, x, x_of_row, sum, of_columns);
  else
    multiply_tile(false, part, first, step, a, x_of_columns, x, x_of_row, sum, of_columns);
  UNROLL
  for (int r = 0; r < ROWS; r++) of_rows[subgroup * TILE + lane + r * LANES] = sum[r];
  barrier_local();

  parts += member * a.rows;
  for (int i = THREAD; i < TILE; i += THREADS) {
    number for_row = ZERO, for_column = ZERO;
    UNROLL
    for (int p = 0; p < SUBGROUPS; p++) for_row = add(for_row, of_rows[p * TILE + i]);
    UNROLL
    for (int p = 0; p < KEPT; p++) for_column = add(for_column, of_columns[i * PITCH + p]);
    if (i0 + i < a.rows)
      parts[(across - first_part(down, reach)) * lines.all + i0 + i] =
          distance == 0 ? add(for_row, for_column) : for_row;
    if (distance > 0 && j0 + i < a.cols)
      parts[(down - first_part(across, reach)) * lines.all + j0 + i] = for_column;
  }
}
