// C = alpha A B + beta C in f64 or c64 on tensor cores, on the stored part of C.
//
// A block owns a TILE_M x TILE_N tile of C, and each warp a WARP_M x WARP_N part of it in
// registers. Slices TILE_K deep stream through STAGES buffers of shared memory, and from there
// through two sets of fragments MMA_K deep, so that the tensor cores wait for neither memory nor
// the barrier. Tiles are taken in bands of BAND rows of tiles, so that the blocks that run together
// share their inputs in L2. RESIDENT blocks fit on a multiprocessor. All of these are tuned.
//
// A_ALONG_K and B_ALONG_K say which axis of each input is contiguous. A slice keeps that axis, and
// is padded so that the loads of a fragment meet no bank twice. A copy moves VECTOR elements.

#define THREADS (32 * (TILE_M / WARP_M) * (TILE_N / WARP_N))
constexpr int PARTS = 1 + COMPLEX, STEPS = TILE_K / MMA_K;
constexpr int MMAS_M = WARP_M / 16, MMAS_N = WARP_N / 8;

// One input, as OUTER rows of A or columns of B by TILE_K.
template <int OUTER, bool ALONG_K> struct Slice {
  static constexpr int LENGTH = ALONG_K ? TILE_K : OUTER, LINES = ALONG_K ? OUTER : TILE_K;
  static constexpr int PITCH = LENGTH + (COMPLEX && !ALONG_K ? 2 : 4), SIZE = LINES * PITCH;
  static constexpr int COPIES_IN_LINE = LENGTH / VECTOR, LINE_STEP = THREADS / COPIES_IN_LINE;
  static constexpr int COPIES = (LINES + LINE_STEP - 1) / LINE_STEP;

  const scalar *next;
  i64 line_stride;
  int outer_left;

  __device__ static int line() { return threadIdx.x / COPIES_IN_LINE; }
  __device__ static int position() { return threadIdx.x % COPIES_IN_LINE * VECTOR; }
  __device__ static int index(int outer, int p) {
    return ALONG_K ? outer * PITCH + p : p * PITCH + outer;
  }

  __device__ Slice(const scalar *first, i64 outer_stride, i64 k_stride, i64 outers)
      : line_stride(ALONG_K ? outer_stride : k_stride), outer_left((int)least(outers, OUTER)) {
    next = first + line() * line_stride + position();
  }

  // Starts this thread's copies of the last slice, which begins at step `first` and has `depth`
  // steps. Beyond them it gets zeros.
  __device__ void fetch_last(scalar *slice, int first, int depth) const {
    const scalar *from = next + (ALONG_K ? first : first * line_stride);
    const int length = (ALONG_K ? depth : outer_left) - position();
    const int bytes = max(0, min(length, VECTOR)) * (int)sizeof(scalar);
#pragma unroll 1
    for (int own = line(); own < LINES; own += LINE_STEP, from += LINE_STEP * line_stride)
      copy_async<VECTOR * sizeof(scalar)>(slice + own * PITCH + position(), from,
                                          own < (ALONG_K ? outer_left : depth) ? bytes : 0);
  }

  // Starts part `part` of `parts` of this thread's copies of the next whole slice, if it is
  // `wanted`. What lies beyond the outer edge is left as it is, since it reaches no stored element
  // of C.
  __device__ void fetch(scalar *slice, bool wanted, int part, int parts) {
    const int lines = !wanted                   ? 0
                      : ALONG_K                 ? outer_left - line()
                      : position() < outer_left ? LINES - line()
                                                : 0;
    UNROLL for (int copy = 0; copy < COPIES; copy++) {
      const int ahead = copy * LINE_STEP;
      if (copy * parts / COPIES == part)
        copy_async_if<VECTOR * sizeof(scalar)>(
            (!ALONG_K && LINES % LINE_STEP == 0 ? 0 : ahead) < lines,
            slice + (line() + ahead) * PITCH + position(), next + ahead * line_stride);
    }
    if (part == parts - 1) next += ALONG_K ? TILE_K : TILE_K * line_stride;
  }
};

typedef Slice<TILE_M, A_ALONG_K> SliceA;
typedef Slice<TILE_N, B_ALONG_K> SliceB;
constexpr int STAGE_SIZE = SliceA::SIZE + SliceB::SIZE;

// Negates by the sign bit, which keeps the FP64 pipe free.
FUNCTION double flip(double x, bool negative) {
  return __hiloint2double(__double2hiint(x) ^ ((u32)negative << 31), __double2loint(x));
}

// A warp's inputs for one step, with real and imaginary parts apart.
struct Fragments {
  double a[MMAS_M][PARTS][MMA_K / 2], b[MMAS_N][PARTS][MMA_K / 4];

  // The pointers are at this thread's first element of each slice.
  __device__ void read(const scalar *from_a, const scalar *from_b, int step, bool conj_a,
                       bool conj_b) {
    UNROLL for (int q = 0; q < MMA_K / 4; q++) {
      UNROLL for (int r = 0; r < 2 * MMAS_M; r++) {
        const number x = from_a[SliceA::index(8 * r, step * MMA_K + 4 * q)];
        a[r / 2][0][2 * q + r % 2] = re_of(x);
        if (COMPLEX) a[r / 2][COMPLEX][2 * q + r % 2] = flip(im_of(x), conj_a);
      }
      UNROLL for (int s = 0; s < MMAS_N; s++) {
        const number x = from_b[SliceB::index(8 * s, step * MMA_K + 4 * q)];
        b[s][0][q] = re_of(x);
        if (COMPLEX) b[s][COMPLEX][q] = flip(im_of(x), conj_b);
      }
    }
  }

  __device__ void accumulate(double (&sum)[MMAS_N][MMAS_M][PARTS][4]) const {
    UNROLL for (int b_part = 0; b_part < PARTS; b_part++) {
      UNROLL for (int a_part = 0; a_part < PARTS; a_part++) {
        UNROLL for (int s = 0; s < MMAS_N; s++) {
          double y[MMA_K / 4];
          UNROLL for (int q = 0; q < MMA_K / 4; q++) y[q] =
              a_part && b_part ? flip(b[s][b_part][q], true) : b[s][b_part][q];
          UNROLL for (int r = 0; r < MMAS_M; r++)
              mma<MMA_K>(sum[s][r][a_part ^ b_part], a[r][a_part], y);
        }
      }
    }
  }
};

// Finds tile number `tile` of a member. A band spans only the columns that meet the stored part;
// `tiles_of` in src/variants.rs counts the same way.
FUNCTION void locate(const Layout &c, u32 tile, i64 &i0, i64 &j0) {
  const u32 down = (u32)tiles_over(c.rows, TILE_M), across = (u32)tiles_over(c.cols, TILE_N);
  u32 top = 0;
  if (!(c.flags & (LOWER | UPPER))) {
    top = tile / across / BAND * BAND;
    tile -= top * across;
  }
#pragma unroll 1
  for (;; top += BAND) {
    const u32 height = min(BAND, down - top);
    const u32 left = c.flags & UPPER ? top * TILE_M / TILE_N : 0;
    const u32 right =
        c.flags & LOWER ? min(across, ((top + height) * TILE_M + TILE_N - 1) / TILE_N) : across;
    if (tile < height * (right - left)) {
      i0 = (i64)(top + tile % height) * TILE_M;
      j0 = (i64)(left + tile / height) * TILE_N;
      return;
    }
    tile -= height * (right - left);
  }
}

// Brings the block's tile of C to L2, in time for the end of the sum.
FUNCTION void prefetch(const scalar *tile, const Layout &c, int rows, int cols) {
  constexpr int SPAN = 128 / sizeof(scalar), SPANS = TILE_M / SPAN;
#pragma unroll 1
  for (int item = threadIdx.x; item < SPANS * cols; item += THREADS) {
    const int i = item % SPANS * SPAN;
    if (i < rows) asm volatile("prefetch.global.L2 [%0];" ::"l"(tile + at(c, i, item / SPANS)));
  }
}

extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void tessal_gemm_mma(
    GRID, COEFFICIENT(alpha), MATRIX(const scalar, a), MATRIX(const scalar, b), COEFFICIENT(beta),
    MATRIX(scalar, c), const i64 tiles) {
  extern __shared__ __align__(16) scalar stages[];

  i64 member = BLOCK < tiles ? 0 : BLOCK / tiles;
  i64 i0, j0;
  locate(c, (u32)(BLOCK - member * tiles), i0, j0);
  if (!in_triangle(c, i0 + TILE_M - 1, j0) && !in_triangle(c, i0, j0 + TILE_N - 1)) return;
  const int k = equals(VALUE(alpha, member), 0) ? 0 : (int)a.cols;
  if (k == 0 && equals(VALUE(beta, member), 1)) return;

  // The main loop needs every register, so the tile's place waits in shared memory.
  __shared__ i64 place[3];
  if (threadIdx.x == 0) place[0] = member, place[1] = i0, place[2] = j0;
  SliceA slice_a(MEMBER(a, member) + at(a, i0, 0), a.row_stride, a.col_stride, c.rows - i0);
  SliceB slice_b(MEMBER(b, member) + at(b, 0, j0), b.col_stride, b.row_stride, c.cols - j0);
  const auto fetch = [&](int stage, bool wanted, int part, int parts) {
    slice_a.fetch(stages + stage * STAGE_SIZE, wanted, part, parts);
    slice_b.fetch(stages + stage * STAGE_SIZE + SliceA::SIZE, wanted, part, parts);
    if (part == parts - 1) commit_copies();
  };
  // The last slice, which may be short, is summed first, so the loop meets only whole ones.
  const int slices = (k + TILE_K - 1) / TILE_K, last = max(slices - 1, 0) * TILE_K;
  slice_a.fetch_last(stages, last, k - last);
  slice_b.fetch_last(stages + SliceA::SIZE, last, k - last);
  commit_copies();
#pragma unroll 1
  for (int stage = 1; stage < STAGES - 1; stage++) fetch(stage, stage < slices, 0, 1);
  // A long sum would push C out of L2 again, and has less to gain.
  if (k <= 1024 && !equals(VALUE(beta, member), 0))
    prefetch(MEMBER(c, member) + at(c, i0, j0), c, slice_a.outer_left, slice_b.outer_left);

  const u32 warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const u32 warp_i = warp % (TILE_M / WARP_M) * WARP_M, warp_j = warp / (TILE_M / WARP_M) * WARP_N;
  Fragments fragments[2];
  const auto read = [&](int stage, int step) {
    const scalar *both = stages + stage * STAGE_SIZE;
    fragments[step % 2].read(both + SliceA::index(warp_i + g, t),
                             both + SliceA::SIZE + SliceB::index(warp_j + g, t), step,
                             a.flags & CONJUGATED, b.flags & CONJUGATED);
  };
  double sum[MMAS_N][MMAS_M][PARTS][4] = {};
  wait_for_copies<STAGES - 2>();
  __syncthreads();
  read(0, 0);

  int reading = 0, writing = STAGES - 1;
#pragma unroll 1
  for (int left = slices; left > 0; left--) {
    UNROLL for (int step = 0; step < STEPS; step++) {
      if (step == STEPS - 1) {
        // The last step's fragments are in registers, so the stage is free and the next is due.
        wait_for_copies<STAGES - 2>();
        __syncthreads();
        writing = reading;
        reading = reading == STAGES - 1 ? 0 : reading + 1;
      }
      read(reading, (step + 1) % STEPS);
      if (step < STEPS - 1) fetch(writing, left >= STAGES, step, STEPS - 1);
      fragments[step % 2].accumulate(sum);
    }
  }

  member = place[0], i0 = place[1], j0 = place[2];
  const int rows = (int)least(c.rows - i0, TILE_M), cols = (int)least(c.cols - j0, TILE_N);

  // An element is stored if `low <= i - j <= high`, counted from this thread's first.
  const int i = warp_i + g, j = warp_j + 2 * t;
  const int diagonal = (int)max(-(1LL << 20), min(1LL << 20, j0 + j - i0 - i));
  const int low = c.flags & LOWER ? diagonal : -(1 << 21),
            high = c.flags & UPPER ? diagonal : 1 << 21;
  const auto stored = [&](int di, int dj) {
    return di < rows - i && dj < cols - j && di - dj >= low && di - dj <= high;
  };
  const number alpha = VALUE(alpha, member), beta = VALUE(beta, member);
  const bool reads_c = !equals(beta, 0);
  scalar *const own = MEMBER(c, member) + at(c, i0 + i, j0 + j);
  // Loads go in batches, since none can be moved past a store.
  constexpr int BATCH = MMAS_N % 2 == 0 && !COMPLEX ? 2 : 1;
  UNROLL for (int s0 = 0; s0 < MMAS_N; s0 += BATCH) {
    number old[2 * BATCH][2 * MMAS_M];
    UNROLL for (int e = 0; e < 2 * BATCH; e++) {
      UNROLL for (int r = 0; r < 2 * MMAS_M; r++) {
        const int dj = 8 * (s0 + e / 2) + e % 2;
        old[e][r] = reads_c && stored(8 * r, dj) ? own[dj * c.col_stride + 8 * r] : ZERO;
      }
    }
    UNROLL for (int e = 0; e < 2 * BATCH; e++) {
      UNROLL for (int r = 0; r < 2 * MMAS_M; r++) {
        const int dj = 8 * (s0 + e / 2) + e % 2, slot = r % 2 * 2 + e % 2;
        const auto &parts = sum[s0 + e / 2][r / 2];
        const bool real_only = (c.flags & HERMITIAN) && 8 * r - dj == diagonal;
        const number x =
            blend(alpha, make(parts[0][slot], parts[COMPLEX][slot]), k, beta, old[e][r], real_only);
        if (stored(8 * r, dj)) own[dj * c.col_stride + 8 * r] = x;
      }
    }
  }
}
