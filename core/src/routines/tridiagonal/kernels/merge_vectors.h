// The columns of a merge's factor, which is the matrix of eigenvectors or singular vectors in the
// basis of the two nodes' vectors. `Node::column` in op/divide_and_conquer/node.rs defines them. A
// column is cut into `parts`, and a thread takes one part.

#pragma once

#include "merge.h"

typedef struct {
  // The position of the column's value.
  u32 position;
  // A dense column is the vector of one root among several. Any other starts as a unit vector.
  bool is_dense, is_left;
  real anchor, offset, factor;
} Column;

FUNCTION void open_column(Column *column, const Node *node, int index, bool is_left) {
  column->position = index < node->len ? node->order[index] : ROTATED;
  const u32 root = index < node->len ? node->slots[column->position] : SMALL;
  column->is_dense = (root < ROTATED) && (*node->kept > 1);
  column->is_left = is_left;
  column->anchor = column->offset = column->factor = 0;
  if (column->is_dense) {
    column->anchor = node->equation.anchors[root];
    column->offset = node->equation.offsets[root];
    // This keeps the squares in range.
    column->factor = is_left ? column->offset / node->sorted[column->position] : column->offset;
  }
}

// An element of a dense column, before it is normalised.
FUNCTION real element_of(const Column *column, const Node *node, int slot) {
  const real pole = node->equation.poles[slot], weight = node->z[slot];
  const real ratio = column->factor * INVERSE(gap(pole, column->anchor) - column->offset);
  if (!column->is_left) return ratio * weight;
  return slot == 0 ? -column->factor : ratio * (weight * pole);
}

// The sum of the squares of one part of a dense column, before it is normalised.
FUNCTION real squares_of(const Column *column, const Node *node, int part, int parts) {
  const int kept = column->is_dense ? *node->kept : 0;
  real squares = 0;
  for (int done = part * RUN; done < kept; done += parts * RUN) {
    EACH_IN_RUN(e) {
      const real x = element_of(column, node, done + e < kept ? done + e : done);
      squares += done + e < kept ? x * x : 0;
    }
  }
  return squares;
}

// Writes one part of a column, given the `squares` of the whole. The rows of `to` are `step` apart.
FUNCTION void write_part(const Column *column, const Node *node, int part, int parts, real squares,
                         GLOBAL real *to, i64 step) {
  const int first = (int)((i64)node->len * part / parts);
  const int end = (int)((i64)node->len * (part + 1) / parts);
  // The rotations of the deflation are undone from the last, and each leaves an element for its
  // partner. So this starts at the position into which the part's last weight was rotated.
  int next = end;
  while (next > first && next < node->len && node->slots[next - 1] >= ROTATED) next++;
  const real scale = column->is_dense ? 1 / sqrt(squares) : 0;
  for (real carried = 0; next > first; next -= RUN) {
    u32 rows[RUN], slots[RUN], partners[RUN];
    real xs[RUN], cosines[RUN], sines[RUN];
    EACH_IN_RUN(e) {
      const int from = next > e ? next - 1 - e : 0;
      const bool stays = column->is_left && from < node->zeros;
      rows[e] = node->rows[from], slots[e] = node->slots[from];
      partners[e] = node->partners[from];
      cosines[e] = stays ? 1 : node->cosines[from];
      sines[e] = stays ? 0 : node->sines[from];
      xs[e] = (u32)from == column->position;
    }
    if (column->is_dense) {
      EACH_IN_RUN(e) {
        const real x = element_of(column, node, slots[e] < ROTATED ? slots[e] : 0);
        xs[e] = slots[e] < ROTATED ? scale * x : 0;
      }
    }
    EACH_IN_RUN(e) {
      const real x = slots[e] == ROTATED ? carried : xs[e], unit = partners[e] == column->position;
      if (next - e > first && next - e <= end)
        to[rows[e] * step] = cosines[e] * x - sines[e] * unit;
      carried = slots[e] == SMALL ? carried : sines[e] * x + cosines[e] * unit;
    }
  }
}
