//! Calls that reach the kernel of a tuning entry.
//!
//! Most ops are reached through the routines of conformance that list them, and so need nothing
//! here. The calls that are written out are for ops that no routine lists, and for forms of a
//! kernel that a routine's plainest call would miss.

use tessal_conformance::{FusedRoute, Routine, Workload};
use tessal_core::blas::{self, Side};
use tessal_core::lapack::{self, Eigenpairs, Pivots, Ranks, Stages, Status, Transpose, Triplets};
use tessal_core::sparse::{
    Analysis, Factorization, Ordering, SparseFactors, SparseMatrix, SparseQr, SquareOptions,
    Symbolic,
};
use tessal_core::tuning::{Entry, Shape, VERSION};
use tessal_core::{
    Buffer, Field, Layout, Matrix, Precision, Queue, Result, Scalar, mixed, with_scalar,
};

/// The order of the matrices.
const N: usize = 16;

/// Launches the op that an entry is for, in each of its kernel's main forms.
///
/// # Panics
/// If nothing is known to launch that op.
pub fn launch(queue: &Queue, entry: &Entry, precision: Precision) -> Result<()> {
    match fused_route(entry) {
        Some(route) => launch_fused(queue, route, entry, precision),
        None => with_scalar!(precision, T => launch_in::<T>(queue, entry)),
    }
}

fn launch_in<T: Scalar>(queue: &Queue, entry: &Entry) -> Result<()> {
    match entry.routine() {
        "gemm" | "gemm_tf32" => multiply::<T>(queue, entry),
        op @ "expm_step" => launch_unfused(queue, "expm", op, T::PRECISION),
        op @ "schur_step" => launch_unfused(queue, "trsyl", op, T::PRECISION),
        "trmm_repair" => trmm::<T>(queue),
        "geqp3" | "pointwise" | "random_sketch" => sketched_least_squares::<T::Acc>(queue),
        "any_failure" => read_long_status(queue),
        "partition_expand" | "partition_reduce" => partitioned_bands::<T::Acc>(queue),
        "repack" => repack::<T::Acc>(queue),
        "sytrd" => eigenvalues_in_one_stage::<T::Acc>(queue),
        "bulge_back_transform" | "bulge_chase" | "divide_and_conquer" => {
            vectors_in_two_stages::<T::Acc>(queue)
        }
        "multishift_chase" | "multishift_update" => sweep_in_windows::<T::Acc>(queue),
        "front_assembly" | "front_solve" | "front_tile_qr" | "segmented_sum" => {
            sparse_qr::<T::Acc>(queue)
        }
        "front_status" | "front_substitute" | "sparse_rows" => sparse_arrow::<T::Acc>(queue, 0, 12),
        // The head takes three panels, and the leaves meet in junctions.
        _ if is_sparse_square(entry) => sparse_arrow::<T::Acc>(queue, 69, 70),
        op => launch_declared(queue, op, T::PRECISION),
    }
}

/// Calls each routine that lists an op.
fn launch_declared(queue: &Queue, op: &str, precision: Precision) -> Result<()> {
    let listing =
        Vec::from_iter(Routine::all().iter().filter(|routine| routine.ops().contains(&op)));
    assert!(!listing.is_empty(), "no routine of conformance lists the op `{op}`");
    listing
        .into_iter()
        .map(|routine| routine.by_output_precision())
        .filter(|routine| routine.precisions().contains(&precision))
        .try_for_each(|routine| call(queue, routine, precision, Shape::new(N, N, N, 1)))
}

/// Calls each routine that lists an op which its driver launches only for large matrices.
fn launch_unfused(queue: &Queue, driver: &str, op: &str, precision: Precision) -> Result<()> {
    launch_declared(&with_driver(queue, driver, "fused = 0")?, op, precision)
}

fn call(
    queue: &Queue,
    routine: &'static Routine,
    precision: Precision,
    shape: Shape,
) -> Result<()> {
    Workload::new(queue, routine, precision, shape, [false; 2])?.call(queue)
}

fn fused_route(entry: &Entry) -> Option<&'static FusedRoute> {
    FusedRoute::all().iter().find(|route| route.ops().contains(&entry.routine()))
}

/// Whether a kernel's entry is for one of the fused kernels of batches.
pub fn is_fused(entry: &Entry) -> bool {
    fused_route(entry).is_some()
}

/// Launches a fused kernel at the largest size that its entry serves.
fn launch_fused(
    queue: &Queue,
    route: &FusedRoute,
    entry: &Entry,
    precision: Precision,
) -> Result<()> {
    let most = |size| entry.max().find(|&(name, _)| name == size).map(|(_, bound)| bound);
    let order = most("m").unwrap_or(N);
    let shape = Shape::new(order, most("n").unwrap_or(order), order, 1);
    call(&with_driver(queue, route.driver(), "fused = 1")?, route.routine(), precision, shape)
}

/// A queue on which a driver has a parameter set, as in `leaf = 1`.
fn with_driver(queue: &Queue, driver: &str, param: &str) -> Result<Queue> {
    let table =
        format!("version = {VERSION}\nentry = [{{ routine = '{driver}', params.{param} }}]");
    Ok(queue.with_tuning(queue.tuning().with_table(&table)?))
}

/// Multiplies twice, so that the defines for the layouts, the alignment and the output's precision
/// each take both values, as far as the kernel allows.
fn multiply<T: Scalar>(queue: &Queue, entry: &Entry) -> Result<()> {
    let (a, mut c) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::zeros(queue, N, N)?);
    let by_rows = Layout::row_major(N, N).with_offset((!entry.is_aligned_only()).into());
    if entry.routine() == "gemm_tf32" {
        let (a, mut c) = (Buffer::zeros(queue, N * N + 1)?, Matrix::zeros(queue, N, N)?);
        return [Layout::column_major(N, N), by_rows].into_iter().try_for_each(|layout| {
            let a = a.view(layout)?;
            blas::gemm_tf32(queue, 1.0, a, a.transpose(), 1.0, c.view_mut())
        });
    }
    let (buffer, one) = (Buffer::<T>::zeros(queue, N * N + 1)?, T::Acc::ONE);
    blas::gemm(queue, one, a.view(), a.view(), one, c.view_mut())?;
    let (b, mut wide) = (buffer.view(by_rows)?, Matrix::zeros(queue, N, N)?);
    blas::gemm_wide(queue, one, b, b, one, wide.view_mut())
}

fn trmm<T: Scalar>(queue: &Queue) -> Result<()> {
    let (a, mut b) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::<T>::zeros(queue, N, N)?);
    blas::trmm(queue, Side::Left, T::Acc::ONE, a.view().lower(), b.view_mut())
}

/// Solves by pivoted QR, with a leaf so small that the pivots come from a sketch.
fn sketched_least_squares<T: Field>(queue: &Queue) -> Result<()> {
    let queue = &with_driver(queue, "geqp3", "leaf = 1")?;
    let (mut a, mut b) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::zeros(queue, N, 1)?);
    let (pivots, ranks) = (&mut Pivots::new(queue, N, 1)?, &mut Ranks::new(queue, 1)?);
    lapack::gelsy(queue, a.view_mut(), b.view_mut(), None, pivots, ranks, Default::default())
}

/// Solves in partitions, with a band for each form of their kernels.
fn partitioned_bands<T: Field>(queue: &Queue) -> Result<()> {
    let (queue, mut b) =
        (&with_driver(queue, "gbsv_keep", "part = 2")?, Matrix::zeros(queue, N, 1)?);
    [1, 7].map(|k| lapack::Bandwidths::new(k, k)).into_iter().try_for_each(|widths| {
        let ab = Matrix::<T>::zeros(queue, widths.rows(), N)?;
        lapack::gbsv_keep(queue, widths, ab.view(), b.view_mut(), &mut Status::new(queue, 1)?)
    })
}

/// Reads a status that has so many members that the device first condenses it.
fn read_long_status(queue: &Queue) -> Result<()> {
    let (indices, mut status) = (Matrix::zeros(queue, 0, 1)?, Status::new(queue, 1 << 14)?);
    Pivots::from_device(queue, 0, indices.view(), &mut status)?;
    status.failed_members(queue).map(drop)
}

/// Calls a routine that has no kernel for mixed sizes, and so pads its members.
fn repack<T: Field>(queue: &Queue) -> Result<()> {
    let (a, mut b) = (Buffer::<T>::zeros(queue, 4)?, Buffer::<T>::zeros(queue, 4)?);
    let table = mixed::Table::packed(queue, &[[2, 2]])?;
    mixed::trsm(queue, Side::Left, T::ZERO, table.view(&a)?.lower(), table.view_mut(&mut b)?)
}

fn eigenvalues_in_one_stage<T: Field>(queue: &Queue) -> Result<()> {
    let (a, mut values) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::zeros(queue, N, 1)?);
    let out = Eigenpairs::values(values.view_mut()).with_stages(Stages::One);
    lapack::heevd(queue, a.view().lower(), out, &mut Status::new(queue, 1)?).map(drop)
}

/// Finds eigenvectors and singular vectors, for which the kernels have different forms.
fn vectors_in_two_stages<T: Field>(queue: &Queue) -> Result<()> {
    let (a, mut vectors) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::zeros(queue, N, N)?);
    let (mut values, mut status) = (Matrix::zeros(queue, N, 1)?, Status::new(queue, 1)?);
    let out = Eigenpairs::values(values.view_mut()).with_vectors(vectors.view_mut());
    lapack::heevd(queue, a.view().lower(), out.with_stages(Stages::Two), &mut status)?;
    let out = Triplets::values(values.view_mut()).with_left(vectors.view_mut());
    lapack::gesdd(queue, a.view(), out.with_stages(Stages::Two), &mut status).map(drop)
}

/// Factors one sparse column and solves with it, which needs no kernel's results to go on.
/// Makes a few QR sweeps in the device's windows. Where no kernel runs, the matrix reads as NaN, which
/// never deflates.
fn sweep_in_windows<T: Field>(queue: &Queue) -> Result<()> {
    let mut entries = queue.tuning().entries().iter();
    let tuned = entries
        .find(|entry| entry.routine() == "hseqr" && entry.precisions().contains(&T::PRECISION));
    let window = tuned.and_then(|entry| entry.param("window")).expect("the default table has one");
    let params = format!("small = 2, params.deflation = 2, params.window = {window}");
    let queue = with_driver(queue, "hseqr", &params)?.with_most_sweeps(1);
    queue.context().trim();
    let mut h = Matrix::from_fn(&queue, N, N, |i, j| if i == j + 1 { T::ONE } else { T::ZERO })?;
    let (mut values, mut status) = (Matrix::zeros(&queue, N, 1)?, Status::new(&queue, 1)?);
    lapack::hseqr_values(&queue, h.view_mut(), values.view_mut(), &mut status)
}

fn sparse_qr<T: Field>(queue: &Queue) -> Result<()> {
    // Where no kernel runs, fresh memory has every bit set, which reads as a live column.
    queue.context().trim();
    let a = SparseMatrix::from_triplets(N, 1, (0..N).map(|i| (i, 0, T::ONE)))?;
    let analysis = Analysis::new(&a, &Ordering::Natural)?;
    let qr = SparseQr::new(queue, &analysis, &a, &Default::default())?;
    assert_eq!(qr.rank(), 1, "with no live column, a solve launches nothing");
    qr.solve_adjoint(Matrix::zeros(queue, 1, 1)?.view()).map(drop)
}

/// Whether a kernel's entry is for an op of sparse Cholesky, LDL and LU. Launching one of those
/// launches most of the others, so a sample compiles least if it gives them all one precision.
pub fn is_sparse_square(entry: &Entry) -> bool {
    Routine::named("sparse-ldl").is_some_and(|routine| routine.ops().contains(&entry.routine()))
}

/// Factors and solves with an arrow, whose dense head has so many unknowns. Each kernel has a form
/// for each factorization, so the precisions share those out.
fn sparse_arrow<T: Field>(queue: &Queue, leaves: usize, head: usize) -> Result<()> {
    let kind = match T::PRECISION {
        Precision::F32 => Factorization::Cholesky,
        Precision::C32 => Factorization::Lu,
        _ => Factorization::Ldl,
    };
    let n = leaves + head;
    let of_head = (leaves..n).flat_map(|i| (leaves..=i).map(move |j| (i, j)));
    let of_leaves =
        (0..leaves).flat_map(|j| [(j, j), (leaves, j), (leaves + 1 + j % (head - 1), j)]);
    let a =
        SparseMatrix::from_triplets(n, n, of_head.chain(of_leaves).map(|(i, j)| (i, j, T::ONE)))?;
    let options = SquareOptions::default().with_ordering(Ordering::Natural);
    let symbolic = Symbolic::new(queue, &a, kind, &options)?;
    let factors = SparseFactors::of_matrix(queue, &symbolic, &a, &mut Status::new(queue, 1)?)?;
    factors.solve(queue, Transpose::No, Matrix::zeros(queue, n, 1)?.view_mut())
}
