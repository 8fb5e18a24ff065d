// MultishiftUpdate: products in place with the small factors U of a multishift sweep.
//
// A line is a row above a window or of Z, which takes U from the right, or a column beside a
// window, which takes its adjoint from the left. A block multiplies LINES of them in local memory.
// Each of its DOWN x ACROSS threads sums COLS elements of ITEMS lines in registers. DOWN, ACROSS
// and ITEMS are tuned.
//
// The blocks are numbered by strips of lines, with a block for each chain in a strip. The first
// launch has the strips above the windows and then those of Z, and the second those beside the
// windows.

#include "bulge.h"

#define THREADS (DOWN * ACROSS)
#define LINES (DOWN * ITEMS)
#define COLS ((WINDOW + ACROSS - 1) / ACROSS)
#define PITCH (LINES + 1)

// A loop over the elements of the strip in the order of memory, with each one's `line` and place k.
#define EACH_ELEMENT                                                                               \
  UNROLL_ON_GPU                                                                                    \
  for (int turn = 0; turn < (LINES * WINDOW + THREADS - 1) / THREADS; turn++)                      \
    for (int e = turn * THREADS + THREAD, line = is_along ? e / WINDOW : e % LINES,                \
             k = is_along ? e % WINDOW : e / LINES;                                                \
         e < LINES * WINDOW; e = LINES * WINDOW)

KERNEL(THREADS)
void tessal_multishift_update(GRID, CHAINS, const i64 chains, const i64 strips_above,
                              const i64 first_strips, const i64 first_updated,
                              const i64 end_updated, const i64 has_z, MATRIX(scalar, h),
                              MATRIX(scalar, z), MATRIX(const scalar, factors)) {
  SHARED number strip[WINDOW * PITCH], u[WINDOW * COLS * ACROSS];

  const i64 chain = first_chain + BLOCK % chains, number_of_strip = BLOCK / chains;
  const i64 top = max64(TOP_OF(chain), start), bottom = min64(TOP_OF(chain) + WINDOW, end);
  const bool is_beside = number_of_strip >= first_strips;
  const bool is_of_z = !is_beside && number_of_strip >= strips_above;
  const i64 first = is_beside ? bottom + (number_of_strip - first_strips) * LINES
                    : is_of_z ? (number_of_strip - strips_above) * LINES
                              : first_updated + number_of_strip * LINES;
  const i64 last = is_beside ? end_updated : is_of_z ? has_z * z.rows : top;
  const int lines = clamp_to_int(last - first, 0, LINES), order = (int)(bottom - top);
  if (lines == 0) return;
  const i64 between = is_beside ? h.col_stride : is_of_z ? z.row_stride : h.row_stride;
  const i64 within = is_beside ? h.row_stride : is_of_z ? z.col_stride : h.col_stride;
  GLOBAL scalar *x = (is_of_z ? MEMBER(z, 0) : MEMBER(h, 0)) + first * between + top * within;
  const bool is_along = within == 1;

  EACH_ELEMENT {
    number element = ZERO;
    if (line < lines && k < order) element = x[line * between + k * within];
    strip[line + k * PITCH] = element;
  }
  for (int e = THREAD; e < WINDOW * COLS * ACROSS; e += THREADS) {
    const int k = e % WINDOW, j = e / WINDOW;
    number element = ZERO;
    if (k < order && j < order) element = MEMBER(factors, 0)[at(factors, k, chain * WINDOW + j)];
    u[e] = conjugate_if(is_beside, element);
  }
  barrier_local();

  const int line_of_thread = THREAD % DOWN, first_col = THREAD / DOWN * COLS;
  number sums[ITEMS][COLS];
  EACH(i, ITEMS)
    EACH(j, COLS) sums[i][j] = ZERO;
      // U is a band, as `Chains::terms` says.
#pragma unroll 4
  for (int k = max(first_col - STEPS - 1, 0); k < min(first_col + COLS + 2 * CHAIN_LEN, WINDOW);
       k++) {
    EACH(i, ITEMS) {
      const number element = strip[line_of_thread + i * DOWN + k * PITCH];
      EACH(j, COLS) sums[i][j] = mul_add(element, u[k + (first_col + j) * WINDOW], sums[i][j]);
    }
  }
  barrier_local();
  EACH(i, ITEMS)
    EACH(j, COLS) {
      if (first_col + j < WINDOW)
        strip[line_of_thread + i * DOWN + (first_col + j) * PITCH] = sums[i][j];
    }
  barrier_local();
  EACH_ELEMENT {
    if (line < lines && k < order) x[line * between + k * within] = strip[line + k * PITCH];
  }
}
