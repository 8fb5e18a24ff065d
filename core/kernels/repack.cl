// Copies members of mixed sizes into a padded batch or back, as `Repack` in src/op defines it. A
// block takes `width` columns, and 2^shift threads share each. THREADS is from a table.

KERNEL(THREADS)
void tessal_repack(GRID, MIXED_ARGUMENTS, MATRIX(scalar, mixed), MATRIX(scalar, padded),
                   MATRIX(u32, status), MATRIX(const u32, padded_pivots), MATRIX(u32, pivots),
                   const i64 has_status, const i64 has_pivots, COEFFICIENT(diagonal),
                   const i64 back, const i64 padding_first, const i64 shift, const i64 width) {
  const i64 parts = tiles_over(padded.cols, width), place = BLOCK / parts;
  const i64 left = BLOCK % parts * width, end = least(left + width, padded.cols);
  const Layout a = LAYOUT_OF(mixed, place);
  const i64 rows = is_general(a) ? a.rows : least(a.rows, a.cols);
  const i64 skipped = padding_first ? padded.cols - a.cols : 0;
  GLOBAL scalar *own = mixed_data + a.offset, *other = MEMBER(padded, place);
  for (i64 col = left + (THREAD >> shift); col < end; col += THREADS >> shift) {
    for (i64 row = THREAD & ((1 << shift) - 1); row < padded.rows; row += 1 << shift) {
      const i64 i = row - skipped, j = col - skipped;
      const bool is_inside = i >= 0 && j >= 0 && i < rows && j < a.cols && is_stored(a, i, j);
      if (back && is_inside) own[at(a, i, j)] = other[at(padded, row, col)];
      if (back) continue;
      number x = i == j ? VALUE(diagonal, 0) : ZERO;
      if (is_inside) x = load(own, a, i, j);
      other[at(padded, row, col)] = x;
    }
  }

  if (has_status && left == 0 && THREAD == 0) {
    GLOBAL u32 *info = MEMBER(status, place);
    if (*info != 0) *info -= (u32)skipped;
  }
  for (i64 j = left + THREAD; j < (has_pivots ? end : 0); j += THREADS) {
    GLOBAL const u32 *from = MEMBER(padded_pivots, place);
    GLOBAL u32 *to = MEMBER(pivots, place);
    to[at(pivots, j, 0)] =
        (u32)(j < a.cols ? from[at(padded_pivots, j + skipped, 0)] - skipped : j);
  }
}
