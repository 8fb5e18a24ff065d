//! What the pivots of sparse factors tell, and what is left beside them: the inertia, the determinant
//! and the Schur complement.

use super::factors::{AnyFactors, SparseFactors};
use super::op::{Factorization, MARK_PERTURBED, MARK_SOURCE, PANEL};
use super::supernodes::inverse;
use crate::base::{Field, Layout, Result, Scalar, c64, host, lock};
use crate::dense::{LogDet, Matrix};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::{
    Selection, copy, copy_to_scratch, copy_triangle, gather_rows,
};
use crate::routines::indefinite::driver::Inertia;
use crate::routines::scaling::driver::map_in_place;
use crate::routines::scaling::op::PointwiseFunction::Ldexp;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

/// A block of the diagonal factor.
enum Pivot {
    Single(c64),
    /// A pivot that was replaced, and whose whole column was as small. It has this unknown.
    Zero(usize),
    /// The determinant and the trace of a block of order two.
    Pair(f64, f64),
}

impl<T: Field> SparseFactors<T> {
    /// The number of pivots of each member that were too small, and were replaced. It waits for the queue.
    pub fn perturbed_pivots(&self, queue: &Queue) -> Result<Vec<usize>> {
        let count = |marks: &[u32]| marks.iter().filter(|&mark| mark & MARK_PERTURBED != 0).count();
        host::collect(self.any.marks(queue)?.iter().map(|marks| count(marks)))
    }

    /// The numbers of positive, negative and zero eigenvalues of each member, or of what was eliminated
    /// of it. It waits for the queue.
    ///
    /// A pivot that was replaced counts as zero if its whole column was that small, and otherwise by its
    /// new sign. So the inertia is certain only if no pivot was replaced, which
    /// [the solver's](crate::sparse::SparseSolver::inertia) does not need.
    ///
    /// # Errors
    /// `InvalidArgument` for LU.
    pub fn inertia(&self, queue: &Queue) -> Result<Vec<Inertia>> {
        self.any.inertia(queue)
    }

    /// The determinant of each member, or of what was eliminated of it. A replaced pivot counts as for
    /// [`inertia`](Self::inertia). It waits for the queue.
    pub fn log_det(&self, queue: &Queue) -> Result<Vec<LogDet<T>>> {
        let typed = |(sign, ln_abs): (c64, f64)| LogDet {
            sign: T::from_c64(sign),
            ln_abs: T::Real::from_c64(ln_abs.into()),
        };
        host::collect(self.any.log_det(queue)?.into_iter().map(typed))
    }

    /// The Schur complement `A₂₂ − A₂₁ A₁₁⁻¹ A₁₂` of each member, where 2 stands for the unknowns that were
    /// [kept](super::options::SquareOptions::with_schur_complement). It is dense, with both triangles.
    /// It waits for the transfer of their list.
    pub fn schur_complement(&self, queue: &Queue) -> Result<Matrix<T>> {
        let order = self.symbolic().0.options.kept.len();
        let mut complement = Matrix::unwritten(queue, order, order, self.count())?;
        self.any.schur_complement(queue, complement.view_mut().untyped()).map(|()| complement)
    }
}

impl AnyFactors {
    /// The number of unknowns that are not kept.
    fn eliminated(&self) -> usize {
        self.symbolic.order() - self.symbolic.0.options.kept.len()
    }

    /// The marks of each member's pivots.
    fn marks(&self, queue: &Queue) -> Result<Vec<Vec<u32>>> {
        self.check(queue)?;
        let memory = lock(&self.memory);
        let all = memory.marks.read::<u32>(queue)?;
        all.chunks(memory.marks.rows())
            .map(|marks| host::collect(marks[..self.eliminated()].iter().copied()))
            .collect()
    }

    /// The pivots of each member of the scaled matrix.
    fn pivots(&self, queue: &Queue, marks: &[Vec<u32>]) -> Result<Vec<Vec<Pivot>>> {
        let (n, kind, [least, replacement]) =
            (self.symbolic.order(), self.symbolic.kind(), self.small_pivots());
        let (analysed, memory) = (&*self.symbolic.0, lock(&self.memory));
        let len = if kind == Factorization::Ldl { 2 * n } else { n };
        let all =
            copy_to_scratch(queue, memory.store.view().top(len)?.into())?.read_complex(queue)?;
        let of_member = |member: usize| {
            let (diagonal, under) = all[member * len..][..len].split_at(n);
            let mut pivots = host::with_capacity(n)?;
            for node in analysed.tree.nodes.iter().filter(|node| node.is_kept == 0) {
                let mut cols = 0..node.pivots as usize;
                while let Some(col) = cols.next() {
                    let j = node.first as usize + col;
                    let largest_under = |offset: u64| {
                        let start = offset as usize + col * node.ld as usize;
                        let column = memory
                            .store
                            .view()
                            .members(member..member + 1)?
                            .block(start + col + 1..start + node.size as usize, 0..1)?;
                        if column.is_empty() {
                            Ok(0.0)
                        } else {
                            read_column_norms(queue, Reduction::Max, column).map(|norms| norms[0])
                        }
                    };
                    let is_zero = marks[member][j] & MARK_PERTURBED != 0
                        && analysed.options.regularization.is_none()
                        && (largest_under(node.lower)? * replacement < least
                            || (kind == Factorization::Lu && largest_under(node.upper)? < least));
                    pivots.push(match under.get(j).filter(|&&element| element != c64::ZERO) {
                        Some(element) => {
                            cols.next();
                            Pivot::Pair(
                                diagonal[j].re * diagonal[j + 1].re - element.norm_sqr(),
                                diagonal[j].re + diagonal[j + 1].re,
                            )
                        }
                        None if is_zero => {
                            // LDL interchanges the columns of a tile, and LU only its rows.
                            let source =
                                col / PANEL * PANEL + (marks[member][j] & MARK_SOURCE) as usize;
                            let col = if kind == Factorization::Ldl { source } else { col };
                            Pivot::Zero(analysed.tree.order[node.first as usize + col] as usize)
                        }
                        None if kind == Factorization::Cholesky => {
                            Pivot::Single(diagonal[j] * diagonal[j])
                        }
                        None => Pivot::Single(diagonal[j]),
                    });
                }
            }
            Ok(pivots)
        };
        (0..self.count()).map(of_member).collect()
    }

    /// For each member, the unknowns whose pivots count as zero.
    pub fn zero_pivots(&self, queue: &Queue) -> Result<Vec<Vec<usize>>> {
        let unknown = |pivot| if let Pivot::Zero(unknown) = pivot { Some(unknown) } else { None };
        let all = self.pivots(queue, &self.marks(queue)?)?.into_iter();
        all.map(|pivots| host::collect(pivots.into_iter().filter_map(unknown))).collect()
    }

    pub fn inertia(&self, queue: &Queue) -> Result<Vec<Inertia>> {
        require!(
            self.symbolic.kind() != Factorization::Lu,
            "factors",
            "those of LU have no inertia"
        );
        let count = |pivots: Vec<Pivot>| {
            let values = pivots.into_iter().flat_map(|pivot| match pivot {
                Pivot::Single(value) => [value.re, f64::NAN],
                Pivot::Zero(_) => [0.0, f64::NAN],
                Pivot::Pair(determinant, _) if determinant < 0.0 => [1.0, -1.0],
                Pivot::Pair(_, trace) => [trace, trace],
            });
            values.fold(Inertia { positive: 0, negative: 0, zero: 0 }, |sum, value| Inertia {
                positive: sum.positive + usize::from(value > 0.0),
                negative: sum.negative + usize::from(value < 0.0),
                zero: sum.zero + usize::from(value == 0.0),
            })
        };
        host::collect(self.pivots(queue, &self.marks(queue)?)?.into_iter().map(count))
    }

    /// The sign of each member's determinant, and the logarithm of its modulus.
    pub fn log_det(&self, queue: &Queue) -> Result<Vec<(c64, f64)>> {
        let (marks, analysed, n) = (self.marks(queue)?, &*self.symbolic.0, self.symbolic.order());
        let (rows, cols) =
            (self.scaling.rows.read_real(queue)?, self.scaling.cols.read_real(queue)?);
        let column_of_row = inverse(&analysed.tree.order)?;
        let is_matching_odd = is_odd(&mut host::collect(
            analysed.row_order.iter().map(|&row| column_of_row[row as usize]),
        )?);
        let of_member = |(member, pivots): (usize, Vec<Pivot>)| {
            let shift = |j: usize| {
                rows[member * n + analysed.row_order[j] as usize]
                    + cols[member * n + analysed.tree.order[j] as usize]
            };
            let mut ln_abs =
                [-(0..self.eliminated()).map(shift).sum::<f64>() * std::f64::consts::LN_2, 0.0];
            let mut sign = if is_matching_odd { -c64::ONE } else { c64::ONE };
            for node in analysed
                .tree
                .nodes
                .iter()
                .filter(|node| node.is_kept == 0 && analysed.kind == Factorization::Lu)
            {
                for tile in
                    marks[member][node.first as usize..][..node.pivots as usize].chunks(PANEL)
                {
                    let mut sources = [0; PANEL];
                    sources
                        .iter_mut()
                        .zip(tile)
                        .for_each(|(source, mark)| *source = mark & MARK_SOURCE);
                    sign = if is_odd(&mut sources[..tile.len()]) { -sign } else { sign };
                }
            }
            for pivot in pivots {
                let value = match pivot {
                    Pivot::Zero(_) | Pivot::Single(c64::ZERO) => {
                        return (c64::ZERO, f64::NEG_INFINITY);
                    }
                    Pivot::Single(value) => value,
                    Pivot::Pair(determinant, _) => determinant.into(),
                };
                sign *= value.unscale(value.norm());
                crate::base::add_exactly(&mut ln_abs, value.norm().ln());
            }
            (sign.unscale(sign.norm()), ln_abs[0] + ln_abs[1])
        };
        host::collect(self.pivots(queue, &marks)?.into_iter().enumerate().map(of_member))
    }

    fn schur_complement(&self, queue: &Queue, mut out: AnyMut) -> Result<()> {
        self.check(queue)?;
        let (analysed, memory, order) = (&*self.symbolic.0, lock(&self.memory), out.rows());
        let Some(node) = analysed.tree.nodes.last().filter(|node| node.is_kept != 0) else {
            return Ok(());
        };
        let (store, len) = (memory.store.as_column(), memory.store.rows());
        let triangle = |offset: u64| -> AnyRef {
            let layout =
                Layout::strided(order, order, 1, node.ld as isize).with_offset(offset as usize);
            store.reshaped(layout.with_batch(self.count(), len as isize))
        };
        if analysed.kind == Factorization::Lu {
            copy(queue, triangle(node.lower).lower(), out.rb_mut())?;
            copy_triangle(
                queue,
                triangle(node.upper).transpose().upper().into(),
                out.rb_mut().upper(),
            )?;
        } else {
            copy(queue, triangle(node.lower).lower().hermitian(), out.rb_mut())?;
        }
        let kept = Selection::new(queue, order, 1, &analysed.options.kept)?;
        let of_kept = |exponents: &AnyMatrix| {
            let mut some = queue.scratch(exponents.precision(), order, 1, self.count())?;
            gather_rows(queue, exponents.view(), &kept, some.view_mut()).map(|()| some)
        };
        let (rows, cols) = (of_kept(&self.scaling.rows)?, of_kept(&self.scaling.cols)?);
        map_in_place(queue, Ldexp, out, &[(-1.0, rows.view()), (-1.0, cols.view().transpose())])
    }
}

/// Whether a permutation is odd. It is left sorted.
fn is_odd(permutation: &mut [u32]) -> bool {
    let mut is_odd = false;
    for i in 0..permutation.len() {
        while permutation[i] as usize != i {
            permutation.swap(i, permutation[i] as usize);
            is_odd = !is_odd;
        }
    }
    is_odd
}
