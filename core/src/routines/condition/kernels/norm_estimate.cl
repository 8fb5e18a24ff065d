// NormEstimate: one step of Hager and Higham's estimate of the 1-norm of an inverse, which is
// LAPACK's lacn2. It makes the next trial vector x.
//
// A block owns a member, and a thread every THREADS-th element. THREADS is tuned. Every step runs
// the reductions, even if over nothing, so that no barrier is under a condition.

#include "block.h"
#include "matrix.h"

// The values of `step`, which `NormEstimateStep` defines.
#define START 0
#define SIGNS 1
#define PEAK 2
#define FINISH 3

KERNEL(THREADS)
void tessal_norm_estimate(GRID, const i64 step, MATRIX(scalar, x), MATRIX(const real, norm),
                          MATRIX(real, estimate)) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  GLOBAL scalar *trial = MEMBER(x, BLOCK);
  const i64 n = x.rows, solved = step == SIGNS || step == PEAK ? n : 0;
  const real s = sqrt(*MEMBER(norm, BLOCK));

  real sum = 0, second_sum = 0, largest = -1;
  i64 peak = 0;
  for (i64 i = THREAD; i < solved; i += THREADS) {
    const real size = modulus(trial[at(x, i, 0)]);
    sum += size;
    second_sum += x.cols > 1 ? modulus(trial[at(x, i, 1)]) : 0;
    peak = beats(size, largest) ? i : peak;
    largest = beats(size, largest) ? size : largest;
  }
  sum = block_reduce(values, sum, true, THREAD, THREADS, 1);
  second_sum = block_reduce(values, second_sum, true, THREAD, THREADS, 1);
  peak = block_largest_position(values, positions, largest, peak);

  for (i64 i = THREAD; i < (step == FINISH ? 0 : n); i += THREADS) {
    number next = make(i == peak ? s : 0, 0);
    if (step == START) {
      const real size = (1 + (real)i / (real)(n > 1 ? n - 1 : 1)) / (1.5f * (real)n);
      trial[at(x, i, 1)] = make(s * (i % 2 == 0 ? size : -size), 0);
      next = make(s / (real)n, 0);
    } else if (step == SIGNS) {
      const number old = equals(trial[at(x, i, 0)], 0) ? ONE : trial[at(x, i, 0)];
      next = times(s, make(re_of(old) / modulus(old), im_of(old) / modulus(old)));
    }
    trial[at(x, i, 0)] = next;
  }

  if (THREAD == 0) {
    GLOBAL real *result = MEMBER(estimate, BLOCK);
    if (step == START) *result = 0;
    if (step == SIGNS) *result = max_or_nan(*result, max_or_nan(sum, second_sum));
    if (step == FINISH)
      *result = n == 0 ? 1 : isnan(s) ? s : *result * s > 0 ? 1 / (*result * s) : 0;
  }
}
