//! What the solver learns of a dense matrix before it factors: its symmetry, and the scalings to try. All of it waits.

use super::attempt::Problem;
use super::balance::{self, Exponents, NEGLIGIBLE, spread};
use crate::blas::geam;
use crate::lapack::columns::{largest, measure, upload};
use crate::lapack::equilibrate::{Equilibration, UNIT, column_shifts, epsilon};
use crate::lapack::pointwise::map_to_real;
use crate::op::PointwiseFunction::Exponent;
use crate::op::{EXPONENT_BIAS, Reduction, ilogb};
use crate::scalar::largest_part;
use crate::{Field, MatRef, Matrix, Queue, Result, Scalar, host};

/// The most sweeps of Ruiz's iteration, each of which halves the exponents that are left.
const SYMMETRIC_SWEEPS: usize = 12;

/// From this order on, a matrix is spared balancing if each of its lines has this share of elements near 1.
const FULL_ORDER: usize = 512;
const FULL_SHARE: f64 = 1.0 / 64.0;

/// A scaling, and for each member whether it is meant for that one.
pub(super) type Rescaling<R> = (Equilibration<R>, Vec<bool>);

impl<T: Field> Problem<'_, T> {
    /// Whether every member is exactly Hermitian. A look at the first column saves most others the whole pass.
    pub fn is_hermitian(&self) -> Result<bool> {
        let (queue, [m, n]) = (self.queue, self.size());
        let mirrors = |width: usize| -> Result<bool> {
            let mut difference = Matrix::scratch(queue, n, width, self.a.count())?;
            let (a, image) = (self.a.leading(n, width), self.a.leading(width, n).adjoint());
            geam(queue, T::ONE, a, -T::ONE, image, difference.view_mut())?;
            Ok(measure(queue, Reduction::Max, difference.view())?.iter().all(|&size| size == 0.0))
        };
        Ok(m == n && mirrors(1)? && mirrors(n)?)
    }

    /// The scaling that brings a positive diagonal near 1, if every member has one.
    pub fn by_diagonal(&self) -> Result<Option<Equilibration<T::Real>>> {
        let diagonal = self.a.diagonal().real_part().to_column_major(self.queue)?;
        if diagonal.iter().any(|&x| x <= T::Real::ZERO) {
            return Ok(None);
        }
        self.symmetric(&Vec::from_iter(diagonal.into_iter().map(|x| -(ilogb(x.into()) >> 1))))
            .map(Some)
    }

    /// Ruiz's scaling of a Hermitian matrix, which keeps it so and brings the largest element of each line near 1.
    pub fn by_sweeps(&self) -> Result<Equilibration<T::Real>> {
        let mut exponents = vec![0; self.a.rows() * self.a.count()];
        for _ in 0..SYMMETRIC_SWEEPS {
            let all =
                map_to_real(self.queue, Exponent, self.a, &self.symmetric(&exponents)?.terms())?;
            let tops = measure(self.queue, Reduction::Max, all.view())?;
            let steps = Vec::from_iter(
                tops.into_iter()
                    .map(|top| if top == 0.0 { 0 } else { (top - EXPONENT_BIAS) as i32 >> 1 }),
            );
            exponents.iter_mut().zip(&steps).for_each(|(exponent, step)| *exponent -= step);
            if steps.iter().all(|step| step.abs() <= 1) {
                break;
            }
        }
        self.symmetric(&exponents)
    }

    fn symmetric(&self, exponents: &[i32]) -> Result<Equilibration<T::Real>> {
        let side = || upload(self.queue, self.a.rows(), exponents.iter().map(|&x| f64::from(x)));
        Ok(Equilibration { rows: side()?, cols: side()? })
    }

    /// For each member, whether some `exponents` differ enough to matter.
    pub fn are_uneven(&self, exponents: MatRef<T::Real>) -> Result<Vec<bool>> {
        let all = on_host(exponents, self.queue)?;
        Ok(all
            .chunks(exponents.rows())
            .map(|member| spread(member.iter().copied()) > NEGLIGIBLE)
            .collect())
    }

    /// The scaling [without heavy rows](balance::without_heavy_rows) of the tall members that are `wanted`, if any has such.
    pub fn without_heavy_rows(&self, wanted: &[bool]) -> Result<Option<Rescaling<T::Real>>> {
        let (queue, m) = (self.queue, self.a.rows());
        if !wanted.contains(&true) {
            return Ok(None);
        }
        let sizes = measure(queue, Reduction::MaxOfParts, self.a.transpose())?;
        let (mut exponents, mut members) = (host::filled(0, sizes.len())?, wanted.to_vec());
        for (member, sizes) in sizes.chunks(m).enumerate() {
            match balance::without_heavy_rows(sizes)? {
                Some(found) => exponents[member * m..][..m].copy_from_slice(&found),
                None => members[member] = false,
            }
        }
        if !members.contains(&true) {
            return Ok(None);
        }
        let rows = upload(queue, m, exponents.into_iter().map(f64::from))?;
        let cols = column_shifts(queue, self.a, &[(1.0, rows.view())], UNIT)?;
        Ok(Some((Equilibration { rows, cols }, members)))
    }

    /// The [balanced](balance) scalings of the square members that are `wanted`, beside the one that was `tried`.
    pub fn balanced(
        &self,
        wanted: &[bool],
        tried: &Equilibration<T::Real>,
    ) -> Result<Vec<Rescaling<T::Real>>> {
        let (queue, n, count) = (self.queue, self.a.rows(), self.a.count());
        let mut wanted = wanted.to_vec();
        if n >= FULL_ORDER && wanted.contains(&true) {
            let scaled = tried.scaled(queue, self.a)?;
            let mut are_sparse = vec![false; count];
            for lines in [scaled.view(), scaled.view().transpose()] {
                let lacks = measure(queue, Reduction::Sum, lines)?
                    .into_iter()
                    .map(|sum| FULL_SHARE * n as f64 - sum);
                let pairs = are_sparse.iter_mut().zip(largest(&Vec::from_iter(lacks), n));
                pairs.for_each(|(is_sparse, lack)| *is_sparse |= lack > 0.0);
            }
            wanted
                .iter_mut()
                .zip(are_sparse)
                .for_each(|(is_wanted, is_sparse)| *is_wanted &= is_sparse);
        }
        if !wanted.contains(&true) {
            return Ok(Vec::new());
        }
        let [rows, cols] = [on_host(tried.rows.view(), queue)?, on_host(tried.cols.view(), queue)?];
        let (values, digits) = (self.a.to_column_major(queue)?, -ilogb(epsilon::<T>()));
        let mut found: Vec<Vec<Exponents>> = host::filled(Vec::new(), count)?;
        for member in (0..count).filter(|&member| wanted[member]) {
            let elements = values[member * n * n..][..n * n]
                .iter()
                .enumerate()
                .filter(|(_, x)| **x != T::ZERO);
            let entries = elements.map(|(at, &x)| (at % n, at / n, largest_part(x).into()));
            let tried = [&rows[member * n..][..n], &cols[member * n..][..n]].concat();
            found[member] = balance::scalings(n, entries, &tried, digits)?;
        }
        let of_turn = |turn: usize| {
            let side = |first: usize| {
                let lines = found.iter().flat_map(|all| {
                    (first..first + n).map(move |line| all.get(turn).map_or(0, |one| one[line]))
                });
                upload(queue, n, lines.map(f64::from))
            };
            Ok((
                Equilibration { rows: side(0)?, cols: side(n)? },
                found.iter().map(|all| turn < all.len()).collect(),
            ))
        };
        (0..found.iter().map(Vec::len).max().unwrap_or(0)).map(of_turn).collect()
    }
}

fn on_host<R: crate::Real>(exponents: MatRef<R>, queue: &Queue) -> Result<Vec<i32>> {
    host::collect(exponents.to_column_major(queue)?.into_iter().map(|x| x.into() as i32))
}
