//! The timing of a factorization on a grid, beside ScaLAPACK or the routine for one device.

use std::time::Instant;

use tessal_core::lapack::{Norm, Pivots, Status, Transpose};
use tessal_core::{Field, c64, with_field};
use tessal_distributed::{Grid, MatMut, MatRef, Matrix, blas, lapack};

use crate::case::Case;
use crate::grid::{GridUse, gather};
use crate::line::Line;
use crate::residual::epsilon;
use crate::timing::{median, require_right};
use crate::{Options, Result, Tuned};

/// The backward error that passes, in `√n` units of rounding.
const THRESHOLD: f64 = 30.0;

/// Factors a matrix, and leaves the pivots or `tau` whole on every rank.
pub(crate) type Factor<'a, T> = Box<dyn Fn(MatMut<T>, &mut [usize], &mut [T]) -> Result<()> + 'a>;

/// A factorization to time, with the order of the blocks in which it wants the matrix.
pub(crate) struct Contender<'a, T> {
    pub name: String,
    pub block: usize,
    pub factor: Factor<'a, T>,
}

/// Whether a grid can time a case: it must be potrf, getrf or geqrf of one square matrix.
pub fn takes(case: &Case) -> bool {
    ["potrf", "getrf", "geqrf"].contains(&case.routine.name())
        && case.shape.m == case.shape.n
        && case.shape.batch == 1
        && case.least_order.is_none()
}

/// Times a case in blocks of an order, or else of the tuning's. All ranks must call it.
///
/// # Panics
/// Unless a grid [`takes`] the case.
pub fn measure(grid: &Grid, case: &Case, block: Option<usize>, options: &Options) -> Result<Line> {
    assert!(takes(case), "a grid cannot time {case}");
    with_field!(case.precision, T => measure_in::<T>(grid, case, block, options), _ => {
        unreachable!("a factorization has no halves")
    })
}

fn measure_in<T: Field>(
    grid: &Grid,
    case: &Case,
    block: Option<usize>,
    options: &Options,
) -> Result<Line> {
    let (routine, n) = (case.routine.name(), case.shape.n);
    let block = block.map_or_else(|| grid.block_for::<T>(n), Ok)?;
    let element = |i: usize, j: usize| {
        let [row, col] = if routine == "potrf" { [i.max(j), i.min(j)] } else { [i, j] };
        let mut rng =
            fastrand::Rng::with_seed(fastrand::Rng::with_seed((row * n + col) as u64).u64(..));
        let z = c64::new(2.0 * rng.f64_inclusive() - 1.0, 2.0 * rng.f64_inclusive() - 1.0);
        T::from_c64(match routine {
            "potrf" if i == j => (2.0 * n as f64).into(),
            "potrf" if i < j => z.conj(),
            _ => z,
        })
    };
    let original = Matrix::from_fn(grid, n, n, block, element)?;
    let testbed = GridTestbed { routine, a: original.view() };
    let factor: Factor<T> = Box::new(|a, pivots, tau| {
        Ok(match routine {
            "potrf" => lapack::potrf(a.lower()),
            "getrf" => lapack::getrf(a, pivots),
            _ => lapack::geqrf(a, tau),
        }?)
    });
    let ours = Contender { name: "Tessal".into(), block, factor };
    let first = testbed.run(&ours, true)?;

    let mut peers = Vec::new();
    for peer in if options.with_peer {
        crate::peer::on_grid(grid, routine)?.unwrap_or_else(|| vec![one_device(routine, n)])
    } else {
        Vec::new()
    } {
        testbed.run(&peer, true)?;
        peers.push((testbed.run(&peer, false)?.seconds, peer));
    }
    let peer = peers.into_iter().min_by(|x, y| x.0.total_cmp(&y.0)).map(|(_, peer)| peer);
    let (mut times, mut peer_times) = (Vec::new(), Vec::new());
    for _ in 0..options.runs.get() {
        times.push(testbed.run(&ours, false)?.seconds);
        peer_times.extend(
            peer.as_ref().map(|peer| testbed.run(peer, false)).transpose()?.map(|run| run.seconds),
        );
    }

    let flops = case.routine.flops(case.precision, case.shape);
    let bytes = case.routine.bytes(case.precision, case.shape);
    let line = Line::of(case, &Tuned { file: None, queue: grid.queue().clone() }, options);
    Ok(Line {
        error: first.error,
        peak_bytes: gather(grid, &[first.peak_bytes])?.into_iter().fold(0, usize::max),
        grid: Some(GridUse::new(grid, block, first.sent_bytes)?),
        ..line.timed(times, flops, bytes, &peer.map(|peer| peer.name).zip(median(peer_times)))
    })
}

/// Makes a contender of the routine for one device. With a single block, the whole matrix is on
/// rank 0.
fn one_device<T: Field>(routine: &str, n: usize) -> Contender<'_, T> {
    let factor: Factor<T> = Box::new(move |a, pivots, tau| {
        let (grid, a) = (a.grid(), a.into_local());
        let queue = grid.queue();
        let mut local_pivots = Vec::new();
        let mut local_tau = Vec::new();
        if grid.rank() == 0 {
            let mut status = Status::new(queue, 1)?;
            let mut found = Pivots::new(queue, n, 1)?;
            let mut factors = tessal_core::Matrix::zeros(queue, n, 1)?;
            match routine {
                "potrf" => tessal_core::lapack::potrf(queue, a.lower(), &mut status)?,
                "getrf" => {
                    local_pivots = tessal_core::lapack::getrf(queue, a, &mut found, &mut status)
                        .and_then(|()| found.to_vec(queue))?
                }
                _ => {
                    local_tau = tessal_core::lapack::geqrf(queue, a, factors.view_mut())
                        .and_then(|()| factors.to_column_major())?
                }
            }
            status.check(queue)?;
        }
        pivots.iter_mut().zip(gather(grid, &local_pivots)?).for_each(|(to, from)| *to = from);
        tau.iter_mut().zip(gather(grid, &local_tau)?).for_each(|(to, from)| *to = from);
        Ok(())
    });
    Contender { name: "Tessal on one device".into(), block: n, factor }
}

/// What one factorization cost.
struct Run {
    /// The time by rank 0's clock.
    seconds: f64,
    error: f64,
    peak_bytes: usize,
    sent_bytes: u64,
}

/// The matrix of which each contender factors a copy.
struct GridTestbed<'a, T> {
    routine: &'a str,
    a: MatRef<'a, T>,
}

impl<'a, T: Field> GridTestbed<'a, T> {
    /// Copies a matrix into blocks of another order, and waits for the copy.
    fn copy(&self, from: MatRef<T>, block: usize) -> Result<Matrix<'a, T>> {
        let mut to = Matrix::zeros(self.a.grid(), from.rows(), from.cols(), block)?;
        blas::copy(from, to.view_mut())?;
        self.a.grid().queue().sync()?;
        Ok(to)
    }

    /// Times one factorization between two barriers, and checks its answer if asked.
    fn run(&self, contender: &Contender<T>, is_checked: bool) -> Result<Run> {
        let grid = self.a.grid();
        let n = self.a.rows();
        let mut a = self.copy(self.a, contender.block)?;
        let context = grid.queue().context();
        let mut pivots = vec![0; n];
        let mut tau = vec![T::ZERO; n];
        let barrier = || grid.all_gather(&[]).map(|_| Instant::now());
        barrier()?;
        context.reset_peak();
        let (sent, start) = (grid.bytes_sent(), barrier()?);
        (contender.factor)(a.view_mut(), &mut pivots, &mut tau)?;
        let (time, used) = (barrier()? - start, context.memory_use());
        let peak_bytes = a.local().buffer().len() * size_of::<T>() + used.peak - used.live;
        let mut run = Run {
            seconds: gather(grid, &[time.as_secs_f64()])?[0],
            error: 0.0,
            peak_bytes,
            sent_bytes: grid.bytes_sent() - sent,
        };
        if is_checked {
            a = self.copy(a.view(), self.a.block_size())?;
            let error = self.backward_error(a.view(), &pivots, &tau)?
                / (THRESHOLD * (n as f64).sqrt().max(4.0) * epsilon::<T>() / 2.0);
            run.error = require_right(
                &contender.name,
                if error < 1.0 {
                    Ok(error)
                } else {
                    Err(format!("its backward error is {error:.1e} of the limit"))
                },
            )?;
        }
        Ok(run)
    }

    /// Solves for one right-hand side with the factors, and returns the backward error.
    fn backward_error(
        &self,
        factors: MatRef<T>,
        pivots: &[usize],
        tau: &[T],
    ) -> tessal_core::Result<f64> {
        let column = || {
            Matrix::from_fn(self.a.grid(), self.a.rows(), 1, self.a.block_size(), |i, _| {
                T::from_c64((i as f64).cos().into())
            })
        };
        let (mut x, mut b) = (column()?, column()?);
        match self.routine {
            "potrf" => lapack::potrs(factors.lower(), x.view_mut()),
            "getrf" => lapack::getrs(Transpose::No, factors, pivots, x.view_mut()),
            _ => lapack::geqrs(Transpose::No, factors, tau, x.view_mut()),
        }?;
        blas::gemm(-T::ONE, self.a, x.view(), T::ONE, b.view_mut())?;
        let norm = |a| lapack::norm(Norm::Infinity, a).map(Into::<f64>::into);
        Ok(norm(b.view())? / (norm(self.a)? * norm(x.view())?))
    }
}
