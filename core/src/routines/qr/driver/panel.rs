//! The QR factorization of a panel: by halving its columns as in LAPACK's `geqrt3`, and by a tree
//! over its rows (TSQR).
//!
//! While a panel is in use, its `R` is kept apart and the matrix holds `V` in full, with its ones
//! and zeros. Every product with `V` is then one gemm, and needs no copy.

use super::block_reflector::BlockReflector;
use crate::backend::tuning::{Driver, SMALLEST_SPLIT, Shape, driver_parameters};
use crate::base::{Precision, Result};
use crate::routines::blas1::driver::axpy;
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::{copy, copy_triangle, set_to_zero};
use crate::routines::factorization::driver::{copy_from_host, move_matrix};
use crate::routines::parts::RowBlocks;
use crate::routines::qr::op::{Geqrf, SMALLEST_HEIGHT};
use crate::routines::recursion::{BLOCK_SIZES, LEAF_SIZES, NEVER, OFF_OR_ON, split_point};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

driver_parameters! {
    /// How QR splits a matrix. The parameters are looked up again at each step, for the matrix that
    /// remains.
    pub(crate) struct GeqrfParameters {
        /// The width of a panel.
        block: usize = usize::MAX, tuned BLOCK_SIZES;
        /// The widest panel that is offered to the backend as one op. A wider one is halved.
        leaf: usize = usize::MAX, tuned LEAF_SIZES;
        /// Whether the next panel is factored during the trailing update.
        look_ahead: bool = false, tuned OFF_OR_ON;
        /// The most rows of a leaf. A taller one is reduced in parts, side by side.
        tallest: usize = usize::MAX, tuned &[144, 288, 544, 2080, 8224, 16416, 32800];
        /// The rows of each such part.
        part: usize = usize::MAX, tuned &[128, 144, 256, 288, 512, 544, 1024, 2048];
        /// Whether panels go to the host of a queue that has one.
        hybrid: bool = false, tuned NEVER;
        /// Whether a batch is first offered to the kernel that factors a small member whole.
        fused: bool = false, tuned OFF_OR_ON;
    }
}

pub(crate) const GEQRF: Driver<GeqrfParameters> = Driver::new("geqrf");

/// Whether a panel needs the whole of its `T`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PanelUse {
    /// The panel's block reflector will be applied to other columns.
    Applied,
    /// Only the reflectors themselves are wanted, so the blocks of `T` off its diagonal are left
    /// out.
    FactorsOnly,
}

impl PanelUse {
    /// The use of a panel that has so many columns to its right.
    pub fn before(cols: usize) -> Self {
        if cols > 0 { Self::Applied } else { Self::FactorsOnly }
    }
}

/// The `R` and the `T` of a panel.
pub(crate) struct Panel {
    r: AnyMatrix,
    t: AnyMatrix,
}

impl Panel {
    /// Allocates a panel of `width` columns for each of `count` members.
    pub fn new(queue: &Queue, precision: Precision, width: usize, count: usize) -> Result<Self> {
        let square = || queue.scratch(precision, width, width, count);
        Ok(Self { r: square()?, t: square()? })
    }

    pub fn width(&self) -> usize {
        self.r.cols()
    }

    /// Factors `a`, which has the panel's width and no fewer rows, and leaves `V` there.
    pub fn factor(
        &mut self,
        queue: &Queue,
        mut a: AnyMut,
        mut tau: AnyMut,
        usage: PanelUse,
    ) -> Result<()> {
        if a.is_empty() {
            return Ok(());
        }
        set_to_zero(queue, self.t.view_mut())?;
        Columns { a: a.rb_mut(), tau: tau.rb_mut(), r: self.r.view_mut(), t: self.t.view_mut() }
            .factor(queue, usage)
    }

    /// [`factor`](Self::factor), on the host if the queue is hybrid.
    pub fn factor_hybrid(
        &mut self,
        queue: &Queue,
        mut a: AnyMut,
        mut tau: AnyMut,
        usage: PanelUse,
    ) -> Result<()> {
        let on_host = |host: &Queue| {
            let mut panel = Self::new(host, a.precision(), self.width(), 1)?;
            let mut v = move_matrix(queue, a.rb().into(), host)?;
            let mut tau_on_host = host.scratch(a.precision(), self.width(), 1, 1)?;
            panel.factor(host, v.view_mut(), tau_on_host.view_mut(), usage)?;
            copy_from_host(host, panel.r.view(), queue, self.r.view_mut())?;
            copy_from_host(host, panel.t.view(), queue, self.t.view_mut())?;
            copy_from_host(host, tau_on_host.view(), queue, tau.rb_mut())?;
            copy_from_host(host, v.view(), queue, a.rb_mut())
        };
        if queue.on_host(on_host)? { Ok(()) } else { self.factor(queue, a, tau, usage) }
    }

    /// The triangular factor of the panel's block reflector.
    pub fn t(&self) -> AnyRef<'_> {
        self.t.view()
    }

    /// The panel's block reflector, where `v` is the matrix that it factored.
    pub fn reflector<'a>(&'a self, v: AnyRef<'a>) -> Result<BlockReflector<'a>> {
        BlockReflector::new(v, self.t.view())
    }

    /// Puts `R` in its place above the vectors, which leaves `v` as LAPACK stores a QR
    /// factorization.
    pub fn restore_r(&self, queue: &Queue, v: AnyMut) -> Result<()> {
        copy_triangle(queue, self.r.view().into(), v.top(self.width())?.upper())
    }
}

/// Some columns of a panel, from the panel's first row down, with the outputs that [`Geqrf`] names.
struct Columns<'a> {
    a: AnyMut<'a>,
    tau: AnyMut<'a>,
    /// The matching columns of `R`, down to their diagonal block.
    r: AnyMut<'a>,
    /// The diagonal block of `T` for these columns.
    t: AnyMut<'a>,
}

impl Columns<'_> {
    /// The number of rows above the diagonal block.
    fn first(&self) -> usize {
        self.r.rows() - self.r.cols()
    }

    /// The op that factors the columns, or a `source` of their size in their place.
    fn op(&mut self, source: Option<AnyRef>) -> Geqrf {
        Geqrf {
            a: self.a.output(),
            source: source.map(|source| source.operand()),
            tau: self.tau.output(),
            fused: false,
            first: self.first(),
            r_and_t: Some([self.r.output(), self.t.output()]),
        }
    }

    /// Factors the columns as one op, or splits them by columns if they are too wide, and by rows
    /// if they are too tall.
    fn factor(mut self, queue: &Queue, usage: PanelUse) -> Result<()> {
        let (m, n) = (self.a.rows() - self.first(), self.a.cols());
        let GeqrfParameters { leaf, tallest, part, .. } =
            queue.parameters(&GEQRF, self.a.precision(), Shape::new(m, n, n, self.a.count()));
        if n > leaf {
            return self.by_halves(queue, split_point(n, leaf), usage);
        }
        let part = part.min((m - n) / 2).max(2 * n);
        if m >= n + part && m > tallest {
            return self.by_tree(queue, part, usage);
        }
        let (is_narrow, is_short) = (n <= SMALLEST_SPLIT, m - n <= SMALLEST_HEIGHT);
        if is_narrow && is_short {
            queue.launch(self.op(None))
        } else if queue.offer(self.op(None))? {
            Ok(())
        } else if is_narrow || m > n + 2 * part {
            // What a device can hold may be less than `tallest`, above all in a batch.
            self.by_tree(queue, part, usage)
        } else {
            self.by_halves(queue, split_point(n, leaf), usage)
        }
    }

    /// Factors the first `half` columns, applies them to the others, factors those, and joins the
    /// two `T`.
    fn by_halves(self, queue: &Queue, half: usize, usage: PanelUse) -> Result<()> {
        let (first, width) = (self.first(), self.a.cols());
        let (mut a1, mut a2) = self.a.split_cols(half)?;
        let (tau1, tau2) = self.tau.split_rows(half)?;
        let (r1, r2) = self.r.split_cols(half)?;
        let (mut t11, mut t12, _, mut t22) = self.t.split_at(half, half)?;
        Columns { a: a1.rb_mut(), tau: tau1, r: r1.top(first + half)?, t: t11.rb_mut() }
            .factor(queue, PanelUse::Applied)?;
        // A2 = Q1ᴴ A2
        let q1 = BlockReflector::new(a1.rb().below(first)?, t11.rb())?;
        q1.adjoint().apply(queue, a2.rb_mut().below(first)?)?;
        Columns { a: a2.rb_mut(), tau: tau2, r: r2, t: t22.rb_mut() }.factor(queue, usage)?;
        if usage == PanelUse::FactorsOnly {
            return Ok(());
        }
        // T12 = −T11 (V1ᴴ V2) T22
        let (v1, v2) = (a1.rb().below(first + half)?, a2.rb().below(first + half)?);
        let mut product = queue.scratch(v1.precision(), half, width - half, v1.count())?;
        gemm(queue, ONE, v1.adjoint(), v2, ZERO, t12.rb_mut())?;
        gemm(queue, ONE, t11.rb(), t12.rb(), ZERO, product.view_mut())?;
        gemm(queue, -ONE, product.view(), t22.rb(), ZERO, t12)
    }

    /// Reduces parts of `height` rows to triangles, side by side, and factors the stack of those
    /// under the top rows, which are left whole.
    ///
    /// `A = diag(I, Q₁, Q₂, …) S`, and that factor changes no row that holds the head of a vector.
    /// So the stack `S` has the `R`, `τ` and `T` of `A` itself, and its vectors become those of `A`
    /// when they are multiplied by that factor. Nothing is inverted or solved for.
    fn by_tree(self, queue: &Queue, height: usize, usage: PanelUse) -> Result<()> {
        let (n, count, precision) = (self.a.cols(), self.a.count(), self.a.precision());
        let parts = RowBlocks { blocks: (self.a.rows() - self.r.rows()) / height, members: count };
        let top = self.a.rows() - parts.blocks * height;
        let (upper, mut lower) = self.a.split_rows(top)?;
        let for_each_part = |rows, cols| queue.scratch(precision, parts.blocks * rows, cols, count);
        let (mut v, mut t, mut tau) =
            (for_each_part(height, n)?, for_each_part(n, n)?, for_each_part(n, 1)?);
        let mut stack = queue.scratch(precision, top + parts.blocks * n, n, count)?;
        let (stack_top, mut triangles) = stack.view_mut().split_rows(top)?;
        copy(queue, upper.rb(), stack_top)?;
        for index in parts.batches() {
            let (a, r) =
                (parts.batch(v.view_mut(), index)?, parts.batch(triangles.rb_mut(), index)?);
            let (tau, t) = (parts.batch(tau.view_mut(), index)?, parts.batch(t.view_mut(), index)?);
            Columns { a, tau, r, t }.factor_from(queue, parts.batch(lower.rb(), index)?)?;
        }

        Columns { a: stack.view_mut(), ..self }.factor(queue, usage)?;

        let (stack_top, tails) = stack.view().split_rows(top)?;
        copy(queue, stack_top, upper)?;
        for index in parts.batches() {
            // Q [Z; 0] = [Z; 0] − V (T V1ᴴ Z), where Z is this part's rows of the stack's vectors
            let (v, t) = (parts.batch(v.view(), index)?, parts.batch(t.view(), index)?);
            let (z, mut a) = (parts.batch(tails, index)?, parts.batch(lower.rb_mut(), index)?);
            let (mut w, mut tw) = (queue.scratch_like(t)?, queue.scratch_like(t)?);
            gemm(queue, ONE, v.top(n)?.adjoint(), z, ZERO, w.view_mut())?;
            gemm(queue, ONE, t, w.view(), ZERO, tw.view_mut())?;
            gemm(queue, -ONE, v, tw.view(), ZERO, a.rb_mut())?;
            axpy(queue, ONE, z, a.top(n)?)?;
        }
        Ok(())
    }

    /// Factors a matrix that lies elsewhere, into outputs that need not have been cleared.
    fn factor_from(mut self, queue: &Queue, source: AnyRef) -> Result<()> {
        if queue.offer(self.op(Some(source)))? {
            return Ok(());
        }
        copy(queue, source, self.a.rb_mut())?;
        set_to_zero(queue, self.r.rb_mut())?;
        set_to_zero(queue, self.t.rb_mut())?;
        self.factor(queue, PanelUse::Applied)
    }
}
