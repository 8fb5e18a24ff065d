// Pointwise: out(i, j) is a `function` of a(i, j) and of the sum
// `p_weight p(i, j) + q_weight q(i, j)`. elementwise.h has the mapping and the tuned parameters.
//
// `out` and `real_out` are one operand, whose type depends on the function. A term whose weight is
// 0 is not read.

#include "elementwise.h"

// The values of `function`, which `PointwiseFunction` defines.
#define LDEXP 0
#define EXPONENT 1
#define SHIFT 2
#define MAGNITUDE 3
#define RATIO 4
#define FLUSH 5

#define EXPONENT_BIAS 32768
#define LARGEST_EXPONENT (REAL_BYTES == 8 ? 1023 : 127)

// The exponent of x plus `sum` and EXPONENT_BIAS, or 0 if x is zero or NaN.
FUNCTION real biased_exponent(number x, real sum) {
  if (!(abs1(x) > 0)) return 0;
  const real size = fmax(fabs(re_of(x)), fabs(im_of(x)));
  return EXPONENT_BIAS + sum + (real)(isfinite(size) ? ilogb(size) : LARGEST_EXPONENT);
}

// What must be added to a biased exponent to bring it between `low` and `high`.
FUNCTION real shift_within(real biased, real low, real high) {
  const real exponent = biased - EXPONENT_BIAS;
  return biased == 0 ? 0 : exponent < low ? low - exponent : exponent > high ? high - exponent : 0;
}

// SHIFT has no terms, and takes its bounds in the place of their weights.
KERNEL(THREADS)
void tessal_pointwise(GRID, const Walk walk, const i64 function, COEFFICIENT(p_weight),
                      COEFFICIENT(q_weight), MATRIX(const scalar, a), MATRIX(const real, p),
                      MATRIX(const real, q), MATRIX(scalar, out), MATRIX(real, real_out)) {
  const Share share = share_of(walk, BLOCK);
  const real alpha = re_of(VALUE(p_weight, share.member));
  const real beta = re_of(VALUE(q_weight, share.member));
  LOCATE_ITEMS(const scalar, a);
  LOCATE_ITEMS(const real, p);
  LOCATE_ITEMS(const real, q);
  LOCATE_ITEMS(scalar, out);
  LOCATE_ITEMS(real, real_out);

  number x[ITEMS];
  real sum[ITEMS];
  EACH_ITEM(t) {
    const bool has_terms = t < share.items && function != SHIFT;
    x[t] = t < share.items ? value_of(a, ITEM(a, t)) : ZERO;
    sum[t] = has_terms && alpha != 0 ? alpha * ITEM(p, t) : 0;
    sum[t] += has_terms && beta != 0 ? beta * ITEM(q, t) : 0;
  }
  EACH_ITEM(t)
    if (t < share.items) {
      const real size = abs1(x[t]);
      if (function == LDEXP)
        ITEM(out, t) = make(ldexp(re_of(x[t]), (int)sum[t]), ldexp(im_of(x[t]), (int)sum[t]));
      else if (function == FLUSH)
        ITEM(out, t) = size <= sum[t] ? ZERO : x[t];
      else if (function == EXPONENT)
        ITEM(real_out, t) = biased_exponent(x[t], sum[t]);
      else if (function == SHIFT)
        ITEM(real_out, t) = shift_within(re_of(x[t]), alpha, beta);
      else if (function == MAGNITUDE)
        ITEM(real_out, t) = size + sum[t];
      else
        ITEM(real_out, t) = size == 0 ? 0 : size / sum[t];
    }
}
