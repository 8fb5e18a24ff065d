// ExpmStep: what the exponential of a large matrix does between its products. elementwise.h has the
// mapping and the tuned parameters. `work` is stored by columns, and so is walked as it is given.

#include "elementwise.h"
#include "taylor.h"

// The values of `step`, which `ExpmStage` defines.
#define PRESCALE 0
#define CHOOSE 1
#define COMBINE 2
#define KEEP 3

// The rows of `measures`, which `ExpmStep` defines.
#define NORMS 3
#define NEEDS_CUBE 7
#define NEEDS_SIXTH 8
#define SQUARINGS 9

KERNEL(THREADS)
void tessal_expm_step(GRID, const Walk walk, const i64 step, const i64 squared,
                      MATRIX(const scalar, a), MATRIX(scalar, work), MATRIX(real, measures)) {
  const Share share = share_of(walk, BLOCK);
  if (share.items <= 0) return;
  const i64 n = a.rows;
  GLOBAL const scalar *input = MEMBER(a, share.member);
  GLOBAL real *known = MEMBER(measures, share.member);
  const real sizes[3] = {known[0], known[1], known[2]};
  const int early_halvings = prescaling(sizes[0], n);

  Choice choice;
  if (step == CHOOSE) {
    const real norms[4] = {known[NORMS], known[NORMS + 1], known[NORMS + 2], known[NORMS + 3]};
    choice = choose(norms);
    known[NEEDS_CUBE] = choice.scheme > 0;
    known[NEEDS_SIXTH] = choice.scheme > 1;
    known[SQUARINGS] = early_halvings + choice.halvings;
    return;
  }
  const int squarings = (int)known[SQUARINGS];
  choice.scheme = (int)(known[NEEDS_CUBE] + known[NEEDS_SIXTH]);
  choice.halvings = squarings - early_halvings;

  const i64 next = at(work, 0, n);
  for (int t = 0; t < share.items; t++) {
    const i64 i = ROW(t), j = COL(t);
    GLOBAL scalar *element = MEMBER(work, share.member) + at(work, i, j);
    if (step == PRESCALE)
      *element = times_power_of_two(load(input, a, i, j), -early_halvings);
    else if (step == COMBINE)
      combine(element, next, i == j, choice);
    else if (squared <= squarings)
      *element = corrected(input, a, i, j, squarings - (int)squared, sizes, element[4 * next]);
  }
}
