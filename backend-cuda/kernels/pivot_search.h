// The search for a pivot row among all the blocks of a panel, which ends with every thread having
// that row.
//
// Each warp puts its best candidate in shared memory, and the block's best goes to the other
// blocks. With CLUSTER they are a cluster, and write into each other's shared memory. Otherwise
// they are a cooperative grid and use global memory, where every 8 bytes carry the round's number,
// so that a reader needs no fence to know that they are fresh. Rounds use two sets of mailboxes in
// turn: no block can be two rounds ahead of another, since it needs that block's candidate to
// finish a round.

#pragma once

#include "hopper.h"
#include "scalar.h"

constexpr int WARPS = THREADS / 32;
// The position of a row that has been a pivot, or that is beyond the panel.
constexpr u32 RETIRED = ~0u;

// What rows are compared by.
struct __align__(16) Key {
  u64 size;     // ordered like |re| + |im|, with NaN on top
  u32 position; // where the interchanges so far have put the row, or RETIRED
  u32 row;      // where it lies in memory
};

// A candidate for the pivot, with its row of the strip.
struct __align__(16) Candidate {
  Key key;
  number values[STRIP];
};
constexpr int WORDS = sizeof(Candidate) / 8;

// The `size` of a Key. Like all steps of the search it avoids branches, since the search is a
// panel's critical path.
FUNCTION u64 size_of(number x) {
  const real size = COMPLEX ? abs1(x) : re_of(x);
  const u64 bits = REAL_BYTES == 8 ? __double_as_longlong(size) : (u64)__float_as_uint(size) << 32;
  const u64 infinity = REAL_BYTES == 8 ? 0x7ffull << 52 : 0xffull << 55;
  return min(bits & ~0ull >> 1, infinity + 1);
}

FUNCTION Key better(const Key &x, const Key &y) {
  const bool first = (x.size > y.size) | ((x.size == y.size) & (x.position < y.position));
  return {first ? x.size : y.size, first ? x.position : y.position, first ? x.row : y.row};
}

FUNCTION Key no_row() { return {0, RETIRED, 0}; }

// The largest x in a warp.
FUNCTION u32 warp_max(u32 x) {
#ifdef WARP_MAX
  return WARP_MAX(x);
#else
  UNROLL
  for (int mask = 16; mask > 0; mask /= 2) x = max(x, SHUFFLE_XOR(x, mask));
  return x;
#endif
}

// A mask of the lane with the best key. The upper half of the size nearly always decides.
FUNCTION u32 best_lane(const Key &key) {
  const u32 high = (u32)(key.size >> 32), low = (u32)key.size;
  bool best = high == warp_max(high);
  u32 lanes = __ballot_sync(~0u, best);
  if (__builtin_expect(lanes & (lanes - 1), 0)) {
    best &= low == warp_max(best ? low : 0);
    best &= ~key.position == warp_max(best ? ~key.position : 0);
    lanes = __ballot_sync(~0u, best);
    lanes &= -lanes;
  }
  return lanes;
}

// The best of up to 32 candidates. A whole warp must call.
FUNCTION const Candidate &best_of(const Candidate *candidates, int count) {
  const int lane = threadIdx.x % 32;
  return candidates[31 - __clz(best_lane(lane < count ? candidates[lane].key : no_row()))];
}

#if CLUSTER

struct PivotSearch {
  Candidate of_warps[2][WARPS], of_blocks[2][CLUSTER];
  u64 arrivals[2];

  __device__ void open() {
    if (threadIdx.x < 2) mbarrier_init(shared_address(arrivals + threadIdx.x), 1);
    cluster_sync();
  }

  // No block may leave while its last candidate is on the way.
  __device__ void close() { cluster_sync(); }

  // Returns the best candidate of all blocks, once each warp has written its element of `of_warps`.
  __device__ const Candidate &find(u32 round, int block, int blocks, ulonglong2 *, u32 *stalled) {
    const int set = round % 2, lane = threadIdx.x % 32;
    __syncthreads();
    const Candidate &of_block = best_of(of_warps[set], WARPS);
    if (blocks == 1) return of_block;
    const u32 barrier = shared_address(arrivals + set);
    if (lane < WORDS / 2) {
      const ulonglong2 piece = ((const ulonglong2 *)&of_block)[lane];
#pragma unroll 1
      for (int to = threadIdx.x / 32; to < blocks; to += WARPS) {
        store_in_cluster(address_in(to, shared_address(&of_blocks[set][block]) + 16 * lane), piece,
                         address_in(to, barrier));
      }
    }
    await_stores_in_cluster(barrier, round / 2, blocks * sizeof(Candidate), stalled);
    return best_of(of_blocks[set], blocks);
  }
};

#else

struct PivotSearch {
  Candidate of_warps[2][WARPS], winner;

  __device__ void open() {}
  __device__ void close() {}

  // Waits for two neighbouring words. If they never come, it returns those of `no_row`.
  __device__ static ulonglong2 collect_pair(ulonglong2 *box, u32 stamp, u32 *stalled) {
    u64 words[2];
    if (!mailbox_collect({(u64 *)box, (u64 *)(box + 1)}, stamp, words, stalled))
      return make_ulonglong2(0, RETIRED);
    return make_ulonglong2(words[0], words[1]);
  }

  // Returns the best candidate of all blocks, once each warp has written its element of `of_warps`.
  // `mail` starts as zeros, and has two sets of WORDS mailboxes for each block.
  __device__ const Candidate &find(u32 round, int block, int blocks, ulonglong2 *mail,
                                   u32 *stalled) {
    const int set = round % 2, lane = threadIdx.x;
    __syncthreads();
    if (blocks == 1) return best_of(of_warps[set], WARPS);
    if (threadIdx.x < 32) {
      mail += set * blocks * WORDS;
      const u64 *of_block = (const u64 *)&best_of(of_warps[set], WARPS);
      if (lane < WORDS / 2) {
        UNROLL
        for (int e = 0; e < 2; e++)
          mailbox_post((u64 *)(mail + block * WORDS + 2 * lane + e), of_block[2 * lane + e],
                       round + 1);
      }
      Key best = no_row();
#pragma unroll 1
      for (int from = lane; from < blocks; from += 32) {
        const ulonglong2 words = collect_pair(mail + from * WORDS, round + 1, stalled);
        best = better({words.x, (u32)words.y, (u32)(words.y >> 32)}, best);
      }
      const u32 from = __shfl_sync(~0u, best.row, 31 - __clz(best_lane(best))) / (THREADS * ROWS);
      if (lane < WORDS / 2)
        ((ulonglong2 *)&winner)[lane] =
            collect_pair(mail + from * WORDS + 2 * lane, round + 1, stalled);
    }
    __syncthreads();
    return winner;
  }
};

#endif
