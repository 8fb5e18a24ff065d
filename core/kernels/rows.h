// The product of a row of a matrix, in any storage, and a vector.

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

// Adds A(i, j) x(j) to `sum` for those of j = from, from + lanes, ... that are in first..end. ITEMS
// loads are in flight at a time.
FUNCTION number add_row(number sum, GLOBAL const scalar *matrix, const Layout a,
                        GLOBAL const scalar *vector, const Layout x, i64 i, i64 from, int lanes,
                        i64 first, i64 end) {
  const i64 growth = a.col_growth * lanes * lanes;
  i64 x_step = at(x, lanes, 0);
  i64 step = at(a, 0, lanes) + a.col_growth * (from * lanes + lanes * (lanes - 1) / 2);
  matrix += place(a, i, from), vector += at(x, from, 0);
  for (i64 j = from; j < end; j += ITEMS * lanes) {
    const int skipped = (int)most(first - j, 0), left = within(end - j, skipped, 1 << 30);
    number u[ITEMS], v[ITEMS];
    UNROLL for (int t = 0; t < ITEMS; t++, matrix += step, step += growth, vector += x_step) {
      OPAQUE(step);
      OPAQUE(x_step);
      const bool inside = (u32)(t * lanes - skipped) < (u32)(left - skipped);
      u[t] = inside ? value_of(a, *matrix) : ZERO;
      v[t] = inside ? value_of(x, *vector) : ZERO;
    }
    UNROLL for (int t = 0; t < ITEMS; t++) sum = mul_add(u[t], v[t], sum);
  }
  return sum;
}

// A lane's share of the parts first..end of a row's sum, which are `stride` apart.
FUNCTION number add_parts(GLOBAL const number *own, i64 stride, i64 first, i64 end,
                          const Post post) {
  number sum = ZERO;
  _Pragma("unroll 8") for (i64 part = first + post.lane; part < end; part += post.lanes) sum =
      add(sum, own[part * stride]);
  return sum;
}

// y(i) = alpha (A x)(i) + beta y(i), from the `sum` that leaves out a triangle's diagonal.
FUNCTION void finish_row(number sum, i64 i, number alpha, GLOBAL const scalar *matrix,
                         const Layout a, GLOBAL const scalar *vector, const Layout x, number beta,
                         GLOBAL scalar *own) {
  const bool multiplies = !equals(alpha, 0) && a.cols > 0;
  if (!multiplies && equals(beta, 1)) return;
  if (multiplies && (a.flags & (LOWER | UPPER)) && i < a.cols)
    sum = add(sum, scaled(expand(matrix, a, i, i), load(vector, x, i, 0)));
  const number old = equals(beta, 0) ? ZERO : scaled(beta, widen(*own));
  *own = narrow(multiplies ? add(scaled(alpha, sum), old) : old);
}
