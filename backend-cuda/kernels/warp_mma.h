// A warp's share of gemm.cu in f64 or c64, on tensor cores, in steps STEP_K deep.

constexpr int PARTS = 1 + COMPLEX, MMAS_M = WARP_M / 16, MMAS_N = WARP_N / 8;

// Fragments are read an element at a time, so a slice may keep either axis contiguous.
constexpr bool READS_ALONG_K = true;

// Elements after each line of a slice, so that the loads of a fragment meet no bank twice.
FUNCTION constexpr int padding(bool along_k) { return COMPLEX && !along_k ? 2 : 4; }

// Negates by the sign bit, which keeps the FP64 pipe free.
FUNCTION double flip(double x, bool negative) {
  return __hiloint2double(__double2hiint(x) ^ ((u32)negative << 31), __double2loint(x));
}

// The inputs of one step, with real and imaginary parts apart.
struct Fragments {
  double a[MMAS_M][PARTS][STEP_K / 2], b[MMAS_N][PARTS][STEP_K / 4];

  // The pointers are at the warp's first element of each slice.
  template <class A, class B>
  __device__ void read(const scalar *from_a, const scalar *from_b, bool conj_a, bool conj_b) {
    const u32 g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    UNROLL for (int q = 0; q < STEP_K / 4; q++) {
      UNROLL for (int r = 0; r < 2 * MMAS_M; r++) {
        const number x = (from_a + A::index(g, t))[A::index(8 * r, 4 * q)];
        a[r / 2][0][2 * q + r % 2] = re_of(x);
        if (COMPLEX) a[r / 2][COMPLEX][2 * q + r % 2] = flip(im_of(x), conj_a);
      }
      UNROLL for (int s = 0; s < MMAS_N; s++) {
        const number x = (from_b + B::index(g, t))[B::index(8 * s, 4 * q)];
        b[s][0][q] = re_of(x);
        if (COMPLEX) b[s][COMPLEX][q] = flip(im_of(x), conj_b);
      }
    }
  }
};

struct Sums {
  double sum[MMAS_N][MMAS_M][PARTS][4];

  __device__ void add(const Fragments &x) {
    UNROLL for (int b_part = 0; b_part < PARTS; b_part++) {
      UNROLL for (int a_part = 0; a_part < PARTS; a_part++) {
        UNROLL for (int s = 0; s < MMAS_N; s++) {
          double y[STEP_K / 4];
          UNROLL for (int q = 0; q < STEP_K / 4; q++) y[q] =
              a_part && b_part ? flip(x.b[s][b_part][q], true) : x.b[s][b_part][q];
          UNROLL for (int r = 0; r < MMAS_M; r++)
              mma<STEP_K>(sum[s][r][a_part ^ b_part], x.a[r][a_part], y);
        }
      }
    }
  }

  // Writes the warp's part by columns, `pitch` apart.
  __device__ void write(number *to, int pitch) const {

    UNROLL for (int s = 0; s < MMAS_N; s++) {
      UNROLL for (int r = 0; r < MMAS_M; r++) {
        UNROLL for (int slot = 0; slot < 4; slot++) to[result_at(r, s, slot, pitch)] =
            make(sum[s][r][0][slot], sum[s][r][COMPLEX][slot]);
      }
    }
  }
};
