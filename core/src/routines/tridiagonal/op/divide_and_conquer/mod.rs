//! The op for the steps of divide and conquer on a tridiagonal or bidiagonal matrix, after Cuppen,
//! and Gu and Eisenstat.
//!
//! This file has the op and the walk over its nodes. `node` merges two nodes, and `secular` solves
//! the secular equation of a merge.

mod node;
mod secular;

use std::ops::Range;

use node::{LINK_COLUMNS, Node, STATE_COLUMNS, resolution};

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, check_interrupt, list_operands,
    reference_by_member,
};
use crate::base::{Precision, Real, Result};

/// Which step a [`DivideAndConquer`] makes, with the operands of that step. Each operand has as
/// many rows as [`state`](DivideAndConquer::state).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a box would allocate for each launch")]
pub enum DivideAndConquerStep {
    /// Finds the values and vectors of every node, whose size is at most
    /// [`DivideAndConquer::LARGEST_LEAF`]. This is the job of LAPACK's `steqr` or `lasdq` at the
    /// leaves.
    Leaves {
        /// Receives the eigenvectors, or the right singular vectors, in `size` columns.
        right: Output,
        /// Receives the left singular vectors in `size` columns, if they are wanted.
        left: Option<Output>,
        /// Scratch of `2 size` columns.
        scratch: Output,
    },
    /// Merges each pair of nodes, and replaces their values with those of the merged node. It
    /// deflates and solves the secular equation, as `laed2` and `laed4`, or `lasd2` and `lasd4`,
    /// do.
    Merge {
        /// The eigenvectors, or the right singular vectors, of the nodes before the merge.
        right: Operand,
    },
    /// Writes out some columns of the last merge's factor, the matrix that `laed3` or `lasd3`
    /// multiplies by. A node's vectors, times its rows of the factor, are its rows of the merged
    /// vectors. Columns that a last, short node lacks receive zeros.
    Factor {
        /// Whether the factor is that of the left singular vectors.
        is_left: bool,
        /// The first column of the factor to write.
        first: usize,
        /// Receives the columns from `first` on.
        to: Output,
    },
}

/// Makes one step of divide and conquer, towards the eigenvectors of a real symmetric tridiagonal
/// matrix or the singular vectors of an upper bidiagonal one. These are the steps of LAPACK's
/// `stedc` and `bdsdc` other than their calls of gemm.
///
/// A *node* is a run of rows, and a level of the tree cuts the matrix into nodes of one size, but
/// for the last. The vectors of a level are kept as one tall matrix, with each node's vectors in
/// that node's rows.
///
/// A node of a tridiagonal matrix is its diagonal block, less its shares of the rank-one terms that
/// join it to its neighbours. Its values ascend.
///
/// A bidiagonal matrix is given a column of zeros, and so has one more row in these operands. A
/// node is its diagonal block with zeros for the last row, which joins it to the next node. Its
/// values descend to that row's zero, whose left vector is the unit vector of that row.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias(
    "laed0", "laed1", "laed2", "laed3", "laed4", "lasd0", "lasd1", "lasd2", "lasd3", "lasd4"
))]
pub struct DivideAndConquer {
    /// Which step to make.
    pub step: DivideAndConquerStep,
    /// The rows of each node, before any merge that the step makes or writes out.
    pub size: usize,
    /// The matrix: `n × 2`, real. The columns are the diagonal, and the off-diagonal with a last
    /// zero. Unless all are zero, the largest element is from 1 up to 2 in size, times
    /// [`SINGULAR_SIZE`](Self::SINGULAR_SIZE) if the matrix is bidiagonal.
    pub diagonals: Operand,
    /// The real numbers that one step leaves for the next, in [`STATE`](Self::STATE) contiguous
    /// columns. The first column has the nodes' values, and the others describe the last merge. It
    /// has `n + 1` rows if the matrix is bidiagonal, and else `n`.
    pub state: Output,
    /// The indices that describe the last merge, in [`LINKS`](Self::LINKS) contiguous columns, with
    /// as many rows as `state`.
    pub links: Output,
}

impl DivideAndConquer {
    /// The most rows of a leaf.
    pub const LARGEST_LEAF: usize = 64;
    /// The size to which a bidiagonal matrix is scaled. Its values are squared, so they need more
    /// range.
    pub const SINGULAR_SIZE: f64 = 4096.0;
    /// The number of columns of [`state`](Self::state).
    pub const STATE: usize = STATE_COLUMNS;
    /// The number of columns of [`links`](Self::links).
    pub const LINKS: usize = LINK_COLUMNS;

    /// Whether the matrix is bidiagonal, and not tridiagonal.
    pub fn is_bidiagonal(&self) -> bool {
        self.state.rows() > self.diagonals.rows()
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<R: Real>(&self, member: usize) {
        // SAFETY: the conditions are passed on. The queue reports an interrupt.
        _ = unsafe { self.make_step::<R>(member) };
    }

    /// Computes one member as [`member`](Self::member) does, and fails if it is interrupted.
    unsafe fn make_step<R: Real>(&self, member: usize) -> Result<()> {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<R>::new(operand, member) };
        // SAFETY: the conditions of `reference` hold.
        let mut links = unsafe { Host::<u32>::new(&self.links, member) };
        let (a, mut state, is_bidiagonal) =
            (host(&self.diagonals), host(&self.state), self.is_bidiagonal());
        let order = self.diagonals.rows();
        let mut tree =
            Tree { a, state: state.columns(), links: links.columns(), is_bidiagonal, order };
        let all = 0..self.state.rows();
        match &self.step {
            DivideAndConquerStep::Leaves { right, left, .. } => {
                let mut sides = [&**right, left.as_deref().unwrap_or(right)].map(host);
                let sides = &mut sides[..1 + usize::from(left.is_some())];
                nodes_of(all, self.size).try_for_each(|leaf| tree.solve(leaf, self.size, sides))
            }
            DivideAndConquerStep::Merge { right } => nodes_of(all, 2 * self.size)
                .try_for_each(|rows| tree.merge(rows, self.size, &host(right))),
            DivideAndConquerStep::Factor { is_left, first, to } => {
                let (cols, mut to) = (to.cols(), host(to));
                for rows in nodes_of(all, 2 * self.size) {
                    let node = tree.node(rows.clone(), self.size);
                    for j in 0..cols {
                        check_interrupt(rows.len())?;
                        node.column(first + j, *is_left, |i, x| to.set(rows.start + i, j, x));
                    }
                }
                Ok(())
            }
        }
    }
}

/// Cuts `rows` into nodes of `size` rows, of which the last may be shorter.
fn nodes_of(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(size).map(move |first| first..rows.end.min(first + size))
}

/// Cuppen's rank-one tearing: what the two nodes on either side of an off-diagonal element subtract
/// from the diagonal elements `above` and `below` it.
///
/// The product of the two shares is the square of that element, so what is torn out has rank one.
/// Each share is in proportion to its diagonal element, as far as the norm allows: equal shares
/// would round away the smaller side of a graded matrix.
fn tear<R: Real>([above, off_diagonal, below]: [R; 3]) -> [R; 2] {
    let (larger, smaller) = (above.abs().max(below.abs()), above.abs().min(below.abs()));
    let (size, floor) = (off_diagonal.abs(), resolution::<R>());
    let ratio = (larger / smaller.max(floor)).sqrt().min(larger / size.max(floor)).max(R::ONE);
    if above.abs() >= below.abs() {
        [size * ratio, size / ratio]
    } else {
        [size / ratio, size * ratio]
    }
}

/// The matrix and the state of one member of the batch.
struct Tree<'a, R> {
    a: Host<'a, R>,
    state: [&'a mut [R]; DivideAndConquer::STATE],
    links: [&'a mut [u32]; DivideAndConquer::LINKS],
    is_bidiagonal: bool,
    /// The rows of `a`.
    order: usize,
}

impl<R: Real> Tree<'_, R> {
    /// The node that two nodes make, where the first has `upper` of the `rows`.
    fn node(&mut self, rows: Range<usize>, upper: usize) -> Node<'_, R> {
        let state = self.state.each_mut().map(|column| &mut column[rows.clone()]);
        let links = self.links.each_mut().map(|column| &mut column[rows.clone()]);
        Node::new(state, links, upper, self.is_bidiagonal)
    }

    /// The elements that join a row to the next: its diagonal element, the off-diagonal one, and
    /// the next diagonal element. The last row has none.
    fn joint(&self, row: usize) -> Option<[R; 3]> {
        (row + 1 < self.order)
            .then(|| [self.a.get(row, 0), self.a.get(row, 1), self.a.get(row + 1, 0)])
    }

    /// Merges the node in the first `upper` of the `rows` with the node in the rest, if there is
    /// one.
    fn merge(&mut self, rows: Range<usize>, upper: usize, right: &Host<R>) -> Result<()> {
        let last = rows.start + upper - 1;
        let factors = (rows.len() > upper).then(|| match self.joint(last) {
            Some(joint @ [_, e, _]) if !self.is_bidiagonal => {
                let [above, below] = tear(joint);
                [above.sqrt(), below.sqrt().copysign(e)]
            }
            _ => [0, 1].map(|which| self.a.get(last, which)),
        });
        let edge = |i: usize| right.stored(last + i / upper, i % upper);
        self.node(rows, upper).merge(factors, edge)
    }

    /// Finds the values and vectors of a leaf, by merging it up from single rows. `sides` has the
    /// output for the right vectors, and then any for the left.
    fn solve(&mut self, leaf: Range<usize>, size: usize, sides: &mut [Host<R>]) -> Result<()> {
        check_interrupt(size.pow(3))?;
        for i in leaf.clone() {
            let shares = |i: usize| self.joint(i).map_or([R::ZERO; 2], tear);
            self.state[0][i] = match self.is_bidiagonal {
                true => R::ZERO,
                false => {
                    self.a.get(i, 0)
                        - shares(i)[0]
                        - i.checked_sub(1).map_or(R::ZERO, |above| shares(above)[1])
                }
            };
            for side in &mut *sides {
                (0..size).for_each(|j| side.set(i, j, if j == 0 { R::ONE } else { R::ZERO }));
            }
        }
        for upper in (0..).map(|level| 1 << level).take_while(|&upper| upper < size) {
            for rows in nodes_of(leaf.clone(), 2 * upper) {
                self.merge(rows.clone(), upper, &sides[0])?;
                let (node, len) = (self.node(rows.clone(), upper), rows.len());
                for (index, side) in sides.iter_mut().enumerate() {
                    let mut merged = Reused::filled(R::ZERO, len * len);
                    for (j, column) in merged.chunks_mut(len).enumerate() {
                        node.column(j, index == 1, |p, x| {
                            for i in nodes_of(0..len, upper).nth(p / upper).into_iter().flatten() {
                                column[i] += side.stored(rows.start + i, p % upper) * x;
                            }
                        });
                    }
                    for (index, &x) in merged.iter().enumerate() {
                        side.set(rows.start + index % len, index / len, x);
                    }
                }
            }
        }
        Ok(())
    }
}

impl Operation for DivideAndConquer {
    fn name(&self) -> &'static str {
        "divide_and_conquer"
    }

    fn precision(&self) -> Precision {
        self.state.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.state.rows(), self.size, self.size, self.state.count())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let (a, shared) = (&mut self.diagonals, [&mut self.state, &mut self.links]);
        match &mut self.step {
            DivideAndConquerStep::Leaves { right, left, scratch } => {
                list_operands([a], shared.into_iter().chain([right, scratch]).chain(left), [])
            }
            DivideAndConquerStep::Merge { right } => list_operands([a, right], shared, []),
            DivideAndConquerStep::Factor { to, .. } => {
                list_operands([a], shared.into_iter().chain([to]), [])
            }
        }
    }

    reference_by_member!(state in reals);
}
