// NormalizeVectors: a block scales one eigenvector, which for a conjugate pair of a real matrix
// lies in two columns. THREADS is tuned.

#include "block.h"
#include "complex.h"
#include "matrix.h"

// Element i of the block's vector.
#define ELEMENT(i)                                                                                 \
  complex_add(to_complex(x[at(vectors, i, 0)]),                                                    \
              complex_of(0, is_pair ? re_of(x[at(vectors, i, 1)]) : 0))

KERNEL(THREADS)
void tessal_normalize_vectors(GRID, MATRIX(const scalar, t), MATRIX(scalar, vectors),
                              MATRIX(Complex, unpacked), const i64 to_unit_length,
                              const i64 has_unpacked) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  const i64 n = t.rows, member = BLOCK / n, j = BLOCK % n;
  GLOBAL const scalar *form = MEMBER(t, member);
  if (!COMPLEX && j > 0 && !equals(form[at(t, j, j - 1)], 0)) return;
  const bool is_pair = !COMPLEX && j + 1 < n && !equals(form[at(t, j + 1, j)], 0);
  GLOBAL scalar *x = MEMBER(vectors, member) + at(vectors, 0, j);

  real largest = SAFE_MIN;
  for (i64 i = THREAD; i < n; i += THREADS) largest = fmax(largest, complex_abs1(ELEMENT(i)));
  largest = block_reduce(values, largest, false, THREAD, THREADS, 1);
  real squares = 0, most = -1;
  i64 place = 0;
  for (i64 i = THREAD; i < n; i += THREADS) {
    const Complex z = complex_over(ELEMENT(i), largest);
    const real square = z.re * z.re + z.im * z.im;
    squares += square;
    if (square > most) most = square, place = i;
  }
  squares = block_reduce(values, squares, true, THREAD, THREADS, 1);
  block_largest(values, positions, &most, &place);
  const Complex pivot = complex_over(complex_conjugate(ELEMENT(place)), largest);
  const Complex factor = complex_over(complex_over(pivot, sqrt(most)), sqrt(squares));
  barrier_global();

  for (i64 i = THREAD; i < n; i += THREADS) {
    Complex z = complex_over(ELEMENT(i), largest);
    if (to_unit_length) z = complex_mul(z, factor);
    if (to_unit_length && i == place) z.im = 0;
    x[at(vectors, i, 0)] = from_complex(z);
    if (is_pair) x[at(vectors, i, 1)] = make(z.im, 0);
    if (has_unpacked) MEMBER(unpacked, member)[at(unpacked, i, j)] = z;
    if (has_unpacked && is_pair)
      MEMBER(unpacked, member)[at(unpacked, i, j + 1)] = complex_conjugate(z);
  }
}
