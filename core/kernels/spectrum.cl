// The steps of `ScaleAndSelect` in src/op, with a thread for each element of the output. `positions` is
// `out`, for the steps that have those. THREADS is tuned.

#define NORMALIZE 0
#define SELECT 1
#define ORDER 3
#define INTERCHANGE 4

// The scale of row i of a graded matrix, as in src/op/grading.rs.
FUNCTION real scale_of_row(GLOBAL const real *x, const Layout values, i64 i, real inverse) {
  const real largest = x[at(values, i, 1)];
  return fmax(fabs(x[at(values, i, 0)]), largest * inverse * largest);
}

// The place of a row among all, from the largest to the smallest. No scale is NaN, so all differ.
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

// How many values come before the first that is above a bound, or if they descend, that is not.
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
void tessal_spectrum(GRID, const i64 step, const i64 members, MATRIX(const real, values),
                     COEFFICIENT(one), COEFFICIENT(other), MATRIX(real, out),
                     MATRIX(u64, positions), MATRIX(u32, index)) {
  const i64 task = BLOCK * THREADS + THREAD, member = task / out.rows, i = task % out.rows;
  if (member >= members) return;
  GLOBAL const real *x = MEMBER(values, member);
  GLOBAL u32 *result = MEMBER(index, member);

  if (step == NORMALIZE) {
    const real size = *x;
    real power = 1;
    while (isfinite(size) && size >= 2 * power && power * SAFE_MIN < 1) power *= 2;
    while (size > 0 && size < power && power > SAFE_MIN) power /= 2;
    power = fmax(power / VALUE(one, member), SAFE_MIN);
    const real factor = isfinite(size) ? 1 / power : 0;
    const real inverse = isfinite(size) && size > 0 ? power : size - size;
    MEMBER(out, member)[at(out, i, 0)] = i == 0 ? factor : inverse;
    if (i == 0 && !isfinite(size) && *result == 0) *result = NOT_FINITE;
  } else if (step == SELECT) {
    const i64 first = partition(x, values, VALUE(one, member), false);
    MEMBER(positions, member)[at(positions, i, 0)] = least(first + i, values.rows - 1);
    if (i == 0) *result = (u32)(partition(x, values, VALUE(other, member), false) - first);
  } else if (step == ORDER) {
    MEMBER(positions, member)[at(positions, place_of_row(x, values, i), 0)] = i;
  } else if (step == INTERCHANGE) {
    i64 row = MEMBER(positions, member)[at(positions, i, 0)];
    while (row < i) row = MEMBER(positions, member)[at(positions, row, 0)];
    result[at(index, i, 0)] = (u32)row;
  } else {
    const real value = x[at(values, i, 0)], bound = fmax(VALUE(one, member) * *x, SAFE_MIN);
    MEMBER(out, member)[at(out, i, 0)] = value <= bound ? 0 : 1 / value;
    if (i == 0) *result = (u32)partition(x, values, bound, true);
  }
}
