// The macros of the portable kernels in CUDA, with no header from a toolkit. docs/backends.md says
// what each must mean.

#pragma once

typedef long long i64;
typedef unsigned long long u64;
typedef unsigned int u32;

#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads)
// A kernel that keeps to the registers with which so many blocks fit on a multiprocessor.
#define BOUNDED_KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define ALIGNED(bytes) __align__(bytes)
#define UNROLL _Pragma("unroll")
#define UNROLL_ON_GPU UNROLL

// Hides an i64 from the optimiser, which would keep each of its multiples in registers.
#define OPAQUE(x) asm volatile("" : "+l"(x))

#define THREAD ((int)threadIdx.x)
#define BLOCK_IN_LAUNCH ((i64)blockIdx.x)

#define barrier_local() __syncthreads()
#define barrier_global() __syncthreads()

// Loads a real or a half that will not be needed again, and so should leave the caches first.
#define READ_ONCE(address) __ldcs(address)

// The real x of the lane whose index is this lane's xor `mask`, which is below 32.
#define SHUFFLE_XOR(x, mask) __shfl_xor_sync(~0u, x, mask)

// 1 / x to within a few ulps, where both are normal numbers. Unlike division it has no branch.
#define INVERSE(x) quick_inverse(x)
FUNCTION float quick_inverse(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
FUNCTION double quick_inverse(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1);
  return fma(y, fma(error, error, error), y);
}

// 1 / sqrt(x) to within an ulp, for a finite x. The library's has a call in it, which spills
// registers.
#define INVERSE_ROOT(x) inverse_root(x)
FUNCTION double inverse_root(double x) {
  const bool is_tiny = __double2hiint(x) < 1 << 20;
  const double normal = is_tiny ? x * 0x1p108 : x;
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(normal));
  const double error = fma(-normal * y, y, 1), scaled = is_tiny ? y * 0x1p54 : y;
  return fma(fma(error, 0.375, 0.5), error * scaled, scaled);
}
FUNCTION float inverse_root(float x) {
  const float y = rsqrtf(x);
  return fma(fma(-x * y, y, 1.0f), y / 2, y);
}

// The threads of a warp can wait for each other without the rest of the block.
#define WARP 32
#define barrier_warp() __syncwarp()
#if __CUDA_ARCH__ >= 800
#define WARP_MAX(x) __reduce_max_sync(~0u, x)
#endif

#define FLOAT_BITS(x) __float_as_uint(x)
#define FLOAT_FROM_BITS(bits) __uint_as_float(bits)

FUNCTION float half_to_float(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

FUNCTION unsigned short float_to_half(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

// The rest is for block groups, and for the kernels that only CUDA has.

// A wait that takes this many polls has lost a block.
#ifndef MOST_POLLS
#define MOST_POLLS (1u << 27)
#endif

// Whether some wait of this kernel has given up, in this launch or an earlier one.
static __device__ volatile bool has_given_up;

// Whether a wait that has failed so many `polls` should go on. One that gives up soon ends all the
// others, and sets `stalled`, a word in the host's memory, so that the host fails the call. The
// kernel runs on to its end, with wrong values but valid indices: a trap would destroy the context,
// which other libraries share.
FUNCTION bool keeps_waiting(u32 polls, volatile u32 *stalled) {
  if (__builtin_expect(polls % 1024 != 0, 1)) return true;
  if (polls >= MOST_POLLS) *stalled = 1, has_given_up = true;
  return !has_given_up;
}

// The number of blocks that have taken a ticket from a counter before this one.
#define take_ticket(counter) atomicAdd(counter, 1u)

// The real x of a lane of the warp.
#define SHUFFLE_FROM(x, lane) __shfl_sync(~0u, x, lane)

// Lets other warps have the memory system while this one waits.
#if __CUDA_ARCH__ >= 700
#define pause_briefly() __nanosleep(200)
#else
#define pause_briefly()
#endif

// The 32-bit address by which PTX knows a location in shared memory.
FUNCTION u32 shared_address(const void *shared) { return (u32)__cvta_generic_to_shared(shared); }

// The mailboxes of block_group.h. A mailbox of 16 bytes holds a word in two halves, each beside the
// stamp of its round, since only 8 bytes are sure to arrive together.

#if __CUDA_ARCH__ >= 700
#define fence_device() asm volatile("fence.acq_rel.gpu;" ::: "memory")
#define RELAXED ".relaxed.gpu"
#else
#define fence_device() asm volatile("membar.gl;" ::: "memory")
#define RELAXED ".volatile"
#endif

FUNCTION u64 word_of(float x) { return __float_as_uint(x); }
FUNCTION u64 word_of(double x) { return __double_as_longlong(x); }
FUNCTION void from_word(u64 word, float &x) { x = __uint_as_float((u32)word); }
FUNCTION void from_word(u64 word, double &x) { x = __longlong_as_double(word); }
FUNCTION void from_word(u64 word, u64 &x) { x = word; }

FUNCTION void mailbox_post(u64 *box, u64 word, u64 stamp) {
  asm volatile("st" RELAXED ".global.v2.u64 [%0], {%1, %2};" ::"l"(box),
               "l"((u32)word | stamp << 32), "l"(word >> 32 | stamp << 32));
}

// Waits until several mailboxes all have the stamp, and reads their words. It returns false if it
// gives up, and the words then mean nothing.
template <class T, int N>
FUNCTION bool mailbox_collect(u64 *const (&boxes)[N], u32 stamp, T (&words)[N], u32 *stalled) {
#pragma unroll 1
  for (u32 polls = 1;; polls++) {
    bool fresh = true;
    UNROLL
    for (int e = 0; e < N; e++) {
      u64 low, high;
      asm volatile("ld" RELAXED ".global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(low), "=l"(high)
                   : "l"(boxes[e]));
      fresh &= (low >> 32 == stamp) & (high >> 32 == stamp);
      from_word((u32)low | high << 32, words[e]);
    }
    if (fresh) return true;
    if (!keeps_waiting(polls, stalled)) return false;
  }
}
