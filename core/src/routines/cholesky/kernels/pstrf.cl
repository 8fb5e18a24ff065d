// Pstrf: one panel of Cholesky with diagonal pivoting. THREADS is tuned.
//
// A block group owns a member and works on it in global memory, where the panel stays in cache. A
// step has two phases, the interchange and the new column. Each deals the rows out to the group's
// threads anew, and ends with a call that waits for the group.

#include "block_group.h"

#define UNIT_ROUNDOFF BY_PRECISION(0x1p-24f, 0x1p-53)

// A loop over this thread's share of the indices from..to.
#define EACH_INDEX_OF_THREAD(i, from, to)                                                          \
  for (i64 i = (from) + group.block * THREADS + THREAD; i < (to); i += group.size * THREADS)

// Makes diagonal element i the thread's candidate if it is a better pivot. A negative element
// counts as zero, and an infinite one as NaN.
FUNCTION void propose(real element, i64 i, real *pivot, i64 *row) {
  const real size = isfinite(element) ? fmax(element, (real)0) : element - element;
  if (beats(size, *pivot)) *pivot = size, *row = i;
}

// The part of the interchange of rows and columns j < p that lies in row or column k.
FUNCTION void interchange(GLOBAL scalar *x, const Layout a, i64 j, i64 p, i64 k) {
  if (k == p) {
    x[at(a, p, j)] = conjugate(x[at(a, p, j)]);
  } else if (k != j) {
    const i64 here = at(a, max64(k, j), min64(k, j)), there = at(a, max64(k, p), min64(k, p));
    const number moved = x[here];
    x[here] = conjugate_if(j < k && k < p, x[there]);
    x[there] = conjugate_if(j < k && k < p, moved);
  }
}

KERNEL(THREADS)
void tessal_pstrf(GRID, MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(u32, rank),
                  MATRIX(u32, status), MATRIX(real, diagonal), MATRIX(real, state),
                  COEFFICIENT(tolerance), const i64 first, const i64 width, BLOCK_GROUP_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  JOIN_BLOCK_GROUP(group);
  GLOBAL scalar *x = MEMBER(a, group.member);
  GLOBAL u32 *steps = MEMBER(pivots, group.member);
  GLOBAL real *remaining = MEMBER(diagonal, group.member), *kept = MEMBER(state, group.member);
  const i64 n = a.rows, end = first + width;
  const bool is_active = first == 0 || *MEMBER(rank, group.member) == first;
  real bound = first == 0 ? re_of(VALUE(tolerance, group.member)) : kept[0];

  real pivot = -1;
  i64 p = 0;
  EACH_INDEX_OF_THREAD(i, first, is_active ? n : 0) {
    remaining[i] = re_of(x[at(a, i, i)]);
    propose(remaining[i], i, &pivot, &p);
  }

  // A stop moves `last` up to the step at which it happens.
  i64 last = is_active ? end : first;
  bool is_finite = true;
  for (i64 j = first; j < last; j++) {
    group_largest(&group, values, positions, &pivot, &p);
    if (j == 0 && bound < 0) bound = n * UNIT_ROUNDOFF * pivot;
    is_finite = !isnan(pivot);
    last = pivot > (j == 0 ? 0 : bound) ? last : j;
    const i64 rows = j < last ? n : 0;
    const real root = sqrt(pivot);
    EACH_INDEX_OF_THREAD(k, 0, rows) {
      if (p != j) interchange(x, a, j, p, k);
      if (k == j) {
        x[at(a, p, p)] = x[at(a, j, j)];
        x[at(a, j, j)] = make(root, 0);
        remaining[p] = remaining[j];
        steps[at(pivots, j, 0)] = (u32)p;
      }
    }
    group_barrier(&group);

    pivot = -1;
    EACH_INDEX_OF_THREAD(i, j + 1, rows) {
      number rest = x[at(a, i, j)];
      for (i64 k = first; k < j; k++)
        rest = mul_sub(x[at(a, i, k)], conjugate(x[at(a, j, k)]), rest);
      const number l = make(re_of(rest) / root, im_of(rest) / root);
      x[at(a, i, j)] = l;
      remaining[i] -= re_of(mul(l, conjugate(l)));
      propose(remaining[i], i, &pivot, &p);
    }
  }

  EACH_INDEX_OF_THREAD(i, last, n) {
    if (i < end) steps[at(pivots, i, 0)] = (u32)i;
    for (i64 col = last; col < min64(end, i + 1); col++) x[at(a, i, col)] = ZERO;
  }
  if (is_active && group.block == 0 && THREAD == 0) {
    *MEMBER(rank, group.member) = (u32)last;
    kept[0] = bound;
    kept[1] = -(real)(last == end);
    if (!is_finite) *MEMBER(status, group.member) = NOT_FINITE;
  }
}
