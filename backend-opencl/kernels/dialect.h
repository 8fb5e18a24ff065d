// The macros of the portable kernels in OpenCL C 1.2. docs/backends.md says what each must mean.

#pragma once

#if defined(PRECISION_F64) || defined(PRECISION_C64) || DOUBLE_SOURCE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef long i64;
typedef ulong u64;
typedef uint u32;

#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1)))
#define BOUNDED_KERNEL(threads, blocks) KERNEL(threads)
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNROLL _Pragma("unroll")
// UNROLL_ON_GPU is for a loop that is unrolled only to keep an array in registers. A CPU keeps the
// array in memory across barriers anyway, and would take many seconds to compile the branches.
#if defined(__x86_64__) || defined(__aarch64__)
#define UNROLL_ON_GPU
#else
#define UNROLL_ON_GPU UNROLL
#endif

#define OPAQUE(x)
#define READ_ONCE(address) (*(address))

#define THREAD ((int)get_local_id(0))
#define BLOCK_IN_LAUNCH ((i64)get_group_id(0))

#define barrier_local() barrier(CLK_LOCAL_MEM_FENCE)
#define barrier_global() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define FLOAT_BITS(x) as_uint(x)
#define FLOAT_FROM_BITS(bits) as_float(bits)

// Loads and stores of halves need no extension, unlike arithmetic on them.
FUNCTION float half_to_float(ushort bits) { return vload_half(0, (const half *)&bits); }
FUNCTION ushort float_to_half(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half *)&bits);
  return bits;
}
