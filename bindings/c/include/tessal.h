/* Tessal for C, C++ and Fortran. cbindgen writes this file from the Rust sources.
 *
 * A function that returns a `tessal_status` checks its arguments before it writes. Its errors are
 * `TESSAL_INVALID_ARGUMENT`, `TESSAL_UNSUPPORTED_PRECISION`, `TESSAL_OUT_OF_MEMORY`,
 * `TESSAL_DEVICE_ERROR` and `TESSAL_INTERNAL_ERROR`, and any others that its comment names. If it
 * does not wait, its results are ready for later work on the queue, and for the host after
 * `tessal_queue_sync`. A function that returns a descriptor or a scalar touches no device memory,
 * never waits and cannot fail.
 *
 * Shapes are those of one member: a routine takes a batch wherever it takes a matrix, unless it
 * says otherwise. A "triangle" is a square matrix with the flag `TESSAL_LOWER` or `TESSAL_UPPER`. The BLAS
 * routines take all six element types, and the others the four of 32-bit and 64-bit parts.
 *
 * A pointer may be null only where that is said. An output may not overlap itself or another
 * argument. Threads may share a queue, but no other handle that one of them writes. */

#ifndef TESSAL_H
#define TESSAL_H

#include <stddef.h>
#include <stdint.h>

// The `side` at which A multiplies from the left, as in `A B`. It equals `CblasLeft`, and is no flag
// of a matrix.
#define TESSAL_LEFT 141

// The `side` at which A multiplies from the right, as in `B A`. It equals `CblasRight`.
#define TESSAL_RIGHT 142

// The `transpose` that selects the matrix itself. It equals `CblasNoTrans`.
#define TESSAL_PLAIN 111

// The `transpose` that selects the matrix's transpose. It equals `CblasTrans`.
#define TESSAL_TRANSPOSE 112

// The `transpose` that selects the matrix's conjugate transpose. It equals `CblasConjTrans`.
#define TESSAL_ADJOINT 113

// The flag for the lower triangle, where a routine takes a triangle. The upper is never touched.
#define TESSAL_LOWER 1

// The flag for the upper triangle, where a routine takes a triangle. The lower is never touched.
#define TESSAL_UPPER 2

// The flag for a triangle whose diagonal is all ones, and is not read.
#define TESSAL_UNIT 4

// The flag for an input that is conjugated as it is read. An output may not have it.
#define TESSAL_CONJUGATED 8

// The `method` of a report for LU with partial pivoting. Later releases may add methods.
#define TESSAL_BY_LU 1

// The `method` of a report for the Cholesky factorization.
#define TESSAL_BY_CHOLESKY 2

// The `method` of a report for the indefinite factorization `L D L^H`.
#define TESSAL_BY_LDL 3

// The `method` of a report for QR at full rank.
#define TESSAL_BY_QR 4

// The `method` of a report for QR with column pivots, which takes any rank.
#define TESSAL_BY_PIVOTED_QR 5

// The `method` of a report for sparse QR, which takes any rank.
#define TESSAL_BY_SPARSE_QR 6

// Sparse Cholesky, as the `method` of a report or of an analysis.
#define TESSAL_BY_SPARSE_CHOLESKY 7

// Sparse `L D L^H`, as the `method` of a report or of an analysis.
#define TESSAL_BY_SPARSE_LDL 8

// Sparse LU, as the `method` of a report or of an analysis.
#define TESSAL_BY_SPARSE_LU 9

// The `ordering` that suits the matrix and the device.
#define TESSAL_ORDER_AUTO 0

// The `ordering` by approximate minimum degree.
#define TESSAL_ORDER_AMD 1

// The `ordering` by nested dissection.
#define TESSAL_ORDER_DISSECTION 2

// The `ordering` that the unknowns have.
#define TESSAL_ORDER_NATURAL 3

// The `ordering` that the options' `permutation` gives.
#define TESSAL_ORDER_GIVEN 4

// The numerical outcome of a routine, like LAPACK's `info`, on the device, for each member of a
// batch. Each routine that takes it overwrites it.
typedef struct tessal_info tessal_info;

// The row or column interchanges of a factorization, on the device, for each member of a batch.
//
// On the host they are LAPACK's `ipiv`: `int32_t` that count from 1, one member after another.
// Step i exchanges row or column i with the one that entry i names.
typedef struct tessal_pivots tessal_pivots;

// The table of a batch whose members lie at any addresses. It is checked once, and may serve many
// calls.
typedef struct tessal_pointers tessal_pointers;

// An in-order stream of work on one device.
typedef struct tessal_queue tessal_queue;

// The analysis of a square sparse matrix, on the host. It serves any values on the same pattern.
typedef struct tessal_sparse_analysis tessal_sparse_analysis;

// The Cholesky, LDL or LU factors of a batch of square sparse matrices with one pattern, on a
// device.
typedef struct tessal_sparse_factors tessal_sparse_factors;

// Square sparse matrices of one pattern, with their factors. Its solutions are refined and
// checked. It works on the queue with which it was made, whose stream must outlive it.
typedef struct tessal_sparse_solver tessal_sparse_solver;

// What a function returns: `TESSAL_OK`, or the kind of error, which `tessal_message` describes.
// Later releases may add kinds.
typedef int32_t tessal_status;

// The type of a matrix's elements. 0 is the type of `tessal_none()`.
typedef int32_t tessal_type;

// Describes a matrix, a vector as one column, or a batch of them, in device memory that the caller
// owns.
//
// Element (i, j) of member b is `offset + i * row_stride + j * col_stride + b * batch_stride`
// elements into `data`. A stride may be negative, but that sum may not. An input with one member
// serves a whole batch.
typedef struct {
  // A device pointer, or for OpenCL a `cl_mem`.
  void *data;
  // The type of the elements.
  tessal_type type;
  // 0, or a union of `TESSAL_LOWER` or `TESSAL_UPPER`, `TESSAL_UNIT` and `TESSAL_CONJUGATED`.
  uint32_t flags;
  // The number of rows of a member.
  int64_t rows;
  // The number of columns of a member.
  int64_t cols;
  // The elements from one row to the next: 1 in column-major storage.
  int64_t row_stride;
  // The elements from one column to the next: the leading dimension in column-major storage.
  int64_t col_stride;
  // The elements from `data` to element (0, 0) of the first member.
  int64_t offset;
  // The number of members: 1 for a single matrix.
  int64_t count;
  // The elements from one member to the next.
  int64_t batch_stride;
  // Null, or a table of members that takes the place of `data`, `count` and `batch_stride`.
  const tessal_pointers *pointers;
} tessal_matrix;

// The factor `alpha` or `beta` of a routine, on the host or on the device. It has the type of the
// matrices, but is `TESSAL_F32` for the 16-bit types.
typedef struct {
  // The real part, if `device` is null.
  double re;
  // The imaginary part, if `device` is null. It must be 0 where the scalar is real.
  double im;
  // Null, or a 1 x 1 matrix on the device, with one member for the whole batch or one for each.
  const tessal_matrix *device;
} tessal_scalar;

// The caller's source of scratch memory, which is ordered by streams as `cudaMallocAsync` and
// `cudaFreeAsync` are. Any thread that uses the queue may call it.
typedef struct {
  // Returns `bytes` of device memory for use on `stream`, aligned to 64 bytes, or null if there
  // is none.
  void *(*alloc)(void *user, size_t bytes, void *stream);
  // Takes back the `bytes` at `data` that `alloc` gave. Work already in `stream` may still use
  // them.
  void (*free)(void *user, void *data, size_t bytes, void *stream);
  // The first argument of both functions.
  void *user;
} tessal_allocator;

// The callback of `tessal_queue_prepare`. It makes on `queue` the calls that the program would
// make for these `sizes`, one for each bound, and returns `TESSAL_OK` or the first error.
typedef tessal_status (*tessal_calls)(const tessal_queue *queue, const int64_t *sizes, void *user);

// How a checked solver solved one member, and how accurate the solution is. Each error is that of
// the worst right-hand side.
typedef struct {
  // One of the constants `TESSAL_BY_*`.
  int32_t method;
  // 1 if rounding errors may have left no correct digit, and else 0.
  int32_t in_doubt;
  // The numerical rank of A, after it has been scaled so that its units do not matter.
  int64_t rank;
  // The componentwise backward error, `max |b - A x| / (|A| |x| + |b|)`, or that of the normal equations.
  double backward_error;
  // An estimated bound on the largest error in x, over its largest element.
  double error_bound;
  // The 2-norm of `b - A x`.
  double residual_norm;
} tessal_report;

// Describes a square sparse matrix on the host, in compressed columns that count from 0. Rows
// must ascend within a column, with none repeated, since later values come in this same order.
//
// Compressed rows describe the transpose, so solve with `TESSAL_TRANSPOSE`. Cholesky and LDL take
// a Hermitian matrix by either triangle, or by both.
typedef struct {
  // The type of the values.
  tessal_type type;
  // The number of rows, and of columns.
  int64_t order;
  // Where each column starts in `rows` and `values`, and then their length.
  const int64_t *starts;
  // The row of each entry.
  const int64_t *rows;
  // The value of each entry.
  const void *values;
} tessal_sparse_matrix;

// The choices for an analysis. All zeros are the defaults. The arrays are on the host, and are
// copied.
typedef struct {
  // One of the constants `TESSAL_ORDER_*`.
  int32_t ordering;
  // For `TESSAL_ORDER_GIVEN`, each unknown once, with the first to be eliminated first.
  const int64_t *permutation;
  // Null, or the sign of each unknown's pivot, 1 or -1. LDL then takes the matrix as
  // quasi-definite, and neither scales nor interchanges.
  const int8_t *signs;
  // With `signs`, a pivot is replaced if it times its sign is under this.
  double least_pivot;
  // With `signs`, the size of the pivot that takes its place. It must be positive.
  double replacement;
  // The number of unknowns that are left uneliminated, for `tessal_sparse_schur_complement`.
  int64_t kept_count;
  // The uneliminated unknowns, in the order that the Schur complement will have.
  const int64_t *kept;
} tessal_sparse_options;

// The numbers of positive, negative and zero eigenvalues of a Hermitian matrix.
typedef struct {
  // The number of eigenvalues above zero.
  int64_t positive;
  // The number of eigenvalues below zero.
  int64_t negative;
  // The number of eigenvalues that are zero.
  int64_t zero;
} tessal_inertia;

// A determinant, as `(sign_re + sign_im i) exp(log_abs)`.
typedef struct {
  // The real part of the sign, whose modulus is 1, or 0 for a singular matrix.
  double sign_re;
  // The imaginary part of the sign.
  double sign_im;
  // The natural logarithm of the modulus.
  double log_abs;
} tessal_determinant;

// `float`.
#define TESSAL_F32 1

// `double`.
#define TESSAL_F64 2

// A complex number as two `float`s, with the real part first.
#define TESSAL_C32 3

// A complex number as two `double`s, with the real part first.
#define TESSAL_C64 4

// IEEE half precision. Only the BLAS routines take it.
#define TESSAL_F16 5

// bfloat16. Only the BLAS routines take it.
#define TESSAL_BF16 6

// The call succeeded.
#define TESSAL_OK 0

// An argument has a wrong size, type, flag, pointer or device, or a tuning table is wrong. Nothing
// has been written.
#define TESSAL_INVALID_ARGUMENT 1

// A matrix is singular: a pivot of its factorization is exactly zero.
#define TESSAL_SINGULAR 2

// A matrix is not positive definite: a pivot of its Cholesky factorization is not positive.
#define TESSAL_NOT_POSITIVE_DEFINITE 3

// An input holds NaN or an infinity.
#define TESSAL_NOT_FINITE 4

// The device lacks the element type. A type that the routine lacks is `TESSAL_INVALID_ARGUMENT`.
#define TESSAL_UNSUPPORTED_PRECISION 5

// The device or the host has too little memory. The queue is still usable.
#define TESSAL_OUT_OF_MEMORY 6

// The device is unknown or absent, or its driver or compiler failed.
#define TESSAL_DEVICE_ERROR 7

// Tessal itself has a bug, and has panicked.
#define TESSAL_INTERNAL_ERROR 8

// An iteration for eigenvalues or singular values gave up on a finite matrix.
#define TESSAL_NOT_CONVERGED 9

// A solver that checks its answer has found none that is right.
#define TESSAL_INACCURATE 10

// A matrix has no square root or logarithm, or a Sylvester equation no unique solution.
#define TESSAL_UNDEFINED 11

// The principal square root or logarithm of a real matrix is complex.
#define TESSAL_NOT_REAL 12

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Factors a band matrix A of so many `rows` by LU with partial pivoting. `ab` has a column for each
// of A and `2 below + above + 1` rows, of which the first `below` are not read. Counted from 0,
// A(i, j) is in row `below + above + i - j`. `ab` is overwritten by the factors as LAPACK stores
// them, and `pivots`, which needs min(m, n) steps, by the interchanges. `info` gets the first
// pivot that is exactly zero.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gbtrf(const tessal_queue *queue,
                           int64_t rows,
                           int64_t below,
                           int64_t above,
                           tessal_matrix ab,
                           tessal_pivots *pivots,
                           tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, `A^T X = B` or `A^H X = B`, as
// `transpose` says. `lu` and `pivots` are what `tessal_gbtrf` made of an A of order n.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_gbtrs(const tessal_queue *queue,
                           int32_t transpose,
                           int64_t below,
                           int64_t above,
                           tessal_matrix lu,
                           const tessal_pivots *pivots,
                           tessal_matrix b);

// Solves `A X = B` for a band matrix of order n, which `ab` holds as for `tessal_gbtrf`. `ab` is
// overwritten by the factors, `pivots` by the interchanges, and the n x r matrix B by X. `info`
// gets the first pivot that is exactly zero.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gbsv(const tessal_queue *queue,
                          int64_t below,
                          int64_t above,
                          tessal_matrix ab,
                          tessal_pivots *pivots,
                          tessal_matrix b,
                          tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, for a band matrix that is only
// read. `ab` has `below + above + 1` rows, with A(i, j) in row `above + i - j`, counted from 0. A
// GPU shares one long system among all its multiprocessors. `info` gets the column of a pivot that
// is exactly zero.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gbsv_keep(const tessal_queue *queue,
                               int64_t below,
                               int64_t above,
                               tessal_matrix ab,
                               tessal_matrix b,
                               tessal_info *info);

// Overwrites a Hermitian positive definite band matrix with its Cholesky factor. `ab` has a row
// for each diagonal of one triangle. With the flag `TESSAL_LOWER` the main diagonal is its first
// row, and with `TESSAL_UPPER` its last. `info` gets the first pivot that is not positive.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_pbtrf(const tessal_queue *queue, tessal_matrix ab, tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, where `factor` is what
// `tessal_pbtrf` made of an A of order n, with the same flag.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_pbtrs(const tessal_queue *queue, tessal_matrix factor, tessal_matrix b);

// Solves `A X = B` for a Hermitian positive definite band matrix of order n, which `ab` holds as
// for `tessal_pbtrf`. `ab` is overwritten by the factor, and the n x r matrix B by X. `info` gets
// the first pivot that is not positive, and that member's X is then unspecified.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_pbsv(const tessal_queue *queue,
                          tessal_matrix ab,
                          tessal_matrix b,
                          tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, with pivoting. The columns `dl`,
// `d` and `du` have the n - 1 elements under the diagonal of the tridiagonal A, the n on it, and
// the n - 1 above it, and are only read. A GPU shares one long system among all its
// multiprocessors. `info` gets the column of a pivot that is exactly zero.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gtsv(const tessal_queue *queue,
                          tessal_matrix dl,
                          tessal_matrix d,
                          tessal_matrix du,
                          tessal_matrix b,
                          tessal_info *info);

// Factors a tridiagonal matrix by LU with partial pivoting. `dl`, `d` and `du` hold it as for
// `tessal_gtsv`, and are overwritten by the multipliers of L and two diagonals of U. `du2` is
// overwritten by the n - 2 elements of the third, and `pivots`, which needs n steps, by the
// interchanges. `info` gets the first pivot that is exactly zero.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gttrf(const tessal_queue *queue,
                           tessal_matrix dl,
                           tessal_matrix d,
                           tessal_matrix du,
                           tessal_matrix du2,
                           tessal_pivots *pivots,
                           tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, `A^T X = B` or `A^H X = B`, as
// `transpose` says, from what `tessal_gttrf` made of A.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_gttrs(const tessal_queue *queue,
                           int32_t transpose,
                           tessal_matrix dl,
                           tessal_matrix d,
                           tessal_matrix du,
                           tessal_matrix du2,
                           const tessal_pivots *pivots,
                           tessal_matrix b);

// Factors a Hermitian positive definite tridiagonal matrix as `A = L D L^H`. The real diagonal `d`
// is overwritten by D, and the subdiagonal `e` by that of the unit L. `info` gets the first pivot
// that is not positive.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_pttrf(const tessal_queue *queue,
                           tessal_matrix d,
                           tessal_matrix e,
                           tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, from what `tessal_pttrf` made of
// A.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_pttrs(const tessal_queue *queue,
                           tessal_matrix d,
                           tessal_matrix e,
                           tessal_matrix b);

// Solves `A X = B` for a Hermitian positive definite tridiagonal matrix, which `d` and `e` hold as
// for `tessal_pttrf`. They are overwritten by the factors, and the n x r matrix B by X. `info`
// gets the first pivot that is not positive, and that member's X is then unspecified.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_ptsv(const tessal_queue *queue,
                          tessal_matrix d,
                          tessal_matrix e,
                          tessal_matrix b,
                          tessal_info *info);

// Solves `A z = lambda z` for a Hermitian or real symmetric band matrix of order n, which `ab`
// holds as for `tessal_pbtrf` and is only read. `values`, `vectors` and `info` are those of
// `tessal_heevd`.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_hbevd(const tessal_queue *queue,
                           tessal_matrix ab,
                           tessal_matrix values,
                           tessal_matrix vectors,
                           tessal_info *info);

// Overwrites `to` with `from`, both m x n. If `from` is a triangle, `to` gets the triangular
// matrix, with zeros beside it.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_copy(const tessal_queue *queue, tessal_matrix from, tessal_matrix to);

// Overwrites the m x n matrix X with `alpha X`. An `alpha` of zero leaves NaN where X held NaN or
// an infinity.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_scal(const tessal_queue *queue, tessal_scalar alpha, tessal_matrix x);

// Overwrites Y with `alpha X + beta Y`, where both are m x n. A matrix whose factor is zero is not
// read.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_axpby(const tessal_queue *queue,
                           tessal_scalar alpha,
                           tessal_matrix x,
                           tessal_scalar beta,
                           tessal_matrix y);

// Overwrites `out(j)` with the sum over i of `x(i, j) y(i, j)`, where `x` and `y` are m x n and
// `out` is n x 1. Flag `x` with `TESSAL_CONJUGATED` for the complex inner product. For the 16-bit
// types `out` is `TESSAL_F32`.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_dot(const tessal_queue *queue,
                         tessal_matrix x,
                         tessal_matrix y,
                         tessal_matrix out);

// Overwrites `out(j)` with the Euclidean norm of column j of the m x n matrix `x`. `out` is n x 1
// and real, and for the 16-bit types `TESSAL_F32`.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_nrm2(const tessal_queue *queue, tessal_matrix x, tessal_matrix out);

// Overwrites y with `alpha A x + beta y`, where A is m x n, x is n x 1 and y is m x 1. If `a` is a
// triangle, A is the triangular matrix. If `beta` is zero, the old y is not read. If n is 0, y is
// left as it is.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_gemv(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix x,
                          tessal_scalar beta,
                          tessal_matrix y);

// Overwrites y with `alpha A x + beta y`, where `a` is one triangle of a Hermitian or real
// symmetric A of order n, and x and y are n x 1.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_hemv(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix x,
                          tessal_scalar beta,
                          tessal_matrix y);

// Overwrites the m x n matrix A with `A + alpha x y^T`, where x is m x 1 and y is n x 1. Flag `y`
// with `TESSAL_CONJUGATED` for BLAS's gerc.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_ger(const tessal_queue *queue,
                         tessal_scalar alpha,
                         tessal_matrix x,
                         tessal_matrix y,
                         tessal_matrix a);

// Overwrites C with `alpha A B + beta C`, where A is m x k, B is k x n and C is m x n. If `alpha`
// is zero A and B are not read, and if `beta` is zero the old C is not.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_gemm(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_scalar beta,
                          tessal_matrix c);

// Overwrites C with `alpha A B + beta C` for `TESSAL_LEFT`, or `alpha B A + beta C` for
// `TESSAL_RIGHT`. B and C are m x n, and `a` is one triangle of a Hermitian or real symmetric A,
// of order m on the left and n on the right.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_hemm(const tessal_queue *queue,
                          int32_t side,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_scalar beta,
                          tessal_matrix c);

// Overwrites the triangle `c` of a symmetric C of order n with that of `alpha A A^T + beta C`,
// where A is n x k. If `alpha` is zero A is not read, and if `beta` is zero the old C is not.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_syrk(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_scalar beta,
                          tessal_matrix c);

// Overwrites the triangle `c` of a Hermitian C of order n with that of `alpha A A^H + beta C`,
// where A is n x k and both scalars are real. If `alpha` is zero A is not read, and if `beta` is
// zero the old C is not.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_herk(const tessal_queue *queue,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_scalar beta,
                          tessal_matrix c);

// Overwrites the m x n matrix B with `alpha A B` for `TESSAL_LEFT`, or `alpha B A` for
// `TESSAL_RIGHT`. `a` is a triangle, of order m on the left and n on the right.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_trmm(const tessal_queue *queue,
                          int32_t side,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b);

// Overwrites the m x n matrix B with the solution X of `A X = alpha B` for `TESSAL_LEFT`, or of
// `X A = alpha B` for `TESSAL_RIGHT`. `a` is a triangle, of order m on the left and n on the
// right. A zero on its diagonal is no error, and gives infinities or NaN.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_trsm(const tessal_queue *queue,
                          int32_t side,
                          tessal_scalar alpha,
                          tessal_matrix a,
                          tessal_matrix b);

// Factors a Hermitian positive semidefinite A of order n with diagonal pivoting. The triangle `a`
// is overwritten: the lower with L, where `P^T A P = L L^H`, or the upper with `U = L^H`. `pivots`
// needs n steps, and gets the interchanges.
//
// The factorization stops at a pivot that is no more than `tolerance`, and the later columns of L
// are zeros. A negative `tolerance` stands for n times the unit roundoff times the first pivot.
// `info` records a member in which NaN or an infinity reaches the diagonal.
//
// `ranks` is null, or a host array that gets each member's rank. Waits for the queue only if
// `ranks` is not null. Returns `TESSAL_OK`, or an error.
tessal_status tessal_pstrf(const tessal_queue *queue,
                           tessal_matrix a,
                           double tolerance,
                           tessal_pivots *pivots,
                           int64_t *ranks,
                           tessal_info *info);

// Overwrites `factor`, the triangle that `tessal_potrf` made of an A of order n, with the factor
// of `A + X X^H`, where X is n x k.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_cholesky_update(const tessal_queue *queue,
                                     tessal_matrix factor,
                                     tessal_matrix x);

// Overwrites `factor`, the triangle that `tessal_potrf` made of an A of order n, with the factor
// of `A - X X^H`, where X is n x k. `info` gets the first pivot that is no longer positive.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_cholesky_downdate(const tessal_queue *queue,
                                       tessal_matrix factor,
                                       tessal_matrix x,
                                       tessal_info *info);

// Overwrites the n x n matrix X with the exponential of A. A member that holds NaN or an infinity
// gets NaN throughout.
//
// Does not wait up to order 64, and above that waits once. Returns `TESSAL_OK`, or an error.
tessal_status tessal_expm(const tessal_queue *queue, tessal_matrix a, tessal_matrix x);

// Overwrites the m x n matrix C with the solution X of `op(A) X + sign X op(B) = scale C`, where A
// and B are in Schur form. `of_a` and `of_b` say how they are transposed, and `sign` is 1 or -1.
//
// `scale` is 1 x 1 and real. It gets 1, or a smaller power of two if X would come near overflow.
// `info` gets 1 if the equation is singular to working precision, and X then solves a perturbed
// one.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_trsyl(const tessal_queue *queue,
                           int32_t of_a,
                           int32_t of_b,
                           int32_t sign,
                           tessal_matrix a,
                           tessal_matrix b,
                           tessal_matrix c,
                           tessal_matrix scale,
                           tessal_info *info);

// Overwrites the n x n matrix X with the principal square root of A. X has the type of A, or for a
// real A the complex type of that precision.
//
// `info` records a member that is not finite, that did not converge, that has no root, or that has
// a negative eigenvalue while X is real.
//
// Waits only above order 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info`
// only.
tessal_status tessal_sqrtm(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix x,
                           tessal_info *info);

// Overwrites the n x n matrix X with the principal logarithm of A. X and `info` are as for
// `tessal_sqrtm`. A singular member has no logarithm.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
tessal_status tessal_logm(const tessal_queue *queue,
                          tessal_matrix a,
                          tessal_matrix x,
                          tessal_info *info);

// Overwrites the m x n matrix X with the solution of `A X + X B = C`. `info` records a member
// whose equation is singular to working precision, or whose A or B is not finite or did not
// converge.
//
// Waits only above order 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info`
// only.
tessal_status tessal_solve_sylvester(const tessal_queue *queue,
                                     tessal_matrix a,
                                     tessal_matrix b,
                                     tessal_matrix c,
                                     tessal_matrix x,
                                     tessal_info *info);

// Overwrites the n x n matrix X with the solution of `A X + X A^H = C`. `info` is as for
// `tessal_solve_sylvester`.
//
// Waits only above order 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info`
// only.
tessal_status tessal_solve_continuous_lyapunov(const tessal_queue *queue,
                                               tessal_matrix a,
                                               tessal_matrix c,
                                               tessal_matrix x,
                                               tessal_info *info);

// Sets `*out` to a new `info` for a batch of `count` members. Free it with `tessal_info_destroy`.
//
// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_info_create(const tessal_queue *queue, int64_t count, tessal_info **out);

// Checks whether the last routine that took `info` succeeded for every member. It overwrites
// nothing.
//
// Waits for the queue. Returns `TESSAL_OK`, or the failure of the first member that has one:
// `TESSAL_SINGULAR`, `TESSAL_NOT_POSITIVE_DEFINITE`, `TESSAL_NOT_FINITE`, `TESSAL_NOT_CONVERGED`,
// `TESSAL_INACCURATE`, `TESSAL_UNDEFINED` or `TESSAL_NOT_REAL`. It may also return an error of the
// call itself.
tessal_status tessal_info_check(const tessal_queue *queue, const tessal_info *info);

// Overwrites the host array `to` with one code for each member: 0 for success, or the pivot that
// failed, counted from 1. An eigensolver or the SVD gives -1 for a member that is not finite, and
// -2 for one on which it did not converge. `tessal_sparse_refactor` gives -1 for a pivot that is
// not finite, and -3 if it has replaced one that was too small. A matrix function or equation
// gives 1 if its result is undefined, and -6 if that is not real.
//
// Waits for the queue. Returns `TESSAL_OK` whatever the codes are, or an error.
tessal_status tessal_info_read(const tessal_queue *queue, const tessal_info *info, int32_t *to);

// Frees an `info`, and ignores null. Work that is already enqueued with it still finishes, and the
// call may wait for that work. Returns nothing.
void tessal_info_destroy(tessal_info *info);

// Overwrites the triangle `a` of a Hermitian positive definite A of order n with its Cholesky
// factor: the lower with L, where `A = L L^H`, or the upper with U, where `A = U^H U`. `info` gets
// the first pivot that is not positive.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_potrf(const tessal_queue *queue, tessal_matrix a, tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, where `factor` is the triangle
// that `tessal_potrf` made of an A of order n.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_potrs(const tessal_queue *queue, tessal_matrix factor, tessal_matrix b);

// Solves `A X = B` by Cholesky, where `a` is a triangle of a Hermitian positive definite A of
// order n, and B is n x r. `a` is overwritten by its factor, and B by X. `info` gets the first
// pivot that is not positive, and that member's X is then unspecified.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_posv(const tessal_queue *queue,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_info *info);

// Overwrites `factor`, the triangle that `tessal_potrf` made of an A of order n, with the same
// triangle of the inverse of A.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_potri(const tessal_queue *queue, tessal_matrix factor);

// Factors the m x n matrix A as `P A = L U`, with partial pivoting. A is overwritten by U and by L
// without its unit diagonal, and `pivots`, which needs min(m, n) steps, by P. `info` gets the
// first pivot that is exactly zero, and the factorization still runs to its end.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_getrf(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_pivots *pivots,
                           tessal_info *info);

// Overwrites the n x r matrix B with the solution X of `A X = B`, `A^T X = B` or `A^H X = B`, as
// `transpose` says. `lu` and `pivots` are what `tessal_getrf` made of an A of order n. A singular
// member gets infinities or NaN.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_getrs(const tessal_queue *queue,
                           int32_t transpose,
                           tessal_matrix lu,
                           const tessal_pivots *pivots,
                           tessal_matrix b);

// Solves `A X = B` by LU with partial pivoting, where A is n x n and B is n x r. A is overwritten
// by its factors, `pivots` by its n interchanges, and B by X. `info` gets the first pivot that is
// exactly zero, and that member's X then holds infinities or NaN.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gesv(const tessal_queue *queue,
                          tessal_matrix a,
                          tessal_pivots *pivots,
                          tessal_matrix b,
                          tessal_info *info);

// Overwrites `lu` with the inverse of A, where `lu` and `pivots` are what `tessal_getrf` made of
// an A of order n. A singular member gets infinities or NaN.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_getri(const tessal_queue *queue,
                           tessal_matrix lu,
                           const tessal_pivots *pivots);

// Overwrites `x` with the solution of `A X = B`, by LU in low precision and iterative refinement
// to full accuracy. A is n x n, and B and X are n x r. B is only read, and `pivots` needs n steps.
//
// A is only read too, unless refinement fails for a member. That member is then solved as by
// `tessal_gesv`, and its A, `pivots` and `info` hold that factorization.
//
// `iterations` is null, or a host array that gets each member's number of iterations, or -1 if the
// member was factored in place.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
tessal_status tessal_gesv_refine(const tessal_queue *queue,
                                 tessal_matrix a,
                                 tessal_pivots *pivots,
                                 tessal_matrix b,
                                 tessal_matrix x,
                                 int32_t *iterations,
                                 tessal_info *info);

// Factors the m x n matrix A as `A = Q R`. The upper triangle of A is overwritten by R, the rest
// by the Householder vectors of Q, and `tau`, which is min(m, n) x 1, by their factors.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_geqrf(const tessal_queue *queue, tessal_matrix a, tessal_matrix tau);

// Factors the m x n matrix A as `A P = Q R`, with column pivots that reveal the rank. A and `tau`
// are overwritten as by `tessal_geqrf`, and `pivots`, which needs min(m, n) steps, by the column
// interchanges. The first `fixed` columns keep their places.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_geqp3(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_pivots *pivots,
                           tessal_matrix tau,
                           int64_t fixed);

// Overwrites the m x n matrix A with the first n columns of the Q of `tessal_geqrf`. `tau` is k x
// 1, and the first k columns of A hold the Householder vectors, where k <= n <= m.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_orgqr(const tessal_queue *queue, tessal_matrix a, tessal_matrix tau);

// Overwrites the m x n matrix C with `Q C` for `TESSAL_LEFT`, or `C Q` for `TESSAL_RIGHT`, where Q
// is that of `tessal_geqrf`, or its transpose or adjoint as `transpose` says. `v` is the first k
// columns of the factored matrix, with m rows on the left and n on the right, and `tau` is k x 1.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error.
tessal_status tessal_ormqr(const tessal_queue *queue,
                           int32_t side,
                           int32_t transpose,
                           tessal_matrix v,
                           tessal_matrix tau,
                           tessal_matrix c);

// Solves `A X = B`, or with the transpose or adjoint of A, for an m x n matrix of full rank: by
// least squares if there are more equations than unknowns, and for the smallest X if there are
// fewer. `b` has max(m, n) rows, holds B at its top, and is overwritten with X there. A is
// overwritten by its QR or LQ factors. `info` gets the first zero on their diagonal.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gels(const tessal_queue *queue,
                          int32_t transpose,
                          tessal_matrix a,
                          tessal_matrix b,
                          tessal_info *info);

// Finds the smallest X that minimises `|A X - B|` for an m x n matrix of any rank, by QR with
// column pivots. `b` has max(m, n) rows, holds B at its top, and is overwritten with X there. A is
// overwritten too.
//
// The rank is the order of the largest leading triangle of R whose reciprocal condition number is
// at least `tolerance`. A negative `tolerance` scales the columns first, so that their units do
// not decide the rank, and cuts at the level of rounding errors.
//
// `ranks` is null, or a host array that gets each member's rank. Waits for the queue only if
// `ranks` is not null. Returns `TESSAL_OK`, or an error.
tessal_status tessal_gelsy(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix b,
                           double tolerance,
                           int64_t *ranks);

// Solves `A z = lambda z`, where `a` is a triangle of a Hermitian or real symmetric A of order n,
// and is only read. `values`, which is n x 1 and real, is overwritten by the eigenvalues in
// ascending order. `vectors` is `tessal_none()`, or n x n and overwritten by orthonormal
// eigenvectors. `info` records a member that is not finite or did not converge.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_heevd(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix values,
                           tessal_matrix vectors,
                           tessal_info *info);

// Solves `A z = lambda B z`, where `a` and `b` are triangles of Hermitian matrices of order n and
// B is positive definite. `a` is only read, and `b` is overwritten by its Cholesky factor.
// `values`, which is n x 1 and real, is overwritten by the eigenvalues in ascending order.
// `vectors` is `tessal_none()`, or n x n and overwritten by Z, where `Z^H B Z = I`. `info` records
// a B that is not positive definite, and a member that is not finite or did not converge.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_hegvd(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix b,
                           tessal_matrix values,
                           tessal_matrix vectors,
                           tessal_info *info);

// Computes the SVD `A = U diag(values) VT` of the m x n matrix A, which is only read. With k =
// min(m, n), `values` is k x 1 and real, and is overwritten in descending order. `u` is m x k or m
// x m, and `vt` is k x n or n x n. Each is overwritten, unless it is `tessal_none()`. `info`
// records a member that is not finite or did not converge.
//
// Does not wait. Returns `TESSAL_OK` once the work is enqueued, or an error. Numerical failures go
// to `info` only.
tessal_status tessal_gesdd(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix values,
                           tessal_matrix u,
                           tessal_matrix vt,
                           tessal_info *info);

// Returns the descriptor of a `rows` x `cols` matrix that is stored by columns, `ld` elements
// apart.
tessal_matrix tessal_column_major(tessal_type type,
                                  void *data,
                                  int64_t rows,
                                  int64_t cols,
                                  int64_t ld);

// Returns the descriptor of a `rows` x `cols` matrix that is stored by rows, `ld` elements apart.
tessal_matrix tessal_row_major(tessal_type type,
                               void *data,
                               int64_t rows,
                               int64_t cols,
                               int64_t ld);

// Returns the descriptor of a `len` x 1 vector whose elements are `increment` apart. As in BLAS,
// `data` is the lowest address, and the vector runs backwards if `increment` is negative.
tessal_matrix tessal_vector(tessal_type type, void *data, int64_t len, int64_t increment);

// Returns the descriptor of an optional output that is not wanted.
tessal_matrix tessal_none(void);

// Returns the descriptor of a batch of `count` matrices like `a`, which start `stride` elements
// apart.
tessal_matrix tessal_batch(tessal_matrix a, int64_t count, int64_t stride);

// Returns the descriptor of the transpose of `a`, in the same memory. A lower triangle becomes an
// upper one, and an upper a lower.
tessal_matrix tessal_transposed(tessal_matrix a);

// Returns the descriptor of the conjugate transpose of `a`, in the same memory. It can only be an
// input.
tessal_matrix tessal_adjoint(tessal_matrix a);

// Returns the descriptor `a` with more flags, such as `TESSAL_LOWER | TESSAL_UNIT`.
tessal_matrix tessal_with(tessal_matrix a, uint32_t flags);

// Sets `*out` to the table of a batch of `count` matrices with the type, size and strides of
// `member`. `pointers` is a host array of their device addresses, which must be whole numbers of
// elements apart. OpenCL has no such addresses, and is refused. Use the table through `tessal_at`,
// and free it with `tessal_pointers_destroy`.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_pointers_create(const tessal_queue *queue,
                                     tessal_matrix member,
                                     void *const *pointers,
                                     int64_t count,
                                     tessal_pointers **out);

// Returns the descriptor of the batch in a table. `a` must be like the `member` for which the
// table was made, or like its transpose.
tessal_matrix tessal_at(tessal_matrix a, const tessal_pointers *pointers);

// Frees a table but not its matrices, and ignores null. Work that is already enqueued with it
// still finishes, and the call may wait for that work. Returns nothing.
void tessal_pointers_destroy(tessal_pointers *pointers);

// Returns the scalar `re + im i`, which is passed from the host.
tessal_scalar tessal_number(double re, double im);

// Returns the scalar in a 1 x 1 matrix on the device, which is read when the routine runs. The
// descriptor `*device` must last until the routine's call returns.
tessal_scalar tessal_on_device(const tessal_matrix *device);

// Sets `*out` to `bytes` of zeroed memory on the queue's device: a pointer, or for OpenCL a
// `cl_mem`. Free it with `tessal_free`.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_malloc(const tessal_queue *queue, size_t bytes, void **out);

// Frees memory that `tessal_malloc` gave. No other queue may have work on it. Null is ignored.
//
// Waits for the queue first. Returns `TESSAL_OK`, or an error, which is `TESSAL_INVALID_ARGUMENT`
// for memory from elsewhere.
tessal_status tessal_free(const tessal_queue *queue, void *data);

// Overwrites `bytes` of device memory, from `offset` bytes into `data`, with the host's `from`.
// `offset` and `bytes` must be even.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_write(const tessal_queue *queue,
                           void *data,
                           size_t offset,
                           const void *from,
                           size_t bytes);

// Overwrites the host's `to` with `bytes` of device memory, from `offset` bytes into `data`, after
// the work enqueued so far. `offset` and `bytes` must be even.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_read(const tessal_queue *queue,
                          const void *data,
                          size_t offset,
                          void *to,
                          size_t bytes);

// Sets `*out` to new pivots with `steps` interchanges for each of `count` members, which a
// factorization is to fill. An m x n matrix takes min(m, n) steps. Free them with
// `tessal_pivots_destroy`.
//
// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_pivots_create(const tessal_queue *queue,
                                   int64_t steps,
                                   int64_t count,
                                   tessal_pivots **out);

// Sets `*out` to the pivots of `count` square matrices that were factored elsewhere. `ipiv` is a
// host array of `order * count` entries, each from 1 to `order`.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_pivots_import(const tessal_queue *queue,
                                   int64_t order,
                                   int64_t count,
                                   const int32_t *ipiv,
                                   tessal_pivots **out);

// Overwrites the host array `ipiv`, of `steps * count` entries, with the pivots of all members.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_pivots_read(const tessal_queue *queue,
                                 const tessal_pivots *pivots,
                                 int32_t *ipiv);

// Frees pivots, and ignores null. Work that is already enqueued with them still finishes, and the
// call may wait for that work. Returns nothing.
void tessal_pivots_destroy(tessal_pivots *pivots);

// Overwrites `text`, which has `len` bytes, with a string that lists the devices. It has a line
// `name<tab>model` for each usable device, and `backend<tab>none: reason` for a backend with none.
// What does not fit is left out.
//
// Waits for no queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_devices(char *text, size_t len);

// Sets `*out` to a queue with a new stream on a device such as "cpu", "cuda:1" or "opencl". A null
// `device` chooses the best one. Free the queue with `tessal_queue_destroy`.
//
// Waits for no queue. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_queue_create(const char *device, tessal_queue **out);

// Sets `*out` to a queue on the caller's `cudaStream_t`, `hipStream_t` or in-order
// `cl_command_queue` of the named device. The stream must outlive the queue and any queues that
// are made from it.
//
// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_queue_wrap(const char *device, void *stream, tessal_queue **out);

// Returns the queue's native stream, as `tessal_queue_wrap` takes it. It is null for the CPU, and
// for a null queue. Does not wait.
void *tessal_queue_stream(const tessal_queue *queue);

// Waits until all work enqueued so far has finished. Returns `TESSAL_OK`, or an error, which may
// be that of the earlier work.
tessal_status tessal_queue_sync(const tessal_queue *queue);

// Frees a queue, and ignores null. Work that is already enqueued still finishes, and the call may
// wait for that work. Returns nothing.
void tessal_queue_destroy(tessal_queue *queue);

// Sets `*out` to a queue on the same stream as `queue`, whose routines take their scratch from
// `allocator`.
//
// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_queue_with_allocator(const tessal_queue *queue,
                                          tessal_allocator allocator,
                                          tessal_queue **out);

// Sets `*out` to a queue on the same stream as `queue`, which has the kernels and owns the scratch
// of some calls, at any sizes from 1 up to `bounds`. That is a host array of `count` sizes, at
// most 3. On the new queue those calls neither compile, allocate nor wait, and can be captured in
// a CUDA graph.
//
// `calls` gets `user`, and is run for many sizes as a dry run, on a queue that computes nothing.
// It may pass the real device pointers, but must create its pivots and `info` on the queue that it
// is given.
//
// Blocks until the kernels are compiled. Returns `TESSAL_OK`, or an error with `*out` null. An
// error that `calls` returns fails the whole call.
tessal_status tessal_queue_prepare(const tessal_queue *queue,
                                   int64_t count,
                                   const int64_t *bounds,
                                   tessal_calls calls,
                                   void *user,
                                   tessal_queue **out);

// Solves `A v = lambda v` and `u^H A = lambda u^H`, where A is any matrix of order n, and is only read.
// `values` is n x 1 and complex, even for a real A. `left` and `right` are each `tessal_none()`, or
// n x n and complex, and are overwritten by vectors of length one. `info` records a member that is not
// finite or did not converge.
//
// Waits if n is above 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
tessal_status tessal_geev(const tessal_queue *queue,
                          tessal_matrix a,
                          tessal_matrix values,
                          tessal_matrix left,
                          tessal_matrix right,
                          tessal_info *info);

// Finds the Schur form `A = Z T Z^H` of any matrix of order n. A is overwritten by T, which for a real A
// is real, with a 2 x 2 block for each conjugate pair. `values`, which is n x 1 and complex, is
// overwritten by the eigenvalues in the order of T. `z` is `tessal_none()`, or n x n and overwritten by
// the unitary Z. `info` records a member that is not finite or did not converge.
//
// Waits if n is above 128. Returns `TESSAL_OK`, or an error. Numerical failures go to `info` only.
tessal_status tessal_gees(const tessal_queue *queue,
                          tessal_matrix a,
                          tessal_matrix values,
                          tessal_matrix z,
                          tessal_info *info);

// Reorders the `t`, `values` and any `z` of `tessal_gees`, so that the selected eigenvalues come first.
// `selected` is in host memory, with n bytes for each member in turn, of which those that
// are not 0 are marks. Marking one of a conjugate pair
// selects both. Unless `counts` is null, it gets the number that were selected in each member.
//
// Waits. Returns `TESSAL_OK`, or an error, as when two blocks are too near each other to be exchanged.
tessal_status tessal_trsen(const tessal_queue *queue,
                           tessal_matrix t,
                           const uint8_t *selected,
                           tessal_matrix values,
                           tessal_matrix z,
                           int64_t *counts);

// Overwrites `x` with the smallest X that minimises `|A X - B|`, for an m x n matrix A of any
// rank, or a batch. B is m x r and X is n x r. A and B are only read. It scales away their units,
// chooses a factorization, and refines and checks the solution.
//
// `reports` is null, or a host array that gets a report for each member of `x`.
//
// Waits for the solution, though its copy into `x` is only enqueued. Returns `TESSAL_OK`, or an
// error. That is `TESSAL_NOT_FINITE` for NaN or an infinity in A. It is `TESSAL_INACCURATE` if the
// solution overflows or has a large backward error, or if `reports` is null and the solution would
// have been reported as in doubt.
tessal_status tessal_solve(const tessal_queue *queue,
                           tessal_matrix a,
                           tessal_matrix b,
                           tessal_matrix x,
                           tessal_report *reports);

// Overwrites `x` with the smallest X that minimises `|A X - B|`, and refines and checks it. A is
// m x n, B is m x r and X is n x r. A and B are only read.
//
// It takes sparse QR. With a negative `tolerance` and a null `rcond`, a square A of order 200 or
// more goes to the faster Cholesky, LDL or LU, unless they leave its rank in doubt.
//
// A is on the host, in compressed sparse columns that count from 0: `starts` has n + 1 entries,
// and `rows` and `values` have `starts[n]`. The values have the type of `b`.
//
// A column counts as dependent if what is left of it is at most `tolerance` times the longest
// column. A negative `tolerance` scales A first, so that its units do not decide the rank, and
// cuts at the level of rounding errors.
//
// Each of the last three arguments is null, or points to a value on the host. `rank` gets the
// rank, and `rcond` an estimate of the reciprocal condition number of R. `rank_in_doubt` gets 1 if
// R has a singular value under the tolerance or X may have no correct digit, and else 0.
//
// Waits for the solution, though its copy into `x` is only enqueued. Returns `TESSAL_OK`, or an
// error. That is `TESSAL_NOT_FINITE` for NaN or an infinity in A, and `TESSAL_INACCURATE` if the
// solution overflows or has a large backward error.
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

// Sets `*out` to the analysis of `a` for the queue's device. `method` is
// `TESSAL_BY_SPARSE_CHOLESKY`, `TESSAL_BY_SPARSE_LDL` or `TESSAL_BY_SPARSE_LU`, and `options` may
// be null. Free it with `tessal_sparse_analysis_destroy`.
//
// LU, and LDL without signs, look at the values to bring large entries to where the pivots will
// be. For the others `a.values` may be null.
//
// Runs on the host, and does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_sparse_analyse(const tessal_queue *queue,
                                    tessal_sparse_matrix a,
                                    int32_t method,
                                    const tessal_sparse_options *options,
                                    tessal_sparse_analysis **out);

// Sets `*entries` to the number of entries in one member's factors, and `*flops` to the
// multiplications and additions that make them. Either may be null.
//
// Does not wait. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_analysis_cost(const tessal_sparse_analysis *analysis,
                                          int64_t *entries,
                                          double *flops);

// Frees an analysis, and ignores null. Factors that were made from it stay valid. Returns nothing.
void tessal_sparse_analysis_destroy(tessal_sparse_analysis *analysis);

// Sets `*out` to the factors of `count` matrices of a type, which have no values until
// `tessal_sparse_refactor`. It takes all the device memory that they will need. Free them with
// `tessal_sparse_factors_destroy`.
//
// Waits for the transfer of their schedule. Returns `TESSAL_OK`, or an error with `*out` null.
tessal_status tessal_sparse_factors_create(const tessal_queue *queue,
                                           const tessal_sparse_analysis *analysis,
                                           tessal_type type,
                                           int64_t count,
                                           tessal_sparse_factors **out);

// Overwrites the factors with those of matrices whose `values` are on the device: a vector for
// each member, in the order of the analysed matrix's entries.
//
// `info` gets each member's outcome. For Cholesky that may be the unknown whose pivot is not
// positive. For LDL and LU it may be that a pivot is not finite, or that one was too small and has
// been replaced. The factors are then those of a nearby matrix, and `tessal_info_check` returns
// `TESSAL_INACCURATE`. Replacements that the options' `signs` ask for do not count.
//
// Neither waits nor allocates, so a graph can capture it once it has run. Returns `TESSAL_OK`, or
// an error.
tessal_status tessal_sparse_refactor(const tessal_queue *queue,
                                     tessal_sparse_factors *factors,
                                     tessal_matrix values,
                                     tessal_info *info);

// Overwrites B with the X that solves `op(A) X = B`, where `transpose` chooses `op`. B is n x r,
// with a member for each matrix. X is neither refined nor checked. If unknowns were kept, the
// system is that of the others alone, and the kept ones become zero.
//
// Neither waits nor allocates, so a graph can capture it once it has run. Returns `TESSAL_OK`, or
// an error.
tessal_status tessal_sparse_factors_solve(const tessal_queue *queue,
                                          int32_t transpose,
                                          const tessal_sparse_factors *factors,
                                          tessal_matrix b);

// Overwrites the host array `to` with the inertia of each member, or of what was eliminated of it.
// It is certain only if no pivot was replaced. The factors of LU are refused.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_inertia(const tessal_queue *queue,
                                    const tessal_sparse_factors *factors,
                                    tessal_inertia *to);

// Overwrites the host array `to` with the determinant of each member, or of what was eliminated of
// it. It is certain only if no pivot was replaced.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_determinant(const tessal_queue *queue,
                                        const tessal_sparse_factors *factors,
                                        tessal_determinant *to);

// Overwrites the host array `to` with the number of each member's pivots that were replaced.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_perturbed_pivots(const tessal_queue *queue,
                                             const tessal_sparse_factors *factors,
                                             int64_t *to);

// Overwrites `s` with the dense Schur complement `A22 - A21 inv(A11) A12` of each member, where 2
// stands for the k unknowns that the options kept. `s` is k x k, and gets both triangles.
//
// May wait for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_schur_complement(const tessal_queue *queue,
                                             const tessal_sparse_factors *factors,
                                             tessal_matrix s);

// Frees factors, and ignores null. Work that is already enqueued with them still finishes, and the
// call may wait for that work. Returns nothing.
void tessal_sparse_factors_destroy(tessal_sparse_factors *factors);

// Sets `*out` to a solver that has analysed and factored `a`. Free it with
// `tessal_sparse_solver_destroy`.
//
// With a `method` of 0 it takes Cholesky or LDL for a matrix that is exactly Hermitian, and else
// LU. A member that those factors do not settle gets fresh pivots, then the next factorization,
// and at last sparse QR, which finds its rank. With a `method` as for `tessal_sparse_analyse` it
// uses no other. `options` may be null, and may give only the ordering. If `wants_error_bound` is
// 0, the reports have NaN for that bound, which saves about ten solves with one column.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error with `*out` null. That is
// `TESSAL_NOT_FINITE` for NaN or an infinity in A, and `TESSAL_NOT_POSITIVE_DEFINITE` if Cholesky
// was asked for and fails.
tessal_status tessal_sparse_solver_create(const tessal_queue *queue,
                                          tessal_sparse_matrix a,
                                          int32_t method,
                                          const tessal_sparse_options *options,
                                          int32_t wants_error_bound,
                                          tessal_sparse_solver **out);

// Factors other `values`, which are on the device: a vector for each of any number of members, in
// the order of the first matrix's entries. They are copied. A member that fails is dealt with when
// it is solved.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_solver_refactor(tessal_sparse_solver *solver, tessal_matrix values);

// Overwrites `x` with the X that solves `op(A) X = B`, where `transpose` chooses `op`. For a
// singular A that is the smallest least-squares solution. B and X are n x r. `x` has a member for
// each matrix, and `b`, which is only read, has as many or one.
//
// `reports` is null, or a host array that gets a report for each member.
//
// Waits for the solution, though its copy into `x` is only enqueued. Returns `TESSAL_OK`, or an
// error as `tessal_solve` does, or `TESSAL_NOT_POSITIVE_DEFINITE` if Cholesky was asked for.
tessal_status tessal_sparse_solver_solve(const tessal_sparse_solver *solver,
                                         int32_t transpose,
                                         tessal_matrix b,
                                         tessal_matrix x,
                                         tessal_report *reports);

// Overwrites the host array `to` with 1 for each member whose factors are sound, and 0 for any
// other. Sound factors were seen to be those of a nonsingular matrix so near the member that the
// two have one inertia. A member that is not Hermitian gets 0 if the others have Cholesky or LDL.
//
// Does not wait. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_solver_are_sound(const tessal_sparse_solver *solver, int32_t *to);

// Overwrites the host array `to` with each member's inertia, for which it may factor the member
// again. All three counts are -1 if the member is not Hermitian or not finite, if LU was asked
// for, or if rounding leaves a sign in doubt.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error.
tessal_status tessal_sparse_solver_inertia(const tessal_sparse_solver *solver, tessal_inertia *to);

// Overwrites the host array `to` with each member's determinant, for which it may factor the
// member again.
//
// Waits for the queue. Returns `TESSAL_OK`, or an error. That is `TESSAL_NOT_FINITE`,
// `TESSAL_NOT_POSITIVE_DEFINITE` if Cholesky was asked for, or `TESSAL_INACCURATE` if no
// factorization has stable pivots for a member.
tessal_status tessal_sparse_solver_determinant(const tessal_sparse_solver *solver,
                                               tessal_determinant *to);

// Frees a solver, and ignores null. It may wait for work that is already enqueued. Returns nothing.
void tessal_sparse_solver_destroy(tessal_sparse_solver *solver);

// Returns a description of the error in this thread's last call that failed, or "" if none has.
// The string lasts until another call fails on this thread, and must not be freed. Does not wait.
const char *tessal_message(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TESSAL_H */
