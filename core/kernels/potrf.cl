// Cholesky of a lower triangle of order at most SIDE * ITEMS.
//
// A block owns a member, which it reads once into registers. Its SIDE x SIDE threads own the
// elements cyclically, so all stay busy as the trailing matrix shrinks. A step publishes one column
// in local memory; with two such columns in turn, it needs one barrier. Both sizes are tuned.

KERNEL(SIDE *SIDE)
void tessal_potrf(GRID, MATRIX(scalar, a), MATRIX(u32, status), const i64 first) {
  SHARED number columns[2][SIDE * ITEMS];

  GLOBAL scalar *x = MEMBER(a, BLOCK);
  const int n = (int)a.cols, ti = THREAD % SIDE, tj = THREAD / SIDE;
  number own[ITEMS][ITEMS];
  UNROLL_ON_GPU for (int s = 0; s < ITEMS; s++) {
    UNROLL_ON_GPU for (int r = s; r < ITEMS; r++) {
      const int i = r * SIDE + ti, j = s * SIDE + tj;
      own[s][r] = i < n && j <= i ? x[at(a, i, j)] : ZERO;
    }
  }

  int failed = n;
  UNROLL_ON_GPU for (int s = 0; s < ITEMS; s++) {
    for (int t = 0; t < SIDE && s * SIDE + t < n; t++) {
      const int j = s * SIDE + t;
      LOCAL number *column = columns[j % 2];
      if (tj == t) {
        UNROLL_ON_GPU for (int r = s; r < ITEMS; r++) column[r * SIDE + ti] = own[s][r];
      }
      barrier_local();

      const real pivot = re_of(column[j]), root = sqrt(pivot), inverse = 1 / root;
      failed = !(pivot > 0) && j < failed ? j : failed;
      number l[ITEMS];
      UNROLL_ON_GPU for (int r = s; r < ITEMS; r++) l[r] = times(inverse, column[r * SIDE + ti]);
      UNROLL_ON_GPU for (int u = s; u < ITEMS; u++) {
        const number y = conjugate(times(inverse, column[u * SIDE + tj]));
        UNROLL_ON_GPU for (int r = u; r < ITEMS; r++) {
          if (u > s || tj > t) own[u][r] = mul_sub(l[r], y, own[u][r]);
        }
      }
      if (tj == t) {
        UNROLL_ON_GPU for (int r = s; r < ITEMS; r++) own[s][r] = l[r];
        if (ti == t) own[s][s] = make(root, 0);
      }
    }
  }

  UNROLL_ON_GPU for (int s = 0; s < ITEMS; s++) {
    UNROLL_ON_GPU for (int r = s; r < ITEMS; r++) {
      const int i = r * SIDE + ti, j = s * SIDE + tj;
      if (i < n && j <= i) x[at(a, i, j)] = own[s][r];
    }
  }
  if (THREAD == 0 && failed < n) report(MEMBER(status, BLOCK), first + failed);
}
