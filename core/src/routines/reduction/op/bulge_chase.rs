//! The op that reduces a band to tridiagonal or bidiagonal form, by bulge chasing.

use std::ops::Range;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, check_interrupt, list_operands,
    reference_by_member,
};
use crate::base::{Field, Precision, Scalar};
use crate::routines::qr::op::{Reflector, add_multiple, dot, reflect};

/// The most diagonals that a band may have beside the main one for [`BulgeChase`].
pub const WIDEST_BAND: usize = 32;

/// Reduces a lower band `A` with `width` subdiagonals to a real band with one: to the tridiagonal
/// `Qᴴ A Q` if `A` is Hermitian, and else to the bidiagonal `Qᴴ A P`.
///
/// The Hermitian form is LAPACK's `hetrd_hb2st`. The other does the job of `gbbrd`, with reflectors
/// in place of rotations. The norm of `A` must be near one, since nothing is scaled.
///
/// Sweep `s` clears column `s`, and chases the bulge that this makes down the band. Step `k` of
/// that sweep has one [`Reflector`] for each side, which acts on the `width` rows from
/// `s + 1 + k width` on. `Q` and `P` are the products of their reflectors, sweep after sweep.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("hb2st", "sb2st", "hetrd_hb2st", "sytrd_sb2st", "gbbrd"))]
pub struct BulgeChase {
    /// `A` in band storage, which is overwritten with the reduced matrix. It has `n` contiguous
    /// columns, and element `(i, j)` lies in row [`above`](Self::above) `+ i − j`. There are
    /// `2 width` rows from the diagonal on, to hold the bulges, and zeros outside the band.
    pub band: Output,
    /// The number of subdiagonals, from 2 to [`WIDEST_BAND`].
    pub width: usize,
    /// Receives the reflectors of `Q`: `n × n`, a unit lower triangle. Column `s` holds the vectors
    /// of sweep `s`, each in the rows on which it acts, with `τ` in place of its leading one.
    pub q: Output,
    /// Receives the reflectors of `P`, stored like those of `Q`. It is absent just if `A` is
    /// Hermitian.
    pub p: Option<Output>,
}

/// The reflector `I − τ v vᴴ`.
struct Householder<T: 'static> {
    tau: T,
    v: Reused<T>,
}

impl BulgeChase {
    /// The number of rows of `band` that lie above the main diagonal.
    pub fn above(&self) -> usize {
        self.band.rows() - 2 * self.width
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<T>::new(operand, member) };
        let (mut band, mut q, mut p) =
            (host(&self.band), host(&self.q), self.p.as_deref().map(host));
        let (n, above) = (self.band.cols(), self.above());
        let mut scratch = Reused::default();
        for sweep in 0..n - 1 {
            if check_interrupt((n - sweep) * self.width).is_err() {
                return;
            }
            let mut cols = sweep..sweep + 1;
            // The latest reflector, which starts as the identity.
            let mut last = Householder { tau: T::ZERO, v: Reused::filled(T::ONE, 1) };
            while cols.end < n {
                let rows = cols.end..n.min(cols.end + self.width);
                let place = |i: usize, j: usize| (above + i - j, j);
                last = band.with_block(&mut scratch, [&rows, &cols], place, false, |block| {
                    chase_step(block, &last)
                });
                q.record(&rows, sweep, &last);
                if let Some(p) = &mut p {
                    let place = |j, i| place(i, j);
                    last = band.with_block(&mut scratch, [&rows; 2], place, true, |block| {
                        chase_step(block, &last)
                    });
                    p.record(&rows, sweep, &last);
                } else {
                    band.reflect_both_sides(&rows, &last);
                }
                cols = rows;
            }
        }
    }
}

/// Applies a reflector from the right to the column-major block `x`, which makes a bulge. Then it
/// clears the block's first column with a new reflector from the left, which it returns.
fn chase_step<T: Field>(x: &mut [T], Householder { tau, v }: &Householder<T>) -> Householder<T> {
    let rows = x.len() / v.len();
    let mut sums = Reused::filled(T::ZERO, rows);
    x.chunks(rows).zip(v.iter()).for_each(|(column, &v)| add_multiple(&mut sums, *tau * v, column));
    x.chunks_mut(rows)
        .zip(v.iter())
        .for_each(|(column, v)| add_multiple(column, -v.conjugate(), &sums));

    let (first, rest) = x.split_at_mut(rows);
    let Reflector { beta, tau, factor } =
        Reflector::new(first[0], dot(&first[1..], &first[1..]).real());
    sums.iter_mut().zip(&*first).for_each(|(u, &x)| *u = factor * x);
    sums[0] = T::ONE;
    first.fill(T::ZERO);
    first[0] = T::from_real(beta);
    for column in rest.chunks_mut(rows) {
        reflect(tau.conjugate(), &sums, column);
    }
    Householder { tau, v: sums }
}

impl<T: Field> Host<'_, T> {
    /// Copies a block of the band to `scratch` by columns, lets `change` work on that, and copies
    /// it back. `place` says where an element of the block is stored. With `conjugated`, `change`
    /// sees the conjugate of the block.
    fn with_block<R>(
        &mut self,
        scratch: &mut Vec<T>,
        [rows, cols]: [&Range<usize>; 2],
        place: impl Fn(usize, usize) -> (usize, usize) + Copy,
        conjugated: bool,
        change: impl FnOnce(&mut [T]) -> R,
    ) -> R {
        let places = || cols.clone().flat_map(|j| rows.clone().map(move |i| place(i, j)));
        let oriented = |x: T| if conjugated { x.conjugate() } else { x };
        scratch.clear();
        places().for_each(|(i, j)| scratch.push(oriented(self.stored(i, j))));
        let outcome = change(scratch);
        places().enumerate().for_each(|(index, (i, j))| self.set(i, j, oriented(scratch[index])));
        outcome
    }

    /// Stores a reflector that acts on `rows` in the column of its sweep.
    fn record(
        &mut self,
        rows: &Range<usize>,
        sweep: usize,
        Householder { tau, v }: &Householder<T>,
    ) {
        rows.clone().zip(v.iter()).for_each(|(i, &x)| self.set(i, sweep, x));
        self.set(rows.start, sweep, *tau);
    }

    /// Applies a reflector to both sides of a diagonal block of a Hermitian band: `D = Hᴴ D H`.
    fn reflect_both_sides(&mut self, rows: &Range<usize>, Householder { tau, v }: &Householder<T>) {
        // D -= v wᴴ + w vᴴ, where w = τ D v − |τ|² (vᴴ D v) v / 2
        let mut w = Reused::filled(T::ZERO, v.len());
        for (j, col) in rows.clone().enumerate() {
            let column = &self.column(col)[..v.len() - j];
            w[j] += T::from_real(column[0].real()) * v[j] + dot(&column[1..], &v[j + 1..]);
            add_multiple(&mut w[j + 1..], v[j], &column[1..]);
        }
        w.iter_mut().for_each(|w| *w *= *tau);
        let share = (tau.conjugate() * dot(v, &w)).real() / (T::Real::ONE + T::Real::ONE);
        add_multiple(&mut w, T::from_real(-share), v);
        for (j, col) in rows.clone().enumerate() {
            let column = self.column(col);
            add_multiple(column, -w[j].conjugate(), &v[j..]);
            add_multiple(column, -v[j].conjugate(), &w[j..]);
        }
    }
}

impl Operation for BulgeChase {
    fn name(&self) -> &'static str {
        "bulge_chase"
    }

    fn precision(&self) -> Precision {
        self.band.precision()
    }

    fn shape(&self) -> Shape {
        self.q.shape(self.width)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.band, &mut self.q].into_iter().chain(&mut self.p), [])
    }

    reference_by_member!(band);
}
