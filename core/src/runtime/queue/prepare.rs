//! Compiling and allocating ahead of the calls.

use std::sync::{Arc, Mutex};

use super::Queue;
use crate::backend::tuning::Tuning;
use crate::backend::{Device, DryRun, Info, Launch, Memory, Priority, Region, Stream};
use crate::base::{Error, Result, lock};
use crate::families::Op;
use crate::runtime::context::Context;
use crate::runtime::reserve::{Reserve, placeholder_memory};
use crate::runtime::storage::Purpose;

/// The most shapes that are all tried. Of more, a sample is.
const ALL_SHAPES: usize = 4096;

impl Queue {
    /// A queue on this stream that is ready for some calls at any sizes from 1 up to `bounds`:
    /// their kernels are compiled, and it owns their scratch. Those calls then neither compile,
    /// allocate nor wait, and can be captured in a CUDA graph. It therefore has no
    /// [host](Self::with_host).
    ///
    /// `calls` makes them for given sizes. It gets a stand-in of the device that computes nothing
    /// and takes no memory, and must make its operands on that, in the layouts that will be used.
    /// Any [`Pivots`](crate::lapack::Pivots) and [`Status`](crate::lapack::Status) that it makes
    /// are reserved too. A queue that is prepared again keeps both.
    ///
    /// Up to 4096 shapes are all tried. Of more, each size on each axis and a sample of their
    /// combinations are. A call that needs something else compiles or allocates as on any queue.
    ///
    /// # Errors
    /// Any error of `calls`, which cannot read a result, and a failed compile or allocation.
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
        lock(&dry_run).as_mut().map_or(Ok(()), |dry_run| dry_run.compile()).map(|()| dry)
    }

    /// The bytes of scratch that the queue owns since it was [prepared](Self::prepare).
    pub fn reserved_bytes(&self) -> usize {
        self.reserve.as_ref().map_or(0, |reserve| reserve.bytes())
    }
}

/// All shapes up to the bounds, or else a sample that favours the edges of tiles.
fn shapes<const N: usize>(bounds: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    let all = bounds.iter().fold(1usize, |all, &bound| all.saturating_mul(bound));
    let swept = bounds.map(|bound| bound.min(ALL_SHAPES));
    let count = if all <= ALL_SHAPES { all } else { swept.iter().sum::<usize>() + ALL_SHAPES / 2 };
    (0..count).map(move |mut turn| {
        std::array::from_fn(|axis| {
            let bound = bounds[axis];
            if all <= ALL_SHAPES {
                let digit = turn % bound;
                turn /= bound;
                return bound - digit;
            }
            let draw =
                xxhash_rust::xxh3::xxh3_64_with_seed(&turn.to_le_bytes(), axis as u64) as usize;
            let power = 1usize << ((draw >> 8) % (bound.ilog2() as usize + 2)).min(62);
            let step = turn.wrapping_sub(swept[..axis].iter().sum());
            let size = match draw % 4 {
                _ if step < swept[axis] => step + 1,
                0 => bound - (draw >> 16 & 1),
                1 => power + (draw >> 16 & 1),
                2 => 1 + (draw >> 16) % power,
                _ => 1 + (draw >> 16) % bound,
            };
            size.clamp(1, bound)
        })
    })
}

/// A device, and its streams, that only note what they are asked to do. Its separate context keeps
/// what it pretends to compute away from the real one.
#[derive(Clone)]
struct StandIn {
    real: Context,
    dry_run: Arc<Mutex<Option<Box<dyn DryRun>>>>,
}

// SAFETY: nothing ever reaches its memory.
unsafe impl Device for StandIn {
    fn info(&self) -> &Info {
        self.real.info()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        Ok(placeholder_memory(bytes))
    }

    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(self.clone()))
    }

    fn takes_mixed(&self) -> bool {
        self.real.device().takes_mixed()
    }
}

// SAFETY: no result can be read.
unsafe impl Stream for StandIn {
    unsafe fn write(&mut self, _: Region, _: &[u8]) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&mut self, _: Region, _: &mut [u8]) -> Result<()> {
        Err(Error::invalid("calls", "they read from the device, and what waits cannot be prepared"))
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }

    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        Ok(lock(&self.dry_run)
            .as_mut()
            .map_or(Launch::Accepted, |dry_run| dry_run.note(op, tuning)))
    }

    unsafe fn launch_with(&mut self, _: &Op, _: &Tuning, _: &Memory) -> Result<Launch> {
        Ok(Launch::Accepted)
    }
}
