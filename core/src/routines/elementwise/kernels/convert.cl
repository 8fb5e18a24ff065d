// Convert: to = from on the stored part of `to`, which has the program's precision. elementwise.h
// has the mapping and the tuned parameters.
//
// An element of `from` is `parts` reals. They are doubles with DOUBLE_SOURCE, and otherwise of the
// given `format`, which is an argument so that fewer kernels are compiled. With `remainder`, a half
// gets what rounding the element to a half would lose.

#include "elementwise.h"

#define FLOAT 0
#define HALF 1
#define BFLOAT 2

// Reads real number `index` of the source.
FUNCTION real part_at(GLOBAL const char *data, i64 index, i64 format) {
#if DOUBLE_SOURCE
  const double x = ((GLOBAL const double *)data)[index];
  if (sizeof(scalar) > 2 || (float)x == x || isnan(x)) return (real)x;
  // Of the two floats around x, the one with an odd last bit rounds to the same half as x does.
  return FLOAT_FROM_BITS((FLOAT_BITS((float)x) - (fabs((float)x) > fabs(x))) | 1);
#else
  if (format == FLOAT) return ((GLOBAL const float *)data)[index];
  const unsigned short bits = ((GLOBAL const unsigned short *)data)[index];
  return format == HALF ? half_to_float(bits) : bfloat_to_float(bits);
#endif
}

KERNEL(THREADS)
void tessal_convert(GRID, const Walk walk, MATRIX(const char, from), const i64 format,
                    const i64 parts, const i64 remainder, MATRIX(scalar, to)) {
  const Share share = share_of(walk, BLOCK);
  const Path path = path_of(to, share);
  const u32 bytes = (u32)parts * (DOUBLE_SOURCE ? 8 : format == FLOAT ? 4 : 2);
  const i64 first = START_OF(from, share.member, bytes);
  GLOBAL scalar *target = MEMBER(to, share.member);
  number x[ITEMS];
  EACH_ITEM(t) {
    if (!is_item_stored(path, t)) continue;
    const i64 index = (first + at(from, ROW(t), COL(t))) * parts;
    const real im = COMPLEX && parts == 2 ? part_at(from_data, index + 1, format) : 0;
    x[t] = conjugate_if(from.flags & CONJUGATED, make(part_at(from_data, index, format), im));
  }
  EACH_ITEM(t) {
    if (!is_item_stored(path, t)) continue;
    if (sizeof(scalar) == 2 && remainder) x[t] = add(x[t], negate(widen(narrow(x[t]))));
    target[item_offset(path, t)] = narrow(x[t]);
  }
}
