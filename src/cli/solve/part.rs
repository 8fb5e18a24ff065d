//! A rank's part of a matrix, on the host.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rayon::prelude::*;
use tessal::distributed::{Grid, MatMut, MatRef};
use tessal::{Field, Matrix, Scalar, blas, c64};
use tessal_core::op::add_exactly;

use crate::cli::Result;
use tessal::io::{Dense, PartReader, entry_name, with_values};
use tessal_bench::grid::gather;
use tessal_bench::residual::{HostMatrix, exponent, shift};

/// The elements that go to the device at a time.
const PIECE: usize = 1 << 22;

/// Rows or columns whose exponents differ by no more than this are not worth scaling.
const EVEN_EXPONENTS: i32 = 3;

/// The power of two by which each row, or each column, of a whole matrix is multiplied.
pub type Exponents = Vec<i32>;

/// What decides whether Cholesky is worth trying.
pub struct Symmetry {
    pub is_hermitian: bool,
    pub has_positive_diagonal: bool,
}

/// A rank's part of a block-cyclic matrix, on the host.
pub struct Part<'a> {
    grid: &'a Grid,
    /// The size of the whole matrix.
    pub size: [usize; 2],
    /// The rows and the columns of the whole matrix that this rank holds.
    indices: [Vec<usize>; 2],
    pub local: Dense,
}

impl<'a> Part<'a> {
    /// Reads this rank's part of a matrix, for blocks of an order.
    pub fn of(grid: &'a Grid, whole: PartReader, block: usize) -> Result<Self> {
        let size = whole.size();
        let indices = grid.own_indices(size[0], size[1], block)?;
        Ok(Self { grid, size, local: whole.read(&indices)?, indices })
    }

    /// Copies this rank's part of a matrix from its device.
    pub fn download<T: Field>(grid: &'a Grid, view: MatRef<T>) -> tessal::Result<Self> {
        let size = [view.rows(), view.cols()];
        let values = view.into_local().to_column_major(grid.queue())?;
        let indices = grid.own_indices(size[0], size[1], view.block_size())?;
        Ok(Self {
            grid,
            size,
            local: Dense::column_major(indices[0].len(), indices[1].len(), values),
            indices,
        })
    }

    /// Copies the part to its device, with any scaling of the rows and of the columns.
    pub fn upload<T: Field>(
        &self,
        scaling: [Option<&Exponents>; 2],
        to: MatMut<T>,
    ) -> tessal::Result<()> {
        let (queue, to) = (self.grid.queue(), to.into_local());
        let mut to = if self.local.row_major { to.transpose() } else { to };
        let (len, lines) = (to.rows(), to.cols());
        let step = (PIECE / len.max(1)).max(1);
        for lines in (0..lines).step_by(step).map(|first| first..lines.min(first + step)) {
            let stretch = lines.start * len..lines.end * len;
            let values: Vec<T> = with_values!(self.local, values => stretch.map(|at| {
                let place = if self.local.row_major { [at / len, at % len] } else { [at % len, at / len] };
                T::from_c64(shift(values[at].to_c64(), self.power(scaling, place)))
            }).collect());
            let piece = Matrix::from_column_major(queue, len, lines.len(), &values)?;
            blas::copy(queue, piece.view(), to.rb_mut().block(0..len, lines)?)?;
        }
        Ok(())
    }

    /// The exponent by which the element at a local row and column is scaled.
    fn power(&self, scaling: [Option<&Exponents>; 2], place: [usize; 2]) -> i32 {
        (0..2).map(|side| scaling[side].map_or(0, |all| all[self.indices[side][place[side]]])).sum()
    }

    /// Returns a copy with its rows scaled, rounded to `T`.
    pub fn with_rows_scaled<T: Field>(&self, exponents: &Exponents) -> Self {
        let scaled = |(i, j, x)| T::from_c64(shift(x, self.power([Some(exponents), None], [i, j])));
        self.with_values(self.local.entries().map(scaled).collect())
    }

    /// Returns the scalings of the whole matrix's rows and columns that take its units out, where
    /// those differ enough to matter. All ranks must call it.
    pub fn equilibration(&self, is_definite: bool) -> tessal::Result<[Option<Exponents>; 2]> {
        let [m, n] = self.size;
        let of_side = |side: usize, earlier: Option<&Exponents>| -> tessal::Result<_> {
            let mut tops = vec![i32::MIN; self.size[side]];
            for (i, j, x) in self.local.entries().filter(|entry| entry.2 != c64::ZERO) {
                let place = [self.indices[0][i], self.indices[1][j]];
                if !is_definite || place[0] == place[1] {
                    let size =
                        exponent(x.re.abs().max(x.im.abs())) + self.power([earlier, None], [i, j]);
                    tops[place[side]] = tops[place[side]].max(size);
                }
            }
            for (line, top) in gather(self.grid, &tops)?.into_iter().enumerate() {
                tops[line % self.size[side]] = tops[line % self.size[side]].max(top);
            }
            let used = || tops.iter().copied().filter(|&top| top > i32::MIN);
            let is_uneven = used()
                .max()
                .zip(used().min())
                .is_some_and(|(most, least)| most - least > EVEN_EXPONENTS);
            let root = |top: i32| if is_definite { top >> 1 } else { top };
            Ok(is_uneven.then(|| {
                tops.iter().map(|&top| if top > i32::MIN { -root(top) } else { 0 }).collect()
            }))
        };
        let rows: Option<Exponents> = if m <= n { of_side(0, None)? } else { None };
        let cols = match is_definite {
            true => rows.clone(),
            false if m >= n => of_side(1, rows.as_ref())?,
            false => None,
        };
        Ok([rows, cols])
    }

    /// Returns this rank's part of another matrix of the same size, from its local values.
    pub fn with_values<T: Field>(&self, by_columns: Vec<T>) -> Self {
        Self {
            indices: self.indices.clone(),
            local: Dense::column_major(self.local.rows, self.local.cols, by_columns),
            ..*self
        }
    }

    /// Fails with a message that names the first local entry that overflows `T`, if one does.
    pub fn check_range<T: Field>(&self) -> Result<(), String> {
        let overflow = self
            .local
            .first_not_finite::<T>()
            .map(|[i, j]| entry_name([self.indices[0][i], self.indices[1][j]]));
        overflow.map_or(Ok(()), |entry| Err(format!("{entry} overflows {}", T::PRECISION)))
    }

    /// Gathers a whole column from all ranks.
    pub fn column<W: Field>(&self, j: usize) -> tessal::Result<Vec<W>> {
        let local = self.indices[1]
            .binary_search(&j)
            .into_iter()
            .flat_map(|j| (0..self.local.rows).map(move |i| self.local.get(i, j)));
        let local = Vec::from_iter(
            self.indices[0].iter().zip(local).map(|(&i, value)| [(i as f64).into(), value]),
        );
        let mut column = vec![W::ZERO; self.size[0]];
        gather(self.grid, &local)?
            .into_iter()
            .for_each(|[i, value]| column[i.re as usize] = W::from_c64(value));
        Ok(column)
    }

    /// Picks the elements that this rank holds of the whole column `j`.
    pub fn local_part_of<W: Field>(&self, j: usize, column: &[W]) -> Vec<W> {
        self.indices[1]
            .binary_search(&j)
            .into_iter()
            .flat_map(|_| self.indices[0].iter().map(|&i| column[i]))
            .collect()
    }

    /// Whether the whole of a square matrix is Hermitian, and whether its diagonal is positive too.
    ///
    /// Mirror images lie on different ranks. So each entry adds a hash of its value and place to a sum, or takes it away, and
    /// the sum of a Hermitian matrix is zero.
    pub fn symmetry(&self) -> tessal::Result<Symmetry> {
        let ([rows, cols], local) = (&self.indices, &self.local);
        let hash = |i: usize, j: usize, z: c64| {
            BuildHasherDefault::<DefaultHasher>::new().hash_one((
                i,
                j,
                (z.re + 0.0).to_bits(),
                (z.im + 0.0).to_bits(),
            ))
        };
        let add = |x: [u64; 2], y: [u64; 2]| [x[0].wrapping_add(y[0]), x[1] + y[1]];
        let of_column = |(q, &j): (usize, &usize)| {
            let of_entry = |(p, &i): (usize, &usize)| match local.get(p, q) {
                z if i == j => {
                    [hash(i, j, z).wrapping_sub(hash(i, j, z.conj())), u64::from(z.re <= 0.0)]
                }
                z if i > j => [hash(i, j, z), 0],
                z => [hash(j, i, z.conj()).wrapping_neg(), 0],
            };
            rows.iter().enumerate().map(of_entry).fold([0; 2], add)
        };
        let sums = cols.par_iter().enumerate().map(of_column).reduce(|| [0; 2], add);
        let [unmatched, not_positive] = gather(self.grid, &[sums])?.into_iter().fold([0; 2], add);
        Ok(Symmetry { is_hermitian: unmatched == 0, has_positive_diagonal: not_positive == 0 })
    }
}

/// Every rank must make each of these calls. If one has failed, the others' results mean nothing, and their next call fails.
impl HostMatrix for &Part<'_> {
    fn size(self) -> [usize; 2] {
        self.size
    }

    fn is_real(self) -> bool {
        self.local.is_real()
    }

    fn largest(self) -> f64 {
        gather(self.grid, &[self.local.largest()])
            .unwrap_or_default()
            .into_iter()
            .fold(0.0, f64::max)
    }

    fn add_rows<S: Field>(
        self,
        transposed: bool,
        sums: &mut [[S; 2]],
        term: impl Fn(c64, usize) -> S + Sync,
    ) {
        let [rows, cols] =
            [transposed, !transposed].map(|second| &self.indices[usize::from(second)]);
        let mut local = vec![[S::ZERO; 2]; rows.len()];
        self.local.add_rows(transposed, &mut local, |a, j| term(a, cols[j]));
        let (rows, parts) = (gather(self.grid, rows), gather(self.grid, &local));
        for (i, parts) in rows.unwrap_or_default().into_iter().zip(parts.unwrap_or_default()) {
            parts.into_iter().for_each(|part| add_exactly(&mut sums[i], part));
        }
    }
}
