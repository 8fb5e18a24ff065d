// Gemm in f16, bf16 or TF32 on Hopper's tensor cores, summed in f32: C = alpha A B + beta C.
//
// The kernel is persistent and warp-specialised. Each block takes several 256 x 128 tiles of C in
// turn. One producer thread keeps the TMA filling a ring of STAGES buffers. Two consumer warpgroups
// each own 64 columns of the tile, and multiply straight from the ring with wgmma. They compute the
// transpose, so that neighbouring sums are neighbours in a column of C. The CLUSTER blocks of a
// cluster take tiles side by side, and each multicasts a share of A to all. STAGES, CLUSTER and
// BAND are tuned, and so is `turns`, the most tiles that a block takes.
//
// C passes through the same ring, in PARTS buffers for each warpgroup after a tile's last slice. So
// it arrives while the sums are finished, and the next tile's inputs arrive while it is stored. A C
// that the TMA cannot take, such as a triangle, is DIRECT: each thread stores its sums itself.
//
// Everything moves in boxes of 64 lines of 128 bytes, which the TMA swizzles over the banks.
// A_ALONG_K and B_ALONG_K say which axis of each input is contiguous. TF32 must be contiguous along
// k, and the TMA rounds it.

#include "hopper.h"
#include "tile.h"

// BOX and STAGE are in bytes. A stage has four boxes of A, and then one of B for each warpgroup.
constexpr int SIDE = 64, BOX = SIDE * SIDE * 2, A_BOXES = 4, WARPGROUPS = 2;
constexpr int DEPTH = 128 / sizeof(scalar);
constexpr int STAGE = (A_BOXES + WARPGROUPS) * BOX;
constexpr int PARTS = sizeof(output) / 2, C_ROWS = SIDE / PARTS;

// The shared-memory descriptor with which wgmma finds one `part` in four of the depth of the boxes
// that start at `address`.
template <bool ALONG_K> FUNCTION u64 matrix_descriptor(u32 address, int part) {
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

// Starts to add the transposed product of the parts of A and B that two descriptors name to `sum`,
// or to overwrite `sum` with it if `fresh`.
FUNCTION void wgmma(float (&sum)[128], u64 a, u64 b, bool fresh) {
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

// A thread's position in the ring. Each buffer has an mbarrier for being full and one for being
// empty.
struct Ring {
  u32 buffers, barriers, stage, lap;

  __device__ u32 buffer() const { return buffers + stage * STAGE; }
  __device__ u32 full_of(u32 index) const { return barriers + index * 16; }
  __device__ u32 empty_of(u32 index) const { return full_of(index) + 8; }
  __device__ u32 full() const { return full_of(stage); }
  __device__ u32 empty() const { return empty_of(stage); }
  // After a buffer of C for each warpgroup has been passed: the stage of the other warpgroup's.
  __device__ u32 stage_of_other(int warpgroup) const {
    return (stage + STAGES - 1 - warpgroup) % STAGES;
  }
  __device__ void advance() {
    if (++stage == STAGES) stage = 0, lap++;
  }
};

// Tells every block of the cluster that this warpgroup is done with a buffer, since all help to
// fill it.
FUNCTION void release(u32 empty) {
  if (threadIdx.x % 128 == 0) {
    UNROLL
    for (int block = 0; block < CLUSTER; block++) mbarrier_arrive_in(block, empty);
  }
}

// Starts to load one box of an input into the current buffer, from row or column `outer` and k = p.
template <int BLOCKS, bool ALONG_K>
FUNCTION void load_input(const Ring &ring, int box, const TensorMap &map, int outer, int p,
                         int member) {
  tma_load<BLOCKS>(ring.buffer() + box * BOX, ring.full(), map, ALONG_K ? p : outer,
                   ALONG_K ? outer : p, member);
}

// Brings a warpgroup's 256 x 64 elements of C from (i0, j0) on to L2, in time for the epilogue.
FUNCTION void prefetch_c(const output *member, const Layout &c, int i0, int j0) {
  constexpr int SPAN = 128 / sizeof(output);
  const int j = j0 + threadIdx.x % 128 / 2;
  for (int i = i0 + threadIdx.x % 2 * SPAN; i < min64(i0 + 256, c.rows) && j < c.cols;
       i += 2 * SPAN)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(member + i + j * c.col_stride));
}

// The DIRECT epilogue: stores a warpgroup's 256 x 64 elements of C from (i0, j0) on, from
// registers.
FUNCTION void store_directly(output *member, const Layout &c, int i0, int j0,
                             const float (&sum)[128], int slices, float alpha, float beta) {
  const int top = i0 + threadIdx.x % 4 * 2;
  UNROLL
  for (int h = 0; h < 2; h++) {
    const int j = j0 + threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4 + 8 * h;
    int begin = (c.flags & LOWER ? j : 0) - top;
    const int end = (c.flags & UPPER ? j + 1 : (int)c.rows) - top;
    const u32 stored = j < c.cols ? end - begin : 0;
    output *out = member + top + j * c.col_stride;
    UNROLL
    for (int first = 0; first < 64; first += 8) {
      // Loads go in batches, since none can be moved past a store. Hiding `begin` keeps the
      // compiler from holding every test in a register.
      asm volatile("" : "+r"(begin));
      float old[8];
      const auto row = [&](int e) { return (first + e) / 2 * 8 + e % 2; };
      UNROLL
      for (int e = 0; e < 8; e++)
        old[e] = beta != 0 && (u32)(row(e) - begin) < stored ? from_output(out[row(e)]) : 0;
      UNROLL
      for (int e = 0; e < 8; e++) {
        const float x = gemm_epilogue(alpha, sum[(first + e) / 2 * 4 + 2 * h + e % 2], slices, beta,
                                      old[e], false);
        if ((u32)(row(e) - begin) < stored) out[row(e)] = to_output(x);
      }
    }
  }
}

FUNCTION void warpgroup_sync() {
  asm volatile("bar.sync %0, 128;" ::"r"(threadIdx.x / 128 + 1) : "memory");
}

// Overwrites a buffer of a warpgroup's C with alpha sum + beta C, in the TMA's swizzled layout.
FUNCTION void epilogue_in_place(char *boxes, const float *sum, int slices, float alpha,
                                float beta) {
  struct __align__(2 * sizeof(output)) Pair {
    output items[2];
  };
  const u32 g = threadIdx.x % 32 / 4, byte = threadIdx.x % 4 * sizeof(Pair);
  char *const out = boxes + (threadIdx.x % 128 / 32 * 16 + g) * 128 + byte % 16;
  UNROLL
  for (int pair = 0; pair < 64 / PARTS; pair++) {
    const int unit = pair / 2 * PARTS;
    Pair &place =
        *(Pair *)(out + unit / 8 * BOX + pair % 2 * 1024 + ((unit % 8 + byte / 16) ^ g) * 16);
    const Pair old = beta == 0 ? Pair{} : place;
    float x[2];
    UNROLL
    for (int e = 0; e < 2; e++)
      x[e] =
          gemm_epilogue(alpha, sum[2 * pair + e], slices, beta, from_output(old.items[e]), false);
#if WIDE_OUTPUT || defined(PRECISION_F32)
    place = {x[0], x[1]};
#else
    asm("cvt.rn." TYPE "x2.f32 %0, %1, %2;" : "=r"((u32 &)place) : "f"(x[1]), "f"(x[0]));
#endif
  }
}

// Stores a warpgroup's buffer at (i0, j0) of member z.
FUNCTION void store_boxes(const char *boxes, output *member, const Layout &c, const TensorMap &map,
                          int i0, int j0, int z) {
  // The TMA stores whole units of 16 bytes, so the threads store a box whose columns end inside
  // one.
  const int rows = max((int)c.rows - i0, 0), i = threadIdx.x % C_ROWS;
  const int ragged = rows * sizeof(output) % 16 != 0 ? min(rows / C_ROWS, A_BOXES) : A_BOXES;
  if (ragged < A_BOXES) {
#pragma unroll 1
    for (int j = threadIdx.x % 128 / C_ROWS; i < rows % C_ROWS && j < min64(SIDE, c.cols - j0);
         j += 128 / C_ROWS)
      member[at(c, i0 + ragged * C_ROWS + i, j0 + j)] =
          *(const output *)(boxes + ragged * BOX + j * 128 + (sizeof(output) * i ^ j % 8 * 16));
    warpgroup_sync();
  }
  // The thread that will release the buffer is the one that can wait for its stores.
  if (threadIdx.x % 128 == 0 && rows > 0) {
    for (int box = 0; box < ragged; box++)
      tma_store(shared_address(boxes) + box * BOX, map, i0 + box * C_ROWS, j0, z);
  }
}

BOUNDED_KERNEL(WARPGROUPS * 128 + 32, 1)
void tessal_gemm_wgmma(GRID, COEFFICIENT(alpha), MATRIX(const scalar, a), MATRIX(const scalar, b),
                       COEFFICIENT(beta), MATRIX(output, c), const i64 tiles, const i64 all_tiles,
                       const __grid_constant__ TensorMap a_map,
                       const __grid_constant__ TensorMap b_map,
                       const __grid_constant__ TensorMap c_map, u32 *stalled) {
  extern __shared__ char dynamic_shared[];
  __shared__ u64 barriers[STAGES][2];

  // The swizzle is a function of the address, and repeats every 1024 bytes.
  Ring ring = {(shared_address(dynamic_shared) + 1023) & ~1023u, shared_address(barriers), 0, 0};
  if (threadIdx.x < STAGES) {
    mbarrier_init(shared_address(&barriers[threadIdx.x][0]), 1);
    mbarrier_init(shared_address(&barriers[threadIdx.x][1]), WARPGROUPS * CLUSTER);
  }
  cluster_sync();

  const int rank = blockIdx.x % CLUSTER, warpgroup = __shfl_sync(~0u, threadIdx.x / 128, 0);
  u32 next_index = blockIdx.x / CLUSTER;
  int member, i0, j0, slices;
  // Moves to the block's next tile that changes, if there is one.
  const auto next_tile = [&] {
    while (next_index < all_tiles) {
      const Tile tile = locate_tile(c, next_index, tiles);
      next_index += gridDim.x / CLUSTER;
      member = (int)tile.member, i0 = (int)tile.i0, j0 = (int)tile.j0 + rank * WARPGROUPS * SIDE;
      slices = equals(VALUE(alpha, tile.member), 0) ? 0 : (int)div_ceil(a.cols, DEPTH);
      const bool changes = slices > 0 || !equals(VALUE(beta, tile.member), 1);
      if (changes && (!DIRECT || meets_stored_part(c, tile))) return true;
    }
    return false;
  };

  // The warp after the consumers has the producer.
  if (warpgroup == WARPGROUPS) {
    while (threadIdx.x % 32 == 0 && next_tile()) {
#pragma unroll 1
      for (int p = 0; p < slices * DEPTH; p += DEPTH, ring.advance()) {
        mbarrier_wait(ring.empty(), ring.lap + 1, stalled);
        mbarrier_arrive_expect(ring.full(), STAGE);
        UNROLL
        for (int turn = 0; turn < A_BOXES / CLUSTER; turn++) {
          const int box = turn * CLUSTER + rank;
          load_input<CLUSTER, A_ALONG_K>(ring, box, a_map, i0 + box * SIDE, p,
                                         a.batch_stride ? member : 0);
        }
        UNROLL
        for (int box = 0; box < WARPGROUPS; box++)
          load_input<1, B_ALONG_K>(ring, A_BOXES + box, b_map, j0 + box * SIDE, p,
                                   b.batch_stride ? member : 0);
      }
      const int boxes = equals(VALUE(beta, member), 0) ? 0 : A_BOXES;
#pragma unroll 1
      for (int turn = 0; turn < (DIRECT ? 0 : PARTS * WARPGROUPS); turn++, ring.advance()) {
        mbarrier_wait(ring.empty(), ring.lap + 1, stalled);
        mbarrier_arrive_expect(ring.full(), boxes * BOX);
        for (int box = 0; box < boxes; box++)
          tma_load<1>(ring.buffer() + box * BOX, ring.full(), c_map,
                      i0 + (turn / WARPGROUPS * A_BOXES + box) * C_ROWS,
                      j0 + turn % WARPGROUPS * SIDE, member);
      }
    }
  } else {
    float sum[128] = {};
    // The empty barrier of the buffer that the warpgroup is still using, if any.
    u32 held = 0;
    const auto release_held = [&] {
      if (held) release(held);
      held = 0;
    };
    while (next_tile()) {
#pragma unroll 1
      for (int slice = 0; slice < slices; slice++, ring.advance()) {
        if (DIRECT && slice == max(slices - 16, 0) && !equals(VALUE(beta, member), 0))
          prefetch_c(MEMBER(c, (i64)member), c, i0, j0 + warpgroup * SIDE);
        mbarrier_wait(ring.full(), ring.lap, stalled);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        UNROLL
        for (int part = 0; part < 4; part++) {
          wgmma(sum, matrix_descriptor<A_ALONG_K>(ring.buffer(), part),
                matrix_descriptor<B_ALONG_K>(ring.buffer() + (A_BOXES + warpgroup) * BOX, part),
                slice == 0 && part == 0);
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                         : "memory");
        if (slice == 0) tma_wait_for_stores();
        release_held();
        held = ring.empty();
      }
      asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
      tma_wait_for_stores();
      release_held();

      if constexpr (DIRECT) {
        store_directly(MEMBER(c, (i64)member), c, i0, j0 + warpgroup * SIDE, sum, slices,
                       VALUE(alpha, member), VALUE(beta, member));
        continue;
      }
      UNROLL
      for (int part = 0; part < PARTS; part++) {
        if (part > 0) tma_wait_for_stores(), release_held();
        u32 buffer = 0;
        UNROLL
        for (int owner = 0; owner < WARPGROUPS; owner++, ring.advance()) {
          mbarrier_wait(ring.full(), ring.lap, stalled);
          if (owner == warpgroup) buffer = ring.buffer(), held = ring.empty();
        }
        // The whole warpgroup must have seen the other's buffer full before that can be filled
        // again.
        warpgroup_sync();
        release(ring.empty_of(ring.stage_of_other(warpgroup)));

        char *const boxes = dynamic_shared + (buffer - shared_address(dynamic_shared));
        epilogue_in_place(boxes, sum + part * 128 / PARTS, slices, VALUE(alpha, member),
                          VALUE(beta, member));
        tma_fence();
        warpgroup_sync();
        store_boxes(boxes, MEMBER(c, (i64)member), c, c_map, i0 + part * A_BOXES * C_ROWS,
                    j0 + warpgroup * SIDE, member);
      }
    }
    tma_wait_for_stores();
  }
  // No block may leave while another may still signal it.
  cluster_sync();
}
