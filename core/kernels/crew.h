// A crew: the DOWN x ACROSS threads that hold a tile of one member in registers. A block has
// MEMBERS crews.
//
// A thread owns ROWS x COLS elements, cyclically, so that all stay busy as the matrix shrinks. The
// DOWN threads that share columns are a line, which never spans two warps. Where the dialect has
// warps, a line or a small crew waits only for itself. Elsewhere each wait is the block's, so all
// its threads make every call here.

#define CREW (DOWN * ACROSS)
#define THREADS (CREW * MEMBERS)
#define LINES (ACROSS * MEMBERS)
#define HEIGHT (DOWN * ROWS)
#define WIDTH (ACROSS * COLS)

#define SEAT (MEMBERS > 1 ? (int)((u32)THREAD / CREW) : 0)
#define HAND (int)((u32)THREAD % CREW)
#define LINE (int)((u32)THREAD / DOWN)
#define TI (int)((u32)THREAD % DOWN)
#define TJ (int)((u32)THREAD / DOWN % ACROSS)
#define ROW(r) ((r)*DOWN + TI)
#define COL(s) ((s)*ACROSS + TJ)

#ifdef WARP
#define barrier_line() barrier_warp()
#define barrier_crew() (CREW <= WARP ? barrier_warp() : barrier_global())
// Whether this thread must go through the work of line t.
#define WITH_LINE(t) (CREW <= WARP || (u32)HAND / WARP == (u32)(t)*DOWN / WARP)
#else
#define barrier_line() barrier_global()
#define barrier_crew() barrier_global()
#define WITH_LINE(t) true
#endif

// Local memory for so many columns of each crew, which are interleaved to avoid conflicts.
#define PITCH (HEIGHT * MEMBERS)
#define COLUMNS(type, name, count)                                                                 \
  SHARED type name##_room[(count)*PITCH];                                                          \
  LOCAL type *const name = name##_room + SEAT * DOWN
// The place of row i in such a column, and that of the thread's row r.
#define SPOT(i) ((int)((u32)(i) / DOWN * DOWN * MEMBERS + (u32)(i) % DOWN))
#define OWN_SPOT(r) ((r)*DOWN * MEMBERS + TI)

// Shares DEPTH such columns out among the lines.
#define EACH_STAGED(k)                                                                             \
  EACH(turn, (DEPTH + ACROSS - 1) / ACROSS)                                                        \
  for (int k = COL(turn), is_due = DEPTH % ACROSS == 0 || k < DEPTH; is_due; is_due = 0)

// Local memory for two rows of the tile in each crew, and the line's part of that for step j.
#define SPAN (COLS / 4 * 4 + 2 + COLS % 4 / 3 * 4)
#define TWO_ROWS(name) SHARED number name[2 * LINES * SPAN] ALIGNED(16)
#define ROW_OF(name, j) (name + ((j & 1) * LINES + LINE) * SPAN)

// The crews of a launch take `count` members.
#define CREW_ARGUMENTS const i64 count, MIXED_ARGUMENTS
#define PLACE least(BLOCK *MEMBERS + SEAT, count - 1)
#define IS_IDLE (MEMBERS > 1 && BLOCK * MEMBERS + SEAT >= count)

// Declares `own_name`, the layout of the crew's member of a matrix, which is empty for an idle
// crew.
#define OPEN(name) const Layout own_##name = fitted(LAYOUT_OF(name, PLACE), IS_IDLE)
#define OWN(name) (name##_data + own_##name.offset)
// A size up to which to loop. Crews that wait together must agree on it.
#define BOUND(name, size) ((int)(MEMBERS > 1 ? name.size : own_##name.size))

FUNCTION Layout fitted(Layout layout, bool is_idle) {
  layout.rows = is_idle ? 0 : (int)layout.rows, layout.cols = is_idle ? 0 : (int)layout.cols;
  return layout;
}

// Goes through the thread's elements of column j, whose rows are counted from `top`: those from
// `from` up to `to`, but none before its row `first`, a constant. `next` points to each.
#define EACH_STORED(type, statement)                                                               \
  GLOBAL type *next = data + at(a, top + first * DOWN + TI, j);                                    \
  i64 step = DOWN * a.row_stride;                                                                  \
  OPAQUE(step);                                                                                    \
  EACH(r, ROWS) {                                                                                  \
    if (r < first) continue;                                                                       \
    if (r * DOWN >= from - TI && r * DOWN < to - TI) statement;                                    \
    next += step;                                                                                  \
  }

// All others become zero.
FUNCTION void load_column(number x[ROWS], GLOBAL const scalar *data, const Layout a, int top, int j,
                          int from, int to, const int first) {
  EACH(r, ROWS) x[r] = ZERO;
  EACH_STORED(const scalar, x[r] = *next)
}

FUNCTION void store_column(const number x[ROWS], GLOBAL scalar *data, const Layout a, int top,
                           int j, int from, int to,
                           const int first){EACH_STORED(scalar, *next = x[r])}

// The tile from column `left` on, or if `lower` the triangle from element (left, left) on.
#define EACH_COLUMN(move)                                                                          \
  EACH(s, COLS) {                                                                                  \
    const int top = lower ? left : 0, to = left + COL(s) < (int)a.cols ? (int)a.rows - top : 0;    \
    move(own[s], data, a, top, left + COL(s), lower ? COL(s) : 0, to,                              \
         lower ? s * ACROSS / DOWN : 0);                                                           \
  }

FUNCTION void load_tile(number own[COLS][ROWS], GLOBAL const scalar *data, const Layout a, int left,
                        const bool lower){EACH_COLUMN(load_column)}

FUNCTION void store_tile(number own[COLS][ROWS], GLOBAL scalar *data, const Layout a, int left,
                         const bool lower){EACH_COLUMN(store_column)}

// Sums and maxima over a line, of which all its threads get the same bits. Without exchanges they
// go through `tallies`.
#ifdef EXCHANGE
#define TALLIES LOCAL number *const tallies = 0
#define EACH_EXCHANGE(mask) UNROLL for (int mask = 1; mask < DOWN; mask *= 2)

FUNCTION u32 line_max(LOCAL number *tallies, u32 x) {
#ifdef WARP_MAX
  if (DOWN == WARP) return WARP_MAX(x);
#endif
  EACH_EXCHANGE(mask) {
    const u32 other = FLOAT_BITS(EXCHANGE(FLOAT_FROM_BITS(x), mask));
    x = other > x ? other : x;
  }
  return x;
}

FUNCTION void line_sums(LOCAL number *tallies, number *x, const int from, const int to) {
  EACH_EXCHANGE(mask) EACH(s, to) {
    if (s >= from)
      x[s] =
          add(x[s], make(EXCHANGE(re_of(x[s]), mask), COMPLEX ? EXCHANGE(im_of(x[s]), mask) : 0));
  }
}
#else
#define TALLIES SHARED number tallies[THREADS * COLS]

FUNCTION u32 line_max(LOCAL number *tallies, u32 x) {
  LOCAL u32 *all = (LOCAL u32 *)tallies + LINE * DOWN;
  all[TI] = x;
  barrier_local();
  EACH(h, DOWN) x = all[h] > x ? all[h] : x;
  barrier_local();
  return x;
}

FUNCTION void line_sums(LOCAL number *tallies, number *x, const int from, const int to) {
  EACH(s, to) if (s >= from) tallies[s * THREADS + THREAD] = x[s];
  barrier_local();
  EACH(s, to) {
    if (s < from) continue;
    x[s] = ZERO;
    EACH(h, DOWN) x[s] = add(x[s], tallies[s * THREADS + LINE * DOWN + h]);
  }
  barrier_local();
}
#endif

FUNCTION number line_sum(LOCAL number *tallies, number x) {
  line_sums(tallies, &x, 0, 1);
  return x;
}

// The largest of the values of a crew's lines. `room` has one for each line, and serves one call.
FUNCTION u32 crew_max(LOCAL u32 *room, u32 x) {
  if (TI == 0) room[LINE] = x;
  barrier_crew();
  EACH(t, ACROSS) x = room[SEAT * ACROSS + t] > x ? room[SEAT * ACROSS + t] : x;
  return x;
}

// The same for the least of rows or columns.
FUNCTION int first_of_crew(LOCAL u32 *room, int x) { return (int)~crew_max(room, ~(u32)x); }
