// FrontPanel: solves with the diagonal tile of a panel for the rows under it.
//
// A block holds the tile's triangle in local memory, and each of its threads one row in registers.

#include "fronts.h"

#define THREADS 64
// Element (j, k) of a strictly lower triangle that is packed by rows.
#define TRIANGLE(j, k) triangle[(j) * ((j)-1) / 2 + (k)]

KERNEL(THREADS)
void tessal_front_panel(GRID, FRONTS, const i64 panel) {
  SHARED number triangle[PANEL * (PANEL - 1) / 2], ons[PANEL], offs[PANEL];
  SHARED int partners[PANEL], sources[PANEL];

  const i64 member = BLOCK % extent.members;
  const Task task = TASK(BLOCK / extent.members);
  const Supernode node = NODE(task.item);
  const int start = (int)panel * PANEL, width = min32(PANEL, node.pivots - start);
  const bool is_upper = LU && task.across, is_unit = LDL || is_upper;
  GLOBAL scalar *store = STORE(member), *diagonal = store + node.first + start;
  GLOBAL scalar *lower = store + node.lower + (i64)start * node.ld;
  GLOBAL scalar *upper = store + node.upper + (i64)start * node.ld;
  GLOBAL scalar *target = is_upper ? upper : lower;
  GLOBAL const scalar *tile = (LU && !is_upper ? upper : lower) + start;

  const int j = THREAD % PANEL;
  EACH(e, PANEL * PANEL / THREADS) {
    const int k = THREAD / PANEL + e * (THREADS / PANEL);
    if (k < j && j < width) TRIANGLE(j, k) = conjugate_if(!LU, tile[j + (i64)k * node.ld]);
  }
  if (THREAD < width) {
    sources[j] = is_unit ? (int)(MARKS(member)[node.first + start + j] & MARK_SOURCE) : j;
#if LDL
    const InverseColumn column = inverse_column(diagonal, extent.order, j);
    ons[j] = make(column.on, 0), offs[j] = column.off, partners[j] = column.partner;
#else
    ons[j] = is_unit ? ONE : quotient(ONE, diagonal[j]);
#endif
  }
  barrier_local();

  const int row = start + width + task.down * THREADS + THREAD;
  if (row >= node.size) return;
  number x[PANEL];
  EACH(k, PANEL) x[k] = k < width ? target[row + (i64)sources[k] * node.ld] : ZERO;
  EACH(k, PANEL) {
    if (k < width) {
      EACH(earlier, PANEL)
        if (earlier < k) x[k] = mul_sub(x[earlier], TRIANGLE(k, earlier), x[k]);
      if (!LDL) x[k] = mul(x[k], ons[k]);
    }
  }
  EACH(k, PANEL) {
    if (k < width) {
      number l = x[k];
      if (LDL) {
        upper[row + (i64)k * node.ld] = l;
        l = mul(l, ons[k]);
        if (partners[k] != k)
          l = mul_add(partners[k] > k ? x[(k + 1) % PANEL] : x[(k + PANEL - 1) % PANEL], offs[k],
                      l);
      }
      target[row + (i64)k * node.ld] = l;
    }
  }
}
