// FrontSubstitute: one PASS of a solve with sparse factors, for SIDES right-hand sides at a time.
//
// A team of 32 threads takes a task. In the forward pass that is 32 rows of a front, with a thread
// for each: it gathers what the children subtract, subtracts the earlier panels, and solves with
// its diagonal tile. In the backward pass it is a panel, with a thread for each column. No front of
// the launch has a panel of more than WIDTH pivots.
//
// With WAITS, one launch takes many levels. The work vectors start as a NaN that no result is, and
// a thread that needs a number polls until it is there. Blocks take their tasks in the order in
// which they start, so whatever one waits for is already running. Otherwise a launch takes one step
// of one level, in which each task gets one tile further, and keeps its sums in the work vector.

#include "float_bits.h"
#include "fronts.h"

#define FORWARD 0
#define BACKWARD 1
#define CLEAR 2

#define THREADS (PANEL * TEAMS)
#define PITCH (PANEL + 1)

typedef struct {
  i64 work, work_len, rows, counter, blocks, uses_upper, is_conjugated, is_scaled;
} Solve;

#if WAITS
#define barrier_team() barrier_warp()
#define barrier_global_of_team() barrier_warp()

FUNCTION real missing(void) {
  RealOrBits both;
  both.bits = ~(word)0;
  return both.value;
}

FUNCTION real await_real(GLOBAL const real *place, GLOBAL u32 *stalled) {
  RealOrBits both;
  for (u32 polls = 1;; polls++) {
    both.value = *(volatile const real *)place;
    if (both.bits != ~(word)0 || !keeps_waiting(polls, stalled)) return both.value;
    // Threads that are far from their turn must leave the cache to those whose turn it is.
    if (polls > 16) pause_briefly();
  }
}

FUNCTION number await(GLOBAL const scalar *place, GLOBAL u32 *stalled) {
  GLOBAL const real *parts = (GLOBAL const real *)place;
  return make(await_real(parts, stalled), COMPLEX ? await_real(parts + 1, stalled) : 0);
}

FUNCTION void publish(GLOBAL scalar *place, number x) {
  const real not_a_number = FLOAT_FROM_BITS(0x7fc00000);
  volatile real *parts = (volatile real *)place;
  parts[0] = isnan(re_of(x)) ? not_a_number : re_of(x);
  if (COMPLEX) parts[1] = isnan(im_of(x)) ? not_a_number : im_of(x);
}
#else
#define barrier_team() barrier_local()
#define barrier_global_of_team() barrier_global()
#define await(place, stalled) (*(place))
#define publish(place, x) (*(place) = (x))
#endif

// The x of thread j of the team, all of whose threads must call. `slots` has a number for each j.
FUNCTION number broadcast(LOCAL number *slots, number x, int j) {
#if WAITS
  return make(SHUFFLE_FROM(re_of(x), j), COMPLEX ? SHUFFLE_FROM(im_of(x), j) : 0);
#else
  if (THREAD == j) slots[j] = x;
  barrier_local();
  return slots[j];
#endif
}

// Loads the first `len` of WIDTH elements that lie `step` apart, and zeros for the rest.
FUNCTION void fetch(number *held, GLOBAL const scalar *first, i64 step, int len, bool conjugates) {
  EACH(c, WIDTH) held[c] = c < len ? first[c * step] : ZERO;
  EACH(c, WIDTH) held[c] = conjugate_if(COMPLEX && conjugates, held[c]);
}

// Subtracts the product of those elements with the `known` numbers of each side.
FUNCTION void subtract(number *sums, const number *held, LOCAL const number *known) {
  EACH(s, SIDES) {
    number other = ZERO;
    EACH(c, WIDTH / 2) {
      sums[s] = mul_sub(held[2 * c], known[s * PANEL + 2 * c], sums[s]);
      other = mul_sub(held[2 * c + 1], known[s * PANEL + 2 * c + 1], other);
    }
    sums[s] = add(sums[s], other);
  }
}

KERNEL(THREADS)
void tessal_front_substitute(GRID, FRONTS, const Solve solve, MATRIX(const real, exponents),
                             MATRIX(scalar, b), GLOBAL u32 *stalled) {
#if PASS == CLEAR
  const i64 len = solve.work_len * b.cols, member = BLOCK / solve.blocks;
  for (i64 index = BLOCK % solve.blocks * THREADS + THREAD; index < len;
       index += solve.blocks * THREADS)
    STORE(member)[solve.work + index] = make(missing(), missing());
  if (BLOCK == 0 && THREAD < COUNTERS) MARKS(0)[solve.counter + THREAD] = 0;
#else
  SHARED number triangles[TEAMS][WIDTH * PITCH], knowns[TEAMS][SIDES * PANEL];
  const int team = THREAD / PANEL, lane = THREAD % PANEL;
  LOCAL number *triangle = triangles[team], *known = knowns[team];
#if WAITS
  SHARED u32 ticket;
  if (THREAD == 0) ticket = take_ticket(MARKS(0) + solve.counter);
  barrier_local();
  const i64 slot = (i64)ticket * TEAMS + team;
  const int step = 0;
#else
  const i64 slot = BLOCK % solve.blocks;
  const int step = (int)(BLOCK / solve.blocks);
#endif
  const i64 groups = div_ceil(b.cols, SIDES), copies = groups * extent.members;
  if (slot >= extent.tasks * copies) return;
  const i64 member = slot % copies / groups, side = slot % groups * SIDES;
  const int sides = clamp_to_int(b.cols - side, 0, SIDES);
  const Task task = TASK(slot / copies);
  const Supernode node = NODE(task.item);
  const int tile = task.down, top = tile * PANEL, index = top + lane;
  const int panels = (node.pivots + PANEL - 1) / PANEL;
  const int width = node.is_kept ? 0 : clamp_to_int(node.pivots - top, 0, PANEL);
  const bool is_unit = LDL || (LU && !solve.uses_upper), conjugates = solve.is_conjugated;
  GLOBAL scalar *store = STORE(member), *work = store + solve.work + side * solve.work_len;
  GLOBAL scalar *y = work + node.vector, *x = work + solve.work_len - extent.order;
  GLOBAL const scalar *factor = store + (LU && solve.uses_upper ? node.upper : node.lower);
  GLOBAL const scalar *diagonal = store + node.first + top;
  GLOBAL scalar *given = MEMBER(b, member) + at(b, 0, side);

  // The tiles to subtract are those from `from` up to `to`.
#if PASS == FORWARD
  const int last_step = min32(tile, panels);
  const int from = WAITS || step == 0 ? 0 : step - 1, to = WAITS ? last_step : step;
  const bool starts = from == 0;
  if (!WAITS && (step > last_step || (step == 0 && last_step > 0))) return;
#else
  const int last_step = node.is_kept ? 0 : panels - 1 - tile;
  const int first_tile = tile == panels - 1 && width < PANEL ? tile : tile + 1;
  const int from = WAITS || last_step == 0 ? first_tile : panels - step;
  const int to = node.is_kept ? from : step == 0 ? (node.size + PANEL - 1) / PANEL : from + 1;
  const bool starts = step == 0;
  if (step > last_step) return;
#endif
  const bool ends = WAITS || step == last_step;

  // What the end needs is loaded before any wait.
  const bool is_pivot = index < node.pivots;
  int source = lane;
  number inverse = ONE, held[WIDTH], sums[SIDES];
  if (ends && lane < width && is_unit) source = MARKS(member)[node.first + index] & MARK_SOURCE;
  if (ends && lane < width && !is_unit)
    inverse = quotient(ONE, conjugate_if(conjugates, diagonal[lane]));
  const int position = node.first + top + (PASS == FORWARD ? lane : source);
  const int row = is_pivot ? FIRST_OF(indices)[solve.rows + position] : 0;
  const int power = is_pivot && solve.is_scaled ? (int)MEMBER(exponents, member)[row] : 0;
  fetch(held, factor + index + (i64)top * node.ld, node.ld,
        ends && index < node.size ? min32(width, lane) : 0, conjugates);
  EACH(c, WIDTH) triangle[c * PITCH + lane] = held[c];

#if PASS == FORWARD
  const bool has_row = index < node.size;
  EACH(s, SIDES) {
    sums[s] = ZERO;
    if (s < sides && starts && is_pivot) sums[s] = shifted(given[at(b, row, s)], power);
    if (s < sides && !starts && has_row) sums[s] = y[index + s * solve.work_len];
  }
  for (int child = 0; child < (starts && has_row ? node.children : 0); child++) {
    const int of_child = MAP(node, child)[index];
    GLOBAL const scalar *term = work + LINK(node, child).vector + of_child;
    EACH(s, SIDES)
      if (of_child >= 0 && s < sides)
        sums[s] = add(sums[s], await(term + s * solve.work_len, stalled));
  }
  for (int k = from; k < to; k++) {
    const int len = min32(PANEL, node.pivots - k * PANEL);
    fetch(held, factor + index + (i64)k * PANEL * node.ld, node.ld, has_row ? len : 0, conjugates);
    barrier_team();
    EACH(s, SIDES)
      known[s * PANEL + lane] = lane < len && s < sides
                                    ? await(y + k * PANEL + lane + s * solve.work_len, stalled)
                                    : ZERO;
    barrier_team();
    subtract(sums, held, known);
  }
  barrier_team();
  EACH(s, SIDES) known[s * PANEL + lane] = sums[s];
  barrier_team();
  EACH(s, SIDES) sums[s] = known[s * PANEL + source];
  barrier_team();
#pragma unroll 4
  for (int j = 0; j < (ends ? width : 0); j++) {
    const number element = triangle[j * PITCH + lane];
    for (int s = 0; s < SIDES; s++) {
      const number unknown = broadcast(known + s * PANEL, mul(sums[s], inverse), j);
      if (lane > j) sums[s] = mul_sub(element, unknown, sums[s]);
    }
  }
  EACH(s, SIDES)
    if (s < sides && has_row) publish(y + index + s * solve.work_len, mul(sums[s], inverse));
#else
  EACH(s, SIDES) sums[s] = s < sides && lane < width ? y[index + s * solve.work_len] : ZERO;
#if LDL
  if (starts && lane < width) {
    const InverseColumn column = inverse_column(diagonal, extent.order, lane);
    EACH(s, SIDES) {
      sums[s] = times(column.on, sums[s]);
      if (s < sides && column.partner != lane)
        sums[s] = mul_add(conjugate_if(conjugates, column.off),
                          y[top + column.partner + s * solve.work_len], sums[s]);
    }
  }
#endif
  for (int k = to - 1; k >= from; k--) {
    const int first = k == tile ? top + width : k * PANEL;
    const int len = min32((k + 1) * PANEL, node.size) - first, other = first + lane;
    GLOBAL const scalar *column = factor + first + (i64)index * node.ld;
    const int its_position = lane >= len ? 0
                             : other < node.pivots
                                 ? node.first + other
                                 : FIRST_OF(indices)[node.rows + other - node.pivots];
    fetch(held, column, 1, lane < width ? len : 0, conjugates);
    barrier_team();
    EACH(s, SIDES)
      known[s * PANEL + lane] =
          lane < len && s < sides ? await(x + its_position + s * solve.work_len, stalled) : ZERO;
    barrier_team();
    subtract(sums, held, known);
    for (int part = WIDTH; part < (WIDTH < PANEL ? len : 0); part += WIDTH) {
      fetch(held, column + part, 1, lane < width ? len - part : 0, conjugates);
      subtract(sums, held, known + part);
    }
  }
  barrier_global_of_team();
#pragma unroll 4
  for (int j = (ends ? width : 0) - 1; j >= 0; j--) {
    const number element = triangle[lane % WIDTH * PITCH + j];
    for (int s = 0; s < SIDES; s++) {
      const number unknown = broadcast(known + s * PANEL, mul(sums[s], inverse), j);
      if (lane < j) sums[s] = mul_sub(element, unknown, sums[s]);
    }
  }
  EACH(s, SIDES) {
    const number result = mul(sums[s], inverse);
    if (s < sides && is_pivot && !ends) y[index + s * solve.work_len] = result;
    if (s < sides && is_pivot && ends) {
      publish(x + position + s * solve.work_len, result);
      given[at(b, row, s)] = shifted(result, power);
    }
  }
#endif
#endif
}
