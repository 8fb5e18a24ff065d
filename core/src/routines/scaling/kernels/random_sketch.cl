// RandomSketch: fills a matrix with real numbers between -1/16 and 1/16, each a hash of its row and
// column. elementwise.h has the mapping and the tuned parameters.

#include "elementwise.h"
#include "sketch.h"

KERNEL(THREADS)
void tessal_random_sketch(GRID, const Walk walk, MATRIX(scalar, to), const i64 transposed) {
  const Share share = share_of(walk, BLOCK);
  LOCATE_ITEMS(scalar, to);
  for (int t = 0; t < share.items; t++) {
    const u32 i = (u32)(transposed ? COL(t) : ROW(t)), j = (u32)(transposed ? ROW(t) : COL(t));
    ITEM(to, t) = make(sketch_element(i, j), 0);
  }
}
