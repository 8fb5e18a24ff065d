//! Several Householder reflectors as one, in the compact WY form `H₁ ⋯ Hₖ = I − V T Vᴴ`. LAPACK
//! forms it by `larft` and applies it by `larfb`.

use crate::base::Result;
use crate::routines::blas3::driver::{gemm, trsm};
use crate::routines::elementwise::driver::{copy, dgmm_in_place, set_to_zero};
use crate::routines::options::Side;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

/// A block reflector `Q = I − V T Vᴴ`. `V` is in two parts, so that only its triangle need be
/// written out with its ones and zeros.
#[derive(Clone, Copy)]
pub(crate) struct BlockReflector<'a> {
    /// The top rows of `V`.
    head: AnyRef<'a>,
    /// The other rows of `V`.
    tail: AnyRef<'a>,
    t: AnyRef<'a>,
}

impl<'a> BlockReflector<'a> {
    /// The block reflector of a `V` and a `T` that both hold their zeros.
    pub fn new(v: AnyRef<'a>, t: AnyRef<'a>) -> Result<Self> {
        let (head, tail) = v.split_rows(v.rows())?;
        Ok(Self { head, tail, t })
    }

    /// `C = Q C`.
    pub fn apply(self, queue: &Queue, c: AnyMut) -> Result<()> {
        if c.is_empty() {
            return Ok(());
        }
        let scratch = || queue.scratch(c.precision(), self.t.rows(), c.cols(), c.count());
        let (mut w, mut tw) = (scratch()?, scratch()?);
        let (upper, lower) = c.split_rows(self.head.rows())?;
        // W = Vᴴ C
        gemm(queue, ONE, self.head.adjoint(), upper.rb(), ZERO, w.view_mut())?;
        gemm(queue, ONE, self.tail.adjoint(), lower.rb(), ONE, w.view_mut())?;
        // C -= V (T W)
        gemm(queue, ONE, self.t, w.view(), ZERO, tw.view_mut())?;
        gemm(queue, -ONE, self.head, tw.view(), ONE, upper)?;
        gemm(queue, -ONE, self.tail, tw.view(), ONE, lower)
    }

    /// The block reflector `Qᴴ = I − V Tᴴ Vᴴ`.
    pub fn adjoint(self) -> Self {
        Self { t: self.t.adjoint(), ..self }
    }
}

/// Forms the `k × k` factor `T` from `tau` and the Gram matrix `Vᴴ V`, which it overwrites.
pub(crate) fn larft_from_gram(
    queue: &Queue,
    mut gram: AnyMut,
    tau: AnyRef,
    mut t: AnyMut,
) -> Result<()> {
    let k = gram.check_square("gram", queue)?;
    tau.check_input("tau", queue, k, 1, gram.count())?;
    t.check_output("t", queue, k, k, gram.count())?;
    // T⁻¹ = D⁻¹ + U, where D = diag(τ) and U is Vᴴ V above its diagonal. D may have zeros, so this
    // solves (I + D U) T = D.
    dgmm_in_place(queue, Side::Left, tau, gram.rb_mut())?;
    set_to_zero(queue, t.rb_mut())?;
    copy(queue, tau, t.rb_mut().diagonal())?;
    trsm(queue, Side::Left, ONE, gram.rb().upper().unit(), t)
}

/// The scratch that makes a [`BlockReflector`] of reflectors in LAPACK's storage: the top of `V`
/// written out, and `T`.
pub(super) struct FormedReflector {
    head: AnyMatrix,
    t: AnyMatrix,
}

impl FormedReflector {
    /// Writes out the first `rows` rows of the vectors under the diagonal of `v`, and forms `T`.
    pub fn new(queue: &Queue, v: AnyRef, tau: AnyRef, rows: usize) -> Result<Self> {
        let (k, count) = (v.cols(), v.count().max(tau.count()));
        let (stored, tail) = v.split_rows(rows)?;
        let mut head = queue.scratch_like(stored)?;
        let square = || queue.scratch(v.precision(), k, k, count);
        let (mut t, mut gram) = (square()?, square()?);
        copy(queue, stored.lower().unit(), head.view_mut())?;
        gemm(queue, ONE, head.view().adjoint(), head.view(), ZERO, gram.view_mut())?;
        gemm(queue, ONE, tail.adjoint(), tail, ONE, gram.view_mut())?;
        larft_from_gram(queue, gram.view_mut(), tau, t.view_mut())?;
        Ok(Self { head, t })
    }

    /// The block reflector, if all rows of `V` were written out.
    pub fn whole(&self) -> Result<BlockReflector<'_>> {
        BlockReflector::new(self.head.view(), self.t.view())
    }

    /// The block reflector, with the other rows of `V` from the `v` that this was made of.
    pub fn with_tail<'a>(&'a self, v: AnyRef<'a>) -> Result<BlockReflector<'a>> {
        Ok(BlockReflector { tail: v.below(self.head.rows())?, ..self.whole()? })
    }
}
