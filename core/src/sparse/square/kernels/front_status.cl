// FrontStatus: condenses the marks of a factorization's pivots to a status, in two passes.
//
// A block of the first pass gives a RUN of marks a key: the position of its first failed pivot, or
// else one of two large numbers. A block of the second takes the least key of a member. THREADS is
// tuned.

#include "fronts.h"

#define KEY_PERTURBED 0xfffffffeu
#define KEY_SOUND 0xffffffffu

KERNEL(THREADS)
void tessal_front_status(GRID, FRONTS, const i64 pivots, const i64 unknowns, const i64 doubts,
                         MATRIX(u32, status)) {
  SHARED u32 keys[THREADS];

  const i64 runs = div_ceil(pivots, RUN), member = BLOCK % extent.members;
  const i64 run = BLOCK / extent.members;
  GLOBAL u32 *marks = MARKS(member), *of_runs = marks + extent.order;
  u32 key = KEY_SOUND;
  if (run < runs) {
#pragma unroll 8
    for (i64 position = run * RUN + THREAD; position < min64(pivots, (run + 1) * RUN);
         position += THREADS) {
      const u32 mark = marks[position];
      const u32 its = mark & MARK_FAILED      ? (u32)position
                      : mark & MARK_PERTURBED ? KEY_PERTURBED
                                              : KEY_SOUND;
      key = its < key ? its : key;
    }
  } else {
    for (i64 index = THREAD; index < runs; index += THREADS)
      key = of_runs[index] < key ? of_runs[index] : key;
  }
  keys[THREAD] = key;
  barrier_local();
  if (THREAD > 0) return;
  for (int other = 1; other < THREADS; other++) key = keys[other] < key ? keys[other] : key;
  if (run < runs)
    of_runs[run] = key;
  else if (key >= KEY_PERTURBED)
    *MEMBER(status, member) = key == KEY_PERTURBED && doubts ? IN_DOUBT : 0;
  else
    *MEMBER(status, member) = CHOLESKY ? FIRST_OF(indices)[unknowns + key] + 1 : NOT_FINITE;
}
