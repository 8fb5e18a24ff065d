// FrontFactor: factors WHOLE small fronts, or else the diagonal tiles of one panel of large ones.
//
// A team holds a matrix of order up to ORDER in local memory, with SPLIT threads for each row, and
// a block has TEAMS teams. Finished columns keep the values that they had in their turn, and are
// divided by their pivots on the way out. With PIVOTS every thread makes the search for itself,
// and a Hermitian matrix is held whole so that its interchanges are plain. With SIGNED, each pivot
// has a prescribed sign.

#include "fronts.h"

#define TEAM (ORDER * SPLIT)
#define THREADS (TEAM * TEAMS)
#define PIVOTS (LU || (LDL && !SIGNED))
#define MOST_PIVOTS (ORDER < PANEL ? ORDER : PANEL)
#define F(i, j) front[(j) * (ORDER + 1) + (i)]
// The columns that a thread loads at a time.
#define DEPTH (ORDER / SPLIT < 8 ? ORDER / SPLIT : 8)

// The share of the largest candidate at which the diagonal element stays the pivot.
#define THRESHOLD ((real)0.125f)
// Bunch and Kaufman's (1 + sqrt(17)) / 8.
#define ALPHA ((real)BY_PRECISION(0.6403882f, 0.6403882032022076))

// The first of the rows from `top` to `p` with the largest element in column j. A NaN is not
// chosen, since it spreads to a later pivot anyway.
FUNCTION int largest_row(LOCAL const number *front, int j, int top, int p) {
  int row = top;
  real largest = abs1(F(top, j));
#pragma unroll 4
  for (int i = top + 1; i < p; i++) {
    const real size = abs1(F(i, j));
    if (size > largest) row = i, largest = size;
  }
  return row;
}

// The row that step j of LU takes.
FUNCTION int threshold_row(LOCAL const number *front, int j, int p) {
  const int row = largest_row(front, j, j, p);
  return abs1(F(j, j)) >= THRESHOLD * abs1(F(row, j)) ? j : row;
}

// The row that step j of LDL takes. It is the second of a pair if `is_pair` is set.
FUNCTION int bunch_kaufman(LOCAL const number *front, int j, int p, real least, bool *is_pair) {
  if (j + 1 == p) return j;
  const int row = largest_row(front, j, j + 1, p);
  const real on = fabs(re_of(F(j, j))), off = abs1(F(row, j));
  if (!(off >= least && on < THRESHOLD * off)) return j;
  real largest = off;
#pragma unroll 4
  for (int k = j + 1; k < p; k++)
    if (k != row && abs1(F(k, row)) > largest) largest = abs1(F(k, row));
  if (on * (largest / off) >= ALPHA * off) return j;
  *is_pair = fabs(re_of(F(row, row))) < ALPHA * largest;
  return row;
}

KERNEL(THREADS)
void tessal_front_factor(GRID, FRONTS, const i64 panel, const i64 signs, COEFFICIENT(least),
                         COEFFICIENT(replacement)) {
  SHARED number fronts[TEAMS][ORDER * (ORDER + 1)];
  // A finished column j of L is ons[j] times column j, plus offs[j] times that of partners[j].
  SHARED number ons[TEAMS][MOST_PIVOTS], offs[TEAMS][MOST_PIVOTS];
  SHARED int partners[TEAMS][MOST_PIVOTS], sources[TEAMS][MOST_PIVOTS];

  const int team = THREAD / TEAM, i = THREAD % ORDER, s = THREAD % TEAM / ORDER;
  const i64 slot = BLOCK * TEAMS + team, member = slot % extent.members;
  const bool is_active = slot < extent.tasks * extent.members;
  const Supernode node = NODE(TASK(is_active ? slot / extent.members : 0).item);
  const int start = (int)panel * PANEL, p = is_active ? min32(PANEL, node.pivots - start) : 0;
  const int m = !is_active ? 0 : WHOLE ? node.size : p;
  // The block's first front has the most pivots.
  const int steps =
      TEAMS == 1 ? p : min32(PANEL, NODE(TASK(BLOCK * TEAMS / extent.members).item).pivots - start);
  LOCAL number *front = fronts[team];
  GLOBAL scalar *store = STORE(member), *diagonal = store + node.first + start;
  GLOBAL scalar *lower = store + node.lower + start + (i64)start * node.ld;
  GLOBAL scalar *upper = store + node.upper + start + (i64)start * node.ld;
  const real least = re_of(VALUE(least, 0)), replacement = re_of(VALUE(replacement, 0));

  const int end = i >= m ? 0 : LU ? m : i + 1;
  for (int left = s; left < end; left += DEPTH * SPLIT) {
    number sums[DEPTH];
    EACH(e, DEPTH) {
      const int j = left + e * SPLIT;
      sums[e] = ZERO;
      if (j < end && min32(i, j) < p)
        sums[e] = LU && i <= j ? upper[j + (i64)i * node.ld] : lower[i + (i64)j * node.ld];
    }
    for (int child = 0; child < (WHOLE ? node.children : 0); child++) {
      const Link link = LINK(node, child);
      GLOBAL const int *map = MAP(node, child);
      const int row = map[i];
      int cols[DEPTH];
      EACH(e, DEPTH) cols[e] = left + e * SPLIT < end ? map[left + e * SPLIT] : -1;
      EACH(e, DEPTH)
        if (row >= 0 && cols[e] >= 0)
          sums[e] = add(sums[e], store[link.block + row + cols[e] * link.block_ld]);
    }
    EACH(e, DEPTH) {
      const int j = left + e * SPLIT;
      if (j < end) F(i, j) = sums[e];
      if (LDL && PIVOTS && j < i && j < end) F(j, i) = conjugate(sums[e]);
    }
  }
  if (s == 0 && i < p) sources[team][i] = i;
  const int sign = SIGNED && i < p ? FIRST_OF(indices)[signs + node.first + start + i] : 0;
  if (SIGNED && s == 0 && i < p) partners[team][i] = sign;

  // What thread j knows of pivot j.
  u32 flags = 0;
  number on_diagonal = ZERO, under_diagonal = ZERO;
  bool is_pair = false;
  for (int j = 0; j < steps; j++) {
    const bool acts = j < p && !is_pair;
    is_pair = false;
    barrier_local();
#if PIVOTS
    const int row = !acts ? j
                    : LU  ? threshold_row(front, j, p)
                          : bunch_kaufman(front, j, p, least, &is_pair);
    const int last = j + is_pair;
    barrier_local();
    if (row != last && s == 0 && i < m) {
      const number x = F(last, i);
      F(last, i) = F(row, i), F(row, i) = x;
      if (i == 0) {
        const int source = sources[team][last];
        sources[team][last] = sources[team][row], sources[team][row] = source;
      }
    }
    barrier_local();
#if LDL
    if (row != last && s == 0 && i < m) {
      const number x = F(i, last);
      F(i, last) = F(i, row), F(i, row) = x;
    }
    barrier_local();
#endif
#endif
    if (acts && is_pair) {
      const real first = re_of(F(j, j)), second = re_of(F(j + 1, j + 1));
      const number element = F(j + 1, j);
      const InverseColumn a = inverse_of_pair(first, second, element, j + 1);
      const InverseColumn b = inverse_of_pair(second, first, conjugate(element), j);
      if (s == 0 && (i == j || i == j + 1)) {
        ons[team][i] = make(i == j ? a.on : b.on, 0), offs[team][i] = i == j ? a.off : b.off;
        partners[team][i] = i == j ? j + 1 : j;
        on_diagonal = make(i == j ? first : second, 0), under_diagonal = i == j ? element : ZERO;
        if (!isfinite(fabs(first) + fabs(second) + abs1(element))) flags = MARK_FAILED;
      }
      if (i > j + 1 && i < m) {
        const number l = mul_add(F(i, j + 1), a.off, times(a.on, F(i, j)));
        const number next = mul_add(F(i, j), b.off, times(b.on, F(i, j + 1)));
        for (int k = j + 2 + s; k < m; k += SPLIT)
          F(i, k) = mul_sub(next, conjugate(F(k, j + 1)), mul_sub(l, conjugate(F(k, j)), F(i, k)));
      }
    } else if (acts) {
      number pivot = LU ? F(j, j) : make(re_of(F(j, j)), 0);
      const bool has_failed = !isfinite(abs1(pivot)) || (CHOLESKY && re_of(pivot) <= 0);
      const real direction = SIGNED ? partners[team][j] : re_of(pivot) < 0 ? -1 : 1;
      const bool is_small =
          !CHOLESKY && !has_failed && (SIGNED ? direction * re_of(pivot) : abs1(pivot)) < least;
      if (is_small) pivot = make(direction * replacement, 0);
      const number inverse = LU ? quotient(ONE, pivot) : make(1 / re_of(pivot), 0);
      if (s == 0 && i == j) {
        on_diagonal = pivot, ons[team][j] = inverse, offs[team][j] = ZERO;
        if (!SIGNED) partners[team][j] = j;
        flags = has_failed ? MARK_FAILED : is_small ? MARK_PERTURBED : 0;
      }
      if (i > j && i < m) {
        const number l = mul(F(i, j), inverse);
        const int right = PIVOTS ? m : i + 1;
        // Loading several elements before any is stored hides the latency of local memory.
        for (int left = j + 1 + s; left < right; left += 4 * SPLIT) {
          number updated[4];
          EACH(e, 4) {
            const int k = min32(left + e * SPLIT, right - 1);
            updated[e] = left + e * SPLIT >= right
                             ? ZERO
                             : mul_sub(l, LU ? F(j, k) : conjugate(F(k, j)), F(i, k));
          }
          EACH(e, 4)
            if (left + e * SPLIT < right) F(i, left + e * SPLIT) = updated[e];
        }
      }
    }
  }
  barrier_local();
  if (s == 0 && i < p) {
    if (CHOLESKY) {
      on_diagonal = make(sqrt(re_of(on_diagonal)), 0);
      ons[team][i] = make(1 / re_of(on_diagonal), 0);
    }
    diagonal[i] = on_diagonal;
    if (LDL) diagonal[extent.order + i] = under_diagonal;
    MARKS(member)[node.first + start + i] = flags | sources[team][i];
  }
  // In LU a thread overwrites elements of `upper` that other threads have loaded.
  barrier_global();

  for (int j = s; j < (i < m ? min32(p, i) : 0); j += SPLIT) {
    number l = mul(F(i, j), ons[team][j]);
    if (LDL && PIVOTS) {
      const int partner = partners[team][j];
      if (partner != j) l = partner == i ? ZERO : mul_add(F(i, partner), offs[team][j], l);
    }
    lower[i + (i64)j * node.ld] = l;
    if (LU) upper[i + (i64)j * node.ld] = F(j, i);
  }
  for (int j = p + s; j < (i >= p ? end : 0); j += SPLIT)
    store[node.block + (i - p) + (i64)(j - p) * node.block_ld] = F(i, j);
}
