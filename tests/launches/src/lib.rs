//! Calls that reach each op's kernel, in each of its main forms.

mod fused;

pub use fused::{batch, is_fused};
use tessal_core::blas::{self, Positions, Selection, Side};
use tessal_core::lapack::{
    self, Eigenpairs, Inertias, Norm, Pivots, Ranks, Stages, Status, Transpose, Triplets,
};
use tessal_core::mixed;
use tessal_core::sparse::{Analysis, Ordering, SparseMatrix, SparseQr};
use tessal_core::tuning::Entry;
use tessal_core::{
    Buffer, Field, Layout, Matrix, Precision, Queue, Result, Scalar, with_field, with_scalar,
};

const N: usize = 16;

/// Launches the op that an entry is for.
pub fn launch(queue: &Queue, entry: &Entry, precision: Precision) -> Result<()> {
    if is_fused(entry) {
        return with_field!(precision, T => fused::launch::<T>(queue, entry), _ => Ok(()));
    }
    with_scalar!(precision, T => launch_in::<T>(queue, entry))
}

fn launch_in<T: Scalar>(queue: &Queue, entry: &Entry) -> Result<()> {
    let (a, mut c) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::<T>::zeros(queue, N, N)?);
    let (mut sums, mut reals) = (Matrix::zeros(queue, N, 1)?, Matrix::zeros(queue, N, 1)?);
    let (one, a, mut c) = (T::Acc::ONE, a.view(), c.view_mut());
    let (x, (mut y, rest)) = (a.split_cols(1)?.0, c.rb_mut().split_cols(1)?);
    let z = rest.split_cols(1)?.0;
    match entry.routine() {
        "gemm" | "gemm_tf32" => multiply::<T>(queue, entry),
        "gemm_structured" => blas::symm(queue, Side::Left, one, a.lower(), a, one, c),
        "trmm_repair" => blas::trmm(queue, Side::Left, one, a.lower(), c),
        "semiring" => {
            blas::min_plus(queue, one, a, a, one, c.rb_mut())?;
            blas::plus_min(queue, one, a, a, one, c)
        }
        "copy" | "fill" => blas::copy(queue, a, c),
        "convert" if T::PRECISION == Precision::F64 => {
            blas::convert(queue, Matrix::<f32>::zeros(queue, N, N)?.view(), c)
        }
        "convert" => blas::convert(queue, Matrix::<f64>::zeros(queue, N, N)?.view(), c),
        "gather" => blas::gather_rows(queue, a, &Selection::new(queue, N, 1, &[0; N])?, c),
        "geam" => blas::axpy(queue, one, a, c),
        "scale" => blas::scal(queue, -one, c),
        "rotate" => blas::swap(queue, y, z),
        "rotg" => {
            let (c, s) = (reals.view_mut().split_rows(1)?.0, sums.view_mut().split_rows(1)?.0);
            blas::rotg(queue, y.split_rows(1)?.0, z.split_rows(1)?.0, c, s)
        }
        "rotmg" => {
            let (d1, rest) = reals.view_mut().split_rows(1)?;
            let (d2, rest) = rest.split_rows(1)?;
            let (x1, rest) = rest.split_rows(1)?;
            let (y1, rest) = rest.split_rows(1)?;
            blas::rotmg(queue, d1, d2, x1, y1.rb(), rest.split_rows(5)?.0)
        }
        "dot" => blas::dot(queue, a, a, sums.view_mut()),
        "reduce" => {
            blas::asum(queue, a, reals.view_mut())?;
            blas::nrm2(queue, a, reals.view_mut())?;
            blas::iamax(queue, a, &mut Positions::new(queue, N, 1)?)
        }
        "gemv" => blas::gemv(queue, one, a, x, one, y),
        "symv" => blas::symv(queue, one, a.lower(), x, one, y),
        "ger" => blas::ger(queue, one, x, x, c),
        "trsv" => blas::trsv(queue, a.lower(), y.rb_mut()),
        "trsm" => blas::trsm(queue, Side::Left, one, a.lower(), c),
        routine => factor::<T::Acc>(queue, routine),
    }
}

/// Each of a product's switches takes both of its values, where the kernel takes both.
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

fn factor<T: Field>(queue: &Queue, routine: &str) -> Result<()> {
    let (mut a, mut rcond) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::zeros(queue, 1, 1)?);
    let (mut pivots, mut status) = (Pivots::new(queue, N, 1)?, Status::new(queue, 1)?);
    let mut tau = Matrix::zeros(queue, N, 1)?;
    match routine {
        "potrf" => lapack::potrf(queue, a.view_mut().lower(), &mut status),
        "getrf" | "swap_rows" => lapack::getrf(queue, a.view_mut(), &mut pivots, &mut status),
        "sytrf" => {
            lapack::sytrf_aa(queue, a.view_mut().lower(), &mut pivots)?;
            lapack::sytrf_nopiv(queue, a.view_mut().lower(), &mut status)
        }
        "sytrs" => lapack::inertia(queue, a.view().lower(), None, &mut Inertias::new(queue, 1)?),
        "norm_estimate" => lapack::trcon(queue, Norm::One, a.view().lower(), rcond.view_mut()),
        "geqrf" => lapack::geqrf(queue, a.view_mut(), tau.view_mut()),
        "geqp3" | "rank_estimate" | "random_sketch" | "pointwise" => {
            let sketching = "version = 2\nentry = [{ routine = 'geqp3', params = { leaf = 1 } }]";
            let queue = &queue.with_tuning(queue.tuning().with_table(sketching)?);
            let (b, ranks, pivoting) =
                (tau.view_mut(), &mut Ranks::new(queue, 1)?, Default::default());
            lapack::gelsy(queue, a.view_mut(), b, None, &mut pivots, ranks, pivoting)
        }
        "repack" => {
            let mut buffer = Buffer::<T>::zeros(queue, 4)?;
            let table = mixed::Table::packed(queue, &[[2, 2]])?;
            mixed::trsm(
                queue,
                Side::Left,
                T::ZERO,
                table.view(&Buffer::zeros(queue, 4)?)?.lower(),
                table.view_mut(&mut buffer)?,
            )
        }
        "rescale" | "zero_pivot" => {
            lapack::gels(queue, Transpose::No, a.view_mut(), tau.view_mut(), &mut status)
        }
        "sytrd"
        | "bulge_chase"
        | "bulge_back_transform"
        | "divide_and_conquer"
        | "bisect"
        | "scale_and_select" => decompose::<T>(queue, routine),
        "front_tile_qr" | "front_assembly" | "segmented_sum" | "front_solve" => {
            // Where no kernel runs, fresh memory has every bit set, which reads as a live column.
            queue.context().trim();
            let a = SparseMatrix::from_triplets(N, 1, (0..N).map(|i| (i, 0, T::ONE)))?;
            let qr = SparseQr::new(
                queue,
                &Analysis::new(&a, &Ordering::Natural)?,
                &a,
                &Default::default(),
            )?;
            assert_eq!(qr.rank(), 1, "with no live column, a solve launches nothing");
            qr.solve_adjoint(tau.view().split_rows(1)?.0).map(drop)
        }
        other => panic!("nothing here launches `{other}`"),
    }
}

fn decompose<T: Field>(queue: &Queue, routine: &str) -> Result<()> {
    let (a, mut z) = (Matrix::<T>::zeros(queue, N, N)?, Matrix::zeros(queue, N, N)?);
    let (mut w, mut status) = (Matrix::zeros(queue, N, 1)?, Status::new(queue, 1)?);
    let stages = if routine == "sytrd" { Stages::One } else { Stages::Two };
    let mut out = Eigenpairs::values(w.view_mut()).with_stages(stages);
    if let "bulge_back_transform" | "divide_and_conquer" = routine {
        out = out.with_vectors(z.view_mut());
    }
    lapack::heevd(queue, a.view().lower(), out, &mut status)?;
    if let "bulge_chase" | "divide_and_conquer" = routine {
        let out = Triplets::values(w.view_mut()).with_left(z.view_mut()).with_stages(stages);
        lapack::gesdd(queue, a.view(), out, &mut status)?;
    }
    Ok(())
}
