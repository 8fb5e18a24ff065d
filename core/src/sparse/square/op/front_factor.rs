//! The op that chooses and eliminates pivots.

use std::ops::Range;

use num_traits::Float;

use super::fronts::{
    Factorization, Fronts, HostFronts, MARK_FAILED, MARK_PERTURBED, PANEL, Supernode,
    inverse_column, operation_on_fronts, subtract_column,
};
use crate::base::{Divisor, Field, Scalar, first_largest};

/// The share of the largest candidate at which the diagonal element stays the pivot. The analysis
/// chose that element whatever the units, but the sizes of the others depend on them.
const THRESHOLD: f64 = 0.125;

/// Bunch and Kaufman's (1 + √17) / 8.
const ALPHA: f64 = 0.6403882032022076;

/// What becomes of a pivot of order one that is too small. Cholesky replaces none.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SmallPivots {
    /// The size under which a pivot is replaced.
    pub least: f64,
    /// The size of its replacement.
    pub replacement: f64,
    /// Where [`Fronts::indices`] has the sign, 1 or −1, that each pivot of LDL must have. Then no rows
    /// are interchanged, and a pivot of the other sign counts as too small.
    pub signs: Option<usize>,
}

/// What a [`FrontFactor`] does with each of its fronts.
#[derive(Clone, Copy, Debug)]
pub enum FrontPart {
    /// Assembles the front as [`ExtendAdd`](super::ExtendAdd) does, eliminates its pivots, and leaves
    /// its contribution block. It has no more than [`PANEL`] pivots, and at most this order.
    Whole(usize),
    /// Factors the diagonal tile of the panel with this index.
    Diagonal(usize),
}

/// Factors small fronts, or diagonal tiles of large ones.
///
/// A diagonal element that is under an eighth of the largest in the pivots' rows of its column gives
/// way. LU then takes that largest, and LDL follows Bunch and Kaufman among those rows. Interchanges
/// reach only the tile itself, and the rest of a whole front.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontFactor {
    /// The factorizations.
    pub fronts: Fronts,
    /// The tasks, each of which is a front. None has more pivots than the one before it.
    pub taken: Range<usize>,
    /// What is factored.
    pub part: FrontPart,
    /// The replacement of small pivots.
    pub small: SmallPivots,
}

/// A dense matrix by columns, whose first `pivots` rows and columns are being eliminated. Columns
/// that are finished stay as they were in their turn, and so lack their division by the pivot.
struct Tile<'a, T> {
    elements: &'a mut [T],
    size: usize,
    pivots: usize,
    is_lu: bool,
}

impl FrontFactor {
    /// The largest order of the dense matrices that the op works on.
    pub fn largest(&self) -> usize {
        match self.part {
            FrontPart::Whole(order) => order,
            FrontPart::Diagonal(_) => PANEL,
        }
    }

    /// Computes one member of the batch.
    ///
    /// # Safety
    /// The conditions of `Operation::reference` hold.
    #[inline(always)]
    pub unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the tables keep to the store, and each front has its matrices to itself.
        unsafe {
            let fronts = HostFronts::<T>::new(&self.fronts, member);
            let mut elements = vec![T::ZERO; self.largest().pow(2)];
            for task in &fronts.tasks[self.taken.clone()] {
                let node = &fronts.nodes[task.item as usize];
                let (start, size) = match self.part {
                    FrontPart::Whole(_) => (0, node.size as usize),
                    FrontPart::Diagonal(panel) => {
                        (panel * PANEL, PANEL.min(node.pivots as usize - panel * PANEL))
                    }
                };
                let (pivots, is_lu) =
                    (PANEL.min(node.pivots as usize - start), fronts.kind == Factorization::Lu);
                let mut tile = Tile { elements: &mut elements[..size * size], size, pivots, is_lu };
                tile.load(&fronts, node, start);
                if matches!(self.part, FrontPart::Whole(_)) {
                    tile.add_children(&fronts, node);
                }
                let first = node.first as usize + start;
                let (diagonal, under, marks) = fronts.pivots(first..first + pivots);
                let signs =
                    self.small.signs.map(|signs| &fronts.indices[signs + first..][..pivots]);
                self.eliminate(&mut tile, signs, diagonal, under, marks);
                tile.store(&fronts, node, start, diagonal, under);
            }
        }
    }

    #[inline(always)]
    fn eliminate<T: Field>(
        &self,
        tile: &mut Tile<T>,
        signs: Option<&[i32]>,
        diagonal: &mut [T],
        under: &mut [T],
        marks: &mut [u32],
    ) {
        let (kind, real) = (self.fronts.kind, |x: f64| T::Real::from_c64(x.into()));
        let (least, replacement) = (real(self.small.least), real(self.small.replacement));
        (0..).zip(&mut *marks).for_each(|(row, mark)| *mark = row);
        under.fill(T::ZERO);
        let mut j = 0;
        while j < tile.pivots {
            let (row, is_pair) = match kind {
                Factorization::Lu => {
                    let row = j + first_largest((j..tile.pivots).map(|i| tile.at(i, j).abs1()));
                    let stays = tile.at(j, j).abs1() >= real(THRESHOLD) * tile.at(row, j).abs1();
                    (if stays { j } else { row }, false)
                }
                Factorization::Ldl if signs.is_none() => tile.bunch_kaufman(j, least),
                _ => (j, false),
            };
            let last = j + usize::from(is_pair);
            tile.interchange(last, row);
            marks.swap(last, row);
            for (k, pivot) in (j..).zip(&mut diagonal[j..=last]) {
                *pivot =
                    if tile.is_lu { tile.at(k, k) } else { T::from_real(tile.at(k, k).real()) };
            }
            let pivot = diagonal[j];
            let is_finite =
                (pivot.abs1() + diagonal[last].abs1() + tile.at(last, j).abs1()).is_finite();
            if !is_finite || (kind == Factorization::Cholesky && pivot.real() <= T::Real::ZERO) {
                marks[j] |= MARK_FAILED;
            } else if kind != Factorization::Cholesky && !is_pair {
                let is_negative = signs.map_or(pivot.real() < T::Real::ZERO, |signs| signs[j] < 0);
                let sign = if is_negative { -T::Real::ONE } else { T::Real::ONE };
                if (if signs.is_some() { sign * pivot.real() } else { pivot.abs1() }) < least {
                    (diagonal[j], marks[j]) =
                        (T::from_real(sign * replacement), marks[j] | MARK_PERTURBED);
                }
            }
            if is_pair {
                under[j] = tile.at(last, j);
                tile.elements[last + j * tile.size] = T::ZERO;
                for k in j..=last {
                    let (on, off, partner) = inverse_column(diagonal, under, k);
                    tile.update(k, last + 1, |tile, i| {
                        (tile.at(i, k) * T::from_real(on) + tile.at(i, partner) * off).conjugate()
                    });
                }
            } else {
                let inverse = Divisor::new(diagonal[j]).divide(T::ONE);
                tile.update(j, j + 1, |tile, i| {
                    inverse * if tile.is_lu { tile.at(j, i) } else { tile.at(i, j).conjugate() }
                });
            }
            if kind == Factorization::Cholesky {
                diagonal[j] = T::from_real(pivot.real().sqrt());
            }
            j = last + 1;
        }
    }
}

impl<T: Field> Tile<'_, T> {
    #[inline(always)]
    fn at(&self, i: usize, j: usize) -> T {
        self.elements[i + j * self.size]
    }

    /// Takes the pivots' rows and columns from `start` on, with zeros for the rest.
    ///
    /// # Safety
    /// The front has them.
    #[inline(always)]
    unsafe fn load(&mut self, fronts: &HostFronts<T>, node: &Supernode, start: usize) {
        let m = self.size;
        self.elements[self.pivots * m..].fill(T::ZERO);
        for j in 0..self.pivots {
            // SAFETY: the caller vouches for the elements.
            let column =
                |offset| unsafe { fronts.column(offset, node.ld, start + j, start + j..start + m) };
            self.elements[j * m..][j..m].copy_from_slice(column(node.lower));
            if self.is_lu {
                (j..m)
                    .zip(column(node.upper))
                    .for_each(|(k, element)| self.elements[j + k * m] = *element);
            }
        }
    }

    /// # Safety
    /// The children's blocks are valid.
    #[inline(always)]
    unsafe fn add_children(&mut self, fronts: &HostFronts<T>, node: &Supernode) {
        for (link, map) in fronts.children(node) {
            let (mut rows, mut len) = ([0; 2 * PANEL + 1], 0);
            for (i, &source) in map.iter().enumerate() {
                rows[len] = i;
                len += usize::from(source >= 0);
            }
            for (source, &j) in rows[..len].iter().enumerate() {
                let top = if self.is_lu { 0 } else { source };
                // SAFETY: the child's block has an element for each pair of its rows.
                let from =
                    unsafe { fronts.column(link.block, link.block_ld as u32, source, top..len) };
                let to = &mut self.elements[j * self.size..][..self.size];
                rows[top..len].iter().zip(from).for_each(|(&i, term)| to[i] += *term);
            }
        }
    }

    /// The row that step `j` takes, and whether that is the second of a pair.
    #[inline(always)]
    fn bunch_kaufman(&self, j: usize, least: T::Real) -> (usize, bool) {
        if j + 1 == self.pivots {
            return (j, false);
        }
        let row = j + 1 + first_largest((j + 1..self.pivots).map(|i| self.at(i, j).abs1()));
        let (alpha, on, off) =
            (T::Real::from_c64(ALPHA.into()), self.at(j, j).real().abs(), self.at(row, j).abs1());
        if !(off >= least && on < T::Real::from_c64(THRESHOLD.into()) * off) {
            return (j, false);
        }
        let others =
            (j..self.pivots).filter(|&k| k != row).map(|k| self.at(row.max(k), row.min(k)).abs1());
        let largest = others.fold(off, T::Real::max);
        match on * (largest / off) >= alpha * off {
            true => (j, false),
            false => (row, self.at(row, row).real().abs() < alpha * largest),
        }
    }

    /// Interchanges two rows, and in a Hermitian matrix the columns too.
    #[inline(always)]
    fn interchange(&mut self, first: usize, second: usize) {
        let m = self.size;
        if first == second {
            return;
        }
        (0..if self.is_lu { m } else { first })
            .for_each(|k| self.elements.swap(first + k * m, second + k * m));
        if self.is_lu {
            return;
        }
        self.elements.swap(first + first * m, second + second * m);
        (second + 1..m).for_each(|i| self.elements.swap(i + first * m, i + second * m));
        for k in first + 1..second {
            (self.elements[k + first * m], self.elements[second + k * m]) =
                (self.at(second, k).conjugate(), self.at(k, first).conjugate());
        }
        self.elements[second + first * m] = self.at(second, first).conjugate();
    }

    /// Subtracts column `j` times `factor(k)` from each column `k`, in the rows and columns from `rest` on.
    #[inline(always)]
    fn update(&mut self, j: usize, rest: usize, factor: impl Fn(&Self, usize) -> T) {
        let m = self.size;
        for k in rest..m {
            let (factor, top) = (factor(self, k), if self.is_lu { rest } else { k });
            let (finished, column) = self.elements.split_at_mut(k * m);
            subtract_column(&mut column[top..m], factor, &finished[j * m..][top..m]);
        }
    }

    /// Writes the factors and any contribution block.
    ///
    /// # Safety
    /// The front has these matrices to itself.
    #[inline(always)]
    unsafe fn store(
        &self,
        fronts: &HostFronts<T>,
        node: &Supernode,
        start: usize,
        diagonal: &[T],
        under: &[T],
    ) {
        let (m, p) = (self.size, self.pivots);
        for j in 0..p {
            // SAFETY: the caller vouches for the elements.
            let column = |offset| unsafe {
                fronts.column(offset, node.ld, start + j, start + j + 1..start + m)
            };
            let of = |j_or_partner: usize| &self.elements[j_or_partner * m..][j + 1..m];
            if fronts.kind == Factorization::Ldl
                && let (on, off, partner) = inverse_column(diagonal, under, j)
                && partner != j
            {
                let terms = of(j).iter().zip(of(partner));
                column(node.lower)
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(l, (&x, &y))| *l = x * T::from_real(on) + y * off);
                if partner > j {
                    column(node.lower)[0] = T::ZERO;
                }
            } else {
                let inverse = Divisor::new(diagonal[j]).divide(T::ONE);
                column(node.lower).iter_mut().zip(of(j)).for_each(|(l, &x)| *l = x * inverse);
            }
            if self.is_lu {
                column(node.upper).iter_mut().zip(j + 1..m).for_each(|(u, k)| *u = self.at(j, k));
            }
        }
        for j in p..m {
            let top = if self.is_lu { p } else { j };
            // SAFETY: the caller vouches for the elements.
            let to = unsafe { fronts.column(node.block, node.block_ld, j - p, top - p..m - p) };
            to.copy_from_slice(&self.elements[j * m..][top..m]);
        }
    }
}

operation_on_fronts!(FrontFactor, "front_factor", |op| [op.taken.len(), op.largest()], [], None);
