//! The fused op for the values and vectors of a small tridiagonal or bidiagonal matrix, by the
//! QR algorithm.

use std::ops::Range;

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{Access, Host, Operand, Operation, Output, Reused, list_operands};
use crate::base::{Field, Precision, Real, Scalar, max_or_nan, power_of_two};
use crate::routines::factorization::op::{NOT_CONVERGED, NOT_FINITE};
use crate::routines::reduction::op::floor_power_of_two;

/// Decomposes a small tridiagonal or bidiagonal matrix by the QR algorithm, as LAPACK's
/// `steqr` or `bdsqr` does. Tuning tables call it by those two names.
///
/// For a symmetric tridiagonal `T` it finds `s T = V Λ Vᵀ`, with ascending values. For an upper
/// bidiagonal `B` it finds `s B = U Σ Vᵀ`, with descending values. An off-diagonal element is
/// dropped only when it is negligible against its neighbours, so the small values of a graded
/// matrix keep their digits.
///
/// If `s` or the matrix is not finite, the status becomes [`NOT_FINITE`], and if the sweeps do not
/// suffice, [`NOT_CONVERGED`]. The values are then NaN, and the vectors are of no use.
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

/// A function that takes two columns `x` and `y`, and `c` and `s`, and replaces the columns with
/// `c x + s y` and `c y − s x`.
pub type RotateColumns<R> = unsafe fn(&mut [R], &mut [R], R, R);

fn rotate_columns<R: Real>(x: &mut [R], y: &mut [R], c: R, s: R) {
    for (x, y) in x.iter_mut().zip(y) {
        (*x, *y) = (c * *x + s * *y, c * *y - s * *x);
    }
}

/// The length of `(x, y)`, where `y` is a significant element. At the [`working_size`] its square
/// neither overflows nor underflows.
fn length<R: Real>(x: R, y: R) -> R {
    (x * x + y * y).sqrt()
}

/// The QR iteration on one matrix, whose largest element is about the [`working_size`].
struct Iteration<'a, R> {
    /// The diagonal.
    d: &'a mut [R],
    /// The off-diagonal.
    e: &'a mut [R],
    /// `V` and `U` so far, by columns. One that is not wanted is empty.
    vectors: [&'a mut [R]; 2],
    /// The leading dimension of the vectors.
    leading: usize,
    /// A rotation that is safe to call on columns of `leading` elements.
    rotate_columns: RotateColumns<R>,
}

impl<R: Real> Iteration<'_, R> {
    /// Applies a rotation to columns `i` and `i + 1` of the vectors of a `side`.
    #[inline(always)]
    fn rotate_vectors(&mut self, side: usize, i: usize, c: R, s: R) {
        if let Some(pair) = self.vectors[side].get_mut(i * self.leading..(i + 2) * self.leading) {
            let (before, after) = pair.split_at_mut(self.leading);
            // SAFETY: both columns have `leading` elements.
            unsafe { (self.rotate_columns)(before, after, c, s) }
        }
    }

    /// Finds the rotation that takes `(f, g)` to `(r, 0)`, and applies it to columns `i` and
    /// `i + 1` of the vectors of a `side`.
    #[inline(always)]
    fn rotate(&mut self, side: usize, i: usize, [f, g]: [R; 2]) -> Givens<R> {
        let squares = f * f + g * g;
        if squares * R::epsilon() < R::min_positive_value() {
            // A tiny vector is not rotated, which drops its `g`. That is far below the rounding
            // errors.
            std::hint::cold_path();
            return Givens { c: R::ONE, s: R::ZERO, r: f };
        }
        let r = squares.sqrt();
        let (c, s) = (f / r, g / r);
        self.rotate_vectors(side, i, c, s);
        Givens { c, s, r }
    }

    /// Makes a QR sweep with Wilkinson's shift on rows `low..=high` of a tridiagonal matrix.
    ///
    /// The shift is explicit, in the recurrences of LAPACK's `sterf`. Chasing a bulge would take
    /// each rotation from a difference that cancels in a steeply graded matrix.
    fn sweep_symmetric(&mut self, low: usize, high: usize) {
        let (gap, off_diagonal) =
            ((self.d[high - 1] - self.d[high]) / (R::ONE + R::ONE), self.e[high - 1]);
        let shift = self.d[high]
            - off_diagonal * off_diagonal / (gap + length(gap, off_diagonal).copysign(gap));
        // `pivot` is the diagonal element of T − σ I after the rotations from the left so far, and
        // `gamma` is that element after those from the right too.
        let mut pivot = self.d[low] - shift;
        let (mut gamma, mut c, mut s) = (pivot, R::ONE, R::ZERO);
        for i in low..high {
            let (e, next) = (self.e[i], self.d[i + 1]);
            let r = length(pivot, e);
            if i > low {
                self.e[i - 1] = s * r;
            }
            (pivot, c, s) = ((pivot * (next - shift) - c * e * e) / r, pivot / r, e / r);
            self.d[i] = gamma + (next - c * pivot);
            gamma = c * pivot;
            self.rotate_vectors(RIGHT, i, c, s);
        }
        (self.d[high], self.e[high - 1]) = (shift + gamma, s * pivot);
    }

    /// Makes a sweep of Golub and Kahan on rows `low..=high` of a bidiagonal matrix. The shift is
    /// the smaller singular value of the last 2 × 2 block.
    fn sweep_singular(&mut self, low: usize, high: usize) {
        let (p, q, off_diagonal) = (self.d[high - 1].abs(), self.d[high].abs(), self.e[high - 1]);
        let shift = (p + p) * q / (length(p + q, off_diagonal) + length(p - q, off_diagonal));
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
        let mut tolerance = Tolerance::after(0, is_bidiagonal);
        for sweep in 0..sweeps.saturating_mul(n) {
            if sweep >= Tolerance::<R>::STRICT_SWEEPS * n {
                tolerance = Tolerance::after(sweep / n, is_bidiagonal);
            }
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
            let (least, most) = sizes.fold((R::infinity(), R::ZERO), |(least, most), d| {
                (if d < least { d } else { least }, if d > most { d } else { most })
            });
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
    /// The real numbers of scratch that [`compute`](Self::compute) needs with these `lanes`.
    pub fn scratch_len(&self, lanes: usize) -> usize {
        let n = self.diagonals.rows();
        (self.vectors.iter().flatten().count() * n.next_multiple_of(lanes) + 2) * n
    }

    /// Computes some members as the reference does, but with a host backend's function for rotating
    /// the vectors. Their columns lie at the start of `scratch`, padded to multiples of `lanes`.
    ///
    /// # Safety
    /// As for [`Operation::reference`], where `T` has the op's precision. `rotate_columns` is safe
    /// to call on two columns of one length, if that is a multiple of `lanes`.
    pub unsafe fn compute<T: Field>(
        &self,
        members: Range<usize>,
        scratch: &mut [T::Real],
        lanes: usize,
        rotate_columns: RotateColumns<T::Real>,
    ) {
        let n = self.diagonals.rows();
        let leading = n.next_multiple_of(lanes);
        let [of_right, of_left] = self.vectors.each_ref().map(|x| usize::from(x.is_some()));
        let (right, rest) = scratch.split_at_mut(of_right * leading * n);
        let (left, rest) = rest.split_at_mut(of_left * leading * n);
        let (d, e) = rest[..2 * n].split_at_mut(n);
        let mut iteration = Iteration { d, e, vectors: [right, left], leading, rotate_columns };
        let mut order = Reused::filled(0, n);
        // SAFETY: the conditions of `reference` hold.
        members.for_each(|member| unsafe { self.member::<T>(member, &mut iteration, &mut order) });
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`]. `order`
    /// is scratch for `n` indices.
    unsafe fn member<T: Field>(
        &self,
        member: usize,
        iteration: &mut Iteration<T::Real>,
        order: &mut [usize],
    ) {
        // SAFETY: the conditions of `reference` hold.
        let (a, scale, mut values) = unsafe {
            let reals = |operand| Host::<T::Real>::new(operand, member);
            (reals(&self.diagonals), reals(&self.scale).stored(0, 0), reals(&self.values))
        };
        let (n, leading, zero, one) = (order.len(), iteration.leading, T::Real::ZERO, T::Real::ONE);
        let mut largest = zero;
        for i in 0..n {
            let (d, e) = (a.stored(i, 0), if i + 1 < n { a.stored(i, 1) } else { zero });
            largest = max_or_nan(largest, max_or_nan(d.abs(), e.abs()));
            (iteration.d[i], iteration.e[i]) = (d, e);
        }
        let power = floor_power_of_two(largest);
        for x in iteration.d.iter_mut().chain(&mut *iteration.e) {
            *x = *x * power.recip() * working_size();
        }
        for vectors in iteration.vectors.iter_mut().filter(|vectors| !vectors.is_empty()) {
            vectors.fill(zero);
            (0..n).for_each(|i| vectors[i * (leading + 1)] = one);
        }
        let is_finite = power.is_finite() && scale.is_finite();
        if !(is_finite && iteration.run(self.is_bidiagonal, self.sweeps)) {
            self.values.stored().for_each(|(i, _)| values.set(i, 0, T::Real::nan()));
            for operand in self.vectors.iter().flatten() {
                // SAFETY: the conditions of `reference` hold.
                let mut to = unsafe { Host::<T>::new(operand, member) };
                (0..operand.cols()).for_each(|j| to.set_column(j, |_| T::from_real(Float::nan())));
            }
            // SAFETY: the conditions of `reference` hold.
            let mut status = unsafe { Host::<u32>::new(&self.status, member) };
            return status.set(0, 0, if is_finite { NOT_CONVERGED } else { NOT_FINITE });
        }
        let (d, keys) = (&*iteration.d, &mut *iteration.e);
        for (key, &d) in keys.iter_mut().zip(d) {
            *key = if self.is_bidiagonal { -d.abs() } else { d };
        }
        // Counting the keys that come first has no branch to mispredict.
        for (j, &key) in keys.iter().enumerate() {
            let before = keys[..j].iter().filter(|&&other| other <= key).count();
            order[before + keys[j..].iter().filter(|&&other| other < key).count()] = j;
        }
        for (i, &j) in order[self.first..].iter().take(self.values.rows()).enumerate() {
            let value = if self.is_bidiagonal { d[j].abs() } else { d[j] };
            values.set(i, 0, value / working_size() * power * scale);
        }
        for (side, operand) in self.vectors.iter().enumerate() {
            let Some(operand) = operand else { continue };
            // SAFETY: the conditions of `reference` hold.
            let mut to = unsafe { Host::<T>::new(operand, member) };
            for j in 0..operand.cols() {
                let (column, sign) = match order.get(self.first + j) {
                    Some(&col) => (
                        &iteration.vectors[side][col * leading..][..n],
                        if side == LEFT && d[col] < zero { -one } else { one },
                    ),
                    None => (&[][..], one),
                };
                let unit = |i| if i == j { one } else { zero };
                let element = |i| column.get(i).map_or(unit(i), |&x| sign * x);
                to.set_column(j, |i| T::from_real(element(i)));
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

    unsafe fn reference(&self) {
        with_field!(self.precision(), T => {
            let mut scratch = Reused::filled(<T as Scalar>::Real::ZERO, self.scratch_len(1));
            // SAFETY: the conditions are the same, and the rotation takes columns of any length.
            unsafe { self.compute::<T>(0..self.values.count(), &mut scratch, 1, rotate_columns) }
        }, _ => unreachable!("drivers make this op for fields"))
    }
}
