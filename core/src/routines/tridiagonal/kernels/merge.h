// The merge of two nodes in divide and conquer, which LAPACK does in laed1 and lasd1.
// op/divide_and_conquer/node.rs defines it, and describes the fields of a Node.
//
// It has four phases, with a thread for each row: `sort_row`, `deflate`, `solve_row` and
// `finish_row`. A position counts the values of both nodes in ascending order, and a slot counts
// those that are not deflated.

#pragma once

#include "matrix.h"
#include "secular.h"

// The slots of deflated positions: one whose weight was negligible, and one whose weight was
// rotated into a later position.
#define SMALL 0xffffffffu
#define ROTATED 0xfffffffeu
#define RESOLUTION BY_PRECISION(0x1p-64f, 0x1p-512)
// The least pole, or gap between two, that counts.
#define FLOOR (SINGULAR ? BY_PRECISION(0x1p-32f, 0x1p-256) : RESOLUTION)

// Tearing the matrix after `row` subtracts a share of the off-diagonal element from the diagonal on
// each side, as `tear` defines it. Returns the share of the side above, or of the one below. The
// columns of x are the diagonal and the off-diagonal.
FUNCTION real torn_share(GLOBAL const real *x, const Layout a, i64 row, bool is_below) {
  if (row < 0 || row + 1 >= a.rows) return 0;
  const real above = fabs(x[at(a, row, 0)]), below = fabs(x[at(a, row + 1, 0)]);
  const real size = fabs(x[at(a, row, 1)]), larger = fmax(above, below);
  const real wanted = sqrt(larger / fmax(lesser(above, below), RESOLUTION));
  const real ratio = fmax(lesser(wanted, larger / fmax(size, RESOLUTION)), (real)1);
  return (above >= below) != is_below ? size * ratio : size / ratio;
}

typedef struct {
  GLOBAL real *values, *sorted, *z, *cosines, *sines;
  GLOBAL u32 *rows, *slots, *partners, *order, *kept;
  Equation equation;
  // The node's rows, the rows of its first part, and the zero singular values that join the two
  // parts.
  int len, upper, zeros;
} Node;

// Points a Node at the columns of `state` and `links`, which are given at the node's first row.
FUNCTION void open_node(Node *node, GLOBAL real *state, i64 state_step, GLOBAL u32 *links,
                        i64 links_step, int len, int upper) {
  node->values = state;
  node->sorted = state + state_step;
  node->z = state + 2 * state_step;
  node->cosines = state + 3 * state_step;
  node->sines = state + 4 * state_step;
  node->equation.poles = state + 5 * state_step;
  node->equation.weights = state + 6 * state_step;
  node->equation.anchors = state + 7 * state_step;
  node->equation.offsets = state + 8 * state_step;
  node->rows = links;
  node->slots = links + links_step;
  node->partners = links + 2 * links_step;
  node->order = links + 3 * links_step;
  node->kept = links + 4 * links_step;
  node->len = len;
  node->upper = upper;
  node->zeros = SINGULAR && len > upper ? 2 : 0;
}

// The position of values[index] in ascending order. Equal values keep their order.
FUNCTION int sorted_position(GLOBAL const real *values, int len, int index) {
  const real value = values[index];
  int rank = 0;
  for (int other = 0; other < len; other++)
    rank += values[other] < value || (values[other] == value && other < index);
  return rank;
}

// Phase 1: puts a row's value and its weight z at their sorted position. `joint` is the last row of
// the first part in the two diagonals x, and `vectors` points to the node's rows of the vectors.
FUNCTION void sort_row(const Node *node, int row, GLOBAL const real *x, const Layout a, i64 joint,
                       GLOBAL const real *vectors, const Layout layout) {
  const real value = node->values[row];
  int position = sorted_position(node->values, node->len, row);
  // The zeros that end the parts come before any others.
  if (SINGULAR && value == 0) {
    position += 1 + (node->zeros > 0 && row < node->upper);
    position = row == node->len - 1 ? 0 : row == node->upper - 1 ? 1 : position;
  }
  real z = 0;
  if (node->len > node->upper) {
    const bool is_lower = row >= node->upper;
    const real e = x[at(a, joint, 1)];
    const real root = SINGULAR ? 0 : sqrt(torn_share(x, a, joint, is_lower));
    const real factor = SINGULAR ? x[at(a, joint, is_lower)] : is_lower && e < 0 ? -root : root;
    z = factor * vectors[at(layout, node->upper - !is_lower, is_lower ? row - node->upper : row)];
  }
  const real size = fmax(fabs(value), FLOOR);
  const real negligible = EPSILON * (SINGULAR ? 2 * size : sqrt(size));
  node->z[position] = position < node->zeros || fabs(z) > negligible ? z : 0;
  node->sorted[position] = value;
  node->rows[position] = row;
  node->cosines[position] = 1;
  node->sines[position] = 0;
  node->slots[position] = node->partners[position] = SMALL;
}

// Phase 2: deflates as LAPACK's laed2 does, and gives the remaining positions their slots. One
// thread does this for the whole node.
FUNCTION void deflate(const Node *node) {
  int kept = 0, last = 0;
  real pole = 0, weight = 0;
  for (int done = 0; done < node->len; done += 2 * RUN) {
    real ds[2 * RUN], zs[2 * RUN];
    UNROLL_ON_GPU
    for (int e = 0; e < 2 * RUN; e++) {
      const int position = done + e < node->len ? done + e : done;
      ds[e] = node->sorted[position];
      zs[e] = node->z[position];
    }
    UNROLL_ON_GPU
    for (int e = 0; e < 2 * RUN; e++) {
      const int position = done + e;
      real d = ds[e], z = zs[e];
      if (position >= node->len || (z == 0 && position >= node->zeros)) continue;
      const real apart = d - pole, size = lesser(fabs(d), fabs(pole));
      const real largest = fmax(fabs(z), fabs(weight)), smallest = lesser(fabs(z), fabs(weight));
      const bool is_close = apart <= FLOOR || apart * smallest <= 2 * EPSILON * size * largest;
      if (kept > 0 && (position < node->zeros || (last >= node->zeros && is_close))) {
        const real x = largest == 0 ? 1 : z / largest, y = largest == 0 ? 0 : weight / largest;
        const real length = sqrt(x * x + y * y), s = y / length, moved = pole + s * s * apart;
        node->sorted[last] = SINGULAR ? fabs(moved) : moved;
        node->cosines[position] = x / length;
        node->sines[position] = s;
        node->slots[last] = ROTATED;
        node->partners[position] = last;
        d -= s * s * apart, z = largest * length, kept--;
      }
      pole = node->zeros > 0 && kept == 1 ? fmax(d, FLOOR) : d;
      node->equation.poles[kept] = pole;
      node->equation.weights[kept] = weight = z;
      node->slots[position] = kept++;
      last = position;
    }
  }
  if (node->zeros > 0 && kept > 1) *node->equation.weights = fmax(*node->equation.weights, FLOOR);
  *node->kept = kept;
}

// Phase 3: replaces the value at a position with its root, unless it is deflated.
FUNCTION void solve_row(Node *node, int position) {
  node->equation.len = *node->kept;
  const u32 slot = node->slots[position];
  if (slot < ROTATED) node->sorted[position] = find_root(&node->equation, slot);
}

// Phase 4: recomputes a slot's weight, and puts a position's new value in its final order.
FUNCTION void finish_row(Node *node, int row) {
  node->equation.len = *node->kept;
  if (row < node->equation.len && node->equation.len > 1)
    node->z[row] = exact_weight(&node->equation, row);
  const int rank = sorted_position(node->sorted, node->len, row);
  const int index = SINGULAR ? node->len - 1 - rank : rank;
  node->values[index] = node->sorted[row];
  node->order[index] = row;
}
