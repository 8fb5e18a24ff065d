//! The Schur form of a general or a Hessenberg matrix.

use super::balance::{Balance, gebak, gebal};
use super::multishift::HSEQR;
use super::window::LargeForm;
use crate::base::{Field, Result, c64};
use crate::routines::elementwise::driver::{copy, fill, set_to_identity, zero_below_diagonal};
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::factorization::op::NOT_CONVERGED;
use crate::routines::options::Side;
use crate::routines::reduction::driver::{gehrd, orghr};
use crate::routines::schur::op::SmallSchur;
use crate::routines::tridiagonal::driver::{Normalization, SIZE_FOR_REDUCTION};
use crate::runtime::{AnyMut, AnyRef, Purpose, Queue};

/// A matrix with all that its Schur form gives.
pub(crate) struct SchurProblem<'a> {
    /// The matrix, which its Schur form overwrites.
    pub a: AnyMut<'a>,
    /// Whether all of that form is wanted. Otherwise only its diagonal blocks are right.
    pub wants_form: bool,
    /// Receives the eigenvalues, as a complex column.
    pub values: AnyMut<'a>,
    /// The Schur vectors, if they are wanted.
    pub z: Option<AnyMut<'a>>,
}

/// Checks the argument `values` for the members of the square `a`.
pub(super) fn check_values(queue: &Queue, a: AnyRef, values: &AnyMut) -> Result<()> {
    values.check_output("values", queue, a.rows(), 1, a.count())
}

impl SchurProblem<'_> {
    /// Checks the arguments, of which the matrix has a `name`, and clears the status.
    fn begin(&self, queue: &Queue, name: &'static str, status: &mut Status) -> Result<()> {
        let (n, count) = (self.a.check_square(name, queue)?, self.a.count());
        check_values(queue, self.a.rb(), &self.values)?;
        self.z.as_ref().map_or(Ok(()), |z| z.check_output("z", queue, n, n, count))?;
        status.begin(queue, count, PivotFailure::Singular).map(drop)
    }

    /// Finds the Schur form of a matrix that is not empty, and leaves it scaled as the result says. If
    /// the matrix `is_hessenberg`, `Z` is multiplied by the Schur vectors, and otherwise it receives them.
    pub fn solve(
        &mut self,
        queue: &Queue,
        is_hessenberg: bool,
        status: &mut Status,
    ) -> Result<Normalization> {
        let (n, precision) = (self.a.rows(), self.a.precision());
        let normalization =
            Normalization::apply(queue, self.a.rb_mut(), SIZE_FOR_REDUCTION, status.view_mut())?;
        if n <= queue.parameters(&HSEQR, precision, self.a.factor_shape()).small {
            if let Some(z) = self.z.as_mut().filter(|_| !is_hessenberg) {
                set_to_identity(queue, z.rb_mut(), 0..n)?;
            }
            queue.launch(SmallSchur {
                a: self.a.output(),
                wants_form: self.wants_form,
                z: self.z.as_mut().map(|z| z.output()),
                values: self.values.output(),
                sweeps: queue.most_sweeps(),
                status: status.view_mut().output(),
            })?;
        } else {
            if !is_hessenberg {
                self.reduce(queue)?;
            }
            with_field!(precision, T => self.iterate::<T>(queue, status)?, _ => unreachable!("it is a field"));
        }
        normalization.undo(queue, self.values.rb_mut()).map(|()| normalization)
    }

    /// `A = Z H Zᴴ`
    fn reduce(&mut self, queue: &Queue) -> Result<()> {
        let n = self.a.rows();
        let mut tau = queue.scratch(self.a.precision(), n - 1, 1, self.a.count())?;
        gehrd(queue, self.a.rb_mut(), 0..n, tau.view_mut())?;
        if let Some(z) = &mut self.z {
            copy(queue, self.a.rb(), z.rb_mut())?;
            orghr(queue, z.rb_mut(), 0..n, tau.view())?;
        }
        zero_below_diagonal(queue, self.a.rb_mut().below(1)?)
    }

    /// Runs the multishift QR algorithm on one Hessenberg member after another. It waits.
    fn iterate<T: Field>(&mut self, queue: &Queue, status: &mut Status) -> Result<()> {
        for member in 0..self.a.count() {
            let one = member..member + 1;
            let z = self.z.as_mut().map(|z| z.rb_mut().members(one.clone())).transpose()?;
            let h = self.a.rb_mut().members(one.clone())?;
            let mut form = LargeForm { queue, h, z, wants_form: self.wants_form };
            let values = self.values.rb_mut().members(one)?;
            if form.iterate::<T>()? {
                form.write_eigenvalues::<T>(values)?;
                continue;
            }
            fill(queue, c64::new(f64::NAN, f64::NAN), values)?;
            let mut infos = status.read(queue)?;
            infos[member] = NOT_CONVERGED;
            status.write(queue, &infos)?;
        }
        Ok(())
    }
}

/// Finds the eigenvalues of a Hessenberg matrix, and perhaps its Schur form `H = Q T Qᴴ`. `Z` becomes
/// `Z Q`.
pub(crate) fn hseqr(queue: &Queue, mut problem: SchurProblem, status: &mut Status) -> Result<()> {
    span!("hseqr", queue, problem.a.precision());
    problem.begin(queue, "h", status)?;
    if problem.a.is_empty() {
        return Ok(());
    }
    zero_below_diagonal(queue, problem.a.rb_mut().below(1)?)?;
    problem.solve(queue, true, status)?.undo(queue, problem.a)
}

/// Finds the Schur form `A = Z T Zᴴ`, which overwrites `A`.
pub(crate) fn gees(
    queue: &Queue,
    a: AnyMut,
    values: AnyMut,
    z: Option<AnyMut>,
    status: &mut Status,
) -> Result<()> {
    span!("gees", queue, a.precision());
    let mut problem = SchurProblem { a, wants_form: true, values, z };
    problem.begin(queue, "a", status)?;
    if problem.a.is_empty() {
        return Ok(());
    }
    let balancing = gebal(queue, problem.a.rb_mut(), Balance::Permute, Purpose::Scratch)?;
    problem.solve(queue, false, status)?.undo(queue, problem.a)?;
    problem.z.map_or(Ok(()), |z| gebak(queue, &balancing, Side::Right, z))
}
