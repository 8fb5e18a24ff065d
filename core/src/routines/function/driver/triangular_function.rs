//! What the square root and the logarithm share: a function is found for the Schur form, through
//! square roots of that form, and then taken back to the matrix's basis.

use super::schur_form::{SchurForm, multiply_three};
use super::tiling::{row_of, schur_step};
use super::trsyl::Recursion;
use crate::base::{Result, host};
use crate::routines::blas1::driver::column_norms;
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::gemm;
use crate::routines::condition::driver::max_part;
use crate::routines::elementwise::driver::set_to_zero;
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::function::op::{Safeguard, SchurStage, Tiling};
use crate::routines::scaling::driver::map;
use crate::routines::scaling::op::PointwiseFunction;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

/// A function of a matrix, while it is computed on the Schur form.
pub(super) struct TriangularFunction<'a> {
    queue: &'a Queue,
    form: SchurForm,
    tiling: Tiling,
    /// The largest parts of `T` and of its function, as the first and the last of three.
    sizes: AnyMatrix,
    /// The scale of each eigenvalue, once it has been [measured](Self::measure_eigenvalues).
    scales: Option<AnyMatrix>,
    x: AnyMut<'a>,
    status: &'a mut Status,
}

impl<'a> TriangularFunction<'a> {
    /// Checks the arguments and finds the Schur form, unless the result is empty.
    pub fn begin(
        queue: &'a Queue,
        a: AnyRef,
        x: AnyMut<'a>,
        status: &'a mut Status,
        failure: PivotFailure,
    ) -> Result<Option<Self>> {
        let (n, count) = (a.check_square("a", queue)?, x.count());
        x.check_size("x", queue, n, n)?;
        let a = a.broadcast("a", count)?;
        status.begin(queue, count, failure)?;
        if x.is_empty() {
            return Ok(None);
        }
        let mut form = SchurForm::new(queue, a, x.precision())?;
        form.report(queue, status.view_mut())?;
        let mut sizes = queue.scratch(x.precision().real(), 3, 1, count)?;
        set_to_zero(queue, sizes.view_mut())?;
        max_part(queue, form.t.view().into(), sizes.view_mut().top(1)?)?;
        Ok(Some(Self {
            queue,
            scales: None,
            tiling: Tiling::tuned(queue, x.rb()),
            form,
            sizes,
            x,
            status,
        }))
    }

    /// A padded copy of `T`. The padding has eigenvalues of 1, which are their own roots.
    pub fn padded(&self) -> Result<AnyMatrix> {
        self.tiling.pad_triangle(self.queue, self.form.t.view(), 1.0)
    }

    /// A function of the [`padded`](Self::padded) `T`, without its padding.
    pub fn unpadded(&self, padded: AnyRef) -> Result<AnyMatrix> {
        let (t, stage) = (self.form.t.view(), SchurStage::Unpad(self.tiling));
        let mut plain = self.queue.scratch_like(t)?;
        schur_step(self.queue, stage, padded, [t, t], None, plain.view_mut()).map(|()| plain)
    }

    /// The square root of a padded matrix. `noise` is that of [`Safeguard::DropNoise`].
    pub fn root(&self, t: AnyRef, noise: f64) -> Result<AnyMatrix> {
        let (queue, sizes) = (self.queue, self.sizes.view());
        let mut u = queue.padded_scratch(t.precision(), t.rows(), t.cols(), t.count())?;
        schur_step(queue, SchurStage::RootOfBlocks(noise), t, [t, t], Some(sizes), u.view_mut())?;
        let (tiling, safeguard) = (self.tiling, Safeguard::DropNoise(noise));
        let recursion = Recursion { queue, tiling, is_difference: false, sizes, safeguard };
        complete_root(&recursion, u.view_mut()).map(|()| u)
    }

    /// Notes the size of the elements of a real `A` from which each eigenvalue was computed: the largest of
    /// `|A| |z|`, for its Schur vector `z`.
    pub fn measure_eigenvalues(&mut self, a: AnyRef) -> Result<()> {
        let magnitudes = |x| map(self.queue, PointwiseFunction::Magnitude, x, &[]);
        let (a, z) = (magnitudes(a)?, magnitudes(self.form.z.view())?);
        let mut product = self.queue.scratch_like(z.view())?;
        gemm(self.queue, ONE, a.view(), z.view(), ZERO, product.view_mut())?;
        self.scales = Some(column_norms(self.queue, Reduction::MaxOfParts, product.view())?);
        Ok(())
    }

    /// Records the members that have no result, by a stage that judges them.
    pub fn judge(&mut self, stage: SchurStage) -> Result<()> {
        let t = self.form.t.view();
        let from = self.scales.as_ref().map_or(t, AnyMatrix::view);
        schur_step(self.queue, stage, from, [t, t], Some(self.sizes.view()), self.status.view_mut())
    }

    /// Reads which members have not failed so far. It waits for the queue.
    pub fn sound_members(&self) -> Result<Vec<bool>> {
        host::collect(self.status.read(self.queue)?.into_iter().map(|info| info == 0))
    }

    /// Judges the function `F` of `T`, and writes `X = Z F Zᴴ`.
    pub fn finish(&mut self, f: AnyRef, judgement: SchurStage) -> Result<()> {
        max_part(self.queue, f.into(), row_of(self.sizes.view_mut(), 2)?)?;
        self.judge(judgement)?;
        let z = self.form.z.view();
        multiply_three(self.queue, [z, f, z.adjoint()], self.x.rb_mut())
    }
}

/// Makes `u` a square root, where its diagonal blocks are roots already.
fn complete_root(recursion: &Recursion, u: AnyMut) -> Result<()> {
    let Some(half) = recursion.tiling.split_point(u.rows()) else {
        return recursion.leaf(None, u);
    };
    let (mut u11, u12, _, mut u22) = u.split_at(half, half)?;
    complete_root(recursion, u11.rb_mut())?;
    complete_root(recursion, u22.rb_mut())?;
    // U11 U12 + U12 U22 = T12
    recursion.solve(u11.rb(), u22.rb(), u12)
}
