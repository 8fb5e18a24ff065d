// y = alpha A x + beta y for any structure and storage, with the threads placed on the rows as in
// lines.h. THREADS and the ITEMS of rows.h are tuned.
//
// Rows begin at a multiple of `grain`, so that threads on neighbouring rows of a triangle or a wide
// band keep to the same column. A symmetric matrix is read twice.

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_gemv(GRID, const Lines lines, GLOBAL number *parts, const i64 grain, COEFFICIENT(alpha),
                 MATRIX(const scalar, a), MATRIX(const scalar, x), COEFFICIENT(beta),
                 MATRIX(scalar, y)) {
  SHARED number sums[THREADS];

  const Post post = post_of(lines, BLOCK);
  const i64 i = post.line;
  const number alpha = VALUE(alpha, post.member);
  GLOBAL const scalar *matrix = MEMBER(a, post.member), *vector = MEMBER(x, post.member);
  GLOBAL scalar *own = MEMBER(y, post.member) + at(y, i, 0);
  const bool leads = post.exists && post.lane == 0,
             finishes = leads && (lines.parts == 1 || post.adds_parts);
  Ending ending;
  load_ending(&ending, finishes, i, alpha, matrix, a, vector, x, VALUE(beta, post.member), own);
  number sum = ZERO;
  if (post.adds_parts) {
    sum = add_parts(parts + post.index, lines.all, 0, lines.parts, post);
  } else if (post.exists && !equals(alpha, 0)) {
    UNROLL for (int side = 0; side <= BOTH_SIDES; side++) {
      const Layout stored = side ? mirror_of(a) : a;
      const i64 first = first_column(stored, i), from = (first & -grain) + post.part * lines.depth;
      const i64 end = least(end_column(stored, i), from + lines.depth);
      sum = add_row(sum, matrix, stored, vector, x, i, from + post.lane, post.lanes, first, end);
    }
  }
  MERGE_LANES(sums, sum, add, post)

  if (finishes)
    finish_row(sum, ending, a, x, own);
  else if (leads)
    parts[post.part * lines.all + post.index] = sum;
}
