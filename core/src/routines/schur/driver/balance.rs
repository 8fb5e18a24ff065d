//! Balancing a matrix before its eigenvalues are sought, and undoing that on its vectors.

use std::fmt;
use std::ops::Range;

use crate::backend::Element;
use crate::base::{Field, Precision, Result, c64, host};
use crate::routines::blas1::driver::column_norms;
use crate::routines::blas1::op::Reduction;
use crate::routines::elementwise::driver::{copy_to_scratch, dgmm_in_place};
use crate::routines::elementwise::op::Gather;
use crate::routines::options::Side;
use crate::routines::schur::op::Gebal;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Purpose, Queue};

/// What [`gebal`](crate::lapack::gebal) does to a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Balance {
    /// Permutes it, to isolate the eigenvalues that need no iteration. That is unitary.
    Permute,
    /// Scales it, so that each row has about the norm of its column.
    Scale,
    /// Permutes it, and scales the rows and columns that remain.
    Both,
}

/// The similarity `D⁻¹ Pᵀ A P D` that balanced each member of a batch, on the device.
pub struct Balancing {
    /// The row of `A` that each row of `Pᵀ A P` came from, as positions.
    order: AnyMatrix,
    /// The diagonals of `D` and of its inverse.
    scale: AnyMatrix,
    /// The start and the end of the rows that are not isolated, as indices.
    active: AnyMatrix,
}

impl Balancing {
    fn allocate(
        queue: &Queue,
        purpose: Purpose,
        precision: Precision,
        n: usize,
        count: usize,
    ) -> Result<Self> {
        Ok(Self {
            order: AnyMatrix::new(queue, purpose, Element::Position, n, 1, count)?,
            scale: AnyMatrix::new(queue, purpose, Element::Scalar(precision), n, 2, count)?,
            active: AnyMatrix::new(queue, purpose, Element::Index, 2, 1, count)?,
        })
    }

    /// The balancing of one matrix of `T`, from its [`order`](Self::order) and [`scale`](Self::scale).
    /// All of its rows count as active.
    ///
    /// It waits for the transfer. An order that is no permutation, or a scale of another length, gives
    /// `InvalidArgument`.
    pub fn from_parts<T: Field>(queue: &Queue, order: &[usize], scale: &[f64]) -> Result<Self> {
        let n = order.len();
        require!(scale.len() == n, "scale", "it has {} elements, not {n}", scale.len());
        let mut is_taken = host::filled(false, n)?;
        let is_new = |&row: &usize| row < n && !std::mem::replace(&mut is_taken[row], true);
        require!(order.iter().all(is_new), "order", "it is no permutation of 0..{n}");
        let mut all = Self::allocate(queue, Purpose::Buffer, T::PRECISION, n, 1)?;
        let both = scale.iter().copied().chain(scale.iter().map(|x| x.recip()));
        all.order.write(queue, &host::collect(order.iter().map(|&row| row as u64))?)?;
        all.scale.write(queue, &host::collect(both.map(|x| T::from_c64(c64::from(x))))?)?;
        all.active.write(queue, &[0, n as u32]).map(|()| all)
    }

    /// The rows of each member outside which the balanced matrix is triangular. It waits.
    pub fn active(&self, queue: &Queue) -> Result<Vec<Range<usize>>> {
        if self.order.rows() == 0 {
            return host::filled(0..0, self.order.count());
        }
        host::collect(self.active.read_indices(queue)?.chunks(2).map(|ends| ends[0]..ends[1]))
    }

    /// The row of `A` that each row of the balanced matrix came from, for one member after another. It
    /// waits.
    pub fn order(&self, queue: &Queue) -> Result<Vec<usize>> {
        host::collect(self.order.read::<u64>(queue)?.into_iter().map(|row| row as usize))
    }

    /// The diagonal of `D`, for one member after another. It waits.
    pub fn scale(&self, queue: &Queue) -> Result<Vec<f64>> {
        let (both, n) = (self.scale.read_complex(queue)?, self.scale.rows());
        host::collect(both.chunks(2 * n.max(1)).flat_map(|both| &both[..n]).map(|x| x.re))
    }

    /// Moves the rows of a matrix to the balanced order, or if it `scatter`s back from that.
    fn move_rows(&self, queue: &Queue, scatter: bool, from: AnyRef, mut to: AnyMut) -> Result<()> {
        let rows = self.order.view().broadcast("balancing", to.count())?.operand();
        queue.launch(Gather { from: from.operand(), rows, to: to.output(), scatter })
    }
}

impl fmt::Debug for Balancing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (order, count) = (self.order.rows(), self.order.count());
        f.debug_struct("Balancing").field("order", &order).field("count", &count).finish()
    }
}

/// Balances a matrix in place. The result is allocated for a `purpose`.
pub(crate) fn gebal(
    queue: &Queue,
    mut a: AnyMut,
    job: Balance,
    purpose: Purpose,
) -> Result<Balancing> {
    span!("gebal", queue, a.precision());
    let n = a.check_square("a", queue)?;
    let mut balancing = Balancing::allocate(queue, purpose, a.precision(), n, a.count())?;
    let permutes = job != Balance::Scale;
    let mut between = (permutes && n > 1).then(|| queue.scratch_like(a.rb())).transpose()?;
    let of_columns = column_norms(queue, Reduction::Euclidean, a.rb())?;
    let of_rows = column_norms(queue, Reduction::Euclidean, a.rb().transpose())?;
    queue.launch(Gebal {
        a: a.output(),
        norms: [of_columns.view().operand(), of_rows.view().operand()],
        permutes,
        scales: job != Balance::Permute,
        order: balancing.order.view_mut().output(),
        scale: balancing.scale.view_mut().output(),
        active: balancing.active.view_mut().output(),
    })?;
    if let Some(between) = &mut between {
        balancing.move_rows(queue, false, a.rb(), between.view_mut())?;
        balancing.move_rows(queue, false, between.view().transpose(), a.transpose())?;
    }
    Ok(balancing)
}

/// Makes the right or left eigenvectors of a balanced matrix those of the matrix as it was.
pub(crate) fn gebak(queue: &Queue, balancing: &Balancing, side: Side, mut v: AnyMut) -> Result<()> {
    span!("gebak", queue, v.precision());
    let (n, scale) = (balancing.order.rows(), balancing.scale.view());
    v.check_size("v", queue, n, v.cols())?;
    let scale = scale.check_input("balancing", queue, n, 2, v.count())?;
    require!(
        scale.precision() == v.precision(),
        "balancing",
        "it is of a matrix in {}",
        scale.precision()
    );
    let col = usize::from(side == Side::Left);
    // V = P D V, or P D⁻¹ V
    let mut scaled = copy_to_scratch(queue, v.rb().into())?;
    dgmm_in_place(queue, Side::Left, scale.block(0..n, col..col + 1)?, scaled.view_mut())?;
    balancing.move_rows(queue, true, scaled.view(), v.rb_mut())
}
