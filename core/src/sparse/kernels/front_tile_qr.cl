// FrontTileQr: steps of sparse QR on bundles of the rows of fronts. A block takes one task: it
// factors a panel, updates columns of a front, or updates right-hand sides. Panels come first in
// the grid, since they take longest and the next round waits for them.
//
// WIDTH and HEIGHT follow the driver's tile. The number of threads, WIDTH GROUPS, is tuned.

#include "geqrt.h"
#include "larfb.h"

// A block takes so many tiles of right-hand sides.
#define SIDE_TILES 4

// The three ranges of tasks. Each bundle that is applied to the right-hand sides has several
// blocks.
typedef struct {
  i64 first_panel, panels, first_update, updates, first_applied, blocks_per_applied, adjoint;
} Tasks;

KERNEL(THREADS)
void tessal_front_tile_qr(GRID, const Tasks tasks, COEFFICIENT(tolerance),
                          COLUMN(const i64, bundles), COLUMN(const u32, lists),
                          COLUMN(scalar, reflectors), COLUMN(scalar, fronts),
                          COLUMN(const i64, origins), COLUMN(u64, live), COLUMN(const u32, updates),
                          MATRIX(scalar, b)) {
  SHARED number scratch[(HEIGHT + WIDTH + 2) * WIDTH] ALIGNED(16);
  SHARED i64 starts[HEIGHT] ALIGNED(16);

  const i64 update = BLOCK - tasks.panels, side = update - tasks.updates;
  i64 index = tasks.first_panel + BLOCK, first = 0, cols = 0;
  if (side >= 0) {
    index = tasks.first_applied + side / tasks.blocks_per_applied;
    first = side % tasks.blocks_per_applied * SIDE_TILES * WIDTH;
    cols = min64(b.cols - first, SIDE_TILES * WIDTH);
  } else if (update >= 0) {
    // A `BundleUpdate`.
    GLOBAL const u32 *record = FIRST_OF(updates) + 3 * (tasks.first_update + update);
    index = record[0], first = record[1], cols = record[2];
  }
  const Bundle bundle = ((GLOBAL const Bundle *)FIRST_OF(bundles))[index];
  const int m = (int)bundle.rows;
  // The last row stands in for those beyond it.
  for (int i = THREAD; i < HEIGHT; i += THREADS) {
    const i64 row = FIRST_OF(lists)[bundle.list + (i < m ? i : m - 1)];
    starts[i] = side >= 0 ? row * b.row_stride : FIRST_OF(origins)[row];
  }
  barrier_local();

  GLOBAL scalar *v = FIRST_OF(reflectors) + bundle.reflectors;
  if (update < 0) {
    const u64 mask = factor_panel(FIRST_OF(fronts) + bundle.first, starts, m, (int)bundle.cols,
                                  (int)bundle.tested, re_of(VALUE(tolerance, 0)), v, scratch);
    if (THREAD == 0) FIRST_OF(live)[index] = mask;
  } else {
    update_rows((side >= 0 ? MEMBER(b, 0) : FIRST_OF(fronts)) + first, starts, m, (int)cols,
                (int)min64(m, bundle.cols), side < 0 || tasks.adjoint, v, scratch);
  }
}
