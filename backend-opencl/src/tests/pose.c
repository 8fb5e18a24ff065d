// An OpenCL library that poses as another driver. It is linked to the real library, which gets
// every call that is not defined here, and all the work. Each setting of the pose is a file in the
// folder POSE_FOLDER, so that a test can change it as it runs:
//
//   vendor, vendor_id   Every device is a GPU of this vendor.
//   threads             The device's most threads in a block.
//   local_bytes         The device's local memory.
//   extensions          The device's extensions.
//   reported_threads    The most threads that are reported for any kernel.
//   launch_threads      The most threads with which any kernel is launched.
//   added_local_bytes   Local memory that the driver adds to what a kernel declares.
//   binaries            The step at which binaries fail: export, import, build or kernel. With
//                       `each`, a program has a binary for each of two devices, built or not.
//   defect              What is wrong with the first device, as in the functions below.
//
// It appends a line to the file `log` there for each program, launch and refusal.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  CL_OUT_OF_RESOURCES = -5,
  CL_BUILD_PROGRAM_FAILURE = -11,
  CL_INVALID_VALUE = -30,
  CL_INVALID_BINARY = -42,
  CL_INVALID_KERNEL = -48,
  CL_INVALID_WORK_GROUP_SIZE = -54,
  CL_DEVICE_TYPE_GPU = 4,
  CL_DEVICE_TYPE = 0x1000,
  CL_DEVICE_VENDOR_ID = 0x1001,
  CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
  CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
  CL_DEVICE_AVAILABLE = 0x1027,
  CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
  CL_DEVICE_VENDOR = 0x102c,
  CL_DEVICE_PROFILE = 0x102e,
  CL_DEVICE_EXTENSIONS = 0x1030,
  CL_DEVICE_OPENCL_C_VERSION = 0x103d,
  CL_PROGRAM_DEVICES = 0x1163,
  CL_PROGRAM_BINARY_SIZES = 0x1165,
  CL_PROGRAM_BINARIES = 0x1166,
  CL_KERNEL_WORK_GROUP_SIZE = 0x11b0,
  CL_KERNEL_LOCAL_MEM_SIZE = 0x11b2,
};

typedef void *Handle;

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

// The program that was last made from a binary. The backend builds one program at a time.
static Handle imported;

// The device for which a program was last built.
static Handle built_for;

static FILE *open_file(const char *name, const char *mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("POSE_FOLDER"), name);
  return fopen(path, mode);
}

// Returns a setting's text, which lasts until the thread's next call, or NULL if it is not set.
static const char *setting(const char *name) {
  static _Thread_local char text[256];
  FILE *file = open_file(name, "r");
  if (!file) return NULL;
  text[fread(text, 1, sizeof text - 1, file)] = 0;
  fclose(file);
  return text;
}

static int is(const char *name, const char *value) {
  const char *text = setting(name);
  return text && strcmp(text, value) == 0;
}

static uint64_t number(const char *name, uint64_t otherwise) {
  const char *text = setting(name);
  return text ? strtoull(text, NULL, 0) : otherwise;
}

static void note(const char *event, size_t value) {
  FILE *log = open_file("log", "a");
  fprintf(log, "%s %zu\n", event, value);
  fclose(log);
}

static int answer(const void *value, size_t bytes, size_t capacity, void *to, size_t *to_bytes) {
  if (to && capacity < bytes) return CL_INVALID_VALUE;
  if (to) memcpy(to, value, bytes);
  if (to_bytes) *to_bytes = bytes;
  return 0;
}

#define NUMBER(type, value) answer(&(type){value}, sizeof(type), capacity, to, to_bytes)
#define TEXT(value) answer(value, strlen(value) + 1, capacity, to, to_bytes)

int clGetDeviceInfo(Handle device, unsigned what, size_t capacity, void *to, size_t *to_bytes) {
  static Handle first;
  if (!first) first = device;
  if (device == first) {
    if (what == CL_DEVICE_AVAILABLE && is("defect", "unavailable")) return NUMBER(int, 0);
    if (what == CL_DEVICE_COMPILER_AVAILABLE && is("defect", "no compiler")) return NUMBER(int, 0);
    if (what == CL_DEVICE_OPENCL_C_VERSION && is("defect", "old")) return TEXT("OpenCL C 1.1 ");
    if (what == CL_DEVICE_PROFILE && is("defect", "embedded")) return TEXT("EMBEDDED_PROFILE");
    if (what == CL_DEVICE_VENDOR_ID && is("defect", "mute")) return CL_OUT_OF_RESOURCES;
  }
  if (setting("vendor")) {
    if (what == CL_DEVICE_TYPE) return NUMBER(uint64_t, CL_DEVICE_TYPE_GPU);
    if (what == CL_DEVICE_VENDOR) return TEXT(setting("vendor"));
    if (what == CL_DEVICE_VENDOR_ID) return NUMBER(unsigned, number("vendor_id", 0));
  }
  if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE && setting("threads"))
    return NUMBER(size_t, number("threads", 0));
  if (what == CL_DEVICE_LOCAL_MEM_SIZE && setting("local_bytes"))
    return NUMBER(uint64_t, number("local_bytes", 0));
  if (what == CL_DEVICE_EXTENSIONS && setting("extensions")) return TEXT(setting("extensions"));
  return REAL(clGetDeviceInfo)(device, what, capacity, to, to_bytes);
}

Handle clCreateProgramWithSource(Handle context, unsigned count, const char **texts,
                                 const size_t *lengths, int *status) {
  note("source", 0);
  imported = NULL;
  return REAL(clCreateProgramWithSource)(context, count, texts, lengths, status);
}

int clGetProgramInfo(Handle program, unsigned what, size_t capacity, void *to, size_t *to_bytes) {
  if (what == CL_PROGRAM_BINARIES && is("binaries", "export")) return CL_INVALID_VALUE;
  __typeof__(clGetProgramInfo) *real = REAL(clGetProgramInfo);
  size_t sizes[2] = {0, 0}, bytes;
  if (is("binaries", "each") && real(program, CL_PROGRAM_BINARY_SIZES, 0, NULL, &bytes) == 0 &&
      bytes == sizeof(size_t)) {
    Handle devices[2];
    real(program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL);
    int built = devices[1] == built_for;
    if (what == CL_PROGRAM_BINARY_SIZES) {
      real(program, what, bytes, &sizes[built], NULL);
      return answer(sizes, sizeof sizes, capacity, to, to_bytes);
    }
    if (what == CL_PROGRAM_BINARIES) return real(program, what, bytes, (void **)to + built, NULL);
  }
  return real(program, what, capacity, to, to_bytes);
}

Handle clCreateProgramWithBinary(Handle context, unsigned count, const Handle *devices,
                                 const size_t *lengths, const void **binaries, int *statuses,
                                 int *status) {
  note("binary", lengths[0]);
  if (is("binaries", "import")) {
    *status = CL_INVALID_BINARY;
    return NULL;
  }
  return imported = REAL(clCreateProgramWithBinary)(context, count, devices, lengths, binaries,
                                                    statuses, status);
}

int clBuildProgram(Handle program, unsigned count, const Handle *devices, const char *options,
                   void *callback, void *data) {
  if (program == imported && is("binaries", "build")) return CL_BUILD_PROGRAM_FAILURE;
  if (is("defect", "broken compiler")) return CL_BUILD_PROGRAM_FAILURE;
  built_for = devices[0];
  return REAL(clBuildProgram)(program, count, devices, options, callback, data);
}

Handle clCreateKernel(Handle program, const char *name, int *status) {
  if (program == imported && is("binaries", "kernel")) {
    *status = CL_INVALID_KERNEL;
    return NULL;
  }
  return REAL(clCreateKernel)(program, name, status);
}

int clGetKernelWorkGroupInfo(Handle kernel, Handle device, unsigned what, size_t capacity, void *to,
                             size_t *to_bytes) {
  if (what == CL_KERNEL_WORK_GROUP_SIZE && setting("reported_threads"))
    return NUMBER(size_t, number("reported_threads", 0));
  int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, what, capacity, to, to_bytes);
  if (what == CL_KERNEL_LOCAL_MEM_SIZE && to) *(uint64_t *)to += number("added_local_bytes", 0);
  return status;
}

int clEnqueueNDRangeKernel(Handle queue, Handle kernel, unsigned dimensions, const size_t *offset,
                           const size_t *all, const size_t *threads, unsigned waits,
                           const Handle *awaited, Handle *event) {
  if (*threads > number("launch_threads", number("threads", -1))) {
    note("refusal", *threads);
    return CL_INVALID_WORK_GROUP_SIZE;
  }
  note("launch", *threads);
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, all, threads, waits,
                                      awaited, event);
}
