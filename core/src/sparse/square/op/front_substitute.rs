//! The op that solves with the factors of sparse Cholesky, LDL or LU.

use std::ops::Range;
use std::sync::Arc;

use super::fronts::{
    Factorization, Fronts, HostFronts, MARK_SOURCE, PANEL, Supernode, inverse_column,
    operation_on_fronts, subtract_column,
};
use crate::backend::{Host, Operand, Output};
use crate::base::{Divisor, Field};
use crate::routines::scaling::op::ldexp;

/// Fronts that need only those of earlier levels in the forward pass, and of later ones in the backward pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SolveLevel {
    /// The tasks of the forward pass, each of which is [`PANEL`] rows of a front. They follow those of
    /// the level before.
    pub forward: Range<usize>,
    /// The tasks of the backward pass, each of which is a panel of a front. They follow those of the
    /// level after.
    pub backward: Range<usize>,
    /// The most pivots of a front.
    pub most_pivots: usize,
    /// The levels of one phase have fronts of similar sizes, and are best launched together.
    pub phase: usize,
}

/// Solves `A X = B`, or with the transpose of `A`, by substitution forward and backward. The unknowns
/// of a front that is kept become zero.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontSubstitute {
    /// The factorizations. Their marks end in [`COUNTERS`](Self::COUNTERS) indices of scratch.
    pub fronts: Fronts,
    /// The order of the tasks. Each needs only tasks before it.
    pub levels: Arc<[SolveLevel]>,
    /// Whether the system is with the transpose.
    pub is_transposed: bool,
    /// Whether the system is with the conjugate.
    pub is_conjugated: bool,
    /// Where [`Fronts::indices`] has the row of `B` at each position, and the row of `X`.
    pub rows: [usize; 2],
    /// The exponents of two by which to multiply the rows of `B`, and those of `X`: real columns.
    pub exponents: Option<[Operand; 2]>,
    /// Where the store has a work vector for each right-hand side.
    pub work: usize,
    /// The length of a work vector, which ends with an unknown for each position.
    pub work_len: usize,
    /// `B`, which is overwritten with `X`: general.
    pub b: Output,
}

impl FrontSubstitute {
    /// The counters that a kernel may use.
    pub const COUNTERS: usize = 8;

    /// Whether the factors are conjugated in the forward pass, and in the backward pass.
    pub fn conjugations(&self) -> [bool; 2] {
        match self.fronts.kind {
            Factorization::Lu => [self.is_conjugated; 2],
            _ => {
                [self.is_conjugated != self.is_transposed, self.is_conjugated == self.is_transposed]
            }
        }
    }

    /// Whether the forward pass is with `Uᵀ` and the backward one with `Lᵀ`, as in a transposed LU.
    pub fn starts_with_upper(&self) -> bool {
        self.fronts.kind == Factorization::Lu && self.is_transposed
    }

    /// The offset of a front's matrix in a pass, and whether that has a unit diagonal and interchanges.
    #[inline(always)]
    fn factor(&self, node: &Supernode, is_forward: bool) -> (u64, bool) {
        match self.fronts.kind {
            Factorization::Lu if is_forward == self.starts_with_upper() => (node.upper, false),
            kind => (node.lower, kind != Factorization::Cholesky),
        }
    }

    /// Computes one member of the batch.
    ///
    /// # Safety
    /// The conditions of `Operation::reference` hold.
    #[inline(always)]
    pub unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the tables keep to the store, in which the work vectors overlap no factor.
        unsafe {
            let (fronts, mut b) =
                (HostFronts::<T>::new(&self.fronts, member), Host::<T>::new(&self.b, member));
            let work = fronts.column(self.work as u64, 0, 0, 0..self.work_len * self.b.cols());
            let [given, wanted] = self.rows.map(|start| &fronts.indices[start..][..fronts.order]);
            let exponents = self
                .exponents
                .as_ref()
                .map(|both| both.each_ref().map(|one| Host::<T::Real>::new(one, member)));
            let scaled = |x: T, which: usize, row: usize| {
                let power =
                    exponents.as_ref().map_or(0.0, |both| both[which].stored(row, 0).into()) as i32;
                T::from_parts(ldexp(x.real(), power), ldexp(x.imag(), power))
            };
            // Solving for the conjugate spares the conjugation of the factors in one pass.
            let [conjugates, conjugates_backward] = self.conjugations();
            let (flips, unknowns) =
                (conjugates != conjugates_backward, self.work_len - fronts.order);
            let conjugate_if = |wanted: bool, x: T| if wanted { x.conjugate() } else { x };
            for (side, work) in work.chunks_mut(self.work_len).enumerate() {
                for (x, &row) in work[unknowns..].iter_mut().zip(given) {
                    *x = conjugate_if(
                        conjugates,
                        scaled(b.stored(row as usize, side), 0, row as usize),
                    );
                }
            }
            for node in fronts.nodes.iter().filter(|node| node.is_kept == 0) {
                self.forward(&fronts, node, work);
            }
            for node in fronts.nodes.iter().rev() {
                self.backward(&fronts, node, flips, work);
            }
            for (side, work) in work.chunks(self.work_len).enumerate() {
                for (&x, &row) in work[unknowns..].iter().zip(wanted) {
                    b.set(row as usize, side, scaled(conjugate_if(conjugates, x), 1, row as usize));
                }
            }
        }
    }

    /// Solves for a front's pivots, and leaves what they subtract from its other rows.
    ///
    /// # Safety
    /// As for [`member`](Self::member).
    #[inline(always)]
    unsafe fn forward<T: Field>(&self, fronts: &HostFronts<T>, node: &Supernode, work: &mut [T]) {
        let (p, m, first) = (node.pivots as usize, node.size as usize, node.first as usize);
        let (vector, (factor, is_unit)) = (node.vector as usize, self.factor(node, true));
        // SAFETY: the front has these pivots and columns, and nothing writes them.
        let ((diagonal, _, marks), column) = unsafe {
            (fronts.pivots(first..first + p), |j: usize| {
                &*fronts.column(factor, node.ld, j, j + 1..m)
            })
        };
        for work in work.chunks_mut(self.work_len) {
            work.copy_within(
                self.work_len - fronts.order + first..self.work_len - fronts.order + first + p,
                vector,
            );
            let (earlier, y) = work.split_at_mut(vector);
            y[p..m].fill(T::ZERO);
            for (link, map) in fronts.children(node) {
                for (y, &source) in y.iter_mut().zip(map).filter(|pair| *pair.1 >= 0) {
                    *y += earlier[link.vector as usize + source as usize];
                }
            }
        }
        for start in (0..p).step_by(PANEL) {
            let panel = start..p.min(start + PANEL);
            for work in work.chunks_mut(self.work_len) {
                let y = &mut work[vector..][..m];
                if is_unit {
                    let mut given = [T::ZERO; PANEL];
                    given[..panel.len()].copy_from_slice(&y[panel.clone()]);
                    panel.clone().for_each(|j| y[j] = given[(marks[j] & MARK_SOURCE) as usize]);
                }
                for j in panel.clone() {
                    let known = if is_unit { y[j] } else { Divisor::new(diagonal[j]).divide(y[j]) };
                    y[j] = known;
                    subtract_column(&mut y[j + 1..], known, column(j));
                }
            }
        }
    }

    /// Finishes a front's pivots, once its other unknowns are known. If it `flips`, its factor is conjugated.
    ///
    /// # Safety
    /// As for [`member`](Self::member).
    #[inline(always)]
    unsafe fn backward<T: Field>(
        &self,
        fronts: &HostFronts<T>,
        node: &Supernode,
        flips: bool,
        work: &mut [T],
    ) {
        let (p, m, first) = (node.pivots as usize, node.size as usize, node.first as usize);
        let (vector, (factor, is_unit)) = (node.vector as usize, self.factor(node, false));
        // SAFETY: the front has these pivots and columns, and nothing writes them.
        let ((diagonal, under, marks), column) = unsafe {
            (fronts.pivots(first..first + p), |j: usize| {
                &*fronts.column(factor, node.ld, j, j + 1..m)
            })
        };
        for start in (0..p).step_by(PANEL).rev() {
            let (panel, mut found) = (start..p.min(start + PANEL), [T::ZERO; PANEL]);
            for work in work.chunks_mut(self.work_len) {
                let (y, x) = work.split_at_mut(self.work_len - fronts.order);
                let y = &mut y[vector..][..m];
                if node.is_kept != 0 {
                    x[first..][panel.clone()].fill(T::ZERO);
                    continue;
                }
                if panel.end == p {
                    y[p..]
                        .iter_mut()
                        .zip(fronts.rows_of(node))
                        .for_each(|(y, &row)| *y = x[row as usize]);
                }
                if fronts.kind == Factorization::Ldl {
                    for j in panel.clone() {
                        let (on, off, partner) = inverse_column(diagonal, under, j);
                        found[j - start] = y[j] * T::from_real(on) + y[partner] * off.conjugate();
                    }
                    y[panel.clone()].copy_from_slice(&found[..panel.len()]);
                }
                for j in panel.clone().rev() {
                    let rest = y[j]
                        - if flips {
                            dot(column(j), &y[j + 1..], T::conjugate)
                        } else {
                            dot(column(j), &y[j + 1..], |l| l)
                        };
                    y[j] = if is_unit { rest } else { Divisor::new(diagonal[j]).divide(rest) };
                }
                for j in panel.clone() {
                    x[first
                        + if is_unit { start + (marks[j] & MARK_SOURCE) as usize } else { j }] =
                        y[j];
                }
                y[panel.clone()].copy_from_slice(&x[first..][panel.clone()]);
            }
        }
    }
}

/// `Σ change(a(i)) x(i)`, in as many running sums as vectors need.
#[inline(always)]
fn dot<T: Field>(a: &[T], x: &[T], change: impl Fn(T) -> T) -> T {
    const SUMS: usize = 8;
    let ((a, a_rest), (x, x_rest)) = (a.as_chunks::<SUMS>(), x.as_chunks::<SUMS>());
    let rest = a_rest.iter().zip(x_rest).fold(T::ZERO, |sum, (&a, &x)| sum + change(a) * x);
    if a.is_empty() {
        return rest;
    }
    let mut sums = [T::ZERO; SUMS];
    for (a, x) in a.iter().zip(x) {
        (0..SUMS).for_each(|s| sums[s] += change(a[s]) * x[s]);
    }
    (0..SUMS / 2).fold(rest, |sum, s| sum + (sums[s] + sums[s + SUMS / 2]))
}

operation_on_fronts!(
    FrontSubstitute,
    "front_substitute",
    |op| [op.fronts.order, op.b.cols()],
    op.exponents.iter_mut().flatten(),
    Some(&mut op.b)
);
