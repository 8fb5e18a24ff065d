// Hopper's mbarriers, thread block clusters and tensor memory accelerator (TMA), from sm_90 on.
// Shared memory is addressed by the 32-bit offsets that `shared_address` gives.

#pragma once

#include "dialect.h"

// The address of the same location in another block of the cluster.
FUNCTION u32 address_in(u32 block, u32 address) {
  u32 remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(block));
  return remote;
}

// Waits for every thread of the cluster, which then sees the mbarriers that the others have
// initialised.
FUNCTION void cluster_sync() {
  asm volatile(
      "fence.mbarrier_init.release.cluster; barrier.cluster.arrive; barrier.cluster.wait;" ::
          : "memory");
}

// Initialises an mbarrier. A phase of it ends once it has had its `arrivals`, and all the bytes
// that they expected.
FUNCTION void mbarrier_init(u32 barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Arrives at an mbarrier, whose phase must then also wait for so many `bytes` of asynchronous
// copies.
FUNCTION void mbarrier_arrive_expect(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// Arrives at an mbarrier in some block of the cluster.
FUNCTION void mbarrier_arrive_in(u32 block, u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(address_in(block, barrier))
               : "memory");
}

// Waits for the end of an mbarrier's `phase`, which must be the current one or the one before.
FUNCTION void mbarrier_wait(u32 barrier, u32 phase, u32 *stalled) {
#pragma unroll 1
  for (u32 polls = 1;; polls++) {
    u32 ended;
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(ended)
        : "r"(barrier), "r"(phase % 2)
        : "memory");
    if (ended || !keeps_waiting(polls, stalled)) return;
  }
}

// PTX has `st.async` from CUDA 12.1 on. Without it, the whole cluster waits for the stores.
#define HAS_ASYNC_STORES (__CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ > 0)

// Starts to store 16 bytes in another block of the cluster, where they count at `barrier`.
FUNCTION void store_in_cluster(u32 to, ulonglong2 x, u32 barrier) {
#if HAS_ASYNC_STORES
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, "
               "[%3];" ::"r"(to),
               "l"(x.x), "l"(x.y), "r"(barrier)
               : "memory");
#else
  asm volatile("st.shared::cluster.v2.b64 [%0], {%1, %2};" ::"r"(to), "l"(x.x), "l"(x.y)
               : "memory");
#endif
}

// Waits for the so many `bytes` that `store_in_cluster` brings to this block in a `phase` of a
// barrier that expects one arrival. Every thread of the cluster must call.
FUNCTION void await_stores_in_cluster(u32 barrier, u32 phase, u32 bytes, u32 *stalled) {
#if HAS_ASYNC_STORES
  if (threadIdx.x == blockDim.x - 1) mbarrier_arrive_expect(barrier, bytes);
  mbarrier_wait(barrier, phase, stalled);
#else
  cluster_sync();
#endif
}

// A CUtensorMap, which describes a batch of matrices to the TMA. src/tensor_map.rs encodes it.
struct __align__(64) TensorMap {
  u64 opaque[16];
};

// Starts to load the box at (x, y) of member z, with zeros beyond the edges. If BLOCKS is above 1,
// it is multicast to so many blocks of the cluster. The bytes count at each block's `barrier`.
template <int BLOCKS>
FUNCTION void tma_load(u32 to, u32 barrier, const TensorMap &map, int x, int y, int z) {
  if constexpr (BLOCKS == 1)
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%3, %4, %5}], [%2];" ::"r"(to),
                 "l"(&map), "r"(barrier), "r"(x), "r"(y), "r"(z)
                 : "memory");
  else
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(to),
                 "l"(&map), "r"(barrier), "r"(x), "r"(y), "r"(z),
                 "h"((unsigned short)((1 << BLOCKS) - 1))
                 : "memory");
}

// Starts to store the part of a box that is within the edges.
FUNCTION void tma_store(u32 from, const TensorMap &map, int x, int y, int z) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%2, %3, %4}], [%0];"
               "cp.async.bulk.commit_group;" ::"r"(from),
               "l"(&map), "r"(x), "r"(y), "r"(z)
               : "memory");
}

// Waits until this thread's stores have finished with shared memory.
FUNCTION void tma_wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// Makes this thread's writes to shared memory visible to the TMA, after the next barrier.
FUNCTION void tma_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
