//! Copying and filling.

use crate::op::{CopyMatrix, Fill};
use crate::{MatMut, Queue, Result, Scalar, Structured};

/// `to = from`, both `m × n`. A triangle is expanded to the matrix that it stands for.
#[doc(alias("lacpy", "omatcopy", "scopy", "dcopy", "ccopy", "zcopy"))]
pub fn copy<'a, T: Scalar>(
    queue: &Queue,
    from: impl Into<Structured<'a, T>>,
    to: MatMut<T>,
) -> Result<()> {
    let mut from = from.into();
    from.check("from", queue)?;
    to.check_size("to", queue, from.view.rows(), from.view.cols())?;
    from.view = from.view.broadcast("from", to.count())?;
    queue.launch(CopyMatrix { from: from.operand(), to: to.operand() })
}

/// Sets every element of `to` to `value`.
#[doc(alias = "laset")]
pub fn fill<T: Scalar>(queue: &Queue, value: T, to: MatMut<T>) -> Result<()> {
    to.check("to", queue)?;
    queue.launch(Fill::new(value.to_c64(), to.operand()))
}
