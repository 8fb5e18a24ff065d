// Sytrf: one panel of Aasen's L T L^H, as in LAPACK's lasyf_aa. `left` gets H = L T, and `right`
// gets L. panel.h has the mapping. THREADS and ITEMS are tuned.
//
// Every thread computes the diagonal element of T for itself, which saves a barrier of the block
// group in each column.

#include "panel.h"

KERNEL(THREADS)
void tessal_sytrf_aa(GRID, PANEL_ARGUMENTS, BLOCK_GROUP_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  JOIN_BLOCK_GROUP(group);
  GLOBAL scalar *x = MEMBER(a, group.member), *c = MEMBER(candidates, group.member);
  GLOBAL scalar *l = MEMBER(left, group.member), *r = MEMBER(right, group.member);
  GLOBAL u32 *steps = MEMBER(pivots, group.member);
  const i64 n = a.rows, end = first + width;

  EACH_INDEX_OF_THREAD(i, first, n) {
    r[i] = make(i == first, 0);
    if (i > first && first > 0) r[i] = x[at(a, i, first - 1)];
    if (i == 0) steps[0] = 0;
  }
  group_barrier(&group);

  // T(k - 1, k). It starts as zero, since the update before the panel has taken care of that term.
  number above = ZERO;
  for (i64 k = first; k < end; k++) {
    const int j = (int)(k - first), before = j > 0 ? j - 1 : 0;
    const number diagonal =
        as_stored(a, k, k, mul_sub(r[at(right, k, before)], above, UPDATED(k, k, 0, j)));
    real largest = -1;
    i64 row = k + 1;
    EACH_INDEX_OF_THREAD(i, k + 1, n) {
      // H(:, k) = A(:, k) - H L(k, :)^H
      const number h = UPDATED(i, k, 0, j);
      // L(:, k + 1) T(k + 1, k) = H(:, k) - L(:, k - 1) T(k - 1, k) - L(:, k) T(k, k)
      const number v =
          mul_sub(r[at(right, i, j)], diagonal, mul_sub(r[at(right, i, before)], above, h));
      l[at(left, i, j)] = h;
      c[i] = v;
      row = beats(abs1(v), largest) ? i : row;
      largest = beats(abs1(v), largest) ? abs1(v) : largest;
    }
    group_largest(&group, values, positions, &largest, &row);

    // The last column has no row below it, and `row` is then n.
    const number below = row < n ? c[row] : ZERO;
    const bool moves = row != k + 1;
    EACH_INDEX_OF_THREAD(i, 0, n) {
      if (moves && i != k) interchange(x, a, i, k + 1, row);
      if (i == k) x[at(a, k, k)] = diagonal;
      if (i == k + 1) steps[at(pivots, i, 0)] = (u32)row;
      if (i > k) {
        const number of_l = multiplier(c[exchanged(i, k + 1, row)], below);
        x[at(a, i, k)] = i > k + 1 ? of_l : below;
        r[at(right, i, j + 1)] = i > k + 1 ? of_l : ONE;
      }
    }
    EACH_INDEX_OF_THREAD(step, 0, moves ? j + 1 : 0) {
      exchange(l, at(left, k + 1, step), at(left, row, step), false);
      exchange(r, at(right, k + 1, step), at(right, row, step), false);
    }
    above = mirror(a, below);
    group_barrier(&group);
  }

  // With this part of the next column of H, the update is Hermitian.
  EACH_INDEX_OF_THREAD(i, end, n) l[at(left, i, width)] = mul(r[at(right, i, width - 1)], above);
}
