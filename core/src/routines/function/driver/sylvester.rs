//! The equations of Sylvester and Lyapunov, by the method of Bartels and Stewart.

use super::schur_form::{SchurForm, multiply_three};
use super::trsyl::{COMMON_EIGENVALUES, Sylvester, Unscaled};
use crate::base::Result;
use crate::routines::factorization::driver::Status;
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Solves `A X + X B = C`. With no `b`, that is `Aᴴ`.
///
/// A coefficient that serves a whole batch is brought to Schur form once.
pub(crate) fn solve_sylvester(
    queue: &Queue,
    a: AnyRef,
    b: Option<AnyRef>,
    c: AnyRef,
    x: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("solve_sylvester", queue, x.precision());
    let (m, count, precision) = (a.check_square("a", queue)?, x.count(), x.precision());
    let n = b.map_or(Ok(m), |b| b.check_square("b", queue))?;
    a.broadcast("a", count)?;
    b.map(|b| b.broadcast("b", count)).transpose()?;
    let c = c.check_input("c", queue, m, n, count)?;
    x.check_size("x", queue, m, n)?;
    let mut status = status.begin(queue, count, COMMON_EIGENVALUES)?;
    if x.is_empty() {
        return Ok(());
    }
    // A = U S Uᴴ, and B = V T Vᴴ
    let mut of_a = SchurForm::new(queue, a, precision)?;
    let mut of_b = b.map(|b| SchurForm::new(queue, b, precision)).transpose()?;
    let right = of_b.as_ref().unwrap_or(&of_a);
    let (u, v) = (of_a.z.view(), right.z.view());
    let forms = [of_a.t.view().broadcast("a", count)?, right.t.view().broadcast("b", count)?];

    // S Y + Y op(T) = Uᴴ C V
    let mut y = queue.scratch(precision, m, n, count)?;
    multiply_three(queue, [u.adjoint(), c, v], y.view_mut())?;
    let of_t = if b.is_some() { Transpose::No } else { Transpose::Adjoint };
    let equation = Sylvester::default().with_transposes(Transpose::No, of_t);
    let (forms, unknowns) = equation.upper(forms, y.view_mut());
    Unscaled::solve(queue, forms, false, unknowns.rb(), &mut status)?
        .store(queue, forms, unknowns)?;
    // X = U Y Vᴴ
    multiply_three(queue, [u, y.view(), v.adjoint()], x)?;
    of_b.iter_mut().chain([&mut of_a]).try_for_each(|form| form.report(queue, status.rb_mut()))
}
