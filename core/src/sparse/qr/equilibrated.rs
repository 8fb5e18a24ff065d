//! A sparse matrix whose rows and columns are scaled by powers of two, and its products on the
//! host.

use super::options::Options;
use crate::base::{Error, Field, Precision, Result, Scalar, add_exactly, host, largest_part};
use crate::dense::Matrix;
use crate::dense::solver::balance::{NEGLIGIBLE, exponent_range};
use crate::dense::solver::system::{Magnitudes, Operator};
use crate::routines::condition::driver::upload_columns;
use crate::routines::elementwise::copy;
use crate::routines::scaling::driver::Equilibration;
use crate::routines::scaling::op::{ilogb, ldexp};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, MatMut, MatRef, Queue};
use crate::sparse::matrix::SparseMatrix;

/// `Â = R A C`, and the exponents of `R` and `C`.
pub struct Equilibrated<T> {
    pub matrix: SparseMatrix<T>,
    pub rows: Vec<i32>,
    pub cols: Vec<i32>,
}

impl<T: Field> Equilibrated<T> {
    /// Scales the rows by any exponents that are given, and then each column to a length between 1
    /// and 2. A caller's tolerance compares the columns as they are, so under one they all get the
    /// factor of the longest.
    pub fn new(a: &SparseMatrix<T>, rows: Option<Vec<i32>>, options: &Options) -> Result<Self> {
        if !a.values().iter().all(|x| x.to_c64().is_finite()) {
            return Err(Error::NotFinite { member: 0 });
        }
        let rows = rows.map_or_else(|| host::filled(0, a.rows()), Ok)?;
        let exponent = |j: usize| {
            let entries = a.pattern[j]
                .iter()
                .zip(&a.values()[a.pattern.range(j)])
                .filter(|(_, x)| **x != T::ZERO);
            let top =
                entries.clone().map(|(&i, &x)| ilogb(largest_part(x).into()) + rows[i]).max()?;
            let squares: f64 =
                entries.map(|(&i, &x)| shifted(x.to_c64(), rows[i] - top).norm_sqr()).sum();
            Some(-top - (ilogb(squares) >> 1))
        };
        let found = host::collect((0..a.cols()).map(exponent))?;
        let of_longest = found.iter().flatten().copied().min().unwrap_or(0);
        let alone = |exponent: Option<i32>| exponent.filter(|_| options.tolerance.is_none());
        let cols =
            host::collect(found.into_iter().map(|exponent| alone(exponent).unwrap_or(of_longest)))?;
        let mut values = host::with_capacity(a.values().len())?;
        for (j, col) in cols.iter().enumerate() {
            let entries = a.pattern[j].iter().zip(&a.values()[a.pattern.range(j)]);
            values.extend(entries.map(|(&i, &x)| shifted(x, rows[i] + col)));
        }
        Ok(Self { matrix: a.with_values(values), rows, cols })
    }

    /// The largest real or imaginary part in each row.
    pub fn row_sizes(a: &SparseMatrix<T>) -> Result<Vec<f64>> {
        let mut largest = host::filled(0f64, a.rows())?;
        a.triplets().for_each(|(i, _, x)| largest[i] = largest[i].max(largest_part(x).into()));
        Ok(largest)
    }

    /// The exponents that bring the largest element of each row to between 1 and 2, if they differ
    /// enough to matter.
    pub fn uneven_rows(a: &SparseMatrix<T>) -> Result<Option<Vec<i32>>> {
        let largest = Self::row_sizes(a)?;
        if exponent_range(largest.iter().filter(|&&size| size > 0.0).map(|&size| ilogb(size)))
            <= NEGLIGIBLE
        {
            return Ok(None);
        }
        host::collect(largest.into_iter().map(|size| if size > 0.0 { -ilogb(size) } else { 0 }))
            .map(Some)
    }

    /// Whether the columns' factors differ enough to matter.
    pub fn has_uneven_columns(&self) -> bool {
        exponent_range(self.cols.iter().copied()) > NEGLIGIBLE
    }

    /// A copy with the columns that a flag marks set to zero.
    pub fn without(&self, is_dropped: &[bool]) -> Result<Self> {
        let values =
            self.matrix.triplets().map(|(_, j, x)| if is_dropped[j] { T::ZERO } else { x });
        let [rows, cols] =
            [&self.rows, &self.cols].map(|exponents| host::collect(exponents.iter().copied()));
        Ok(Self {
            matrix: self.matrix.with_values(host::collect(values)?),
            rows: rows?,
            cols: cols?,
        })
    }

    /// The exponents on a device.
    pub fn scaling(&self, queue: &Queue) -> Result<Equilibration> {
        Ok(Equilibration {
            rows: upload_exponents(queue, T::PRECISION, &self.rows)?,
            cols: upload_exponents(queue, T::PRECISION, &self.cols)?,
        })
    }
}

/// Sends exponents to a device, as a column of the real numbers of a precision.
pub fn upload_exponents(
    queue: &Queue,
    precision: Precision,
    exponents: &[i32],
) -> Result<AnyMatrix> {
    match exponents.len() {
        0 => queue.scratch(precision.real(), 0, 1, 1),
        len => {
            upload_columns(queue, precision.real(), len, exponents.iter().copied().map(f64::from))
        }
    }
}

/// `x 2^power`.
pub fn shifted<T: Field>(x: T, power: i32) -> T {
    T::from_parts(ldexp(x.real(), power), ldexp(x.imag(), power))
}

/// Sums are in double precision and compensated, so a long row or column loses nothing.
impl<T: Field> Operator for SparseMatrix<T> {
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: AnyRef,
        y: AnyMut,
        magnitudes: Option<Magnitudes>,
    ) -> Result<()> {
        let placed = |(i, j, entry): (usize, usize, T)| {
            if adjoint { (j, i, entry.conjugate()) } else { (i, j, entry) }
        };
        let entries = || self.triplets().map(placed);
        let widened = |x: T| T::Double::from_c64(x.to_c64());
        accumulate::<T, _>(queue, x.typed(), y.typed(), |x, sums: &mut [[T::Double; 2]]| {
            entries().for_each(|(i, j, entry)| {
                add_exactly(&mut sums[i], -widened(entry) * widened(x[j]))
            });
        })?;
        let Some(Magnitudes { factors, sums }) = magnitudes else { return Ok(()) };
        accumulate::<T::Real, _>(
            queue,
            factors.typed(),
            sums.typed(),
            |x, sums: &mut [[f64; 2]]| {
                entries().for_each(|(i, j, entry)| sums[i][0] += entry.abs1().into() * x[j].into());
            },
        )
    }
}

/// Brings `x` and `y` to the host, lets `add` add to the sums of each column of `y` from that of
/// `x`, and sends it back.
fn accumulate<T: Field, Sum: Field>(
    queue: &Queue,
    x: MatRef<T>,
    y: MatMut<T>,
    add: impl Fn(&[T], &mut [[Sum; 2]]),
) -> Result<()> {
    if x.layout().is_empty() || y.layout().is_empty() {
        return Ok(());
    }
    let (factors, mut results) = (x.to_column_major(queue)?, y.to_column_major(queue)?);
    let mut sums = host::filled([Sum::ZERO; 2], y.rows())?;
    for (factors, results) in factors.chunks(x.rows()).zip(results.chunks_mut(y.rows())) {
        sums.iter_mut()
            .zip(&*results)
            .for_each(|(sum, start)| *sum = [Sum::from_c64(start.to_c64()), Sum::ZERO]);
        add(factors, &mut sums);
        results
            .iter_mut()
            .zip(&sums)
            .for_each(|(result, &[sum, lost])| *result = T::from_c64((sum + lost).to_c64()));
    }
    copy(queue, Matrix::from_column_major(queue, y.rows(), y.cols(), &results)?.view(), y)
}
