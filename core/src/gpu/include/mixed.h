// Batches whose members differ in size, as `Sizes` in backend/sizes.rs describes them. The host
// defines MIXED to say whether a launch has such a batch.
//
// The Layout of such a batch has the flag MIXED_SIZES, and its rows and columns are only bounds.
// Its table has four words for each member: a distance in bytes, the rows, the columns and the
// leading dimension.

#pragma once

#include "matrix.h"

// Declares `chosen`, which lists the members that the launch takes.
#define MIXED_ARGUMENTS COLUMN(const u32, chosen)

// The layout of the launch's member number `index`. Its offset is that of the member's first
// element.
#define LAYOUT_OF(name, index)                                                                     \
  layout_of(name, name##_table, FIRST_OF(chosen), index, sizeof(*name##_data))

FUNCTION Layout layout_of(Layout layout, GLOBAL const u64 *table, GLOBAL const u32 *chosen,
                          i64 index, u32 bytes) {
  if (MIXED && layout.flags & MIXED_SIZES) {
    GLOBAL const u64 *record = table + 4 * (i64)chosen[index];
    const bool is_transposed = layout.row_stride != 1;
    layout.offset = record[0] / bytes;
    layout.rows = record[1 + is_transposed], layout.cols = record[2 - is_transposed];
    layout.row_stride = is_transposed ? record[3] : 1,
    layout.col_stride = is_transposed ? 1 : record[3];
  } else {
    layout.offset = start_of(layout, table, index, bytes);
  }
  return layout;
}
