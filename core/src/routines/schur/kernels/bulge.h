// The reflectors of order 3 that chase a bulge of the QR algorithm, as host/similarity.rs makes
// them, and the places of the chains of bulges, as `Chains` in op/multishift.rs defines them.

#pragma once

#include "complex.h"
#include "float_bits.h"
#include "larfg.h"
#include "matrix.h"

// I - tau v v^H with v = (1, v1, v2), whose adjoint takes a vector to (beta, 0, 0).
typedef struct {
  number v1, v2, tau, beta;
} Reflector;

FUNCTION Reflector reflector_of(number x0, number x1, number x2) {
  const real tail = abs1(x1) + abs1(x2);
  const u32 exponent = exponent_of(make(tail + abs1(x0), 0));
  const real scale = power_of(exponent, true);
  const number y0 = times(scale, x0), y1 = times(scale, x1), y2 = times(scale, x2);
  const real squares = square(y0) + square(y1) + square(y2);
  const real beta = -copysign(sqrt(squares), re_of(y0));
  const number head = make(re_of(y0) - beta, im_of(y0));
  const number factor =
      COMPLEX ? times(1 / square(head), conjugate(head)) : make(1 / re_of(head), 0);
  Reflector reflector = {mul(y1, factor), mul(y2, factor),
                         make(-re_of(head) / beta, -im_of(head) / beta),
                         make(beta * power_of(exponent, false), 0)};
  if (tail == 0) reflector.v1 = reflector.v2 = reflector.tau = ZERO, reflector.beta = x0;
  return reflector;
}

// The reflector that does to a row, from the right, what this one's adjoint does to a column.
FUNCTION Reflector for_rows(Reflector r) {
  r.v1 = conjugate(r.v1), r.v2 = conjugate(r.v2), r.tau = conjugate(r.tau);
  return r;
}

// Applies the adjoint of the Reflector `r` to the two or three elements from the pointer `x` on,
// which are `step` apart. It is a macro because `x` may point to local or global memory.
#define REFLECT(r, x, step, has_third)                                                             \
  do {                                                                                             \
    const number x0 = (x)[0], x1 = (x)[step];                                                      \
    number x2 = ZERO;                                                                              \
    if (has_third) x2 = (x)[2 * (step)];                                                           \
    const number dot = mul_add(conjugate((r).v2), x2, mul_add(conjugate((r).v1), x1, x0));         \
    const number sum = mul(conjugate((r).tau), dot);                                               \
    (x)[0] = add(x0, negate(sum)), (x)[step] = mul_sub((r).v1, sum, x1);                           \
    if (has_third) (x)[2 * (step)] = mul_sub((r).v2, sum, x2);                                     \
  } while (false)

// A multiple of the first column of (H - s1 I) (H - s2 I), where H starts [a b; c d; 0 under].
FUNCTION void first_column(number a, number b, number c, number d, number under, Complex s1,
                           Complex s2, number *x) {
  const Complex first = complex_sub(to_complex(a), s1), second = complex_sub(to_complex(a), s2);
  const real size = fmax(complex_abs1(second) + abs1(c), SAFE_MIN);
  const number share = make(re_of(c) / size, im_of(c) / size);
  x[0] = mul_add(b, share, from_complex(complex_mul(first, complex_over(second, size))));
  x[1] = mul(share, from_complex(complex_add(first, complex_sub(to_complex(d), s2))));
  x[2] = mul(share, under);
}

#ifdef WINDOW
#define CHAIN_LEN (WINDOW / 6)
#define STEPS (WINDOW - 3 * CHAIN_LEN - 1)
// The parameters that place the chains, and the first row of a chain's window before it is cut to
// the active rows.
#define CHAINS const i64 start, const i64 end, const i64 pass, const i64 first_chain
#define TOP_OF(chain) (start + pass * STEPS - (chain)*WINDOW - 3 * CHAIN_LEN + 2)
#endif
