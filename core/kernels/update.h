// C -= V T V^H C for the rows of one bundle, or the same with the adjoint of T. It follows panel.h.
//
// V is kept in local memory, and C is taken WIDTH columns at a time. The GROUPS threads of a column
// share out the reflectors for the first two products, and the rows for the third.

#define SHARE (WIDTH / GROUPS)

// Row i has `n` elements from `c + starts[i]` on.
FUNCTION void update_rows(GLOBAL scalar *c, LOCAL const i64 *starts, const int m, const int n,
                          const int order, const bool adjoint, GLOBAL const scalar *v,
                          LOCAL number *room) {
  LOCAL number *sums = room + HEIGHT * WIDTH;
  GLOBAL const scalar *t = v + m * order;
  const int lane = THREAD % WIDTH, g = THREAD / WIDTH;
  EACH(k, HELD) {
    number element = ZERO;
    if (k * GROUPS + g < m && lane < order) element = v[(k * GROUPS + g) * order + lane];
    room[k * THREADS + THREAD] = element;
  }
  for (int first = 0; first < n; first += WIDTH) {
    // Threads beyond the last column repeat it, and store nothing.
    const bool is_inside = first + lane < n;
    GLOBAL scalar *column = c + (is_inside ? first + lane : n - 1);
    number own[HELD], w[SHARE];
    EACH(k, HELD) {
      own[k] = ZERO;
      if (k * GROUPS + g < m) own[k] = column[starts[k * GROUPS + g]];
    }
    barrier_local();
    EACH(q, SHARE) w[q] = ZERO;
    for (int top = 0; top < m; top += 8) {
      number x[8];
      EACH(e, 8) x[e] = column[starts[top + e]];
      EACH(e, 8) {
        LOCAL const number *of_v = room + (top + e) * WIDTH + g * SHARE;
        EACH(q, SHARE) w[q] = mul_add(conjugate(of_v[q]), x[e], w[q]);
      }
    }
    EACH(q, SHARE) sums[(g * SHARE + q) * WIDTH + lane] = w[q];
    barrier_local();
    EACH(q, SHARE) w[q] = ZERO;
    for (int p = 0; p < order; p++) {
      const number sum = sums[p * WIDTH + lane];
      EACH(q, SHARE) {
        const int row = g * SHARE + q < order ? g * SHARE + q : p;
        w[q] = mul_add(conjugate_if(adjoint, t[adjoint ? p * order + row : row * order + p]), sum,
                       w[q]);
      }
    }
    barrier_local();
    EACH(q, SHARE) sums[(g * SHARE + q) * WIDTH + lane] = w[q];
    barrier_global();
    for (int p = 0; p < order; p += 2) {
      const number pair[2] = {sums[p * WIDTH + lane], sums[(p + 1) * WIDTH + lane]};
      EACH(k, HELD) {
        LOCAL const number *of_v = room + (k * GROUPS + g) * WIDTH + p;
        own[k] = mul_sub(of_v[1], pair[1], mul_sub(of_v[0], pair[0], own[k]));
      }
    }
    EACH(k, HELD) {
      if (k * GROUPS + g < m && is_inside) column[starts[k * GROUPS + g]] = own[k];
    }
  }
}
