// A block group: the blocks that work on one member together, in one launch.
//
// Where blocks cannot wait for each other (COOPERATIVE is 0), a group is one block, so a kernel is
// written once for both cases. Otherwise the blocks exchange words through mailboxes in global
// memory, SLOTS for each block, which start as zeros. A word carries the number of its round, so a
// reader needs no fence to know that it is fresh. Rounds use two sets of mailboxes in turn: no
// block can be two rounds ahead of another, since it reads from every block in each round.
//
// All threads of the group make each call, and all get the same bits.

#pragma once

#include "block.h"
#include "matrix.h"

typedef struct {
  i64 member;
  int block, size; // this block's number in the group, and the number of blocks
  u32 round;
  GLOBAL u64 *mail;
  GLOBAL u32 *stalled; // set by a wait that gives up
} BlockGroup;

// A kernel's last parameters, and the statement that declares the BlockGroup `name` from them.
#define BLOCK_GROUP_ARGUMENTS const i64 group_size, GLOBAL u64 *mailboxes, GLOBAL u32 *stalled
#define JOIN_BLOCK_GROUP(name)                                                                     \
  BlockGroup name;                                                                                 \
  name.size = COOPERATIVE ? (int)group_size : 1;                                                   \
  name.member = BLOCK / name.size;                                                                 \
  name.block = (int)(BLOCK - name.member * name.size);                                             \
  name.stalled = stalled;                                                                          \
  name.round = 1;                                                                                  \
  name.mail = mailboxes + (name.size > 1 ? name.member * name.size * 4 * SLOTS : 0)

// The scratch that follows the mailboxes of so many `members`, if a group has several blocks.
#define AFTER_MAILBOXES(group, members) (mailboxes + (members) * (group).size * 4 * SLOTS)

#if COOPERATIVE
// The mailbox that a block writes for a slot in this round. A mailbox is two words.
FUNCTION GLOBAL u64 *mailbox_of(const BlockGroup *group, int block, int slot) {
  return group->mail + 2 * ((group->round % 2 * group->size + block) * SLOTS + slot);
}

// Posts x in one of this block's slots, for this round.
FUNCTION void group_post(const BlockGroup *group, int slot, real x) {
  mailbox_post(mailbox_of(group, group->block, slot), word_of(x), group->round);
}

// The sum of what the blocks `first`, `first + step` and so on post in a slot this round.
FUNCTION real group_sum(const BlockGroup *group, int slot, int first, int step) {
  real sum = 0;
  for (int from = first; from < group->size; from += 4 * step) {
    GLOBAL u64 *boxes[4];
    real parts[4];
    UNROLL
    for (int e = 0; e < 4; e++)
      boxes[e] = mailbox_of(group, from + e * step < group->size ? from + e * step : from, slot);
    mailbox_collect(boxes, group->round, parts, group->stalled);
    UNROLL
    for (int e = 0; e < 4; e++) sum += from + e * step < group->size ? parts[e] : 0;
  }
  return sum;
}
#endif

// Replaces each thread's candidate with the group's first NaN, or else its first maximum. A thread
// that has no candidate gives a negative value. Like `group_barrier`, this also orders memory.
FUNCTION void group_largest(BlockGroup *group, LOCAL real *values, LOCAL i64 *positions,
                            real *value, i64 *position) {
  barrier_global();
  block_largest(values, positions, value, position);
#if COOPERATIVE
  if (group->size == 1) return;
  if (THREAD == 0) {
    fence_device();
    group_post(group, 0, *value);
    mailbox_post(mailbox_of(group, group->block, 1), *position, group->round);
  }
  *value = -1;
  for (int from = THREAD; from < group->size; from += THREADS) {
    GLOBAL u64 *boxes[2] = {mailbox_of(group, from, 0), mailbox_of(group, from, 1)};
    u64 words[2];
    if (!mailbox_collect(boxes, group->round, words, group->stalled)) continue;
    fence_device();
    real other;
    from_word(words[0], other);
    if (precedes(other, words[1], *value, *position)) *value = other, *position = words[1];
  }
  group->round++;
  block_largest(values, positions, value, position);
#endif
}

// Waits for the whole group. What any of its threads wrote to global memory before, all can read
// after.
FUNCTION void group_barrier(BlockGroup *group) {
  barrier_global();
#if COOPERATIVE
  if (group->size == 1) return;
  if (THREAD == 0) {
    fence_device();
    group_post(group, 0, 0);
  }
  if (THREAD < group->size) {
    group_sum(group, 0, THREAD, THREADS);
    fence_device();
  }
  group->round++;
  barrier_global();
#endif
}
