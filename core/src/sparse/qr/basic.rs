//! The factors of an equilibrated matrix `Â`, with no element type: solves with its live columns,
//! and what they show of its rank.

use super::numeric::Factors;
use super::reflectors::Reflectors;
use crate::backend::{Element, Operand};
use crate::base::{Error, Precision, Result, host};
use crate::dense::solver::system::{Inverse, Operator, copy_with_rows, zero_scratch};
use crate::routines::blas1::driver::{axpy, scal};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::copy;
use crate::routines::options::Transpose;
use crate::routines::scaling::driver::{random_scratch, rank_tolerance, two_norm};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Purpose, Queue};
use crate::sparse::multifrontal::{Block, Meter, Table, gather, scatter};

/// The smallest singular value, in machine epsilons, above which a square matrix with no dead
/// column has full rank. Its columns' lengths are near 1, and each one's errors meet the singular
/// vectors with random signs.
const NONSINGULAR: f64 = 4.0;

/// The steps of refinement by which a null vector is found.
const NULL_STEPS: usize = 3;

/// `Â P = Q [R; 0]` on a device, with the orders of its rows and columns.
pub struct AnySparseQr {
    pub factors: Factors,
    pub precision: Precision,
    /// The row of `A` for each row of `Qᴴ A`.
    pub row_order: Operand,
    /// The column of `R` for each column of `A`.
    pub col_positions: Operand,
    /// Keeps the two tables counted.
    _tables: Block,
    /// The queue is dropped last, since the blocks may go back to the caller's allocator on its
    /// stream.
    pub queue: Queue,
}

impl AnySparseQr {
    /// Sends the orders of the rows and columns to the device, for the factors of a matrix with so
    /// many rows.
    pub(super) fn new(
        queue: &Queue,
        precision: Precision,
        rows: usize,
        factors: Factors,
    ) -> Result<Self> {
        let mut is_head = host::filled(false, rows)?;
        factors.heads.iter().for_each(|&row| is_head[row as usize] = true);
        let others = (0..rows as u64).filter(|&row| !is_head[row as usize]);
        let row_order = host::collect(factors.heads.iter().copied().chain(others))?;
        let col_positions =
            host::collect(factors.r.trapezoids.positions()?.into_iter().map(|j| j as u64))?;
        let tables = [Table::of_u64(&row_order), Table::of_u64(&col_positions)];
        let (_tables, [row_order, col_positions]) = Meter::default().upload(queue, tables)?;
        Ok(Self { factors, precision, row_order, col_positions, _tables, queue: queue.clone() })
    }

    pub fn rows(&self) -> usize {
        self.row_order.rows()
    }

    pub fn cols(&self) -> usize {
        self.col_positions.rows()
    }

    /// The number of live columns.
    pub fn rank(&self) -> usize {
        self.factors.r.trapezoids.rank
    }

    /// The column of `A` for each column of `R`, unless the host has no memory for the list.
    pub fn try_permutation(&self) -> Result<Vec<usize>> {
        Ok(self.factors.r.trapezoids.permutation(host::filled(0, self.cols())?))
    }

    /// `Q`, or an error if it was not kept.
    pub fn reflectors(&self) -> Result<&Reflectors> {
        self.factors.q.as_ref().ok_or_else(|| Error::invalid("self", "it was made without Q"))
    }

    /// `B = Q B`, or `B = Qᴴ B`.
    pub fn apply_q(&self, transpose: Transpose, b: AnyMut) -> Result<()> {
        let (queue, q) = (&self.queue, self.reflectors()?);
        let is_plain = transpose == Transpose::Yes && self.precision.is_complex();
        require!(!is_plain, "transpose", "a complex Q is applied as it is, or as its adjoint");
        check_sides(queue, "b", b.rb(), self.rows())?;
        let mut scratch = queue.scratch(self.precision, b.cols(), b.rows(), 1)?;
        let mut by_rows = scratch.view_mut().transpose();
        if transpose == Transpose::No {
            scatter(queue, b.rb(), &self.row_order, by_rows.rb_mut())?;
            q.apply(queue, false, by_rows.rb_mut())?;
            return copy(queue, by_rows.rb(), b);
        }
        copy(queue, b.rb(), by_rows.rb_mut())?;
        q.apply(queue, true, by_rows.rb_mut())?;
        gather(queue, by_rows.rb(), &self.row_order, b)
    }

    /// `P [R₁₁⁻¹ C₁; 0]`, where `C₁` is the rows of `c` down to the rank.
    pub fn back_substitute(&self, c: AnyRef) -> Result<AnyMatrix> {
        let (queue, rank) = (&self.queue, self.rank());
        let mut y = copy_with_rows(queue, c.leading(rank, c.cols()), self.cols())?;
        self.factors.r.solve(queue, false, y.view_mut().leading(rank, c.cols()))?;
        let mut x = AnyMatrix::new(
            queue,
            Purpose::Buffer,
            Element::Scalar(self.precision),
            self.cols(),
            c.cols(),
            1,
        )?;
        gather(queue, y.view(), &self.col_positions, x.view_mut()).map(|()| x)
    }

    /// `R₁₁⁻ᴴ` times the live rows of `b`.
    pub fn forward_substitute(&self, b: AnyRef) -> Result<AnyMatrix> {
        let queue = &self.queue;
        let mut y = queue.scratch(self.precision, self.cols(), b.cols(), 1)?;
        scatter(queue, b, &self.col_positions, y.view_mut())?;
        let mut live = copy_with_rows(queue, y.view(), self.rank())?;
        self.factors.r.solve(queue, true, live.view_mut()).map(|()| live)
    }

    /// Estimates the smallest singular value of `R₁₁`, from above. The estimate is 0 if the inverse
    /// overflows.
    pub fn smallest_singular_value(&self) -> Result<f64> {
        let queue = &self.queue;
        if self.rank() == 0 {
            return Ok(f64::INFINITY);
        }
        let inverse_norm = two_norm(queue, self.precision, self.rank(), 1, &|adjoint, x| {
            let mut y = copy_with_rows(queue, x, x.rows())?;
            self.factors.r.solve(queue, adjoint, y.view_mut()).map(|()| y)
        })?;
        Ok((1.0 / inverse_norm.read_real(queue)?[0]).max(0.0))
    }

    /// The singular value up to which `R₁₁` may be singular but for rounding.
    pub fn noise_level(&self) -> f64 {
        match [self.rows(), self.cols()] {
            [m, n] if m == n && self.rank() == n => NONSINGULAR * self.precision.epsilon(),
            size => rank_tolerance(size, self.precision.epsilon()),
        }
    }
}

/// The basic solution, which is zero for the dead columns, as an inverse of the matrix that was
/// factored.
///
/// Without `Q` it comes from the seminormal equations, `R₁₁ᴴ R₁₁ Y = Âᴴ B`, which are accurate
/// enough for a correction but not for a first solution.
pub struct BasicSolver<'a> {
    pub qr: &'a AnySparseQr,
    pub matrix: &'a dyn Operator,
}

impl BasicSolver<'_> {
    /// Whether the dead columns are combinations of the live ones to within rounding. It looks at
    /// one random combination of them.
    pub fn drops_only_noise(&self) -> Result<bool> {
        let (qr, queue) = (self.qr, &self.qr.queue);
        let image = |z: &AnyMatrix| product(queue, self.matrix, false, qr.rows(), z.view());
        let length = |x: &AnyMatrix| {
            read_column_norms(queue, Reduction::Euclidean, x.view()).map(|norms| norms[0])
        };
        let mut z = random_scratch(queue, qr.precision, qr.cols(), 1, 1)?;
        for _ in 0..NULL_STEPS {
            let step = self.solve(queue, image(&z)?.view())?;
            axpy(queue, -ONE, step.view(), z.view_mut())?;
        }
        // Live columns that hide a lower rank may overflow this, and then say nothing against the
        // dead ones.
        let excess = length(&image(&z)?)? - qr.noise_level() * length(&z)?;
        Ok(excess <= 0.0 || excess.is_nan())
    }
}

impl Inverse for BasicSolver<'_> {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        let qr = self.qr;
        if qr.factors.q.is_none() {
            let gradient = product(queue, self.matrix, true, qr.cols(), b)?;
            return qr.back_substitute(qr.forward_substitute(gradient.view())?.view());
        }
        let mut c = copy_with_rows(queue, b, b.rows())?;
        qr.apply_q(Transpose::Adjoint, c.view_mut())?;
        qr.back_substitute(c.view())
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        let qr = self.qr;
        let live = qr.forward_substitute(c)?;
        if qr.factors.q.is_none() {
            return product(
                queue,
                self.matrix,
                false,
                qr.rows(),
                qr.back_substitute(live.view())?.view(),
            );
        }
        let mut x = copy_with_rows(queue, live.view(), qr.rows())?;
        qr.apply_q(Transpose::No, x.view_mut()).map(|()| x)
    }
}

/// `A X`, or `Aᴴ X`, which has so many `rows`.
pub fn product(
    queue: &Queue,
    a: &dyn Operator,
    adjoint: bool,
    rows: usize,
    x: AnyRef,
) -> Result<AnyMatrix> {
    let mut y = zero_scratch(queue, x.precision(), [rows, x.cols(), 1])?;
    a.subtract(queue, adjoint, x, y.view_mut(), None)?;
    scal(queue, -ONE, y.view_mut()).map(|()| y)
}

/// Checks that right-hand sides are one matrix of so many rows, on the queue's device.
pub fn check_sides(queue: &Queue, argument: &'static str, b: AnyRef, rows: usize) -> Result<()> {
    require!(
        b.count() == 1,
        argument,
        "it has {} members, but a sparse matrix takes one",
        b.count()
    );
    b.check_size(argument, queue, rows, b.cols())
}
