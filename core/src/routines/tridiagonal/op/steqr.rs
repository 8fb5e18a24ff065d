//! The fused op for the values and vectors of a small tridiagonal or bidiagonal matrix, by the
//! implicit QR algorithm.

use num_traits::Float;

use crate::backend::sorted_indices;
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, max_or_nan, power_of_two};
use crate::routines::factorization::op::{NOT_CONVERGED, NOT_FINITE};
use crate::routines::reduction::op::floor_power_of_two;

/// Decomposes a small tridiagonal or bidiagonal matrix by the implicit QR algorithm, as LAPACK's
/// `steqr` or `bdsqr` does. Tuning tables call it by those two names.
///
/// For a symmetric tridiagonal `T` it finds `s T = V Λ Vᵀ`, with ascending values. For an upper
/// bidiagonal `B` it finds `s B = U Σ Vᵀ`, with descending values. An off-diagonal element is
/// dropped only when it is negligible against its neighbours, so the small values of a graded
/// matrix keep their digits.
///
/// If `s` or the matrix is not finite, the status becomes [`NOT_FINITE`], and if the sweeps do not
/// suffice, [`NOT_CONVERGED`]. The values are then NaN.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "bdsqr")]
pub struct Steqr {
    /// The matrix: `n × 2`, real. The columns are the diagonal and the off-diagonal, whose last
    /// entry is not read.
    pub diagonals: Operand,
    /// `s`, the factor of the values: 1 × 1, real.
    pub scale: Operand,
    /// Whether the matrix is bidiagonal, so that its singular values are wanted.
    pub is_bidiagonal: bool,
    /// The index of the first value that is wanted, which is 0 for singular values.
    pub first: usize,
    /// The bound on the iteration: it gives up after `n` times this many QR sweeps.
    pub sweeps: usize,
    /// Receives the values from `first` on: a real column with a row for each.
    pub values: Output,
    /// Receive `V` and `U`, if they are wanted, with a column for each value. Any rows and columns
    /// beyond `n` receive those of the identity.
    pub vectors: [Option<Output>; 2],
    /// The status, which is written only on failure: 1 × 1 indices.
    pub status: Output,
}

/// The size to which the largest element is scaled, which leaves the most range under it while
/// squares stay finite.
fn working_size<R: Real>() -> R {
    power_of_two(32, 400)
}

/// The levels up to which an element counts as zero.
#[derive(Clone, Copy)]
struct Tolerance<R> {
    /// The share of the largest element up to which an off-diagonal element may be dropped. Times
    /// [`SLACK`](Self::SLACK), it is also the share of that element's neighbours.
    relative: R,
    /// The size up to which any element counts as zero.
    floor: R,
}

impl<R: Real> Tolerance<R> {
    /// The sweeps for each value after which the tolerance is eased. After twice as many it is
    /// absolute.
    const STRICT_SWEEPS: usize = 5;
    /// How many times looser the test against an element's neighbours is, so that a matrix which is
    /// not graded takes no more sweeps than if the largest element were the only measure.
    const SLACK: f64 = 16.0;

    /// The tolerance after so many sweeps for each value. It grows with them, since a sweep need
    /// not shrink what is as small as the error of its shift.
    fn after(sweeps: usize, is_bidiagonal: bool) -> Self {
        let roundings = if sweeps >= Self::STRICT_SWEEPS {
            32.0
        } else if is_bidiagonal {
            4.0
        } else {
            1.0
        };
        let relative = R::epsilon() * R::from_c64((roundings / 2.0).into());
        let floor = if sweeps < 2 * Self::STRICT_SWEEPS {
            power_of_two(-48, -470)
        } else {
            relative * working_size()
        };
        Self { relative, floor }
    }

    /// Whether an off-diagonal element is too large to drop, given the diagonal elements `above`
    /// and `below` it.
    fn is_significant(self, [above, off_diagonal, below]: [R; 3]) -> bool {
        let Self { relative, floor } = self;
        let slack = relative * R::from_c64(Self::SLACK.into());
        off_diagonal.abs() > relative * working_size()
            || off_diagonal.abs() > floor
                && off_diagonal * off_diagonal > (slack * above * slack * below).abs()
    }
}

/// The indices of the two sides among the vectors. A tridiagonal matrix has only the right one.
const RIGHT: usize = 0;
const LEFT: usize = 1;
/// The Givens rotation `[c s; −s c]`, with the `r` that it makes of its vector.
#[derive(Clone, Copy)]
struct Givens<R> {
    c: R,
    s: R,
    r: R,
}
/// The QR iteration on one matrix, whose largest element is about the [`working_size`].
struct Iteration<R: Real> {
    /// The diagonal.
    d: Reused<R>,
    /// The off-diagonal.
    e: Reused<R>,
    /// `V` and `U` so far, by columns. One that is not wanted is empty.
    vectors: [Reused<R>; 2],
}

impl<R: Real> Iteration<R> {
    /// Finds the rotation that takes `(f, g)` to `(r, 0)`, and applies it to columns `i` and
    /// `i + 1` of the vectors of a `side`.
    fn rotate(&mut self, side: usize, i: usize, [f, g]: [R; 2]) -> Givens<R> {
        // A tiny vector is not rotated, which drops its `g`. That is far below the rounding errors.
        let (squares, n) = (f * f + g * g, self.d.len());
        let (is_tiny, r) = (squares * R::epsilon() < R::min_positive_value(), squares.sqrt());
        let (c, s, r) = if is_tiny { (R::ONE, R::ZERO, f) } else { (f / r, g / r, r) };
        let Some(pair) = self.vectors[side].get_mut(i * n..(i + 2) * n) else {
            return Givens { c, s, r };
        };
        let (before, after) = pair.split_at_mut(n);
        for (x, y) in before.iter_mut().zip(after) {
            (*x, *y) = (c * *x + s * *y, c * *y - s * *x);
        }
        Givens { c, s, r }
    }

    /// Makes a QR sweep with Wilkinson's shift on rows `low..=high` of a tridiagonal matrix.
    fn sweep_symmetric(&mut self, low: usize, high: usize) {
        let (gap, off_diagonal) =
            ((self.d[high - 1] - self.d[high]) / (R::ONE + R::ONE), self.e[high - 1]);
        let shift = self.d[high]
            - off_diagonal * off_diagonal / (gap + gap.hypot(off_diagonal).copysign(gap));
        let (mut g, mut p, mut c, mut s) = (self.d[low] - shift, R::ZERO, R::ONE, R::ONE);
        for i in low..high {
            let (b, rest) = (c * self.e[i], self.d[i] - p);
            let rotation = self.rotate(RIGHT, i, [g, s * self.e[i]]);
            (c, s) = (rotation.c, rotation.s);
            if i > low {
                self.e[i - 1] = rotation.r;
            }
            let r = (self.d[i + 1] - rest) * s + (b + b) * c;
            (p, g) = (s * r, c * r - b);
            self.d[i] = rest + p;
        }
        (self.d[high], self.e[high - 1]) = (self.d[high] - p, g);
    }

    /// Makes a sweep of Golub and Kahan on rows `low..=high` of a bidiagonal matrix. The shift is
    /// the smaller singular value of the last 2 × 2 block.
    fn sweep_singular(&mut self, low: usize, high: usize) {
        let (p, q, off_diagonal) = (self.d[high - 1].abs(), self.d[high].abs(), self.e[high - 1]);
        let shift = (p + p) * q / ((p + q).hypot(off_diagonal) + (p - q).hypot(off_diagonal));
        let (mut d, mut e) = (self.d[low], self.e[low]);
        let mut pair = [(d.abs() - shift) * (d.abs() + shift) / d, e];
        for i in low..high {
            let Givens { c, s, r } = self.rotate(RIGHT, i, pair);
            if i > low {
                self.e[i - 1] = r;
            }
            let (above, under) = (c * e - s * d, c * self.d[i + 1]);
            let Givens { c, s, r } = self.rotate(LEFT, i, [c * d + s * e, s * self.d[i + 1]]);
            self.d[i] = r;
            pair = [c * above + s * under, s * self.e[i + 1]];
            (d, e) = (c * under - s * above, c * self.e[i + 1]);
        }
        (self.d[high], self.e[high - 1]) = (d, pair[0]);
    }

    /// Makes a zero-shift sweep of Demmel and Kahan on rows `low..=high` of a bidiagonal matrix. It
    /// keeps the digits of small values, and sends a zero on the diagonal to the end.
    fn sweep_unshifted(&mut self, low: usize, high: usize, floor: R) {
        self.d[low..=high].iter_mut().filter(|d| d.abs() <= floor).for_each(|d| *d = R::ZERO);
        let [mut right, mut left] = [Givens { c: R::ONE, s: R::ZERO, r: R::ZERO }; 2];
        for i in low..high {
            right = self.rotate(RIGHT, i, [self.d[i] * right.c, self.e[i]]);
            if i > low {
                self.e[i - 1] = left.s * right.r;
            }
            left = self.rotate(LEFT, i, [left.c * right.r, self.d[i + 1] * right.s]);
            self.d[i] = left.r;
        }
        let last = self.d[high] * right.c;
        (self.d[high], self.e[high - 1]) = (last * left.c, last * left.s);
    }

    /// Iterates until the matrix is diagonal, and says whether that took fewer than `sweeps` for
    /// each value.
    fn run(&mut self, is_bidiagonal: bool, sweeps: usize) -> bool {
        let (n, mut high) = (self.d.len(), self.d.len() - 1);
        for sweep in 0..sweeps.saturating_mul(n) {
            let tolerance = Tolerance::after(sweep / n, is_bidiagonal);
            let is_significant =
                |&i: &usize| tolerance.is_significant([self.d[i], self.e[i], self.d[i + 1]]);
            let Some(last) = (0..high).rfind(is_significant) else { return true };
            let split = (0..last).rfind(|i| !is_significant(i));
            split.inspect(|&i| self.e[i] = R::ZERO);
            let low = split.map_or(0, |i| i + 1);
            high = last + 1;
            if !is_bidiagonal {
                self.sweep_symmetric(low, high);
                continue;
            }
            let sizes = self.d[low..=high].iter().map(|d| d.abs());
            let (least, most) =
                sizes.fold((R::infinity(), R::ZERO), |(x, y), d| (x.min(d), y.max(d)));
            // A shift that is lost in the square of the largest element would only round the
            // smallest away.
            match least <= tolerance.floor.max(most * power_of_two(-12, -26)) {
                true => self.sweep_unshifted(low, high, tolerance.floor),
                false => self.sweep_singular(low, high),
            }
        }
        false
    }
}

impl Steqr {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([a, scale, mut values], vectors, mut status) = unsafe {
            (
                [&self.diagonals, &self.scale, &self.values]
                    .map(|x| Host::<T::Real>::new(x, member)),
                self.vectors.each_ref().map(|x| x.as_ref().map(|x| (x, Host::<T>::new(x, member)))),
                Host::<u32>::new(&self.status, member),
            )
        };
        let (n, zero, one) = (self.diagonals.rows(), T::Real::ZERO, T::Real::ONE);
        let element = |i: usize, k: usize| if i + k < n { a.get(i, k) } else { zero };
        let sizes = self.diagonals.stored().map(|(i, k)| element(i, k).abs());
        let power = floor_power_of_two(sizes.fold(zero, max_or_nan));
        let unit = |i: usize, j: usize| if i == j { one } else { zero };
        let [d, e] = [0, 1]
            .map(|k| Reused::from_iter((0..n).map(|i| element(i, k) / power * working_size())));
        let identity = |side: Option<&Operand>| {
            let mut all = Reused::filled(zero, side.as_ref().map_or(0, |_| n * n));
            all.iter_mut().step_by(n + 1).for_each(|x| *x = one);
            all
        };
        let mut iteration = Iteration {
            d,
            e,
            vectors: self.vectors.each_ref().map(|vectors| identity(vectors.as_deref())),
        };
        let is_finite = power.is_finite() && scale.get(0, 0).is_finite();
        if !(is_finite && iteration.run(self.is_bidiagonal, self.sweeps)) {
            self.values.stored().for_each(|(i, _)| values.set(i, 0, T::Real::nan()));
            return status.set(0, 0, if is_finite { NOT_CONVERGED } else { NOT_FINITE });
        }
        let key = |j: usize| -> f64 {
            if self.is_bidiagonal { -iteration.d[j].abs() } else { iteration.d[j] }.into()
        };
        let order = sorted_indices(n, &|j| (key(j), j));
        for (i, &j) in order[self.first..].iter().take(self.values.rows()).enumerate() {
            let value = if self.is_bidiagonal { iteration.d[j].abs() } else { iteration.d[j] };
            values.set(i, 0, value / working_size() * power * scale.get(0, 0));
        }
        for (side, pair) in vectors.into_iter().enumerate() {
            let Some((operand, mut to)) = pair else { continue };
            for (i, j) in operand.stored() {
                let x = match order.get(self.first + j).filter(|_| i < n) {
                    Some(&col) if side == LEFT && iteration.d[col] < zero => {
                        -iteration.vectors[side][col * n + i]
                    }
                    Some(&col) => iteration.vectors[side][col * n + i],
                    None => unit(i, j),
                };
                to.set(i, j, T::from_real(x));
            }
        }
    }
}

impl Operation for Steqr {
    fn name(&self) -> &'static str {
        if self.is_bidiagonal { "bdsqr" } else { "steqr" }
    }

    fn precision(&self) -> Precision {
        self.vectors.iter().flatten().next().unwrap_or(&self.values).precision()
    }

    fn shape(&self) -> Shape {
        let n = self.diagonals.rows();
        Shape::new(n, n, n, self.values.count())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let outputs = [&mut self.values, &mut self.status].into_iter();
        let inputs = [&mut self.diagonals, &mut self.scale];
        list_operands(inputs, outputs.chain(self.vectors.iter_mut().flatten()), [])
    }

    reference_by_member!(values);
}
