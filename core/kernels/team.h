// A team: the blocks that work on one member together, in one launch. It follows block.h.
//
// Where blocks cannot wait for each other (TEAM is 0), a team is one block, so a kernel is written
// once for both. Otherwise they exchange words through mailboxes in global memory, SLOTS for each
// block, which start as zeros. A word carries the number of its round, so a reader needs no fence
// to know that it is fresh. Rounds use two sets of boxes in turn: no block can be two rounds ahead
// of another, since it reads from every block in each.
//
// All threads of the team make each call, and all get the same bits.

typedef struct {
  i64 member;
  int rank, size; // this block's number in the team, and how many there are
  u32 round;
  GLOBAL u64 *mail;
} Team;

// A kernel's last arguments, and the statement that declares `name` from them.
#define TEAM_ARGUMENTS const i64 team_size, GLOBAL u64 *team_mail
#define JOIN_TEAM(name)                                                                            \
  Team name;                                                                                       \
  name.size = TEAM ? (int)team_size : 1;                                                           \
  name.member = BLOCK / name.size;                                                                 \
  name.rank = (int)(BLOCK - name.member * name.size);                                              \
  name.round = 1;                                                                                  \
  name.mail = team_mail + (name.size > 1 ? name.member * name.size * 4 * SLOTS : 0)

#if TEAM
FUNCTION GLOBAL u64 *box_of(const Team *team, int rank, int slot) {
  return team->mail + 2 * ((team->round % 2 * team->size + rank) * SLOTS + slot);
}

FUNCTION void team_post(const Team *team, int slot, real x) {
  post(box_of(team, team->rank, slot), word_of(x), team->round);
}

// The sum of what the blocks `first`, `first + step` and so on post in a slot this round.
FUNCTION real team_collect(const Team *team, int slot, int first, int step) {
  real sum = 0;
  for (int from = first; from < team->size; from += 4 * step) {
    GLOBAL u64 *boxes[4];
    real parts[4];
    UNROLL for (int e = 0; e < 4; e++) boxes[e] =
        box_of(team, from + e * step < team->size ? from + e * step : from, slot);
    collect(boxes, team->round, parts);
    UNROLL for (int e = 0; e < 4; e++) sum += from + e * step < team->size ? parts[e] : 0;
  }
  return sum;
}
#endif

// The first NaN, or else the first maximum, among the candidates of all threads, and its position.
// A negative value marks no candidate. Like `team_meet`, it also orders memory.
FUNCTION void team_largest(Team *team, LOCAL real *values, LOCAL i64 *positions, real *value,
                           i64 *position) {
  barrier_global();
  find_largest(values, positions, value, position);
#if TEAM
  if (team->size == 1) return;
  if (THREAD == 0) {
    fence_device();
    team_post(team, 0, *value);
    post(box_of(team, team->rank, 1), *position, team->round);
  }
  *value = -1;
  for (int from = THREAD; from < team->size; from += THREADS) {
    GLOBAL u64 *boxes[2] = {box_of(team, from, 0), box_of(team, from, 1)};
    u64 words[2];
    collect(boxes, team->round, words);
    fence_device();
    real other;
    from_word(words[0], other);
    if (precedes(other, words[1], *value, *position)) *value = other, *position = words[1];
  }
  team->round++;
  find_largest(values, positions, value, position);
#endif
}

// Waits for the team. What any of its threads wrote to global memory before, all can read after.
FUNCTION void team_meet(Team *team) {
  barrier_global();
#if TEAM
  if (team->size == 1) return;
  if (THREAD == 0) {
    fence_device();
    team_post(team, 0, 0);
  }
  if (THREAD < team->size) {
    team_collect(team, 0, THREAD, THREADS);
    fence_device();
  }
  team->round++;
  barrier_global();
#endif
}
