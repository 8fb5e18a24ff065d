// Repack: copies members of mixed sizes into a batch that is padded to one size, or `back`.
//
// A block owns `width` columns of a member, and 2^shift threads share each column. The tuning table
// gives THREADS. With `padding_first` a member lies in the last rows and columns, so its status and
// pivots are shifted on the way back.

#include "matrix.h"
#include "mixed.h"

KERNEL(THREADS)
void tessal_repack(GRID, MIXED_ARGUMENTS, MATRIX(scalar, mixed), MATRIX(scalar, padded),
                   MATRIX(u32, status), MATRIX(const u32, padded_pivots), MATRIX(u32, pivots),
                   const i64 has_status, const i64 has_pivots, COEFFICIENT(diagonal),
                   const i64 back, const i64 padding_first, const i64 shift, const i64 width) {
  const i64 parts = div_ceil(padded.cols, width), member = BLOCK / parts;
  const i64 left = BLOCK % parts * width, end = min64(left + width, padded.cols);
  const Layout a = LAYOUT_OF(mixed, member);
  const i64 rows = is_general(a) ? a.rows : min64(a.rows, a.cols);
  const i64 skipped = padding_first ? padded.cols - a.cols : 0;
  GLOBAL scalar *of_mixed = mixed_data + a.offset, *of_padded = MEMBER(padded, member);
  for (i64 col = left + (THREAD >> shift); col < end; col += THREADS >> shift) {
    for (i64 row = THREAD & ((1 << shift) - 1); row < padded.rows; row += 1 << shift) {
      const i64 i = row - skipped, j = col - skipped;
      const bool is_inside = i >= 0 && j >= 0 && i < rows && j < a.cols && is_stored(a, i, j);
      if (back && is_inside) of_mixed[at(a, i, j)] = of_padded[at(padded, row, col)];
      if (back) continue;
      number x = i == j ? VALUE(diagonal, 0) : ZERO;
      if (is_inside) x = load(of_mixed, a, i, j);
      of_padded[at(padded, row, col)] = x;
    }
  }

  if (has_status && left == 0 && THREAD == 0) {
    GLOBAL u32 *info = MEMBER(status, member);
    if (*info != 0) *info -= (u32)skipped;
  }
  for (i64 j = left + THREAD; j < (has_pivots ? end : 0); j += THREADS) {
    GLOBAL const u32 *from = MEMBER(padded_pivots, member);
    GLOBAL u32 *to = MEMBER(pivots, member);
    to[at(pivots, j, 0)] =
        (u32)(j < a.cols ? from[at(padded_pivots, j + skipped, 0)] - skipped : j);
  }
}
