// Makes a HIP program C++ for the host: the attributes, and the builtins of AMD's compiler that the
// kernels use. A thread is a fibre, which src/block.rs schedules.

namespace stand_in {

typedef unsigned long long Word;
// The two words that each lane of a wave has given to a cross-lane instruction.
typedef Word Shown[64][2];

// Which thread is running, and the calls by which it yields to the scheduler.
struct Place {
  unsigned thread, block;
  void (*barrier)();
  const Shown &(*show)(Word, Word);
};
static Place place;

// What a compiled program exports to the scheduler.
struct Kernel {
  void (*enter)(void **);
  Place *place;
  char *local, *local_end;
  Word pointers;
  unsigned threads;
};

#if defined(__gfx90a__) || defined(__gfx942__)
constexpr int lanes = 64;
#else
constexpr int lanes = 32;
#endif

template <class T> constexpr Word is_pointer = 0;
template <class T> constexpr Word is_pointer<T *> = 1;
template <int... I> struct Indices {};
template <class... A> using IndicesOf = Indices<__integer_pack((int)sizeof...(A))...>;

template <class... A, int... I> void call(void (*kernel)(A...), void **arguments, Indices<I...>) {
  kernel(*(A *)arguments[I]...);
}
template <class... A> void call(void (*kernel)(A...), void **arguments) {
  call(kernel, arguments, IndicesOf<A...>());
}
template <class... A> constexpr Word pointers(void (*)(A...)) {
  Word bits = 0, index = 0;
  ((bits |= is_pointer<A> << index++), ...);
  return bits;
}

} // namespace stand_in

// Local memory is a separate section, so that it can be measured and filled with NaN for each
// block.
extern "C" __attribute__((visibility("hidden"))) char __start_local[], __stop_local[];
asm(".pushsection local, \"aw\"; .popsection");

#define __device__
#define __global__
#define __shared__ static __attribute__((section("local")))
// This macro comes between `extern "C"` and the kernel.
#define __launch_bounds__(threads, waves)                                                          \
  constexpr unsigned stand_in_threads = threads;                                                   \
  extern "C"

#define EXPORT(kernel)                                                                             \
  static void stand_in_enter(void **arguments) { stand_in::call(kernel, arguments); }              \
  extern "C" constexpr stand_in::Kernel stand_in_kernel = {                                        \
      stand_in_enter, &stand_in::place,           __start_local,                                   \
      __stop_local,   stand_in::pointers(kernel), stand_in_threads};

#define __builtin_amdgcn_workitem_id_x() stand_in::place.thread
#define __builtin_amdgcn_workgroup_id_x() stand_in::place.block
#define __builtin_amdgcn_s_barrier() stand_in::place.barrier()
#define __builtin_amdgcn_fence(order, scope) asm volatile("" ::: "memory")
#define __builtin_nontemporal_load(address) (*(address))

inline int __builtin_amdgcn_ds_bpermute(int address, int bits) {
  return stand_in::place.show(bits, 0)[address / 4 % stand_in::lanes][0];
}

extern "C" inline float __ocml_hypot_f32(float x, float y) { return __builtin_hypotf(x, y); }
extern "C" inline float __ocml_ldexp_f32(float x, int power) { return __builtin_ldexpf(x, power); }
extern "C" inline double __ocml_ldexp_f64(double x, int power) { return __builtin_ldexp(x, power); }
extern "C" inline float __ocml_log_f32(float x) { return __builtin_logf(x); }
extern "C" inline double __ocml_log_f64(double x) { return __builtin_log(x); }
extern "C" inline float __ocml_exp_f32(float x) { return __builtin_expf(x); }
extern "C" inline double __ocml_exp_f64(double x) { return __builtin_exp(x); }
extern "C" inline float __ocml_expm1_f32(float x) { return __builtin_expm1f(x); }
extern "C" inline double __ocml_expm1_f64(double x) { return __builtin_expm1(x); }
extern "C" inline float __ocml_sin_f32(float x) { return __builtin_sinf(x); }
extern "C" inline double __ocml_sin_f64(double x) { return __builtin_sin(x); }
extern "C" inline float __ocml_cos_f32(float x) { return __builtin_cosf(x); }
extern "C" inline double __ocml_cos_f64(double x) { return __builtin_cos(x); }
extern "C" inline float __ocml_atan2_f32(float y, float x) { return __builtin_atan2f(y, x); }
extern "C" inline double __ocml_atan2_f64(double y, double x) { return __builtin_atan2(y, x); }
extern "C" inline int __ocml_ilogb_f32(float x) { return __builtin_ilogbf(x); }
extern "C" inline int __ocml_ilogb_f64(double x) { return __builtin_ilogb(x); }
extern "C" inline double __ocml_hypot_f64(double x, double y) { return __builtin_hypot(x, y); }

#if defined(__gfx90a__) || defined(__gfx942__)
namespace stand_in {

// D = A B + C of order 16, as in AMD's manuals of the CDNA instruction sets. Lane 16 g + l holds
// the elements of row l of A, and of column l of B, in the gth quarter of the sum. Its register r
// of D is in column l, and in row 4 g + r, except that for f64 the row is 4 r + g.
template <class Input, int PACK, class Sums, class Widen>
Sums mfma(Word a, Word b, Sums sums, Widen widen) {
  const Shown &shown = place.show(a, b);
  const int g = place.thread % lanes / 16, l = place.thread % 16;
  for (int r = 0; r < 4; r++) {
    const int row = sizeof(Input) == 8 ? 4 * r + g : 4 * g + r;
    for (int quarter = 0; quarter < 4; quarter++) {
      const Input *x = (const Input *)&shown[16 * quarter + row][0];
      const Input *y = (const Input *)&shown[16 * quarter + l][1];
      for (int p = 0; p < PACK; p++) sums[r] += widen(x[p]) * widen(y[p]);
    }
  }
  return sums;
}

typedef double Doubles __attribute__((vector_size(32)));
typedef float Floats __attribute__((vector_size(16)));
typedef _Float16 Halves __attribute__((vector_size(8)));
typedef short Shorts __attribute__((vector_size(8)));

} // namespace stand_in

// The last three arguments of each broadcast or negate, and must be zero here.
#define MFMA(name, Operand, Bits, Input, PACK, Sums, widened)                                      \
  inline stand_in::Sums __builtin_amdgcn_mfma_##name(Operand a, Operand b, stand_in::Sums c,       \
                                                     int cbsz, int abid, int blgp) {               \
    if (cbsz | abid | blgp) __builtin_trap();                                                      \
    return stand_in::mfma<Input, PACK>(__builtin_bit_cast(Bits, a), __builtin_bit_cast(Bits, b),   \
                                       c, [](Input x) { return widened; });                        \
  }
MFMA(f64_16x16x4f64, double, stand_in::Word, double, 1, Doubles, x)
MFMA(f32_16x16x4f32, float, unsigned, float, 1, Floats, x)
MFMA(f32_16x16x16f16, stand_in::Halves, stand_in::Word, _Float16, 4, Floats, (float)x)
MFMA(f32_16x16x16bf16_1k, stand_in::Shorts, stand_in::Word, unsigned short, 4, Floats,
     __builtin_bit_cast(float, (unsigned)x << 16))
#undef MFMA
#endif
