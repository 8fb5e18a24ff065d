// C = alpha A B + beta C in f16, bf16 or TF32 on Hopper's tensor cores, summed in f32.
//
// Each block takes several 256 x 128 tiles of C in turn. One thread of a block
// keeps the copy engine filling a ring of STAGES buffers. Two groups of four warps each own 64
// columns of the tile, and multiply straight from the ring with wgmma. They compute the transpose,
// so that neighbouring sums are neighbours in a column of C. The CLUSTER blocks of a cluster take
// tiles side by side, and each loads a share of A for all. STAGES, CLUSTER and BAND are tuned,
// and so is `turns`, the most tiles that a block takes.
//
// C passes through the same ring, in PARTS buffers for each group after a tile's last slice. So it
// arrives while the sums are finished, and the next tile's inputs arrive while it is stored. A C
// that the engine cannot take, such as a triangle, is DIRECT: threads store their own sums.
//
// Everything moves in boxes of 64 lines of 128 bytes, which the engine swizzles over the
// banks. A_ALONG_K and B_ALONG_K say which axis of each input is contiguous. TF32 must be along k,
// and the engine rounds it.

constexpr int SIDE = 64, BOX = SIDE * SIDE * 2, A_BOXES = 4, GROUPS = 2;
constexpr int DEPTH = 128 / sizeof(scalar);
constexpr int STAGE = (A_BOXES + GROUPS) * BOX;
constexpr int PARTS = sizeof(output) / 2, C_ROWS = SIDE / PARTS;

// How wgmma finds a quarter of the depth of the boxes that start at `address`.
template <bool ALONG_K> FUNCTION u64 describe(u32 address, int part) {
  const u64 start = (address + part * (ALONG_K ? 32 : 2048)) >> 4 & 0x3fff;
  const u64 next_box = ALONG_K ? 1 : BOX >> 4, next_eight_lines = 1024 >> 4, swizzle_128 = 1;
  return start | next_box << 16 | next_eight_lines << 32 | swizzle_128 << 62;
}

#ifdef PRECISION_F32
#define PRODUCT "m64n256k8.f32.tf32.tf32"
#define TRANSPOSES ""
#else
#ifdef PRECISION_F16
#define TYPE "f16"
#else
#define TYPE "bf16"
#endif
#define PRODUCT "m64n256k16.f32." TYPE "." TYPE
#define TRANSPOSES ", %131, %132"
#endif
#define NAMES_8(n) "%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7"
#define NAMES_10(n) NAMES_8(n) ",%" #n "8,%" #n "9,"
#define SUMS_4(n) "+f"(sum[n]), "+f"(sum[n + 1]), "+f"(sum[n + 2]), "+f"(sum[n + 3])
#define SUMS_16(n) SUMS_4(n), SUMS_4(n + 4), SUMS_4(n + 8), SUMS_4(n + 12)
#define SUMS_64(n) SUMS_16(n), SUMS_16(n + 16), SUMS_16(n + 32), SUMS_16(n + 48)

// Starts to add the transposed product of such quarters of A and B, or to store it if `fresh`.
FUNCTION void multiply(float (&sum)[128], u64 a, u64 b, bool fresh) {
  // clang-format off
  asm volatile("{ .reg .pred add; setp.eq.u32 add, %130, 0;"
               "wgmma.mma_async.sync.aligned." PRODUCT " {"
               NAMES_10() NAMES_10(1) NAMES_10(2) NAMES_10(3) NAMES_10(4) NAMES_10(5) NAMES_10(6)
               NAMES_10(7) NAMES_10(8) NAMES_10(9) NAMES_10(10) NAMES_10(11) NAMES_8(12)
               "}, %128, %129, add, 1, 1" TRANSPOSES "; }"
               : SUMS_64(0), SUMS_64(64)
               : "l"(b), "l"(a), "r"((u32)fresh), "n"(!B_ALONG_K), "n"(!A_ALONG_K));
  // clang-format on
}

// A thread's place in the ring. Each buffer has a barrier for being full and one for being free.
struct Ring {
  u32 buffers, barriers, stage, lap;

  __device__ u32 buffer() const { return buffers + stage * STAGE; }
  __device__ u32 full() const { return barriers + stage * 16; }
  __device__ u32 free() const { return full() + 8; }
  __device__ void advance() {
    if (++stage == STAGES) stage = 0, lap++;
  }
};

// A group is done with a buffer, which every block of the cluster helps to fill.
FUNCTION void release(u32 free) {
  if (threadIdx.x % 128 == 0) {
    UNROLL for (int block = 0; block < CLUSTER; block++) arrive_in(block, free);
  }
}

template <int BLOCKS, bool ALONG_K>
FUNCTION void load_input(const Ring &ring, int box, const TensorMap &map, int outer, int p,
                         int member) {
  load_box<BLOCKS>(ring.buffer() + box * BOX, ring.full(), map, ALONG_K ? p : outer,
                   ALONG_K ? outer : p, member);
}

// Brings a group's 256 x 64 elements of C from (i0, j0) on to L2, in time for the end of the sum.
FUNCTION void prefetch_own(const output *member, const Layout &c, int i0, int j0) {
  constexpr int SPAN = 128 / sizeof(output);
  const int j = j0 + threadIdx.x % 128 / 2;
  for (int i = i0 + threadIdx.x % 2 * SPAN; i < least(i0 + 256, c.rows) && j < c.cols;
       i += 2 * SPAN)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(member + i + j * c.col_stride));
}

// Stores a group's sums, which are those elements.
FUNCTION void store_directly(output *member, const Layout &c, int i0, int j0,
                             const float (&sum)[128], int slices, float alpha, float beta) {
  const int top = i0 + threadIdx.x % 4 * 2;
  UNROLL for (int h = 0; h < 2; h++) {
    const int j = j0 + threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4 + 8 * h;
    int begin = (c.flags & LOWER ? j : 0) - top;
    const int end = (c.flags & UPPER ? j + 1 : (int)c.rows) - top;
    const u32 stored = j < c.cols ? end - begin : 0;
    output *own = member + top + j * c.col_stride;
    UNROLL for (int first = 0; first < 64; first += 8) {
      // Loads go in batches, since none can be moved past a store. Hiding `begin` keeps the
      // compiler from holding every test in a register.
      asm volatile("" : "+r"(begin));
      float old[8];
      const auto row = [&](int e) { return (first + e) / 2 * 8 + e % 2; };
      UNROLL for (int e = 0; e < 8; e++) old[e] =
          beta != 0 && (u32)(row(e) - begin) < stored ? from_output(own[row(e)]) : 0;
      UNROLL for (int e = 0; e < 8; e++) {
        const float x =
            blend(alpha, sum[(first + e) / 2 * 4 + 2 * h + e % 2], slices, beta, old[e], false);
        if ((u32)(row(e) - begin) < stored) own[row(e)] = to_output(x);
      }
    }
  }
}

FUNCTION void meet_group() {
  asm volatile("bar.sync %0, 128;" ::"r"(threadIdx.x / 128 + 1) : "memory");
}

// Brings a buffer of a group's C up to date with its part of the sums.
FUNCTION void blend_into(char *boxes, const float *sum, int slices, float alpha, float beta) {
  struct __align__(2 * sizeof(output)) Pair {
    output items[2];
  };
  const u32 g = threadIdx.x % 32 / 4, byte = threadIdx.x % 4 * sizeof(Pair);
  char *const own = boxes + (threadIdx.x % 128 / 32 * 16 + g) * 128 + byte % 16;
  UNROLL for (int pair = 0; pair < 64 / PARTS; pair++) {
    const int unit = pair / 2 * PARTS;
    Pair &place =
        *(Pair *)(own + unit / 8 * BOX + pair % 2 * 1024 + ((unit % 8 + byte / 16) ^ g) * 16);
    const Pair old = beta == 0 ? Pair{} : place;
    float x[2];
    UNROLL for (int e = 0; e < 2; e++) x[e] =
        blend(alpha, sum[2 * pair + e], slices, beta, from_output(old.items[e]), false);
#if WIDE_OUTPUT || defined(PRECISION_F32)
    place = {x[0], x[1]};
#else
    asm("cvt.rn." TYPE "x2.f32 %0, %1, %2;" : "=r"((u32 &)place) : "f"(x[1]), "f"(x[0]));
#endif
  }
}

// Stores a group's buffer at (i0, j0) of member z.
FUNCTION void store_boxes(const char *boxes, output *member, const Layout &c, const TensorMap &map,
                          int i0, int j0, int z) {
  // The engine stores whole units of 16 bytes, so a box whose columns end inside one is ours.
  const int rows = max((int)c.rows - i0, 0), i = threadIdx.x % C_ROWS;
  const int ragged = rows * sizeof(output) % 16 != 0 ? min(rows / C_ROWS, A_BOXES) : A_BOXES;
  if (ragged < A_BOXES) {
#pragma unroll 1
    for (int j = threadIdx.x % 128 / C_ROWS; i < rows % C_ROWS && j < least(SIDE, c.cols - j0);
         j += 128 / C_ROWS)
      member[at(c, i0 + ragged * C_ROWS + i, j0 + j)] =
          *(const output *)(boxes + ragged * BOX + j * 128 + (sizeof(output) * i ^ j % 8 * 16));
    meet_group();
  }
  // The thread that will release the buffer is the one that can wait for its stores.
  if (threadIdx.x % 128 == 0 && rows > 0) {
    for (int box = 0; box < ragged; box++)
      store_box(shared_address(boxes) + box * BOX, map, i0 + box * C_ROWS, j0, z);
  }
}

extern "C" __global__ __launch_bounds__(GROUPS * 128 + 32, 1) void tessal_gemm_wgmma(
    GRID, COEFFICIENT(alpha), MATRIX(const scalar, a), MATRIX(const scalar, b), COEFFICIENT(beta),
    MATRIX(output, c), const i64 tiles, const i64 all_tiles,
    const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap b_map,
    const __grid_constant__ TensorMap c_map) {
  extern __shared__ char space[];
  __shared__ u64 barriers[STAGES][2];

  // The swizzle is a function of the address, and repeats every 1024 bytes.
  Ring ring = {(shared_address(space) + 1023) & ~1023u, shared_address(barriers), 0, 0};
  if (threadIdx.x < STAGES) {
    open_barrier(shared_address(&barriers[threadIdx.x][0]), 1);
    open_barrier(shared_address(&barriers[threadIdx.x][1]), GROUPS * CLUSTER);
  }
  meet_cluster();

  const int rank = blockIdx.x % CLUSTER, group = __shfl_sync(~0u, threadIdx.x / 128, 0);
  u32 number = blockIdx.x / CLUSTER;
  int member, i0, j0, slices;
  // Moves to the block's next tile that changes, if there is one.
  const auto next_tile = [&] {
    while (number < all_tiles) {
      const Tile tile = locate(c, number, tiles);
      number += gridDim.x / CLUSTER;
      member = (int)tile.member, i0 = (int)tile.i0, j0 = (int)tile.j0 + rank * GROUPS * SIDE;
      slices = equals(VALUE(alpha, tile.member), 0) ? 0 : (int)tiles_over(a.cols, DEPTH);
      const bool changes = slices > 0 || !equals(VALUE(beta, tile.member), 1);
      if (changes && (!DIRECT || meets_stored_part(c, tile))) return true;
    }
    return false;
  };

  if (group == GROUPS) {
    while (threadIdx.x % 32 == 0 && next_tile()) {
#pragma unroll 1
      for (int p = 0; p < slices * DEPTH; p += DEPTH, ring.advance()) {
        await_phase(ring.free(), ring.lap + 1);
        arrive_and_announce(ring.full(), STAGE);
        UNROLL for (int own = 0; own < A_BOXES / CLUSTER; own++) {
          const int box = own * CLUSTER + rank;
          load_input<CLUSTER, A_ALONG_K>(ring, box, a_map, i0 + box * SIDE, p,
                                         a.batch_stride ? member : 0);
        }
        UNROLL for (int box = 0; box < GROUPS; box++) load_input<1, B_ALONG_K>(
            ring, A_BOXES + box, b_map, j0 + box * SIDE, p, b.batch_stride ? member : 0);
      }
      const int boxes = equals(VALUE(beta, member), 0) ? 0 : A_BOXES;
#pragma unroll 1
      for (int turn = 0; turn < (DIRECT ? 0 : PARTS * GROUPS); turn++, ring.advance()) {
        await_phase(ring.free(), ring.lap + 1);
        arrive_and_announce(ring.full(), boxes * BOX);
        for (int box = 0; box < boxes; box++)
          load_box<1>(ring.buffer() + box * BOX, ring.full(), c_map,
                      i0 + (turn / GROUPS * A_BOXES + box) * C_ROWS, j0 + turn % GROUPS * SIDE,
                      member);
      }
    }
  } else {
    float sum[128] = {};
    // The barrier of the buffer that the group is still using, if any.
    u32 held = 0;
    const auto release_held = [&] {
      if (held) release(held);
      held = 0;
    };
    while (next_tile()) {
#pragma unroll 1
      for (int slice = 0; slice < slices; slice++, ring.advance()) {
        if (DIRECT && slice == max(slices - 16, 0) && !equals(VALUE(beta, member), 0))
          prefetch_own(MEMBER(c, (i64)member), c, i0, j0 + group * SIDE);
        await_phase(ring.full(), ring.lap);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        UNROLL for (int part = 0; part < 4; part++) {
          multiply(sum, describe<A_ALONG_K>(ring.buffer(), part),
                   describe<B_ALONG_K>(ring.buffer() + (A_BOXES + group) * BOX, part),
                   slice == 0 && part == 0);
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                         : "memory");
        if (slice == 0) wait_for_stores();
        release_held();
        held = ring.free();
      }
      asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
      wait_for_stores();
      release_held();

      if constexpr (DIRECT) {
        store_directly(MEMBER(c, (i64)member), c, i0, j0 + group * SIDE, sum, slices,
                       VALUE(alpha, member), VALUE(beta, member));
        continue;
      }
      UNROLL for (int part = 0; part < PARTS; part++) {
        if (part > 0) wait_for_stores(), release_held();
        u32 buffer = 0;
        UNROLL for (int owner = 0; owner < GROUPS; owner++, ring.advance()) {
          await_phase(ring.full(), ring.lap);
          if (owner == group) buffer = ring.buffer(), held = ring.free();
        }
        // All four warps must have seen the other group's buffer full before it can be filled
        // again.
        meet_group();
        release(ring.barriers + (ring.stage + STAGES - 1 - group) % STAGES * 16 + 8);

        char *const boxes = space + (buffer - shared_address(space));
        blend_into(boxes, sum + part * 128 / PARTS, slices, VALUE(alpha, member),
                   VALUE(beta, member));
        publish_to_engine();
        meet_group();
        store_boxes(boxes, MEMBER(c, (i64)member), c, c_map, i0 + part * A_BOXES * C_ROWS,
                    j0 + group * SIDE, member);
      }
    }
    wait_for_stores();
  }
  // No block may leave while another may still signal it.
  meet_cluster();
}
