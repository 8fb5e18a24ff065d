//! The [`Pointwise`] op on views, from which drivers make scalings and backward errors. Nothing
//! here waits.

use crate::base::Result;
use crate::routines::scaling::op::{Pointwise, PointwiseFunction};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

/// A real matrix with a weight, as an argument of a [`PointwiseFunction`]. A single row, column or
/// member stands for all of them.
pub(crate) type Term<'a> = (f64, AnyRef<'a>);

/// Writes a function of each element of `a` to new column-major scratch of the same precision.
pub(crate) fn map(
    queue: &Queue,
    function: PointwiseFunction,
    a: AnyRef,
    terms: &[Term],
) -> Result<AnyMatrix> {
    let mut out = queue.scratch(a.precision(), a.rows(), a.cols(), a.count())?;
    launch_pointwise(queue, function, Some(a), terms, out.view_mut()).map(|()| out)
}

/// Writes a function of each element of `a` to `out`, which has its size.
pub(crate) fn map_into(
    queue: &Queue,
    function: PointwiseFunction,
    a: AnyRef,
    terms: &[Term],
    out: AnyMut,
) -> Result<()> {
    launch_pointwise(queue, function, Some(a), terms, out)
}

/// Writes a [real](PointwiseFunction::is_real) function of each element of `a` to new real scratch.
pub(crate) fn map_to_real(
    queue: &Queue,
    function: PointwiseFunction,
    a: AnyRef,
    terms: &[Term],
) -> Result<AnyMatrix> {
    let mut out = queue.scratch_like_in(a.precision().real(), a)?;
    launch_pointwise(queue, function, Some(a), terms, out.view_mut()).map(|()| out)
}

/// Replaces each element of `a` with a function of it.
pub(crate) fn map_in_place(
    queue: &Queue,
    function: PointwiseFunction,
    a: AnyMut,
    terms: &[Term],
) -> Result<()> {
    launch_pointwise(queue, function, None, terms, a)
}

fn launch_pointwise(
    queue: &Queue,
    function: PointwiseFunction,
    a: Option<AnyRef>,
    terms: &[Term],
    mut out: AnyMut,
) -> Result<()> {
    let at_full_size = |&(weight, term): &Term| -> Result<_> {
        let mut layout = term.layout().broadcast("term", out.count())?;
        for len in [out.rows(), out.cols()] {
            let stride = if layout.rows() == len { layout.row_stride() } else { 0 };
            layout = layout.with_rows(len, stride).transpose();
        }
        Ok((weight, term.operand().with_layout(layout)))
    };
    let [first, second] = [0, 1].map(|index| terms.get(index).map(at_full_size).transpose());
    queue.launch(Pointwise {
        function,
        a: a.map(|a| a.operand()),
        terms: [first?, second?],
        out: out.output(),
    })
}
