// Copies members of mixed sizes into a padded batch or back, as `Repack` in src/op defines it. A
// block takes `width` columns, and 2^shift threads share each. THREADS is from a table.

KERNEL(THREADS)
void tessal_repack(GRID, MIXED_ARGUMENTS, MATRIX(scalar, mixed), MATRIX(scalar, padded),
                   COEFFICIENT(diagonal), const i64 back, const i64 shift, const i64 width) {
  const i64 parts = tiles_over(padded.cols, width), place = BLOCK / parts;
  const i64 left = BLOCK % parts * width, end = least(left + width, padded.cols);
  const Layout a = LAYOUT_OF(mixed, place);
  const i64 rows = is_general(a) ? a.rows : least(a.rows, a.cols);
  GLOBAL scalar *own = mixed_data + a.offset, *other = MEMBER(padded, place);
  for (i64 j = left + (THREAD >> shift); j < end; j += THREADS >> shift) {
    for (i64 i = THREAD & ((1 << shift) - 1); i < padded.rows; i += 1 << shift) {
      const bool is_inside = i < rows && j < a.cols && is_stored(a, i, j);
      if (back && is_inside) own[at(a, i, j)] = other[at(padded, i, j)];
      if (back) continue;
      number x = i == j ? VALUE(diagonal, 0) : ZERO;
      if (is_inside) x = load(own, a, i, j);
      other[at(padded, i, j)] = x;
    }
  }
}
