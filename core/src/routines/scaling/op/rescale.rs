//! The op that scales a matrix by powers of two, to keep a computation clear of overflow and
//! underflow.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, power_of_two, scaled};

/// Scales a matrix that is near overflow or underflow, or undoes such a scaling:
/// `C(i, j) = C(i, j) f(times(i, j)) / f(over(i, j))`, where `f` is [`Rescale::factor`].
///
/// This does the job of `lascl` in LAPACK's drivers, with the decision made on the device.
///
/// Nearly always every factor is one, and `C` is then neither read nor written.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "lascl")]
pub struct Rescale {
    /// `C`, which is scaled in place: `m × n`. It is general, or the stored part of a triangle.
    pub c: Output,
    /// The sizes whose factors multiply: `m × n`, real. With a stride of 0 there is one size for
    /// each row or column. If they are absent, those factors are one.
    pub times: Option<Operand>,
    /// The sizes whose factors divide, in the form of `times`.
    pub over: Option<Operand>,
    /// Whether `C` is multiplied by the square root of the quotient of the factors, as suits a
    /// Cholesky factor.
    pub root: bool,
}

impl Rescale {
    /// The power of four by which numbers of at most this size are scaled. It is one unless they
    /// lack the headroom for sums and for an ill-conditioned solve, or their rounding errors are
    /// near underflow. It moves them no further than it must, so that much smaller numbers beside
    /// them survive.
    #[inline]
    pub fn factor<R: Real>(size: R) -> R {
        if size > power_of_two(102, 970) {
            power_of_two(-26, -54)
        } else if size > R::ZERO && size < power_of_two(-76, -800) {
            power_of_two(64, 300)
        } else {
            R::ONE
        }
    }

    /// Whether all elements of a column have one factor.
    pub(crate) fn is_by_columns(&self) -> bool {
        self.times.iter().chain(&self.over).all(|sizes| sizes.layout.row_stride() == 0)
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (mut c, [times, over]) = unsafe {
            let sizes = [&self.times, &self.over]
                .map(|sizes| sizes.as_ref().map(|sizes| Host::<T::Real>::new(sizes, member)));
            (Host::<T>::new(&self.c, member), sizes)
        };
        let are_all_one = |(sizes, operand): (&Host<T::Real>, &Operand)| {
            let distinct = |len: usize, stride: isize| 0..if stride == 0 { 1 } else { len };
            let layout = operand.layout;
            distinct(layout.cols(), layout.col_stride()).all(|j| {
                distinct(layout.rows(), layout.row_stride())
                    .all(|i| Self::factor(sizes.stored(i, j)) == T::Real::ONE)
            })
        };
        if times.iter().zip(&self.times).chain(over.iter().zip(&self.over)).all(are_all_one) {
            return;
        }
        let factor = |i, j| {
            let [times, over] = [&times, &over].map(|sizes| {
                sizes.as_ref().map_or(T::Real::ONE, |sizes| Self::factor(sizes.stored(i, j)))
            });
            if self.root { (times / over).sqrt() } else { times / over }
        };
        for j in 0..self.c.cols() {
            for i in self.c.stored_rows(j) {
                c.set(i, j, scaled(T::from_real(factor(i, j)), c.stored(i, j)));
            }
        }
    }
}

impl Operation for Rescale {
    fn name(&self) -> &'static str {
        "rescale"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands(self.times.iter_mut().chain(&mut self.over), [&mut self.c], [])
    }

    reference_by_member!(c);
}
