// Trsyl: A X +- X B = C for upper quasi-triangular A and B, or the square root of such a matrix.
// THREADS is tuned.
//
// X is cut into tiles, whose edges move down by a row where they would split a 2 x 2 block. A tile
// needs those below it and those to its left, so each launch solves one anti-diagonal of tiles. A
// thread block owns a tile. It first subtracts what the other tiles contribute, and then goes
// through its own anti-diagonals in the same way, with a thread for each pair of diagonal blocks.
// Scaling changes all of C, so with it a member is a single tile.

#include "block.h"
#include "quasi_triangular.h"

// The values of `safeguard`, which `Safeguard` defines.
#define PERTURB 0
#define SCALE 1
#define DROP_NOISE 2

// The most unknowns that a pair of diagonal blocks has.
#define UNKNOWNS (COMPLEX ? 1 : 4)
// The size up to which a few sums and an elimination cannot overflow.
#define LARGE (LARGEST_REAL / 64)

typedef struct {
  int order;
  number matrix[UNKNOWNS][UNKNOWNS];
  number x[UNKNOWNS]; // the right-hand side, and then the solution
  bool is_perturbed;
} BlockSystem;

FUNCTION real largest_of(const BlockSystem *system) {
  real largest = 0;
  for (int e = 0; e < system->order; e++) largest = max_or_nan(largest, largest_part(system->x[e]));
  return largest;
}

FUNCTION void exchange(number *x, number *y) {
  const number old = *x;
  *x = *y, *y = old;
}

// Solves with complete pivoting, and returns how often the right-hand side had to be halved to keep
// the solution within `most`. No pivot is left at `least` or below.
FUNCTION int solve_blocks(BlockSystem *system, real least, real most) {
  const int order = COMPLEX ? 1 : system->order;
  int columns[UNKNOWNS];
  real smallest = LARGEST_REAL;
#define M(i, j) system->matrix[i][j]
  for (int k = 0; k < order; k++) {
    int row = k, col = k;
    for (int j = k; j < order; j++)
      for (int i = k; i < order; i++)
        if (largest_part(M(i, j)) > largest_part(M(row, col))) row = i, col = j;
    for (int j = 0; j < order; j++) exchange(&M(k, j), &M(row, j));
    for (int i = 0; i < order; i++) exchange(&M(i, k), &M(i, col));
    exchange(&system->x[k], &system->x[row]);
    columns[k] = col;
    if (largest_part(M(k, k)) <= least || isnan(least)) {
      M(k, k) = make(least, 0);
      system->is_perturbed = !isnan(least);
    }
    smallest = largest_part(M(k, k)) < smallest ? largest_part(M(k, k)) : smallest;
    for (int i = k + 1; i < order; i++) {
      const number multiplier = quotient(M(i, k), M(k, k));
      for (int j = k + 1; j < order; j++) M(i, j) = mul_sub(multiplier, M(k, j), M(i, j));
      system->x[i] = mul_sub(multiplier, system->x[k], system->x[i]);
    }
  }
  // Back substitution after complete pivoting grows by at most 8.
  const real size = largest_of(system), allowed = most / 8 * smallest;
  const int halvings =
      allowed > 0 && size > allowed && isfinite(size) ? ilogb(size) - ilogb(allowed) + 1 : 0;
  for (int k = order - 1; k >= 0; k--) {
    number x = quotient(times_power_of_two(system->x[k], -halvings), M(k, k));
    for (int j = k + 1; j < order; j++) x = mul_sub(quotient(M(k, j), M(k, k)), system->x[j], x);
    system->x[k] = x;
  }
  for (int k = order - 1; k >= 0; k--) exchange(&system->x[k], &system->x[columns[k]]);
  return halvings;
}

// The sum of L(i, k) R(k, j) for k in from..to.
FUNCTION number row_times_column(GLOBAL const scalar *left, const Layout l, i64 i,
                                 GLOBAL const scalar *right, const Layout r, i64 j, i64 from,
                                 i64 to) {
  number sum = ZERO;
  for (i64 k = from; k < to; k++) sum = mul_add(load(left, l, i, k), load(right, r, k, j), sum);
  return sum;
}

// This thread's share of the largest part of a matrix, down to so many diagonals `below` the main.
FUNCTION real largest_share(GLOBAL const scalar *data, const Layout t, i64 below) {
  real largest = 0;
  for (i64 e = THREAD; e < t.rows * t.cols; e += THREADS) {
    const i64 i = e % t.rows, j = e / t.rows;
    if (i <= j + below) largest = max_or_nan(largest, largest_part(data[at(t, i, j)]));
  }
  return largest;
}

// C(i, j), less the terms of A X from the rows `from..to` of X, and those of X B from the columns
// `left..right`.
#define REMAINDER(i, j, from, to, left, right)                                                     \
  add(x[at(c, i, j)],                                                                              \
      negate(add(row_times_column(of_a, a, i, x, c, j, from, to),                                  \
                 times(sign, row_times_column(x, c, i, of_b, b, j, left, right)))))

KERNEL(THREADS)
void tessal_trsyl(GRID, const i64 members, const i64 tile, const i64 is_root,
                  const i64 is_difference, const i64 safeguard, const i64 has_sizes,
                  COEFFICIENT(noise), MATRIX(const scalar, a), MATRIX(const scalar, b),
                  MATRIX(scalar, c), MATRIX(const real, sizes), MATRIX(u32, status),
                  MATRIX(real, scale)) {
  SHARED real values[THREADS];

  const i64 tiles_down = div_ceil(c.rows, tile), tiles_across = div_ceil(c.cols, tile);
  const i64 tile_col = BLOCK % tiles_across, member = BLOCK / tiles_across % members;
  const i64 wave = BLOCK / tiles_across / members;
  const i64 tile_row = is_root ? tile_col - wave : tiles_down - 1 - wave + tile_col;
  GLOBAL const scalar *of_a = MEMBER(a, member), *of_b = MEMBER(b, member);
  GLOBAL scalar *x = MEMBER(c, member);
  const bool scales = safeguard == SCALE;
  const bool is_idle = tile_row < 0 || tile_row >= tiles_down ||
                       (scales && has_sizes && !has_overflowed(MEMBER(sizes, member)));
  const i64 top = is_idle ? 0 : boundary(of_a, a, tile_row * tile);
  const i64 bottom = is_idle ? 0 : boundary(of_a, a, (tile_row + 1) * tile);
  const i64 left = boundary(of_b, b, tile_col * tile);
  const i64 right = boundary(of_b, b, (tile_col + 1) * tile);
  const i64 height = bottom - top, width = right - left;
  const bool is_diagonal = is_root && wave == 0;
  const real sign = is_difference ? -1 : 1;

  // The largest parts of the coefficients and of C. Without scaling, each thread keeps its own.
  real largest[2] = {has_sizes ? *MEMBER(sizes, member) : 0, 0};
  if (scales && !is_idle) {
    largest[0] = max_or_nan(largest_share(of_a, a, !COMPLEX), largest_share(of_b, b, !COMPLEX));
    largest[1] = largest_share(x, c, c.rows);
  }
  const int sharing = scales ? THREADS : 1, rank = scales ? THREAD : 0;
  for (int q = 0; q < 2; q++)
    largest[q] = block_reduce(values, largest[q], false, rank, sharing, 1);
  const real unit = largest[0] > LARGE ? 0x1p-6f : 1;
  const real floor_of_pivots = unit * fmax(EPSILON * largest[0], SAFE_MIN) + 0 * largest[0];
  const real least = safeguard == DROP_NOISE ? -1 : floor_of_pivots;
  const real most = scales ? LARGE / (c.rows + c.cols) / fmax(largest[0], (real)1) : 0;
  const real noise_level = re_of(VALUE(noise, member)) * largest[0];
  int halvings = largest[1] > LARGE ? 6 : 0;
  barrier_global();

  for (i64 e = THREAD; e < (is_diagonal ? 0 : height * width); e += THREADS) {
    const i64 i = top + e % height, j = left + e / height;
    const number rest = REMAINDER(i, j, bottom, is_root ? left : c.rows, 0, is_root ? 0 : left);
    x[at(c, i, j)] = times_power_of_two(rest, -halvings);
  }
  barrier_global();

  // A pair of blocks is solved on the anti-diagonal of its top right element. The threads take a
  // long anti-diagonal in several turns.
  const i64 turns = div_ceil(min64(height, width), THREADS);
  for (i64 step = 0; step < (height + width - 1) * turns; step++) {
    const i64 level = step / turns;
    const i64 j = left + max64(0, level - height + 1) + step % turns * THREADS + THREAD;
    const i64 i = bottom - 1 - level + (j - left);
    const bool is_corner = i < bottom && j < right && !joins(of_a, a, i) && !joins(of_b, b, j + 1);
    const int rows = is_corner ? 1 + joins(of_a, a, i + 1) : 1;
    const i64 first = is_corner ? j - joins(of_b, b, j) : j;
    BlockSystem system;
    system.order = is_corner && (!is_root || i + rows <= first) ? rows * (int)(j + 1 - first) : 0;
    system.is_perturbed = false;
    for (int e = 0; e < system.order; e++) {
      const i64 row = i + e % rows, col = first + e / rows;
      system.x[e] = times(unit, REMAINDER(row, col, i + rows, is_diagonal ? first : bottom, left,
                                          is_diagonal ? left : first));
      for (int f = 0; f < system.order; f++) {
        const i64 k = i + f % rows, l = first + f / rows;
        system.matrix[e][f] = add(l == col ? times(unit, load(of_a, a, row, k)) : ZERO,
                                  k == row ? times(sign * unit, load(of_b, b, l, col)) : ZERO);
      }
    }
    const bool is_noise = safeguard == DROP_NOISE && largest_of(&system) <= noise_level * unit;
    const int mine = system.order > 0 ? solve_blocks(&system, least, most) : 0;
    const bool is_dropped = is_noise && !(largest_of(&system) <= sqrt(noise_level));
    if (system.is_perturbed) *MEMBER(status, member) = 1;

    barrier_global();
    const int more = (int)block_reduce(values, mine, false, rank, sharing, 1);
    for (i64 e = THREAD; e < (more > 0 ? height * width : 0); e += THREADS) {
      GLOBAL scalar *element = x + at(c, e % height, e / height);
      *element = times_power_of_two(*element, -more);
    }
    halvings = (int)min64(halvings + more, 1 << 20);
    barrier_global();
    for (int e = 0; e < system.order; e++) {
      x[at(c, i + e % rows, first + e / rows)] =
          is_dropped ? ZERO : times_power_of_two(system.x[e], mine - more);
    }
    barrier_global();
  }
  if (scales && THREAD == 0) *MEMBER(scale, member) = ldexp((real)1, -halvings);
}
