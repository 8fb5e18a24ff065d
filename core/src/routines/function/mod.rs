//! Functions of matrices, and Sylvester's equation.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::Sylvester;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::factorization::driver::Status;
use crate::runtime::{MatMut, MatRef, Queue};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::EXPM.space(), driver::TRSYL.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};

/// Overwrites the `m × n` matrix `C` with the solution `X` of `op(A) X ± X op(B) = scale C`, where
/// `A` and `B` are in Schur form.
///
/// A complex coefficient is upper triangular. A real one may also have 2 × 2 blocks on its
/// diagonal, which its subdiagonal marks. Nothing below that is read.
///
/// `scale` gets a number for each member. It is 1, or a smaller power of two if the solution would
/// otherwise come near overflow. If `op(A)` and `∓op(B)` share an eigenvalue to working precision,
/// that is recorded in `status`, and `X` solves a slightly perturbed equation. NaN and infinities
/// propagate.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Status, Sylvester}};
/// # let queue = Queue::open("cpu")?;
/// let a = Matrix::from_column_major(&queue, 2, 2, &[1.0, 0.0, 2.0, 3.0])?;
/// let b = Matrix::from_column_major(&queue, 1, 1, &[1.0])?;
/// let mut c = Matrix::from_column_major(&queue, 2, 1, &[6.0, 8.0])?;
/// let (mut scale, mut status) = (Matrix::zeros(&queue, 1, 1)?, Status::new(&queue, 1)?);
/// let (equation, x) = (Sylvester::default(), c.view_mut());
/// lapack::trsyl(&queue, equation, a.view(), b.view(), x, scale.view_mut(), &mut status)?;
/// assert_eq!(c.to_column_major()?, [1.0, 2.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("strsyl", "dtrsyl", "ctrsyl", "ztrsyl"))]
pub fn trsyl<T: Field>(
    queue: &Queue,
    equation: Sylvester,
    a: MatRef<T>,
    b: MatRef<T>,
    c: MatMut<T>,
    scale: MatMut<T::Real>,
    status: &mut Status,
) -> Result<()> {
    driver::trsyl(queue, equation, [a.untyped(), b.untyped()], c.untyped(), scale.untyped(), status)
}
