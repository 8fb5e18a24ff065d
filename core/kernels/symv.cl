// y = alpha A x + beta y for a symmetric or Hermitian A in any storage, which is read only once.
//
// In the first pass a block owns a stored TILE x TILE tile, at most `reach` tiles from the
// diagonal, and multiplies both it and its mirror image by x. LANES threads go down a column, and
// each group of them takes every so manyth column, ITEMS at a time. The two results are parts of
// the sums of two sets of rows, which the second pass adds as in lines.h. The four sizes, with
// THREADS, are tuned.

#define GROUPS (THREADS / LANES)
#define ROWS (TILE / LANES)

// The tile of columns whose part comes first among those of a tile of rows.
FUNCTION i64 first_part(i64 tile, i64 reach) { return most(tile - reach, 0); }

STREAMING_KERNEL(THREADS)
void tessal_symv(GRID, const Lines lines, GLOBAL number *parts, const i64 reach, COEFFICIENT(alpha),
                 MATRIX(const scalar, a), MATRIX(const scalar, x), COEFFICIENT(beta),
                 MATRIX(scalar, y)) {
  SHARED number of_rows[GROUPS * TILE];
  SHARED number of_columns[TILE * (LANES + 1)];

  const i64 tiles = tiles_over(a.rows, TILE);
  if (BLOCK >= lines.second_pass) {
    const Post post = post_of(lines, BLOCK);
    const i64 tile = post.line / TILE,
              count = least(tile + reach + 1, tiles) - first_part(tile, reach);
    number sum = add_parts(parts + post.index, lines.all, 0, count, post);
    MERGE_LANES(of_rows, sum, add, post)
    if (post.exists && post.lane == 0)
      finish_row(sum, post.line, VALUE(alpha, post.member), MEMBER(a, post.member), a,
                 MEMBER(x, post.member), x, VALUE(beta, post.member),
                 MEMBER(y, post.member) + at(y, post.line, 0));
    return;
  }

  const i64 column = BLOCK / (reach + 1), distance = BLOCK - column * (reach + 1);
  const i64 member = column / tiles, across = column - member * tiles;
  const i64 down = a.flags & LOWER ? across + distance : across - distance;
  if (down < 0 || down >= tiles) return;
  const i64 i0 = down * TILE, j0 = across * TILE;
  const int lane = THREAD % LANES, group = THREAD / LANES;
  const int rows = equals(VALUE(alpha, member), 0) ? 0 : (int)least(a.rows - i0, TILE);
  const int cols = (int)least(a.cols - j0, TILE);
  // The bounds on i - j within the tile, without the diagonal of the matrix.
  const int lowest = within(j0 - i0 + (a.flags & LOWER ? 1 : -a.above), -TILE, TILE);
  const int highest = within(j0 - i0 + (a.flags & LOWER ? a.below : -1), -TILE, TILE);
  GLOBAL const scalar *vector = MEMBER(x, member);
  GLOBAL const scalar *next = MEMBER(a, member) + place(a, i0 + lane, j0 + group);
  i64 step = place(a, 0, j0 + group + GROUPS) - place(a, 0, j0 + group);

  number x_of_row[ROWS], sum[ROWS];
  UNROLL for (int r = 0; r < ROWS; r++) {
    x_of_row[r] = lane + r * LANES < rows ? load(vector, x, i0 + lane + r * LANES, 0) : ZERO;
    sum[r] = ZERO;
  }
  _Pragma("unroll 1") for (int first = group; first < TILE; first += ITEMS * GROUPS) {
    number element[ITEMS][ROWS], x_of_column[ITEMS];
    bool stored[ITEMS][ROWS];
    UNROLL for (int t = 0; t < ITEMS; t++, next += step, step += a.col_growth * GROUPS * GROUPS) {
      OPAQUE(step);
      const int j = first + t * GROUPS, top = j + lowest;
      const int end = j >= cols ? 0 : j + highest < rows ? j + highest + 1 : rows;
      x_of_column[t] = j < cols && rows > 0 ? load(vector, x, j0 + j, 0) : ZERO;
      UNROLL for (int r = 0; r < ROWS; r++) {
        stored[t][r] = lane + r * LANES >= top && lane + r * LANES < end;
        element[t][r] = stored[t][r] ? value_of(a, next[at(a, r * LANES, 0)]) : ZERO;
      }
    }
    UNROLL for (int t = 0; t < ITEMS; t++) {
      number mirrored = ZERO;
      UNROLL for (int r = 0; r < ROWS; r++) {
        if (!stored[t][r]) continue;
        sum[r] = mul_add(element[t][r], x_of_column[t], sum[r]);
        mirrored = mul_add(conjugate_if(a.flags & HERMITIAN, element[t][r]), x_of_row[r], mirrored);
      }
      of_columns[(first + t * GROUPS) * (LANES + 1) + lane] = mirrored;
    }
  }
  UNROLL for (int r = 0; r < ROWS; r++) of_rows[group * TILE + lane + r * LANES] = sum[r];
  barrier_local();

  parts += member * a.rows;
  for (int i = THREAD; i < TILE; i += THREADS) {
    number for_row = ZERO, for_column = ZERO;
    UNROLL for (int p = 0; p < GROUPS; p++) for_row = add(for_row, of_rows[p * TILE + i]);
    UNROLL for (int p = 0; p < LANES; p++) for_column =
        add(for_column, of_columns[i * (LANES + 1) + p]);
    if (i0 + i < a.rows)
      parts[(across - first_part(down, reach)) * lines.all + i0 + i] =
          distance == 0 ? add(for_row, for_column) : for_row;
    if (distance > 0 && i < cols)
      parts[(down - first_part(across, reach)) * lines.all + j0 + i] = for_column;
  }
}
