//! Least squares with a few dense rows, which would fill `R`.
//!
//! The other rows `S` are factored, at whatever rank they have. If `x₀` is their basic solution, then
//! that of the whole system is `x₀ + X (b_D − D x₀)`, where `D` is the dense rows and `X` has a column
//! for each. This is Björck's updating, SIAM J. Sci. Stat. Comput. 5(2), 1984.

use std::sync::Arc;

use super::attempt::Problem;
use super::rank::{Factored, orthonormal};
use super::timer::{Phase, Timer};
use crate::base::{Error, Field, Result, host};
use crate::dense::Matrix;
use crate::dense::solver::system::{Inverse, Operator, ScaledSystem, copy_with_rows};
use crate::dense::solver::{Method, Report};
use crate::routines::blas1::driver::axpy;
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::gemm;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::{
    Selection, copy, gather_rows, scatter_rows, set_to_identity,
};
use crate::routines::factorization::driver::{Ranks, Status};
use crate::routines::least_squares::driver::pinv;
use crate::routines::scaling::driver::rank_tolerance;
use crate::runtime::{AnyMatrix, AnyRef, ONE, Queue, ZERO};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::qr::analysis::Analysis;
use crate::sparse::qr::basic::{BasicSolver, product};
use crate::sparse::qr::equilibrated::Equilibrated;

/// The entries from which a row may be dense. A shorter one leaves a front that is soon factored.
const LEAST_ENTRIES: usize = 2000;

/// The longest dense row must have so many entries for each of them, or setting them aside saves little.
const ENTRIES_FOR_EACH: usize = 16;

/// The solution of a system whose dense rows were set aside.
pub(super) struct Updated<T: Field> {
    /// The factors of the matrix with its dense rows emptied.
    pub factored: Factored<T>,
    pub dense_rows: Vec<usize>,
    pub x: AnyMatrix,
    pub report: Report,
}

impl<T: Field> Problem<'_, T> {
    /// Solves without factoring the dense rows, if there are a few, and if that shows full rank and
    /// gives a solution that passes its checks.
    pub(super) fn without_dense_rows(&self, timer: &mut Timer) -> Result<Option<Updated<T>>> {
        let (queue, m, n) = (timer.queue, self.a.rows(), self.a.cols());
        if m <= n || n < LEAST_ENTRIES || self.options.tolerance.is_some() {
            return Ok(None);
        }
        let mut lens = host::filled(0usize, m)?;
        self.a.indices().iter().for_each(|&i| lens[i] += 1);
        let is_dense = |i: usize| lens[i] >= LEAST_ENTRIES && lens[i].pow(2) > 100 * n;
        let dense_rows = host::collect((0..m).filter(|&i| is_dense(i)))?;
        if dense_rows.iter().all(|&i| lens[i] < ENTRIES_FOR_EACH * dense_rows.len()) {
            return Ok(None);
        }
        let whole = Equilibrated::new(self.a, None, self.options)?;
        let matrix = SparseMatrix::from_triplets(
            m,
            n,
            whole.matrix.triplets().filter(|entry| !is_dense(entry.0)),
        )?;
        let [rows, cols] =
            [&whole.rows, &whole.cols].map(|exponents| host::collect(exponents.iter().copied()));
        let rest = Arc::new(Equilibrated { matrix, rows: rows?, cols: cols? });
        let analysis = timer.time(Phase::Analysis, || {
            Analysis::of_equilibrated(&rest, self.ordering, self.options)
        })?;
        let mut factored = Factored::new(timer, rest, analysis, None, self.options)?;
        match factored.correct(timer, self.options) {
            Err(Error::Inaccurate { .. }) => return Ok(None),
            outcome => outcome?,
        }
        let Some(inverse) = UpdatedInverse::new(queue, &factored, &whole.matrix, &dense_rows)?
        else {
            return Ok(None);
        };

        let (scaling, mut b) = (whole.scaling(queue)?, copy_with_rows(queue, self.b, m)?);
        let shifts = scaling.scale_right_hand_sides(queue, b.view_mut())?;
        let epsilon = T::PRECISION.epsilon();
        let system = ScaledSystem {
            queue,
            operator: &whole.matrix,
            scaling: &scaling,
            b: &b,
            shifts: &shifts,
            is_fit: vec![true],
            epsilon,
        };
        let corrector = Seminormal { inverse: &inverse, matrix: &whole.matrix };
        let iterate = system
            .refine(&corrector, system.converge(&corrector, inverse.solve(queue, b.view())?)?)?;
        let mut outcomes = system
            .judge(&iterate, [Report { rcond: None, ..Report::exact(Method::SparseQr, n) }])?;
        system.estimate_errors(
            &inverse,
            &iterate,
            &mut outcomes,
            self.options.wants_error_bound,
        )?;
        let x = system.unscale(iterate.y, &mut outcomes)?;
        drop(inverse);
        Ok(outcomes[0].is_settled(n).then_some(Updated {
            factored,
            dense_rows,
            x,
            report: outcomes[0].report,
        }))
    }
}

/// The pseudo-inverse of the whole matrix, from the factors of its sparse rows.
struct UpdatedInverse<'a> {
    basic: BasicSolver<'a>,
    dense_rows: Selection,
    /// `D`, the dense rows.
    d: AnyMatrix,
    /// `X`, the solution for a unit right-hand side in each dense row.
    x: AnyMatrix,
}

impl<'a> UpdatedInverse<'a> {
    /// Returns none unless the dense rows clearly make up for the rank that the others lack.
    fn new<T: Field>(
        queue: &Queue,
        factored: &'a Factored<T>,
        whole: &SparseMatrix<T>,
        dense_rows: &[usize],
    ) -> Result<Option<Self>> {
        let (qr, basic, k) = (&factored.qr.scaled, factored.qr.basic_solver(), dense_rows.len());
        let (m, n, rank) = (qr.rows(), qr.cols(), qr.rank());
        if n - rank > k {
            return Ok(None);
        }
        let upload = |rows, cols, values: &[T]| {
            Matrix::from_column_major(queue, rows, cols, values).map(Matrix::untyped)
        };
        let mut values = host::filled(T::ZERO, k * n)?;
        for (i, j, entry) in whole.triplets() {
            dense_rows.binary_search(&i).into_iter().for_each(|row| values[row + j * k] = entry);
        }
        let d = upload(k, n, &values)?;

        // With u = R x, the dense rows are G = D R⁻¹. Let [Gᴴ; I] = [Q₁; Q₂] T, so that Q₂ = T⁻¹.
        let mut stacked = copy_with_rows(
            queue,
            qr.forward_substitute(copy_with_rows(queue, d.view().adjoint(), n)?.view())?.view(),
            rank + k,
        )?;
        set_to_identity(queue, stacked.view_mut().below(rank)?, 0..k)?;
        let q = orthonormal(queue, stacked)?;
        let mut misfit = copy_with_rows(queue, q.view().below(rank)?.adjoint(), k)?;

        // The null space N of the sparse rows takes what it can of the misfit Q₂ᴴ, as Z = (Q₂ᴴ D N)⁺ Q₂ᴴ.
        let mut in_null_space = None;
        if rank < n {
            let mut units = host::filled(T::ZERO, n * (n - rank))?;
            qr.try_permutation()?[rank..]
                .iter()
                .enumerate()
                .for_each(|(col, &j)| units[j + col * n] = T::ONE);
            let mut null = upload(n, n - rank, &units)?;
            for _ in 0..2 {
                let image = product(queue, &factored.matrix.matrix, false, m, null.view())?;
                axpy(queue, -ONE, basic.solve(queue, image.view())?.view(), null.view_mut())?;
            }
            let null = orthonormal(queue, null)?;
            let h = multiply(queue, misfit.view(), multiply(queue, d.view(), null.view())?.view())?;
            let (mut inverse, mut ranks) =
                (queue.scratch(T::PRECISION, n - rank, k, 1)?, Ranks::new(queue, 1)?);
            pinv(
                queue,
                h.view(),
                inverse.view_mut(),
                Some(0.0),
                &mut ranks,
                &mut Status::new(queue, 1)?,
            )?;
            let most = 0.25 / rank_tolerance([m, n], T::PRECISION.epsilon());
            let is_clear = read_column_norms(queue, Reduction::Euclidean, inverse.view())?
                .iter()
                .all(|&norm| norm < most);
            if !is_clear || ranks.to_vec(queue)?[0] < n - rank {
                return Ok(None);
            }
            let z = multiply(queue, inverse.view(), misfit.view())?;
            gemm(queue, -ONE, h.view(), z.view(), ONE, misfit.view_mut())?;
            in_null_space = Some(multiply(queue, null.view(), z.view())?);
        }
        // X = R⁻¹ Q₁ (Q₂ᴴ − Q₂ᴴ D N Z) + N Z
        let mut x =
            qr.back_substitute(multiply(queue, q.view().top(rank)?, misfit.view())?.view())?;
        in_null_space.iter().try_for_each(|part| axpy(queue, ONE, part.view(), x.view_mut()))?;
        Ok(Some(Self { basic, dense_rows: Selection::new(queue, k, 1, dense_rows)?, d, x }))
    }
}

impl Inverse for UpdatedInverse<'_> {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        let (mut x, mut misfit) = (
            self.basic.solve(queue, b)?,
            queue.scratch(b.precision(), self.d.rows(), b.cols(), 1)?,
        );
        gather_rows(queue, b, &self.dense_rows, misfit.view_mut())?;
        gemm(queue, -ONE, self.d.view(), x.view(), ONE, misfit.view_mut())?;
        gemm(queue, ONE, self.x.view(), misfit.view(), ONE, x.view_mut()).map(|()| x)
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        let (of_dense, mut rest) =
            (multiply(queue, self.x.view().adjoint(), c)?, queue.scratch_like(c)?);
        copy(queue, c, rest.view_mut())?;
        gemm(queue, -ONE, self.d.view().adjoint(), of_dense.view(), ONE, rest.view_mut())?;
        let mut b = self.basic.solve_adjoint(queue, rest.view())?;
        scatter_rows(queue, of_dense.view(), &self.dense_rows, b.view_mut()).map(|()| b)
    }
}

/// The pseudo-inverse as `A⁺ A⁺ᴴ Aᴴ`. Refinement with it stops only where `Aᴴ r` vanishes, whatever the
/// errors of the update.
struct Seminormal<'a> {
    inverse: &'a UpdatedInverse<'a>,
    matrix: &'a dyn Operator,
}

impl Inverse for Seminormal<'_> {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        let gradient = product(queue, self.matrix, true, self.inverse.x.rows(), b)?;
        self.inverse.solve(queue, self.inverse.solve_adjoint(queue, gradient.view())?.view())
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        self.inverse.solve_adjoint(queue, c)
    }
}

/// `A B`.
fn multiply(queue: &Queue, a: AnyRef, b: AnyRef) -> Result<AnyMatrix> {
    let mut c = queue.scratch(a.precision(), a.rows(), b.cols(), 1)?;
    gemm(queue, ONE, a, b, ZERO, c.view_mut()).map(|()| c)
}
