//! Solves with small triangles, which are read where they lie: one thread for each member.

use tessal_core::op::{Operand, Reused, Solve, scaled};
use tessal_core::view::Structure;
use tessal_core::{Field, Result, c64};

use super::working_rows::WorkingRows;
use crate::kernel::Kernels;
use crate::mat::Mat;
use crate::shaped::has_full_storage;
use crate::threads::{MOVE, Threads};

/// The most rows and right-hand sides for which trsm and trsv are solved in this way.
const LARGEST: usize = 64;

/// The fields of a [`Solve`], which also describe trsm and trsv.
pub struct Systems<'a> {
    lower: Option<&'a Operand>,
    upper: Option<&'a Operand>,
    pivots: Option<&'a Operand>,
    undoes: bool,
    alpha: c64,
    b: &'a Operand,
    inverts: bool,
}

impl<'a> Systems<'a> {
    pub fn of(op: &'a Solve) -> Self {
        let &Solve { undoes, alpha, inverts, .. } = op;
        let [lower, upper, pivots] = [&op.lower, &op.upper, &op.pivots].map(Option::as_ref);
        Self { lower, upper, pivots, undoes, alpha, b: &op.b, inverts }
    }

    /// The systems `L X = B`, if they are small and in full storage.
    pub fn if_small(l: &'a Operand, b: &'a Operand) -> Option<Self> {
        (b.rows().max(b.cols()) <= LARGEST && has_full_storage(l)).then_some(Self {
            lower: Some(l),
            upper: None,
            pivots: None,
            undoes: false,
            alpha: c64::ONE,
            b,
            inverts: false,
        })
    }

    /// Overwrites `B` with the solutions.
    ///
    /// # Safety
    /// See the parent module.
    pub unsafe fn solve<T: Field>(&self, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
        let (m, n) = (self.b.rows(), self.b.cols());
        let work = (m * n.max(kernels.lanes)).saturating_mul(m + MOVE);
        threads.each_run(self.b.count(), work, &|members| {
            let x = WorkingRows::new(m, n, kernels)?;
            let mut origins = Reused::from_iter(0..m);
            // SAFETY: the operands are valid, and each task has members to itself.
            members.for_each(|member| unsafe { self.member(member, &x, &mut origins, kernels) });
            Ok(())
        })
    }

    /// Solves one member in `x`. `origins` receives the row of `B` for each row of `P B`, and is
    /// left as it is if there are no pivots.
    ///
    /// # Safety
    /// The member is valid, and `x` and `origins` have the size of its `B`.
    unsafe fn member<T: Field>(
        &self,
        member: usize,
        x: &WorkingRows<T>,
        origins: &mut [usize],
        kernels: &Kernels<T>,
    ) {
        let (b, alpha) = (Mat::<T>::of(self.b, member), T::from_c64(self.alpha));
        let is_unit = |a: &Operand| matches!(a.structure, Structure::UnitTriangular(_));
        // SAFETY: all indices are within the matrices, and pivots are rows of `B`.
        unsafe {
            if let Some(pivots) = self.pivots {
                let pivots = Mat::<u32>::of(pivots, member);
                origins.iter_mut().enumerate().for_each(|(i, origin)| *origin = i);
                (0..b.rows).for_each(|i| origins.swap(i, pivots.get(i, 0) as usize));
            }
            let source = |i: usize| if self.undoes { i } else { origins[i] };
            if self.inverts {
                x.clear();
                (0..b.rows).for_each(|i| x.padded.set(i, source(i), T::ONE));
            } else {
                x.load(b, source, |element| scaled(alpha, element));
            }
            if let Some(l) = self.lower {
                let is_identity = self.inverts && (self.undoes || self.pivots.is_none());
                (kernels.substitute)(&Mat::of(l, member), is_unit(l), &x.padded, is_identity);
            }
            if let Some(u) = self.upper {
                // An upper triangle is a lower one with both indices reversed.
                let l = Mat::of(u, member).reverse_rows().transpose().reverse_rows().transpose();
                (kernels.substitute)(&l, is_unit(u), &x.padded.reverse_rows(), false);
            }
            if self.b.structure == Structure::General {
                return x.store(b, |i| if self.undoes { origins[i] } else { i });
            }
            for i in 0..b.rows {
                (0..i).for_each(|j| b.set(i, j, x.padded.get(i, j)));
                b.set(i, i, T::from_real(x.padded.get(i, i).real()));
            }
        }
    }
}
