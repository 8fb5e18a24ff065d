// FrontUpdate: C -= A B^T, or C -= A B^H, for tiles of many products of mixed sizes.
//
// A block owns a tile of C, and stages DEPTH columns of A and B at a time in local memory, while
// the next are on their way to registers. Its threads own the tile's rows and columns cyclically.
// THREADS is tuned.

#include "fronts.h"

#define TILE 64
#define THREADS_DOWN (THREADS < 256 ? 8 : 16)
#define THREADS_ACROSS (THREADS / THREADS_DOWN)
#define ITEMS_DOWN (TILE / THREADS_DOWN)
#define ITEMS_ACROSS (TILE / THREADS_ACROSS)
// The elements of each input that a thread fetches for one slice.
#define FETCHED (TILE * DEPTH / THREADS)
// A thread owns pairs of neighbours, so that one load from local memory brings two elements.
#define IN_TILE(item, thread, threads) (((item) / 2 * (threads) + (thread)) * 2 + (item) % 2)

typedef struct {
  i64 a, b, c;
  int ld, c_ld, rows, cols, depth, is_lower;
} Product;

KERNEL(THREADS)
void tessal_front_update(GRID, FRONTS, COLUMN(const i64, products)) {
  SHARED number a_slice[DEPTH][TILE] ALIGNED(16), b_slice[DEPTH][TILE] ALIGNED(16);

  const Task task = TASK(BLOCK / extent.members);
  const Product product = ((GLOBAL const Product *)FIRST_OF(products))[task.item];
  GLOBAL scalar *store = STORE(BLOCK % extent.members);
  const int top = task.down * TILE, left = task.across * TILE;
  const int rows = product.rows - top, cols = product.cols - left;
  const int line = THREAD % TILE, ti = THREAD % THREADS_DOWN, tj = THREAD / THREADS_DOWN;
  GLOBAL const scalar *a = store + product.a + top + line, *b = store + product.b + left + line;

  number sums[ITEMS_ACROSS][ITEMS_DOWN];
  EACH(s, ITEMS_ACROSS)
    EACH(r, ITEMS_DOWN) sums[s][r] = ZERO;
  // Each turn fetches the slice at `first`, and multiplies the one before it.
  for (int first = 0; first < product.depth + DEPTH; first += DEPTH) {
    number a_held[FETCHED], b_held[FETCHED];
    EACH(e, FETCHED) {
      const int k = first + THREAD / TILE + e * (THREADS / TILE);
      a_held[e] = k < product.depth && line < rows ? a[(i64)k * product.ld] : ZERO;
      b_held[e] = k < product.depth && line < cols ? b[(i64)k * product.ld] : ZERO;
    }
    if (first > 0 && IN_TILE(0, tj, THREADS_ACROSS) < cols) {
      EACH(k, DEPTH) {
        number x[ITEMS_DOWN];
        EACH(r, ITEMS_DOWN) x[r] = a_slice[k][IN_TILE(r, ti, THREADS_DOWN)];
        EACH(s, ITEMS_ACROSS) {
          const number y = b_slice[k][IN_TILE(s, tj, THREADS_ACROSS)];
          EACH(r, ITEMS_DOWN) sums[s][r] = mul_add(x[r], y, sums[s][r]);
        }
      }
    }
    barrier_local();
    EACH(e, FETCHED) {
      const int k = THREAD / TILE + e * (THREADS / TILE);
      a_slice[k][line] = a_held[e], b_slice[k][line] = conjugate_if(!LU, b_held[e]);
    }
    barrier_local();
  }

  // All of C is loaded before any is stored, so that the loads overlap.
  GLOBAL scalar *c = store + product.c + top + (i64)left * product.c_ld;
  for (int pass = 0; pass < 2; pass++) {
    EACH(s, ITEMS_ACROSS) {
      EACH(r, ITEMS_DOWN) {
        const int i = IN_TILE(r, ti, THREADS_DOWN), j = IN_TILE(s, tj, THREADS_ACROSS);
        if (i < rows && j < cols && !(product.is_lower && top + i < left + j)) {
          if (pass == 0)
            sums[s][r] = add(c[i + (i64)j * product.c_ld], negate(sums[s][r]));
          else
            c[i + (i64)j * product.c_ld] = sums[s][r];
        }
      }
    }
  }
}
