// ListedAdd: adds listed elements of the store to others. A thread owns a sum. THREADS is tuned.

#include "fronts.h"

// The terms that a thread loads at a time.
#define DEPTH 8

KERNEL(THREADS)
void tessal_listed_add(GRID, FRONTS, COLUMN(const i64, sums), COLUMN(const i64, terms)) {
  const i64 index = BLOCK / extent.members * THREADS + THREAD;
  if (index >= extent.tasks) return;
  GLOBAL scalar *store = STORE(BLOCK % extent.members);
  GLOBAL const i64 *pairs = FIRST_OF(sums) + 2 * (extent.first_task + index);
  const i64 end = pairs[3];
  number total = store[pairs[0]], partial = ZERO;
  for (i64 start = pairs[1]; start < end; start += DEPTH) {
    EACH(e, DEPTH)
      if (start + e < end) partial = add(partial, store[FIRST_OF(terms)[start + e]]);
    carry(&total, &partial);
  }
  store[pairs[0]] = add(total, partial);
}
