// The share of a batch that a thread of an element-wise kernel owns: up to ITEMS elements, which it
// loads together before it stores any.
//
// 2^shift neighbouring threads take neighbouring rows of a strip, and a block takes as many strips
// as its THREADS allow, from any members. A strip is ITEMS columns wide, so that a transposed input
// still uses whole memory sectors; where there are fewer, it goes `down` one column instead.

typedef struct {
  i64 rows, cols, members, shift, down, strips_down, strips_across;
} Walk;

// Item t is (i + t di, j + t dj).
typedef struct {
  i64 member, i, j;
  int di, dj, items;
} Share;

FUNCTION Share share_of(const Walk walk, i64 block) {
  const int shift = (int)walk.shift, lanes = 1 << shift;
  const i64 strip = block * (THREADS >> shift) + (THREAD >> shift);
  const i64 line = strip / walk.strips_down, member = line / walk.strips_across;
  Share share;
  share.member = least(member, walk.members - 1);
  share.di = walk.down ? lanes : 0;
  share.dj = !walk.down;
  share.i = (strip - line * walk.strips_down) * (walk.down ? lanes * ITEMS : lanes) +
            (THREAD & (lanes - 1));
  share.j = (line - member * walk.strips_across) * (walk.down ? 1 : ITEMS);
  const i64 left = walk.down ? (walk.rows - share.i + lanes - 1) >> shift : walk.cols - share.j;
  share.items = member < walk.members && share.i < walk.rows ? (int)least(left, ITEMS) : 0;
  return share;
}

#define EACH_ITEM(t) UNROLL for (int t = 0; t < ITEMS; t++)
#define ROW(t) (share.i + (t)*share.di)
#define COL(t) (share.j + (t)*share.dj)

// Declares `name_first` and `name_step`, with which ITEM(name, t) finds item t of a general
// operand.
#define FOLLOW(type, name)                                                                         \
  GLOBAL type *const name##_first = MEMBER(name, share.member) + at(name, share.i, share.j);       \
  const i64 name##_step = at(name, share.di, share.dj)
#define ITEM(name, t) name##_first[(t)*name##_step]

// The places of the items of a matrix or a triangle, which may be packed, and a bit for each that
// is stored.
typedef struct {
  i64 first, step, growth;
  u32 stored;
} Path;

FUNCTION Path path_of(const Layout layout, const Share share) {
  Path path;
  path.first = place(layout, share.i, share.j);
  path.step = place(layout, ROW(1), COL(1)) - path.first;
  path.growth = layout.row_growth * share.di * share.di + layout.col_growth * share.dj;
  path.stored = (1u << share.items) - 1;
  if (!is_general(layout)) {
    // Each item's i - j differs from the last one's by `slope`. Far from the diagonal, only its
    // sign counts.
    const int unit = !!(layout.flags & UNIT), sign = layout.flags & LOWER ? 1 : -1;
    const int first = within(share.i - share.j, -ITEMS * THREADS - 1, ITEMS * THREADS + 1),
              slope = share.di - share.dj;
    EACH_ITEM(t) path.stored &= ~((u32)(sign * (first + t * slope) < unit) << t);
  }
  return path;
}

FUNCTION i64 along(const Path path, int t) {
  return path.first + t * path.step + t * (t - 1) / 2 * path.growth;
}

FUNCTION bool has(const Path path, int t) { return path.stored >> t & 1; }
