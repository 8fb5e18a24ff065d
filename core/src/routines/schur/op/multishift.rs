//! The ops of a multishift QR sweep: chasing chains of bulges through windows on the diagonal, and
//! multiplying the rest of the matrix by what that did to each window.

use std::ops::Range;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};
use crate::routines::schur::host::Similarity;

/// Where the bulges of a sweep are during one pass.
///
/// A bulge carries two shifts, and follows the one before it by three rows. A chain of bulges fills
/// half a window, and crosses the other half in a pass. The next chain follows one window behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Chains {
    /// The rows of the unreduced block that is swept, which are at least three.
    pub active: Range<usize>,
    /// The order of a window, which is at least 6.
    pub window: usize,
    /// The number of bulges in all chains.
    pub bulges: usize,
    /// The number of passes before this one.
    pub pass: usize,
}

impl Chains {
    /// The bulges in a full chain.
    pub fn chain_len(&self) -> usize {
        self.window / 6
    }

    /// The number of chains.
    pub fn count(&self) -> usize {
        self.bulges.div_ceil(self.chain_len())
    }

    /// The rows by which each bulge moves in a pass.
    pub fn steps(&self) -> usize {
        self.window - 3 * self.chain_len() - 1
    }

    /// The first row of a chain's window, which need not lie in the matrix.
    pub fn top(&self, chain: usize) -> isize {
        let behind = chain * self.window + 3 * self.chain_len() - 2;
        (self.active.start + self.pass * self.steps()) as isize - behind as isize
    }

    /// The rows of a chain's window that lie in the active block.
    pub fn rows(&self, chain: usize) -> Range<usize> {
        let within =
            |row: isize| row.clamp(self.active.start as isize, self.active.end as isize) as usize;
        within(self.top(chain))..within(self.top(chain) + self.window as isize)
    }

    /// The rows in which some columns of a window's factor `U`, of an order, can be other than zero.
    pub fn terms(&self, cols: &Range<usize>, order: usize) -> Range<usize> {
        cols.start.saturating_sub(self.steps() + 1)..order.min(cols.end + 2 * self.chain_len())
    }

    /// The chains that have something to do in this pass. The sweep is over when all have gone before.
    pub fn moving(&self) -> Range<usize> {
        let count =
            |is: &dyn Fn(isize) -> bool| (0..self.count()).filter(|&c| is(self.top(c))).count();
        let reach = self.window as isize - 4;
        count(&|top| top + 2 >= self.active.end as isize)..count(&|top| {
            top + reach >= self.active.start as isize
        })
    }
}

/// Makes one pass of a multishift QR sweep within the windows of the moving [`Chains`], as LAPACK's
/// `laqr5` does near the diagonal.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "laqr5")]
pub struct MultishiftChase {
    /// One Hessenberg matrix with its bulges: `n × n`, general. Only the windows are used.
    pub h: Output,
    /// Where the bulges are.
    pub chains: Chains,
    /// The two shifts of each bulge: a complex column. Those of a real matrix are real or conjugate.
    pub shifts: Operand,
    /// Receives the product `U` of the reflectors in each window, side by side in a general matrix that
    /// is a window high. That of a window which is cut short lies at the start of its square.
    pub factors: Output,
}

impl MultishiftChase {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([mut h, mut factors], shifts) = unsafe {
            let matrices = [&self.h, &self.factors].map(|x| Host::<T>::new(x, member));
            (matrices, Host::<T::Complex>::new(&self.shifts, member))
        };
        let (chains, len) = (&self.chains, self.chains.chain_len());
        for chain in chains.moving() {
            let rows = chains.rows(chain);
            let (order, first) = (rows.len(), rows.start);
            let leading = Similarity::<T>::leading_for(order);
            let mut elements = Reused::filled(T::ZERO, 2 * leading * order);
            let mut window = Similarity::new(order, &mut elements);
            // A bulge reaches three rows under the diagonal.
            let places = || (0..order).flat_map(|j| (0..order.min(j + 4)).map(move |i| (i, j)));
            places().for_each(|(i, j)| window[(i, j)] = h.stored(first + i, first + j));
            window.reset_vectors();
            let leader = chains.top(chain) + 3 * len as isize - 2;
            for step in 0..chains.steps() {
                for bulge in chain * len..chains.bulges.min((chain + 1) * len) {
                    let row = leader + step as isize - 3 * (bulge % len) as isize;
                    if row < chains.active.start as isize || row + 2 > chains.active.end as isize {
                        continue;
                    }
                    let pair = || [0, 1].map(|shift| shifts.stored(2 * bulge + shift, 0));
                    let column = (row as usize == chains.active.start)
                        .then(|| window.first_column(0, pair()));
                    window.chase(row as usize - first, column, order, 0..order);
                }
            }
            places().for_each(|(i, j)| h.set(first + i, first + j, window[(i, j)]));
            for (j, column) in window.z.chunks(leading).enumerate() {
                (0..order).for_each(|i| factors.set(i, chain * chains.window + j, column[i]));
            }
        }
    }
}

impl Operation for MultishiftChase {
    fn name(&self) -> &'static str {
        "multishift_chase"
    }

    fn precision(&self) -> Precision {
        self.h.precision()
    }

    fn shape(&self) -> Shape {
        self.factors.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.shifts], [&mut self.h, &mut self.factors], [])
    }

    reference_by_member!(h);
}

/// Multiplies in place by the factors of a [`MultishiftChase`]: the rows above each window by `U`, the
/// columns to its right by `Uᴴ`, and `Z` by `U`. If a backend declines the op, the driver uses gemm.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MultishiftUpdate {
    /// One matrix: `n × n`, general.
    pub h: Output,
    /// Where the windows are.
    pub chains: Chains,
    /// The rows and columns of `H` that are updated, which include the active ones.
    pub updated: Range<usize>,
    /// The factors, as the chase wrote them.
    pub factors: Operand,
    /// `Z`, if it is wanted: general, with `n` columns.
    pub z: Option<Output>,
}

impl MultishiftUpdate {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |x| unsafe { Host::<T>::new(x, member) };
        let (transposed, factors) = (self.h.transpose(), host(&self.factors));
        for chain in self.chains.moving() {
            let rows = self.chains.rows(chain);
            let of_h = [
                (&*self.h, self.updated.start..rows.start, false),
                (&transposed, rows.end..self.updated.end, true),
            ];
            let of_z = self.z.as_deref().map(|z| (z, 0..z.rows(), false));
            for (operand, lines, is_left) in of_h.into_iter().chain(of_z) {
                let mut x = host(operand);
                for line in lines {
                    let old = Reused::from_iter(rows.clone().map(|k| x.stored(line, k)));
                    for j in 0..rows.len() {
                        let u = |k| factors.stored(k, chain * self.chains.window + j);
                        let term = |k| old[k] * if is_left { u(k).conjugate() } else { u(k) };
                        x.set(
                            line,
                            rows.start + j,
                            (0..rows.len()).fold(T::ZERO, |sum, k| sum + term(k)),
                        );
                    }
                }
            }
        }
    }
}

impl Operation for MultishiftUpdate {
    fn name(&self) -> &'static str {
        "multishift_update"
    }

    fn precision(&self) -> Precision {
        self.h.precision()
    }

    fn shape(&self) -> Shape {
        self.factors.shape(self.h.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.factors], [&mut self.h].into_iter().chain(&mut self.z), [])
    }

    reference_by_member!(h);
}
