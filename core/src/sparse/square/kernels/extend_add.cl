// ExtendAdd: assembles tiles of fronts from the contribution blocks of their children.
//
// A block owns a tile. A thread owns some consecutive elements of one of its rows, and gathers each
// child's term for them, so the order of every sum is fixed. THREADS is tuned.

#include "fronts.h"

#define TILE 64
#define ITEMS 16

KERNEL(THREADS)
void tessal_extend_add(GRID, FRONTS) {
  const Task task = TASK(BLOCK / extent.members);
  const Supernode node = NODE(task.item);
  GLOBAL scalar *store = STORE(BLOCK % extent.members);
  const int i = task.down * TILE + THREAD % TILE, p = node.pivots;
  // The thread's last column is the one before this.
  const int end = i >= node.size ? 0 : min32((task.across + 1) * TILE, LU ? node.size : i + 1);
  for (int left = task.across * TILE + THREAD / TILE * ITEMS; left < end;
       left += THREADS / TILE * ITEMS) {
    number sums[ITEMS];
    EACH(e, ITEMS) {
      const i64 j = left + e;
      sums[e] = ZERO;
      if (j < end && min32(i, j) < p)
        sums[e] =
            store[LU && i <= j ? node.upper + j + (i64)i * node.ld : node.lower + i + j * node.ld];
    }
    for (int child = 0; child < node.children; child++) {
      const Link link = LINK(node, child);
      GLOBAL const int *map = MAP(node, child);
      const int row = map[i];
      int cols[ITEMS];
      EACH(e, ITEMS) cols[e] = left + e < end ? map[left + e] : -1;
      if (row < 0 || link.block_ld == 0) continue;
      EACH(e, ITEMS)
        if (cols[e] >= 0) sums[e] = add(sums[e], store[link.block + row + cols[e] * link.block_ld]);
    }
    EACH(e, ITEMS) {
      const i64 j = left + e;
      if (j < end)
        store[min32(i, j) >= p ? node.block + (i - p) + (j - p) * node.block_ld
              : LU && i <= j   ? node.upper + j + (i64)i * node.ld
                               : node.lower + i + j * node.ld] = sums[e];
    }
  }
}
