// SparseRows: one step with each row of a sparse matrix, as sparse/op/sparse_rows.rs defines them.
//
// LANES threads share a row, and the blocks after those have a long row each. STEP says which step
// it is, and THREADS is tuned.

#include "block.h"
#include "fronts.h"

#define NORMALIZE 0
#define BALANCE 1
#define BALANCE_DIAGONAL 2
#define SCATTER 3
#define SUBTRACT 4
#define ADD_MAGNITUDES 5

#define MIRRORED_ENTRY 0x80000000u
// An exponent under that of any element.
#define NO_EXPONENT (-1000000)

#if STEP == SCATTER || STEP == SUBTRACT
typedef scalar operand;
#else
typedef real operand;
#endif

typedef struct {
  i64 order, long_rows, members, is_hermitian;
} Sizes;

// Adds `factor x` to a total, and the rounding errors of the product and of the sum to `lost`.
FUNCTION void add_product(number *total, number *lost, real factor, number x) {
  // Unlike a plain product, a fused one cannot be contracted into the sum.
  number term = make(fma(factor, re_of(x), (real)0), fma(factor, im_of(x), (real)0));
  const number error =
      make(fma(factor, re_of(x), -re_of(term)), fma(factor, im_of(x), -im_of(term)));
  carry(total, &term);
  *lost = add(*lost, isfinite(abs1(error)) ? add(error, term) : term);
}

KERNEL(THREADS)
void tessal_sparse_rows(GRID, const Sizes sizes, COLUMN(const u32, starts),
                        COLUMN(const u32, entries), COLUMN(const u32, long_rows),
                        COLUMN(const i64, targets), MATRIX(const scalar, values),
                        MATRIX(const real, of_rows), MATRIX(const real, of_cols),
                        MATRIX(const operand, x), MATRIX(operand, out)) {
  SHARED real parts[THREADS];

  const i64 short_blocks = div_ceil(sizes.order, THREADS / LANES);
  const i64 blocks = short_blocks + sizes.long_rows, block = BLOCK % blocks;
  const i64 side = BLOCK / blocks % out.cols, member = BLOCK / blocks / out.cols;
  const bool is_long = block >= short_blocks;
  const int lanes = is_long ? THREADS : LANES, lane = THREAD % lanes;
  const i64 i = is_long ? FIRST_OF(long_rows)[block - short_blocks]
                        : min64(block * (THREADS / LANES) + THREAD / LANES, sizes.order);
  const i64 start = FIRST_OF(starts)[i],
            len = i < sizes.order ? FIRST_OF(starts)[i + 1] - start : 0;
  const bool has_row = i < sizes.order && is_long == (len > LONG_ROW);
  GLOBAL const scalar *all_values = MEMBER(values, member);
  GLOBAL const real *col_exponents = MEMBER(of_cols, member);
  GLOBAL operand *results = MEMBER(out, member);
  const int exponent = has_row ? (int)MEMBER(of_rows, member)[i] : 0;

  int top = NO_EXPONENT;
  number total = ZERO, lost = ZERO;
#pragma unroll 2
  for (i64 k = start + lane; k < (has_row ? start + len : 0); k += lanes) {
    const u32 j = FIRST_OF(entries)[2 * k], place = FIRST_OF(entries)[2 * k + 1];
    const bool is_mirrored = place & MIRRORED_ENTRY;
    if ((STEP == SCATTER && is_mirrored) || (STEP == BALANCE_DIAGONAL && j != i)) continue;
    number a = conjugate_if(is_mirrored, load(all_values, values, place & ~MIRRORED_ENTRY, 0));
    if (sizes.is_hermitian && j == i) a = make(re_of(a), 0);
    const int of_col = (int)col_exponents[j];
#if STEP <= BALANCE_DIAGONAL
    const real size = largest_part(a);
    if (size > 0 && isfinite(size) && ilogb(size) + of_col > top) top = ilogb(size) + of_col;
#else
    a = shifted(a, exponent + of_col);
#if STEP == SCATTER
    // The top bit of a target asks for the conjugate.
    const i64 target = FIRST_OF(targets)[place];
    results[(u64)target << 1 >> 1] = conjugate_if(target < 0, a);
#elif STEP == SUBTRACT
    const number unknown = MEMBER(x, member)[at(x, j, side)];
    add_product(&total, &lost, -re_of(a), unknown);
    if (COMPLEX) add_product(&total, &lost, im_of(a), make(im_of(unknown), -re_of(unknown)));
#else
    total = add(total, make(abs1(a) * MEMBER(x, member)[at(x, j, side)], 0));
#endif
#endif
  }

#if STEP <= BALANCE_DIAGONAL
  top = (int)block_reduce(parts, (real)top, false, lane, lanes, 1);
  if (has_row && lane == 0)
    results[i] = top == NO_EXPONENT  ? exponent
                 : STEP == NORMALIZE ? -top
                                     : exponent - ((top + exponent) >> 1);
#elif STEP == SUBTRACT
  SHARED number totals[THREADS], losses[THREADS];
  totals[THREAD] = total, losses[THREAD] = lost;
  barrier_local();
  if (!has_row || lane > 0) return;
  total = results[at(out, i, side)], lost = ZERO;
  for (int other = THREAD; other < THREAD + lanes; other++) {
    add_product(&total, &lost, 1, totals[other]);
    lost = add(lost, losses[other]);
  }
  results[at(out, i, side)] = add(total, lost);
#elif STEP == ADD_MAGNITUDES
  const real sum = block_reduce(parts, re_of(total), true, lane, lanes, 1);
  if (has_row && lane == 0) results[at(out, i, side)] += sum;
#endif
}
