// Steqr: the values and vectors of a small tridiagonal matrix by the implicit QR algorithm, as in
// LAPACK's steqr, or with SINGULAR those of a bidiagonal one, as in bdsqr. The order is at most
// HEIGHT.
//
// A QR sweep is a chain in which each rotation needs the one before, so speed comes from having
// many members under way. One thread makes DEPTH sweeps of a member, and logs their rotations in
// local memory. The member's subgroup of subgroup.h, which is one thread column, then streams the
// vectors through all those rotations at once, with ROWS rows for each thread. The vectors stay in
// global memory, so a member takes little more of the multiprocessor than its log.
//
// The host defines SINGULAR, DEPTH, ROWS, DOWN (the threads of a subgroup), SUBGROUPS (the members
// of a block) and RESIDENT. subgroup.h has HEIGHT = DOWN ROWS, TI (the thread's index in its
// subgroup) and ROW. op/steqr.rs has the same algorithm in plain loops, so read that first.

#include "float_bits.h"
#include "subgroup.h"

// Side 0 is the right vectors, and side 1 the left singular vectors.
#define SIDES (1 + SINGULAR)
// The number of columns of the vectors that are loaded at once.
#define RUN 4
// The number of time steps in a log. A step has one rotation of each sweep, or the identity.
#define LOGGED ((HEIGHT + DEPTH + RUN - 1) / RUN * RUN)
// The index in the log of a rotation. Sweep q rotates columns i and i + 1 at the time i + 1 + q.
#define LOG(side, time, q) (((side)*LOGGED + (time)) * DEPTH + (q)) * SUBGROUPS
// The diagonal and the off-diagonal. Like the logs, those of a block's members are interleaved.
#define D(i) matrix[(i)*SUBGROUPS]
#define E(i) matrix[(HEIGHT + (i)) * SUBGROUPS]

// The size to which the largest element is scaled, and the tolerances of `Tolerance` in
// op/steqr.rs. They are relaxed after STRICT_SWEEPS times HEIGHT sweeps, and become absolute after
// twice as many. SLACK loosens the test of an element against its neighbours.
#define SCALED_SIZE BY_PRECISION(0x1p32f, 0x1p400)
#define ROUNDING BY_PRECISION(0x1p-24f, 0x1p-53)
#define STRICT ((SINGULAR ? 4 : 1) * ROUNDING)
#define RELAXED (32 * ROUNDING)
#define FLOOR BY_PRECISION(0x1p-48f, 0x1p-470)
#define STRICT_SWEEPS 5
#define SLACK 16

typedef struct {
  real relative, floor;
} Tolerance;

// Whether the off-diagonal element of row i is too large to be neglected.
FUNCTION bool is_significant(LOCAL const real *matrix, int i, const Tolerance tolerance) {
  const real e = fabs(E(i)), relative = SLACK * tolerance.relative;
  if (e > tolerance.relative * SCALED_SIZE) return true;
  return e > tolerance.floor && e * e > fabs(relative * D(i) * relative * D(i + 1));
}

typedef struct ALIGNED(2 * REAL_BYTES) {
  real c, s;
} Rotation;

FUNCTION Rotation rotation(real c, real s) {
  Rotation g;
  g.c = c, g.s = s;
  return g;
}

// The rotation that takes (f, g) to (r, 0). It drops a g that is far below the rounding errors.
FUNCTION Rotation annihilate(real f, real g, real *r) {
  const real squares = fma(f, f, g * g), inverse = INVERSE_ROOT(squares);
  const bool is_tiny = !(squares >= BY_PRECISION(0x1p-110f, 0x1p-960));
  *r = is_tiny ? f : squares * inverse;
  return rotation(is_tiny ? 1 : f * inverse, is_tiny ? 0 : g * inverse);
}

#if SINGULAR
// Golub and Kahan's sweep over the rows from `low` to `high`, or Demmel and Kahan's with no shift,
// which keeps the digits of small values and sends a zero on the diagonal to the end.
FUNCTION void sweep(LOCAL real *matrix, LOCAL Rotation *log, int low, int high, bool is_unshifted,
                    real negligible) {
  real r;
  if (is_unshifted) {
    Rotation right = rotation(1, 0), left = right;
    for (int i = low; i < high; i++) {
      right = annihilate(fabs(D(i)) > negligible ? D(i) * right.c : 0, E(i), &r);
      if (i > low) E(i - 1) = left.s * r;
      left = annihilate(left.c * r, fabs(D(i + 1)) > negligible ? D(i + 1) * right.s : 0, &r);
      D(i) = r;
      log[LOG(0, i, 0)] = right, log[LOG(1, i, 0)] = left;
    }
    r = fabs(D(high)) > negligible ? D(high) * right.c : 0;
    D(high) = r * left.c, E(high - 1) = r * left.s;
    return;
  }
  // The smaller singular value of the last block of order 2.
  const real p = fabs(D(high - 1)), q = fabs(D(high)), e_squared = E(high - 1) * E(high - 1);
  const real shift =
      2 * p * q * INVERSE(sqrt(fma(p + q, p + q, e_squared)) + sqrt(fma(p - q, p - q, e_squared)));
  real d = D(low), e = E(low), f = (fabs(d) - shift) * (fabs(d) + shift) * INVERSE(d), g = e;
  for (int i = low; i < high; i++) {
    const real next = D(i + 1), further = E(i + 1);
    const Rotation right = annihilate(f, g, &r);
    if (i > low) E(i - 1) = r;
    const real above = fma(right.c, e, -right.s * d), under = right.c * next;
    const Rotation left = annihilate(fma(right.c, d, right.s * e), right.s * next, &r);
    D(i) = r;
    f = fma(left.c, above, left.s * under), d = fma(left.c, under, -left.s * above);
    g = left.s * further, e = left.c * further;
    log[LOG(0, i, 0)] = right, log[LOG(1, i, 0)] = left;
  }
  D(high) = d, E(high - 1) = f;
}
#else
// A sweep over the rows from `low` to `high`, with Wilkinson's shift. The last two parameters serve
// only the bidiagonal sweep.
FUNCTION void sweep(LOCAL real *matrix, LOCAL Rotation *log, int low, int high, bool is_unshifted,
                    real negligible) {
  const real gap = (D(high - 1) - D(high)) / 2, e_squared = E(high - 1) * E(high - 1);
  const real root = sqrt(fma(gap, gap, e_squared));
  real d = D(low), g = d - D(high) + e_squared * INVERSE(gap + (gap < 0 ? -root : root)), p = 0, r;
  Rotation turn = rotation(1, 1);
  for (int i = low; i < high; i++) {
    const real b = turn.c * E(i), next = D(i + 1), rest = d - p;
    turn = annihilate(g, turn.s * E(i), &r);
    if (i > low) E(i - 1) = r;
    r = fma(next - rest, turn.s, 2 * b * turn.c);
    p = turn.s * r, g = fma(turn.c, r, -b), d = next;
    D(i) = rest + p;
    log[LOG(0, i, 0)] = turn;
  }
  D(high) = d - p, E(high - 1) = g;
}
#endif

// Widens a range of exponents to include that of x.
FUNCTION void include_exponent(u32 *smallest, u32 *largest, real x) {
  const u32 exponent = exponent_of(make(x, 0));
  *smallest = exponent < *smallest ? exponent : *smallest;
  *largest = exponent > *largest ? exponent : *largest;
}

// Makes up to DEPTH sweeps on the rows up to `*high`, which it lowers as values converge. Returns
// the first row that the sweeps touch.
FUNCTION int make_sweeps(LOCAL real *matrix, LOCAL Rotation *log, int *high,
                         const Tolerance tolerance) {
  int lowest = HEIGHT;
  for (int q = 0; q < DEPTH; q++) {
    while (*high > 0 && !is_significant(matrix, *high - 1, tolerance)) --*high;
    if (*high <= 0) break;
    // Only a small element can split the matrix, so the first loop needs no branch. The exponents
    // of the diagonal say whether a shift would be lost in the square of the largest.
    int low = 0;
    u32 smallest = ~0u, largest = 0;
    for (int i = 0; i < *high; i++) {
      const bool is_small = !(fabs(E(i)) > tolerance.relative * SCALED_SIZE);
      include_exponent(&smallest, &largest, D(i));
      low = is_small ? i + 1 : low, smallest = is_small ? ~0u : smallest,
      largest = is_small ? 0 : largest;
    }
    include_exponent(&smallest, &largest, D(*high));
    while (low > 0 && is_significant(matrix, low - 1, tolerance))
      include_exponent(&smallest, &largest, D(--low));
    if (low > 0) E(low - 1) = 0;
    const bool is_unshifted = smallest + BY_PRECISION(12, 26) <= largest ||
                              smallest < exponent_of(make(tolerance.floor, 0));
    sweep(matrix, log + LOG(0, 1 + q, q), low, *high, is_unshifted, tolerance.floor);
    lowest = low < lowest ? low : lowest;
  }
  return lowest;
}

// Applies a log of rotations to the columns from `low` to `high` of z, which is HEIGHT x HEIGHT.
// The sweeps form a pipeline: each holds one column back, and hands the column that it has finished
// to the next sweep.
FUNCTION void apply_log(GLOBAL real *z, LOCAL const Rotation *log, int n, int low, int high) {
  real held[DEPTH][ROWS], coming[RUN][ROWS];
  EACH(q, DEPTH)
    EACH(r, ROWS) held[q][r] = 0;
  EACH(e, RUN)
    EACH(r, ROWS) coming[e][r] = 0;
  low = low / RUN * RUN;
  for (int start = low - RUN; start <= high + DEPTH; start += RUN) {
    real x[RUN][ROWS];
    EACH(e, RUN)
      EACH(r, ROWS) {
        x[e][r] = coming[e][r];
        if (start + RUN + e <= high && ROW(r) < n)
          coming[e][r] = z[(start + RUN + e) * HEIGHT + ROW(r)];
      }
    if (start < low) continue;
    EACH(e, RUN) {
      EACH(q, DEPTH) {
        const Rotation turn = log[LOG(0, start + e, q)];
        EACH(r, ROWS) {
          const real before = held[q][r];
          held[q][r] = fma(turn.c, x[e][r], -turn.s * before);
          x[e][r] = fma(turn.s, x[e][r], turn.c * before);
        }
      }
      const int col = start + e - DEPTH;
      EACH(r, ROWS)
        if (col >= low && col <= high && ROW(r) < n) z[col * HEIGHT + ROW(r)] = x[e][r];
    }
  }
}

// Writes the columns of z, permuted by `order`, and the identity beyond its n rows and columns. If
// `signs` is not null, a column whose sign is negative is negated.
FUNCTION void write_vectors(GLOBAL scalar *to, const Layout layout, GLOBAL const real *z, int n,
                            LOCAL const int *order, LOCAL const real *signs) {
  for (int j = 0; j < layout.cols; j++) {
    const int col = j < n ? order[j * SUBGROUPS] : 0;
    const real sign = signs && j < n && signs[col * SUBGROUPS] < 0 ? -1 : 1;
    for (int i = TI; i < layout.rows; i += DOWN)
      to[at(layout, i, j)] = make(i < n && j < n ? sign * z[col * HEIGHT + i] : i == j, 0);
  }
}

// Bit 0 of `wanted` asks for the right vectors and bit 1 for the left, which are accumulated in
// `workspace`. A member fails if it takes more than `sweeps` sweeps for each value.
BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_steqr(GRID, SUBGROUP_ARGUMENTS, MATRIX(const real, diagonals),
                  MATRIX(const real, scale), MATRIX(real, values), MATRIX(scalar, right),
                  MATRIX(scalar, left), MATRIX(u32, status), const i64 first, const i64 sweeps,
                  const i64 wanted, GLOBAL real *workspace) {
  SHARED Rotation logs[LOG(SIDES, 0, 0)];
  SHARED real all[2 * HEIGHT * SUBGROUPS];
  SHARED int orders[HEIGHT * SUBGROUPS], lows[SUBGROUPS], highs[SUBGROUPS], last_rows[SUBGROUPS];
  REDUCTION_SCRATCH;

  OPEN_MEMBER(diagonals);
  OPEN_MEMBER(values);
  OPEN_MEMBER(right);
  OPEN_MEMBER(left);
  const int n = (int)(values.flags & MIXED_SIZES ? member_values.rows : member_diagonals.rows);
  const real factor = *MEMBER(scale, MEMBER_INDEX);
  LOCAL real *matrix = all + SUBGROUP;
  real given[2][ROWS];
  // The matrix is scaled by its largest exponent. A factor that is not finite makes that too large.
  u32 exponent = factor - factor == 0 ? 0 : ~0u;
  EACH(k, 2)
    EACH(r, ROWS) {
      given[k][r] = 0;
      if (ROW(r) + k < n) given[k][r] = DATA_OF(diagonals)[at(member_diagonals, ROW(r), k)];
      exponent = (u32)max64(exponent, exponent_of(make(given[k][r], 0)));
    }
  exponent = column_max(scratch, exponent);
  const bool is_finite = exponent <= 2 * BIAS;
  EACH(k, 2)
    EACH(r, ROWS) {
      matrix[(k * HEIGHT + ROW(r)) * SUBGROUPS] =
          is_finite ? given[k][r] * power_of(exponent, true) * SCALED_SIZE : 0;
    }
  if (TI == 0) last_rows[SUBGROUP] = n - 1;
  barrier_local();

  // Each wanted side's vectors start as the identity.
  const int sides = (int)(wanted % 2 + wanted / 2);
  GLOBAL real *z[2];
  EACH(side, SIDES) {
    z[side] = workspace + (MEMBER_INDEX * sides + (side ? wanted % 2 : 0)) * HEIGHT * HEIGHT;
    for (int j = 0; j < (wanted >> side & 1 ? n : 0); j++)
      EACH(r, ROWS)
        if (ROW(r) < n) z[side][j * HEIGHT + ROW(r)] = ROW(r) == j;
  }

  // Each pass logs DEPTH sweeps, and applies them. While sweeping, thread t serves the block's
  // member t, whichever subgroup it is in. `last_rows` has each member's last row that has not
  // converged, and `lows` and `highs` the columns that the pass rotates.
  for (i64 made = 0; made < sweeps * diagonals.rows; made += DEPTH) {
    for (int e = THREAD; e < (wanted ? LOG(SIDES, 0, 0) : 0); e += THREADS)
      logs[e] = rotation(1, 0);
    barrier_local();
    if (THREAD < SUBGROUPS) {
      int high = highs[THREAD] = last_rows[THREAD];
      Tolerance tolerance;
      tolerance.relative = made < STRICT_SWEEPS * HEIGHT ? STRICT : RELAXED;
      tolerance.floor = made < 2 * STRICT_SWEEPS * HEIGHT ? FLOOR : RELAXED * SCALED_SIZE;
      lows[THREAD] = make_sweeps(all + THREAD, logs + THREAD, &high, tolerance);
      last_rows[THREAD] = high;
    }
    barrier_local();
    bool is_done = true;
    EACH(other, SUBGROUPS) is_done &= last_rows[other] <= 0;
    EACH(side, SIDES) {
      if (wanted >> side & 1 && lows[SUBGROUP] < HEIGHT)
        apply_log(z[side], logs + SUBGROUP + LOG(side, 0, 0), n, lows[SUBGROUP], highs[SUBGROUP]);
    }
    barrier_local();
    if (is_done) break;
  }

  // The values are sorted by counting those before each, and scaled back. A failure makes them NaN.
  const bool has_failed = !is_finite || last_rows[SUBGROUP] > 0;
  const real unscale = has_failed ? FLOAT_FROM_BITS(~0u) : power_of(exponent, false);
  LOCAL int *order = orders + SUBGROUP;
  EACH(r, ROWS) {
    if (ROW(r) >= n) continue;
    const real key = SINGULAR ? -fabs(D(ROW(r))) : D(ROW(r));
    int position = 0;
    for (int i = 0; i < n; i++) {
      const real other = SINGULAR ? -fabs(D(i)) : D(i);
      position += other < key || (other == key && i < ROW(r));
    }
    order[position * SUBGROUPS] = ROW(r);
    if (position >= first && position - first < member_values.rows) {
      const real value = (SINGULAR ? -key : key) * (1 / SCALED_SIZE) * unscale * factor;
      DATA_OF(values)[at(member_values, position - first, 0)] = value;
    }
  }
  if (TI == 0 && has_failed && !IS_IDLE)
    *MEMBER(status, MEMBER_INDEX) = is_finite ? NOT_CONVERGED : NOT_FINITE;
  barrier_global();
  if (wanted & 1)
    write_vectors(DATA_OF(right), member_right, z[0], n, order + first * SUBGROUPS, 0);
  if (SINGULAR && wanted & 2) write_vectors(DATA_OF(left), member_left, z[1], n, order, matrix);
}
