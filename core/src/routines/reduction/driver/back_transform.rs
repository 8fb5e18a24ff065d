//! Multiplying vectors of a tridiagonal or bidiagonal matrix by a unitary factor of its reduction,
//! which makes them vectors of the dense matrix.

use super::parameters::DecompositionParameters;
use crate::backend::tuning::Driver;
use crate::base::Result;
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{copy_from_host, move_matrix, queue_for_factoring};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::ormqr;
use crate::routines::reduction::op::BulgeBackTransform;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// The reflectors that bulge chasing made.
#[derive(Clone, Copy)]
pub(super) struct ChaseReflectors<'a> {
    /// A square whose unit lower triangle holds them, as [`BulgeChase`](crate::op::BulgeChase)
    /// stores them.
    pub vectors: AnyRef<'a>,
    /// The diagonals that the band had beside its main one.
    pub band: usize,
}

/// A unitary factor of a reduction in one or two stages.
#[derive(Clone, Copy)]
pub(crate) struct ReductionFactor<'a> {
    /// The first stage's reflectors, as geqrf stores them. They act on the last rows.
    pub(super) v: AnyRef<'a>,
    pub(super) tau: AnyRef<'a>,
    /// The second stage's reflectors, which act on the first rows.
    pub(super) chase: Option<ChaseReflectors<'a>>,
    /// The driver whose tuning decides the share of a hybrid queue's host.
    pub(super) driver: &'static Driver<DecompositionParameters>,
}

impl ReductionFactor<'_> {
    /// `Z = Q Z`. The host of a hybrid queue takes its share of the columns.
    pub fn apply(self, queue: &Queue, mut z: AnyMut) -> Result<()> {
        let percent_on_host =
            |a: AnyRef| queue.parameters(self.driver, a.precision(), a.factor_shape()).hybrid;
        let cols_on_host = z.cols() * percent_on_host(z.rb()).min(100) / 100;
        let with_host = |host: &Queue| {
            let (for_host, for_device) = z.rb_mut().split_cols(cols_on_host)?;
            let to_host = |a: AnyRef| move_matrix(queue, a.into(), host);
            let (v, tau) = (to_host(self.v)?, to_host(self.tau)?);
            let vectors = self.chase.map(|chase| to_host(chase.vectors)).transpose()?;
            let mut share = to_host(for_host.rb())?;
            self.apply_on(queue, for_device)?;
            let chase = vectors.as_ref().zip(self.chase).map(|(vectors, chase)| ChaseReflectors {
                vectors: vectors.view(),
                band: chase.band,
            });
            ReductionFactor { v: v.view(), tau: tau.view(), chase, driver: self.driver }
                .apply_on(host, share.view_mut())?;
            copy_from_host(host, share.view(), queue, for_host)
        };
        let is_shared = cols_on_host > 0
            && queue_for_factoring(queue, self.v, percent_on_host(self.v) > 0)
                .on_host(with_host)?;
        if is_shared { Ok(()) } else { self.apply_on(queue, z) }
    }

    /// `Z = Q₁ Q₂ Z` on one device.
    fn apply_on(self, queue: &Queue, mut z: AnyMut) -> Result<()> {
        if let Some(ChaseReflectors { vectors, band }) = self.chase {
            // Any further columns are zero in these rows.
            let top = z.rb_mut().leading(vectors.rows(), vectors.rows());
            let reflectors = vectors.lower().unit().operand();
            let launch = |mut z: AnyMut| {
                queue.launch(BulgeBackTransform { reflectors, width: band, z: z.output() })
            };
            if top.runs_down_columns() {
                // A thread takes a column, so the op is fast only on a matrix that is stored by
                // rows.
                let mut by_rows = queue
                    .padded_scratch(top.precision(), top.cols(), top.rows(), top.count())?
                    .transpose();
                copy(queue, top.rb(), by_rows.view_mut())?;
                launch(by_rows.view_mut())?;
                copy(queue, by_rows.view(), top)?;
            } else {
                launch(top)?;
            }
        }
        let untouched = z.rows() - self.v.rows();
        ormqr(queue, Side::Left, Transpose::No, self.v, self.tau, z.below(untouched)?)
    }
}
