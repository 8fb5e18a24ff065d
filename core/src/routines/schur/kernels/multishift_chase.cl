// MultishiftChase: one pass of a multishift QR sweep. A block holds one chain's window, and the
// product U of its reflectors, in local memory.
//
// The bulges of a chain are three rows apart, so all move at once. In each step one thread makes
// each bulge's reflector. LANES threads then apply it from the left, and after a barrier from the
// right. THREADS is tuned, and the driver chooses WINDOW.

#include "bulge.h"

#define PITCH (WINDOW | 1)
#define LANES (THREADS / CHAIN_LEN)
#define H(i, j) window[(i) + (j)*PITCH]

KERNEL(THREADS)
void tessal_multishift_chase(GRID, CHAINS, const i64 bulges, MATRIX(scalar, h),
                             MATRIX(const Complex, shifts), MATRIX(scalar, factors)) {
  SHARED number window[WINDOW * PITCH], u[WINDOW * PITCH];
  SHARED Reflector reflectors[CHAIN_LEN];

  const i64 chain = first_chain + BLOCK, top = TOP_OF(chain), first = max64(top, start);
  const int order = (int)(min64(top + WINDOW, end) - first);
  const int count = (int)min64(bulges - chain * CHAIN_LEN, CHAIN_LEN);
  // The row of the window at which the first bulge starts. Row 0 is reached only by a new bulge.
  const int leader = (int)(top - first) + 3 * CHAIN_LEN - 2;
  GLOBAL scalar *corner = MEMBER(h, 0) + at(h, first, first);
  for (int e = THREAD; e < WINDOW * WINDOW; e += THREADS) {
    const int i = e % WINDOW, j = e / WINDOW;
    H(i, j) = ZERO, u[i + j * PITCH] = make(i == j, 0);
    if (i < order && j < order && i < j + 4) H(i, j) = corner[at(h, i, j)];
  }

  const int bulge = THREAD / LANES, lane = THREAD % LANES;
  for (int step = 0; step < STEPS; step++) {
    barrier_local();
    int k = leader + step - 3 * THREAD;
    if (THREAD < count && k >= 0 && k + 1 < order) {
      number x[3] = {ZERO, ZERO, ZERO};
      GLOBAL const Complex *pair = MEMBER(shifts, 0) + 2 * (chain * CHAIN_LEN + THREAD);
      if (k == 0) first_column(H(0, 0), H(0, 1), H(1, 0), H(1, 1), H(2, 1), pair[0], pair[1], x);
      if (k > 0) x[0] = H(k, k - 1), x[1] = H(k + 1, k - 1), H(k + 1, k - 1) = ZERO;
      if (k > 0 && k + 2 < order) x[2] = H(k + 2, k - 1), H(k + 2, k - 1) = ZERO;
      const Reflector r = reflector_of(x[0], x[1], x[2]);
      reflectors[THREAD] = r;
      if (k > 0) H(k, k - 1) = r.beta;
    }
    barrier_local();
    k = leader + step - 3 * bulge;
    const bool moves = bulge < count && k >= 0 && k + 1 < order, has_third = k + 2 < order;
    Reflector r = {ZERO, ZERO, ZERO, ZERO};
    if (moves) r = reflectors[bulge];
    const Reflector of_rows = for_rows(r);
    for (int j = k + lane; j < (moves ? order : k); j += LANES) REFLECT(r, &H(k, j), 1, has_third);
    // Under the first bulge, U is still the identity.
    for (int i = lane; i < (moves ? min(leader + step + 3, order) : 0); i += LANES)
      REFLECT(of_rows, u + i + k * PITCH, PITCH, has_third);
    barrier_local();
    for (int i = lane; i < (moves ? min(k + 4, order) : 0); i += LANES)
      REFLECT(of_rows, &H(i, k), PITCH, has_third);
  }

  barrier_local();
  for (int e = THREAD; e < WINDOW * WINDOW; e += THREADS) {
    const int i = e % WINDOW, j = e / WINDOW;
    if (i < order && j < order && i < j + 4) corner[at(h, i, j)] = H(i, j);
    MEMBER(factors, 0)[at(factors, i, chain * WINDOW + j)] = u[i + j * PITCH];
  }
}
