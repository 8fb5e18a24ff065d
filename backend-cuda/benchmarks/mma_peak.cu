// The peak of mma.sync in f16 with sums in f32: warps that do nothing else, on random values.
//
//   nvcc -arch=native -O3 mma_peak.cu -o mma_peak && ./mma_peak

#include <algorithm>
#include <cstdio>

constexpr int CHAINS = 16, TURNS = 2048, THREADS = 256;

__global__ void multiply(float *out) {
  unsigned words[8];
  // Pairs of halves between 1/4 and 1/2 in size, of either sign.
  for (int w = 0; w < 8; w++)
    words[w] = (threadIdx.x * 8 + w) * 2654435761u & 0x83ff83ff | 0x34003400;
  float sums[CHAINS][4] = {};
  for (int turn = 0; turn < TURNS; turn++) {
#pragma unroll
    for (int c = 0; c < CHAINS; c++) {
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, "
                   "{%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                   : "+f"(sums[c][0]), "+f"(sums[c][1]), "+f"(sums[c][2]), "+f"(sums[c][3])
                   : "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]),
                     "r"(words[4 + c % 2 * 2]), "r"(words[5 + c % 2 * 2]));
    }
  }
  float total = 0;
  for (const auto &sum : sums) total += sum[0] + sum[1] + sum[2] + sum[3];
  out[blockIdx.x * THREADS + threadIdx.x] = total;
}

int main() {
  int units;
  cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0);
  const int blocks = 2 * units;
  float *out, milliseconds[21];
  cudaMalloc(&out, blocks * THREADS * sizeof(float));
  cudaEvent_t start, end;
  cudaEventCreate(&start), cudaEventCreate(&end);
  for (float &time : milliseconds) {
    cudaEventRecord(start);
    multiply<<<blocks, THREADS>>>(out);
    cudaEventRecord(end);
    if (cudaEventSynchronize(end) != cudaSuccess) return 1;
    cudaEventElapsedTime(&time, start, end);
  }
  std::sort(milliseconds, milliseconds + 21);
  const double flops = 2.0 * 16 * 8 * 16 * CHAINS * TURNS * blocks * THREADS / 32;
  printf("%.0f Tflop/s\n", flops / milliseconds[10] / 1e9);
}
