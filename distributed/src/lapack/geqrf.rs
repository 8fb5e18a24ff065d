//! QR and least squares at full rank, as in ScaLAPACK's `pdgeqrf` and `pdgels`.

use std::cell::RefCell;
use std::ops::Range;

use tessal_core::blas::{Side, fill};
use tessal_core::lapack::Transpose;
use tessal_core::lapack::auxiliary::find_zero_pivot;
use tessal_core::require;
use tessal_core::{Field, Queue, Result, Scalar};

use super::failures::Failures;
use super::ormqr::{conjugates, ormqr};
use super::reflectors::Reflectors;
use super::scaling::{bring_into_range, multiply, multiply_upper};
use super::tsqr::Tsqr;
use crate::axis::Axis;
use crate::blas::trsm;
use crate::endpoint::Endpoint;
use crate::look_ahead::{BlockAlgorithm, BlockRow, run_with_look_ahead};
use crate::{MatMut, MatRef};

/// Factors an `m × n` matrix as `A = Q R`. The upper triangle becomes `R`, and the reflectors of `Q` lie under it, with their
/// `min(m, n)` factors in `tau`.
///
/// The ranks reduce their rows of a panel side by side, so a tall matrix suits a grid of one column.
#[doc(alias("psgeqrf", "pdgeqrf", "pcgeqrf", "pzgeqrf", "tsqr"))]
#[inline(never)]
pub fn geqrf<T: Field>(mut a: MatMut<T>, tau: &mut [T]) -> Result<()> {
    let grid = a.grid;
    grid.call(&format!("geqrf({a:?})"), || {
        let (rows, cols) = (a.rows, a.cols.leading(a.rows().min(a.cols())));
        require!(
            tau.len() == cols.len,
            "tau",
            "it has {} elements, but must have {}",
            tau.len(),
            cols.len
        );
        let tsqr = RefCell::new(Tsqr::new(grid.queue(), rows, cols.width())?);
        let factor = bring_into_range(a.rb_mut())?;
        run_with_look_ahead(a.rb_mut(), &Qr { rows, cols, tau: RefCell::new(tau), tsqr })?;
        multiply_upper(T::Real::ONE / factor, a)
    })
}

/// Solves with what [`geqrf`] gave for a matrix `A` that is not wide: `A X = B` by least squares, or its transpose or adjoint for
/// the smallest `X`.
///
/// `b` has as many rows as `A`. It holds `B` at its top, and gets `X` there. A zero on the diagonal of `R` is an error.
#[inline(never)]
pub fn geqrs<T: Field>(
    transpose: Transpose,
    qr: MatRef<T>,
    tau: &[T],
    mut b: MatMut<T>,
) -> Result<()> {
    let grid = b.grid;
    grid.call(&format!("geqrs({transpose:?}; {qr:?}; {b:?})"), || {
        let (m, n, cols) = (qr.rows(), qr.cols(), b.cols());
        require!(n <= m, "qr", "it is {m} × {n}, which is wide");
        require!(tau.len() == n, "tau", "it has {} elements, but must have {n}", tau.len());
        b.check("b", [m, cols], &qr)?;
        check_diagonal(qr)?;
        let (qr, tau) = if transpose == Transpose::Yes {
            (qr.conjugate(), conjugates(tau))
        } else {
            (qr, tau.to_vec())
        };
        let r = qr.leading(n, n)?.upper();
        if transpose == Transpose::No {
            // X = R⁻¹ Qᴴ B (pdormqr, pdtrsm)
            ormqr(Side::Left, Transpose::Adjoint, qr, &tau, b.rb_mut())?;
            return trsm(Side::Left, T::ONE, r, b.leading(n, cols)?);
        }
        // X = Q [R⁻ᴴ B; 0] (pdtrsm, pdormqr)
        trsm(Side::Left, T::ONE, r.adjoint(), b.rb_mut().leading(n, cols)?)?;
        fill(grid.queue(), T::ZERO, b.local.rb_mut().split_rows(b.rows.count_before(n))?.1)?;
        ormqr(Side::Left, Transpose::No, qr, &tau, b)
    })
}

/// Solves `A X = B` for an `m × n` matrix of full rank: by least squares, or for the smallest `X` if it is wide. `b` has
/// `max(m, n)` rows, and is as in [`geqrs`]. `a` is overwritten.
#[doc(alias("psgels", "pdgels", "pcgels", "pzgels"))]
#[inline(never)]
pub fn gels<T: Field>(a: MatMut<T>, mut b: MatMut<T>) -> Result<()> {
    b.grid.call("gels", || {
        let (m, n, nrhs) = (a.rows(), a.cols(), b.cols());
        let (mut tall, transpose) =
            if a.rows() < a.cols() { (a.transpose(), Transpose::Yes) } else { (a, Transpose::No) };
        b.check("b", [tall.rows(), b.cols()], &tall)?;
        let mut tau = vec![T::ZERO; tall.cols()];
        let a_scale = bring_into_range(tall.rb_mut())?;
        let b_scale = bring_into_range(b.rb_mut().leading(m, nrhs)?)?;
        geqrf(tall.rb_mut(), &mut tau)?;
        geqrs(transpose, tall.rb(), &tau, b.rb_mut())?;
        // Undo the scaling: of the residual's rows under X, and then of X.
        multiply(T::Real::ONE / b_scale, b.rb_mut(), n..m.max(n))?;
        multiply(a_scale / b_scale, b, 0..n)
    })
}

/// Returns an error that names the first zero on the diagonal of `R`, if there is one.
fn check_diagonal<T: Field>(MatRef { grid, rows, cols, local }: MatRef<T>) -> Result<()> {
    let failures = Failures::default();
    for span in (0..cols.blocks())
        .map(|block| cols.block_range(block))
        .filter(|span| rows.owns(span.start) && cols.owns(span.start))
    {
        let block = local.block(rows.local(span.clone()), cols.local(span.clone()))?;
        failures.record(grid.queue(), span.start, |status| {
            find_zero_pivot(grid.queue(), block, status)
        })?;
    }
    grid.together(|| failures.check(grid))
}

/// The steps of `A = Q R`.
struct Qr<'a, T> {
    rows: Axis,
    /// The first `min(m, n)` columns, which get reflectors.
    cols: Axis,
    tau: RefCell<&'a mut [T]>,
    tsqr: RefCell<Tsqr<T>>,
}

impl<T: Field> BlockAlgorithm<T> for Qr<'_, T> {
    type Panel = Reflectors<T>;

    fn step_count(&self) -> usize {
        self.cols.blocks()
    }

    fn block_row_height(&self) -> usize {
        self.cols.width()
    }

    fn panel_source(&self, step: usize) -> Range<usize> {
        self.cols.block_range(step)
    }

    fn new_panel(&self, queue: &Queue) -> Result<Reflectors<T>> {
        Reflectors::new(queue, self.rows, self.block_row_height())
    }

    /// Factors `[A11; A21] = Q [R11; 0]`, with `Q = I − V T Vᴴ` (`pdgeqr2`, `pdlarft`).
    fn make_panel(
        &self,
        endpoint: Endpoint,
        step: usize,
        source: tessal_core::MatMut<T>,
        q: &mut Reflectors<T>,
    ) -> Result<()> {
        let span = self.panel_source(step);
        let tau = &mut self.tau.borrow_mut()[span.clone()];
        q.factor(
            endpoint,
            &mut self.tsqr.borrow_mut(),
            self.cols,
            span.clone(),
            span.start,
            source,
            tau,
        )
    }

    /// `W = Tᴴ Vᴴ C`, the first half of `pdlarfb`.
    fn prepare(
        &self,
        endpoint: Endpoint,
        q: &Reflectors<T>,
        c: tessal_core::MatMut<T>,
        row: &mut BlockRow<T>,
    ) -> Result<()> {
        q.prepare(endpoint, Transpose::Adjoint, c.rb(), row)
    }

    /// `C -= V W`, the second half of `pdlarfb`.
    fn update(
        &self,
        queue: &Queue,
        q: &Reflectors<T>,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        _: usize,
    ) -> Result<()> {
        q.update(queue, row, c)
    }
}
