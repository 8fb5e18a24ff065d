/* Tessal for C, C++ and Fortran. cbindgen writes this file from the Rust sources.
 *
 * A function that returns a `tessal_status` checks its arguments before it writes, and only enqueues
 * its work unless it says that it waits. A pointer may be null only where that is said. An output may
 * not overlap itself or another argument. Threads may share a queue, but no other handle that one writes. */

#ifndef TESSAL_H
#define TESSAL_H

#include <stddef.h>
#include <stdint.h>

// The side from which a matrix multiplies. These are those of CBLAS, and are no flags.
#define TESSAL_LEFT 141

#define TESSAL_RIGHT 142

// Which of A, its transpose and its conjugate transpose some factors stand for.
#define TESSAL_PLAIN 111

#define TESSAL_TRANSPOSE 112

#define TESSAL_ADJOINT 113

// Which triangle is meant, where a routine takes one. The other is never touched.
#define TESSAL_LOWER 1

#define TESSAL_UPPER 2

// A triangle's diagonal is one, and is not read.
#define TESSAL_UNIT 4

// An input is conjugated as it is read.
#define TESSAL_CONJUGATED 8

// The factorizations that `tessal_solve` may choose. Later releases may add others.
#define TESSAL_BY_LU 1

#define TESSAL_BY_CHOLESKY 2

#define TESSAL_BY_LDL 3

#define TESSAL_BY_QR 4

#define TESSAL_BY_PIVOTED_QR 5

// The numerical outcome of a routine, for each member of a batch. Each routine that takes it overwrites it.
typedef struct tessal_info tessal_info;

// The interchanges of a factorization, for each member of a batch.
//
// On the host they are LAPACK's `ipiv`: `int32_t` that count from 1, a member after the other. Step i exchanges row or
// column i with the one that it names.
typedef struct tessal_pivots tessal_pivots;

// A batch whose members lie anywhere. It is checked once, and may serve many calls.
typedef struct tessal_pointers tessal_pointers;

// An in-order stream of work on one device.
typedef struct tessal_queue tessal_queue;

// `TESSAL_OK`, or the kind of a failure, which `tessal_message` describes. Later releases may add kinds.
typedef int32_t tessal_status;

// The type of a matrix's elements. A complex one is a pair of reals, and 0 is that of a matrix that is left out.
typedef int32_t tessal_type;

// A matrix, a vector as a column, or a batch of them, in device memory that it does not own.
//
// Element (i, j) of member b is `offset + i * row_stride + j * col_stride + b * batch_stride` elements into `data`, which
// may not be negative. An input with one member serves a whole batch.
typedef struct {
  // A pointer, or for OpenCL a `cl_mem`.
  void *data;
  tessal_type type;
  uint32_t flags;
  int64_t rows;
  int64_t cols;
  int64_t row_stride;
  int64_t col_stride;
  int64_t offset;
  int64_t count;
  int64_t batch_stride;
  // If not null, it stands in for `data` and the batch.
  const tessal_pointers *pointers;
} tessal_matrix;

// `alpha` or `beta`: a number, or if `device` is not null, one there for the batch or for each member. Halves take
// their scalars as `TESSAL_F32`.
typedef struct {
  double re;
  double im;
  const tessal_matrix *device;
} tessal_scalar;

// A source of scratch that is ordered by streams, as `cudaMallocAsync` and `cudaFreeAsync` are. Any thread that uses the
// queue may call it.
typedef struct {
  // Gives memory on a boundary of 64 bytes, or null.
  void *(*alloc)(void *user, size_t bytes, void *stream);
  void (*free)(void *user, void *data, size_t bytes, void *stream);
  void *user;
} tessal_allocator;

// Makes some calls at some sizes.
typedef tessal_status (*tessal_calls)(const tessal_queue *queue, const int64_t *sizes, void *user);

// How `tessal_solve` solved one member, and what its solution is worth. Each error is that of its worst column.
typedef struct {
  // One of the constants `TESSAL_BY_*`.
  int32_t method;
  // 1 if rounding errors may have left no correct digit, and else 0.
  int32_t in_doubt;
  // The rank, once units are taken out.
  int64_t rank;
  // The componentwise backward error, `max |b - A x| / (|A| |x| + |b|)`, or that of the normal equations.
  double backward_error;
  // An estimated bound on the largest error in x, over its largest element.
  double error_bound;
  // The 2-norm of `b - A x`.
  double residual_norm;
} tessal_report;

#define TESSAL_F32 1

#define TESSAL_F64 2

#define TESSAL_C32 3

#define TESSAL_C64 4

#define TESSAL_F16 5

#define TESSAL_BF16 6

#define TESSAL_OK 0

// Nothing has been written.
#define TESSAL_INVALID_ARGUMENT 1

#define TESSAL_SINGULAR 2

#define TESSAL_NOT_POSITIVE_DEFINITE 3

#define TESSAL_NOT_FINITE 4

// The device lacks the type. One that the routine lacks is an invalid argument.
#define TESSAL_UNSUPPORTED_PRECISION 5

// The queue is still usable.
#define TESSAL_OUT_OF_MEMORY 6

// The device is unknown or absent, or its driver or compiler failed.
#define TESSAL_DEVICE_ERROR 7

// A fault of Tessal's own.
#define TESSAL_INTERNAL_ERROR 8

// An iteration for eigenvalues or singular values gave up on a finite matrix.
#define TESSAL_NOT_CONVERGED 9

// A solver that checks its answer has found none that is right.
#define TESSAL_INACCURATE 10

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `to = from`, where a triangle stands for the triangular matrix.
tessal_status tessal_copy(const tessal_queue *queue, tessal_matrix from, tessal_matrix to);

// `X = alpha X`.
tessal_status tessal_scal(const tessal_queue *queue, tessal_scalar alpha, tessal_matrix x);

// `Y = alpha X + beta Y`.
tessal_status tessal_axpby(const tessal_queue *queue,
                           tessal_scalar alpha,
                           tessal_matrix x,
                           tessal_scalar beta,
                           tessal_matrix y);

// `out(j) = sum of x(i, j) y(i, j)`. Conjugate `x` for the inner product.
tessal_status tessal_dot(const tessal_queue *queue,
                         tessal_matrix x,
                         tessal_matrix y,
                         tessal_matrix out);

// The Euclidean norm of each column, as a real column.
tessal_status tessal_nrm2(const tessal_queue *queue, tessal_matrix x, tessal_matrix out);

// `y = alpha A x + beta y`. A triangle stands for the triangular matrix.
tessal_status tessal_gemv(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix x,
                          tessal_scalar beta,
                          tessal_matrix y);

// `y = alpha A x + beta y`, with the Hermitian matrix of a triangle.
tessal_status tessal_hemv(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix x,
                          tessal_scalar beta,
                          tessal_matrix y);

// `A += alpha x y^T`.
tessal_status tessal_ger(const tessal_queue *queue,
                         tessal_scalar alpha,
                         tessal_matrix x,
                         tessal_matrix y,
                         tessal_matrix a);

// `C = alpha A B + beta C`.
tessal_status tessal_gemm(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_scalar beta,
                          tessal_matrix c);

// `C = alpha A B + beta C`, or `alpha B A + beta C`, for a triangle of a Hermitian or real symmetric A.
tessal_status tessal_hemm(const tessal_queue *queue,
                          int32_t side,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_scalar beta,
                          tessal_matrix c);

// `C = alpha A A^T + beta C` on a triangle.
tessal_status tessal_syrk(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_scalar beta,
                          tessal_matrix c);

// `C = alpha A A^H + beta C` on a triangle, with real scalars.
tessal_status tessal_herk(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_scalar beta,
                          tessal_matrix c);

// `B = alpha A B`, or `alpha B A`, for a triangle A.
tessal_status tessal_trmm(const tessal_queue *queue,
                          int32_t side,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b);

// The same with the inverse of A.
tessal_status tessal_trsm(const tessal_queue *queue,
                          int32_t side,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b);

// Room for `steps` of them for each of `count` members. An m x n matrix takes min(m, n).
tessal_status tessal_pivots_create(const tessal_queue *queue,
                                   int64_t steps,
                                   int64_t count,
                                   tessal_pivots **out);

// Those of square matrices that were factored elsewhere. It waits.
tessal_status tessal_pivots_import(const tessal_queue *queue,
                                   int64_t order,
                                   int64_t count,
                                   const int32_t *ipiv,
                                   tessal_pivots **out);

// Copies all of them to the host. It waits.
tessal_status tessal_pivots_read(const tessal_queue *queue,
                                 const tessal_pivots *pivots,
                                 int32_t *ipiv);

void tessal_pivots_destroy(tessal_pivots *pivots);

tessal_status tessal_info_create(const tessal_queue *queue, int64_t count, tessal_info **out);

// The failure of the first member that has one, such as `TESSAL_SINGULAR`. It waits.
tessal_status tessal_info_check(const tessal_queue *queue, const tessal_info *info);

// Copies each member's to the host: 0, or the pivot that failed, counted from 1. An eigensolver gives -1 for a member that
// is not finite, and -2 for one on which it did not converge. It waits.
tessal_status tessal_info_read(const tessal_queue *queue,
                               const tessal_info *info,
                               int32_t *to);

void tessal_info_destroy(tessal_info *info);

// Overwrites a triangle of a positive definite matrix with its Cholesky factor.
tessal_status tessal_potrf(const tessal_queue *queue, tessal_matrix a, tessal_info *info);

// Overwrites B with the solution, from that factor.
tessal_status tessal_potrs(const tessal_queue *queue, tessal_matrix factor, tessal_matrix b);

// Both in turn.
tessal_status tessal_posv(const tessal_queue *queue,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_info *info);

// Overwrites that factor with a triangle of the inverse.
tessal_status tessal_potri(const tessal_queue *queue, tessal_matrix factor);

// Overwrites A with L and U, where `P A = L U`.
tessal_status tessal_getrf(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_pivots *pivots,
                           tessal_info *info);

// Overwrites B with the solution, from those factors.
tessal_status tessal_getrs(const tessal_queue *queue,
                           int32_t transpose,
                           tessal_matrix lu,
                           const tessal_pivots *pivots,
                           tessal_matrix b);

// Both in turn.
tessal_status tessal_gesv(const tessal_queue *queue,
                          tessal_matrix a,
                          tessal_pivots *pivots,
                          tessal_matrix b,
                          tessal_info *info);

// Overwrites those factors with the inverse.
tessal_status tessal_getri(const tessal_queue *queue,
                           tessal_matrix lu,
                           const tessal_pivots *pivots);

// Solves `A X = B` from factors in low precision, refined to full accuracy. If that fails, A is factored in place. It waits.
//
// `iterations` is null, or an array on the host that gets those of each member, or -1 if it was factored in place.
tessal_status tessal_gesv_refine(const tessal_queue *queue,
                                 tessal_matrix a,
                                 tessal_pivots *pivots,
                                 tessal_matrix b,
                                 tessal_matrix x,
                                 int32_t *iterations,
                                 tessal_info *info);

// Overwrites A with R and the reflectors of Q. `tau` is a column of min(m, n).
tessal_status tessal_geqrf(const tessal_queue *queue, tessal_matrix a, tessal_matrix tau);

// The same for `A P = Q R`, where so many leading columns are `fixed`.
tessal_status tessal_geqp3(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_pivots *pivots,
                           tessal_matrix tau,
                           int64_t fixed);

// Overwrites those reflectors with the first columns of Q.
tessal_status tessal_orgqr(const tessal_queue *queue, tessal_matrix a, tessal_matrix tau);

// Multiplies C by Q, from the columns that hold its reflectors.
tessal_status tessal_ormqr(const tessal_queue *queue,
                           int32_t side,
                           int32_t transpose,
                           tessal_matrix v,
                           tessal_matrix tau,
                           tessal_matrix c);

// Least squares, or the smallest solution, at full rank. `b` has max(m, n) rows, with B and then X at its top.
tessal_status tessal_gels(const tessal_queue *queue,
                          int32_t transpose,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_info *info);

// Least squares of minimum norm at any rank, by pivoted QR, with A and B overwritten as by `tessal_gels`. The tolerance
// bounds the reciprocal condition number of what is kept. A negative one asks for the rank once units are taken out, at
// the level of rounding. If `ranks` is not null, it waits and gives each member's there, on the host.
tessal_status tessal_gelsy(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix b,
                           double tolerance,
                           int64_t *ranks);

// The ascending eigenvalues of a triangle of a Hermitian or real symmetric matrix, as a real column, and its vectors unless
// those are `tessal_none()`. A is only read.
tessal_status tessal_heevd(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix values,
                           tessal_matrix vectors,
                           tessal_info *info);

// The same for `A x = lambda B x`. The triangle of the positive definite B becomes its Cholesky factor.
tessal_status tessal_hegvd(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix b,
                           tessal_matrix values,
                           tessal_matrix vectors,
                           tessal_info *info);

// `A = U diag(values) VT`, with descending values. Each of `u` and `vt` is thin, square or `tessal_none()`. A is only read.
tessal_status tessal_gesdd(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix values,
                           tessal_matrix u,
                           tessal_matrix vt,
                           tessal_info *info);

// One matrix by columns, with a leading dimension.
tessal_matrix tessal_column_major(tessal_type type,
                                  void *data,
                                  int64_t rows,
                                  int64_t cols,
                                  int64_t ld);

// One matrix by rows, with a leading dimension.
tessal_matrix tessal_row_major(tessal_type type,
                               void *data,
                               int64_t rows,
                               int64_t cols,
                               int64_t ld);

// A vector as BLAS has it, which runs backwards if its increment is negative.
tessal_matrix tessal_vector(tessal_type type, void *data, int64_t len, int64_t increment);

// An output that is not wanted.
tessal_matrix tessal_none(void);

// A batch of `count` such matrices, `stride` elements apart.
tessal_matrix tessal_batch(tessal_matrix a, int64_t count, int64_t stride);

// The same elements as the transpose, in which a triangle is the other one.
tessal_matrix tessal_transposed(tessal_matrix a);

// The conjugate transpose of an input.
tessal_matrix tessal_adjoint(tessal_matrix a);

// The matrix with more flags, such as `TESSAL_LOWER | TESSAL_UNIT`.
tessal_matrix tessal_with(tessal_matrix a, uint32_t flags);

// A batch of matrices like `member`, at `count` device pointers from an array on the host. It waits. OpenCL has no
// pointers.
tessal_status tessal_pointers_create(const tessal_queue *queue,
                                     tessal_matrix member,
                                     void *const *pointers,
                                     int64_t count,
                                     tessal_pointers **out);

// The batch of a table, whose member is `a` or its transpose.
tessal_matrix tessal_at(tessal_matrix a, const tessal_pointers *pointers);

void tessal_pointers_destroy(tessal_pointers *pointers);

tessal_scalar tessal_number(double re, double im);

// The scalar in a 1 x 1 matrix, which is read when the routine runs. Its descriptor must last until the call returns.
tessal_scalar tessal_on_device(const tessal_matrix *device);

// Zeroed memory of the queue's device: a pointer, or for OpenCL a `cl_mem`. It waits.
tessal_status tessal_malloc(const tessal_queue *queue, size_t bytes, void **out);

// Waits for the queue, and frees what `tessal_malloc` gave. No other queue may have work on it. Null is ignored.
tessal_status tessal_free(const tessal_queue *queue,
                          void *data);

// Copies from the host to `offset` bytes into device memory. It waits. Both numbers are even.
tessal_status tessal_write(const tessal_queue *queue,
                           void *data,
                           size_t offset,
                           const void *from,
                           size_t bytes);

// Copies the other way, after the work so far.
tessal_status tessal_read(const tessal_queue *queue,
                          const void *data,
                          size_t offset,
                          void *to,
                          size_t bytes);

// Writes a line for each usable device, and for each backend with none the reason, to `text`, which has `len` bytes.
// What does not fit is left out.
tessal_status tessal_devices(char *text,
                             size_t len);

// A queue with a stream of its own on a device such as "cpu", "cuda:1" or "opencl". Null names the best.
tessal_status tessal_queue_create(const char *device,
                                  tessal_queue **out);

// A queue on the caller's `cudaStream_t`, `hipStream_t` or in-order `cl_command_queue`, which must outlive it and the
// queues made from it.
tessal_status tessal_queue_wrap(const char *device,
                                void *stream,
                                tessal_queue **out);

// The queue's stream, as `tessal_queue_wrap` takes it. The CPU's is null.
void *tessal_queue_stream(const tessal_queue *queue);

// Waits until all work so far has finished.
tessal_status tessal_queue_sync(const tessal_queue *queue);

// Its work still finishes. As with every handle, null is ignored.
void tessal_queue_destroy(tessal_queue *queue);

// A queue on the same stream, whose routines take their scratch from an allocator.
tessal_status tessal_queue_with_allocator(const tessal_queue *queue,
                                          tessal_allocator allocator,
                                          tessal_queue **out);

// A queue on the same stream that has the kernels and owns the scratch of some calls, at any sizes from 1 up to `bounds`,
// of which there are at most 3. Those calls then neither compile, allocate nor wait, and can be captured in a CUDA graph.
//
// `calls` is run for many sizes on a stand-in for the queue, which computes nothing. It may pass the real pointers, but
// must make its own handles on that queue.
tessal_status tessal_queue_prepare(const tessal_queue *queue,
                                   int64_t count,
                                   const int64_t *bounds,
                                   tessal_calls calls,
                                   void *user,
                                   tessal_queue **out);

// Overwrites `x` with the smallest X that minimises |A X - B|, for an A of any shape and rank, or a batch. A and B are
// only read. It scales away their units, chooses a factorization, refines and checks the solution, and waits.
//
// `reports` is an array on the host with a place for each member of `x`. If it is null, a solution that would have
// been reported as in doubt is `TESSAL_INACCURATE`, as is one that overflows.
tessal_status tessal_solve(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix b,
                           tessal_matrix x,
                           tessal_report *reports);

// Overwrites `x` with the smallest X that minimises |A X - B|, by sparse QR, refined and checked. It waits.
//
// A is on the host in compressed columns that count from 0, with values of the type of `b`, and has as many columns as
// `x` has rows. A column counts as dependent if what is left of it is at most `tolerance` times the longest. A negative
// tolerance asks for the rank once units are taken out, at the level of rounding.
//
// The last three may be null. `rcond` gets an estimate of 1 / the condition of R. `rank_in_doubt` gets 1 if R has a
// singular value under the tolerance, or if X may have no correct digit.
tessal_status tessal_sparse_lstsq(const tessal_queue *queue,
                                  const int64_t *starts,
                                  const int64_t *rows,
                                  const void *values,
                                  tessal_matrix b,
                                  tessal_matrix x,
                                  double tolerance,
                                  int64_t *rank,
                                  double *rcond,
                                  int32_t *rank_in_doubt);

// What went wrong in this thread's last call that failed. The text lasts until the next one does.
const char *tessal_message(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TESSAL_H */
