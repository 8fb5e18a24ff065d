//! The inertia and the determinant, from factors that have been seen to give the right ones.

use super::checked::Checked;
use super::sparse_solver::SparseSolver;
use crate::base::{Error, Field, Result, host};
use crate::dense::LogDet;
use crate::routines::indefinite::driver::Inertia;
use crate::sparse::square::op::Factorization;

impl<T: Field> SparseSolver<T> {
    /// The numbers of positive, negative and zero eigenvalues of each member. An eigenvalue counts
    /// as zero if elimination leaves a whole column that is negligible.
    ///
    /// A member whose factors do not show them is factored again by itself. It has `None` if it is
    /// not Hermitian or not finite, if LU was asked for, or if rounding leaves a sign in doubt.
    #[inline(never)]
    pub fn inertia(&self) -> Result<Vec<Option<Inertia>>> {
        self.check_factored()?;
        let mut all = self.certain_inertias(&self.chosen)?;
        for (member, inertia) in all.iter_mut().enumerate() {
            if self.are_unsymmetric[member] || self.options.kind == Some(Factorization::Lu) {
                *inertia = None;
            } else if inertia.is_none() && self.options.kind != Some(Factorization::Cholesky) {
                let a = match self.member(member) {
                    Err(Error::NotFinite { .. }) => continue,
                    a => a?,
                };
                if self.options.kind.is_some() || a.asymmetry()?.is_none() {
                    let fresh =
                        Checked::new(&self.queue, &a, Factorization::Ldl, &self.options, None)?;
                    *inertia = self.certain_inertias(&fresh)?[0];
                }
            }
        }
        Ok(all)
    }

    /// The inertia of each member whose factors are sound, or would be but for zero pivots.
    fn certain_inertias(&self, checked: &Checked<T>) -> Result<Vec<Option<Inertia>>> {
        if checked.kind() == Factorization::Lu {
            return host::filled(None, checked.health.len());
        }
        let inertias = checked.factors.inertia(&self.queue)?;
        let replaced = checked.factors.perturbed_pivots(&self.queue)?;
        host::collect(checked.health.iter().zip(inertias).zip(replaced).map(
            |((health, inertia), replaced)| {
                let is_certain = match inertia.zero {
                    0 => health.is_sound(),
                    zero => {
                        zero == replaced
                            && health.failure.is_none()
                            && !health.is_singular
                            && !health.is_sound()
                    }
                };
                is_certain.then_some(inertia)
            },
        ))
    }

    /// The determinant of each member, which is zero if elimination leaves a whole column that is
    /// negligible. A member whose pivots were replaced or unstable is factored again by itself.
    ///
    /// # Errors
    /// `NotFinite`, `NotPositiveDefinite` if Cholesky was asked for, and `Inaccurate` if no
    /// factorization has stable pivots for a member.
    #[inline(never)]
    pub fn log_det(&self) -> Result<Vec<LogDet<T>>> {
        self.check_factored()?;
        let queue = &self.queue;
        let mut all = self.chosen.factors.log_det(queue)?;
        let by_lu = self.general.as_ref().map(|lu| lu.factors.log_det(queue)).transpose()?;
        for (member, det) in all.iter_mut().enumerate() {
            if let Some(by_lu) = by_lu.as_ref().filter(|_| self.are_unsymmetric[member]) {
                *det = by_lu[member];
            }
            let health = &self.factors_of(member).health[member];
            if health.failure.is_some() || !health.is_stable {
                *det = self.surer_log_det(member, *det).map_err(|error| error.in_member(member))?;
            }
        }
        Ok(all)
    }

    /// The determinant of a member whose factors are not stable, and gave `first`.
    fn surer_log_det(&self, member: usize, first: LogDet<T>) -> Result<LogDet<T>> {
        let (queue, a) = (&self.queue, self.member(member)?);
        let mut tried = vec![(self.factors_of(member).health[member].clone(), first)];
        for kind in self.untried_kinds(member, &a)? {
            let mut fresh = Checked::new(queue, &a, kind, &self.options, None)?;
            let (health, det) = (fresh.health.remove(0), fresh.factors.log_det(queue)?[0]);
            if health.failure.is_none() && health.is_stable {
                return Ok(det);
            }
            tried.push((health, det));
        }
        let failure = tried.last().and_then(|(health, _)| health.failure.clone());
        tried.retain(|(health, _)| health.failure.is_none());
        // The determinant of factors is off by about the share of an error that they leave.
        let most = T::PRECISION.epsilon().cbrt();
        let near = tried.iter().filter(|(health, _)| health.contraction <= most);
        let nearest = near.min_by(|one, other| one.0.contraction.total_cmp(&other.0.contraction));
        // Stale pivots may grow until a column only seems negligible, so the last factors decide.
        let zero = tried.last().filter(|(health, det)| det.sign == T::ZERO && !health.is_sound());
        let cause = "no factorization has stable pivots for its determinant";
        nearest
            .or(zero)
            .map(|found| found.1)
            .ok_or(failure.unwrap_or(Error::Inaccurate { member, cause }))
    }
}
