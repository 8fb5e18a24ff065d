// The chase of bulges down a band of BAND subdiagonals, as `BulgeChase` in src/op defines it.
//
// Step k of sweep s needs only step k + 1 of the sweep before. So all steps on a front, 2 s + k,
// are independent, and the blocks of a team share them out. Where blocks cannot wait for each
// other, a front is instead a launch of `spread` blocks for each member.
//
// A step has two squares in local memory: the one left of the diagonal, and the one on it. The
// first BAND threads make all sums, and all THREADS, which is tuned, move and update the elements.

#define PITCH (BAND + 1)
#define ITEMS ((BAND * BAND + THREADS - 1) / THREADS)
// Gives each item of a thread its row i and its column c.
#define EACH_ITEM(e)                                                                               \
  UNROLL_ON_GPU for (int e = 0, i = THREAD % BAND, c = THREAD / BAND; e < ITEMS;                   \
                     e++, i = (e * THREADS + THREAD) % BAND, c = (e * THREADS + THREAD) / BAND)
#define IN_SQUARE (BAND * BAND % THREADS == 0 || c < BAND)

// A reflector is its vector, then tau, then beta.
#define TAU BAND
#define BETA (BAND + 1)

// The sum of x(i) y(i) from i = `first` on, where the x are `step` apart and may be conjugated.
FUNCTION number inner(LOCAL const number *x, const int step, const bool conjugated,
                      LOCAL const number *y, const int first) {
  number sums[4] = {ZERO, ZERO, ZERO, ZERO};
  UNROLL_ON_GPU for (int i = first; i < BAND; i++) sums[i % 4] =
      mul_add(conjugate_if(conjugated, x[i * step]), y[i], sums[i % 4]);
  return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

// Applies v to a square from the right, and makes u from its first column. Applying that from the
// left is then to subtract u `sums`^T.
FUNCTION void push(LOCAL number *x, LOCAL const number *v, LOCAL number *u, LOCAL number *sums) {
  barrier_local();
  if (THREAD < BAND) sums[THREAD] = mul(v[TAU], inner(x + THREAD, PITCH, false, v, 0));
  barrier_local();
  EACH_ITEM(e) {
    if (IN_SQUARE) x[c * PITCH + i] = mul_sub(sums[i], conjugate(v[c]), x[c * PITCH + i]);
  }
  barrier_local();
  if (THREAD < BAND) {
    LOCAL const number *own = x + THREAD * PITCH;
    const number sum = inner(x, 1, true, own, 1);
    number tau, factor;
    const real beta = reflect(x[0], re_of(inner(x, 1, true, x, 1)), &tau, &factor);
    sums[THREAD] = mul(conjugate(tau), mul_add(conjugate(factor), sum, own[0]));
    // PoCL miscompiles a branch here.
    const number element = mul(factor, x[THREAD]);
    u[THREAD] = make(THREAD == 0 ? 1 : re_of(element), THREAD == 0 ? 0 : im_of(element));
    u[TAU + THREAD] = make(THREAD == 0 ? re_of(tau) : beta, im_of(tau));
  }
  barrier_local();
}

// Element (i, c) of a square after `push`.
FUNCTION number pushed(LOCAL const number *x, LOCAL const number *u, LOCAL const number *sums,
                       int i, int c) {
  if (c == 0) return make(i == 0 ? re_of(u[BETA]) : 0, 0);
  return mul_sub(u[i], sums[c], x[c * PITCH + i]);
}

KERNEL(THREADS)
void tessal_chase(GRID, MATRIX(scalar, band), MATRIX(scalar, q), MATRIX(scalar, p),
                  const i64 members, const i64 spread, TEAM_ARGUMENTS) {
  SHARED number left[BAND * PITCH], own[BAND * PITCH], v[2 * BAND], u[2 * BAND], sums[2][BAND];

  JOIN_TEAM(team);
  const i64 n = band.cols, across = band.col_stride - 1, blocks = spread ? spread : team.size;
  const i64 member = spread ? BLOCK / spread % members : team.member;
  const i64 rank = spread ? BLOCK % spread : team.rank;
  const i64 first = spread ? BLOCK / spread / members : 0, end = spread ? first + 1 : 2 * n - 3;
  // Element (i, j) is a[i + j across].
  GLOBAL scalar *a = MEMBER(band, member) + band.rows - 2 * BAND;
  GLOBAL scalar *of_q = MEMBER(q, member), *of_p = MEMBER(p, member);

  for (i64 front = first; front < end; front++) {
    const i64 oldest = most(front * BAND + 2 * BAND - n, 0) / (2 * BAND - 1);
    for (i64 sweep = oldest + rank; 2 * sweep <= front; sweep += blocks) {
      const i64 top = sweep + 1 + (front - 2 * sweep) * BAND;
      const int rows = (int)least(n - top, BAND), cols = top == sweep + 1 ? 1 : BAND;
      GLOBAL scalar *of_left = a + top + (top - cols) * across, *of_own = a + top + top * across;

      number before = ZERO, lefts[ITEMS], owns[ITEMS];
      if (THREAD < BAND && top > sweep + 1) before = of_p[at(p, top - BAND + THREAD, sweep)];
      EACH_ITEM(e) {
        lefts[e] = owns[e] = ZERO;
        if (i < rows && c < cols) lefts[e] = of_left[i + c * across];
        if (i < rows && c < rows && (i >= c || !MIRROR)) owns[e] = of_own[i + c * across];
      }
      barrier_local();
      if (THREAD < BAND) v[THREAD == 0 ? TAU : THREAD] = before;
      if (THREAD == 0) v[0] = ONE;
      // The square on the diagonal is kept as its adjoint.
      EACH_ITEM(e) {
        if (!IN_SQUARE) continue;
        left[c * PITCH + i] = lefts[e];
        if (MIRROR && i == c) owns[e] = make(re_of(owns[e]), 0);
        if (MIRROR && i > c) own[c * PITCH + i] = owns[e];
        if (!MIRROR || i >= c) own[i * PITCH + c] = conjugate(owns[e]);
      }

      push(left, v, u, sums[0]);
#if MIRROR
      if (THREAD < BAND) sums[1][THREAD] = mul(u[TAU], inner(own + THREAD, PITCH, false, u, 0));
#endif
      EACH_ITEM(e) {
        if (i < rows && c < cols) of_left[i + c * across] = pushed(left, u, sums[0], i, c);
      }
      if (THREAD < rows) of_q[at(q, top + THREAD, sweep)] = u[THREAD == 0 ? TAU : THREAD];
#if MIRROR
      // D -= u w^H + w u^H, where w = tau D u - |tau|^2 (u^H D u) u / 2
      barrier_local();
      const real share = re_of(mul(conjugate(u[TAU]), inner(u, 1, true, sums[1], 0)));
      EACH_ITEM(e) {
        if (i >= rows || c > i) continue;
        const number w = add(sums[1][i], times(-share, u[i]));
        of_own[i + c * across] =
            mul_sub(w, conjugate(u[c]), mul_sub(u[i], conjugate(sums[1][c]), owns[e]));
      }
#else
      push(own, u, v, sums[1]);
      EACH_ITEM(e) {
        if (i < rows && c < rows) of_own[i + c * across] = conjugate(pushed(own, v, sums[1], c, i));
      }
      if (THREAD < rows) of_p[at(p, top + THREAD, sweep)] = v[THREAD == 0 ? TAU : THREAD];
#endif
    }
    team_meet(&team);
  }
}
