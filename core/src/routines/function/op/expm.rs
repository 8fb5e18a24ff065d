//! The ops of the exponential: the whole of a small one, and the steps of a large one.

use std::ops::Range;

use super::elementary::times_power_of_two;
use super::taylor::{Choice, by_formula, prescaling};
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, largest_part, max_or_nan};

/// Computes `X = exp(A)` by scaling and squaring, with a Taylor polynomial of degree 8, 12 or 18.
/// A member that holds NaN or an infinity gets NaN throughout.
///
/// Tuning tables call the op `expm_fused`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Expm {
    /// `A`: `n × n`, general.
    pub a: Operand,
    /// Receives `X`: `n × n`, general.
    pub x: Output,
}

impl Expm {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (a, mut out) =
            unsafe { (Host::<T>::new(&self.a, member), Host::<T>::new(&self.x, member)) };
        let n = self.a.rows();
        let places = || (0..n).flat_map(|j| (0..n).map(move |i| (i, j)));
        let mut sizes = [0.0; 3];
        for (i, j) in places() {
            let size = largest_part(a.get(i, j)).into();
            for (largest, _) in sizes.iter_mut().zip([true, i > j, i < j]).filter(|of| of.1) {
                *largest = max_or_nan(*largest, size);
            }
        }
        let early_halvings = prescaling(T::PRECISION, sizes[0], n);
        let mut work: [_; 5] = std::array::from_fn(|_| vec![T::ZERO; n * n]);
        for (i, j) in places() {
            work[0][i + j * n] = times_power_of_two(a.get(i, j), -early_halvings);
        }

        let (mut norms, mut choice, mut power) = ([0.0; 4], Choice::default(), 0);
        while power < choice.scheme + 2 {
            let (known, rest) = work.split_at_mut(power);
            if let Some(last) = known.last() {
                add_product(n, last, if power == 3 { last } else { &known[0] }, &mut rest[0]);
            }
            let sums = rest[0].chunks(n).map(|x| x.iter().map(|x| x.modulus().into()).sum::<f64>());
            norms[power] = sums.fold(0.0, max_or_nan);
            (choice, power) = (Choice::new(T::PRECISION, norms), power + 1);
        }
        for (i, j) in places() {
            let sums = choice.combine(i == j, |power| work[power][i + j * n]);
            work.iter_mut().zip(sums).for_each(|(matrix, sum)| matrix[i + j * n] = sum);
        }
        // X = S + (U + Y) Y, where Y = P Q + R
        let [mut spare, q, mut y, mut u, mut x] = work;
        add_product(n, &spare, &q, &mut y);
        u.iter_mut().zip(&y).for_each(|(u, &y)| *u += y);
        add_product(n, &u, &y, &mut x);
        for halvings in (0..=early_halvings + choice.halvings).rev() {
            for (i, j) in places() {
                let known = by_formula(|i, j| a.get(i, j), [i, j], halvings, sizes);
                x[i + j * n] = known.unwrap_or(x[i + j * n]);
            }
            if halvings > 0 {
                spare.fill(T::ZERO);
                add_product(n, &x, &x, &mut spare);
                std::mem::swap(&mut x, &mut spare);
            }
        }
        places().for_each(|(i, j)| out.set(i, j, x[i + j * n]));
    }
}

/// `C += L R`, for matrices of order `n` that are stored by columns.
fn add_product<T: Field>(n: usize, l: &[T], r: &[T], c: &mut [T]) {
    for (of_c, of_r) in c.chunks_mut(n).zip(r.chunks(n)) {
        for (of_l, &factor) in l.chunks(n).zip(of_r) {
            of_c.iter_mut().zip(of_l).for_each(|(c, &l)| *c += l * factor);
        }
    }
}

impl Operation for Expm {
    fn name(&self) -> &'static str {
        "expm_fused"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    fn shape(&self) -> Shape {
        self.x.shape(self.x.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.a], [&mut self.x], [])
    }

    reference_by_member!(x);
}

/// What an [`ExpmStep`] does. `W₀` to `W₄` are the five matrices of its `work`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpmStage {
    /// `W₀ = A`, halved until its sixth power cannot overflow.
    Prescale,
    /// Writes which powers are needed, and the number of squarings, from the sizes and the norms.
    Choose,
    /// Replaces the first, second, third and sixth powers in `W₀` to `W₃` with the combinations
    /// `P`, `Q`, `R` and `U`, and writes `S` to `W₄`. The polynomial is `S + (U + Y) Y`, where
    /// `Y = P Q + R`.
    Combine,
    /// `W₀ = W₄`, which has been squared so many times, unless the member needs fewer squarings.
    /// Formulas replace the elements near the diagonal of a triangular matrix.
    Keep(usize),
}

/// A step of [`Expm`] that lies between its products, for a matrix that is too large for that op.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExpmStep {
    /// What the step does.
    pub stage: ExpmStage,
    /// `A`: `n × n`, general.
    pub a: Operand,
    /// Five matrices side by side: `n × 5 n`, general and stored by columns.
    pub work: Output,
    /// A contiguous column of reals, whose rows the associated constants name.
    pub measures: Output,
}

impl ExpmStep {
    /// The largest parts of `A`, of what lies below its diagonal, and of what lies above.
    pub const SIZES: Range<usize> = 0..3;
    /// The 1-norms of the four powers of the prescaled `A`, or 0 for one that has not been made.
    pub const NORMS: Range<usize> = 3..7;
    /// 1 if the third power is needed, and else 0.
    pub const NEEDS_CUBE: usize = 7;
    /// 1 if the sixth power is needed, and else 0.
    pub const NEEDS_SIXTH: usize = 8;
    /// The number of squarings, which is the last row.
    pub const SQUARINGS: usize = 9;

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([a, mut work], mut measures) = unsafe {
            (
                [&self.a, &*self.work].map(|operand| Host::<T>::new(operand, member)),
                Host::<T::Real>::new(&self.measures, member),
            )
        };
        let n = self.a.rows();
        let known: [f64; Self::SQUARINGS + 1] =
            std::array::from_fn(|row| measures.stored(row, 0).into());
        let sizes = std::array::from_fn(|index| known[Self::SIZES][index]);
        let early_halvings = prescaling(T::PRECISION, sizes[0], n);
        let squarings = known[Self::SQUARINGS] as i32;
        let places = (0..n).flat_map(|j| (0..n).map(move |i| (i, j)));
        match self.stage {
            ExpmStage::Prescale => places.for_each(|(i, j)| {
                work.set(i, j, times_power_of_two(a.get(i, j), -early_halvings))
            }),
            ExpmStage::Choose => {
                let norms = std::array::from_fn(|index| known[Self::NORMS][index]);
                let Choice { scheme, halvings } = Choice::new(T::PRECISION, norms);
                let mut set = |row, x: f64| measures.set(row, 0, T::Real::from_c64(x.into()));
                set(Self::NEEDS_CUBE, (scheme > 0).into());
                set(Self::NEEDS_SIXTH, (scheme > 1).into());
                set(Self::SQUARINGS, (early_halvings + halvings).into());
            }
            ExpmStage::Combine => {
                let scheme = (known[Self::NEEDS_CUBE] + known[Self::NEEDS_SIXTH]) as usize;
                let choice = Choice { scheme, halvings: squarings - early_halvings };
                places.for_each(|(i, j)| {
                    let sums = choice.combine(i == j, |power| work.stored(i, power * n + j));
                    (0..5).for_each(|index| work.set(i, index * n + j, sums[index]));
                });
            }
            ExpmStage::Keep(squared) if squared as i32 > squarings => {}
            ExpmStage::Keep(squared) => places.for_each(|(i, j)| {
                let known =
                    by_formula(|i, j| a.get(i, j), [i, j], squarings - squared as i32, sizes);
                work.set(i, j, known.unwrap_or(work.stored(i, 4 * n + j)));
            }),
        }
    }
}

impl Operation for ExpmStep {
    fn name(&self) -> &'static str {
        "expm_step"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.a], [&mut self.work, &mut self.measures], [])
    }

    reference_by_member!(a);
}
