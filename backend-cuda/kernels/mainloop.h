// The main loop of a product: a block sums a TILE_M x TILE_N tile of A B, of which each warp has a
// WARP_M x WARP_N part in registers.
//
// Slices TILE_K deep stream through STAGES buffers of shared memory with cp.async, and from there
// through two sets of fragments STEP_K deep, so that the arithmetic waits for neither memory nor
// the barrier. Before sm_80 a slice waits in registers while the one before is multiplied, and two
// stages are enough.
//
// A_ALONG_K and B_ALONG_K say which axis of each input is contiguous, and VECTOR how many elements
// their alignment lets one copy move. A_CONJUGATED and B_CONJUGATED make conjugation free.
// Halves are too small to move one at a time, and with RAGGED their lines may end inside a copy.

#pragma once

#include "copy_async.h"
#include "mma.h"
#include "tile.h"

// Each of these defines a warp's `Fragments` and `Sums`, and the layout that it needs in a slice.
#if LOW_PRECISION
#include "warp_low_precision.h"
#elif STEP_K == 1
#include "warp_fma.h"
#elif defined(PRECISION_F64)
#include "warp_f64.h"
#else
#include "warp_c64.h"
#endif

#define THREADS (32 * (TILE_M / WARP_M) * (TILE_N / WARP_N))
constexpr int STEPS = TILE_K / STEP_K;

// The copying of one input's slices, each of which is OUTER rows of A or columns of B by TILE_K. A
// line is a row or column of the slice that is contiguous in global memory. BY_K says whether k is
// the contiguous axis in shared memory.
template <int OUTER, bool ALONG_K> struct Slice {
  static constexpr bool BY_K = ALONG_K && READS_ALONG_K;
  static constexpr int PITCH = (BY_K ? TILE_K : OUTER) + padding(BY_K),
                       SIZE = (BY_K ? OUTER : TILE_K) * PITCH;
  static constexpr int ITEMS = ALONG_K == BY_K ? VECTOR : 1, BYTES = ITEMS * sizeof(scalar);
  static constexpr int LINES = ALONG_K ? OUTER : TILE_K,
                       COPIES_IN_LINE = (ALONG_K ? TILE_K : OUTER) / ITEMS;
  static constexpr int LINE_STEP = THREADS / COPIES_IN_LINE,
                       COPIES = (LINES + LINE_STEP - 1) / LINE_STEP;

  const scalar *next;
  i64 line_stride;
  int outer_left;
#if !HAS_ASYNC_COPIES
  Staged<BYTES> staged[COPIES];
#endif

  __device__ static int index(int outer, int p) {
    return BY_K ? outer * PITCH + p : p * PITCH + outer;
  }
  __device__ static int line() { return threadIdx.x / COPIES_IN_LINE; }
  __device__ static int position() { return threadIdx.x % COPIES_IN_LINE * ITEMS; }
  __device__ static int place(int line, int position) {
    return ALONG_K ? index(line, position) : index(position, line);
  }

  __device__ Slice(const scalar *first, i64 outer_stride, i64 k_stride, i64 outers)
      : line_stride(ALONG_K ? outer_stride : k_stride), outer_left((int)min64(outers, OUTER)) {
    next = first + line() * line_stride + position();
  }

  // Starts this thread's copies of the last slice, which begins at k = `first` and is `depth` deep.
  // The rest of the slice gets zeros.
  __device__ void fetch_last(scalar *slice, int first, int depth) const {
    const scalar *from = next + (ALONG_K ? first : first * line_stride);
    const int length = (ALONG_K ? depth : outer_left) - position();
    const int bytes = max(0, min(length, ITEMS)) * (int)sizeof(scalar);
#pragma unroll 1
    for (int current = line(); current < LINES;
         current += LINE_STEP, from += LINE_STEP * line_stride)
      copy_async<BYTES>(slice + place(current, position()), from,
                        current < (ALONG_K ? outer_left : depth) ? bytes : 0);
  }

  // Starts one of several `parts` of this thread's copies of the next whole slice, if it is
  // `wanted`. What lies beyond the outer edge is left as it is, since it reaches no stored element
  // of C.
  __device__ void fetch(scalar *slice, bool wanted, int part, int parts) {
    const int lines = !wanted                   ? 0
                      : ALONG_K                 ? outer_left - line()
                      : position() < outer_left ? LINES - line()
                                                : 0;
    slice += place(line(), position());
    UNROLL
    for (int copy = 0; copy < COPIES; copy++) {
      const int ahead = copy * LINE_STEP;
      const bool inside = (!ALONG_K && LINES % LINE_STEP == 0 ? 0 : ahead) < lines;
      if (copy * parts / COPIES != part) continue;
      constexpr bool MAY_BE_SHORT = RAGGED && !ALONG_K;
      const int valid = MAY_BE_SHORT ? min(outer_left - position(), ITEMS) * 2 : BYTES;
      const scalar *from = next + ahead * line_stride;
#if HAS_ASYNC_COPIES
      if constexpr (MAY_BE_SHORT)
        copy_part_async_if(inside, slice + place(ahead, 0), from, valid);
      else
        copy_async_if<BYTES>(inside, slice + place(ahead, 0), from);
#else
      if (inside) staged[copy].load(from, valid);
#endif
    }
    if (part == parts - 1) next += ALONG_K ? TILE_K : TILE_K * line_stride;
  }

  // Ends the copies of `fetch`, if they pass through registers.
  __device__ void deliver(scalar *slice) const {
#if !HAS_ASYNC_COPIES
    slice += place(line(), position());
    UNROLL
    for (int copy = 0; copy < COPIES; copy++) {
      if (LINES % LINE_STEP == 0 || line() + copy * LINE_STEP < LINES)
        staged[copy].store(slice + place(copy * LINE_STEP, 0));
    }
#endif
  }
};

typedef Slice<TILE_M, A_ALONG_K> SliceA;
typedef Slice<TILE_N, B_ALONG_K> SliceB;
constexpr int STAGE_SIZE = SliceA::SIZE + SliceB::SIZE;

// Copies to lines that start inside a 32-byte sector would cost up to a third of the speed.
extern __shared__ __align__(128) scalar stages[];

// The first row and column of the warp's part of the tile.
FUNCTION u32 warp_i() { return threadIdx.x / 32 % (TILE_M / WARP_M) * WARP_M; }
FUNCTION u32 warp_j() { return threadIdx.x / 32 / (TILE_M / WARP_M) * WARP_N; }

// The pipeline of both inputs.
struct Inputs {
  SliceA a;
  SliceB b;

  __device__ void fetch(int stage, bool wanted, int part, int parts) {
    a.fetch(stages + stage * STAGE_SIZE, wanted, part, parts);
    b.fetch(stages + stage * STAGE_SIZE + SliceA::SIZE, wanted, part, parts);
    if (part == parts - 1) commit_copies();
  }

  __device__ void deliver(int stage) const {
    a.deliver(stages + stage * STAGE_SIZE);
    b.deliver(stages + stage * STAGE_SIZE + SliceA::SIZE);
  }

  // Fills the pipeline for a sum over so many `slices`, from stage `first` on.
  __device__ void start(int first, int slices) {
#pragma unroll 1
    for (int stage = first; stage < STAGES - 1; stage++) {
      fetch(stage, stage < slices, 0, 1);
      deliver(stage);
    }
  }

  // Adds the products of the slices that `start` began. The stages are free after the next barrier.
  __device__ void add_to(Sums &sums, int slices) {
    Fragments fragments[2];
    const auto read = [&](int stage, int step) {
      const scalar *both = stages + stage * STAGE_SIZE;
      fragments[step % 2].read<SliceA, SliceB>(both + SliceA::index(warp_i(), step * STEP_K),
                                               both + SliceA::SIZE +
                                                   SliceB::index(warp_j(), step * STEP_K));
    };
    wait_for_copies<STAGES - 2>();
    __syncthreads();
    read(0, 0);

    // Asynchronous copies are shared out among the steps. Others start at once, to arrive in time.
    constexpr int PARTS = HAS_ASYNC_COPIES ? STEPS - 1 : 1;
    int reading = 0;
#pragma unroll 1
    for (int left = slices; left > 0; left--) {
      const int filling = (reading == 0 ? STAGES : reading) - 1;
      UNROLL
      for (int step = 0; step < STEPS; step++) {
        if (step == STEPS - 1) {
          // The last step's fragments are in registers, so the stage is free and the next is due.
          deliver(filling);
          wait_for_copies<STAGES - 2>();
          __syncthreads();
          reading = reading == STAGES - 1 ? 0 : reading + 1;
        }
        read(reading, (step + 1) % STEPS);
        if (step < PARTS) fetch(filling, left >= STAGES, step, PARTS);
        sums.add(fragments[step % 2]);
      }
    }
  }
};

// Writes the block's sums over the stages, in columns SUMS_PITCH apart, and returns the first.
FUNCTION number *gather_sums(const Sums &sums) {
  __syncthreads();
  sums.write((number *)stages + warp_j() * SUMS_PITCH + warp_i(), SUMS_PITCH);
  __syncthreads();
  return (number *)stages;
}
