// The tables and the memory of sparse Cholesky, LDL and LU, as sparse/op/fronts.rs defines them.
// One of CHOLESKY, LDL and LU is defined as 1.

#pragma once

#include "matrix.h"

#define PANEL 32

#define MARK_SOURCE 0xffu
#define MARK_PERTURBED 0x100u
#define MARK_FAILED 0x200u

typedef struct {
  i64 lower, upper, block, rows, vector;
  int first, pivots, size, ld, block_ld, children, first_link, is_kept;
} Supernode;

typedef struct {
  i64 block, block_ld, vector;
} Link;

typedef struct {
  u32 item;
  unsigned short down, across;
} Task;

// The size of the batch and of its matrices, the strides between members, and the tasks to take.
typedef struct {
  i64 members, order, store_stride, marks_stride, first_task, tasks;
} Extent;

// The parameters of a `Fronts`, and pointers to what they hold.
#define FRONTS                                                                                     \
  const Extent extent, COLUMN(const i64, nodes), COLUMN(const i64, links),                         \
      COLUMN(const int, indices), COLUMN(const u32, tasks), COLUMN(scalar, store),                 \
      COLUMN(u32, marks)
#define NODE(index) ((GLOBAL const Supernode *)FIRST_OF(nodes))[index]
#define LINK(node, child) ((GLOBAL const Link *)FIRST_OF(links))[node.first_link + child]
#define TASK(index) ((GLOBAL const Task *)FIRST_OF(tasks))[extent.first_task + (index)]
#define STORE(member) (FIRST_OF(store) + (member)*extent.store_stride)
#define MARKS(member) (FIRST_OF(marks) + (member)*extent.marks_stride)
// For each row of a front, the row of a child's block that is added to it, or -1.
#define MAP(node, child)                                                                           \
  (FIRST_OF(indices) + node.rows + (node.size - node.pivots) + (i64)(child)*node.size)

FUNCTION int min32(int x, int y) { return x < y ? x : y; }

// A column of the inverse of D: its diagonal element, and the other one with its row, which is zero
// for a block of order one.
typedef struct {
  number off;
  real on;
  int partner;
} InverseColumn;

// Column j of the inverse of [diagonal conj(element); element other], or of its reverse.
FUNCTION InverseColumn inverse_of_pair(real diagonal, real other, number element, int partner) {
  const real determinant = diagonal * other - re_of(mul(element, conjugate(element)));
  InverseColumn column;
  column.on = other / determinant, column.off = times(-1 / determinant, element);
  column.partner = partner;
  return column;
}

// Column j of the inverse of a panel's D, whose diagonal starts at `diagonal`.
FUNCTION InverseColumn inverse_column(GLOBAL const scalar *diagonal, i64 order, int j) {
  const number under = diagonal[order + j], before = j > 0 ? diagonal[order + j - 1] : ZERO;
  const int partner = !equals(under, 0) ? j + 1 : !equals(before, 0) ? j - 1 : j;
  if (partner == j) return inverse_of_pair(re_of(diagonal[j]), 1, ZERO, j);
  return inverse_of_pair(re_of(diagonal[j]), re_of(diagonal[partner]),
                         partner > j ? under : conjugate(before), partner);
}

// x 2^power
FUNCTION number shifted(number x, int power) {
  return make(ldexp(re_of(x), power), COMPLEX ? ldexp(im_of(x), power) : 0);
}
