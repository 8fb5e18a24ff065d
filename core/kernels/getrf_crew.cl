// LU, with partial pivoting or none, of a matrix of at most HEIGHT rows, by a crew.
//
// Rows stay where they were loaded, and each thread notes the positions to which the interchanges
// have taken its own. They move only as they are stored. A matrix that is wider than the tile is
// taken in PANELS, each of which first repeats the eliminations of all columns to its left.

// Subtracts l times the row at position j, from the columns after that of line t in s.
FUNCTION void eliminate(number own[COLS][ROWS], const int position[ROWS], int j,
                        const number l[ROWS], LOCAL number *rows, const int s, int t) {
  LOCAL number *row = ROW_OF(rows, j);
  EACH(r, ROWS) {
    if (position[r] == j) {
      EACH(u, COLS) if (u >= s + (ACROSS == 1 && t == 0)) row[u] = own[u][r];
    }
  }
  barrier_line();
  EACH(u, COLS) {
    if (u < s || (u == s && TJ <= t)) continue;
    const number y = row[u];
    EACH(r, ROWS) own[u][r] = mul_sub(l[r], y, own[u][r]);
  }
}

// The position of a line's first NaN, or else its first largest element, among positions j to
// `last`.
FUNCTION int find_pivot(LOCAL number *tallies, const number x[ROWS], const int position[ROWS],
                        int j, int last) {
  const word nan = (word)(2 * BIAS + 1) << FRACTION_BITS | 1;
  word sizes[ROWS], largest = 0;
  EACH(r, ROWS) {
    sizes[r] = position[r] >= j && position[r] <= last ? bits_of(abs1(x[r])) : 0;
    largest = sizes[r] > largest ? sizes[r] : largest;
  }
  largest = largest < nan ? largest : nan;
  const u32 own = (u32)(largest >> (8 * REAL_BYTES - 32)), high = line_max(tallies, own);
  const u32 low = REAL_BYTES == 8 ? line_max(tallies, own == high ? (u32)largest : 0) : 0;
  largest = (word)high << (8 * REAL_BYTES - 32) | low;
  u32 best = 0;
  EACH(r, ROWS) {
    const u32 rank = sizes[r] >= largest && position[r] >= j ? HEIGHT - position[r] : 0;
    best = rank > best ? rank : best;
  }
  return HEIGHT - (int)line_max(tallies, best);
}

FUNCTION void store_moved(number own[COLS][ROWS], const int position[ROWS], GLOBAL scalar *x,
                          const Layout a, int left) {
  EACH(r, ROWS) {
    const int inside = ROW(r) < (int)a.rows ? (int)a.cols - left - TJ : 0;
    GLOBAL scalar *next = x + at(a, position[r], left + TJ);
    i64 step = ACROSS * a.col_stride;
    OPAQUE(step);
    EACH(s, COLS) {
      if (s * ACROSS < inside) *next = own[s][r];
      next += step;
    }
  }
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_getrf_crew(GRID, CREW_ARGUMENTS, MATRIX(scalar, a), MATRIX(u32, pivots),
                       MATRIX(u32, status), const i64 first, const i64 pivoting) {
  COLUMNS(number, columns, PANELS ? DEPTH : 2);
  COLUMNS(int, exchanged, 1);
  TWO_ROWS(rows);
  SHARED number heads[LINES];
  SHARED u32 failures[LINES];
  TALLIES;

  OPEN(a);
  const int n = BOUND(a, cols), steps = (int)least(n, BOUND(a, rows));
  const int own_steps = (int)least(own_a.rows, own_a.cols);
  int position[ROWS], left = 0, failed = HEIGHT;
  EACH(r, ROWS) position[r] = ROW(r);
  number own[COLS][ROWS];
  for (;; left += WIDTH) {
    load_tile(own, OWN(a), own_a, left, false);
#if PANELS
    const int earlier = (int)least(left, steps);
    for (int done = 0; done < earlier; done += DEPTH) {
      barrier_crew();
      EACH_STAGED(k) {
        number x[ROWS];
        const int j = done + k;
        load_column(x, OWN(a), own_a, 0, j, 0, j < left && j < own_steps ? own_a.rows : 0, 0);
        EACH(r, ROWS) columns[k * PITCH + OWN_SPOT(r)] = position[r] > j ? x[r] : ZERO;
      }
      barrier_crew();
      for (int k = 0; k < DEPTH && done + k < earlier; k++) {
        number l[ROWS];
        EACH(r, ROWS) l[r] = columns[k * PITCH + OWN_SPOT(r)];
        eliminate(own, position, done + k, l, rows, 0, -1);
      }
    }
    barrier_crew();
#endif

    EACH(s, COLS) {
      for (int t = 0; t < ACROSS && left + s * ACROSS + t < steps; t++) {
        const int j = left + s * ACROSS + t;
        LOCAL number *l = columns + (j & 1) * PITCH;
        int row = j;
        number x[ROWS];
        if (WITH_LINE(t)) {
          const int last = pivoting && j < own_steps ? (int)own_a.rows - 1 : j;
          row = find_pivot(tallies, own[s], position, j, last);
          EACH(r, ROWS) if (position[r] == row) heads[LINE] = own[s][r];
          if (TJ == t && TI == 0) exchanged[SPOT(j)] = row;
          barrier_line();
          if (TJ == t) {
            const bool is_zero = equals(heads[LINE], 0);
            const real scale = scale_for_inverse(heads[LINE]);
            const number inverse = inverse_of(is_zero ? ONE : times(scale, heads[LINE]));
            failed = is_zero && j < failed ? j : failed;
            EACH(r, ROWS) {
              x[r] = ZERO;
              if (position[r] >= j && position[r] != row)
                x[r] = own[s][r] = mul(times(scale, own[s][r]), inverse);
              if (ACROSS > 1) l[OWN_SPOT(r)] = x[r];
            }
          }
        }
        if (ACROSS > 1) {
          barrier_crew();
          row = exchanged[SPOT(j)];
          EACH(r, ROWS) x[r] = l[OWN_SPOT(r)];
        }
        EACH(r, ROWS) position[r] = position[r] == row ? j : position[r] == j ? row : position[r];
        eliminate(own, position, j, x, rows, s, t);
      }
    }
    if (!PANELS || left + WIDTH >= n) break;
    store_tile(own, OWN(a), own_a, left, false);
  }
  store_moved(own, position, OWN(a), own_a, left);
  for (left -= WIDTH; left >= 0; left -= WIDTH) {
    load_tile(own, OWN(a), own_a, left, false);
    barrier_line();
    store_moved(own, position, OWN(a), own_a, left);
  }

  failed = first_of_crew(failures, failed);
  if (HAND == 0 && failed < own_steps) report(MEMBER(status, PLACE), first + failed);
  for (int j = HAND; j < (pivoting && !IS_IDLE ? pivots.rows : 0); j += CREW) {
    MEMBER(pivots, PLACE)
    [at(pivots, j, 0)] = (u32)(first + (j < own_steps ? exchanged[SPOT(j)] : j));
  }
}
