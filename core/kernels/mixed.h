// Batches of mixed sizes, as `Sizes` in src/op defines them, if MIXED is set.
//
// Such a matrix is SIZED. Its own sizes are bounds, and its table has four words for each member: a
// distance in bytes, rows, columns and a leading dimension. `chosen` has the members of the launch.

#define MIXED_ARGUMENTS COLUMN(const u32, chosen)

// The layout of the launch's member at `place`, with its start for the offset.
#define LAYOUT_OF(name, place)                                                                     \
  layout_of(name, name##_table, FIRST_OF(chosen), place, sizeof(*name##_data))

FUNCTION Layout layout_of(Layout layout, GLOBAL const u64 *table, GLOBAL const u32 *chosen,
                          i64 place, u32 bytes) {
  if (MIXED && layout.flags & SIZED) {
    GLOBAL const u64 *record = table + 4 * (i64)chosen[place];
    const bool is_turned = layout.row_stride != 1;
    layout.offset = record[0] / bytes;
    layout.rows = record[1 + is_turned], layout.cols = record[2 - is_turned];
    layout.row_stride = is_turned ? record[3] : 1, layout.col_stride = is_turned ? 1 : record[3];
  } else {
    layout.offset = start_of(layout, table, place, bytes);
  }
  return layout;
}
