// Sytrd: the tridiagonal form of a small Hermitian matrix, unblocked as in LAPACK's sytd2. The
// matrix stays in the registers of a block group.
//
// A block owns COLS whole columns, and a thread ROWS rows of them. Every block also keeps the
// column x that is being reduced, and makes its reflector. So a step needs only one exchange, in
// which each block posts the products of its columns with x, and their elements in the next column
// to be reduced. A block leaves once its last column has been reduced. The last block writes the
// results. THREADS, ROWS and COLS are tuned.
//
// On a device with too few blocks for that, the tiles of COLS columns are dealt out cyclically, up
// to TURNS for each block. They then wait in scratch, and pass through the registers once in each
// step, taking the update of the step before on their way.

#include "block_group.h"
#include "larfg.h"

#define ROW(r) ((r)*THREADS + THREAD)
// A sum over the block is made in so many parts.
#define PARTS (THREADS < 16 ? THREADS : 16)
#define PITCH (THREADS + 1)

// `terms` has `count` lines, each with a term from every thread. Reduces each line to PARTS partial
// sums.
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

// The sum of the partial sums that `add_parts` has made of one line.
FUNCTION number total(LOCAL const number *parts, int line) {
  number sums[4] = {ZERO, ZERO, ZERO, ZERO};
  EACH(h, PARTS) sums[h % 4] = add(sums[h % 4], parts[line * (PARTS + 1) + h]);
  return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

// Reads a thread's rows of the COLS columns from `first` on, from the stored lower triangle.
FUNCTION void read_tile(number tile[ROWS][COLS], GLOBAL const scalar *matrix, const Layout a,
                        const int first) {
  EACH(r, ROWS) {
    EACH(s, COLS) {
      const int i = ROW(r), c = first + s;
      number element = ZERO;
      if (i < a.rows && c < a.rows) element = matrix[at(a, max64(i, c), min64(i, c))];
      tile[r][s] = make(re_of(element), i == c ? 0 : i < c ? -im_of(element) : im_of(element));
    }
  }
}

// A -= w v^H + v p^H on one row of a tile. `vs` and `ps` have the elements for its columns.
FUNCTION void update_row(number row[COLS], const number v, const number w, LOCAL const number *vs,
                         LOCAL const number *ps) {
  EACH(s, COLS) row[s] = mul_sub(w, conjugate(vs[s]), mul_sub(v, conjugate(ps[s]), row[s]));
}

KERNEL(THREADS)
void tessal_sytrd(GRID, MATRIX(scalar, a), MATRIX(scalar, tau), const i64 members,
                  BLOCK_GROUP_ARGUMENTS) {
  SHARED number terms[(COLS + 1) * PITCH], parts[(COLS + 1) * (PARTS + 1)];
  // An element for each of a tile's columns. `heads` and `ps` have a last one for the column x.
  SHARED number heads[COLS + 1], vs[COLS], ps[COLS + 1];

  JOIN_BLOCK_GROUP(group);
  const int n = (int)a.rows, last_tile = TURNS > 1 ? (n - 1) / COLS : group.size - 1;
  const int turns = TURNS > 1 ? (last_tile - group.block) / group.size + 1 : 1;
  // The first column of the block's last tile.
  const int first = (group.block + (turns - 1) * group.size) * COLS;
  const bool writes = first == last_tile * COLS;
  GLOBAL scalar *matrix = MEMBER(a, group.member), *taus = MEMBER(tau, group.member);

  number tile[ROWS][COLS], x[ROWS], p[ROWS], v[ROWS], w[ROWS];
  EACH(r, ROWS) {
    x[r] = p[r] = v[r] = w[r] = ZERO;
    if (ROW(r) < n) x[r] = matrix[at(a, ROW(r), 0)];
  }
  if (TURNS == 1) read_tile(tile, matrix, a, first);
  if (THREAD < COLS) vs[THREAD] = ps[THREAD] = ZERO;
  barrier_global();

  for (int head = 1; head < n; head++) {
    real squares = 0;
    EACH(r, ROWS) {
      if (ROW(r) == head) heads[COLS] = x[r];
      if (ROW(r) <= head) x[r] = ZERO;
      squares += square(x[r]);
    }
    for (int turn = 0; turn < turns; turn++) {
#if TURNS > 1
      const int left = (group.block + turn * group.size) * COLS;
      if (left + COLS <= head) continue;
      GLOBAL number *waiting = (GLOBAL number *)AFTER_MAILBOXES(group, members) +
                               (group.member * (last_tile + 1) * COLS + left) * n + THREAD;
      if (head == 1) read_tile(tile, matrix, a, left);
      EACH(r, ROWS) {
        const int i = ROW(r);
        if (i >= left && i < left + COLS) vs[i - left] = v[r], ps[i - left] = p[r];
        if (head == 1) continue;
        EACH(s, COLS) tile[r][s] = i >= head && i < n ? waiting[s * n + r * THREADS] : ZERO;
      }
      barrier_local();
      EACH(r, ROWS) {
        if (ROW(r) < head || ROW(r) >= n) continue;
        update_row(tile[r], v[r], w[r], vs, ps);
        EACH(s, COLS) waiting[s * n + r * THREADS] = tile[r][s];
      }
#endif
      EACH(r, ROWS) {
        if (ROW(r) == head)
          EACH(s, COLS) heads[s] = conjugate(tile[r][s]);
      }
      EACH(s, COLS) {
        number sum = ZERO;
        EACH(r, ROWS) sum = mul_add(conjugate(tile[r][s]), x[r], sum);
        terms[s * PITCH + THREAD] = sum;
      }
      terms[COLS * PITCH + THREAD] = make(squares, 0);
      add_parts(terms, parts, COLS + 1);
#if COOPERATIVE
      if (group.size > 1 && THREAD < COLS) {
        const number sum = total(parts, THREAD), next = heads[THREAD];
        const int slot = turn * 4 * COLS + THREAD;
        group_post(&group, slot, re_of(sum));
        group_post(&group, slot + COLS, re_of(next));
        if (COMPLEX) group_post(&group, slot + 2 * COLS, im_of(sum));
        if (COMPLEX) group_post(&group, slot + 3 * COLS, im_of(next));
      }
#endif
    }
#if COOPERATIVE
    if (!writes && head == first + COLS - 1) return;
#endif
    number tau_j, factor;
    const real beta = larfg(heads[COLS], re_of(total(parts, COLS)), &tau_j, &factor);

    // p starts as the products with x.
    number next[ROWS];
    EACH(r, ROWS) {
      p[r] = next[r] = ZERO;
      if (group.size == 1 && ROW(r) < n) p[r] = total(parts, ROW(r)), next[r] = heads[ROW(r)];
    }
#if COOPERATIVE
    if (group.size > 1) {
      GLOBAL u64 *boxes[ROWS * (2 + 2 * COMPLEX)];
      real words[ROWS * (2 + 2 * COMPLEX)];
      EACH(k, ROWS * (2 + 2 * COMPLEX)) {
        const int i = min(max(ROW(k % ROWS), head), n - 1);
        const int turn = TURNS > 1 ? i / COLS / group.size : 0;
        boxes[k] = mailbox_of(&group, i / COLS - turn * group.size,
                              (4 * turn + k / ROWS) * COLS + i % COLS);
      }
      mailbox_collect(boxes, group.round++, words, group.stalled);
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
      if (TURNS == 1 && i >= first && i < first + COLS) vs[i - first] = v[r], ps[i - first] = p[r];
      if (i == head) ps[COLS] = p[r];
    }
    terms[THREAD] = sum;
    add_parts(terms, parts, 1);
    const real correction = re_of(mul(conjugate(tau_j), total(parts, 0)));
    EACH(r, ROWS) {
      const int i = ROW(r);
      w[r] = add(p[r], times(-correction, v[r]));
      if (TURNS == 1) update_row(tile[r], v[r], w[r], vs, ps);
      x[r] = mul_sub(v[r], conjugate(ps[COLS]), add(next[r], negate(w[r])));
      if (writes && i > head && i < n) matrix[at(a, i, head - 1)] = v[r];
      if (writes && i == head) {
        matrix[at(a, i, head - 1)] = make(beta, 0);
        matrix[at(a, i, i)] = make(re_of(x[r]), 0);
        taus[at(tau, head - 1, 0)] = tau_j;
      }
    }
  }
}
