// Rotmg: the modified Givens rotation that zeroes y1, in f32 or f64. A thread owns a member, and
// THREADS is tuned.

#include "matrix.h"

// The weights d1 and d2 are rescaled to lie between 1 / GAMMA^2 and GAMMA^2.
#define GAMMA ((real)4096)

KERNEL(THREADS)
void tessal_rotmg(GRID, const i64 members, MATRIX(real, d1), MATRIX(real, d2), MATRIX(real, x1),
                  MATRIX(const real, y1), MATRIX(real, param)) {
  const i64 member = BLOCK * THREADS + THREAD;
  if (member >= members) return;
  GLOBAL real *out = MEMBER(param, member);
  const real w1 = *MEMBER(d1, member), w2 = *MEMBER(d2, member);
  const real x = *MEMBER(x1, member), y = *MEMBER(y1, member), p1 = w1 * x, p2 = w2 * y;
  if (p2 == 0 && !(w1 < 0)) {
    *out = -2;
    return;
  }
  const bool x_leads = fabs(p1 * x) > fabs(p2 * y);
  real h[2][2] = {{x_leads ? 1 : p1 / p2, x_leads ? p2 / p1 : 1},
                  {x_leads ? -y / x : -1, x_leads ? 1 : x / y}};
  const real determinant = h[0][0] * h[1][1] - h[0][1] * h[1][0];
  const bool fails = w1 < 0 || (x_leads ? determinant <= 0 : p2 * y < 0);
  real d[2] = {(x_leads ? w1 : w2) / determinant, (x_leads ? w2 : w1) / determinant};
  real flag = fails ? -1 : !x_leads, first = fails ? 0 : (x_leads ? x : y) * determinant;
  UNROLL
  for (int i = 0; i < 2; i++) {
    if (fails) d[i] = h[i][0] = h[i][1] = 0;
    while (d[i] != 0 && isfinite(d[i]) &&
           !(1 / (GAMMA * GAMMA) < fabs(d[i]) && fabs(d[i]) < GAMMA * GAMMA)) {
      const real factor = fabs(d[i]) < 1 ? 1 / GAMMA : GAMMA;
      flag = -1;
      d[i] /= factor * factor;
      h[i][0] *= factor;
      h[i][1] *= factor;
      first *= i == 0 ? factor : 1;
    }
  }
  *out = flag;
  UNROLL
  for (int entry = 0; entry < 4; entry++) {
    if (flag < 0 || (flag > 0) == (entry % 3 == 0))
      out[at(param, 1 + entry, 0)] = h[entry % 2][entry / 2];
  }
  *MEMBER(d1, member) = d[0];
  *MEMBER(d2, member) = d[1];
  *MEMBER(x1, member) = first;
}
