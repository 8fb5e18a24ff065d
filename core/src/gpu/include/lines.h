// The mapping of kernels that sum each line of a matrix to one result. A line is a column in a
// reduction, and a row in a product with a vector.
//
// 2^shift threads share a line, and a block takes as many lines as it can serve, from any members.
// Neighbouring threads go `along` a line or across the lines, whichever follows memory.
//
// If there are too few lines to fill the device, or they are too long for a running sum, each is
// cut into `parts` of `depth` elements. The blocks from `second_pass` on are then a second launch,
// which adds the parts in a fixed order, and carries its rounding error after every PARTS_PER_CARRY
// of them.
//
// THREADS, ITEMS and RESIDENT are tuned, and so are two parameters of gpu/mapping/lines.rs.

#pragma once

#include "matrix.h"

#define PARTS_PER_CARRY 64

// A line has 2^shift threads, and neighbouring threads go `along` it or across the lines.
typedef struct {
  i64 shift, along;
} LineThreads;

// The lines of one member and of all, how they are cut, and their threads in each of the two
// passes.
typedef struct {
  i64 in_member, all, parts, depth, second_pass;
  LineThreads threads[2];
} Lines;

// What one thread works on.
typedef struct {
  // The line's index among all lines, its member, its index in that member, and the part of it.
  i64 index, member, line, part;
  // This thread's index among the line's threads, their number, and their distance in the block.
  int thread, threads, step;
  // Whether the thread has a line at all, and whether it is in the second pass.
  bool exists, adds_parts;
} Role;

FUNCTION Role role_of(const Lines lines, i64 block) {
  Role role;
  role.adds_parts = block >= lines.second_pass;
  const LineThreads threads = role.adds_parts ? lines.threads[1] : lines.threads[0];
  const int shift = (int)threads.shift, log_lines = LOG_THREADS - shift;
  const i64 blocks = (lines.all + (1 << log_lines) - 1) >> log_lines;
  role.threads = 1 << shift;
  role.thread = threads.along ? THREAD & (role.threads - 1) : THREAD >> log_lines;
  role.step = threads.along ? 1 : 1 << log_lines;
  role.part = role.adds_parts || block < blocks ? 0 : block / blocks;
  block -= role.adds_parts ? lines.second_pass : role.part * blocks;
  const i64 index =
      (block << log_lines) + (threads.along ? THREAD >> shift : THREAD & (role.step - 1));
  role.exists = index < lines.all;
  role.index = min64(index, lines.all - 1);
  role.member = role.index < lines.in_member ? 0 : role.index / lines.in_member;
  role.line = role.index - role.member * lines.in_member;
  return role;
}

// Combines the variable `value` of each line's threads with `merge`, and leaves the result in the
// line's thread 0. `values` is local memory with an element for each thread. All threads of the
// block must take part.
#define REDUCE_LINE(values, value, merge, role)                                                    \
  for (int span = role.threads / 2; span > 0; span /= 2) {                                         \
    if (role.thread >= span && role.thread < 2 * span) values[THREAD] = value;                     \
    barrier_local();                                                                               \
    if (role.thread < span) value = merge(value, values[THREAD + span * role.step]);               \
  }
