// Calls every routine on the device that its argument names, with small problems of known answers.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tessal.h>

#define EXPECT(condition)                                                                          \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, tessal_message()), exit(1)))
#define OK(call) EXPECT((call) == TESSAL_OK)
#define REFUSED(call, text)                                                                        \
  EXPECT((call) == TESSAL_INVALID_ARGUMENT && strstr(tessal_message(), text))
// A matrix on the device, and a test of one, from values by columns.
#define OF(rows, cols, ...) upload(rows, cols, (double[16]){__VA_ARGS__})
#define IS(a, ...) EXPECT(holds(a, (double[]){__VA_ARGS__}, sizeof(double[]){__VA_ARGS__}))

static tessal_queue *q;
static tessal_pivots *pivots;
static tessal_info *info;
static tessal_scalar zero, one;

static tessal_matrix upload(int rows, int cols, const double values[16]) {
  void *data;
  OK(tessal_malloc(q, 16 * sizeof(double), &data));
  OK(tessal_write(q, data, 0, values, 16 * sizeof(double)));
  return tessal_column_major(TESSAL_F64, data, rows, cols, rows);
}

static int holds(tessal_matrix a, const double *expected, size_t bytes) {
  double got[16];
  OK(tessal_read(q, a.data, 0, got, bytes));
  for (size_t i = 0; i < bytes / sizeof(double); i++)
    if (!(fabs(got[i] - expected[i]) < 1e-13)) return 0;
  return 1;
}

static tessal_matrix lower(tessal_matrix a) { return tessal_with(a, TESSAL_LOWER); }

static void blas(void) {
  tessal_matrix a = OF(2, 2, 1, 2, 3, 4), x = OF(2, 1, 3, 4), y = OF(2, 1, 0), c = OF(2, 2, 0);
  OK(tessal_gemv(q, one, tessal_transposed(a), x, zero, y)), IS(y, 11, 25);
  OK(tessal_gemv(q, one, lower(a), x, zero, y)), IS(y, 3, 22);
  OK(tessal_hemv(q, one, lower(a), x, zero, y)), IS(y, 11, 22);
  REFUSED(tessal_gemv(q, one, tessal_with(a, TESSAL_TRANSPOSE), x, zero, y), "flags");
  OK(tessal_axpby(q, one, tessal_vector(TESSAL_F64, x.data, 2, -1), one, y)), IS(y, 15, 25);
  tessal_matrix norm = OF(1, 1, 0);
  OK(tessal_nrm2(q, x, norm)), OK(tessal_scal(q, tessal_on_device(&norm), y)), IS(y, 75, 125);
  OK(tessal_ger(q, one, x, x, c)), IS(c, 9, 12, 12, 16);
  OK(tessal_gemm(q, one, a, tessal_row_major(TESSAL_F64, a.data, 2, 2, 2), zero, c));
  IS(c, 10, 14, 14, 20);
  OK(tessal_syrk(q, one, a, one, lower(c))), IS(c, 20, 28, 14, 40);
  OK(tessal_herk(q, one, a, zero, tessal_transposed(lower(c)))), IS(c, 10, 14, 14, 20);
  OK(tessal_hemm(q, TESSAL_LEFT, one, lower(a), x, zero, y)), IS(y, 11, 22);
  OK(tessal_copy(q, tessal_with(a, TESSAL_UPPER | TESSAL_UNIT), c)), IS(c, 1, 0, 3, 1);
  OK(tessal_trmm(q, TESSAL_RIGHT, one, lower(a), c)), IS(c, 7, 2, 12, 4);
  OK(tessal_trsm(q, TESSAL_RIGHT, one, lower(a), c)), IS(c, 1, 0, 3, 1);
  tessal_matrix z = tessal_vector(TESSAL_C64, a.data, 2, 1);
  OK(tessal_dot(q, tessal_with(z, TESSAL_CONJUGATED), z, tessal_vector(TESSAL_C64, y.data, 1, 1)));
  IS(y, 30, 0);
}

static void functions(void) {
  tessal_matrix a = OF(2, 2, 0, 0, 3, 0), x = OF(2, 2, 0), b = OF(2, 1, 6, 8), scale = OF(1, 1, 0);
  OK(tessal_expm(q, a, x)), IS(x, 1, 0, 3, 1);
  a = OF(2, 2, 1, 0, 2, 3);
  OK(tessal_trsyl(q, TESSAL_PLAIN, TESSAL_PLAIN, 1, a, OF(1, 1, 1), b, scale, info));
  IS(b, 1, 2), IS(scale, 1);
  OK(tessal_trsyl(q, TESSAL_TRANSPOSE, TESSAL_PLAIN, -1, a, OF(1, 1, 1), b, scale, info));
  EXPECT(tessal_info_check(q, info) == TESSAL_UNDEFINED);
  REFUSED(tessal_trsyl(q, TESSAL_PLAIN, TESSAL_PLAIN, 0, a, scale, b, scale, info), "sign");
  OK(tessal_solve_sylvester(q, a, OF(1, 1, 1), OF(2, 1, 6, 8), b, info)), IS(b, 1, 2);
  OK(tessal_solve_continuous_lyapunov(q, a, OF(2, 2, 2, 2, 2, 6), x, info)), IS(x, 1, 0, 0, 1);
  OK(tessal_logm(q, OF(2, 2, 1, 0, 3, 1), x, info)), IS(x, 0, 0, 3, 0);
  OK(tessal_sqrtm(q, OF(1, 1, -4), scale, info));
  EXPECT(tessal_info_check(q, info) == TESSAL_NOT_REAL);
  OK(tessal_sqrtm(q, OF(1, 1, -4), tessal_vector(TESSAL_C64, b.data, 1, 1), info)), IS(b, 0, 2);

  int64_t rank;
  a = lower(OF(2, 2, 1, 2, 7, 4));
  OK(tessal_pstrf(q, a, -1, pivots, &rank, info)), IS(a, 2, 1, 7, 0), EXPECT(rank == 1);
  OK(tessal_cholesky_update(q, a, OF(2, 1, 0, 5))), IS(a, 2, 1, 7, 5);
  OK(tessal_cholesky_downdate(q, a, OF(2, 1, 0, 3), info)), IS(a, 2, 1, 7, 4);
  OK(tessal_cholesky_downdate(q, a, OF(2, 1, 0, 5), info));
  EXPECT(tessal_info_check(q, info) == TESSAL_NOT_POSITIVE_DEFINITE);
}

static void factorizations(void) {
  tessal_matrix a = lower(OF(2, 2, 4, 2, 7, 10)), b = OF(2, 1, 8, 22), x = OF(2, 1, 0);
  OK(tessal_posv(q, a, b, info)), IS(a, 2, 1, 7, 3), IS(b, 1, 2);
  OK(tessal_potrs(q, a, b)), IS(b, 1 / 6., 1 / 6.);
  OK(tessal_potri(q, a)), IS(a, 10 / 36., -2 / 36., 7, 4 / 36.);
  OK(tessal_potrf(q, lower(OF(2, 2, 4, 2, 2, 1)), info));
  int32_t ints[2];
  OK(tessal_info_read(q, info, ints)), EXPECT(ints[0] == 2);
  EXPECT(tessal_info_check(q, info) == TESSAL_NOT_POSITIVE_DEFINITE);

  a = OF(2, 2, 2, 4, 1, 3), b = OF(2, 1, 4, 10);
  OK(tessal_gesv_refine(q, a, pivots, b, x, ints, info)), IS(x, 1, 2), EXPECT(ints[0] >= 0);
  OK(tessal_getrf(q, a, pivots, info)), OK(tessal_pivots_read(q, pivots, ints));
  EXPECT(ints[0] == 2 && ints[1] == 2);
  tessal_pivots *imported;
  OK(tessal_pivots_import(q, 2, 1, ints, &imported));
  OK(tessal_getrs(q, TESSAL_TRANSPOSE, a, imported, b)), IS(b, -14, 8);
  OK(tessal_getri(q, a, imported)), IS(a, 1.5, -2, -0.5, 1);
  tessal_pivots_destroy(imported);

  a = OF(2, 2, 3, 4, 0, 10), b = OF(2, 1, 3, 4);
  OK(tessal_geqrf(q, a, x)), OK(tessal_ormqr(q, TESSAL_LEFT, TESSAL_ADJOINT, a, x, b));
  IS(b, -5, 0), OK(tessal_orgqr(q, a, x)), IS(a, -0.6, -0.8);
  OK(tessal_geqp3(q, OF(2, 2, 3, 4, 0, 10), pivots, x, 0));
  OK(tessal_pivots_read(q, pivots, ints)), EXPECT(ints[0] == 2);
  b = OF(2, 1, 1, 3), OK(tessal_gels(q, TESSAL_PLAIN, OF(2, 1, 1, 1), b, info)), IS(b, 2);
  int64_t rank = 0;
  double rcond = 0;
  b = OF(2, 1, 1, 3), OK(tessal_gelsy(q, OF(2, 2, 1, 1, 1, 1), b, -1, &rank)), IS(b, 1, 1);
  EXPECT(rank == 1), rank = 0;
  OK(tessal_sparse_lstsq(q, (int64_t[]){0, 1, 2}, (int64_t[]){0, 0}, (double[]){1, 1}, OF(1, 1, 2),
                         x, -1, &rank, &rcond, ints));
  IS(x, 1, 1), EXPECT(rank == 1 && rcond > 0.99 && ints[0] == 0);

  a = OF(2, 2, 2, 1, 1, 2), b = OF(2, 2, 0);
  OK(tessal_heevd(q, lower(a), x, tessal_none(), info)), IS(x, 1, 3);
  OK(tessal_hegvd(q, lower(OF(2, 2, 8, 0, 0, 3)), lower(OF(2, 2, 4, 0, 0, 1)), x, b, info));
  IS(x, 2, 3), IS(b, 0.5, 0, 0, 1);
  OK(tessal_heevd(q, lower(OF(2, 2, 1, INFINITY, 0, 1)), x, tessal_none(), info));
  OK(tessal_info_read(q, info, ints)), EXPECT(ints[0] == -1);
  OK(tessal_gesdd(q, a, x, tessal_none(), b, info)), IS(x, 3, 1);
}

static void solver(void) {
  tessal_report report;
  tessal_matrix x = OF(2, 1, 0), b = OF(2, 1, 1, 3);
  OK(tessal_solve(q, OF(2, 2, 1e30, 1, 1, 2), OF(2, 1, 1e30, 5), x, &report)), IS(x, 1, 2);
  EXPECT(report.method == TESSAL_BY_CHOLESKY && report.rank == 2 && !report.in_doubt);
  EXPECT(report.backward_error < 1e-15 && report.error_bound < 1e-14);
  OK(tessal_solve(q, OF(2, 2, 1, 1, 1, 1), b, x, NULL)), IS(x, 1, 1);
  EXPECT(tessal_solve(q, OF(2, 2, 1e-300, 0, 0, 1), OF(2, 1, 1e300, 1), x, NULL) ==
         TESSAL_INACCURATE);
  REFUSED(tessal_solve(q, OF(2, 1, 1, 1), b, x, NULL), "`x`");
  // A column in large units does not hide the other.
  int64_t rank = 0;
  b = OF(3, 1, 5, 5, 5), OK(tessal_gelsy(q, OF(3, 2, 1, 1, 1, 1e20, 2e20, 4e20), b, -1, &rank));
  IS(b, 5, 0), EXPECT(rank == 2);
}

static void batches(int has_pointers) {
  tessal_matrix all = OF(2, 1, 1, 2, 3, 4, 5, 6), factors = tessal_batch(OF(1, 1, 2, 3, 4), 3, 1);
  OK(tessal_scal(q, tessal_on_device(&factors), tessal_batch(all, 3, 2)));
  IS(all, 2, 4, 9, 12, 20, 24);
  void *members[] = {(double *)all.data + 4, all.data};
  tessal_pointers *table;
  if (!has_pointers) {
    REFUSED(tessal_pointers_create(q, all, members, 2, &table), "addresses");
    return;
  }
  OK(tessal_pointers_create(q, all, members, 2, &table));
  tessal_matrix x = tessal_at(all, table), out = tessal_batch(OF(1, 1, 0), 2, 1);
  OK(tessal_gemm(q, one, tessal_adjoint(x), x, zero, out)), IS(out, 976, 20);
  REFUSED(tessal_scal(q, one, tessal_at(OF(3, 1, 0), table)), "another member");
  tessal_pointers_destroy(table);
}

// The pattern of a full matrix of order 2, and that of the lower triangle of an arrow of order 3.
static const int64_t full_starts[] = {0, 2, 4}, full_rows[] = {0, 1, 0, 1};
static const int64_t arrow_starts[] = {0, 3, 4, 5}, arrow_rows[] = {0, 1, 2, 1, 2};

static tessal_sparse_factors *analysed(tessal_sparse_matrix a, int32_t method,
                                       const tessal_sparse_options *options, int count) {
  tessal_sparse_analysis *analysis;
  tessal_sparse_factors *factors;
  int64_t entries = 0;
  OK(tessal_sparse_analyse(q, a, method, options, &analysis));
  OK(tessal_sparse_analysis_cost(analysis, &entries, NULL)), EXPECT(entries >= a.starts[a.order]);
  OK(tessal_sparse_factors_create(q, analysis, a.type, count, &factors));
  tessal_sparse_analysis_destroy(analysis);
  return factors;
}

static void sparse_factors(void) {
  tessal_sparse_matrix a = {TESSAL_F64, 2, full_starts, full_rows, (double[]){0, 2, 1, 3}};
  tessal_sparse_factors *factors = analysed(a, TESSAL_BY_SPARSE_LU, NULL, 2);
  tessal_matrix b = tessal_batch(OF(2, 1, 4, 7, 2, 2), 2, 2);
  REFUSED(tessal_sparse_factors_solve(q, TESSAL_PLAIN, factors, b), "no values");
  tessal_info *each;
  int32_t codes[2];
  int64_t replaced[2];
  tessal_determinant determinants[2];
  tessal_inertia inertias[2];
  OK(tessal_info_create(q, 2, &each));
  // The second member is singular.
  tessal_matrix values = tessal_batch(OF(4, 1, 0, 2, 1, 3, 1, 1, 1, 1), 2, 4);
  OK(tessal_sparse_refactor(q, factors, values, each));
  OK(tessal_info_read(q, each, codes)), EXPECT(codes[0] == 0 && codes[1] == -3);
  EXPECT(tessal_info_check(q, each) == TESSAL_INACCURATE);
  OK(tessal_sparse_perturbed_pivots(q, factors, replaced));
  EXPECT(!replaced[0] && replaced[1] == 1);
  OK(tessal_sparse_factors_solve(q, TESSAL_TRANSPOSE, factors, b)), IS(b, 1, 2);
  OK(tessal_sparse_determinant(q, factors, determinants));
  EXPECT(determinants[0].sign_re == -1 && determinants[1].sign_re == 0);
  EXPECT(fabs(determinants[0].log_abs - 0.6931471805599453) < 1e-14);
  REFUSED(tessal_sparse_inertia(q, factors, inertias), "LU");
  values.type = TESSAL_F32;
  REFUSED(tessal_sparse_refactor(q, factors, values, each), "must be f64");
  tessal_sparse_factors_destroy(factors);

  const tessal_sparse_matrix arrow = {TESSAL_F64, 3, arrow_starts, arrow_rows, NULL};
  factors = analysed(arrow, TESSAL_BY_SPARSE_CHOLESKY, NULL, 2);
  values = tessal_batch(OF(5, 1, 4, 1, 1, 2, 2, 4, 0, 0, 2, -2), 2, 5);
  OK(tessal_sparse_refactor(q, factors, values, each));
  OK(tessal_info_read(q, each, codes)), EXPECT(codes[0] == 0 && codes[1] == 3);
  tessal_sparse_factors_destroy(factors), tessal_info_destroy(each);

  tessal_sparse_analysis *none;
  a.values = NULL;
  REFUSED(tessal_sparse_analyse(q, a, TESSAL_BY_SPARSE_LU, NULL, &none), "`values`");
  REFUSED(tessal_sparse_analyse(q, a, TESSAL_BY_LU, NULL, &none), "`method`");
  a.rows = (int64_t[]){1, 0, 0, 1};
  REFUSED(tessal_sparse_analyse(q, a, TESSAL_BY_SPARSE_CHOLESKY, NULL, &none), "ascend");
}

static void sparse_options(void) {
  tessal_sparse_matrix a = {TESSAL_F64, 3, arrow_starts, arrow_rows, (double[]){2, 2, 4, 5, 9}};
  tessal_sparse_options options = {.kept_count = 2, .kept = (int64_t[]){2, 1}};
  tessal_matrix s = OF(2, 2, 0);
  for (int32_t method = TESSAL_BY_SPARSE_CHOLESKY; method <= TESSAL_BY_SPARSE_LU; method++) {
    tessal_sparse_factors *factors = analysed(a, method, &options, 1);
    OK(tessal_sparse_refactor(q, factors, OF(5, 1, 2, 2, 4, 5, 9), info));
    OK(tessal_sparse_schur_complement(q, factors, s));
    // LU takes the triangle for the whole matrix.
    method == TESSAL_BY_SPARSE_LU ? IS(s, 9, 0, 0, 5) : IS(s, 1, -4, -4, 3);
    REFUSED(tessal_sparse_schur_complement(q, factors, OF(3, 3, 0)), "`s`");
    tessal_sparse_factors_destroy(factors);
  }

  // The first pivot is zero, and becomes -1.
  options = (tessal_sparse_options){.ordering = TESSAL_ORDER_GIVEN,
                                    .permutation = (int64_t[]){2, 1, 0},
                                    .signs = (int8_t[]){1, -1, -1},
                                    .least_pivot = 1e-10,
                                    .replacement = 1};
  a.values = NULL;
  tessal_sparse_factors *factors = analysed(a, TESSAL_BY_SPARSE_LDL, &options, 1);
  tessal_matrix b = OF(3, 1, 7, -3, -2);
  tessal_inertia inertia;
  int64_t replaced;
  OK(tessal_sparse_refactor(q, factors, OF(5, 1, 2, 1, 1, -2, 0), info));
  OK(tessal_info_check(q, info));
  OK(tessal_sparse_perturbed_pivots(q, factors, &replaced)), EXPECT(replaced == 1);
  OK(tessal_sparse_inertia(q, factors, &inertia));
  EXPECT(inertia.positive == 1 && inertia.negative == 2 && inertia.zero == 0);
  OK(tessal_sparse_factors_solve(q, TESSAL_PLAIN, factors, b)), IS(b, 1, 2, 3);
  tessal_sparse_factors_destroy(factors);
}

static void sparse_solver(void) {
  tessal_sparse_matrix a = {TESSAL_F64, 2, full_starts, full_rows, (double[]){0, 2, 2, 1}};
  tessal_sparse_solver *solver;
  tessal_report reports[2];
  tessal_inertia inertias[2];
  tessal_determinant determinants[2];
  int32_t are_sound[2];
  EXPECT(tessal_sparse_solver_create(q, a, TESSAL_BY_SPARSE_CHOLESKY, NULL, 0, &solver) ==
         TESSAL_NOT_POSITIVE_DEFINITE);
  OK(tessal_sparse_solver_create(q, a, 0, NULL, 1, &solver));
  tessal_matrix b = OF(2, 1, 4, 4), x = OF(2, 1, 0);
  OK(tessal_sparse_solver_solve(solver, TESSAL_PLAIN, b, x, reports)), IS(x, 1, 2);
  EXPECT(reports[0].method == TESSAL_BY_SPARSE_LDL && reports[0].error_bound < 1e-14);
  OK(tessal_sparse_solver_are_sound(solver, are_sound)), EXPECT(are_sound[0]);
  OK(tessal_sparse_solver_inertia(solver, inertias));
  EXPECT(inertias[0].positive == 1 && inertias[0].negative == 1);
  OK(tessal_sparse_solver_refactor(solver, tessal_batch(OF(4, 1, 2, 1, 0, 2, 1, 1, 1, 1), 2, 4)));
  OK(tessal_sparse_solver_are_sound(solver, are_sound)), EXPECT(!are_sound[1]);
  OK(tessal_sparse_solver_inertia(solver, inertias));
  EXPECT(inertias[0].positive == -1 && inertias[1].positive == 1 && inertias[1].zero == 1);
  OK(tessal_sparse_solver_determinant(solver, determinants));
  EXPECT(fabs(determinants[0].log_abs - 1.3862943611198906) < 1e-14 && !determinants[1].sign_re);
  REFUSED(tessal_sparse_solver_solve(solver, TESSAL_PLAIN, b, x, NULL), "`x`");
  OK(tessal_sparse_solver_solve(solver, TESSAL_ADJOINT, b, tessal_batch(x, 2, 2), reports));
  IS(x, 1, 2, 2, 2), EXPECT(reports[0].method == TESSAL_BY_SPARSE_LU);
  EXPECT(reports[1].method == TESSAL_BY_SPARSE_QR && reports[1].rank == 1);
  tessal_sparse_solver_destroy(solver);

  // One call with a large square matrix finds its rank, whether that is full or not.
  enum { N = 200 };
  int64_t indices[N + 1], rank;
  double diagonal[N];
  void *data;
  for (int i = 0; i <= N; i++) indices[i] = i, diagonal[i % N] = 2;
  OK(tessal_malloc(q, 2 * sizeof diagonal, &data));
  OK(tessal_write(q, data, sizeof diagonal, diagonal, sizeof diagonal));
  x = b = tessal_vector(TESSAL_F64, data, N, 1), b.offset = N;
  OK(tessal_sparse_lstsq(q, indices, indices, diagonal, b, x, -1, &rank, NULL, NULL));
  IS(x, 1, 1), EXPECT(rank == N), diagonal[0] = 0;
  OK(tessal_sparse_lstsq(q, indices, indices, diagonal, b, x, -1, &rank, NULL, NULL));
  IS(x, 0, 1), EXPECT(rank == N - 1);
}

static int lent, calls;

static void *lend(void *user, size_t bytes, void *stream) {
  void *data = NULL;
  EXPECT(user == &lent && (stream != NULL) == (tessal_queue_stream(q) != NULL));
  tessal_malloc(q, bytes, &data), lent++, calls++;
  return data;
}

static void take_back(void *user, void *data, size_t bytes, void *stream) {
  (void)user, (void)bytes, (void)stream;
  OK(tessal_free(q, data)), lent--;
}

static tessal_status decompose(const tessal_queue *queue, const int64_t *n, void *user) {
  tessal_matrix a = ((tessal_matrix *)user)[0], values = ((tessal_matrix *)user)[1];
  a.rows = a.cols = values.rows = *n;
  tessal_info *dry_info;
  tessal_status status = tessal_info_create(queue, 1, &dry_info);
  if (!status) status = tessal_heevd(queue, lower(a), values, tessal_none(), dry_info);
  tessal_info_destroy(dry_info);
  return status;
}

static void embedding(const char *device) {
  tessal_matrix operands[] = {OF(2, 2, 2, 1, 1, 2), OF(2, 1, 0)};
  tessal_queue *wrapped = NULL, *borrowing, *prepared;
  if (tessal_queue_stream(q)) OK(tessal_queue_wrap(device, tessal_queue_stream(q), &wrapped));
  const tessal_allocator allocator = {lend, take_back, &lent};
  OK(tessal_queue_with_allocator(wrapped ? wrapped : q, allocator, &borrowing));
  const int64_t bound = 2;
  OK(tessal_queue_prepare(borrowing, 1, &bound, decompose, operands, &prepared));
  EXPECT(lent > 0), calls = 0;
  OK(decompose(prepared, &bound, operands)), IS(operands[1], 1, 3), EXPECT(calls == 0);
  tessal_queue_destroy(prepared), tessal_queue_destroy(borrowing), tessal_queue_destroy(wrapped);
  EXPECT(lent == 0);
}

static void refusals(const char *device) {
  tessal_matrix a = OF(2, 2, 1, 0, 0, 1), b = OF(2, 1, 5, 6), bad = b;
  REFUSED(tessal_gesv(q, a, pivots, OF(3, 1, 0), info), "`b`: it is 3");
  bad.type = TESSAL_F32, REFUSED(tessal_gesv(q, a, pivots, bad, info), "f32, but must be f64");
  bad.type = 77, REFUSED(tessal_scal(q, one, bad), "77 is no type");
  bad.type = TESSAL_F16, REFUSED(tessal_geqrf(q, bad, bad), "has no f16");
  bad = b, bad.rows = -1, REFUSED(tessal_scal(q, one, bad), "negative");
  bad = b, bad.row_stride = 0, REFUSED(tessal_scal(q, zero, bad), "`x`");
  bad = b, bad.data = NULL, REFUSED(tessal_scal(q, zero, bad), "null");
  REFUSED(tessal_potrf(q, a, info), "TESSAL_LOWER");
  REFUSED(tessal_getrf(q, a, NULL, info), "`pivots`: it is null");
  REFUSED(tessal_getrs(q, 9, a, pivots, b), "`transpose`");
  REFUSED(tessal_scal(q, tessal_number(0, 1), b), "real");
  tessal_pivots *none;
  REFUSED(tessal_pivots_import(q, 2, 1, (int32_t[]){0, 1}, &none), "from 1 to 2");
  tessal_queue *other;
  EXPECT(tessal_queue_create("abacus", &other) == TESSAL_DEVICE_ERROR && !other);
  if (strcmp(device, "cpu")) {
    OK(tessal_queue_create("cpu", &other));
    REFUSED(tessal_scal(other, zero, b), "not cpu");
    tessal_queue_destroy(other);
  }
  IS(b, 5, 6);
}

// The CPU takes eight members by the QR iteration, for which one sweep a value is too few.
static void giving_up(void) {
  tessal_queue *usual = q;
  tessal_info *each;
  EXPECT(setenv("TESSAL_SWEEPS", "1", 1) == 0);
  OK(tessal_queue_create("cpu", &q)), OK(tessal_info_create(q, 8, &each));
  tessal_matrix a = OF(4, 4, 4, 1, 2, 3, 0, 5, 1, 2, 0, 0, 3, 1, 0, 0, 0, 6);
  void *values;
  OK(tessal_malloc(q, 32 * sizeof(double), &values));
  tessal_matrix w = tessal_batch(tessal_column_major(TESSAL_F64, values, 4, 1, 4), 8, 4);
  OK(tessal_heevd(q, lower(a), w, tessal_none(), each));
  int32_t codes[8];
  OK(tessal_info_read(q, each, codes)), EXPECT(codes[7] == -2);
  EXPECT(tessal_info_check(q, each) == TESSAL_NOT_CONVERGED);
  tessal_info_destroy(each), tessal_queue_destroy(q), q = usual;
}

// [4 2; 2 5] x = (8, 12), or [0 2; 1 3] x = (4, 7), for x = (1, 2).
static void bands(void) {
  tessal_matrix ab = OF(4, 2, NAN, NAN, 0, 1, NAN, 2, 3, NAN), b = OF(2, 2, 4, 7, 2, 8);
  tessal_matrix kept = OF(3, 2, NAN, 0, 1, 2, 3, NAN), x = OF(2, 1, 4, 7);
  OK(tessal_gbsv_keep(q, 1, 1, kept, x, info)), IS(x, 1, 2);
  REFUSED(tessal_gbsv_keep(q, 1, 2, kept, x, info), "diagonals");
  OK(tessal_gbsv(q, 1, 1, ab, pivots, b, info)), IS(b, 1, 2, 5, 1);
  ab = OF(4, 2, NAN, NAN, 0, 1, NAN, 2, 3, NAN), x = OF(2, 1, 2, 8);
  OK(tessal_gbtrf(q, 2, 1, 1, ab, pivots, info));
  OK(tessal_gbtrs(q, TESSAL_TRANSPOSE, 1, 1, ab, pivots, x)), IS(x, 1, 2);
  tessal_matrix dl = OF(1, 1, 1), d = OF(2, 1, 0, 3), du = OF(1, 1, 2), du2 = OF(0, 1, 0);
  x = OF(2, 1, 4, 7), OK(tessal_gtsv(q, dl, d, du, x, info)), IS(x, 1, 2);
  OK(tessal_gttrf(q, dl, d, du, du2, pivots, info)), IS(d, 1, 2);
  x = OF(2, 1, 4, 7), OK(tessal_gttrs(q, TESSAL_PLAIN, dl, d, du, du2, pivots, x)), IS(x, 1, 2);

  ab = lower(OF(2, 2, 4, 2, 5, NAN)), x = OF(2, 1, 8, 12);
  OK(tessal_pbsv(q, ab, x, info)), IS(x, 1, 2), IS(ab, 2, 1, 2);
  ab = tessal_with(OF(2, 2, NAN, 4, 2, 5), TESSAL_UPPER), x = OF(2, 1, 8, 12);
  OK(tessal_pbtrf(q, ab, info)), OK(tessal_pbtrs(q, ab, x)), IS(x, 1, 2);
  REFUSED(tessal_pbtrf(q, OF(2, 2, 0), info), "TESSAL_LOWER");
  d = OF(2, 1, 4, 5), dl = OF(1, 1, 2), x = OF(2, 1, 8, 12);
  OK(tessal_ptsv(q, d, dl, x, info)), IS(x, 1, 2), IS(d, 4, 4);
  d = OF(2, 1, 4, 5), dl = OF(1, 1, 2), x = OF(2, 1, 8, 12);
  OK(tessal_pttrf(q, d, dl, info)), OK(tessal_pttrs(q, d, dl, x)), IS(x, 1, 2);
  OK(tessal_hbevd(q, lower(OF(2, 2, 2, 1, 2, NAN)), x, tessal_none(), info)), IS(x, 1, 3);
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  char devices[4096];
  OK(tessal_devices(devices, sizeof devices));
  EXPECT(strstr(devices, "cpu") && strstr(devices, "\ncuda") && strstr(devices, "\nhip") &&
         strstr(devices, "\nopencl"));
  zero = tessal_number(0, 0), one = tessal_number(1, 0);
  OK(tessal_queue_create(arguments[1], &q));
  OK(tessal_pivots_create(q, 2, 1, &pivots)), OK(tessal_info_create(q, 1, &info));
  blas(), factorizations(), solver(), batches(!strstr(arguments[1], "opencl"));
  sparse_factors();
  // These reach no other handling of device memory, and PoCL would compile their kernels for long.
  if (!strstr(arguments[1], "opencl")) sparse_options(), sparse_solver(), functions(), bands();
  embedding(arguments[1]), refusals(arguments[1]);
  giving_up();
  OK(tessal_queue_sync(q));
  printf("%s: all right\n", arguments[1]);
}
