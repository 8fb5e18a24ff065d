//! [`Pointwise`] and [`Reduce`] on views, for drivers. Nothing here waits.

use crate::op::{Operand, Pointwise, PointwiseFunction, Reduce, Reduction};
use crate::view::broadcast;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Real, Result};

/// A weight and a real matrix. A single row, column or member stands for all of them.
pub(crate) type Term<'a, R> = (f64, MatRef<'a, R>);

/// A new matrix with a function of each element. The function's result has the type of its argument.
pub(crate) fn map<T: Field>(
    queue: &Queue,
    function: PointwiseFunction,
    a: MatRef<T>,
    terms: &[Term<T::Real>],
) -> Result<Matrix<T>> {
    let mut out = Matrix::scratch(queue, a.rows(), a.cols(), a.count())?;
    launch(queue, function, Some(a.operand()), terms, out.view_mut().operand()).map(|()| out)
}

/// A new matrix with a [real](PointwiseFunction::is_real) function of each element.
pub(crate) fn map_to_real<T: Field>(
    queue: &Queue,
    function: PointwiseFunction,
    a: MatRef<T>,
    terms: &[Term<T::Real>],
) -> Result<Matrix<T::Real>> {
    let mut out = Matrix::scratch_like(queue, a)?;
    launch(queue, function, Some(a.operand()), terms, out.view_mut().operand()).map(|()| out)
}

/// Replaces each element with a function of it.
pub(crate) fn map_in_place<T: Field>(
    queue: &Queue,
    function: PointwiseFunction,
    a: MatMut<T>,
    terms: &[Term<T::Real>],
) -> Result<()> {
    launch(queue, function, None, terms, a.operand())
}

/// A norm of each column of `a`, as a column.
pub(crate) fn column_norms<T: Field>(
    queue: &Queue,
    reduction: Reduction,
    a: MatRef<T>,
) -> Result<Matrix<T::Real>> {
    let mut out = Matrix::scratch(queue, a.cols(), 1, a.count())?;
    queue.launch(Reduce { reduction, a: a.operand(), out: out.view_mut().operand() }).map(|()| out)
}

fn launch<R: Real>(
    queue: &Queue,
    function: PointwiseFunction,
    a: Option<Operand>,
    terms: &[Term<R>],
    out: Operand,
) -> Result<()> {
    let stretched = |&(weight, term): &Term<R>| -> Result<_> {
        let mut layout = broadcast("term", term.layout(), out.count())?;
        for len in [out.rows(), out.cols()] {
            let stride = if layout.rows() == len { layout.row_stride() } else { 0 };
            layout = layout.with_rows(len, stride).transpose();
        }
        Ok((weight, Operand { layout, ..term.operand() }))
    };
    let [first, second] = [0, 1].map(|index| terms.get(index).map(stretched).transpose());
    queue.launch(Pointwise { function, a, terms: [first?, second?], out })
}
