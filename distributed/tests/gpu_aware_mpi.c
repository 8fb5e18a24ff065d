// Makes any MPI pose as a GPU-aware one, for the stand-in for ROCm. `.ci/mpi` preloads it.
//
// It ends the job if a GPU's memory goes to a call that Open MPI supports it in only with UCX, or
// if that GPU is not current when its message starts or is awaited. At the end, each rank writes to
// the file `calls.RANK` which kinds of call got a GPU's memory. If LOSE_GPU is set, the rank's GPU
// fails after its first such call.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { HOST = -1 };

int stand_in_device_of(const void *address);
void stand_in_lose_devices(void);
int hipGetDevice(int *device);

static int has_broadcast, has_sent, has_received;

// The send and the receive that are under way on a GPU's memory, of which there is at most one
// each.
static struct {
  MPI_Request request;
  const void *buffer;
} sending, receiving;

static void require(int holds, const char *call, const char *fault) {
  if (holds) return;
  fprintf(stderr, "%s got the memory of a GPU%s\n", call, fault);
  PMPI_Abort(MPI_COMM_WORLD, 99);
}

// Returns whether a buffer is on a GPU, which must then be the current one.
static int is_on_gpu(const char *call, const void *buffer) {
  int current, device = stand_in_device_of(buffer);
  if (device == HOST) return 0;
  hipGetDevice(&current);
  require(current == device, call, " that is not current");
  if (getenv("LOSE_GPU")) stand_in_lose_devices();
  return 1;
}

int MPIX_Query_rocm_support(void) { return 1; }

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm ranks) {
  has_broadcast |= is_on_gpu(__func__, buffer);
  return PMPI_Bcast(buffer, count, type, root, ranks);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm ranks,
               MPI_Request *request) {
  require(stand_in_device_of(buffer) == HOST, __func__, "");
  return PMPI_Ibcast(buffer, count, type, root, ranks, request);
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
              MPI_Request *request) {
  has_sent |= is_on_gpu(__func__, buffer);
  int status = PMPI_Isend(buffer, count, type, to, tag, ranks, request);
  sending.request = *request;
  sending.buffer = buffer;
  return status;
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm ranks,
              MPI_Request *request) {
  has_received |= is_on_gpu(__func__, buffer);
  int status = PMPI_Irecv(buffer, count, type, from, tag, ranks, request);
  receiving.request = *request;
  receiving.buffer = buffer;
  return status;
}

// A wait for any request moves all messages on.
int MPI_Wait(MPI_Request *request, MPI_Status *status) {
  is_on_gpu(__func__, sending.buffer);
  is_on_gpu(__func__, receiving.buffer);
  if (*request == sending.request) sending.buffer = NULL;
  if (*request == receiving.request) receiving.buffer = NULL;
  return PMPI_Wait(request, status);
}

int MPI_Finalize(void) {
  int rank;
  char name[32];
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  snprintf(name, sizeof name, "calls.%d", rank);
  FILE *file = fopen(name, "w");
  fprintf(file, "broadcast=%d send=%d receive=%d\n", has_broadcast, has_sent, has_received);
  fclose(file);
  return PMPI_Finalize();
}
