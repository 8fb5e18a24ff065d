//! Compiling and allocating ahead of the calls.

use std::sync::{Arc, Mutex};

use super::Queue;
use super::stand_in::StandIn;
use crate::base::{Error, Result, lock};
use crate::runtime::context::Context;
use crate::runtime::reserve::Reserve;
use crate::runtime::storage::Purpose;

/// The most shapes that are all tried. If there are more, only a sample is tried.
const ALL_SHAPES: usize = 4096;

impl Queue {
    /// A queue on this stream that is ready for some calls at any sizes from 1 up to `bounds`:
    /// their kernels are compiled, and it owns their scratch. Those calls then neither compile,
    /// allocate nor wait, and can be captured in a CUDA graph. It therefore has no
    /// [host](Self::with_host).
    ///
    /// `calls` makes those calls for given sizes. It gets a stand-in of the device that computes
    /// nothing and takes no memory, and must make its operands on that, in the layouts that will be
    /// used. Any [`Pivots`](crate::lapack::Pivots) and [`Status`](crate::lapack::Status) that it
    /// makes are reserved too. A queue that is prepared again stays ready for the earlier calls
    /// too.
    ///
    /// If there are at most 4096 shapes, all are tried. Otherwise each size on each axis is tried,
    /// and a sample of their combinations. A call that needs something else compiles or allocates
    /// as on any queue.
    ///
    /// # Errors
    /// Any error of `calls`, or a failed compilation or allocation. Reading a result inside `calls`
    /// is an error.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use tessal_core::{Matrix, Queue, lapack::{self, Pivots, Status}};
    /// # let queue = Queue::open("cpu")?;
    /// let solve = |queue: &Queue, a: &mut Matrix<f64>, b: &mut Matrix<f64>| {
    ///     let (mut pivots, mut status) = (Pivots::new(queue, a.rows(), 1)?, Status::new(queue, 1)?);
    ///     lapack::gesv(queue, a.view_mut(), &mut pivots, b.view_mut(), &mut status)
    /// };
    /// let queue = queue.prepare([100], |queue, [n]| {
    ///     solve(queue, &mut Matrix::zeros(queue, n, n)?, &mut Matrix::zeros(queue, n, 1)?)
    /// })?;
    /// let (mut a, mut b) = (Matrix::identity(&queue, 70)?, Matrix::zeros(&queue, 70, 1)?);
    /// let before = queue.context().memory_use();
    /// solve(&queue, &mut a, &mut b)?;
    /// assert_eq!(queue.context().memory_use(), before);
    /// # Ok::<(), tessal_core::Error>(())
    /// ```
    pub fn prepare<const N: usize>(
        &self,
        bounds: [usize; N],
        mut calls: impl FnMut(&Queue, [usize; N]) -> Result<()>,
    ) -> Result<Self> {
        let dry = self.run_on_stand_in(&mut |queue| {
            shapes(bounds).try_for_each(|sizes| calls(queue, sizes))
        })?;
        // Creating a stream may wait, so the look-ahead streams that the calls used are made now.
        let (mut real, mut used) = (&self.streams, &dry.streams);
        while let Some(deeper) = used.look_ahead.get() {
            (real, used) = (real.look_ahead(&self.context)?, deeper);
        }
        let plain = Self { reserve: None, host: None, ..self.clone() };
        let allocate = |bytes| plain.allocate(bytes, Purpose::Scratch);
        let reserve = dry.reserve.as_ref().map(|needs| needs.allocated(allocate)).transpose()?;
        Ok(Self { reserve: reserve.map(Arc::new), ..plain })
    }

    /// Compiles as [`prepare`](Self::prepare) does, but allocates nothing. It gives the bytes of
    /// scratch that the prepared queue would own.
    pub fn compile<const N: usize>(
        &self,
        bounds: [usize; N],
        mut calls: impl FnMut(&Queue, [usize; N]) -> Result<()>,
    ) -> Result<usize> {
        let dry = self.run_on_stand_in(&mut |queue| {
            shapes(bounds).try_for_each(|sizes| calls(queue, sizes))
        })?;
        Ok(dry.reserved_bytes())
    }

    /// Makes a dry run of the calls on a stand-in of the device, and compiles their kernels. It
    /// gives the stand-in's queue, which has recorded their scratch.
    fn run_on_stand_in(&self, calls: &mut dyn FnMut(&Queue) -> Result<()>) -> Result<Self> {
        let dry_run = Arc::new(Mutex::new(self.context.device().dry_run()));
        let stand_in = StandIn { real: self.context.clone(), dry_run: dry_run.clone() };
        let context = Context::with_tuning(Box::new(stand_in), self.tuning.clone());
        context.set_pool_limit(0);
        let needs = Arc::new(Reserve::recording(self.reserve.as_deref()));
        let dry = Self { reserve: Some(needs), ..context.queue()? };
        calls(&dry)?;
        let compiled = lock(&dry_run).as_mut().map_or(Ok(()), |dry_run| dry_run.compile());
        match compiled {
            // Other kernels take the refused one's place, and may need other scratch.
            Err(Error::KernelRefused { .. }) => self.run_on_stand_in(calls),
            compiled => compiled.map(|()| dry),
        }
    }

    /// The bytes of scratch that the queue owns since it was [prepared](Self::prepare).
    pub fn reserved_bytes(&self) -> usize {
        self.reserve.as_ref().map_or(0, |reserve| reserve.bytes())
    }
}

/// The shapes to try: all up to the bounds, or if those are too many, each size along each axis and
/// then a sample that favours the edges of tiles.
fn shapes<const N: usize>(bounds: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    let all = bounds.iter().fold(1usize, |all, &bound| all.saturating_mul(bound));
    let in_sequence = bounds.map(|bound| bound.min(ALL_SHAPES));
    let count =
        if all <= ALL_SHAPES { all } else { in_sequence.iter().sum::<usize>() + ALL_SHAPES / 2 };
    (0..count).map(move |mut index| {
        std::array::from_fn(|axis| {
            let bound = bounds[axis];
            if all <= ALL_SHAPES {
                let digit = index % bound;
                index /= bound;
                return bound - digit;
            }
            let draw =
                xxhash_rust::xxh3::xxh3_64_with_seed(&index.to_le_bytes(), axis as u64) as usize;
            let power = 1usize << ((draw >> 8) % (bound.ilog2() as usize + 2)).min(62);
            let step = index.wrapping_sub(in_sequence[..axis].iter().sum());
            let size = match draw % 4 {
                _ if step < in_sequence[axis] => step + 1,
                0 => bound - (draw >> 16 & 1),
                1 => power + (draw >> 16 & 1),
                2 => 1 + (draw >> 16) % power,
                _ => 1 + (draw >> 16) % bound,
            };
            size.clamp(1, bound)
        })
    })
}
