//! The tables and the memory that the ops of sparse Cholesky, LDL and LU share.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::backend::{Access, Operand, Output, list_operands, records};
use crate::base::{Field, Scalar};

/// The factorizations of a square sparse matrix. `P` and `Q` are permutations, and the matrix may
/// first be scaled by powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Factorization {
    /// `P A Pᵀ = L Lᴴ`, for a Hermitian positive definite matrix.
    Cholesky,
    /// `P A Pᵀ = L D Lᴴ` with blocks of order one and two in `D`, for a Hermitian matrix.
    Ldl,
    /// `P A Q = L U`, for any square matrix.
    Lu,
}

/// The pivots of a panel, which are chosen among the rows of its diagonal tile.
pub const PANEL: usize = 32;

/// The bits of a pivot's mark that say which row of its diagonal tile it came from.
pub const MARK_SOURCE: u32 = 0xff;

/// The mark of a pivot that was too small, and has been replaced.
pub const MARK_PERTURBED: u32 = 0x100;

/// The mark of a pivot that is not finite, or in Cholesky not positive.
pub const MARK_FAILED: u32 = 0x200;

/// A front: a dense matrix whose first rows and columns are its pivots. Offsets count elements of
/// [`Fronts::store`], where all matrices lie by columns.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Supernode {
    /// The offset of the pivots' columns, `size × pivots`, which become those of `L`. What lies above
    /// their diagonal means nothing.
    pub lower: u64,
    /// The offset of the transposed `U`, `size × pivots`. For LDL that is `L D` while the front is
    /// being factored, and for Cholesky it is `lower`.
    pub upper: u64,
    /// The offset of the contribution block: the rest of the front, which is added to its parent. Of
    /// a Hermitian one, only the lower triangle has a meaning.
    pub block: u64,
    /// Where [`Fronts::indices`] has the position of each row of the contribution block. A map of
    /// `size` indices follows for each child, with the row of the child's block that is added to each
    /// row of this front, or −1.
    pub rows: u64,
    /// Where the front's `size` unknowns lie in the work vector of a solve.
    pub vector: u64,
    /// The position of the first pivot in the order of elimination.
    pub first: u32,
    /// The number of pivots, which may be 0.
    pub pivots: u32,
    /// The order of the front.
    pub size: u32,
    /// The leading dimension of `lower` and `upper`.
    pub ld: u32,
    /// The leading dimension of `block`.
    pub block_ld: u32,
    /// The number of children.
    pub children: u32,
    /// The index of the first child's [`Link`].
    pub first_link: u32,
    /// 1 if the pivots are not eliminated, so that the front is a Schur complement, and else 0.
    pub is_kept: u32,
}

/// What a front takes from one of its children.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Link {
    /// The offset of the child's contribution block.
    pub block: u64,
    /// The leading dimension of that block, or 0 if a [`ListedAdd`](super::ListedAdd) takes its place.
    pub block_ld: u64,
    /// Where the rows of that block lie in the work vector of a solve.
    pub vector: u64,
}

/// A part of a front or of a product, for one block of threads.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Task {
    /// The index of the front or of the product.
    pub item: u32,
    /// The tile's place down the item.
    pub down: u16,
    /// The tile's place across the item, or what else the op says.
    pub across: u16,
}

/// A batch of factorizations with one pattern. The tables are columns that all members share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fronts {
    /// Which factorization it is.
    pub kind: Factorization,
    /// The order of the matrix.
    pub order: usize,
    /// [`Supernode`] records, each after those of its children.
    pub nodes: Operand,
    /// [`Link`] records.
    pub links: Operand,
    /// The `i32` indices to which the other records point.
    pub indices: Operand,
    /// [`Task`] records.
    pub tasks: Operand,
    /// A column for each member. It starts with the diagonal element of each pivot, and for LDL goes
    /// on with the element under each in `D`. The fronts' matrices follow.
    pub store: Output,
    /// A column of indices for each member: the mark of each pivot, and then some scratch.
    pub marks: Output,
}

impl Fronts {
    pub(super) fn operands<'a>(
        &'a mut self,
        inputs: impl IntoIterator<Item = &'a mut Operand>,
        output: Option<&'a mut Output>,
    ) -> Vec<(&'a mut Operand, Access)> {
        let tables = [&mut self.nodes, &mut self.links, &mut self.indices, &mut self.tasks];
        let outputs = [&mut self.store, &mut self.marks].into_iter().chain(output);
        list_operands(tables.into_iter().chain(inputs), outputs, [])
    }
}

/// One member of some [`Fronts`] in host memory.
pub(super) struct HostFronts<'a, T> {
    pub kind: Factorization,
    pub order: usize,
    pub nodes: &'a [Supernode],
    pub tasks: &'a [Task],
    links: &'a [Link],
    pub indices: &'a [i32],
    store: *mut T,
    marks: *mut u32,
}

#[allow(clippy::mut_from_ref, reason = "an operand names memory, and does not hold it")]
impl<'a, T: Field> HostFronts<'a, T> {
    /// # Safety
    /// The conditions of `Operation::reference` hold for as long as this lives.
    #[inline(always)]
    pub unsafe fn new(fronts: &'a Fronts, member: usize) -> Self {
        // SAFETY: the caller vouches for the tables.
        unsafe {
            Self {
                kind: fronts.kind,
                order: fronts.order,
                nodes: records(&fronts.nodes),
                tasks: records(&fronts.tasks),
                links: records(&fronts.links),
                indices: records(&fronts.indices),
                store: fronts.store.address(member) as *mut T,
                marks: fronts.marks.address(member) as *mut u32,
            }
        }
    }

    /// Some `rows` of a column of the matrix at an `offset` in the store.
    ///
    /// # Safety
    /// The tables have these elements, and nothing else uses any that are written.
    #[inline(always)]
    pub unsafe fn column(&self, offset: u64, ld: u32, j: usize, rows: Range<usize>) -> &mut [T] {
        let start = offset as usize + j * ld as usize + rows.start;
        // SAFETY: the caller vouches for the elements.
        unsafe { std::slice::from_raw_parts_mut(self.store.add(start), rows.len()) }
    }

    /// The diagonal elements of the pivots at some positions, the elements under them in LDL, and
    /// their marks.
    ///
    /// # Safety
    /// As for [`column`](Self::column).
    #[inline(always)]
    pub unsafe fn pivots(&self, positions: Range<usize>) -> (&mut [T], &mut [T], &mut [u32]) {
        let under = if self.kind == Factorization::Ldl { positions.clone() } else { 0..0 };
        // SAFETY: the caller vouches for the elements.
        unsafe {
            let marks =
                std::slice::from_raw_parts_mut(self.marks.add(positions.start), positions.len());
            (self.column(0, 0, 0, positions), self.column(self.order as u64, 0, 0, under), marks)
        }
    }

    /// The positions of the rows of a front's contribution block.
    #[inline(always)]
    pub fn rows_of(&self, node: &Supernode) -> &'a [i32] {
        &self.indices[node.rows as usize..][..(node.size - node.pivots) as usize]
    }

    /// The link and the map of each child of a front.
    #[inline(always)]
    pub fn children(&self, node: &Supernode) -> impl Iterator<Item = (&'a Link, &'a [i32])> {
        let maps = &self.indices[node.rows as usize + (node.size - node.pivots) as usize..];
        let links = &self.links[node.first_link as usize..][..node.children as usize];
        links.iter().zip(maps.chunks(node.size as usize))
    }
}

/// Column `j` of `D⁻¹`, for the `diagonal` of `D` and the elements `under` that. Returns the diagonal
/// element, and the other one with its row, which is zero for a block of order one.
#[inline(always)]
pub(super) fn inverse_column<T: Field>(
    diagonal: &[T],
    under: &[T],
    j: usize,
) -> (T::Real, T, usize) {
    let (partner, element) = match j {
        _ if under[j] != T::ZERO => (j + 1, under[j]),
        1.. if under[j - 1] != T::ZERO => (j - 1, under[j - 1].conjugate()),
        _ => return (T::Real::ONE / diagonal[j].real(), T::ZERO, j),
    };
    let other = diagonal[partner].real();
    let determinant = diagonal[j].real() * other - (element * element.conjugate()).real();
    (other / determinant, -element * T::from_real(T::Real::ONE / determinant), partner)
}

/// `y -= factor x`.
#[inline(always)]
pub(super) fn subtract_column<T: Field>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y -= factor * x);
}

/// Implements `Operation` for an op with the field `fronts`, whose `member` is its reference. It takes
/// the op's name, and the two sizes of its shape and its further operands as functions of `$op`.
macro_rules! operation_on_fronts {
    ($type:ty, $name:literal, |$op:ident| $sizes:expr, $inputs:expr, $output:expr) => {
        impl $crate::backend::Operation for $type {
            fn name(&self) -> &'static str {
                $name
            }
            fn precision(&self) -> $crate::base::Precision {
                self.fronts.store.precision()
            }
            fn shape(&self) -> $crate::backend::tuning::Shape {
                let ($op, members) = (self, self.fronts.store.count());
                let [m, n] = $sizes;
                $crate::backend::tuning::Shape::new(m, n, n, members)
            }
            fn operands(&mut self) -> Vec<(&mut $crate::backend::Operand, $crate::backend::Access)> {
                let $op = self;
                $op.fronts.operands($inputs, $output)
            }
            unsafe fn reference(&self) {
                for member in 0..self.fronts.store.count() {
                    $crate::with_field!(self.precision(), T => {
                        // SAFETY: `member` has the conditions of `reference`.
                        unsafe { self.member::<T>(member) }
                    }, _ => unreachable!("drivers make this op for fields"))
                }
            }
        }
    };
}

pub(super) use operation_on_fronts;
