//! The small steps around an eigensolver.

use std::iter::successors;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Precision, Real};
use crate::routines::factorization::op::NOT_FINITE;
use crate::routines::reduction::op::{falling_order, power_under};

/// What a [`ScaleAndSelect`] makes of its values.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ScaleAndSelectStep {
    /// From the size of a matrix, `out` gets the power of two that takes it to between this power
    /// of two and the next, as far as normal numbers go, and then its inverse. For a size of zero
    /// they are 1 and 0. For one that is not finite they are 0 and NaN, and an `index` of 0 becomes
    /// [`NOT_FINITE`].
    Normalize(f64),
    /// `index` counts the ascending values that are above the first bound and not above the second.
    /// `out` gets positions from the first of those on, which stop at the last value.
    Select([f64; 2]),
    /// `index` counts the descending values that are normal, and above this share of the first.
    /// `out` gets their inverses, and zeros for the other numbers.
    Invert(f64),
    /// From the diagonal of a finite Hermitian matrix beside the largest part of each row, `out`
    /// gets as positions the row that is to come to each place, so that a graded matrix falls. For
    /// another matrix both columns have the largest parts. `index` is not used.
    Order,
    /// `out` has such positions, and `index` gets the `n × 1` interchanges that bring the rows
    /// there.
    Interchange,
}

/// A step on a column of real numbers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScaleAndSelect {
    /// Which.
    pub step: ScaleAndSelectStep,
    /// `n × 1` with `n > 0`, or `n × 2` for an order.
    pub values: Operand,
    /// A column.
    pub out: Output,
    /// Indices: 1 × 1, but for interchanges.
    pub index: Output,
}

impl ScaleAndSelect {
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
                for (place, &row) in falling_order(&rows).iter().enumerate() {
                    positions().set(place, 0, row.into());
                }
            }
            ScaleAndSelectStep::Interchange => {
                let positions = positions();
                for place in 0..n {
                    // An earlier interchange has sent the row at its place to where its own row
                    // was.
                    let source = |&row: &usize| Some(positions.stored(row, 0) as usize);
                    let mut moves = successors(source(&place), source).take(place + 1);
                    index.set(place, 0, moves.find(|&row| row >= place).unwrap_or(place) as u32);
                }
            }
        }
    }
}

fn normalizer<R: Real>(size: R, target: R) -> [R; 2] {
    if !size.is_finite() {
        return [R::ZERO, R::nan()];
    } else if size == R::ZERO {
        return [R::ONE, R::ZERO];
    }
    let power = (power_under(size) / target).max(R::min_positive_value());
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
