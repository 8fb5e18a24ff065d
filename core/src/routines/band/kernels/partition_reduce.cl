// PartitionReduce: partition.h has the mapping. A task keeps a stack of two block rows, with the
// columns of `eliminated`: R, E, F, and its `group` of right-hand sides. In a reflection each of a
// block's threads takes whole columns, so a reflector costs one barrier. `kib` bounds the stack.

#include "partition.h"

#if BY_THREAD
#define COLS (3 * K + 1)
#define PITCH COLS
#else
#define COLS (3 * K + (int)min64(group, b.cols - left))
// An odd pitch keeps both a row and a column clear of bank conflicts.
#define PITCH (COLS | 1)
#endif
#define STACK(i, c) stack[(i)*PITCH + (c)]

// One member of the level's matrix. After the first level `diagonal` has the blocks.
typedef struct {
  GLOBAL const scalar *lower, *diagonal, *upper;
} Diagonals;

// Element (i, c) of the blocks [A B] in a block row.
FUNCTION number element(const Level level, const Diagonals data, const Layout lower,
                        const Layout diagonal, const Layout upper, i64 block_row, int i, int c) {
  const i64 row = block_row * K + i;
  if (level.span > 1) return data.diagonal[at(diagonal, row, c)];
  const int offset = c - (int)level.below - i;
  const i64 col = row + offset;
  if (col < 0 || row >= level.order || col >= level.order) return make(offset == 0, 0);
  if (offset == 0) return load(data.diagonal, diagonal, row, 0);
  if (offset < 0) return -offset <= lower.cols ? load(data.lower, lower, col, -offset - 1) : ZERO;
  return offset <= upper.cols ? load(data.upper, upper, col - 1, offset - 1) : ZERO;
}

// The status that names unknown j of a block on this level.
FUNCTION u32 failure_at(const Level level, i64 block, int j) {
  const i64 padded = div_ceil(level.order, K) * K;
  i64 col = min64(padded, block * level.span * K) + j - level.below;
  if (col >= padded) col -= padded;
  return (u32)min64(col + 1, level.order);
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_partition_reduce(GRID, const Level level, MATRIX(scalar, lower),
                             MATRIX(scalar, diagonal), MATRIX(scalar, upper), MATRIX(u32, earlier),
                             MATRIX(scalar, b), MATRIX(scalar, eliminated), MATRIX(scalar, reduced),
                             MATRIX(u32, failures), const i64 group) {
#if BY_THREAD
  number stack[2 * K * PITCH];
  if (TASK >= level.tasks) return;
#else
  SHARED number stack[CAPACITY];
#endif
  const i64 groups = div_ceil(b.cols, group), partition = TASK % level.count;
  const i64 member = TASK / level.count / groups, left = TASK / level.count % groups * group;
  const i64 first = partition * level.length, end = min64(first + level.length, level.block_rows);
  Diagonals data;
  data.lower = MEMBER(lower, member), data.diagonal = MEMBER(diagonal, member);
  data.upper = MEMBER(upper, member);
  GLOBAL const scalar *right = MEMBER(b, member) + at(b, 0, left);
  // Element (i, c) of [A B f] in a block row.
#define GIVEN(block_row, i, c)                                                                     \
  ((c) < 2 * K                    ? element(level, data, lower, diagonal, upper, block_row, i, c)  \
   : (block_row)*K + (i) < b.rows ? right[at(b, (block_row)*K + (i), (c)-2 * K)]                   \
                                  : ZERO)

  u32 failure = 0;
  for (i64 row = first; level.span > 1 && row < end; row++)
    if (failure == 0) failure = MEMBER(earlier, member)[at(earlier, row, 0)];
  SHARE(e, K * K, K * COLS) STACK(K + e % K, e / K) = GIVEN(first, e % K, e / K - K);
  barrier_task();

  const int steps = steps_of(level, partition);
  for (int step = 0; step < steps; step++) {
    // The block row that is left moves up. In the last step of all, the blocks at its ends are one.
    const i64 next = first + step + 1;
    const bool closes = next == end;
    SHARE(e, 0, K * COLS) {
      const int i = e % K, c = e / K;
      number x = c < K ? STACK(K + i, 2 * K + c) : STACK(K + i, c);
      if (c < K && closes) x = add(x, STACK(K + i, K + c));
      STACK(i, c) = c < 3 * K && c >= (closes ? K : 2 * K) ? ZERO : x;
    }
    barrier_task();
    SHARE(e, 0, K * COLS) {
      const int i = e % K, c = e / K;
      const bool is_zero = closes || (c >= K && c < 2 * K);
      STACK(K + i, c) = is_zero ? ZERO : GIVEN(next, i, c < K ? c : c - K);
    }
    // PoCL miscompiles the loop below unless a barrier comes just before it.
    barrier_task();

    // H = I - tau v v^H, where v = (1, x / (pivot (1 + s))), tau = (1 + s) / s and s = |x| /
    // |pivot|. Column j is only read, so all of it but its diagonal stays as it was.
    number diagonal_of_r = ZERO;
    REPEAT(j, 0, K) {
      barrier_task();
      if (j > 0 && IS_FIRST_OF_TASK) STACK(j - 1, j - 1) = diagonal_of_r;
      number pivot = STACK(j, j);
      int pivot_row = j;
      REPEAT(i, j + 1, 2 * K)
      if (beats(abs1(STACK(i, j)), abs1(pivot))) pivot = STACK(i, j), pivot_row = i;
      if (equals(pivot, 0) && failure == 0) failure = failure_at(level, next, j);
      const real scale = scale_for_inverse(pivot);
      const number inverse = equals(pivot, 0) ? ZERO : quotient(ONE, times(scale, pivot));
      // Element i of x / pivot, after the interchange.
#define RATIO(i) mul(times(scale, i == pivot_row ? STACK(j, j) : STACK(i, j)), inverse)
      real squares = 1;
      REPEAT(i, j + 1, 2 * K) {
        const number ratio = RATIO(i);
        squares = fma(re_of(ratio), re_of(ratio), fma(im_of(ratio), im_of(ratio), squares));
      }
      const real s = sqrt(squares), shrink = 1 / (1 + s), tau = (1 + s) / s;
      diagonal_of_r = times(-s, pivot);
      SHARE(c, j + 1, COLS) {
        const number displaced = STACK(j, c);
        number top = displaced, dot = ZERO;
        REPEAT(i, j + 1, 2 * K) {
          const number x = STACK(i, c);
          if (i == pivot_row) top = x;
          dot = mul_add(conjugate(RATIO(i)), i == pivot_row ? displaced : x, dot);
        }
        const number change = times(tau, add(top, times(shrink, dot)));
        STACK(j, c) = add(top, negate(change));
        REPEAT(i, j + 1, 2 * K)
        STACK(i, c) =
            mul_sub(RATIO(i), times(shrink, change), i == pivot_row ? displaced : STACK(i, c));
      }
    }
    barrier_task();

    // Only the first group of right-hand sides stores the matrix.
    GLOBAL scalar *rows =
        MEMBER(eliminated, member) + at(eliminated, eliminated_row(level, partition, step), 0);
    SHARE(e, 0, K * COLS) {
      const int i = e % K, c = e / K;
      const number x = i == K - 1 && c == i ? diagonal_of_r : STACK(i, c);
      if (c >= 3 * K || left == 0) rows[at(eliminated, i, c < 3 * K ? c : c + left)] = x;
    }
    barrier_task();
  }

  GLOBAL scalar *rows = MEMBER(reduced, member) + at(reduced, partition * K, 0);
  SHARE(e, K * K, K * COLS) {
    const int i = e % K, c = e / K;
    if (level.count > 1 && (c >= 3 * K || left == 0))
      rows[at(reduced, i, (c < 3 * K ? c : c + left) - K)] = STACK(K + i, c);
  }
  if (IS_FIRST_OF_TASK && left == 0) MEMBER(failures, member)[at(failures, partition, 0)] = failure;
}
