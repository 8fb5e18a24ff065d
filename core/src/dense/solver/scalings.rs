//! What the solver finds out about a dense matrix before it factors: whether it is Hermitian, and
//! which scalings to try. Everything here waits for the queue.

use PointwiseFunction::Exponent;

use super::attempt::DenseProblem;
use super::balance;
use super::balance::{Exponents, NEGLIGIBLE, exponent_range};
use crate::base::{Field, Result, host, largest_part};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{largest_by_member, read_column_norms, upload_columns};
use crate::routines::elementwise::driver::{copy_to_scratch, geam};
use crate::routines::scaling::driver::{EXPONENT_ZERO, Equilibration, column_shifts, map_to_real};
use crate::routines::scaling::op::{EXPONENT_BIAS, PointwiseFunction, ilogb};
use crate::runtime::{AnyRef, ONE, Queue};

/// The most steps of Ruiz's iteration, each of which halves the exponents that are left.
const MOST_RUIZ_STEPS: usize = 12;

/// The order from which a matrix is not balanced if it is well filled, as [`FULL_SHARE`] defines
/// that.
const FULL_ORDER: usize = 512;
/// A matrix is well filled if, after scaling by its largest elements, the mean modulus in every row
/// and column is at least this.
const FULL_SHARE: f64 = 1.0 / 64.0;

/// A scaling for some members of a batch.
pub(super) struct Rescaling {
    pub scaling: Equilibration,
    /// For each member, whether the scaling is meant for it.
    pub members: Vec<bool>,
}

impl DenseProblem<'_> {
    /// Whether every member is exactly Hermitian. It compares the first row and column first, which
    /// rules out most other matrices without a pass over all elements.
    pub fn is_hermitian(&self) -> Result<bool> {
        let (queue, [m, n]) = (self.queue, self.size());
        let mirrors = |width: usize| -> Result<bool> {
            let mut difference = queue.scratch(self.precision(), n, width, self.a.count())?;
            let (a, image) = (self.a.leading(n, width), self.a.leading(width, n).adjoint());
            geam(queue, ONE, a, -ONE, image, difference.view_mut())?;
            Ok(read_column_norms(queue, Reduction::Max, difference.view())?
                .iter()
                .all(|&size| size == 0.0))
        };
        Ok(m == n && mirrors(1)? && mirrors(n)?)
    }

    /// The scaling that brings a positive diagonal near 1, if every member has one.
    pub fn by_diagonal(&self) -> Result<Option<Equilibration>> {
        let diagonal = read_reals(self.queue, self.a.diagonal().real_part())?;
        if diagonal.iter().any(|&x| x <= 0.0) {
            return Ok(None);
        }
        self.symmetric(&Vec::from_iter(diagonal.into_iter().map(|x| -(ilogb(x) >> 1)))).map(Some)
    }

    /// Ruiz's scaling of a Hermitian matrix, which keeps it Hermitian and brings the largest
    /// element of each row near 1.
    pub fn by_ruiz(&self) -> Result<Equilibration> {
        let mut exponents = vec![0; self.a.rows() * self.a.count()];
        for _ in 0..MOST_RUIZ_STEPS {
            let all =
                map_to_real(self.queue, Exponent, self.a, &self.symmetric(&exponents)?.terms())?;
            let tops = read_column_norms(self.queue, Reduction::Max, all.view())?;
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

    /// Uploads the scaling that has the same `exponents` for the rows and for the columns.
    fn symmetric(&self, exponents: &[i32]) -> Result<Equilibration> {
        let side = || {
            upload_columns(
                self.queue,
                self.precision().real(),
                self.a.rows(),
                exponents.iter().map(|&x| f64::from(x)),
            )
        };
        Ok(Equilibration { rows: side()?, cols: side()? })
    }

    /// For each member, whether some `exponents` differ enough to matter.
    pub fn are_uneven(&self, exponents: AnyRef) -> Result<Vec<bool>> {
        let all = read_exponents(self.queue, exponents)?;
        Ok(all
            .chunks(exponents.rows())
            .map(|member| exponent_range(member.iter().copied()) > NEGLIGIBLE)
            .collect())
    }

    /// The scaling [without heavy rows](balance::without_heavy_rows) of the tall members that are
    /// `wanted`, if any of them has heavy rows.
    pub fn without_heavy_rows(&self, wanted: &[bool]) -> Result<Option<Rescaling>> {
        let (queue, m) = (self.queue, self.a.rows());
        if !wanted.contains(&true) {
            return Ok(None);
        }
        let sizes = read_column_norms(queue, Reduction::MaxOfParts, self.a.transpose())?;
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
        let rows = upload_columns(
            queue,
            self.precision().real(),
            m,
            exponents.into_iter().map(f64::from),
        )?;
        let cols = column_shifts(queue, self.a, &[(1.0, rows.view())], EXPONENT_ZERO)?;
        Ok(Some(Rescaling { scaling: Equilibration { rows, cols }, members }))
    }

    /// The [balanced](balance) scalings of the square members that are `wanted`, other than the one
    /// that was `tried`.
    pub fn balanced(&self, wanted: &[bool], tried: &Equilibration) -> Result<Vec<Rescaling>> {
        let (queue, n, count) = (self.queue, self.a.rows(), self.a.count());
        let mut wanted = wanted.to_vec();
        if n >= FULL_ORDER && wanted.contains(&true) {
            let scaled = tried.scaled(queue, self.a)?;
            let mut are_sparse = vec![false; count];
            for lines in [scaled.view(), scaled.view().transpose()] {
                let lacks = read_column_norms(queue, Reduction::Sum, lines)?
                    .into_iter()
                    .map(|sum| FULL_SHARE * n as f64 - sum);
                let pairs = are_sparse.iter_mut().zip(largest_by_member(&Vec::from_iter(lacks), n));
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
        let [rows, cols] =
            [read_exponents(queue, tried.rows.view())?, read_exponents(queue, tried.cols.view())?];
        let elements = copy_to_scratch(queue, self.a.into())?;
        let found = with_field!(self.precision(), T => {
            balance_members::<T>(&elements.read(queue)?, n, &wanted, &rows, &cols)?
        }, _ => unreachable!("the solver takes only fields"));
        drop(elements);
        let nth_scaling = |index: usize| {
            let side = |first: usize| {
                let lines = found.iter().flat_map(|all| {
                    (first..first + n).map(move |line| all.get(index).map_or(0, |one| one[line]))
                });
                upload_columns(queue, self.precision().real(), n, lines.map(f64::from))
            };
            Ok(Rescaling {
                scaling: Equilibration { rows: side(0)?, cols: side(n)? },
                members: found.iter().map(|all| index < all.len()).collect(),
            })
        };
        (0..found.iter().map(Vec::len).max().unwrap_or(0)).map(nth_scaling).collect()
    }
}

/// The balanced scalings of each `wanted` member, from the members' `values` by columns and the
/// exponents of the `rows` and `cols` that were tried.
fn balance_members<T: Field>(
    values: &[T],
    n: usize,
    wanted: &[bool],
    rows: &[i32],
    cols: &[i32],
) -> Result<Vec<Vec<Exponents>>> {
    let digits = -ilogb(T::PRECISION.epsilon());
    let mut found = host::filled(Vec::new(), wanted.len())?;
    for member in (0..wanted.len()).filter(|&member| wanted[member]) {
        let elements =
            values[member * n * n..][..n * n].iter().enumerate().filter(|(_, x)| **x != T::ZERO);
        let entries = elements.map(|(at, &x)| (at % n, at / n, largest_part(x).into()));
        let tried = [&rows[member * n..][..n], &cols[member * n..][..n]].concat();
        found[member] = balance::scalings(n, entries, &tried, digits)?;
    }
    Ok(found)
}

/// Reads the elements of a real view, by columns.
fn read_reals(queue: &Queue, view: AnyRef) -> Result<Vec<f64>> {
    copy_to_scratch(queue, view.into())?.read_real(queue)
}

/// Reads exponents, which the device holds as real numbers.
fn read_exponents(queue: &Queue, exponents: AnyRef) -> Result<Vec<i32>> {
    host::collect(read_reals(queue, exponents)?.into_iter().map(|x| x as i32))
}
