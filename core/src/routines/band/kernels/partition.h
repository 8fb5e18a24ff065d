// What the kernels of a partitioned band system share. A task is one partition of one member, with
// some of its right-hand sides.
//
// With BY_THREAD the blocks of the matrix have order 2, and a thread takes a task in its registers.
// Neighbouring threads take neighbouring partitions. Otherwise a block takes a task in local
// memory.

#pragma once

#include "matrix.h"

// The fields of `Partitions` in op/partition_reduce.rs, its `block_rows` and `count`, and the tasks
// of the launch.
typedef struct {
  i64 order, below, width, span, length, block_rows, count, tasks;
} Level;

// K is the order of the blocks. SHARE deals a loop out among the threads of a task, and REPEAT has
// each of them run all of it.
#if BY_THREAD
#define K 2
#define TASK (BLOCK * THREADS + THREAD)
#define IS_FIRST_OF_TASK true
#define barrier_task()
#define REPEAT(index, from, to)                                                                    \
  UNROLL_ON_GPU                                                                                    \
  for (int index = (from); index < (to); index++)
#define SHARE REPEAT
#else
#define K ((int)level.width)
#define TASK BLOCK
#define IS_FIRST_OF_TASK (THREAD == 0)
#define barrier_task() barrier_local()
#define REPEAT(index, from, to) for (int index = (from); index < (to); index++)
#define SHARE(index, from, to) for (int index = (from) + THREAD; index < (to); index += THREADS)
#endif

// The blocks of unknowns that a partition eliminates.
FUNCTION int steps_of(const Level level, i64 partition) {
  return (int)min64(level.length, level.block_rows - partition * level.length) - (level.count > 1);
}

// The first of the rows that a step eliminates.
FUNCTION i64 eliminated_row(const Level level, i64 partition, int step) {
  return (step * level.count + partition) * K;
}
