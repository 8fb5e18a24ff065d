// Expm: the whole exponential of a small matrix. THREADS and ITEMS are tuned.
//
// A block owns a member. It works on five matrices in global scratch, which stay in cache, so that
// one form of the kernel serves every order on every device. In a product a thread owns
// ITEMS x ITEMS elements at a time.

#include "block.h"
#include "taylor.h"

// C = L R, or C += L R, for matrices of order n that are stored by columns.
FUNCTION void multiply(GLOBAL scalar *c, GLOBAL const scalar *l, GLOBAL const scalar *r, int n,
                       bool accumulates) {
  const int side = (n + ITEMS - 1) / ITEMS;
  for (int tile = THREAD; tile < side * side; tile += THREADS) {
    const int top = tile % side, left = tile / side;
    int rows[ITEMS], cols[ITEMS];
    number sums[ITEMS][ITEMS];
    EACH(t, ITEMS) {
      rows[t] = top + t * side < n ? top + t * side : top;
      cols[t] = (left + t * side < n ? left + t * side : left) * n;
      EACH(u, ITEMS) sums[t][u] = ZERO;
    }
    for (int k = 0; k < n; k++) {
      number column[ITEMS];
      EACH(t, ITEMS) column[t] = l[rows[t] + k * n];
      EACH(u, ITEMS) {
        const number factor = r[k + cols[u]];
        EACH(t, ITEMS) sums[t][u] = mul_add(column[t], factor, sums[t][u]);
      }
    }
    EACH(u, ITEMS) {
      EACH(t, ITEMS) {
        const int e = rows[t] + cols[u];
        if (top + t * side < n && left + u * side < n)
          c[e] = accumulates ? add(c[e], sums[t][u]) : sums[t][u];
      }
    }
  }
}

#define EACH_ELEMENT(e) for (int e = THREAD; e < n * n; e += THREADS)
#define WORK(index) (work + (BLOCK * 5 + (index)) * n * n)

KERNEL(THREADS)
void tessal_expm(GRID, MATRIX(const scalar, a), MATRIX(scalar, x), GLOBAL scalar *work) {
  SHARED real values[THREADS];

  const int n = (int)a.rows;
  GLOBAL const scalar *input = MEMBER(a, BLOCK);
  real sizes[3] = {0, 0, 0};
  EACH_ELEMENT(e) {
    const int i = e % n, j = e / n;
    const real size = largest_part(load(input, a, i, j));
    sizes[0] = max_or_nan(sizes[0], size);
    sizes[1] = max_or_nan(sizes[1], i > j ? size : 0);
    sizes[2] = max_or_nan(sizes[2], i < j ? size : 0);
  }
  for (int q = 0; q < 3; q++) sizes[q] = block_reduce(values, sizes[q], false, THREAD, THREADS, 1);
  const int early_halvings = prescaling(sizes[0], n);
  EACH_ELEMENT(e) WORK(0)[e] = times_power_of_two(load(input, a, e % n, e / n), -early_halvings);

  // Each norm may show that no further power is needed.
  real norms[4] = {0, 0, 0, 0};
  Choice choice;
  choice.scheme = choice.halvings = 0;
  for (int p = 0; p < choice.scheme + 2; p++) {
    if (p > 0) multiply(WORK(p), WORK(p - 1), WORK(p == 3 ? 2 : 0), n, false);
    barrier_global();
    real largest = 0;
    for (int j = THREAD; j < n; j += THREADS) {
      real sum = 0;
      for (int i = 0; i < n; i++) sum += modulus(WORK(p)[i + j * n]);
      largest = max_or_nan(largest, sum);
    }
    norms[p] = block_reduce(values, largest, false, THREAD, THREADS, 1);
    choice = choose(norms);
  }
  barrier_global();
  EACH_ELEMENT(e) combine(WORK(0) + e, n * n, e % n == e / n, choice);
  barrier_global();

  // Step -1 makes Y = P Q + R and U + Y, and step 0 the polynomial. The squarings that follow go
  // back and forth between the places of S and P.
  const int squarings = early_halvings + choice.halvings;
  for (int step = -1; step <= squarings; step++) {
    const int to = step < 0 ? 2 : step % 2 ? 0 : 4;
    const int left = step < 0 ? 0 : step == 0 ? 3 : 4 - to;
    const int right = step < 0 ? 1 : step == 0 ? 2 : 4 - to;
    multiply(WORK(to), WORK(left), WORK(right), n, step <= 0);
    barrier_global();
    EACH_ELEMENT(e) {
      if (step < 0) {
        WORK(3)[e] = add(WORK(3)[e], WORK(2)[e]);
        continue;
      }
      const int i = e % n, j = e / n;
      const number value = corrected(input, a, i, j, squarings - step, sizes, WORK(to)[e]);
      *(step == squarings ? MEMBER(x, BLOCK) + at(x, i, j) : WORK(to) + e) = value;
    }
    barrier_global();
  }
}
