// The share of a matrix that a thread of an element-wise kernel owns: one row of ITEMS columns.
//
// A block's THREADS threads lie 2^shift to a column, so that short columns leave few of them idle.
// A thread's columns are neighbours, so a transposed input still uses whole memory sectors.

typedef struct {
  i64 member, i, first_j, end_j;
} Share;

FUNCTION Share share_of(const Layout layout, i64 block, int shift) {
  const i64 tile_cols = (THREADS >> shift) * ITEMS;
  const i64 down = tiles_over(layout.rows, 1 << shift), across = tiles_over(layout.cols, tile_cols);
  Share share;
  share.member = block / down / across;
  share.i = (block % down << shift) + (THREAD & ((1 << shift) - 1));
  share.first_j = block / down % across * tile_cols + (THREAD >> shift) * ITEMS;
  share.end_j = share.i < layout.rows ? least(share.first_j + ITEMS, layout.cols) : 0;
  return share;
}
