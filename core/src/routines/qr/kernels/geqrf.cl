// Geqrf for a tall panel of at most WIDTH columns: unblocked Householder QR as in LAPACK's geqr2,
// and with `apart` also the T of larft. The panel is read once and written once.
//
// A block group owns a member. Each block holds ROWS x GROUPS rows in registers, below a copy of
// the top square that every block keeps. A thread owns every GROUPS-th row, from row g on, of COLS
// columns. WIDTH, COLS, GROUPS and ROWS are tuned.
//
// A step needs only one sum for each column: its product with the pivot column. That gives the
// norm, the update of the later columns, and from the earlier columns what T is made of. The first
// WIDTH threads lead: each adds up the sums of one column, and all of them make the reflector.
//
// Each column is first scaled by a power of two, so that these sums neither overflow nor underflow.
// A pivot column is multiplied by its reflector's factor only when it is stored.
//
// With OVERFLOW, the device has too few blocks to hold the panel. Each block then also has `excess`
// rows that stay in the output, and which it reads twice in each step.

#include "block_group.h"
#include "larfg.h"

#define COL_THREADS (WIDTH / COLS)
#define SETS (THREADS / WIDTH)
// A thread holds TOPS rows of the top square, and then its ROWS rows below that.
#define TOPS ((WIDTH + GROUPS - 1) / GROUPS)
#define HELD (TOPS + ROWS)

// The sum of a column's `length` partial sums.
FUNCTION number add_parts(LOCAL const number *parts, int col, const int length) {
  number sums[4] = {ZERO, ZERO, ZERO, ZERO};
  EACH(h, length) sums[h % 4] = add(sums[h % 4], parts[col * (length + 1) + h]);
  return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

// Returns to each leading thread the block group's sum for its column, and sets `of_j` to the sum
// for column j. `parts` has the partial sums of this block's threads.
FUNCTION number add_columns(BlockGroup *group, LOCAL number *parts, int j, real *of_j) {
  barrier_local();
#if COOPERATIVE
  if (group->size > 1) {
    const int col = THREAD % WIDTH, set = THREAD / WIDTH;
    if (set == 0) {
      const number of_block = add_parts(parts, col, GROUPS);
      group_post(group, col, re_of(of_block));
      if (COMPLEX) group_post(group, WIDTH + col, im_of(of_block));
    }
    const real re = group_sum(group, col, set, SETS);
    parts += WIDTH * (GROUPS + 1);
    parts[col * (SETS + 1) + set] =
        make(re, COMPLEX ? group_sum(group, WIDTH + col, set, SETS) : 0);
    group->round++;
    barrier_local();
    if (set > 0) return ZERO;
    *of_j = re_of(add_parts(parts, j, SETS));
    return add_parts(parts, col, SETS);
  }
#endif
  if (THREAD >= WIDTH) return ZERO;
  *of_j = re_of(add_parts(parts, j, GROUPS));
  return add_parts(parts, THREAD, GROUPS);
}

// A thread's first row and column. Neighbouring threads own neighbouring elements of the output.
#define FIRST_ROW (runs_down_columns(a) ? THREAD % GROUPS : THREAD / COL_THREADS)
#define FIRST_COL (runs_down_columns(a) ? THREAD / GROUPS : THREAD % COL_THREADS)
#define COL(s) ((s)*COL_THREADS + first_col)

// The loads of so many excess rows are in flight together.
#define BATCH 4

// The excess rows of a thread, which are GROUPS apart.
typedef struct {
  GLOBAL scalar *first;
  i64 step;
  int count;
} Excess;

// Reads element `col` of the excess row k, or zero if there is no such element.
FUNCTION number read_excess(const Excess rows, const Layout a, const int k, const int col) {
  if (k >= rows.count || col >= a.cols) return ZERO;
  return rows.first[k * rows.step + col * a.col_stride];
}

// Stores a thread's elements of the excess rows `from` in the rows `to`, with each column times its
// element of `factors`.
FUNCTION void scale_excess(const Excess from, const Layout source, const Excess to, const Layout a,
                           const int first_col, LOCAL const number *factors) {
  for (int k = 0; k < to.count; k += BATCH) {
    number x[COLS][BATCH];
    EACH(s, COLS)
      EACH(e, BATCH) x[s][e] = read_excess(from, source, k + e, COL(s));
    EACH(s, COLS)
      EACH(e, BATCH) {
        if (k + e < to.count && COL(s) < a.cols)
          to.first[(k + e) * to.step + COL(s) * a.col_stride] = mul(factors[COL(s)], x[s][e]);
      }
  }
}

// Adds the products of a thread's columns with column j, over its excess rows, to `sums`.
FUNCTION void add_excess_products(const Excess rows, const Layout a, const int first_col,
                                  const int j, number sums[COLS]) {
  for (int k = 0; k < rows.count; k += BATCH) {
    EACH(e, BATCH) {
      const number x = conjugate(read_excess(rows, a, k + e, j));
      EACH(s, COLS) sums[s] = mul_add(x, read_excess(rows, a, k + e, COL(s)), sums[s]);
    }
  }
}

// Subtracts column j, times their `steps`, from a thread's later columns of its excess rows.
FUNCTION void update_excess(const Excess rows, const Layout a, const int first_col, const int j,
                            LOCAL const number *steps) {
  for (int k = 0; k < rows.count; k += BATCH) {
    number x[BATCH], y[COLS][BATCH];
    EACH(e, BATCH) {
      x[e] = read_excess(rows, a, k + e, j);
      EACH(s, COLS) y[s][e] = read_excess(rows, a, COL(s) > j ? k + e : rows.count, COL(s));
    }
    EACH(s, COLS)
      EACH(e, BATCH) {
        if (k + e < rows.count && COL(s) > j && COL(s) < a.cols)
          rows.first[(k + e) * rows.step + COL(s) * a.col_stride] =
              mul_sub(x[e], steps[COL(s)], y[s][e]);
      }
  }
}

KERNEL(THREADS)
void tessal_geqrf(GRID, MATRIX(const scalar, source), MATRIX(scalar, a), MATRIX(scalar, tau),
                  MATRIX(scalar, r), MATRIX(scalar, t), const i64 first, const i64 apart,
                  const i64 excess, BLOCK_GROUP_ARGUMENTS) {
  SHARED number parts[WIDTH * (GROUPS + 1 + COOPERATIVE * (SETS + 1))], pivot_column[HELD * GROUPS];
  SHARED number heads[WIDTH], steps[WIDTH], taus[WIDTH];
  // Row j has R from the diagonal on, and the products of v(j) with the earlier vectors.
  SHARED number r_and_products[WIDTH][WIDTH + 1];

  JOIN_BLOCK_GROUP(group);
  const int g = FIRST_ROW, first_col = FIRST_COL, n = (int)a.cols;
  const i64 start = first + n + (i64)group.block * (ROWS * GROUPS + OVERFLOW * excess);
  const int height = clamp_to_int(a.rows - start, 0, ROWS * GROUPS);
  const bool leads = THREAD < WIDTH;

  number tile[COLS][HELD];
  GLOBAL const scalar *from = MEMBER(source, group.member);
  EACH(s, COLS) {
    const int tops = COL(s) < n ? n - g : 0, rows = COL(s) < n ? height - g : 0;
    i64 step = GROUPS * source.row_stride;
    OPAQUE(step);
    GLOBAL const scalar *next = from + at(source, first + g, COL(s));
    EACH(k, HELD) {
      if (k == TOPS) next = from + at(source, start + g, COL(s));
      tile[s][k] = ZERO;
      if (k < TOPS ? k * GROUPS < tops : (k - TOPS) * GROUPS < rows) tile[s][k] = *next;
      next += step;
    }
  }
  const i64 beyond = start + ROWS * GROUPS + g;
  const int count =
      OVERFLOW ? (clamp_to_int(a.rows - beyond, 0, (int)excess - g) + GROUPS - 1) / GROUPS : 0;
  const Excess given = {(GLOBAL scalar *)from + at(source, beyond, 0), GROUPS * source.row_stride,
                        count};
  const Excess kept = {MEMBER(a, group.member) + at(a, beyond, 0), GROUPS * a.row_stride, count};
  EACH(s, COLS) {
    real size = 0;
    EACH(k, HELD) size += abs1(tile[s][k]);
    for (int k = 0; k < count; k += BATCH) {
      EACH(e, BATCH) size += abs1(read_excess(given, source, k + e, COL(s)));
    }
    parts[COL(s) * (GROUPS + 1) + g] = make(size, 0);
  }
  real squares = 0, inverse_scale = 1;
  const real size = re_of(add_columns(&group, parts, 0, &squares));
  if (leads) {
    steps[THREAD] = make(scale_for_squares(size), 0);
    inverse_scale = 1 / re_of(steps[THREAD]);
  }
  barrier_global();
  EACH(s, COLS) {
    const real scale = re_of(steps[COL(s)]);
    EACH(k, HELD) tile[s][k] = times(scale, tile[s][k]);
  }
  scale_excess(given, source, kept, a, first_col, steps);

  number column_factor = ZERO;
  for (int j = 0; j < n; j++) {
    EACH(s, COLS) {
      if (COL(s) == j) {
        EACH(k, HELD) {
          pivot_column[k * GROUPS + g] = tile[s][k];
          if (k < TOPS && k * GROUPS + g <= j) pivot_column[k * GROUPS + g] = ZERO;
        }
      }
    }
#if OVERFLOW
    barrier_global();
#else
    barrier_local();
#endif
    number of_excess[COLS];
    EACH(s, COLS) of_excess[s] = ZERO;
    add_excess_products(kept, a, first_col, j, of_excess);
    number x[HELD];
    EACH(k, HELD) x[k] = pivot_column[k * GROUPS + g];
    EACH(s, COLS) {
      number sum = of_excess[s];
      EACH(k, TOPS) {
        if (k * GROUPS + g == j) heads[COL(s)] = tile[s][k];
        if (group.block == 0 && k * GROUPS + g > j) sum = mul_add(conjugate(x[k]), tile[s][k], sum);
      }
      EACH(k, ROWS) sum = mul_add(conjugate(x[TOPS + k]), tile[s][TOPS + k], sum);
      parts[COL(s) * (GROUPS + 1) + g] = sum;
    }
    const number sum = add_columns(&group, parts, j, &squares);

    if (leads) {
      number tau_j, factor;
      const real beta = larfg(heads[j], squares, &tau_j, &factor);
      const number head = heads[THREAD], product = mul_add(conjugate(factor), sum, head);
      const number weight = mul(conjugate(tau_j), product);
      steps[THREAD] = mul(factor, weight);
      number result = times(inverse_scale, add(head, negate(weight)));
      if (THREAD < j) result = conjugate(mul(product, column_factor));
      if (THREAD == j) {
        column_factor = factor;
        result = make(beta * inverse_scale, 0);
        taus[j] = tau_j;
      }
      r_and_products[j][THREAD] = result;
    }
    barrier_local();
    EACH(s, COLS) {
      if (COL(s) > j) {
        const number step = steps[COL(s)];
        EACH(k, HELD) tile[s][k] = mul_sub(x[k], step, tile[s][k]);
      }
    }
    update_excess(kept, a, first_col, j, steps);
  }

  if (leads) heads[THREAD] = column_factor;
  barrier_global();
  scale_excess(kept, a, kept, a, first_col, heads);

  // The first block stores the top square, and the last moves the finished rows and makes T.
  GLOBAL scalar *to = MEMBER(a, group.member), *to_r = MEMBER(r, group.member);
  const bool is_last = apart && group.block == group.size - 1;
  if (group.block == 0 && THREAD < n) MEMBER(tau, group.member)[at(tau, THREAD, 0)] = taus[THREAD];
  EACH(s, COLS) {
    const number factor = heads[COL(s)];
    const int tops = COL(s) < n && group.block == 0 ? n - g : 0, rows = COL(s) < n ? height - g : 0;
    i64 step = GROUPS * a.row_stride;
    OPAQUE(step);
    GLOBAL scalar *next = to + at(a, first + g, COL(s));
    EACH(k, TOPS) {
      const int i = k * GROUPS + g;
      if (k * GROUPS >= tops) continue;
      number of_v = mul(factor, tile[s][k]), of_r = ZERO;
      if (i <= COL(s)) {
        of_r = r_and_products[i][COL(s)];
        of_v = apart ? make(i == COL(s), 0) : of_r;
      }
      next[k * step] = of_v;
      if (apart) to_r[at(r, first + i, COL(s))] = of_r;
    }
    next = to + at(a, start + g, COL(s));
    EACH(k, ROWS) {
      if (k * GROUPS < rows) *next = mul(factor, tile[s][TOPS + k]);
      next += step;
    }
  }
  for (int col = first_col; col < (is_last ? n : 0); col += COL_THREADS) {
    for (i64 i = g; i < first; i += GROUPS) {
      to_r[at(r, i, col)] = to[at(a, i, col)];
      to[at(a, i, col)] = ZERO;
    }
  }
  if (is_last && THREAD < n) {
    // larft: T(:, j) = tau(j) (e(j) - T V^H v(j)). A thread owns a row of T, which needs no other
    // row.
    GLOBAL scalar *next = MEMBER(t, group.member) + at(t, THREAD, 0);
    number row[WIDTH];
    EACH(j, WIDTH) row[j] = make(THREAD == j, 0);
    EACH(j, WIDTH) {
      number element = mul(taus[j], row[j]);
      if (j < THREAD) element = ZERO;
      if (j < n) *next = element;
      next += t.col_stride;
      EACH(later, WIDTH) {
        if (later > j) row[later] = mul_sub(element, r_and_products[later][j], row[later]);
      }
    }
  }
}
