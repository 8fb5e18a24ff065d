// y = alpha A x + beta y for a symmetric or Hermitian A in any storage, which is read only once.
//
// In the first pass a block owns a stored TILE x TILE tile, at most `reach` tiles from the
// diagonal, and multiplies both it and its mirror image by x. LANES threads go down a column, and
// each group of them takes every so manyth column, ITEMS at a time. The two results are parts of
// the sums of two sets of rows, which the second pass adds as in lines.h.
//
// KEPT sums of each column pass through local memory. If the dialect has EXCHANGE, they may be
// fewer than LANES. These five, THREADS and RESIDENT are tuned.

#define GROUPS (THREADS / LANES)
#define ROWS (TILE / LANES)
#define PITCH (KEPT | 1)

// The tile of columns whose part comes first among those of a tile of rows.
FUNCTION i64 first_part(i64 tile, i64 reach) { return most(tile - reach, 0); }

// The stored part of a tile without the matrix's diagonal: its size, and the bounds on i - j.
typedef struct {
  int rows, cols, lowest, highest;
} Part;

// Adds the products of this thread's elements of a tile to `sum` and `of_columns`. `next` is the
// first, and `x_of_columns` its partner. A `whole` tile is all stored, in contiguous columns.
FUNCTION void sweep(bool whole, const Part part, GLOBAL const scalar *next, i64 step,
                    const Layout a, GLOBAL const scalar *x_of_columns, const Layout x,
                    const number *x_of_row, number *sum, LOCAL number *of_columns) {
  const int lane = THREAD % LANES;
  _Pragma("unroll 1") for (int first = THREAD / LANES; first < TILE; first += ITEMS * GROUPS) {
    number element[ITEMS][ROWS], x_of_column[ITEMS];
    int top[ITEMS], end[ITEMS];
#define STORED(t, r) (whole || ((r)*LANES >= top[t] && (r)*LANES < end[t]))
    UNROLL for (int t = 0; t < ITEMS; t++) {
      const int j = first + t * GROUPS;
      top[t] = j + part.lowest - lane;
      end[t] = (j >= part.cols                 ? 0
                : j + part.highest < part.rows ? j + part.highest + 1
                                               : part.rows) -
               lane;
      UNROLL for (int r = 0; r < ROWS; r++) element[t][r] =
          STORED(t, r) ? element_at(next + (whole ? r * LANES : at(a, r * LANES, 0)), a) : ZERO;
      x_of_column[t] = whole || j < part.cols ? value_of(x, *x_of_columns) : ZERO;
      next += step, step += GROWS ? a.col_growth * GROUPS * GROUPS : 0,
          x_of_columns += at(x, GROUPS, 0);
    }
    UNROLL for (int t = 0; t < ITEMS; t++) {
      number mirrored = ZERO;
      UNROLL for (int r = 0; r < ROWS; r++) {
        if (!STORED(t, r)) continue;
        sum[r] = mul_add(element[t][r], x_of_column[t], sum[r]);
        mirrored = mul_add(conjugate_if(a.flags & HERMITIAN, element[t][r]), x_of_row[r], mirrored);
      }
#if KEPT < LANES
      UNROLL for (int span = LANES / 2; span >= KEPT; span /= 2) mirrored =
          add(mirrored,
              make(EXCHANGE(re_of(mirrored), span), COMPLEX ? EXCHANGE(im_of(mirrored), span) : 0));
#endif
      if (lane < KEPT) of_columns[(first + t * GROUPS) * PITCH + lane] = mirrored;
    }
  }
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_symv(GRID, const Lines lines, GLOBAL number *parts, const i64 reach, COEFFICIENT(alpha),
                 MATRIX(const scalar, a), MATRIX(const scalar, x), COEFFICIENT(beta),
                 MATRIX(scalar, y)) {
  SHARED number of_rows[GROUPS * TILE];
  SHARED number of_columns[TILE * PITCH];

  const i64 tiles = tiles_over(a.rows, TILE);
  if (BLOCK >= lines.second_pass) {
    const Post post = post_of(lines, BLOCK);
    const i64 tile = post.line / TILE,
              count = least(tile + reach + 1, tiles) - first_part(tile, reach);
    const bool finishes = post.exists && post.lane == 0;
    GLOBAL scalar *own = MEMBER(y, post.member) + at(y, post.line, 0);
    Ending ending;
    load_ending(&ending, finishes, post.line, VALUE(alpha, post.member), MEMBER(a, post.member), a,
                MEMBER(x, post.member), x, VALUE(beta, post.member), own);
    number sum = add_parts(parts + post.index, lines.all, 0, count, post);
    MERGE_LANES(of_rows, sum, add, post)
    if (finishes) finish_row(sum, ending, a, x, own);
    return;
  }

  const i64 column = BLOCK / (reach + 1), distance = BLOCK - column * (reach + 1);
  const i64 member = column / tiles, across = column - member * tiles;
  const i64 down = a.flags & LOWER ? across + distance : across - distance;
  if (down < 0 || down >= tiles) return;
  const i64 i0 = down * TILE, j0 = across * TILE;
  const int lane = THREAD % LANES, group = THREAD / LANES;
  const bool multiplies = !equals(VALUE(alpha, member), 0);
  Part part;
  part.rows = multiplies ? (int)least(a.rows - i0, TILE) : 0;
  part.cols = multiplies ? (int)least(a.cols - j0, TILE) : 0;
  part.lowest = within(j0 - i0 + (a.flags & LOWER ? 1 : -a.above), -TILE, TILE);
  part.highest = within(j0 - i0 + (a.flags & LOWER ? a.below : -1), -TILE, TILE);
  GLOBAL const scalar *vector = MEMBER(x, member), *x_of_columns = vector + at(x, j0 + group, 0);
  GLOBAL const scalar *first = MEMBER(a, member) + place(a, i0 + lane, j0 + group);
  const i64 step =
      GROWS ? place(a, 0, j0 + group + GROUPS) - place(a, 0, j0 + group) : at(a, 0, GROUPS);

  number x_of_row[ROWS], sum[ROWS];
  UNROLL for (int r = 0; r < ROWS; r++) {
    x_of_row[r] = lane + r * LANES < part.rows ? load(vector, x, i0 + lane + r * LANES, 0) : ZERO;
    sum[r] = ZERO;
  }
  if (part.rows + part.cols == 2 * TILE && part.lowest <= 1 - TILE && part.highest >= TILE - 1 &&
      a.row_stride == 1)
    sweep(true, part, first, step, a, x_of_columns, x, x_of_row, sum, of_columns);
  else
    sweep(false, part, first, step, a, x_of_columns, x, x_of_row, sum, of_columns);
  UNROLL for (int r = 0; r < ROWS; r++) of_rows[group * TILE + lane + r * LANES] = sum[r];
  barrier_local();

  parts += member * a.rows;
  for (int i = THREAD; i < TILE; i += THREADS) {
    number for_row = ZERO, for_column = ZERO;
    UNROLL for (int p = 0; p < GROUPS; p++) for_row = add(for_row, of_rows[p * TILE + i]);
    UNROLL for (int p = 0; p < KEPT; p++) for_column = add(for_column, of_columns[i * PITCH + p]);
    if (i0 + i < a.rows)
      parts[(across - first_part(down, reach)) * lines.all + i0 + i] =
          distance == 0 ? add(for_row, for_column) : for_row;
    if (distance > 0 && j0 + i < a.cols)
      parts[(down - first_part(across, reach)) * lines.all + j0 + i] = for_column;
  }
}
