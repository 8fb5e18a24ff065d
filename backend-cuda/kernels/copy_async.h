// Asynchronous copies from global to shared memory with cp.async, from sm_80 on.

#pragma once

#include "dialect.h"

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
