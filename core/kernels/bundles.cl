// Steps of sparse QR on bundles of rows, as `FrontTileQr` in src/op defines them. A block takes one
// task. Panels come first, since they take longest and the next round waits for them.
//
// WIDTH and HEIGHT follow the driver's tile. The number of threads, WIDTH GROUPS, is tuned.

// The first and the number of panels and of updates; the first bundle for the right-hand sides,
// and the blocks of each, which take 4 WIDTH columns.
typedef struct {
  i64 first_panel, panels, first_update, updates, first_applied, across, adjoint;
} Tasks;

KERNEL(THREADS)
void tessal_bundles(GRID, const Tasks tasks, COEFFICIENT(tolerance), COLUMN(const i64, bundles),
                    COLUMN(const u32, lists), COLUMN(scalar, reflectors), COLUMN(scalar, fronts),
                    COLUMN(const i64, origins), COLUMN(u64, live), COLUMN(const u32, updates),
                    MATRIX(scalar, b)) {
  SHARED number room[(HEIGHT + WIDTH + 2) * WIDTH] ALIGNED(16);
  SHARED i64 starts[HEIGHT] ALIGNED(16);

  const i64 update = BLOCK - tasks.panels, side = update - tasks.updates;
  i64 index = tasks.first_panel + BLOCK, first = 0, cols = 0;
  if (side >= 0) {
    index = tasks.first_applied + side / tasks.across;
    first = side % tasks.across * 4 * WIDTH;
    cols = least(b.cols - first, 4 * WIDTH);
  } else if (update >= 0) {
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
                                  (int)bundle.tested, re_of(VALUE(tolerance, 0)), v, room);
    if (THREAD == 0) FIRST_OF(live)[index] = mask;
  } else {
    update_rows((side >= 0 ? MEMBER(b, 0) : FIRST_OF(fronts)) + first, starts, m, (int)cols,
                (int)least(m, bundle.cols), side < 0 || tasks.adjoint, v, room);
  }
}
