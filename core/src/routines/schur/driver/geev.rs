//! The eigenvalues and eigenvectors of a general matrix.

use super::balance::{Balance, gebak, gebal};
use super::gees::{SchurProblem, check_values};
use super::trevc::trevc;
use crate::base::Result;
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::options::Side;
use crate::routines::schur::op::NormalizeVectors;
use crate::routines::tridiagonal::driver::working_copy;
use crate::runtime::{AnyMut, AnyRef, Purpose, Queue};

/// Finds the eigenvalues of a matrix, and the `[left, right]` vectors that are wanted. Vectors in the
/// precision of a real matrix are packed as LAPACK packs them, and complex ones are not.
pub(crate) fn geev(
    queue: &Queue,
    a: AnyRef,
    mut values: AnyMut,
    mut vectors: [Option<AnyMut>; 2],
    status: &mut Status,
) -> Result<()> {
    span!("geev", queue, a.precision());
    let (n, count) = (a.check_square("a", queue)?, values.count());
    let a = a.broadcast("a", count)?;
    check_values(queue, a, &values)?;
    for (name, v) in ["left", "right"].into_iter().zip(&vectors) {
        v.as_ref().map_or(Ok(()), |v| v.check_output(name, queue, n, n, count))?;
    }
    status.begin(queue, count, PivotFailure::Singular)?;
    if a.is_empty() {
        return Ok(());
    }
    let mut t = working_copy(queue, a.into(), count)?;
    let balancing = gebal(queue, t.view_mut(), Balance::Both, Purpose::Scratch)?;

    // Each wanted side has its real or complex vectors, which start as the Schur vectors.
    let mut packed = [None, None];
    let mut sides = Vec::new();
    for ((side, v), packed) in
        [Side::Left, Side::Right].into_iter().zip(&mut vectors).zip(&mut packed)
    {
        let Some(v) = v else { continue };
        sides.push(match v.precision() == a.precision() {
            true => (side, v.rb_mut(), None),
            false => {
                (side, packed.insert(queue.scratch_like(t.view())?).view_mut(), Some(v.output()))
            }
        });
    }
    let z = sides.first_mut().map(|side| side.1.rb_mut());
    let mut problem =
        SchurProblem { a: t.view_mut(), wants_form: z.is_some(), values: values.rb_mut(), z };
    problem.solve(queue, false, status)?;
    if let [first, second] = &mut sides[..] {
        copy(queue, first.1.rb(), second.1.rb_mut())?;
    }
    for (side, mut v, unpacked) in sides {
        trevc(queue, side, t.view(), v.rb_mut())?;
        gebak(queue, &balancing, side, v.rb_mut())?;
        let (t, vectors) = (t.view().operand(), v.output());
        queue.launch(NormalizeVectors { t, vectors, to_unit_length: true, unpacked })?;
    }
    Ok(())
}
