//! The reduction of a band to two diagonals, by chasing bulges.

use std::ops::Range;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};
use crate::routines::qr::op::{Reflector, add_multiple, dot, reflect};

/// The most diagonals that a band may have beside the main one for [`BulgeChase`].
pub const WIDEST_BAND: usize = 32;

/// Reduces a lower band `A` of `width` subdiagonals to one, which is real: as `Qᴴ A Q` if it is
/// Hermitian, and else as `Qᴴ A P`. Its norm must be near one, since nothing is scaled.
///
/// Sweep `s` clears column `s`, and chases the bulge that this makes down the band. Its step `k`
/// has one [`Reflector`] for each side, on the `width` rows from `s + 1 + k width` on. A side's
/// factor is the product of those, sweep after sweep.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BulgeChase {
    /// `n` contiguous columns, which hold element `(i, j)` in row [`above`](Self::above) `+ i − j`.
    /// They have `2 width` rows from the diagonal on, and zeros outside the band.
    pub band: Output,
    /// From 2 to `WIDEST_BAND`.
    pub width: usize,
    /// `n × n`, a unit lower triangle. Column `s` gets the vectors of that sweep for `Q`, each in
    /// its own rows, with `τ` in place of its one.
    pub q: Output,
    /// The same for `P`, unless `A` is Hermitian.
    pub p: Option<Output>,
}

/// `τ` and a vector.
type Made<T> = (T, Reused<T>);

impl BulgeChase {
    /// The rows of `band` above the diagonal.
    pub fn above(&self) -> usize {
        self.band.rows() - 2 * self.width
    }

    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<T>::new(operand, member) };
        let (mut band, mut q, mut p) =
            (host(&self.band), host(&self.q), self.p.as_deref().map(host));
        let (n, above) = (self.band.cols(), self.above());
        let mut x = Reused::default();
        for sweep in 0..n - 1 {
            let (mut cols, mut before) = (sweep..sweep + 1, (T::ZERO, Reused::filled(T::ONE, 1)));
            while cols.end < n {
                let rows = cols.end..n.min(cols.end + self.width);
                let place = |i: usize, j: usize| (above + i - j, j);
                before = band.change(&mut x, [&rows, &cols], place, false, |x| push(x, &before));
                q.record(&rows, sweep, &before);
                if let Some(p) = &mut p {
                    let place = |j, i| place(i, j);
                    before = band.change(&mut x, [&rows; 2], place, true, |x| push(x, &before));
                    p.record(&rows, sweep, &before);
                } else {
                    band.reflect_both_sides(&rows, &before);
                }
                cols = rows;
            }
        }
    }
}

/// Applies one reflector from the right, and then from the left that of the first column.
fn push<T: Field>(x: &mut [T], (tau, v): &Made<T>) -> Made<T> {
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
    (tau, sums)
}

impl<T: Field> Host<'_, T> {
    /// Gives `change` a block by columns in `room`, or its conjugate.
    fn change<R>(
        &mut self,
        room: &mut Vec<T>,
        [rows, cols]: [&Range<usize>; 2],
        place: impl Fn(usize, usize) -> (usize, usize) + Copy,
        conjugated: bool,
        change: impl FnOnce(&mut [T]) -> R,
    ) -> R {
        let places = || cols.clone().flat_map(|j| rows.clone().map(move |i| place(i, j)));
        let turn = |x: T| if conjugated { x.conjugate() } else { x };
        room.clear();
        places().for_each(|(i, j)| room.push(turn(self.stored(i, j))));
        let outcome = change(room);
        places().enumerate().for_each(|(index, (i, j))| self.set(i, j, turn(room[index])));
        outcome
    }

    fn record(&mut self, rows: &Range<usize>, sweep: usize, (tau, v): &Made<T>) {
        rows.clone().zip(v.iter()).for_each(|(i, &x)| self.set(i, sweep, x));
        self.set(rows.start, sweep, *tau);
    }

    /// `D = Hᴴ D H`, for a diagonal block of a Hermitian band.
    fn reflect_both_sides(&mut self, rows: &Range<usize>, (tau, v): &Made<T>) {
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
