// The arithmetic of the exponential, which expm.cl and expm_step.cl share. op/taylor.rs explains
// the method, and has the host's form of each function.

#pragma once

#include "elementary.h"
#include "matrix.h"

// The halvings after which the sixth power of a matrix cannot overflow.
FUNCTION int prescaling(real largest, i64 order) {
  if (!isfinite(largest) || largest == 0) return 0;
  return (int)max64(ilogb(largest) + ilogb((real)order) + 3 - BY_PRECISION(20, 160), 0);
}

// `scheme` is 0, 1 or 2 for the degrees 8, 12 and 18.
typedef struct {
  int scheme, halvings;
} Choice;

// `norms` are those of the first, second, third and sixth powers, or 0 if not yet known.
FUNCTION Choice choose(const real norms[4]) {
  const real l1 = log(norms[0]), l2 = log(norms[1]), l3 = log(norms[2]), l6 = log(norms[3]);
  const real log_of_two = log((real)2), reach = log((real)1.09f);
  Choice choice;
  choice.scheme = choice.halvings = 0;
  if (!isfinite(norms[0]) || l2 / 2 <= log((real)BY_PRECISION(0.58f, 0.0499f))) return choice;
  choice.scheme = 1;
  if (fmax(l3 / 3, (4 * l3 + l2 - l1) / 13) <= log((real)BY_PRECISION(1.09f, 0.299f)))
    return choice;
  choice.scheme = 2;
  real rate = fmax(l6 / 6, (3 * l6 + l2 - l1) / 19);
  rate = fmax(rate, fmax((3 * l6 + l3 - l1) / 20, (3 * l6 + l3) / 21));
  rate = fmax(rate, (3 * l6 + l3 + l2 - l1) / 22);
  choice.halvings = rate > reach ? (int)((rate - reach) / log_of_two) + 1 : 0;
  return choice;
}

FUNCTION number sum_of_terms(const number x[5], real c0, real c1, real c2, real c3, real c6) {
  const number high = add(add(times(c6, x[4]), times(c3, x[3])), times(c2, x[2]));
  return add(add(high, times(c1, x[1])), times(c0, x[0]));
}

#define CONSTANT(digits) BY_PRECISION(digits##f, digits)
#define TERMS(c0, c1, c2, c3, c6)                                                                  \
  sum_of_terms(x, CONSTANT(c0), CONSTANT(c1), CONSTANT(c2), CONSTANT(c3), CONSTANT(c6))

// Replaces one element of each of the four powers, which lie `step` apart, with those of P, Q, R
// and U, and writes that of S after them.
FUNCTION void combine(GLOBAL scalar *element, i64 step, bool is_diagonal, const Choice choice) {
  number x[5], sums[5];
  x[0] = make(is_diagonal, 0);
  EACH(p, 4) {
    const real factor = ldexp((real)1, -choice.halvings * (p == 3 ? 6 : p + 1));
    x[p + 1] = p < choice.scheme + 2 ? times(factor, element[p * step]) : ZERO;
  }
  if (choice.scheme == 0) {
    sums[0] = TERMS(0.0, 0.019920476822239894, 0.004980119205559973, 0.0, 0.0);
    sums[1] = TERMS(0.0, 0.0, 1.0, 0.0, 0.0);
    sums[2] = TERMS(0.0, 0.0, 0.12255211501120747, 0.0, 0.0);
    sums[3] = TERMS(2.9743072048476265, 0.8765009801785554, -0.04589946180001601, 0.0, 0.0);
    sums[4] = TERMS(1.0, 1.0, 0.13549236135285064, 0.0, 0.0);
  } else if (choice.scheme == 1) {
    sums[0] = TERMS(0.0, -0.13181061013830184, -0.02027855540589259, -0.006759518468630863, 0.0);
    sums[1] = TERMS(0.0, -0.13181061013830184, -0.02027855540589259, -0.006759518468630863, 0.0);
    sums[2] = TERMS(0.0, 0.05502798439928203, 0.09351590770536465, 0.006107005288983815, 0.0);
    sums[3] = TERMS(5.679756357242021, 1.1992679041713763, 0.011792962409925901,
                    0.011088445285190856, 0.0);
    sums[4] = TERMS(1.0, 0.6874544557819631, -0.19884924267065257, -0.04422259844466641, 0.0);
  } else {
    sums[0] = TERMS(0.0, -0.10036558103014463, -0.008029246482411571, -0.00089213849804573, 0.0);
    sums[1] = TERMS(0.0, 0.0, -0.09233646193671186, -0.01693649390020817, -1.4008679818203615e-05);
    sums[2] = TERMS(0.0, -0.06764045190713819, 0.06759613017704597, 0.029555257042931552,
                    -1.391802575160607e-05);
    sums[3] = TERMS(-11.148502971774368, 1.680158138789062, 0.05717798464788655,
                    -0.0069821012248805206, 3.3497501708607054e-05);
    sums[4] = TERMS(1.0, 0.24591022090110864, 1.3626670832081904, 0.4989210256916943,
                    -0.0006409274300585366);
  }
  EACH(p, 5) element[p * step] = sums[p];
}

// Element (i, j) of exp(A / 2^halvings) where a formula gives it, and otherwise `computed`. The
// sizes are the largest parts of A, of what lies below its diagonal, and of what lies above.
FUNCTION number corrected(GLOBAL const scalar *data, const Layout a, i64 i, i64 j, int halvings,
                          const real sizes[3], number computed) {
  if (!isfinite(sizes[0])) return make(NOT_A_NUMBER, NOT_A_NUMBER);
  if (sizes[1] != 0 && sizes[2] != 0) return computed;
  if (i != j && (i > j ? sizes[1] : sizes[2]) == 0) return ZERO;
  if (i > j + 1 || j > i + 1) return computed;
  const number x = times_power_of_two(load(data, a, i, i), -halvings);
  const number y = times_power_of_two(load(data, a, j, j), -halvings);
  const number high = re_of(x) < re_of(y) ? y : x, low = re_of(x) < re_of(y) ? x : y;
  const number factor = exponential(i == j ? high : times(0.5f, high));
  if (i == j) return factor;
  const number coupling = times_power_of_two(load(data, a, i, j), -halvings);
  if (equals(coupling, 0)) return ZERO;
  const number gap = add(low, negate(high));
  const Complex change = exp_minus_one(re_of(gap), im_of(gap));
  const number slope = equals(gap, 0) ? ONE : quotient(make(change.re, change.im), gap);
  return scaled(factor, scaled(factor, mul(coupling, slope)));
}
