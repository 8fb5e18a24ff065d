// Times a whole solve by CHOLMOD, MUMPS, or UMFPACK and KLU, with their default settings, on the
// matrix of a Matrix Market file. The right-hand side is that of square_systems.rs.
//
// On Debian it needs libsuitesparse-dev and libmumps-seq-dev:
//   cc -O2 -I/usr/include/suitesparse square_peers.c -lcholmod -lumfpack -lklu -ldmumps_seq -lm
//   ./a.out cholmod|mumps|umfpack|klu FILE

#include <cholmod.h>
#include <dmumps_c.h>
#include <klu.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <umfpack.h>

typedef SuiteSparse_long Index;

static cholmod_common common;

static void by_cholmod(cholmod_sparse *a, cholmod_dense *b, double *x) {
  cholmod_factor *l = cholmod_l_analyze(a, &common);
  cholmod_l_factorize(a, l, &common);
  memcpy(x, cholmod_l_solve(CHOLMOD_A, l, b, &common)->x, a->nrow * sizeof *x);
}

static void by_mumps(cholmod_sparse *a, double *x) {
  const Index *starts = a->p, *indices = a->i, entries = starts[a->ncol];
  MUMPS_INT *rows = malloc(entries * sizeof *rows), *cols = malloc(entries * sizeof *cols);
  for (size_t j = 0; j < a->ncol; j++)
    for (Index place = starts[j]; place < starts[j + 1]; place++)
      rows[place] = indices[place] + 1, cols[place] = j + 1;
  // The first job starts MUMPS on its one process, and the second takes all three phases.
  DMUMPS_STRUC_C mumps = {.job = -1, .par = 1, .sym = a->stype ? 2 : 0, .comm_fortran = -987654};
  dmumps_c(&mumps);
  mumps.job = 6, mumps.n = a->nrow, mumps.nnz = entries;
  mumps.irn = rows, mumps.jcn = cols, mumps.a = a->x, mumps.rhs = x;
  // No progress reports, and enough spare memory for delayed pivots.
  mumps.icntl[2] = 0, mumps.icntl[13] = 200;
  dmumps_c(&mumps);
}

static void by_umfpack(cholmod_sparse *a, const double *b, double *x) {
  void *symbolic, *numeric;
  umfpack_dl_symbolic(a->nrow, a->ncol, a->p, a->i, a->x, &symbolic, NULL, NULL);
  umfpack_dl_numeric(a->p, a->i, a->x, symbolic, &numeric, NULL, NULL);
  umfpack_dl_solve(UMFPACK_A, a->p, a->i, a->x, x, b, numeric, NULL, NULL);
}

static void by_klu(cholmod_sparse *a, double *x) {
  klu_l_common settings;
  klu_l_defaults(&settings);
  klu_l_symbolic *symbolic = klu_l_analyze(a->nrow, a->p, a->i, &settings);
  klu_l_numeric *numeric = klu_l_factor(a->p, a->i, a->x, symbolic, &settings);
  klu_l_solve(symbolic, numeric, a->nrow, 1, x, &settings);
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int count, char **arguments) {
  FILE *file = count == 3 ? fopen(arguments[2], "r") : NULL;
  cholmod_l_start(&common);
  cholmod_sparse *a = file ? cholmod_l_read_sparse(file, &common) : NULL;
  if (!a) return fputs("usage: square_peers cholmod|mumps|umfpack|klu FILE\n", stderr), 2;
  cholmod_dense *b = cholmod_l_zeros(a->nrow, 1, CHOLMOD_REAL, &common);
  for (size_t i = 0; i < a->nrow; i++) ((double *)b->x)[i] = cos(i);
  cholmod_dense *x = cholmod_l_copy_dense(b, &common);

  const char *peer = arguments[1];
  const double start = milliseconds();
  if (!strcmp(peer, "cholmod")) by_cholmod(a, b, x->x);
  if (!strcmp(peer, "mumps")) by_mumps(a, x->x);
  if (!strcmp(peer, "umfpack")) by_umfpack(a, b->x, x->x);
  if (!strcmp(peer, "klu")) by_klu(a, x->x);
  const double time = milliseconds() - start;

  double one[2] = {1, 0}, minus_one[2] = {-1, 0};
  cholmod_l_sdmult(a, 0, minus_one, one, x, b, &common);
  printf("%s: %s takes %.0f ms, with a largest residual of %.0e\n", arguments[2], peer, time,
         cholmod_l_norm_dense(b, 0, &common));
}
