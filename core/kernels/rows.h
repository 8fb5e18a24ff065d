// The product of a row of a matrix, in any storage, and a vector.

// An element of the matrix, which is read only once.
FUNCTION number element_at(GLOBAL const scalar *address, const Layout a) {
#if COMPLEX
  return value_of(a, *address);
#else
  return widen(READ_ONCE(address));
#endif
}

// The stored elements of a symmetric or Hermitian matrix, as its other triangle.
FUNCTION Layout mirror_of(const Layout a) {
  Layout mirror = a;
  mirror.row_stride = a.col_stride, mirror.col_stride = a.row_stride;
  mirror.row_growth = a.col_growth, mirror.col_growth = a.row_growth;
  mirror.below = a.above, mirror.above = a.below;
  mirror.flags ^= LOWER | UPPER | (a.flags & HERMITIAN ? CONJUGATED : 0);
  return mirror;
}

// The first stored column of row i, and the end of them. A triangle's diagonal is left out.
FUNCTION i64 first_column(const Layout a, i64 i) {
  return a.flags & UPPER ? i + 1 : most(i - a.below, 0);
}
FUNCTION i64 end_column(const Layout a, i64 i) {
  return least(a.flags & LOWER ? i : i + a.above + 1, a.cols);
}

// A thread's way along a row and a vector, in steps of several columns.
typedef struct {
  GLOBAL const scalar *matrix, *vector;
  i64 step, growth, x_step;
} Way;

// Adds to `sum` the next ITEMS products, whose loads are in flight together. Unless they are
// `whole`, item t counts only if t `lanes` is within skipped..left.
FUNCTION number add_items(number sum, Way *way, const Layout a, const Layout x, bool whole,
                          int lanes, int skipped, int left) {
  number u[ITEMS];
  UNROLL for (int t = 0; t < ITEMS; t++) {
    OPAQUE(way->step);
    u[t] = whole || (t * lanes >= skipped && t * lanes < left) ? element_at(way->matrix, a) : ZERO;
    way->matrix += way->step, way->step += GROWS ? way->growth : 0;
  }
  UNROLL for (int t = 0; t < ITEMS; t++) {
    OPAQUE(way->x_step);
    if (whole || (t * lanes >= skipped && t * lanes < left))
      sum = mul_add(u[t], value_of(x, *way->vector), sum);
    way->vector += way->x_step;
  }
  return sum;
}

// Adds A(i, j) x(j) to `sum` for those of j = from, from + lanes, ... that are in first..end. GROWS
// allows for packed storage.
FUNCTION number add_row(number sum, GLOBAL const scalar *matrix, const Layout a,
                        GLOBAL const scalar *vector, const Layout x, i64 i, i64 from, int lanes,
                        i64 first, i64 end) {
  Way way;
  way.matrix = matrix + (GROWS ? place(a, i, from) : at(a, i, from)),
  way.vector = vector + at(x, from, 0);
  way.growth = GROWS ? a.col_growth * lanes * lanes : 0, way.x_step = at(x, lanes, 0);
  way.step =
      at(a, 0, lanes) + (GROWS ? a.col_growth * (from * lanes + lanes * (lanes - 1) / 2) : 0);
  int skipped = (int)most(first - from, 0);
  _Pragma("unroll 1") for (i64 left = end - from; left > 0; left -= ITEMS * lanes) {
    if (skipped == 0 && left > (ITEMS - 1) * lanes) {
      sum = add_items(sum, &way, a, x, true, lanes, 0, 0);
    } else {
      sum = add_items(sum, &way, a, x, false, lanes, skipped, (int)least(left, ITEMS * lanes));
      skipped = skipped > ITEMS * lanes ? skipped - ITEMS * lanes : 0;
    }
  }
  return sum;
}

// A lane's share of the parts first..end of a row's sum, which are `stride` apart.
FUNCTION number add_parts(GLOBAL const number *own, i64 stride, i64 first, i64 end,
                          const Post post) {
  number total = ZERO, sum = ZERO;
  for (i64 start = first + post.lane; start < end; start += PARTS_A_RUN * post.lanes) {
    const i64 stop = least(start + PARTS_A_RUN * post.lanes, end);
    _Pragma("unroll 8") for (i64 part = start; part < stop; part += post.lanes) sum =
        add(sum, own[part * stride]);
    if (stop < end) carry(&total, &sum);
  }
  return add(total, sum);
}

// What the lane that finishes a row needs beside the sum. It is loaded first, so that it costs no
// wait.
typedef struct {
  number alpha, beta;
  scalar old, diagonal, partner;
} Ending;

FUNCTION void load_ending(Ending *ending, bool finishes, i64 i, number alpha,
                          GLOBAL const scalar *matrix, const Layout a, GLOBAL const scalar *vector,
                          const Layout x, number beta, GLOBAL const scalar *own) {
  const bool has_diagonal =
      finishes && !equals(alpha, 0) && (a.flags & (LOWER | UPPER)) && i < a.cols;
  ending->alpha = alpha, ending->beta = beta;
  ending->old = finishes && !equals(beta, 0) ? *own : narrow(ZERO);
  ending->diagonal = has_diagonal && !(a.flags & UNIT) ? matrix[place(a, i, i)] : narrow(ONE);
  ending->partner = has_diagonal ? vector[at(x, i, 0)] : narrow(ZERO);
}

// y(i) = alpha (A x)(i) + beta y(i), from the `sum` that leaves out a triangle's diagonal.
FUNCTION void finish_row(number sum, const Ending ending, const Layout a, const Layout x,
                         GLOBAL scalar *own) {
  const number stored = value_of(a, ending.diagonal), old = scaled(ending.beta, widen(ending.old));
  sum = add(sum, scaled(a.flags & HERMITIAN ? make(re_of(stored), 0) : stored,
                        value_of(x, ending.partner)));
  if (!equals(ending.alpha, 0))
    *own = narrow(add(scaled(ending.alpha, sum), old));
  else if (!equals(ending.beta, 1))
    *own = narrow(old);
}
