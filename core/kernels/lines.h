// How the THREADS threads of a block share out lines that are each summed to one result: the
// columns of a reduction, or the rows of a product with a vector.
//
// 2^shift lanes share a line, and a block takes as many lines as it can serve, from any members.
// Neighbouring threads go `along` a line or across the lines, whichever follows memory. If there
// are too few lines to fill the device, or they are too long for a running sum, each is cut into
// `parts` of `depth` elements. The blocks from `second_pass` on are then a second launch, which
// adds the parts in a fixed order, and carries after each run of PARTS_A_RUN.
//
// Beside THREADS and ITEMS, three numbers are tuned: RESIDENT, the blocks that fit on a
// multiprocessor; `spread`, the blocks for each that count as filling it; and `run`, how many
// neighbouring threads keep to neighbouring elements.

#define PARTS_A_RUN 64

typedef struct {
  i64 shift, along;
} Lanes;

typedef struct {
  i64 in_member, all, parts, depth, second_pass;
  Lanes lanes[2];
} Lines;

typedef struct {
  // The line's index among all, its member, its index in that, and the part.
  i64 index, member, line, part;
  // The thread's place among its line's lanes, and the distance in the block between two of them.
  int lane, lanes, step;
  bool exists, adds_parts;
} Post;

FUNCTION Post post_of(const Lines lines, i64 block) {
  Post post;
  post.adds_parts = block >= lines.second_pass;
  const Lanes lanes = post.adds_parts ? lines.lanes[1] : lines.lanes[0];
  const int shift = (int)lanes.shift, rest = LOG_THREADS - shift;
  const i64 blocks = (lines.all + (1 << rest) - 1) >> rest;
  post.lanes = 1 << shift;
  post.lane = lanes.along ? THREAD & (post.lanes - 1) : THREAD >> rest;
  post.step = lanes.along ? 1 : 1 << rest;
  post.part = post.adds_parts || block < blocks ? 0 : block / blocks;
  block -= post.adds_parts ? lines.second_pass : post.part * blocks;
  const i64 index = (block << rest) + (lanes.along ? THREAD >> shift : THREAD & (post.step - 1));
  post.exists = index < lines.all;
  post.index = least(index, lines.all - 1);
  post.member = post.index < lines.in_member ? 0 : post.index / lines.in_member;
  post.line = post.index - post.member * lines.in_member;
  return post;
}

// Merges the `own` values of each line's lanes into that of lane 0. All threads must take part.
#define MERGE_LANES(values, own, merge, post)                                                      \
  for (int span = post.lanes / 2; span > 0; span /= 2) {                                           \
    if (post.lane >= span && post.lane < 2 * span) values[THREAD] = own;                           \
    barrier_local();                                                                               \
    if (post.lane < span) own = merge(own, values[THREAD + span * post.step]);                     \
  }
