//! The fused op for the Schur form of a small matrix.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};
use crate::routines::factorization::op::NOT_CONVERGED;
use crate::routines::schur::host::Similarity;

/// Finds the Schur form `A = Q T Qᴴ` by a reduction to Hessenberg form and double-shift QR sweeps,
/// as LAPACK's `gehd2` and `lahqr` do. A real `T` has 2 × 2 blocks in the standard form of `lanv2`.
///
/// The largest part of `A` must be about 2²⁰, since nothing is scaled. If the sweeps do not suffice,
/// the status becomes [`NOT_CONVERGED`], and the values NaN.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "lahqr")]
pub struct SmallSchur {
    /// `A`: `n × n`, general, which `T` overwrites.
    pub a: Output,
    /// Whether all of `T` is wanted. The values have the same bits either way.
    pub wants_form: bool,
    /// `Z`, if it is wanted: `n × n`, general, which `Z Q` overwrites.
    pub z: Option<Output>,
    /// Receives the eigenvalues in the order of `T`: `n × 1`, complex.
    pub values: Output,
    /// The bound on the iteration: it gives up after `max(n, 10)` times this many sweeps.
    pub sweeps: usize,
    /// The status, which is written only on failure: 1 × 1 indices.
    pub status: Output,
}

impl SmallSchur {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (mut matrices, mut values, mut status) = unsafe {
            let matrices =
                [Some(&self.a), self.z.as_ref()].map(|x| Some(Host::<T>::new(x?, member)));
            let values = Host::<T::Complex>::new(&self.values, member);
            (matrices, values, Host::<u32>::new(&self.status, member))
        };
        let n = self.a.rows();
        let leading = Similarity::<T>::leading_for(n);
        let mut elements =
            Reused::filled(T::ZERO, (1 + usize::from(self.z.is_some())) * leading * n);
        for (to, from) in elements.chunks_mut(leading * n).zip(matrices.iter().flatten()) {
            (0..n).for_each(|j| (0..n).for_each(|i| to[i + j * leading] = from.stored(i, j)));
        }
        let mut form = Similarity::new(n, &mut elements);
        form.reduce_to_hessenberg(n, &mut Reused::filled(T::ZERO, 2 * n));
        if form.iterate(0, self.wants_form, self.sweeps) {
            values.set_column(0, |i| form.eigenvalue(i));
        } else {
            values.set_column(0, |_| T::Complex::from_parts(Float::nan(), Float::nan()));
            status.set(0, 0, NOT_CONVERGED);
        }
        for (from, to) in elements.chunks(leading * n).zip(matrices.iter_mut().flatten()) {
            (0..n).for_each(|j| to.set_column(j, |i| from[i + j * leading]));
        }
    }
}

impl Operation for SmallSchur {
    fn name(&self) -> &'static str {
        "small_schur"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.a.cols().pow(2))
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let outputs = [&mut self.a, &mut self.values, &mut self.status];
        list_operands([], outputs.into_iter().chain(&mut self.z), [])
    }

    reference_by_member!(a);
}
