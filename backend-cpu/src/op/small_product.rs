//! Products of small general matrices, which are read where they lie.

use tessal_core::op::{Gemm, Operand, Value};
use tessal_core::view::Structure;
use tessal_core::{Field, Result};

use super::product::Product;
use super::thin;
use super::working_rows::WorkingRows;
use crate::kernel::Kernels;
use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::shaped::{Shaped, has_full_storage};
use crate::threads::{MOVE, Threads};

/// The largest size of a small product. `B` then stays in the level-1 cache.
const LARGEST: usize = 64;

/// The largest size at which a product with a column or two is not left to [`thin`].
const LARGEST_THIN: usize = 16;

/// Whether [`run`] takes a product.
pub fn takes(op: &Gemm) -> bool {
    let (m, n, k) = (op.c.rows(), op.c.cols(), op.a.cols());
    let largest = if m.min(n) <= thin::MOST_COLUMNS { LARGEST_THIN } else { LARGEST };
    let is_general = |x: &Operand| x.structure == Structure::General && has_full_storage(x);
    let (length, stride) = match op.c.runs_down_columns() {
        true => (m, op.c.layout.row_stride()),
        false => (n, op.c.layout.col_stride()),
    };
    (1..=largest).contains(&k)
        && m.max(n) <= largest
        && (length == 1 || stride == 1)
        && [&op.a, &op.b, &op.c].into_iter().all(is_general)
}

/// `C = α A B + β C`.
///
/// # Safety
/// See the parent module. The product is one that this [`takes`].
pub unsafe fn run<T: Field>(op: &Gemm, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    // The kernel wants contiguous rows in `C`, so a `C` that runs down is made as Cᵀ = Bᵀ Aᵀ.
    let transposed = op.c.runs_down_columns();
    let operands = if transposed { [&op.b, &op.a, &op.c] } else { [&op.a, &op.b, &op.c] };
    let of = |index: usize, member: usize| {
        let matrix = Mat::<T>::of(operands[index], member);
        if transposed { matrix.transpose() } else { matrix }
    };
    let b = of(1, 0);
    let needs_copy = b.conjugated || b.along != 1 || b.cols < kernels.lanes;
    let work = op.c.rows() * op.c.cols() * (b.rows + MOVE);
    // SAFETY: the operands are valid, and each task has members to itself.
    threads.each_run(op.c.count(), work, &|members| unsafe {
        let copy = needs_copy.then(|| WorkingRows::new(b.rows, b.cols, kernels)).transpose()?;
        for member in members {
            let scalar = |value: &Value| match value {
                Value::Host(value) => T::from_c64(*value),
                on_device => on_device.of(member),
            };
            let (alpha, beta) = (scalar(&op.alpha), scalar(&op.beta));
            let (a, mut b, c) = (of(0, member), of(1, member), of(2, member));
            if alpha == T::ZERO {
                let [a, b, c] = [a, b, c].map(Shaped::general);
                Product::<T> { alpha, a, b, beta, c }.scale(Threads::ALONE)?;
                continue;
            }
            if let Some(copy) = &copy {
                copy.load(b, |i| i, |x| conjugate_if(b.conjugated, x));
                b = copy.padded;
            }
            (kernels.multiply_small)([alpha, beta], &a, &b, &c);
        }
        Ok(())
    })
}
