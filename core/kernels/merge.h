// The merge of two nodes, as src/op/conquer/node.rs defines it and names its columns. A thread
// takes a row in each of four phases, and then a column of the factor.

#define SMALL 0xffffffffu
#define ROTATED 0xfffffffeu
#define TOLERANCE (2 * EPSILON)

typedef struct {
  GLOBAL real *values, *sorted, *z, *cosines, *sines;
  GLOBAL u32 *rows, *slots, *partners, *order, *kept;
  Equation equation;
  // Its rows, those of its first part, and the zeros that join the two.
  int len, upper, zeros;
} Node;

// `state` and `links` are at the node's first row.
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

// How many values come before one. Of equal values, the earlier does.
FUNCTION int rank_of(GLOBAL const real *values, int len, int index) {
  const real own = values[index];
  int rank = 0;
  for (int other = 0; other < len; other++)
    rank += values[other] < own || (values[other] == own && other < index);
  return rank;
}

// `joint` is the row of the two diagonals that ends the first part, and `vectors` the node's rows.
FUNCTION void sort_row(const Node *node, int row, GLOBAL const real *joint, i64 joint_step,
                       GLOBAL const real *vectors, const Layout layout) {
  const real value = node->values[row];
  int position = rank_of(node->values, node->len, row);
  // The zeros that end the parts come before any others.
  if (SINGULAR && value == 0) {
    position += 1 + (node->zeros > 0 && row < node->upper);
    position = row == node->len - 1 ? 0 : row == node->upper - 1 ? 1 : position;
  }
  real z = 0, norm = 1;
  if (node->len > node->upper) {
    const bool is_lower = row >= node->upper;
    const real e = joint[joint_step], root = sqrt(fabs(e));
    const real factor = SINGULAR ? (is_lower ? e : *joint) : is_lower && e < 0 ? -root : root;
    z = factor * vectors[at(layout, node->upper - !is_lower, is_lower ? row - node->upper : row)];
    norm = SINGULAR ? 1 : 2 * root;
  }
  node->z[position] = position < node->zeros || fabs(z) * norm > TOLERANCE ? z : 0;
  node->sorted[position] = value;
  node->rows[position] = row;
  node->cosines[position] = 1;
  node->sines[position] = 0;
  node->slots[position] = node->partners[position] = SMALL;
}

// One thread goes through the node.
FUNCTION void deflate(const Node *node) {
  int kept = 0, last = 0;
  real pole = 0, weight = 0;
  for (int done = 0; done < node->len; done += 2 * RUN) {
    real ds[2 * RUN], zs[2 * RUN];
    UNROLL_ON_GPU for (int e = 0; e < 2 * RUN; e++) {
      const int position = done + e < node->len ? done + e : done;
      ds[e] = node->sorted[position];
      zs[e] = node->z[position];
    }
    UNROLL_ON_GPU for (int e = 0; e < 2 * RUN; e++) {
      const int position = done + e;
      real d = ds[e], z = zs[e];
      if (position >= node->len || (z == 0 && position >= node->zeros)) continue;
      const real apart = d - pole;
      const bool is_close = fabs(apart * z * weight) <= TOLERANCE * (z * z + weight * weight);
      if (kept > 0 && (position < node->zeros || (last >= node->zeros && is_close))) {
        const real largest = fmax(fabs(z), fabs(weight));
        const real x = largest == 0 ? 1 : z / largest, y = largest == 0 ? 0 : weight / largest;
        const real length = sqrt(x * x + y * y), s = y / length, moved = pole + s * s * apart;
        node->sorted[last] = SINGULAR ? fabs(moved) : moved;
        node->cosines[position] = x / length;
        node->sines[position] = s;
        node->slots[last] = ROTATED;
        node->partners[position] = last;
        d -= s * s * apart, z = largest * length, kept--;
      }
      pole = node->zeros > 0 && kept == 1 ? fmax(d, TOLERANCE) : d;
      node->equation.poles[kept] = pole;
      node->equation.weights[kept] = weight = z;
      node->slots[position] = kept++;
      last = position;
    }
  }
  if (node->zeros > 0 && kept > 1)
    *node->equation.weights = fmax(*node->equation.weights, TOLERANCE);
  *node->kept = kept;
}

FUNCTION void solve_row(Node *node, int position) {
  node->equation.len = *node->kept;
  const u32 slot = node->slots[position];
  if (slot < ROTATED) node->sorted[position] = find_root(&node->equation, slot);
}

FUNCTION void finish_row(Node *node, int row) {
  node->equation.len = *node->kept;
  if (row < node->equation.len && node->equation.len > 1)
    node->z[row] = exact_weight(&node->equation, row);
  const int rank = rank_of(node->sorted, node->len, row);
  const int index = SINGULAR ? node->len - 1 - rank : rank;
  node->values[index] = node->sorted[row];
  node->order[index] = row;
}

// An element of the vector of a root, but for a factor that keeps the squares in range.
FUNCTION real element_of(const Node *node, int slot, real anchor, real offset, real factor,
                         bool is_left) {
  const real pole = node->equation.poles[slot], weight = node->z[slot];
  const real x = factor * INVERSE(gap(pole, anchor) - offset) * (is_left ? weight * pole : weight);
  return is_left && slot == 0 ? -factor : x;
}

// Writes a column of the factor, whose rows are `step` apart.
FUNCTION void write_column(const Node *node, int index, bool is_left, GLOBAL real *to, i64 step) {
  const u32 own = index < node->len ? node->order[index] : ROTATED;
  const u32 root = index < node->len ? node->slots[own] : SMALL;
  const int kept = *node->kept;
  const bool is_dense = root < ROTATED && kept > 1;
  real anchor = 0, offset = 0, factor = 0, scale = 0;
  if (is_dense) {
    anchor = node->equation.anchors[root], offset = node->equation.offsets[root];
    factor = is_left ? offset / node->sorted[own] : offset;
    real squares = 0;
    for (int done = 0; done < kept; done += RUN) {
      EACH_IN_RUN(e) {
        const real x = element_of(node, least(done + e, kept - 1), anchor, offset, factor, is_left);
        squares += done + e < kept ? x * x : 0;
      }
    }
    scale = 1 / sqrt(squares);
  }
  // The rotations are undone from the last, and each leaves an element for its partner.
  real carried = 0;
  for (int end = node->len; end > 0; end -= RUN) {
    u32 rows[RUN], slots[RUN], partners[RUN];
    real xs[RUN], cosines[RUN], sines[RUN];
    EACH_IN_RUN(e) {
      const int position = end > e ? end - 1 - e : 0;
      const bool stays = is_left && position < node->zeros;
      rows[e] = node->rows[position], slots[e] = node->slots[position];
      partners[e] = node->partners[position];
      cosines[e] = stays ? 1 : node->cosines[position],
      sines[e] = stays ? 0 : node->sines[position];
      xs[e] = (u32)position == own;
    }
    if (is_dense) {
      EACH_IN_RUN(e) {
        const real x =
            element_of(node, slots[e] < ROTATED ? slots[e] : 0, anchor, offset, factor, is_left);
        xs[e] = slots[e] < ROTATED ? scale * x : 0;
      }
    }
    EACH_IN_RUN(e) {
      const real x = slots[e] == ROTATED ? carried : xs[e], unit = partners[e] == own;
      if (end > e) to[rows[e] * step] = cosines[e] * x - sines[e] * unit;
      carried = slots[e] == SMALL ? carried : sines[e] * x + cosines[e] * unit;
    }
  }
}
