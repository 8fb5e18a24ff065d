// Dot and Reduce: out(j) = a reduction of column j. lines.h has the mapping and the tuned
// parameters. A thread keeps ITEMS loads in flight.
//
// KIND is the family of reductions, and `option` the choice within it. The Euclidean norm takes one
// pass, with Blue's three sums: of the small squares scaled up, of the large squares scaled down,
// and of the rest.

#include "lines.h"

// The values of KIND. For POSITION, `option` is 0 for the largest element and 1 for the smallest.
#define DOT 0
#define SUMS 1
#define EUCLIDEAN 2
#define POSITION 3

// The values of `option` for SUMS.
#define SUM_OF_MODULI 0
#define SUM_OF_PARTS 1
#define LARGEST_MODULUS 2
#define LARGEST_PART 3

// Blue's thresholds. No square leaves the normal range, and 2^36 of them do not overflow.
#if REAL_BYTES == 8
#define SMALL 0x1p-450
#define SCALE_UP 0x1p570
#define SCALE_DOWN 0x1p-570
#else
#define SMALL 0x1p-40f
#define SCALE_UP 0x1p86f
#define SCALE_DOWN 0x1p-90f
#endif

// The reduction of some elements. A dot product has its imaginary part in `second`. The Euclidean
// norm has its small squares in `second` and its large ones in `third`. launch.rs has this size.
typedef struct {
  real value, second, third;
  i64 position; // from 1, or 0 for none
} Accumulator;

FUNCTION Accumulator add_square(Accumulator acc, real x) {
  const real size = fabs(x);
  if (size > 1 / SMALL)
    acc.third = fma(size * SCALE_DOWN, size * SCALE_DOWN, acc.third);
  else if (size < SMALL)
    acc.second = fma(size * SCALE_UP, size * SCALE_UP, acc.second);
  else
    acc.value = fma(size, size, acc.value);
  return acc;
}

// Adds x, the element of row i, to a reduction. In a dot product it is multiplied by y.
FUNCTION Accumulator accumulate(Accumulator acc, i64 option, number x, number y, i64 i) {
  if (KIND == DOT) {
    const number sum = mul_add(x, y, make(acc.value, acc.second));
    acc.value = re_of(sum), acc.second = im_of(sum);
  } else if (KIND == SUMS) {
    const real size = option == SUM_OF_PARTS   ? abs1(x)
                      : option == LARGEST_PART ? largest_part(x)
                                               : modulus(x);
    acc.value = option >= LARGEST_MODULUS ? max_or_nan(acc.value, size) : acc.value + size;
  } else if (KIND == EUCLIDEAN) {
    acc = add_square(acc, re_of(x));
    if (COMPLEX) acc = add_square(acc, im_of(x));
  } else {
    // The smallest is the largest of the negatives.
    const real size = option ? -abs1(x) : abs1(x);
    if (acc.position == 0 || beats(size, acc.value)) acc.value = size, acc.position = i + 1;
  }
  return acc;
}

// Combines the reductions of two sets of elements.
FUNCTION Accumulator merge(Accumulator acc, const Accumulator other, i64 option) {
  if (KIND == POSITION) {
    const bool ties = !beats(acc.value, other.value) && other.position < acc.position;
    if (other.position != 0 && (acc.position == 0 || beats(other.value, acc.value) || ties))
      acc.value = other.value, acc.position = other.position;
  } else if (KIND == SUMS && option >= LARGEST_MODULUS) {
    acc.value = max_or_nan(acc.value, other.value);
  } else {
    acc.value += other.value, acc.second += other.second, acc.third += other.third;
  }
  return acc;
}
#define MERGE(acc, other) merge(acc, other, option)

#if KIND == DOT
typedef number result;
FUNCTION result finish(const Accumulator acc) { return make(acc.value, acc.second); }
#elif KIND == POSITION
typedef i64 result;
FUNCTION result finish(const Accumulator acc) { return acc.position; }
#else
typedef real result;
FUNCTION result finish(const Accumulator acc) {
  if (KIND == SUMS || isnan(acc.value)) return acc.value;
  return hypot(hypot(sqrt(acc.third) / SCALE_DOWN, sqrt(acc.value)), sqrt(acc.second) / SCALE_UP);
}
#endif

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_reduce(GRID, const Lines lines, GLOBAL Accumulator *parts, const i64 option,
                   MATRIX(const scalar, a), MATRIX(const scalar, b), MATRIX(result, out)) {
  SHARED Accumulator accumulators[THREADS];

  const Role role = role_of(lines, BLOCK);
  const i64 first = role.part * lines.depth + role.thread;
  const i64 end = role.exists ? min64((role.part + 1) * lines.depth, a.rows) : 0;
  Accumulator acc = {0, 0, 0, 0};
  if (role.adds_parts) {
    GLOBAL const Accumulator *line_parts = parts + role.index * lines.parts;
    const bool is_sum = KIND != POSITION && (KIND != SUMS || option < LARGEST_MODULUS);
    Accumulator total = acc;
    for (i64 start = role.thread; start < lines.parts; start += PARTS_PER_CARRY * role.threads) {
      const i64 stop = min64(start + PARTS_PER_CARRY * role.threads, lines.parts);
#pragma unroll 4
      for (i64 part = start; part < stop; part += role.threads) acc = MERGE(acc, line_parts[part]);
      if (is_sum && stop < lines.parts) {
        carry_real(&total.value, &acc.value);
        carry_real(&total.second, &acc.second);
        carry_real(&total.third, &acc.third);
      }
    }
    if (is_sum) acc = MERGE(total, acc);
  } else if (KIND == DOT || KIND == POSITION || is_general(a)) {
    GLOBAL const scalar *x = MEMBER(a, role.member) + at(a, first, role.line);
    GLOBAL const scalar *y = MEMBER(b, role.member) + at(b, first, role.line);
#pragma unroll 1
    for (i64 i = first; i < end; i += ITEMS * role.threads) {
      const int left = (int)min64(end - i, ITEMS * THREADS);
      number u[ITEMS], v[ITEMS];
      UNROLL
      for (int t = 0; t < ITEMS; t++, x += at(a, role.threads, 0), y += at(b, role.threads, 0)) {
        u[t] = t * role.threads < left ? value_of(a, *x) : ZERO;
        v[t] = KIND == DOT && t * role.threads < left ? value_of(b, *y) : ZERO;
      }
      UNROLL
      for (int t = 0; t < ITEMS; t++) {
        if (KIND != POSITION || t * role.threads < left)
          acc = accumulate(acc, option, u[t], v[t], i + t * role.threads);
      }
    }
  } else {
    for (i64 i = first; i < end; i += role.threads)
      acc = accumulate(acc, option, load_structured(MEMBER(a, role.member), a, i, role.line), ZERO,
                       i);
  }
  REDUCE_LINE(accumulators, acc, MERGE, role);

  if (!role.exists || role.thread > 0) return;
  if (lines.parts > 1 && !role.adds_parts)
    parts[role.index * lines.parts + role.part] = acc;
  else
    MEMBER(out, role.member)[at(out, role.line, 0)] = finish(acc);
}
