//! Divide and conquer for two diagonals, after Cuppen, and Gu and Eisenstat.
//!
//! A node is a run of rows, and a level cuts the matrix into nodes of one size but for the last.
//! The vectors of a level are kept as a tall matrix, in which each node has its own rows.
//!
//! A node of a tridiagonal matrix is its diagonal block, less its shares of the elements that join
//! it to its neighbours: see [`tear`]. Its values ascend.
//!
//! An upper bidiagonal matrix is given a column of zeros, and so has one more row in these
//! operands. A node is its diagonal block with zeros for the last row, which joins it to the next.
//! Its values descend to that row's zero, whose left vector is the row itself.

mod node;
mod secular;

use std::ops::Range;

use node::Node;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Precision, Real, power_of_two};

/// A step of [`DivideAndConquer`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a box would allocate for each launch")]
pub enum DivideAndConquerStep {
    /// Finds the values and vectors of the nodes, whose size is at most
    /// [`DivideAndConquer::LARGEST_LEAF`].
    Leaves {
        /// The right vectors, or the eigenvectors. It has a column for each row of a node.
        right: Output,
        /// The left vectors, if they are wanted.
        left: Option<Output>,
        /// Scratch of twice as many columns.
        scratch: Output,
    },
    /// Replaces the values of each pair of nodes with those of the node that they make.
    Merge {
        /// The right vectors of the nodes.
        right: Operand,
    },
    /// Writes out some columns of the last merge's factor. The rows of a node's vectors, times its
    /// rows of the factor, are its rows of the merged vectors. Columns that a last, short node
    /// lacks get zeros.
    Factor {
        /// Whether it is for the left vectors.
        is_left: bool,
        /// The first column.
        first: usize,
        /// Where they go.
        to: Output,
    },
}

/// A step towards the eigenvectors of a tridiagonal matrix, or the singular vectors of a bidiagonal
/// one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DivideAndConquer {
    /// Which.
    pub step: DivideAndConquerStep,
    /// The size of the nodes, before any merge.
    pub size: usize,
    /// `n × 2`: the diagonal, and the one beside it with a last zero. The largest is below 2, or
    /// for a bidiagonal matrix below twice [`SINGULAR_SIZE`](Self::SINGULAR_SIZE), and is at least
    /// half of that unless all are zero.
    pub diagonals: Operand,
    /// The values in the first of [`STATE`](Self::STATE) contiguous columns, and the last merge in
    /// the others. It has `n + 1` rows if the matrix is bidiagonal, and else `n`.
    pub state: Output,
    /// [`LINKS`](Self::LINKS) contiguous columns of indices, with the rest of the last merge.
    pub links: Output,
}

impl DivideAndConquer {
    /// The most rows of a leaf.
    pub const LARGEST_LEAF: usize = 64;
    /// The size to which a bidiagonal matrix is scaled. Its values are squared, so they need more
    /// range.
    pub const SINGULAR_SIZE: f64 = 4096.0;
    /// The columns of `state`.
    pub const STATE: usize = 9;
    /// The columns of `links`.
    pub const LINKS: usize = 5;

    /// Whether the matrix is bidiagonal.
    pub fn is_singular(&self) -> bool {
        self.state.rows() > self.diagonals.rows()
    }

    unsafe fn member<R: Real>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<R>::new(operand, member) };
        // SAFETY: as above.
        let mut links = unsafe { Host::<u32>::new(&self.links, member) };
        let (a, mut state, singular) =
            (host(&self.diagonals), host(&self.state), self.is_singular());
        let order = self.diagonals.rows();
        let mut tree = Tree { a, state: state.columns(), links: links.columns(), singular, order };
        let all = 0..self.state.rows();
        match &self.step {
            DivideAndConquerStep::Leaves { right, left, .. } => {
                let mut sides = [&**right, left.as_deref().unwrap_or(right)].map(host);
                let sides = &mut sides[..1 + usize::from(left.is_some())];
                runs(all, self.size).for_each(|leaf| tree.solve(leaf, self.size, sides));
            }
            DivideAndConquerStep::Merge { right } => {
                runs(all, 2 * self.size).for_each(|rows| tree.merge(rows, self.size, &host(right)));
            }
            DivideAndConquerStep::Factor { is_left, first, to } => {
                let (cols, mut to) = (to.cols(), host(to));
                for rows in runs(all, 2 * self.size) {
                    let node = tree.node(rows.clone(), self.size);
                    for j in 0..cols {
                        node.column(first + j, *is_left, |i, x| to.set(rows.start + i, j, x));
                    }
                }
            }
        }
    }
}

fn runs(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(size).map(move |first| first..rows.end.min(first + size))
}

/// The size below which eigenvalues, or the squares of singular values, are not told apart.
fn resolution<R: Real>() -> R {
    power_of_two(-64, -512)
}

/// What the two nodes beside a joint take from their diagonals. The product is the square of the
/// element between them, so the rest is of rank one. Each share is in proportion to its own
/// diagonal, as far as the norm allows: equal shares would round away the smaller side of a graded
/// matrix.
fn tear<R: Real>([above, beside, below]: [R; 3]) -> [R; 2] {
    let (larger, smaller) = (above.abs().max(below.abs()), above.abs().min(below.abs()));
    let (size, floor) = (beside.abs(), resolution::<R>());
    let ratio = (larger / smaller.max(floor)).sqrt().min(larger / size.max(floor)).max(R::ONE);
    if above.abs() >= below.abs() {
        [size * ratio, size / ratio]
    } else {
        [size / ratio, size * ratio]
    }
}

/// One member.
struct Tree<'a, R> {
    a: Host<'a, R>,
    state: [&'a mut [R]; DivideAndConquer::STATE],
    links: [&'a mut [u32]; DivideAndConquer::LINKS],
    singular: bool,
    /// The rows of `a`.
    order: usize,
}

impl<R: Real> Tree<'_, R> {
    fn node(&mut self, rows: Range<usize>, upper: usize) -> Node<'_, R> {
        let state = self.state.each_mut().map(|column| &mut column[rows.clone()]);
        let links = self.links.each_mut().map(|column| &mut column[rows.clone()]);
        Node::new(state, links, upper, self.singular)
    }

    /// A row's element of the diagonal, the one beside it, and the next of the diagonal, unless it
    /// is the last row.
    fn joint(&self, row: usize) -> Option<[R; 3]> {
        (row + 1 < self.order)
            .then(|| [self.a.get(row, 0), self.a.get(row, 1), self.a.get(row + 1, 0)])
    }

    /// Merges the first `upper` of some rows with any others.
    fn merge(&mut self, rows: Range<usize>, upper: usize, right: &Host<R>) {
        let last = rows.start + upper - 1;
        let factors = (rows.len() > upper).then(|| match self.joint(last) {
            Some(joint @ [_, e, _]) if !self.singular => {
                let [above, below] = tear(joint);
                [above.sqrt(), below.sqrt().copysign(e)]
            }
            _ => [0, 1].map(|which| self.a.get(last, which)),
        });
        let edge = |i: usize| right.stored(last + i / upper, i % upper);
        self.node(rows, upper).merge(factors, edge);
    }

    /// Merges a leaf up from single rows.
    fn solve(&mut self, leaf: Range<usize>, size: usize, sides: &mut [Host<R>]) {
        for i in leaf.clone() {
            let shares = |i: usize| self.joint(i).map_or([R::ZERO; 2], tear);
            self.state[0][i] = match self.singular {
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
            for rows in runs(leaf.clone(), 2 * upper) {
                self.merge(rows.clone(), upper, &sides[0]);
                let (node, len) = (self.node(rows.clone(), upper), rows.len());
                for (index, side) in sides.iter_mut().enumerate() {
                    let mut merged = Reused::filled(R::ZERO, len * len);
                    for (j, column) in merged.chunks_mut(len).enumerate() {
                        node.column(j, index == 1, |p, x| {
                            for i in runs(0..len, upper).nth(p / upper).into_iter().flatten() {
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
        let (a, own) = (&mut self.diagonals, [&mut self.state, &mut self.links]);
        match &mut self.step {
            DivideAndConquerStep::Leaves { right, left, scratch } => {
                list_operands([a], own.into_iter().chain([right, scratch]).chain(left), [])
            }
            DivideAndConquerStep::Merge { right } => list_operands([a, right], own, []),
            DivideAndConquerStep::Factor { to, .. } => {
                list_operands([a], own.into_iter().chain([to]), [])
            }
        }
    }

    reference_by_member!(state in reals);
}
