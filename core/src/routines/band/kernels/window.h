// The window of a sweep down a band: the part that a panel of steps reads and writes. If CAPACITY
// is not 0, the window is a copy in so many elements of local memory. Otherwise it is the band
// itself, in global memory.

#pragma once

#include "matrix.h"

#if CAPACITY
#define IN_WINDOW LOCAL
#define barrier_window() barrier_local()
typedef int stride;
#else
#define IN_WINDOW GLOBAL
#define barrier_window() barrier_global()
typedef i64 stride;
#endif

// A matrix in the window, and its element (i, j).
typedef struct {
  IN_WINDOW number *start;
  stride down, along;
} Window;
#define AT(window, i, j) (window).start[(i) * (window).down + (j) * (window).along]

FUNCTION Window window_of(IN_WINDOW number *start, stride down, stride along) {
  Window window;
  window.start = start, window.down = down, window.along = along;
  return window;
}

// Sets `to[e] = value` for each e below `count`, with the block's threads. Each has several loads
// in flight.
#define STAGE(to, count, e, value)                                                                 \
  for (int first_of_thread = THREAD; first_of_thread < (count); first_of_thread += 4 * THREADS) {  \
    number staged[4];                                                                              \
    EACH(turn, 4) {                                                                                \
      const int e = first_of_thread + turn * THREADS;                                              \
      staged[turn] = e < (count) ? (value) : ZERO;                                                 \
    }                                                                                              \
    EACH(turn, 4) {                                                                                \
      const int e = first_of_thread + turn * THREADS;                                              \
      if (e < (count)) (to)[e] = staged[turn];                                                     \
    }                                                                                              \
  }
