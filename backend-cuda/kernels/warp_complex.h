// A warp's share of gemm.cu in c64, on tensor cores, in steps 4 deep.
//
// One real product of tensor.h is a complex one of 8 x 8 x 4:
//
//   [ re C ]    [ re A  -im A ] [ re B ]
//   [ im C ] += [ im A   re A ] [ im B ]
//
// So an element of B is a fragment just as it is loaded, and one of A takes only a copy.

constexpr int MMAS_M = WARP_M / 8, MMAS_N = WARP_N / 8;

// Fragments are read an element at a time, so a slice may keep either axis contiguous.
constexpr bool READS_ALONG_K = true;

// Elements after each line of a slice, so that the loads of a fragment meet no bank twice.
FUNCTION constexpr int padding(bool along_k) { return along_k ? 4 : 2; }

// Negates by the sign bit, which keeps the FP64 pipe free.
FUNCTION double flip(double x, bool negative) {
  return negative ? __hiloint2double(__double2hiint(x) ^ 1u << 31, __double2loint(x)) : x;
}

// The inputs of one step.
struct Fragments {
  number a[MMAS_M], b[MMAS_N];

  // The pointers are at the warp's first element of each slice.
  template <class A, class B> __device__ void read(const scalar *from_a, const scalar *from_b) {
    const u32 g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    UNROLL for (int r = 0; r < MMAS_M; r++) a[r] = (from_a + A::index(g, t))[A::index(8 * r, 0)];
    UNROLL for (int s = 0; s < MMAS_N; s++) b[s] = (from_b + B::index(g, t))[B::index(8 * s, 0)];
  }
};

struct Sums {
  double sum[MMAS_N][MMAS_M][4];

  __device__ void add(const Fragments &x) {
    UNROLL for (int r = 0; r < MMAS_M; r++) {
      const number z = x.a[r];
      const double a[4] = {z.re, flip(z.im, A_CONJUGATED), flip(z.im, A_CONJUGATED == B_CONJUGATED),
                           flip(z.re, B_CONJUGATED)};
      UNROLL for (int s = 0; s < MMAS_N; s++) {
        const double b[2] = {x.b[s].re, x.b[s].im};
        mma<8>(sum[s][r], a, b);
      }
    }
  }

  // Writes the warp's part by columns, `pitch` apart.
  __device__ void write(number *to, int pitch) const {
    to += threadIdx.x % 32 / 4 + threadIdx.x % 4 * 2 * pitch;
    UNROLL for (int s = 0; s < MMAS_N; s++) {
      UNROLL for (int r = 0; r < MMAS_M; r++) {
        UNROLL for (int e = 0; e < 2; e++) to[8 * r + (8 * s + e) * pitch] =
            make(sum[s][r][e], sum[s][r][2 + e]);
      }
    }
  }
};
