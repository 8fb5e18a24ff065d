// A caller of BLAS and LAPACK with integers of the type INTEGER, as a program or as a plug-in.
// `run` gives 0 if every answer is right.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef INTEGER integer;

void dgesv_(integer *n, integer *nrhs, double *a, integer *lda, integer *ipiv, double *b,
            integer *ldb, integer *info);
void dgeqp3_(integer *m, integer *n, double *a, integer *lda, integer *jpvt, double *tau,
             double *work, integer *lwork, integer *info);
void dgetrf_(integer *m, integer *n, double *a, integer *lda, integer *ipiv, integer *info);
void dgemm_(char *transa, char *transb, integer *m, integer *n, integer *k, double *alpha,
            double *a, integer *lda, double *b, integer *ldb, double *beta, double *c, integer *ldc,
            size_t, size_t);
integer idamax_(integer *n, double *x, integer *incx);
void cblas_daxpy(integer n, double alpha, double *x, integer incx, double *y, integer incy);

#define EXPECT(condition)                                                                          \
  if (!(condition)) return fprintf(stderr, "line %d: %s\n", __LINE__, #condition), 1

// Tessal finds the cost of a call of order 400 before it hands that on, but not of one of order 3.
enum { LARGEST = 400 };
static double a[LARGEST * LARGEST], c[LARGEST * LARGEST], b[LARGEST], work[4 * LARGEST];
static integer rows[LARGEST];

// The matrix with j + 1 at the opposite end of column j.
static void reversed_diagonal(integer n) {
  for (integer at = 0; at < n * n; at++) a[at] = at % n == n - 1 - at / n ? at / n + 1 : 0;
}

static int check(integer n) {
  integer one = 1, info = -1, lwork = 4 * LARGEST;
  double alpha = 1, beta = 0;
  reversed_diagonal(n);
  dgemm_("T", "N", &n, &n, &n, &alpha, a, &n, a, &n, &beta, c, &n, 1, 1);
  EXPECT(c[0] == 1 && c[1] == 0 && c[n * n - 1] == n * n);

  for (integer i = 0; i < n; i++) b[i] = n - i, rows[i] = -1;
  dgesv_(&n, &one, a, &n, rows, b, &n, &info);
  EXPECT(info == 0);
  for (integer i = 0; i < n; i++)
    EXPECT(fabs(b[i] - 1) < 1e-14 && rows[i] == (i < n / 2 ? n - i : i + 1));

  // `jpvt` is also an input, which must survive until the call is handed on.
  reversed_diagonal(n);
  for (integer j = 0; j < n; j++) rows[j] = j == 1;
  dgeqp3_(&n, &n, a, &n, rows, b, work, &lwork, &info);
  EXPECT(info == 0 && rows[0] == 2 && rows[1] == n);

  double x[] = {1, -7, 3}, y[] = {10, 20, 30};
  integer three = 3;
  cblas_daxpy(3, 2, x, -1, y, 1);
  EXPECT(y[0] == 16 && y[2] == 32 && idamax_(&three, x, &one) == 2);
  return 0;
}

int run(void) { return check(3) || check(LARGEST); }

// With optimisation this is a jump, so the return address is in the host.
void factor(integer *m, integer *n, double *a, integer *lda, integer *ipiv, integer *info) {
  dgetrf_(m, n, a, lda, ipiv, info);
}

int main(void) { return run(); }
