// SchurStep: the steps that treat a Schur form element by element. elementwise.h has the mapping
// and the tuned parameters. A thread finds the 2 x 2 blocks that it needs from the subdiagonal.
//
// `from` and `earlier` are one operand, and so are `out` and `status`. The stage says which type
// they have.

#include "elementwise.h"
#include "quasi_triangular.h"

// The values of `stage`, which `SchurStage` defines.
#define PAD_TRIANGLE 0
#define PAD 1
#define UNPAD 2
#define ROOT_OF_BLOCKS 3
#define SUBTRACT_IDENTITY 4
#define JUDGE_ROOT 5
#define JUDGE_LOGARITHM 6
#define INHERIT 7

#define SLACK (COMPLEX ? 0 : 1)

FUNCTION i64 last_tile(const Layout t, i64 step) {
  return max64(div_ceil(t.rows - SLACK, step), 1) - 1;
}

// The row of T that lies in a row of the padded matrix, or -1 for padding.
FUNCTION i64 source_of(GLOBAL const scalar *data, const Layout t, i64 step, i64 padded) {
  const i64 tile = padded / (step + SLACK);
  const i64 end = tile == last_tile(t, step) ? t.rows : boundary(data, t, (tile + 1) * step);
  const i64 row = boundary(data, t, tile * step) + padded % (step + SLACK);
  return row < end ? row : -1;
}

// The row of the padded matrix in which a row of T lies.
FUNCTION i64 place_of(GLOBAL const scalar *data, const Layout t, i64 step, i64 row) {
  const i64 tile = min64((row - joins(data, t, row)) / step, last_tile(t, step));
  return tile * (step + SLACK) + row - boundary(data, t, tile * step);
}

// The eigenvalue of the block that starts at row k. Of a pair it is the one above the real axis.
FUNCTION Complex eigenvalue(GLOBAL const scalar *data, const Layout t, i64 k) {
  const number x = load(data, t, k, k);
  if (!joins(data, t, k + 1)) return complex_of(re_of(x), im_of(x));
  return complex_of(re_of(x),
                    sqrt(abs1(data[at(t, k, k + 1)])) * sqrt(abs1(data[at(t, k + 1, k)])));
}

// Element (i, j) of the principal square root of the block that starts at row k.
FUNCTION number root_of_block(GLOBAL const scalar *data, const Layout t, i64 k, i64 i, i64 j,
                              real noise) {
  const Complex value = eigenvalue(data, t, k), root = square_root(value.re, value.im);
  if (!joins(data, t, k + 1)) return make(root.re, root.im);
  const real coupling = fmax(abs1(data[at(t, k, k + 1)]), abs1(data[at(t, k + 1, k)]));
  if (fmax(fabs(value.re), coupling) <= noise && coupling > 2 * root.re * sqrt(noise)) return ZERO;
  // An underflow must not split the block.
  const real element = re_of(data[at(t, i, j)]);
  const real size = fmax(fabs(element) / (2 * root.re), SAFE_MIN);
  return make(i == j ? root.re : element < 0 ? -size : size, 0);
}

// The status of a square root or a logarithm of T. An eigenvalue's noise is at most its scale times
// `factor`, which is 0 if there is no noise.
FUNCTION u32 judge(GLOBAL const scalar *data, const Layout t, real noise, bool needs_inverse,
                   real of_result, GLOBAL const scalar *scales, real factor) {
  bool has_zero = false, has_negative = false;
  for (i64 k = 0; k < t.rows; k += 1 + joins(data, t, k + 1)) {
    const Complex value = eigenvalue(data, t, k);
    has_zero = has_zero || (value.re == 0 && value.im == 0);
    const real least = !COMPLEX && factor > 0 ? -fmin(noise, factor * re_of(scales[k])) : 0;
    has_negative = has_negative || (value.re < least && value.im == 0);
  }
  if (needs_inverse && has_zero) return 1;
  return !COMPLEX && has_negative ? NOT_REAL : isfinite(of_result) ? 0 : 1;
}

// `count` is the step of a tiling, or the number of roots. `factor` is the padding, or the multiple
// that gives the noise.
KERNEL(THREADS)
void tessal_schur_step(GRID, const Walk walk, const i64 is_transposed, const i64 stage,
                       const i64 count, COEFFICIENT(factor), MATRIX(const scalar, from),
                       MATRIX(const u32, earlier), MATRIX(const scalar, down),
                       MATRIX(const scalar, across), const i64 has_sizes, MATRIX(const real, sizes),
                       MATRIX(scalar, out), MATRIX(u32, status)) {
  const Share share = share_of(walk, BLOCK);
  const i64 member = share.member;
  if (share.items <= 0) return;
  if (stage == UNPAD && has_sizes && has_overflowed(MEMBER(sizes, member))) return;
  GLOBAL const scalar *rows = MEMBER(down, member), *cols = MEMBER(across, member);
  const real given = re_of(VALUE(factor, member));
  const real noise = has_sizes && given != 0 ? given * *MEMBER(sizes, member) : 0;
  if (stage == INHERIT) {
    if (*MEMBER(earlier, member) != 0) *MEMBER(status, member) = *MEMBER(earlier, member);
    return;
  } else if (stage == JUDGE_ROOT || stage == JUDGE_LOGARITHM) {
    const real of_result = has_sizes ? MEMBER(sizes, member)[2] : 0;
    if (*MEMBER(status, member) == 0)
      *MEMBER(status, member) = judge(rows, down, noise, stage == JUDGE_LOGARITHM, of_result,
                                      MEMBER(from, member), given * (real)down.rows);
    return;
  }

  GLOBAL const scalar *input = MEMBER(from, member);
  for (int t = 0; t < share.items; t++) {
    const i64 i = is_transposed ? COL(t) : ROW(t), j = is_transposed ? ROW(t) : COL(t);
    number value;
    if (stage == PAD_TRIANGLE || stage == PAD) {
      const i64 row = source_of(rows, down, count, i), col = source_of(cols, across, count, j);
      const bool is_read = stage == PAD || row <= col || (row == col + 1 && joins(rows, down, row));
      value = make(i == j ? given : 0, 0);
      if (row >= 0 && col >= 0 && is_read) value = load(input, from, row, col);
    } else if (stage == UNPAD) {
      value = load(input, from, place_of(rows, down, count, i), place_of(cols, across, count, j));
    } else {
      value = load(input, from, i, j);
      const i64 k = i - joins(rows, down, i);
      if (stage == ROOT_OF_BLOCKS) {
        if (j == k || (j == k + 1 && joins(rows, down, j)))
          value = root_of_block(rows, down, k, i, j, noise);
      } else if (i == j && count == 0) {
        value = add(value, negate(ONE));
      } else if (i == j) {
        const Complex z = eigenvalue(rows, down, k), exponent = logarithm(z.re, z.im);
        const Complex change =
            exp_minus_one(ldexp(exponent.re, -(int)count), ldexp(exponent.im, -(int)count));
        value = make(change.re, change.im);
      }
    }
    MEMBER(out, member)[at(out, i, j)] = value;
  }
}
