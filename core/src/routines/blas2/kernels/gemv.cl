// Gemv: y = alpha A x + beta y, for any structure and storage. The rows are the lines of lines.h,
// which has the mapping and the tuned parameters.
//
// A row's sum starts at a multiple of `grain`, so that threads on neighbouring rows of a triangle
// or a wide band keep to the same column. With BOTH_SIDES the matrix is symmetric or Hermitian, and
// its stored triangle is read twice.

#include "lines.h"
#include "row_product.h"

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_gemv(GRID, const Lines lines, GLOBAL number *parts, const i64 grain, COEFFICIENT(alpha),
                 MATRIX(const scalar, a), MATRIX(const scalar, x), COEFFICIENT(beta),
                 MATRIX(scalar, y)) {
  SHARED number sums[THREADS];

  const Role role = role_of(lines, BLOCK);
  const i64 i = role.line;
  const number alpha = VALUE(alpha, role.member);
  GLOBAL const scalar *matrix = MEMBER(a, role.member), *vector = MEMBER(x, role.member);
  GLOBAL scalar *y_i = MEMBER(y, role.member) + at(y, i, 0);
  const bool leads = role.exists && role.thread == 0;
  const bool finishes = leads && (lines.parts == 1 || role.adds_parts);
  RowEpilogue epilogue;
  load_epilogue(&epilogue, finishes, i, alpha, matrix, a, vector, x, VALUE(beta, role.member), y_i);
  number sum = ZERO;
  if (role.adds_parts) {
    sum = add_parts(parts + role.index, lines.all, 0, lines.parts, role);
  } else if (role.exists && !equals(alpha, 0)) {
    UNROLL
    for (int side = 0; side <= BOTH_SIDES; side++) {
      const Layout stored = side ? mirror_of(a) : a;
      const i64 first = first_column(stored, i), from = (first & -grain) + role.part * lines.depth;
      const i64 end = min64(end_column(stored, i), from + lines.depth);
      sum =
          add_row(sum, matrix, stored, vector, x, i, from + role.thread, role.threads, first, end);
    }
  }
  REDUCE_LINE(sums, sum, add, role);

  if (finishes)
    finish_row(sum, epilogue, a, x, y_i);
  else if (leads)
    parts[role.part * lines.all + role.index] = sum;
}
