//! The op that takes steps of the QR factorization of many fronts, each on a bundle of a few rows.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Operand, Operation, Output, elements, list_operands, records, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};
use crate::routines::qr::op::Reflector;

/// Some rows of a front, which are zero before a panel of its columns.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Bundle {
    /// Where the bundle's rows are listed in [`FrontTileQr::lists`].
    pub list: u64,
    /// The number of rows.
    pub rows: u64,
    /// The panel's first column.
    pub first: u64,
    /// The panel's number of columns.
    pub cols: u64,
    /// How many of the panel's columns, from the first on, are held to the tolerance.
    pub tested: u64,
    /// Where `V` lies in [`FrontTileQr::reflectors`]. `T` follows it, and both are stored by rows.
    pub reflectors: u64,
}

impl Bundle {
    /// The number of columns in `V`, and the order of `T`.
    pub fn order(&self) -> usize {
        self.rows.min(self.cols) as usize
    }

    /// The elements of `V` and `T`.
    pub fn elements(&self) -> usize {
        (self.rows as usize + self.order()) * self.order()
    }
}

/// Columns of a bundle's rows, which are to be multiplied by the adjoint of its `Q`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct BundleUpdate {
    /// The bundle's place in [`FrontTileQr::bundles`].
    pub bundle: u32,
    /// The first column.
    pub first: u32,
    /// The number of columns.
    pub cols: u32,
}

/// Factors the panels of some bundles, and multiplies by the `Q = I − V T Vᴴ` of others. None of
/// these tasks touches what another writes. They are LAPACK's geqrt and gemqrt on rows that are
/// listed rather than adjacent.
///
/// A panel is reduced column by column, by a [`Reflector`] that has its head in the first row not
/// yet used. A tested column is *dead*, and gets none, if those rows have no more of it than the
/// tolerance. Each used row is left with a row of `R`, zeros included, and the other rows with
/// anything. `V` has its ones and zeros, and `V` and `T` are filled up with zeros. Columns have
/// norms for which nothing need be scaled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontTileQr {
    /// The most rows and columns that a panel has. The columns are at most 64.
    pub tile: [usize; 2],
    /// A column of `u64` that holds [`Bundle`] records.
    pub bundles: Operand,
    /// A column of `u32`: the rows of each bundle.
    pub lists: Operand,
    /// The work on the fronts, with the reflectors.
    pub work: TileWork,
    /// The work on right-hand sides, if there is any.
    pub sides: Option<RightHandSideWork>,
}

/// Where the reflectors of a [`FrontTileQr`] come from.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "an op lives briefly, and a box costs an allocation")]
pub enum TileWork {
    /// The op factors and updates fronts, and so writes reflectors.
    Factor(FrontWork),
    /// The op only applies reflectors that were kept in this column of elements.
    Reuse(Operand),
}

/// The part of [`FrontTileQr`] that changes fronts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontWork {
    /// A column of elements, in which each row of each front is contiguous.
    pub elements: Output,
    /// A `u64` for each row: where its column 0 is, or would be. Sums wrap around.
    pub origins: Operand,
    /// A column of elements, for the `V` and `T` of each bundle.
    pub reflectors: Output,
    /// The bundles to factor.
    pub factored: Range<usize>,
    /// The length up to which a tested column is dead. Its square is a normal number, far above
    /// that of a negligible column.
    pub tolerance: f64,
    /// A `u64` for each bundle. Factoring sets a bit for each column that gets a reflector, and
    /// clears the rest.
    pub live: Output,
    /// A column of `u32` that holds [`BundleUpdate`] records.
    pub updates: Operand,
    /// The updates to make.
    pub updated: Range<usize>,
}

/// The part of [`FrontTileQr`] that changes right-hand sides.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RightHandSideWork {
    /// A matrix with contiguous rows, which are numbered like those of the fronts.
    pub b: Output,
    /// The bundles whose rows of `b` are multiplied.
    pub applied: Range<usize>,
    /// Whether the product is with `Qᴴ`, rather than `Q`.
    pub adjoint: bool,
}

impl FrontTileQr {
    /// The work on the fronts, if there is any.
    pub fn fronts(&self) -> Option<&FrontWork> {
        match &self.work {
            TileWork::Factor(fronts) => Some(fronts),
            TileWork::Reuse(_) => None,
        }
    }

    /// The column that holds the `V` and `T` of each bundle.
    pub fn reflectors(&self) -> &Operand {
        match &self.work {
            TileWork::Factor(fronts) => &fronts.reflectors,
            TileWork::Reuse(reflectors) => reflectors,
        }
    }

    /// A bundle, and the numbers of its rows.
    ///
    /// # Safety
    /// The tables' handles are host addresses.
    pub unsafe fn on_host(&self, index: usize) -> (Bundle, &[u32]) {
        // SAFETY: the caller vouches for the memory, and tables are only read.
        let (bundle, lists) =
            unsafe { (records::<Bundle>(&self.bundles)[index], records(&self.lists)) };
        (bundle, &lists[bundle.list as usize..][..bundle.rows as usize])
    }

    unsafe fn member<T: Field>(&self, _: usize) {
        // SAFETY: the conditions of `reference` hold, and the driver's tables keep to the operands.
        unsafe {
            let of = |bundle: &Bundle| {
                elements::<T>(self.reflectors(), bundle.reflectors, bundle.elements())
            };
            if let Some(fronts) = self.fronts() {
                let origins = records::<u64>(&fronts.origins);
                let rows = |list: &[u32], first: u64, cols: u64| {
                    let start = |&row: &u32| origins[row as usize].wrapping_add(first);
                    Vec::from_iter(
                        list.iter()
                            .map(|row| elements(&fronts.elements, start(row), cols as usize)),
                    )
                };
                for index in fronts.factored.clone() {
                    let (bundle, list) = self.on_host(index);
                    let (panel, tolerance) = (
                        rows(list, bundle.first, bundle.cols),
                        T::Real::from_c64(fronts.tolerance.into()),
                    );
                    elements(&fronts.live, index as u64, 1)[0] =
                        factor(&bundle, panel, tolerance, of(&bundle));
                }
                for update in &records::<BundleUpdate>(&fronts.updates)[fronts.updated.clone()] {
                    let (bundle, list) = self.on_host(update.bundle as usize);
                    multiply(
                        &bundle,
                        of(&bundle),
                        true,
                        rows(list, update.first.into(), update.cols.into()),
                    );
                }
            }
            if let Some(RightHandSideWork { b, applied, adjoint }) = &self.sides {
                for (bundle, list) in applied.clone().map(|index| self.on_host(index)) {
                    let row = |&row: &u32| {
                        elements(b, u64::from(row) * b.layout.row_stride() as u64, b.cols())
                    };
                    multiply(&bundle, of(&bundle), *adjoint, list.iter().map(row).collect());
                }
            }
        }
    }
}

/// Factors the panel whose rows are `a`, and writes `V` and `T` to `out`. Returns the mask of live
/// columns.
fn factor<T: Field>(
    bundle: &Bundle,
    mut a: Vec<&mut [T]>,
    tolerance: T::Real,
    out: &mut [T],
) -> u64 {
    let (m, n, k) = (a.len(), bundle.cols as usize, bundle.order());
    out.fill(T::ZERO);
    let ((v, t), mut top, mut live) = (out.split_at_mut(m * k), 0, 0);
    for j in 0..n {
        let Some((head, tail)) = a[top..].split_first() else { break };
        let square = |x: T| (x.conjugate() * x).real();
        let squares = tail.iter().fold(T::Real::ZERO, |sum, row| sum + square(row[j]));
        if j < bundle.tested as usize && squares + square(head[j]) <= tolerance * tolerance {
            continue;
        }
        let Reflector { beta, tau, factor } = Reflector::new(head[j], squares);
        (top..m).for_each(|i| v[i * k + top] = if i == top { T::ONE } else { factor * a[i][j] });
        let dot = |x: &dyn Fn(usize) -> T| {
            (top..m).fold(T::ZERO, |sum, i| sum + v[i * k + top].conjugate() * x(i))
        };
        (j + 1..n).for_each(|col| {
            let weight = tau.conjugate() * dot(&|i| a[i][col]);
            (top..m).for_each(|i| a[i][col] -= weight * v[i * k + top]);
        });
        // T(:, j) = τ (e(j) − T Vᴴ v(j))
        for p in 0..top {
            let weight = tau * dot(&|i| v[i * k + p]).conjugate();
            (0..=p).for_each(|i| t[i * k + top] -= t[i * k + p] * weight);
        }
        t[top * k + top] = tau;
        a[top][..j].fill(T::ZERO);
        a[top][j] = T::from_real(beta);
        (top, live) = (top + 1, live | 1 << j);
    }
    live
}

/// `C -= V T Vᴴ C`, or the same with `Tᴴ`.
fn multiply<T: Field>(bundle: &Bundle, reflectors: &[T], adjoint: bool, mut c: Vec<&mut [T]>) {
    let (m, n, k) = (c.len(), c[0].len(), bundle.order());
    let (v, t) = reflectors.split_at(m * k);
    let t = |p: usize, q: usize| if adjoint { t[q * k + p].conjugate() } else { t[p * k + q] };
    (0..n).for_each(|j| {
        let dot =
            |p: usize| (0..m).fold(T::ZERO, |sum, i| sum + v[i * k + p].conjugate() * c[i][j]);
        let w = Vec::from_iter((0..k).map(dot));
        for p in 0..k {
            let weight = (0..k).fold(T::ZERO, |sum, q| sum + t(p, q) * w[q]);
            (0..m).for_each(|i| c[i][j] -= v[i * k + p] * weight);
        }
    });
}

impl Operation for FrontTileQr {
    fn name(&self) -> &'static str {
        "front_tile_qr"
    }

    fn precision(&self) -> Precision {
        self.reflectors().precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.tile[0], self.tile[1], self.tile[1], 1)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let sides = self.sides.iter_mut().map(|sides| &mut sides.b);
        let mut all = list_operands([&mut self.bundles, &mut self.lists], sides, []);
        all.extend(match &mut self.work {
            TileWork::Factor(FrontWork {
                elements, origins, reflectors, live, updates, ..
            }) => list_operands([origins, updates], [elements, live, reflectors], []),
            TileWork::Reuse(reflectors) => list_operands([reflectors], [], []),
        });
        all
    }

    reference_by_member!(bundles);
}
