// The tridiagonal form of a small Hermitian matrix, which stays in the registers of a team.
//
// A block owns COLS whole columns, and a thread ROWS rows of them. Every block also keeps the
// column that is being reduced, and makes its reflector. So a step needs one exchange, in which
// each block gives the products of its columns with that one, and their elements in the next. A
// block leaves once it has given its last. The last block writes the results. All three sizes are
// tuned.

#define ROW(r) ((r)*THREADS + THREAD)
// A sum over the block is made in so many parts.
#define PARTS (THREADS < 16 ? THREADS : 16)
#define PITCH (THREADS + 1)

// Adds up the parts of the first `count` lines of `terms`, each of which has one from each thread.
FUNCTION void add_parts(LOCAL const number *terms, LOCAL number *parts, const int count) {
  barrier_local();
  for (int item = THREAD; item < count * PARTS; item += THREADS) {
    LOCAL const number *line = terms + item / PARTS * PITCH + item % PARTS;
    number sums[2] = {ZERO, ZERO};
    EACH(h, THREADS / PARTS) sums[h % 2] = add(sums[h % 2], line[h * PARTS]);
    parts[item + item / PARTS] = add(sums[0], sums[1]);
  }
  barrier_local();
}

FUNCTION number total(LOCAL const number *parts, int line) {
  number sums[4] = {ZERO, ZERO, ZERO, ZERO};
  EACH(h, PARTS) sums[h % 4] = add(sums[h % 4], parts[line * (PARTS + 1) + h]);
  return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

KERNEL(THREADS)
void tessal_sytrd(GRID, MATRIX(scalar, a), MATRIX(scalar, tau), TEAM_ARGUMENTS) {
  SHARED number terms[(COLS + 1) * PITCH], parts[(COLS + 1) * (PARTS + 1)];
  // For each column, and then for the one being reduced.
  SHARED number heads[COLS + 1], vs[COLS], ps[COLS + 1];

  JOIN_TEAM(team);
  const int n = (int)a.rows, first = team.rank * COLS;
  const bool writes = team.rank == team.size - 1;
  GLOBAL scalar *matrix = MEMBER(a, team.member), *taus = MEMBER(tau, team.member);

  number own[ROWS][COLS], x[ROWS];
  EACH(r, ROWS) {
    const int i = ROW(r);
    x[r] = ZERO;
    if (i < n) x[r] = matrix[at(a, i, 0)];
    EACH(s, COLS) {
      const int c = first + s;
      number element = ZERO;
      if (i < n && c < n) element = matrix[at(a, most(i, c), least(i, c))];
      own[r][s] = make(re_of(element), i == c ? 0 : i < c ? -im_of(element) : im_of(element));
    }
  }
  if (THREAD < COLS) vs[THREAD] = ps[THREAD] = ZERO;
  barrier_global();

  for (int head = 1; head < n; head++) {
    real squares = 0;
    EACH(r, ROWS) {
      if (ROW(r) == head) {
        EACH(s, COLS) heads[s] = conjugate(own[r][s]);
        heads[COLS] = x[r];
      }
      if (ROW(r) <= head) x[r] = ZERO;
      squares += square(x[r]);
    }
    EACH(s, COLS) {
      number sum = ZERO;
      EACH(r, ROWS) sum = mul_add(conjugate(own[r][s]), x[r], sum);
      terms[s * PITCH + THREAD] = sum;
    }
    terms[COLS * PITCH + THREAD] = make(squares, 0);
    add_parts(terms, parts, COLS + 1);
#if TEAM
    if (team.size > 1 && THREAD < COLS) {
      const number sum = total(parts, THREAD), next = heads[THREAD];
      team_post(&team, THREAD, re_of(sum));
      team_post(&team, COLS + THREAD, re_of(next));
      if (COMPLEX) team_post(&team, 2 * COLS + THREAD, im_of(sum));
      if (COMPLEX) team_post(&team, 3 * COLS + THREAD, im_of(next));
    }
    if (!writes && head == first + COLS - 1) return;
#endif
    number tau_j, factor;
    const real beta = reflect(heads[COLS], re_of(total(parts, COLS)), &tau_j, &factor);

    // p starts as the products with x.
    number p[ROWS], next[ROWS], v[ROWS];
    EACH(r, ROWS) {
      p[r] = next[r] = ZERO;
      if (team.size == 1 && ROW(r) < n) p[r] = total(parts, ROW(r)), next[r] = heads[ROW(r)];
    }
#if TEAM
    if (team.size > 1) {
      GLOBAL u64 *boxes[ROWS * (2 + 2 * COMPLEX)];
      real words[ROWS * (2 + 2 * COMPLEX)];
      EACH(k, ROWS * (2 + 2 * COMPLEX)) {
        const int i = min(max(ROW(k % ROWS), head), n - 1);
        boxes[k] = box_of(&team, i / COLS, k / ROWS * COLS + i % COLS);
      }
      collect(boxes, team.round++, words);
      EACH(r, ROWS) {
        p[r] = make(words[r], words[2 * COMPLEX * ROWS + r]);
        next[r] = make(words[ROWS + r], words[3 * COMPLEX * ROWS + r]);
      }
    }
#endif
    // A -= v w^H + w v^H, where w = p - (tau v)^H p v / 2 and p = tau A v
    number sum = ZERO;
    EACH(r, ROWS) {
      const int i = ROW(r);
      v[r] = mul(factor, x[r]);
      if (i == head) v[r] = ONE;
      if (i < head || i >= n) p[r] = next[r] = ZERO;
      p[r] = mul(tau_j, mul_add(factor, p[r], next[r]));
      sum = mul_add(conjugate(v[r]), p[r], sum);
      if (i >= first && i < first + COLS) vs[i - first] = v[r], ps[i - first] = p[r];
      if (i == head) ps[COLS] = p[r];
    }
    terms[THREAD] = sum;
    add_parts(terms, parts, 1);
    const real share = re_of(mul(conjugate(tau_j), total(parts, 0)));
    EACH(r, ROWS) {
      const int i = ROW(r);
      const number w = add(p[r], times(-share, v[r]));
      EACH(s, COLS)
      own[r][s] = mul_sub(w, conjugate(vs[s]), mul_sub(v[r], conjugate(ps[s]), own[r][s]));
      x[r] = mul_sub(v[r], conjugate(ps[COLS]), add(next[r], negate(w)));
      if (writes && i > head && i < n) matrix[at(a, i, head - 1)] = v[r];
      if (writes && i == head) {
        matrix[at(a, i, head - 1)] = make(beta, 0);
        matrix[at(a, i, i)] = make(re_of(x[r]), 0);
        taus[at(tau, head - 1, 0)] = tau_j;
      }
    }
  }
}
