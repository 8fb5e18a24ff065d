// Copies from global to shared memory. From sm_80 on they are asynchronous, with cp.async. Before
// that they pass through registers.

#pragma once

#include "dialect.h"

#define HAS_ASYNC_COPIES (__CUDA_ARCH__ >= 800)

#if HAS_ASYNC_COPIES

// Starts a copy of 4, 8 or 16 BYTES to shared memory. Only `valid` bytes are read; the rest are
// zero.
template <int BYTES> FUNCTION void copy_async(void *to, const void *from, int valid) {
  const u32 address = shared_address(to);
  if constexpr (BYTES == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                 "r"(valid));
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(address), "l"(from),
                 "r"(valid), "n"(BYTES));
}

// Starts a copy of all BYTES if it is `wanted`, without a branch.
template <int BYTES> FUNCTION void copy_async_if(bool wanted, void *to, const void *from) {
  const u32 address = shared_address(to);
  if constexpr (BYTES == 16)
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::
            "r"(address),
        "l"(from), "r"((u32)wanted));
  else
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], %3; }" ::
            "r"(address),
        "l"(from), "r"((u32)wanted), "n"(BYTES));
}

// Starts a copy of 16 bytes if it is `wanted`. Only `valid` bytes are read; the rest are zero.
FUNCTION void copy_part_async_if(bool wanted, void *to, const void *from, int valid) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16, %3; }" ::
          "r"(shared_address(to)),
      "l"(from), "r"((u32)wanted), "r"(valid));
}

// Closes a group of this thread's copies.
FUNCTION void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most PENDING of this thread's groups are in flight.
template <int PENDING> FUNCTION void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

#else

// The registers that hold a copy of 4, 8 or 16 BYTES on its way.
template <int BYTES> struct __align__(BYTES) Staged {
  u32 words[BYTES / 4];

  // Loads `valid` bytes, an even number, and makes the rest zero. It goes past L1, since another
  // block may have written them.
  __device__ void load(const void *from, int valid = BYTES) {
    if (valid == BYTES) {
      if constexpr (BYTES == 16) *(uint4 *)words = __ldcg((const uint4 *)from);
      if constexpr (BYTES == 8) *(uint2 *)words = __ldcg((const uint2 *)from);
      if constexpr (BYTES == 4) *words = __ldcg((const u32 *)from);
      return;
    }
    const auto half = [&](int index) -> u32 {
      return 2 * index < valid ? __ldcg((const unsigned short *)from + index) : 0;
    };
    UNROLL
    for (int w = 0; w < BYTES / 4; w++) words[w] = half(2 * w) | half(2 * w + 1) << 16;
  }

  __device__ void store(void *to) const { *(Staged *)to = *this; }
};

// Copies at once, so there is nothing to commit or wait for.
template <int BYTES> FUNCTION void copy_async(void *to, const void *from, int valid) {
  Staged<BYTES> staged;
  staged.load(from, valid);
  staged.store(to);
}
FUNCTION void commit_copies() {}
template <int PENDING> FUNCTION void wait_for_copies() {}

#endif
