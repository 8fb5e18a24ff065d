// SmallSchur: the Hessenberg reduction and the double-shift QR iteration of one member in each
// block, step for step as in host/.
//
// Every thread works out each reflector and each decision for itself, so all take the same path. A
// thread then has a column while a reflector is applied from the left, and a row of H or of Z while
// it is applied from the right. H is held in local memory if ORDER is above 1. Z stays in global
// memory, since no later step waits for it. THREADS and ORDER are tuned.

#include "bulge.h"
#include "two_by_two.h"

#if ORDER > 1
#define HELD LOCAL
#define DOWN 1
#define ACROSS (ORDER | 1)
#else
#define HELD GLOBAL
#define DOWN layout.row_stride
#define ACROSS layout.col_stride
#endif
// The parameters that give a function the matrix, and one of its elements.
#define FORM HELD number *h, const Layout layout
#define H(i, j) h[(i)*DOWN + (j)*ACROSS]

// These are as in host/iteration.rs.
#define STRICT_SWEEPS 40
#define SWEEPS_BETWEEN_EXCEPTIONS 10
#define SIZE_FOR_REDUCTION 0x1p20f

// Whether H(k, k - 1) can be dropped, by the test of Ahues and Tisseur. H ends at row `end`.
FUNCTION bool is_negligible(FORM, int k, int end, real least) {
  const real under = abs1(H(k, k - 1)), last = abs1(H(k, k));
  real neighbours = abs1(H(k - 1, k - 1)) + last;
  if (neighbours == 0)
    neighbours = (k > 1 ? abs1(H(k - 1, k - 2)) : 0) + (k + 1 < end ? abs1(H(k + 1, k)) : 0);
  if (under <= least || under > EPSILON * neighbours) return under <= least;
  const real over = abs1(H(k - 1, k)), gap = abs1(add(H(k - 1, k - 1), negate(H(k, k))));
  const real sum = fmax(under, over) + fmax(gap, last);
  return fmin(under, over) * (fmax(under, over) / sum) <=
         fmax(least, EPSILON * (fmin(gap, last) * (fmax(gap, last) / sum)));
}

// The first column of a sweep over the rows from `start` to `end`.
FUNCTION void start_sweep(FORM, int start, int end, int stalled, number *x) {
  const int k = end - 2;
  const TwoEigenvalues found = two_eigenvalues(H(k, k), H(k, k + 1), H(k + 1, k), H(k + 1, k + 1));
  Complex s1 = found.first, s2 = found.second;
  if (is_conjugate_pair(found)) s2 = complex_conjugate(s1);
  if (!COMPLEX && !is_conjugate_pair(found)) s1 = s2;
  if (stalled % SWEEPS_BETWEEN_EXCEPTIONS == 0) {
    const bool is_at_top = stalled % (2 * SWEEPS_BETWEEN_EXCEPTIONS) != 0;
    const int i = is_at_top ? start : end - 3, near = is_at_top ? start : end - 1;
    const real size = abs1(H(i + 1, i)) + abs1(H(i + 2, i + 1));
    const Complex away = complex_of(0.75f * size, 0.66143783f * size);
    s1 = complex_add(to_complex(H(near, near)), away);
    s2 = complex_add(to_complex(H(near, near)), complex_conjugate(away));
  }
  first_column(H(start, start), H(start, start + 1), H(start + 1, start), H(start + 1, start + 1),
               H(start + 2, start + 1), s1, s2, x);
}

// The direction whose reflector brings the 2 x 2 block at k nearer to its standard form, and the
// `diagonal` that the block then has. It returns whether the block is then triangular. The
// direction is zero if the block is standard already.
FUNCTION bool start_standardizing(FORM, int k, number *x, number *diagonal) {
  const number a = H(k, k), b = H(k, k + 1), c = H(k + 1, k), d = H(k + 1, k + 1);
  const TwoEigenvalues found = two_eigenvalues(a, b, c, d);
  x[0] = from_complex(found.offset), x[1] = c;
  diagonal[0] = from_complex(found.first), diagonal[1] = from_complex(found.second);
  if (!is_conjugate_pair(found)) return true;
  const real sum = re_of(add(b, c)), gap = re_of(d) - re_of(a);
  x[0] = make(sum + copysign(hypot(sum, gap), sum), 0), x[1] = make(gap, 0);
  diagonal[0] = diagonal[1] = times(0.5f, add(a, d));
  return false;
}

// Multiplies the `len` elements from the pointer `x` on, `step` apart, by I - tau v v^H. The tail
// of v is `factor` times the elements under H(j + 1, j), and is conjugated for a row.
#define REFLECT_LINE(x, step, is_row, tau)                                                         \
  do {                                                                                             \
    number sum = (x)[0];                                                                           \
    for (int e = 1; e < len; e++)                                                                  \
      sum = mul_add(conjugate_if(!(is_row), H(j + 1 + e, j)), (x)[e * (step)], sum);               \
    sum = mul(tau, sum);                                                                           \
    (x)[0] = add((x)[0], negate(sum));                                                             \
    for (int e = 1; e < len; e++)                                                                  \
      (x)[e * (step)] = mul_sub(conjugate_if(is_row, H(j + 1 + e, j)), sum, (x)[e * (step)]);      \
  } while (false)

KERNEL(THREADS)
void tessal_small_schur(GRID, MATRIX(scalar, a), MATRIX(scalar, z), MATRIX(Complex, values),
                        MATRIX(u32, status), const i64 wants_form, const i64 has_z,
                        const i64 sweeps) {
  const Layout layout = a;
  const int n = (int)a.rows, z_rows = has_z ? n : 0;
  GLOBAL scalar *vectors = MEMBER(z, BLOCK);
#if ORDER > 1
  SHARED number h[ORDER * ACROSS];
  for (int e = THREAD; e < n * n; e += THREADS)
    H(e % n, e / n) = MEMBER(a, BLOCK)[at(a, e % n, e / n)];
#else
  GLOBAL number *h = MEMBER(a, BLOCK);
#endif

  for (int j = 0; j < n - 2; j++) {
    barrier_global();
    const int len = n - 1 - j;
    real size = 0, squares = 0;
    for (int i = j + 2; i < n; i++) size = fmax(size, abs1(H(i, j)));
    const real scale = scale_for_squares(fmax(size, abs1(H(j + 1, j))));
    for (int i = j + 2; i < n; i++) squares += square(times(scale, H(i, j)));
    number tau, factor;
    const real beta = larfg(times(scale, H(j + 1, j)), squares, &tau, &factor) / scale;
    // A column that is reduced already gets a reflector of no length.
    const int end = size == 0 ? 0 : n;
    barrier_global();
    for (int i = j + 2 + THREAD; i < end; i += THREADS)
      H(i, j) = mul(factor, times(scale, H(i, j)));
    barrier_global();
    for (int c = j + 1 + THREAD; c < end; c += THREADS)
      REFLECT_LINE(&H(j + 1, c), DOWN, false, conjugate(tau));
    barrier_global();
    for (int i = THREAD; i < end; i += THREADS) REFLECT_LINE(&H(i, j + 1), ACROSS, true, tau);
    for (int i = THREADS - 1 - THREAD; i < min(end, z_rows); i += THREADS)
      REFLECT_LINE(vectors + at(z, i, j + 1), z.col_stride, true, tau);
    barrier_global();
    for (int i = j + 1 + THREAD; i < end; i += THREADS) H(i, j) = make(i == j + 1 ? beta : 0, 0);
  }

  // Each turn of the loop is a sweep, or one of the two steps that standardize a 2 x 2 block.
  int end = n, stalled = 0, standardized = 0;
  i64 left = sweeps * max(n, 10);
  while (end > 0 && left >= 0) {
    barrier_global();
    const real least = stalled < STRICT_SWEEPS ? TINY : EPSILON * SIZE_FOR_REDUCTION;
    int start = standardized ? end - 2 : end - 1;
    while (!standardized && start > 0 && !is_negligible(h, layout, start, end, least)) start--;
    const int order = end - start;
    number x[3] = {ZERO, ZERO, ZERO}, diagonal[2] = {ZERO, ZERO};
    bool is_triangular = false;
    if (order == 2) is_triangular = start_standardizing(h, layout, start, x, diagonal);
    if (order > 2) left--, stalled++, start_sweep(h, layout, start, end, stalled, x);
    const int first = wants_form ? 0 : start, last = wants_form ? n : end;
    barrier_global();

    for (int k = start; k < end - 1; k++) {
      const bool has_third = k + 2 < end;
      if (k > start) {
        x[0] = H(k, k - 1), x[1] = H(k + 1, k - 1), x[2] = ZERO;
        if (has_third) x[2] = H(k + 2, k - 1);
      }
      const Reflector r = reflector_of(x[0], x[1], x[2]), of_rows = for_rows(r);
      for (int c = k + THREAD; c < last; c += THREADS) REFLECT(r, &H(k, c), DOWN, has_third);
      for (int i = THREADS - 1 - THREAD; i < z_rows; i += THREADS)
        REFLECT(of_rows, vectors + at(z, i, k), z.col_stride, has_third);
      barrier_global();
      for (int i = first + THREAD; i < min(k + 4, end); i += THREADS)
        REFLECT(of_rows, &H(i, k), ACROSS, has_third);
      for (int e = THREAD; e < (k == start ? 0 : has_third ? 3 : 2); e += THREADS)
        H(k + e, k - 1) = make(e == 0 ? re_of(r.beta) : 0, e == 0 ? im_of(r.beta) : 0);
      barrier_global();
    }
    if (THREAD == 0 && start > 0) H(start, start - 1) = ZERO;
    if (THREAD == 0 && order == 2)
      H(start, start) = diagonal[0], H(start + 1, start + 1) = diagonal[1];
    if (THREAD == 0 && is_triangular) H(start + 1, start) = ZERO;
    standardized = order == 2 && !is_triangular && !standardized;
    if (order <= 2 && !standardized) end = start, stalled = 0;
  }

  barrier_global();
  for (int i = THREAD; i < n; i += THREADS) {
    Complex value = to_complex(H(i, i));
    const int k = i > 0 && !equals(H(i, i - 1), 0) ? i - 1 : i;
    if (!COMPLEX && k + 1 < n && !equals(H(k + 1, k), 0))
      value.im = (k == i ? 1 : -1) * sqrt(abs1(H(k + 1, k))) * sqrt(abs1(H(k, k + 1)));
    if (left < 0) value.re = value.im = FLOAT_FROM_BITS(0x7fc00000u);
    MEMBER(values, BLOCK)[at(values, i, 0)] = value;
  }
  if (THREAD == 0 && left < 0) *MEMBER(status, BLOCK) = NOT_CONVERGED;
#if ORDER > 1
  for (int e = THREAD; e < n * n; e += THREADS)
    MEMBER(a, BLOCK)[at(a, e % n, e / n)] = H(e % n, e / n);
#endif
}
