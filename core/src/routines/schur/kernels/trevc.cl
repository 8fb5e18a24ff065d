// Trevc: one tile of rows of the eigenvectors of a Schur form, as op/trevc.rs finds them.
//
// A thread has one vector, which for a conjugate pair of a real matrix lies in two columns. X is
// stored by rows, so neighbouring threads read neighbouring elements of it, and the same element of
// T. THREADS is tuned.

#include "complex.h"
#include "matrix.h"

// One eigenvector during back substitution.
typedef struct {
  GLOBAL scalar *x;
  i64 step, beside;  // the distances to the next row, and to the imaginary parts or else 0
  i64 len;           // the rows up to the last that is not zero
  real limit, least; // the most that an element may grow to, and the least size of a pivot
} Vector;

FUNCTION Complex element(const Vector v, i64 i) {
  Complex z = to_complex(v.x[i * v.step]);
  if (!COMPLEX && v.beside) z.im = re_of(v.x[i * v.step + v.beside]);
  return z;
}

FUNCTION void set_element(const Vector v, i64 i, Complex z) {
  v.x[i * v.step] = from_complex(z);
  if (!COMPLEX && v.beside) v.x[i * v.step + v.beside] = make(z.im, 0);
}

// Whether row i is the second of a 2 x 2 block.
FUNCTION bool is_second(GLOBAL const scalar *form, const Layout t, i64 i) {
  return !COMPLEX && i > 0 && i < t.rows && !equals(form[at(t, i, i - 1)], 0);
}

// Subtracts from row i what the solved rows from `first` to `last` add to it.
FUNCTION void update_row(const Vector v, GLOBAL const scalar *form, const Layout t, i64 i,
                         i64 first, i64 last) {
  Complex sum = element(v, i);
#pragma unroll 4
  for (i64 j = first; j < last; j++) {
    const number factor = load(form, t, i, j);
    sum = complex_sub(sum, COMPLEX ? complex_mul(to_complex(factor), element(v, j))
                                   : complex_times(re_of(factor), element(v, j)));
  }
  set_element(v, i, sum);
}

FUNCTION Complex at_least(Complex pivot, real least) {
  const bool is_small = complex_abs1(pivot) < least;
  return complex_of(is_small ? least : pivot.re, is_small ? 0 : pivot.im);
}

// Scales the vector so that right-hand sides of a `size` can be divided by a pivot.
FUNCTION void scale_for(const Vector v, Complex pivot, real size) {
  if (size <= v.limit * complex_abs1(pivot)) return;
  const real needed = v.limit * complex_abs1(pivot) / size;
  const real factor = fmax(needed / fmax(v.limit, (real)1), fmin(needed, TINY));
  for (i64 i = 0; i < v.len; i++) set_element(v, i, complex_times(factor, element(v, i)));
}

// Element (i, j) of T - value I.
#define SHIFTED(i, j) complex_sub(to_complex(load(form, t, i, j)), complex_times((i) == (j), value))

// Solves with the 2 x 2 block whose first row is i. The pivoting is complete.
FUNCTION void solve_block(const Vector v, GLOBAL const scalar *form, const Layout t, i64 i,
                          Complex value) {
  int place = 0;
  real most = -1;
  for (int e = 0; e < 4; e++) {
    const real size = complex_abs1(SHIFTED(i + e / 2, i + e % 2));
    if (size > most) most = size, place = e;
  }
  const i64 row = i + place / 2, col = i + place % 2;
  const i64 other_row = 2 * i + 1 - row, other_col = 2 * i + 1 - col;
  const Complex first = at_least(SHIFTED(row, col), v.least), beside = SHIFTED(row, other_col);
  const Complex multiplier = complex_quotient(SHIFTED(other_row, col), first);
  const Complex second = at_least(
      complex_sub(SHIFTED(other_row, other_col), complex_mul(multiplier, beside)), v.least);
  scale_for(v, second, fmax(complex_abs1(element(v, i)), complex_abs1(element(v, i + 1))));
  const Complex side = element(v, row);
  const Complex last =
      complex_quotient(complex_sub(element(v, other_row), complex_mul(multiplier, side)), second);
  set_element(v, other_col, last);
  set_element(v, col,
              complex_sub(complex_quotient(side, first),
                          complex_mul(complex_quotient(beside, first), last)));
}

KERNEL(THREADS)
void tessal_trevc(GRID, MATRIX(const scalar, t), MATRIX(const real, largest), MATRIX(scalar, x),
                  MATRIX(scalar, solved), const i64 top, const i64 bottom, const i64 members) {
  const i64 n = t.rows, index = BLOCK * THREADS + THREAD;
  const i64 member = index / (n - top), k = top + index % (n - top);
  if (member >= members) return;
  GLOBAL const scalar *form = MEMBER(t, member);
  const i64 staged = top > 0 ? min64(n, bottom + 1) - top : 0;
  Vector out = {MEMBER(solved, member) + at(solved, 0, k), solved.row_stride, 0, 0, 0, 0};
  if (is_second(form, t, k)) {
    for (i64 i = 0; i < (k == top ? staged : 0); i++) set_element(out, i, complex_of(0, 0));
    return;
  }

  const bool is_pair = is_second(form, t, k + 1);
  // The roots of the sizes of b and c, if the eigenvalue is that of a block [a b; c a].
  const real b = is_pair ? sqrt(abs1(form[at(t, k, k + 1)])) : 1;
  const real c = is_pair ? sqrt(abs1(form[at(t, k + 1, k)])) : 0;
  const Complex value = complex_add(to_complex(load(form, t, k, k)), complex_of(0, b * c));
  const real size = fmax(*MEMBER(largest, member), (real)1);
  const Vector v = {
      MEMBER(x, member) + at(x, 0, k),      x.row_stride,
      is_pair ? x.col_stride : 0,           k + 1 + is_pair,
      LARGEST_REAL / (real)(64 * n) / size, fmax(EPSILON * complex_abs1(value), TINY * size)};
  const i64 first = top + is_second(form, t, top);
  const i64 last = min64(bottom + is_second(form, t, bottom), v.len);
  if (k < last) {
    const real start = fmin(v.limit, (real)1) / fmax(b, c);
    set_element(v, k, complex_of(b * start, 0));
    if (is_pair)
      set_element(v, k + 1, complex_of(0, copysign(c * start, re_of(form[at(t, k, k + 1)]))));
  }
  for (i64 end = min64(k, last); end > top;) {
    const i64 i = end - 1 - (end > first && is_second(form, t, end - 1));
    for (i64 row = i; row < end; row++) update_row(v, form, t, row, end, last);
    if (i + 2 == end) {
      solve_block(v, form, t, i, value);
    } else if (i >= first) {
      const Complex pivot = at_least(SHIFTED(i, i), v.least);
      scale_for(v, pivot, complex_abs1(element(v, i)));
      set_element(v, i, complex_quotient(element(v, i), pivot));
    }
    end = i;
  }
  out.beside = is_pair ? solved.col_stride : 0;
  for (i64 i = top; i < top + staged; i++) {
    Complex z = complex_of(0, 0);
    if (i >= first && i < last) z = element(v, i);
    set_element(out, i - top, z);
  }
}
