// RandomSketch: fills a matrix with real numbers between -1/16 and 1/16, each a hash of its row and
// column. elementwise.h has the mapping and the tuned parameters.

#include "elementwise.h"

// The finaliser of MurmurHash3.
FUNCTION u32 scramble(u32 x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

KERNEL(THREADS)
void tessal_random_sketch(GRID, const Walk walk, MATRIX(scalar, to), const i64 transposed) {
  const Share share = share_of(walk, BLOCK);
  LOCATE_ITEMS(scalar, to);
  for (int t = 0; t < share.items; t++) {
    const u32 i = (u32)(transposed ? COL(t) : ROW(t)), j = (u32)(transposed ? ROW(t) : COL(t));
    ITEM(to, t) = make((real)((int)scramble(scramble(j + 1) + i) >> 8) * 0x1p-27f, 0);
  }
}
