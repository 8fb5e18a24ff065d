// ScaleAndSelect: small steps on a column of real `values`, which keep an eigensolver's decisions
// on the device. A thread owns one element of the output, and THREADS is tuned.
//
// `out` and `positions` are one operand, whose type depends on the step.

#include "matrix.h"

// The values of `step`, which `ScaleAndSelectStep` defines. The remaining one, 2, inverts.
#define NORMALIZE 0
#define SELECT 1
#define ORDER 3
#define INTERCHANGE 4

// The scale of row i of a graded matrix, as routines/reduction/op/grading.rs defines it.
FUNCTION real scale_of_row(GLOBAL const real *x, const Layout values, i64 i, real inverse) {
  const real largest = x[at(values, i, 1)];
  return fmax(fabs(x[at(values, i, 0)]), largest * inverse * largest);
}

// The position of a row when all are sorted by descending scale, or the row itself if the matrix is
// not graded. No scale is NaN, so all positions differ.
FUNCTION i64 place_of_row(GLOBAL const real *x, const Layout values, i64 row) {
  real highest = SAFE_MIN;
  for (i64 i = 0; i < values.rows; i++) highest = fmax(highest, x[at(values, i, 1)]);
  const real inverse = 1 / highest, scale = scale_of_row(x, values, row, inverse);
  i64 before = 0;
  bool is_graded = false;
  for (i64 i = 0; i < values.rows; i++) {
    const real other = scale_of_row(x, values, i, inverse);
    before += other > scale || (other == scale && i < row);
    is_graded |= other < highest / 64;
  }
  return is_graded ? before : row;
}

// The number of ascending values that are at most `bound`, or if they `descend`, that are above it.
FUNCTION i64 partition(GLOBAL const real *x, const Layout values, real bound, bool descend) {
  i64 low = 0, high = values.rows;
  while (low < high) {
    const i64 probe = (low + high) / 2;
    const real value = x[at(values, probe, 0)];
    if (descend ? value > bound : value <= bound)
      low = probe + 1;
    else
      high = probe;
  }
  return low;
}

KERNEL(THREADS)
void tessal_scale_and_select(GRID, const i64 step, const i64 members, MATRIX(const real, values),
                             COEFFICIENT(first_number), COEFFICIENT(second_number),
                             MATRIX(real, out), MATRIX(u64, positions), MATRIX(u32, index)) {
  const i64 task = BLOCK * THREADS + THREAD, member = task / out.rows, i = task % out.rows;
  if (member >= members) return;
  GLOBAL const real *x = MEMBER(values, member);
  GLOBAL u32 *result = MEMBER(index, member);

  if (step == NORMALIZE) {
    const real size = *x;
    real power = 1;
    while (isfinite(size) && size >= 2 * power && power * SAFE_MIN < 1) power *= 2;
    while (size > 0 && size < power && power > SAFE_MIN) power /= 2;
    power = fmax(power / VALUE(first_number, member), SAFE_MIN);
    const real factor = isfinite(size) ? 1 / power : 0;
    const real inverse = isfinite(size) && size > 0 ? power : size - size;
    MEMBER(out, member)[at(out, i, 0)] = i == 0 ? factor : inverse;
    if (i == 0 && !isfinite(size) && *result == 0) *result = NOT_FINITE;
  } else if (step == SELECT) {
    const i64 first = partition(x, values, VALUE(first_number, member), false);
    MEMBER(positions, member)[at(positions, i, 0)] = min64(first + i, values.rows - 1);
    if (i == 0) *result = (u32)(partition(x, values, VALUE(second_number, member), false) - first);
  } else if (step == ORDER) {
    MEMBER(positions, member)[at(positions, place_of_row(x, values, i), 0)] = i;
  } else if (step == INTERCHANGE) {
    i64 row = MEMBER(positions, member)[at(positions, i, 0)];
    while (row < i) row = MEMBER(positions, member)[at(positions, row, 0)];
    result[at(index, i, 0)] = (u32)row;
  } else {
    const real value = x[at(values, i, 0)];
    const real bound = fmax(VALUE(first_number, member) * *x, SAFE_MIN);
    MEMBER(out, member)[at(out, i, 0)] = value <= bound ? 0 : 1 / value;
    if (i == 0) *result = (u32)partition(x, values, bound, true);
  }
}
