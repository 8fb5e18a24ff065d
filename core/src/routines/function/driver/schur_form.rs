//! The Schur form of a coefficient, and the change to its basis and back.

use super::tiling::schur_step;
use crate::base::{Precision, Result};
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::{copy, copy_to_scratch, set_to_zero};
use crate::routines::factorization::driver::Status;
use crate::routines::function::op::SchurStage;
use crate::routines::schur::driver::gees;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

/// `A = Z T Zᴴ`.
pub(super) struct SchurForm {
    pub t: AnyMatrix,
    pub z: AnyMatrix,
    /// The failures of the QR iteration.
    status: Status,
}

impl SchurForm {
    /// Finds the Schur form of a square matrix that is not empty, in a precision that is the
    /// matrix's or its complex one.
    pub fn new(queue: &Queue, a: AnyRef, precision: Precision) -> Result<Self> {
        let form = Self::in_place(queue, copy_to_scratch(queue, a.into())?)?;
        if precision == a.precision() { Ok(form) } else { form.made_complex(queue) }
    }

    fn in_place(queue: &Queue, mut t: AnyMatrix) -> Result<Self> {
        let (precision, n, count) = (t.precision(), t.rows(), t.count());
        let mut values = queue.scratch(precision.complex(), n, 1, count)?;
        let (mut z, mut status) =
            (queue.scratch(precision, n, n, count)?, Status::scratch(queue, count)?);
        gees(queue, t.view_mut(), values.view_mut(), Some(z.view_mut()), &mut status)?;
        Ok(Self { t, z, status })
    }

    /// Splits the 2 × 2 blocks of a real form. Its real eigenvalues stay exactly real, so that
    /// rounding does not decide on which side of a branch cut they fall.
    fn made_complex(mut self, queue: &Queue) -> Result<Self> {
        let widened = |real: &AnyMatrix| -> Result<AnyMatrix> {
            let mut wide = queue.scratch_like_in(real.precision().complex(), real.view())?;
            set_to_zero(queue, wide.view_mut())?;
            copy(queue, real.view(), wide.view_mut().real_part()).map(|()| wide)
        };
        let (mut form, first) = (Self::in_place(queue, widened(&self.t)?)?, widened(&self.z)?);
        let mut z = queue.scratch_like(first.view())?;
        gemm(queue, ONE, first.view(), form.z.view(), ZERO, z.view_mut())?;
        self.report(queue, form.status.view_mut())?;
        Ok(Self { z, ..form })
    }

    /// Overwrites the status of each member whose form was not found.
    pub fn report(&mut self, queue: &Queue, status: AnyMut) -> Result<()> {
        let (failures, count) = (self.status.view_mut().into_ref(), status.count());
        let (failures, t) = (failures.broadcast("a", count)?, self.t.view().broadcast("a", count)?);
        schur_step(queue, SchurStage::Inherit, failures, [t, t], None, status)
    }
}

/// `X = L M R`.
pub(super) fn multiply_three(queue: &Queue, [l, m, r]: [AnyRef; 3], x: AnyMut) -> Result<()> {
    let mut product = queue.scratch(x.precision(), x.rows(), x.cols(), x.count())?;
    gemm(queue, ONE, l, m, ZERO, product.view_mut())?;
    gemm(queue, ONE, product.view(), r, ZERO, x)
}
