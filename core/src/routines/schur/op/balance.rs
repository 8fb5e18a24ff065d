//! The op that balances a matrix, and finds the eigenvalues that a permutation isolates.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, max_or_nan, power_of_two};
use crate::routines::reduction::op::floor_power_of_two;
use crate::routines::schur::host::times;

/// Finds a permutation `P` and powers of two `D` for which `D⁻¹ Pᵀ A P D` is triangular outside a
/// range of rows, and has rows and columns of like norms within it. This is LAPACK's `gebal`, but that
/// it only scales `A`, and leaves the permuting to the driver.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gebal {
    /// `A`: `n × n`, general, which is scaled in place.
    pub a: Output,
    /// The Euclidean norms of the columns and of the rows of `A`: `n × 1` each, real. They save the first
    /// pass over a matrix that is balanced already.
    pub norms: [Operand; 2],
    /// Whether `P` may differ from the identity.
    pub permutes: bool,
    /// Whether `D` may differ from the identity.
    pub scales: bool,
    /// Receives the row of `A` that each row of `Pᵀ A P` comes from: `n × 1` positions.
    pub order: Output,
    /// Receives the diagonals of `D` and of its inverse: `n × 2`.
    pub scale: Output,
    /// Receives the start and the end of the range: 2 × 1 indices.
    pub active: Output,
}

/// The size of a row or a column.
struct LineSize<R> {
    /// The Euclidean norm within the range, times 2⁻¹² so that it cannot overflow.
    norm: R,
    /// The largest part anywhere in the line.
    largest: R,
}

impl<R: Real> LineSize<R> {
    fn of<T: Field<Real = R>>(line: impl Fn(usize) -> T, is_isolated: &[bool]) -> Self {
        let (mut largest, mut within) = (R::ZERO, R::ZERO);
        for (j, &is_isolated) in is_isolated.iter().enumerate() {
            let part = crate::base::largest_part(line(j));
            largest = max_or_nan(largest, part);
            within = if is_isolated { within } else { max_or_nan(within, part) };
        }
        let power = floor_power_of_two(within);
        let inverse = power.recip();
        let active = (0..is_isolated.len()).filter(|&j| !is_isolated[j]);
        let squares = active.map(|j| times(inverse, line(j))).map(|x| (x.conjugate() * x).real());
        let norm = squares.fold(R::ZERO, |sum, x| sum + x).sqrt() * power_of_two(-12, -12);
        Self { norm: norm * power, largest }
    }
}

/// The power of two by which a column is best multiplied, and its row divided, given the `scale` that
/// they have had so far. It takes neither them nor that scale near an end of the range.
fn balancing_factor<R: Real>(column: &LineSize<R>, row: &LineSize<R>, scale: R) -> R {
    let (two, large) = (R::ONE + R::ONE, power_of_two::<R>(100, 960));
    if column.norm.min(row.norm) == R::ZERO || !(column.largest + row.largest).is_finite() {
        return R::ONE;
    }
    let grows = column.norm < row.norm;
    let (small, big, scale) =
        if grows { (column, row, scale) } else { (row, column, scale.recip()) };
    let mut factor = R::ONE;
    while small.norm * factor * two < big.norm / factor
        && factor * small.largest.max(scale).max(R::ONE) < large
        && big.norm / factor * large > power_of_two(-12, -12)
    {
        factor *= two;
    }
    let before = (small.norm + big.norm) * R::from_c64(0.95.into());
    match (small.norm * factor + big.norm / factor < before, grows) {
        (true, true) => factor,
        (true, false) => factor.recip(),
        (false, _) => R::ONE,
    }
}

impl Gebal {
    /// The most passes over the rows and columns. Any scaling so far is as valid as the last.
    pub const MOST_PASSES: usize = 100;

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([mut a, mut scale], mut to_order, mut active) = unsafe {
            let matrices = [&self.a, &self.scale].map(|x| Host::<T>::new(x, member));
            (
                matrices,
                Host::<u64>::new(&self.order, member),
                Host::<u32>::new(&self.active, member),
            )
        };
        let n = self.a.rows();
        let (mut order, mut is_isolated) = (Reused::from_iter(0..n), Reused::filled(false, n));
        let mut range = 0..n;
        for by_rows in [true, false].into_iter().filter(|_| self.permutes) {
            // The first element that keeps each line from being isolated only ever moves on.
            let mut witnesses = Reused::filled(0, n);
            while range.len() > 1 {
                let is_free = |&place: &usize| {
                    let i = order[place];
                    let element = |j| if by_rows { a.stored(i, j) } else { a.stored(j, i) };
                    let binds = |&j: &usize| j != i && !is_isolated[j] && element(j) != T::ZERO;
                    witnesses[i] = (witnesses[i]..n).find(binds).unwrap_or(n);
                    witnesses[i] == n
                };
                let found = if by_rows {
                    range.clone().rfind(is_free)
                } else {
                    range.clone().find(is_free)
                };
                let Some(place) = found else { break };
                is_isolated[order[place]] = true;
                let end = if by_rows { range.next_back() } else { range.next() };
                order.swap(place, end.expect("the range is not empty"));
            }
        }
        let mut factors = Reused::filled(T::Real::ONE, n);
        // SAFETY: the conditions of `reference` hold.
        let norms = self.norms.each_ref().map(|x| unsafe { Host::<T::Real>::new(x, member) });
        let is_even = |i| {
            let (column, row) = (norms[0].stored(i, 0), norms[1].stored(i, 0));
            column < row + row && row < column + column
        };
        let is_balanced = range.len() == n && (0..n).all(is_even);
        for _ in 0..if self.scales && !is_balanced { Self::MOST_PASSES } else { 0 } {
            let mut has_changed = false;
            for place in range.clone() {
                let i = order[place];
                let column = LineSize::of(|j| a.stored(j, i), &is_isolated);
                let row = LineSize::of(|j| a.stored(i, j), &is_isolated);
                let factor = balancing_factor(&column, &row, factors[place]);
                if factor != T::Real::ONE {
                    (has_changed, factors[place]) = (true, factors[place] * factor);
                    for j in (0..n).filter(|&j| j != i) {
                        a.set(j, i, times(factor, a.stored(j, i)));
                        a.set(i, j, times(factor.recip(), a.stored(i, j)));
                    }
                }
            }
            if !has_changed {
                break;
            }
        }
        to_order.set_column(0, |i| order[i] as u64);
        scale.set_column(0, |i| T::from_real(factors[i]));
        scale.set_column(1, |i| T::from_real(factors[i].recip()));
        active.set_column(0, |end| [range.start, range.end][end] as u32);
    }
}

impl Operation for Gebal {
    fn name(&self) -> &'static str {
        "gebal"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands(
            &mut self.norms,
            [&mut self.a, &mut self.order, &mut self.scale, &mut self.active],
            [],
        )
    }

    reference_by_member!(a);
}
