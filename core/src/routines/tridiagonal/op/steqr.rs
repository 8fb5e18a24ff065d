//! The values and vectors of two diagonals, by the implicit QR algorithm.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, max_or_nan, power_of_two};
use crate::routines::factorization::op::{NOT_CONVERGED, NOT_FINITE};
use crate::routines::reduction::op::power_under;

/// `s T = V Λ Vᵀ` for a symmetric tridiagonal `T`, with ascending values, or `s B = U Σ Vᵀ` for an
/// upper bidiagonal `B`, with descending ones. An element is dropped only when it is negligible
/// beside its neighbours, so the small values of a graded matrix keep their digits.
///
/// If `s` or the matrix is not finite the status becomes [`NOT_FINITE`], and if the sweeps do not
/// suffice [`NOT_CONVERGED`]. The values are then NaN. In tuning tables it is `steqr` or `bdsqr`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Steqr {
    /// `n × 2`, real: the diagonal, and the one beside it.
    pub diagonals: Operand,
    /// `s`, 1 × 1 and real.
    pub scale: Operand,
    /// Whether the matrix is bidiagonal.
    pub singular: bool,
    /// The position of the first value that is wanted, which is 0 if they are singular.
    pub first: usize,
    /// The most sweeps, for each row of the matrix.
    pub sweeps: usize,
    /// A real column.
    pub values: Output,
    /// `V` and `U`, with a column for each value. Any rows and columns beyond `n` get those of the
    /// identity.
    pub vectors: [Option<Output>; 2],
    /// 1 × 1 indices.
    pub status: Output,
}

/// The size to which the largest element is scaled, which leaves the most range under it while
/// squares stay finite.
fn lift<R: Real>() -> R {
    power_of_two(32, 400)
}

/// What counts as zero.
#[derive(Clone, Copy)]
struct Tolerance<R> {
    /// Beside the diagonal, this share of the largest element, and with some slack of an element's
    /// neighbours.
    relative: R,
    /// Anywhere.
    floor: R,
}

impl<R: Real> Tolerance<R> {
    /// The sweeps for each value after which the tolerance is eased, and twice as many after which
    /// it is absolute.
    const USUAL: usize = 5;
    /// Beside small neighbours this many times more is dropped, so that a matrix which is not
    /// graded takes no more sweeps than if the largest element were the measure.
    const SLACK: f64 = 16.0;

    /// It grows with the sweeps made for each value, since a sweep need not shrink what is as small
    /// as the error of its shift.
    fn after(sweeps: usize, singular: bool) -> Self {
        let roundings = if sweeps >= Self::USUAL {
            32.0
        } else if singular {
            4.0
        } else {
            1.0
        };
        let relative = R::epsilon() * R::from_c64((roundings / 2.0).into());
        let floor =
            if sweeps < 2 * Self::USUAL { power_of_two(-48, -470) } else { relative * lift() };
        Self { relative, floor }
    }

    /// Whether an element counts, between two of the diagonal.
    fn counts(self, [above, beside, below]: [R; 3]) -> bool {
        let Self { relative, floor } = self;
        let slack = relative * R::from_c64(Self::SLACK.into());
        beside.abs() > relative * lift()
            || beside.abs() > floor && beside * beside > (slack * above * slack * below).abs()
    }
}

/// Two diagonals whose largest element is about the [`lift`], and those of `V` and `U` so far that
/// are wanted.
struct Iteration<R: Real> {
    d: Reused<R>,
    e: Reused<R>,
    vectors: [Reused<R>; 2],
}

impl<R: Real> Iteration<R> {
    /// Turns columns `i` and `i + 1` of a side by the rotation that takes `(f, g)` to `(r, 0)`. It
    /// gives `[c, s, r]`.
    fn turn(&mut self, side: usize, i: usize, [f, g]: [R; 2]) -> [R; 3] {
        // What is dropped is far below the rounding errors.
        let (squares, n) = (f * f + g * g, self.d.len());
        let (is_tiny, r) = (squares * R::epsilon() < R::min_positive_value(), squares.sqrt());
        let [c, s, r] = if is_tiny { [R::ONE, R::ZERO, f] } else { [f / r, g / r, r] };
        let Some(pair) = self.vectors[side].get_mut(i * n..(i + 2) * n) else { return [c, s, r] };
        let (before, after) = pair.split_at_mut(n);
        for (x, y) in before.iter_mut().zip(after) {
            (*x, *y) = (c * *x + s * *y, c * *y - s * *x);
        }
        [c, s, r]
    }

    /// With Wilkinson's shift.
    fn sweep_symmetric(&mut self, low: usize, high: usize) {
        let (gap, beside) =
            ((self.d[high - 1] - self.d[high]) / (R::ONE + R::ONE), self.e[high - 1]);
        let shift = self.d[high] - beside * beside / (gap + gap.hypot(beside).copysign(gap));
        let (mut g, mut p, mut c, mut s) = (self.d[low] - shift, R::ZERO, R::ONE, R::ONE);
        for i in low..high {
            let (b, rest) = (c * self.e[i], self.d[i] - p);
            let rotation = self.turn(0, i, [g, s * self.e[i]]);
            [c, s, _] = rotation;
            if i > low {
                self.e[i - 1] = rotation[2];
            }
            let r = (self.d[i + 1] - rest) * s + (b + b) * c;
            (p, g) = (s * r, c * r - b);
            self.d[i] = rest + p;
        }
        (self.d[high], self.e[high - 1]) = (self.d[high] - p, g);
    }

    /// Golub and Kahan's, shifted by the smaller value of the last block of order 2.
    fn sweep_singular(&mut self, low: usize, high: usize) {
        let (p, q, beside) = (self.d[high - 1].abs(), self.d[high].abs(), self.e[high - 1]);
        let shift = (p + p) * q / ((p + q).hypot(beside) + (p - q).hypot(beside));
        let (mut d, mut e) = (self.d[low], self.e[low]);
        let mut pair = [(d.abs() - shift) * (d.abs() + shift) / d, e];
        for i in low..high {
            let [c, s, r] = self.turn(0, i, pair);
            if i > low {
                self.e[i - 1] = r;
            }
            let (above, under) = (c * e - s * d, c * self.d[i + 1]);
            let [c, s, r] = self.turn(1, i, [c * d + s * e, s * self.d[i + 1]]);
            self.d[i] = r;
            pair = [c * above + s * under, s * self.e[i + 1]];
            (d, e) = (c * under - s * above, c * self.e[i + 1]);
        }
        (self.d[high], self.e[high - 1]) = (d, pair[0]);
    }

    /// Demmel and Kahan's, with no shift, which keeps the digits of small values and sends a zero
    /// on the diagonal to the end.
    fn sweep_unshifted(&mut self, low: usize, high: usize, floor: R) {
        self.d[low..=high].iter_mut().filter(|d| d.abs() <= floor).for_each(|d| *d = R::ZERO);
        let [mut right, mut left] = [[R::ONE, R::ZERO, R::ZERO]; 2];
        for i in low..high {
            right = self.turn(0, i, [self.d[i] * right[0], self.e[i]]);
            if i > low {
                self.e[i - 1] = left[1] * right[2];
            }
            left = self.turn(1, i, [left[0] * right[2], self.d[i + 1] * right[1]]);
            self.d[i] = left[2];
        }
        let last = self.d[high] * right[0];
        (self.d[high], self.e[high - 1]) = (last * left[0], last * left[1]);
    }

    /// Whether it converges within so many sweeps for each value.
    fn run(&mut self, singular: bool, sweeps: usize) -> bool {
        let (n, mut high) = (self.d.len(), self.d.len() - 1);
        for sweep in 0..sweeps.saturating_mul(n) {
            let tolerance = Tolerance::after(sweep / n, singular);
            let counts = |&i: &usize| tolerance.counts([self.d[i], self.e[i], self.d[i + 1]]);
            let Some(last) = (0..high).rfind(counts) else { return true };
            let split = (0..last).rfind(|i| !counts(i));
            split.inspect(|&i| self.e[i] = R::ZERO);
            let low = split.map_or(0, |i| i + 1);
            high = last + 1;
            if !singular {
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
        let power = power_under(sizes.fold(zero, max_or_nan));
        let unit = |i: usize, j: usize| if i == j { one } else { zero };
        let [d, e] =
            [0, 1].map(|k| Reused::from_iter((0..n).map(|i| element(i, k) / power * lift())));
        let identity = |side: Option<&Operand>| {
            let mut all = Reused::filled(zero, side.as_ref().map_or(0, |_| n * n));
            all.iter_mut().step_by(n + 1).for_each(|x| *x = one);
            all
        };
        let mut own = Iteration {
            d,
            e,
            vectors: self.vectors.each_ref().map(|vectors| identity(vectors.as_deref())),
        };
        let is_finite = power.is_finite() && scale.get(0, 0).is_finite();
        if !(is_finite && own.run(self.singular, self.sweeps)) {
            self.values.stored().for_each(|(i, _)| values.set(i, 0, T::Real::nan()));
            return status.set(0, 0, if is_finite { NOT_CONVERGED } else { NOT_FINITE });
        }
        let key =
            |j: usize| -> f64 { if self.singular { -own.d[j].abs() } else { own.d[j] }.into() };
        let mut order = Reused::from_iter(0..n);
        order.sort_unstable_by(|&x, &y| key(x).total_cmp(&key(y)).then(x.cmp(&y)));
        for (i, &j) in order[self.first..].iter().take(self.values.rows()).enumerate() {
            let value = if self.singular { own.d[j].abs() } else { own.d[j] };
            values.set(i, 0, value / lift() * power * scale.get(0, 0));
        }
        for (side, pair) in vectors.into_iter().enumerate() {
            let Some((operand, mut to)) = pair else { continue };
            for (i, j) in operand.stored() {
                let x = match order.get(self.first + j).filter(|_| i < n) {
                    Some(&col) if side == 1 && own.d[col] < zero => -own.vectors[side][col * n + i],
                    Some(&col) => own.vectors[side][col * n + i],
                    None => unit(i, j),
                };
                to.set(i, j, T::from_real(x));
            }
        }
    }
}

impl Operation for Steqr {
    fn name(&self) -> &'static str {
        if self.singular { "bdsqr" } else { "steqr" }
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
