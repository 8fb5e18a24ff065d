// out(j) = a reduction of column j, with the threads placed as in lines.h. Each keeps ITEMS loads
// in flight. THREADS and ITEMS are tuned.
//
// KIND is the family of reductions, and `option` the choice within it. The Euclidean norm takes one
// pass, with Blue's three sums: of the small squares scaled up, the large scaled down, and the
// rest.

#define DOT 0
#define SUMS 1
#define EUCLIDEAN 2
#define POSITION 3

#define SUM_OF_MODULI 0
#define SUM_OF_PARTS 1
#define LARGEST_MODULUS 2
#define LARGEST_PART 3

// No square leaves the normal range, and 2^36 of them do not overflow.
#if REAL_BYTES == 8
#define SMALL 0x1p-450
#define SCALE_UP 0x1p570
#define SCALE_DOWN 0x1p-570
#else
#define SMALL 0x1p-40f
#define SCALE_UP 0x1p86f
#define SCALE_DOWN 0x1p-90f
#endif

// What is known of some elements. Its size is in the plan too.
typedef struct {
  real value, second, third;
  i64 position; // from 1, or 0 for none
} Tally;

FUNCTION Tally add_square(Tally tally, real x) {
  const real size = fabs(x);
  if (size > 1 / SMALL)
    tally.third = fma(size * SCALE_DOWN, size * SCALE_DOWN, tally.third);
  else if (size < SMALL)
    tally.second = fma(size * SCALE_UP, size * SCALE_UP, tally.second);
  else
    tally.value = fma(size, size, tally.value);
  return tally;
}

// Takes in x, the element of row i, whose partner in a dot product is y.
FUNCTION Tally take(Tally tally, i64 option, number x, number y, i64 i) {
  if (KIND == DOT) {
    const number sum = mul_add(x, y, make(tally.value, tally.second));
    tally.value = re_of(sum), tally.second = im_of(sum);
  } else if (KIND == SUMS) {
    const real size = option == SUM_OF_PARTS   ? abs1(x)
                      : option == LARGEST_PART ? largest_part(x)
                                               : modulus(x);
    tally.value = option >= LARGEST_MODULUS ? max_or_nan(tally.value, size) : tally.value + size;
  } else if (KIND == EUCLIDEAN) {
    tally = add_square(tally, re_of(x));
    if (COMPLEX) tally = add_square(tally, im_of(x));
  } else {
    // The smallest is the largest of the negatives.
    const real size = option ? -abs1(x) : abs1(x);
    if (tally.position == 0 || beats(size, tally.value)) tally.value = size, tally.position = i + 1;
  }
  return tally;
}

FUNCTION Tally merge(Tally tally, const Tally other, i64 option) {
  if (KIND == POSITION) {
    const bool ties = !beats(tally.value, other.value) && other.position < tally.position;
    if (other.position != 0 && (tally.position == 0 || beats(other.value, tally.value) || ties))
      tally.value = other.value, tally.position = other.position;
  } else if (KIND == SUMS && option >= LARGEST_MODULUS) {
    tally.value = max_or_nan(tally.value, other.value);
  } else {
    tally.value += other.value, tally.second += other.second, tally.third += other.third;
  }
  return tally;
}
#define MERGE(tally, other) merge(tally, other, option)

#if KIND == DOT
typedef number result;
FUNCTION result finish(const Tally tally) { return make(tally.value, tally.second); }
#elif KIND == POSITION
typedef i64 result;
FUNCTION result finish(const Tally tally) { return tally.position; }
#else
typedef real result;
FUNCTION result finish(const Tally tally) {
  if (KIND == SUMS || isnan(tally.value)) return tally.value;
  return hypot(hypot(sqrt(tally.third) / SCALE_DOWN, sqrt(tally.value)),
               sqrt(tally.second) / SCALE_UP);
}
#endif

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_reduce(GRID, const Lines lines, GLOBAL Tally *parts, const i64 option,
                   MATRIX(const scalar, a), MATRIX(const scalar, b), MATRIX(result, out)) {
  SHARED Tally tallies[THREADS];

  const Post post = post_of(lines, BLOCK);
  const i64 first = post.part * lines.depth + post.lane;
  const i64 end = post.exists ? least((post.part + 1) * lines.depth, a.rows) : 0;
  Tally tally = {0, 0, 0, 0};
  if (post.adds_parts) {
    GLOBAL const Tally *own = parts + post.index * lines.parts;
    const bool is_sum = KIND != POSITION && (KIND != SUMS || option < LARGEST_MODULUS);
    Tally total = tally;
    for (i64 start = post.lane; start < lines.parts; start += PARTS_A_RUN * post.lanes) {
      const i64 stop = least(start + PARTS_A_RUN * post.lanes, lines.parts);
      _Pragma("unroll 4") for (i64 part = start; part < stop; part += post.lanes) tally =
          MERGE(tally, own[part]);
      if (is_sum && stop < lines.parts) {
        carry_real(&total.value, &tally.value);
        carry_real(&total.second, &tally.second);
        carry_real(&total.third, &tally.third);
      }
    }
    if (is_sum) tally = MERGE(total, tally);
  } else if (KIND == DOT || KIND == POSITION || is_general(a)) {
    GLOBAL const scalar *x = MEMBER(a, post.member) + at(a, first, post.line);
    GLOBAL const scalar *y = MEMBER(b, post.member) + at(b, first, post.line);
    _Pragma("unroll 1") for (i64 i = first; i < end; i += ITEMS * post.lanes) {
      const int left = (int)least(end - i, ITEMS * THREADS);
      number u[ITEMS], v[ITEMS];
      UNROLL for (int t = 0; t < ITEMS; t++, x += at(a, post.lanes, 0), y += at(b, post.lanes, 0)) {
        u[t] = t * post.lanes < left ? value_of(a, *x) : ZERO;
        v[t] = KIND == DOT && t * post.lanes < left ? value_of(b, *y) : ZERO;
      }
      UNROLL for (int t = 0; t < ITEMS; t++) {
        if (KIND != POSITION || t * post.lanes < left)
          tally = take(tally, option, u[t], v[t], i + t * post.lanes);
      }
    }
  } else {
    for (i64 i = first; i < end; i += post.lanes)
      tally = take(tally, option, expand(MEMBER(a, post.member), a, i, post.line), ZERO, i);
  }
  MERGE_LANES(tallies, tally, MERGE, post)

  if (!post.exists || post.lane > 0) return;
  if (lines.parts > 1 && !post.adds_parts)
    parts[post.index * lines.parts + post.part] = tally;
  else
    MEMBER(out, post.member)[at(out, post.line, 0)] = finish(tally);
}
