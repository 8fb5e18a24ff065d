// BulgeChase: reduces a band of BAND subdiagonals to tridiagonal form (TRIDIAGONAL, as in LAPACK's
// sytrd_sb2st) or to bidiagonal form. Sweep s clears column s, and chases the bulge that this makes
// down the band.
//
// Step k of sweep s needs only step k + 1 of the sweep before. So all steps on one wavefront, 2
// s + k, are independent, and the blocks of a block group share them out. Where blocks cannot wait
// for each other, each wavefront is instead a launch, with `step_blocks` blocks for each member.
//
// A step has two BAND x BAND squares in local memory: the one on the diagonal, and the one to its
// left. The first BAND threads make all sums, and all THREADS move and update the elements. THREADS
// is tuned.

#include "block_group.h"
#include "larfg.h"

#define PITCH (BAND + 1)
#define ITEMS ((BAND * BAND + THREADS - 1) / THREADS)
// A loop over the thread's items e of a square, which also declares each one's row i and column c.
#define EACH_ITEM(e)                                                                               \
  UNROLL_ON_GPU                                                                                    \
  for (int e = 0, i = THREAD % BAND, c = THREAD / BAND; e < ITEMS;                                 \
       e++, i = (e * THREADS + THREAD) % BAND, c = (e * THREADS + THREAD) / BAND)
#define IN_SQUARE (BAND * BAND % THREADS == 0 || c < BAND)

// In local memory a reflector is its vector, then tau, then beta.
#define TAU BAND
#define BETA (BAND + 1)

// The sum of x(i) y(i) from i = `first` on, where the x are `step` apart and may be conjugated.
FUNCTION number inner(LOCAL const number *x, const int step, const bool conjugated,
                      LOCAL const number *y, const int first) {
  number sums[4] = {ZERO, ZERO, ZERO, ZERO};
  UNROLL_ON_GPU
  for (int i = first; i < BAND; i++)
    sums[i % 4] = mul_add(conjugate_if(conjugated, x[i * step]), y[i], sums[i % 4]);
  return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

// Applies the reflector v to the square x from the right, and makes the reflector u from its first
// column. Applying u from the left is then to subtract u `sums`^T, which `pushed` does.
FUNCTION void push_bulge(LOCAL number *x, LOCAL const number *v, LOCAL number *u,
                         LOCAL number *sums) {
  barrier_local();
  if (THREAD < BAND) sums[THREAD] = mul(v[TAU], inner(x + THREAD, PITCH, false, v, 0));
  barrier_local();
  EACH_ITEM(e) {
    if (IN_SQUARE) x[c * PITCH + i] = mul_sub(sums[i], conjugate(v[c]), x[c * PITCH + i]);
  }
  barrier_local();
  if (THREAD < BAND) {
    LOCAL const number *column = x + THREAD * PITCH;
    const number sum = inner(x, 1, true, column, 1);
    number tau, factor;
    const real beta = larfg(x[0], re_of(inner(x, 1, true, x, 1)), &tau, &factor);
    sums[THREAD] = mul(conjugate(tau), mul_add(conjugate(factor), sum, column[0]));
    // PoCL miscompiles a branch here.
    const number element = mul(factor, x[THREAD]);
    u[THREAD] = make(THREAD == 0 ? 1 : re_of(element), THREAD == 0 ? 0 : im_of(element));
    u[TAU + THREAD] = make(THREAD == 0 ? re_of(tau) : beta, im_of(tau));
  }
  barrier_local();
}

// Element (i, c) of the square x after `push_bulge`, with u applied from the left.
FUNCTION number pushed(LOCAL const number *x, LOCAL const number *u, LOCAL const number *sums,
                       int i, int c) {
  if (c == 0) return make(i == 0 ? re_of(u[BETA]) : 0, 0);
  return mul_sub(u[i], sums[c], x[c * PITCH + i]);
}

KERNEL(THREADS)
void tessal_bulge_chase(GRID, MATRIX(scalar, band), MATRIX(scalar, q), MATRIX(scalar, p),
                        const i64 members, const i64 step_blocks, BLOCK_GROUP_ARGUMENTS) {
  SHARED number left[BAND * PITCH], diagonal[BAND * PITCH], v[2 * BAND], u[2 * BAND], sums[2][BAND];

  JOIN_BLOCK_GROUP(group);
  const i64 n = band.cols, ld = band.col_stride - 1;
  const i64 blocks = step_blocks ? step_blocks : group.size;
  const i64 member = step_blocks ? BLOCK / step_blocks % members : group.member;
  const i64 block = step_blocks ? BLOCK % step_blocks : group.block;
  const i64 first = step_blocks ? BLOCK / step_blocks / members : 0;
  const i64 end = step_blocks ? first + 1 : 2 * n - 3;
  // Element (i, j) of the band is a[i + j ld].
  GLOBAL scalar *a = MEMBER(band, member) + band.rows - 2 * BAND;
  GLOBAL scalar *of_q = MEMBER(q, member), *of_p = MEMBER(p, member);

  for (i64 wavefront = first; wavefront < end; wavefront++) {
    const i64 oldest = max64(wavefront * BAND + 2 * BAND - n, 0) / (2 * BAND - 1);
    for (i64 sweep = oldest + block; 2 * sweep <= wavefront; sweep += blocks) {
      const i64 top = sweep + 1 + (wavefront - 2 * sweep) * BAND;
      const int rows = (int)min64(n - top, BAND), cols = top == sweep + 1 ? 1 : BAND;
      GLOBAL scalar *of_left = a + top + (top - cols) * ld, *of_diagonal = a + top + top * ld;

      number before = ZERO, lefts[ITEMS], diagonals[ITEMS];
      if (THREAD < BAND && top > sweep + 1) before = of_p[at(p, top - BAND + THREAD, sweep)];
      EACH_ITEM(e) {
        lefts[e] = diagonals[e] = ZERO;
        if (i < rows && c < cols) lefts[e] = of_left[i + c * ld];
        if (i < rows && c < rows && (i >= c || !TRIDIAGONAL))
          diagonals[e] = of_diagonal[i + c * ld];
      }
      barrier_local();
      if (THREAD < BAND) v[THREAD == 0 ? TAU : THREAD] = before;
      if (THREAD == 0) v[0] = ONE;
      // The square on the diagonal is kept as its adjoint.
      EACH_ITEM(e) {
        if (!IN_SQUARE) continue;
        left[c * PITCH + i] = lefts[e];
        if (TRIDIAGONAL && i == c) diagonals[e] = make(re_of(diagonals[e]), 0);
        if (TRIDIAGONAL && i > c) diagonal[c * PITCH + i] = diagonals[e];
        if (!TRIDIAGONAL || i >= c) diagonal[i * PITCH + c] = conjugate(diagonals[e]);
      }

      push_bulge(left, v, u, sums[0]);
#if TRIDIAGONAL
      if (THREAD < BAND)
        sums[1][THREAD] = mul(u[TAU], inner(diagonal + THREAD, PITCH, false, u, 0));
#endif
      EACH_ITEM(e) {
        if (i < rows && c < cols) of_left[i + c * ld] = pushed(left, u, sums[0], i, c);
      }
      if (THREAD < rows) of_q[at(q, top + THREAD, sweep)] = u[THREAD == 0 ? TAU : THREAD];
#if TRIDIAGONAL
      // D -= u w^H + w u^H, where w = tau D u - |tau|^2 (u^H D u) u / 2
      barrier_local();
      const real correction = re_of(mul(conjugate(u[TAU]), inner(u, 1, true, sums[1], 0)));
      EACH_ITEM(e) {
        if (i >= rows || c > i) continue;
        const number w = add(sums[1][i], times(-correction, u[i]));
        of_diagonal[i + c * ld] =
            mul_sub(w, conjugate(u[c]), mul_sub(u[i], conjugate(sums[1][c]), diagonals[e]));
      }
#else
      push_bulge(diagonal, u, v, sums[1]);
      EACH_ITEM(e) {
        if (i < rows && c < rows)
          of_diagonal[i + c * ld] = conjugate(pushed(diagonal, v, sums[1], c, i));
      }
      if (THREAD < rows) of_p[at(p, top + THREAD, sweep)] = v[THREAD == 0 ? TAU : THREAD];
#endif
    }
    group_barrier(&group);
  }
}
