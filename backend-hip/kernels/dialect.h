// The macros of the portable kernels in HIP. docs/backends.md says what each must mean.
//
// The host defines WAVE_SIZE, and HEADERLESS if hipRTC leaves out its built-in header. This file
// keeps to the compiler's builtins, and so works either way.

#pragma once

typedef long long i64;
typedef unsigned long long u64;
typedef unsigned int u32;

#ifndef __device__
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads, waves)                                                          \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#endif

// HIP's second bound counts waves on each of a multiprocessor's four SIMDs, where eight always fit.
#define WAVES_PER_SIMD(threads, blocks)                                                            \
  ((((threads) + WAVE_SIZE - 1) / WAVE_SIZE * (blocks) + 3) / 4)
#define AT_MOST_8(waves) ((waves) < 8 ? (waves) : 8)

// A kernel that keeps to the registers with which so many blocks fit on a multiprocessor.
#define BOUNDED_KERNEL(threads, blocks)                                                            \
  extern "C" __global__ __launch_bounds__((threads), AT_MOST_8(WAVES_PER_SIMD(threads, blocks)))
#define KERNEL(threads) BOUNDED_KERNEL(threads, 1)
#define FUNCTION static __device__ inline __attribute__((always_inline))
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNROLL _Pragma("unroll")
#define UNROLL_ON_GPU UNROLL

// Hides an i64 from the optimiser, which would keep each of its multiples in registers.
#define OPAQUE(x) asm volatile("" : "+v"(x))

#define THREAD ((int)__builtin_amdgcn_workitem_id_x())
#define BLOCK_IN_LAUNCH ((i64)__builtin_amdgcn_workgroup_id_x())

// s_barrier alone orders no memory. The fences cover both local and global memory.
FUNCTION void barrier_global() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#define barrier_local() barrier_global()

// Loads a real or a half that will not be needed again, and so should leave the caches first.
#define READ_ONCE(address) __builtin_nontemporal_load(address)

#define FLOAT_BITS(x) __builtin_bit_cast(u32, (float)(x))
#define FLOAT_FROM_BITS(bits) __builtin_bit_cast(float, (u32)(bits))

FUNCTION float half_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
FUNCTION unsigned short float_to_half(float x) {
  return __builtin_bit_cast(unsigned short, (_Float16)x);
}

// ds_bpermute moves 32 bits, and names a lane by four times its number.
FUNCTION u32 shuffle_xor(u32 bits, int mask) {
  return __builtin_amdgcn_ds_bpermute(((THREAD % WAVE_SIZE) ^ mask) * 4, bits);
}
FUNCTION float shuffle_xor(float x, int mask) {
  return FLOAT_FROM_BITS(shuffle_xor(FLOAT_BITS(x), mask));
}
FUNCTION double shuffle_xor(double x, int mask) {
  const u64 bits = __builtin_bit_cast(u64, x);
  const u64 low = shuffle_xor((u32)bits, mask), high = shuffle_xor((u32)(bits >> 32), mask);
  return __builtin_bit_cast(double, high << 32 | low);
}
// The real x of the lane whose index is this lane's xor `mask`, which is below 32.
#define SHUFFLE_XOR(x, mask) shuffle_xor(x, mask)

#ifdef HEADERLESS
// The functions of <cmath> that the built-in header would declare, for one type. `__ocml` is ROCm's
// device library.
#define MATHEMATICS(type, suffix, bits)                                                            \
  extern "C" __device__ __attribute__((const)) type __ocml_hypot_f##bits(type, type);              \
  FUNCTION type hypot(type x, type y) { return __ocml_hypot_f##bits(x, y); }                       \
  extern "C" __device__ __attribute__((const)) type __ocml_ldexp_f##bits(type, int);               \
  FUNCTION type ldexp(type x, int power) { return __ocml_ldexp_f##bits(x, power); }                \
  extern "C" __device__ __attribute__((const)) int __ocml_ilogb_f##bits(type);                     \
  FUNCTION int ilogb(type x) { return __ocml_ilogb_f##bits(x); }                                   \
  extern "C" __device__ __attribute__((const)) type __ocml_log_f##bits(type);                      \
  FUNCTION type log(type x) { return __ocml_log_f##bits(x); }                                      \
  extern "C" __device__ __attribute__((const)) type __ocml_exp_f##bits(type);                      \
  FUNCTION type exp(type x) { return __ocml_exp_f##bits(x); }                                      \
  extern "C" __device__ __attribute__((const)) type __ocml_expm1_f##bits(type);                    \
  FUNCTION type expm1(type x) { return __ocml_expm1_f##bits(x); }                                  \
  extern "C" __device__ __attribute__((const)) type __ocml_sin_f##bits(type);                      \
  FUNCTION type sin(type x) { return __ocml_sin_f##bits(x); }                                      \
  extern "C" __device__ __attribute__((const)) type __ocml_cos_f##bits(type);                      \
  FUNCTION type cos(type x) { return __ocml_cos_f##bits(x); }                                      \
  extern "C" __device__ __attribute__((const)) type __ocml_atan2_f##bits(type, type);              \
  FUNCTION type atan2(type y, type x) { return __ocml_atan2_f##bits(y, x); }                       \
  FUNCTION type sqrt(type x) { return __builtin_sqrt##suffix(x); }                                 \
  FUNCTION type fabs(type x) { return __builtin_fabs##suffix(x); }                                 \
  FUNCTION type fmax(type x, type y) { return __builtin_fmax##suffix(x, y); }                      \
  FUNCTION type fmin(type x, type y) { return __builtin_fmin##suffix(x, y); }                      \
  FUNCTION type copysign(type x, type y) { return __builtin_copysign##suffix(x, y); }              \
  FUNCTION type fma(type x, type y, type z) { return __builtin_fma##suffix(x, y, z); }             \
  FUNCTION bool isnan(type x) { return __builtin_isnan(x); }                                       \
  FUNCTION bool isfinite(type x) { return __builtin_isfinite(x); }
MATHEMATICS(float, f, 32)
MATHEMATICS(double, , 64)
FUNCTION int min(int x, int y) { return x < y ? x : y; }
FUNCTION int max(int x, int y) { return x > y ? x : y; }
#endif
