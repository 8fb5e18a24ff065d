//! The op for the small steps around an eigensolver or an SVD: scaling, sorting and selecting.

use std::iter::successors;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Precision, Real};
use crate::routines::factorization::op::NOT_FINITE;
use crate::routines::reduction::op::{floor_power_of_two, graded_order};

/// Which step a [`ScaleAndSelect`] makes, and what its operands are in that step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ScaleAndSelectStep {
    /// Finds the scaling of a matrix, whose largest part is the one number in `values`.
    ///
    /// The 2 × 1 `out` receives a power of two and its inverse. That power takes the size to
    /// between the given target, a power of two, and twice the target, as far as normal numbers
    /// allow. For a size of zero `out` receives 1 and 0. For a size that is not finite it receives
    /// 0 and NaN, and `index` is a status, in which 0 becomes [`NOT_FINITE`].
    Normalize(f64),
    /// Finds the ascending `values` that lie in the interval `(low, high]`.
    ///
    /// `index` receives their number. `out` receives consecutive positions from that of the first
    /// such value on, but none beyond that of the last of all values.
    Select([f64; 2]),
    /// Inverts the descending singular `values` for a pseudo-inverse.
    ///
    /// The values that are normal numbers, and above the given share of the first, are kept.
    /// `index` receives their number. `out` receives their inverses, and zeros for the other
    /// numbers.
    Invert(f64),
    /// Finds the order that sorts the rows of a finite graded matrix from the largest to the
    /// smallest.
    ///
    /// The second column of `values` has the largest part in each row. The first has the diagonal
    /// if the matrix is Hermitian, and else repeats the second. `out` receives, as positions, the
    /// row that is to come to each place. `index` is not used.
    Order,
    /// Turns the order that [`Order`](Self::Order) left in `out` into row interchanges, which the
    /// `n × 1` `index` receives for a [`SwapRows`](crate::op::SwapRows).
    Interchange,
}

/// Makes one of the small steps around an eigensolver or an SVD on the device, so that the driver
/// need not wait for a number.
///
/// LAPACK has no counterpart. Its drivers make such steps in scalar code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScaleAndSelect {
    /// Which step to make.
    pub step: ScaleAndSelectStep,
    /// The real input: `n × 1` with `n > 0`, or `n × 2` for the steps that sort.
    pub values: Operand,
    /// A column of real numbers or of positions, as the step says.
    pub out: Output,
    /// The output of indices: 1 × 1, or `n × 1` for the steps that sort.
    pub index: Output,
}

impl ScaleAndSelect {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<R: Real>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold, and the step says what `out` holds.
        let (values, mut index, reals, positions) = unsafe {
            let (reals, positions) =
                (|| Host::<R>::new(&self.out, member), || Host::<u64>::new(&self.out, member));
            let values = Host::<R>::new(&self.values, member);
            (values, Host::<u32>::new(&self.index, member), reals, positions)
        };
        let (given, n) = (values, self.values.rows());
        let values = Reused::from_iter((0..n).map(|i| given.get(i, 0)));
        match self.step {
            ScaleAndSelectStep::Normalize(target) => {
                let (size, mut out) = (values[0], reals());
                let [factor, inverse] = normalizer(size, R::from_c64(target.into()));
                out.set(0, 0, factor);
                out.set(1, 0, inverse);
                if !size.is_finite() && index.stored(0, 0) == 0 {
                    index.set(0, 0, NOT_FINITE);
                }
            }
            ScaleAndSelectStep::Select(bounds) => {
                let [first, end] =
                    bounds.map(|bound| values.partition_point(|&x| x.into() <= bound));
                index.set(0, 0, (end - first) as u32);
                for i in 0..self.out.rows() {
                    positions().set(i, 0, (first + i).min(values.len() - 1) as u64);
                }
            }
            ScaleAndSelectStep::Invert(share) => {
                let least = (R::from_c64(share.into()) * values[0]).max(R::min_positive_value());
                index.set(0, 0, values.partition_point(|&x| x > least) as u32);
                for (i, &x) in values.iter().enumerate() {
                    reals().set(i, 0, if x <= least { R::ZERO } else { x.recip() });
                }
            }
            ScaleAndSelectStep::Order => {
                let rows = Reused::from_iter((0..n).map(|i| [values[i], given.get(i, 1)]));
                for (place, &row) in graded_order(&rows).iter().enumerate() {
                    positions().set(place, 0, row.into());
                }
            }
            ScaleAndSelectStep::Interchange => {
                let positions = positions();
                for place in 0..n {
                    // An earlier interchange may have moved the wanted row. Each such move sent it
                    // to where that step's row came from.
                    let source = |&row: &usize| Some(positions.stored(row, 0) as usize);
                    let mut moves = successors(source(&place), source).take(place + 1);
                    index.set(place, 0, moves.find(|&row| row >= place).unwrap_or(place) as u32);
                }
            }
        }
    }
}

/// The factor of [`ScaleAndSelectStep::Normalize`], and its inverse.
fn normalizer<R: Real>(size: R, target: R) -> [R; 2] {
    if !size.is_finite() {
        return [R::ZERO, R::nan()];
    } else if size == R::ZERO {
        return [R::ONE, R::ZERO];
    }
    let power = (floor_power_of_two(size) / target).max(R::min_positive_value());
    [power.recip(), power]
}

impl Operation for ScaleAndSelect {
    fn name(&self) -> &'static str {
        "scale_and_select"
    }

    fn precision(&self) -> Precision {
        self.values.precision()
    }

    fn shape(&self) -> Shape {
        self.out.shape(self.values.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.values], [&mut self.out, &mut self.index], [])
    }

    reference_by_member!(values in reals);
}
