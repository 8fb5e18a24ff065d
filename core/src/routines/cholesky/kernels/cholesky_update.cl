// CholeskyUpdate: rotates the columns of X into a panel of L, in two passes. THREADS is tuned.
//
// In the first pass a block owns the triangle at the top of a member. The rotation of column j of L
// with column p of X needs only those of (j - 1, p) and (j, p - 1), so a step makes all that have
// the same j + p. It leaves each cosine and sine in `rotations`. In the second pass a thread owns a
// row below the triangle, and holds HELD of its elements of L in registers at a time.

#include "matrix.h"

#define HELD 8

// Makes the rotation that takes (pivot, top) to (root, 0), and returns the root. That is NaN if a
// downdate has none.
FUNCTION real make_rotation(bool is_downdate, real pivot, number top, GLOBAL number *rotation) {
  real root = hypot(pivot, modulus(top));
  const real divisor = is_downdate ? pivot : root == 0 ? 1 : root;
  const number s = make(re_of(top) / divisor, im_of(top) / divisor);
  real c = root == 0 ? 1 : pivot / root;
  if (is_downdate) {
    const real size = modulus(s);
    c = sqrt(size < 1 ? (1 - size) * (1 + size) : -1);
    c = pivot < 0 ? -c : c;
    root = c * pivot;
  }
  rotation[0] = make(c, 0), rotation[1] = s;
  return root;
}

FUNCTION void rotate_pair(bool is_downdate, GLOBAL const number *rotation, number *l, number *x) {
  const real c = re_of(rotation[0]);
  const number s = rotation[1], old = *l;
  *l = is_downdate ? times(1 / c, mul_sub(conjugate(s), *x, old))
                   : mul_add(conjugate(s), *x, times(c, old));
  *x = mul_sub(s, is_downdate ? *l : old, times(c, *x));
}

KERNEL(THREADS)
void tessal_cholesky_update(GRID, const i64 members, MATRIX(scalar, l), MATRIX(scalar, x),
                            const i64 is_downdate, MATRIX(u32, status), const i64 first,
                            GLOBAL number *rotations) {
  const i64 width = l.cols, k = x.cols;
  const bool is_top = BLOCK < members;
  const i64 blocks = max64(div_ceil(l.rows - width, THREADS), 1);
  const i64 member = is_top ? BLOCK : (BLOCK - members) / blocks;
  GLOBAL scalar *factor = MEMBER(l, member), *vectors = MEMBER(x, member);
#define ROTATION(j, p) (rotations + 2 * ((member * k + (p)) * width + (j)))

  for (i64 step = 0; step < (is_top ? width + k - 1 : 0); step++) {
    const i64 from = max64(0, step - width + 1), to = min64(k, step + 1);
    for (i64 p = from + THREAD; p < to; p += THREADS) {
      const i64 j = step - p;
      const real pivot = re_of(factor[at(l, j, j)]);
      factor[at(l, j, j)] =
          make(make_rotation(is_downdate, pivot, vectors[at(x, j, p)], ROTATION(j, p)), 0);
    }
    barrier_global();
    for (int e = THREAD; e < (to - from) * width; e += THREADS) {
      const i64 p = from + e / (int)width, i = e % (int)width, j = step - p;
      if (i <= j) continue;
      number of_l = factor[at(l, i, j)], of_x = vectors[at(x, i, p)];
      rotate_pair(is_downdate, ROTATION(j, p), &of_l, &of_x);
      factor[at(l, i, j)] = of_l, vectors[at(x, i, p)] = of_x;
    }
    barrier_global();
  }
  for (i64 j = 0; j < (is_top && is_downdate && THREAD == 0 ? width : 0); j++)
    if (!(re_of(factor[at(l, j, j)]) > 0)) report_pivot(MEMBER(status, member), first + j);

  const i64 i = is_top ? l.rows : width + (BLOCK - members) % blocks * THREADS + THREAD;
  for (i64 left = 0; left < (i < l.rows ? width : 0); left += HELD) {
    number held[HELD];
    EACH(t, HELD) held[t] = left + t < width ? factor[at(l, i, left + t)] : ZERO;
    for (i64 p = 0; p < k; p++) {
      number of_x = vectors[at(x, i, p)];
      EACH(t, HELD)
        if (left + t < width) rotate_pair(is_downdate, ROTATION(left + t, p), &held[t], &of_x);
      vectors[at(x, i, p)] = of_x;
    }
    EACH(t, HELD)
      if (left + t < width) factor[at(l, i, left + t)] = held[t];
  }
}
