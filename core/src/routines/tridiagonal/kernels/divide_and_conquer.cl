// DivideAndConquer: the steps of LAPACK's stedc, or with SINGULAR of bdsdc, for nodes of `size`
// rows. STEP chooses one of three:
//
// LEAVES solves the leaves. A thread owns a row, and a block as many leaves as it has threads for.
// The block makes all their merges and products, with `work` as scratch.
//
// MERGE merges pairs of nodes. Each of the four phases of merge.h is a launch of `parts` blocks.
//
// FACTOR writes columns of each merge's factor to `work`, from column `first` on, for a gemm to
// apply. `parts` threads share a column.
//
// `sides` is 2 if left vectors are meant. THREADS is tuned, as `factor_threads` for FACTOR.

#include "block.h"
#include "merge.h"
#include "merge_vectors.h"

#define LEAVES 0
#define MERGE 1
#define FACTOR 2

// Declares `node`, which has the rows from `top` up to `end`.
#define OPEN_NODE(top, end, upper)                                                                 \
  Node node;                                                                                       \
  open_node(&node, MEMBER(state, member) + (top), state.col_stride, MEMBER(links, member) + (top), \
            links.col_stride, (int)((end) - (top)), upper)
#define SORT_ROW(top, row)                                                                         \
  sort_row(&node, row, MEMBER(a, member), a, (top) + node.upper - 1,                               \
           MEMBER(right, member) + at(right, top, 0), right)

#if STEP == LEAVES
// Multiplies a row of the vectors by the factor, which is in the left half of `work`. The row's old
// elements are first copied to its row of the right half.
FUNCTION void multiply_row(const Node *node, int row, GLOBAL real *vector, i64 step,
                           GLOBAL real *work, const Layout layout) {
  const int first = row < node->upper ? 0 : node->upper;
  const int len = (int)min64(node->len - first, node->upper);
  GLOBAL real *old = work + at(layout, row, layout.cols / 2);
  for (int p = 0; p < len; p++) old[at(layout, 0, p)] = vector[p * step];
  for (int done = 0; done < node->len; done += RUN) {
    real sums[RUN] = {0};
    for (int p = 0; p < len; p++) {
      EACH_IN_RUN(e)
        sums[e] = fma(old[at(layout, 0, p)],
                      work[at(layout, first + p, min64(done + e, node->len - 1))], sums[e]);
    }
    EACH_IN_RUN(e) {
      if (done + e < node->len) vector[(done + e) * step] = sums[e];
    }
  }
}
#endif

KERNEL(THREADS)
void tessal_divide_and_conquer(GRID, const i64 members, const i64 size, MATRIX(const real, a),
                               MATRIX(real, state), MATRIX(u32, links), MATRIX(real, right),
                               MATRIX(real, left), MATRIX(real, work), const i64 sides,
                               const i64 first, const i64 parts) {
  const i64 n = state.rows;
#if STEP == LEAVES
  const int row_in_leaf = THREAD % (int)size, in_block = THREADS / (int)size;
  const i64 leaves = div_ceil(n, size), leaf = BLOCK * in_block + THREAD / (int)size;
  const i64 member = min64(leaf / leaves, members - 1), start = leaf % leaves * size;
  const i64 i = start + row_in_leaf;
  const bool works = THREAD < in_block * size && leaf < members * leaves && i < n;
  if (works) {
    real value = 0;
    if (!SINGULAR) {
      GLOBAL const real *x = MEMBER(a, member);
      value = x[at(a, i, 0)] - torn_share(x, a, i, false) - torn_share(x, a, i - 1, true);
    }
    MEMBER(state, member)[i] = value;
    for (int j = 0; j < size; j++) {
      MEMBER(right, member)[at(right, i, j)] = j == 0;
      if (sides > 1) MEMBER(left, member)[at(left, i, j)] = j == 0;
    }
  }
  for (int upper = 1; upper < size; upper *= 2) {
    const int row = row_in_leaf % (2 * upper);
    const i64 top = i - row;
    OPEN_NODE(top, min64(min64(top + 2 * upper, start + size), n), upper);
    GLOBAL real *factor = MEMBER(work, member) + at(work, top, 0);
    barrier_global();
    if (works) SORT_ROW(top, row);
    barrier_global();
    if (works && row == 0) deflate(&node);
    barrier_global();
    if (works) solve_row(&node, row);
    barrier_global();
    if (works) finish_row(&node, row);
    for (int side = 0; side < sides; side++) {
      GLOBAL real *vector =
          side ? MEMBER(left, member) + at(left, i, 0) : MEMBER(right, member) + at(right, i, 0);
      barrier_global();
      if (works) {
        Column column;
        open_column(&column, &node, row, side);
        write_part(&column, &node, 0, 1, squares_of(&column, &node, 0, 1),
                   factor + at(work, 0, row), work.row_stride);
      }
      barrier_global();
      if (works)
        multiply_row(&node, row, vector, side ? left.col_stride : right.col_stride, factor, work);
    }
  }
#elif STEP == MERGE
  const i64 phase = BLOCK / parts, task = BLOCK % parts * THREADS + THREAD;
  const i64 member = task / n, row = task % n % (2 * size), top = task % n - row;
  if (member >= members) return;
  OPEN_NODE(top, min64(top + 2 * size, n), (int)size);
  if (phase == 0) SORT_ROW(top, (int)row);
  if (phase == 1 && row == 0) deflate(&node);
  if (phase == 2) solve_row(&node, (int)row);
  if (phase == 3) finish_row(&node, (int)row);
#elif STEP == FACTOR
  SHARED real values[THREADS];
  const int across = THREADS / (int)parts, part = THREAD / across;
  const i64 nodes = div_ceil(n, 2 * size), task = BLOCK * across + THREAD % across;
  const i64 col = task % work.cols, member = min64(task / work.cols / nodes, members - 1);
  const i64 top = task / work.cols % nodes * 2 * size;
  OPEN_NODE(top, min64(top + 2 * size, n), (int)size);
  Column column;
  open_column(&column, &node, (int)(first + col), sides > 1);
  const real of_part = squares_of(&column, &node, part, (int)parts);
  const real squares = block_reduce(values, of_part, true, part, (int)parts, across);
  if (task < members * nodes * work.cols)
    write_part(&column, &node, part, (int)parts, squares, MEMBER(work, member) + at(work, top, col),
               work.row_stride);
#endif
}
