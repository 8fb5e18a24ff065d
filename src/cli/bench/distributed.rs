//! The timing of a factorization on a grid, beside ScaLAPACK or the routine for one device.

use std::time::Instant;

use tessal::distributed::{Grid, MatMut, MatRef, Matrix, blas, lapack};
use tessal::lapack::{Norm, Pivots, Status, Transpose};
use tessal::{Field, c64, with_field};

use super::Arguments;
use super::case::Case;
use super::line::Line;
use super::measure::{Tuned, median, right};
use crate::cli::grid::{Dealt, gather};
use crate::cli::solve::epsilon;
use crate::cli::{Error, Global, Result, output};

/// The backward error that passes, in `√n` units of rounding.
const THRESHOLD: f64 = 30.0;

/// Factors a matrix, and leaves the pivots or `tau` whole on every rank.
pub type Factor<'a, T> = Box<dyn Fn(MatMut<T>, &mut [usize], &mut [T]) -> Result<()> + 'a>;

pub struct Contender<'a, T> {
    pub name: String,
    pub block: usize,
    pub factor: Factor<'a, T>,
}

pub fn run(grid: &Grid, global: &Global, arguments: &Arguments, cases: &[Case]) -> Result<()> {
    let is_plain = |case: &Case| {
        ["potrf", "getrf", "geqrf"].contains(&case.routine.name())
            && case.shape.m == case.shape.n
            && case.shape.batch == 1
            && case.least.is_none()
    };
    let has_options = arguments.calls.get() > 1
        || !arguments.tuning.is_empty()
        || arguments.hybrid
        || arguments.plot.is_some()
        || arguments.spectrum.is_some();
    if has_options || !cases.iter().all(is_plain) {
        let scope = "a grid times potrf, getrf and geqrf of one square matrix, without --calls, --tuning, --hybrid, --spectrum or --plot";
        return Err(Error::Input(scope.into()));
    }
    for case in cases {
        let line = with_field!(case.precision, T => measure::<T>(grid, case, arguments)?, _ => unreachable!("these have no halves"));
        if grid.rank() == 0 {
            if global.json { output::print_json(&line) } else { output::print(&line) }?;
        }
    }
    Ok(())
}

fn measure<T: Field>(grid: &Grid, case: &Case, arguments: &Arguments) -> Result<Line> {
    let (routine, n) = (case.routine.name(), case.shape.n);
    let block = arguments.blocks.order::<T>(grid, n)?;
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
    let track = Track { routine, a: original.view() };
    let factor: Factor<T> = Box::new(|a, pivots, tau| {
        Ok(match routine {
            "potrf" => lapack::potrf(a.lower()),
            "getrf" => lapack::getrf(a, pivots),
            _ => lapack::geqrf(a, tau),
        }?)
    });
    let ours = Contender { name: "Tessal".into(), block, factor };
    let first = track.run(&ours, true)?;

    let mut peers = Vec::new();
    for peer in if arguments.peer {
        super::peer::on_grid(grid, routine)?.unwrap_or_else(|| vec![one_device(routine, n)])
    } else {
        Vec::new()
    } {
        track.run(&peer, true)?;
        peers.push((track.run(&peer, false)?.seconds, peer));
    }
    let peer = peers.into_iter().min_by(|x, y| x.0.total_cmp(&y.0)).map(|(_, peer)| peer);
    let (mut times, mut peer_times) = (Vec::new(), Vec::new());
    for _ in 0..arguments.runs.get() {
        times.push(track.run(&ours, false)?.seconds);
        peer_times.extend(
            peer.as_ref().map(|peer| track.run(peer, false)).transpose()?.map(|run| run.seconds),
        );
    }

    let work = [
        case.routine.flops(case.precision, case.shape),
        case.routine.bytes(case.precision, case.shape),
    ];
    let line = Line::of(case, &Tuned { file: None, queue: grid.queue().clone() }, arguments);
    Ok(Line {
        error: first.error,
        peak_bytes: gather(grid, &[first.peak_bytes])?.into_iter().fold(0, usize::max),
        grid: Some(Dealt::new(grid, block, first.sent_bytes)?),
        ..line.timed(times, work, &peer.map(|peer| peer.name).zip(median(peer_times)))
    })
}

/// With a single block, the whole matrix is on rank 0.
fn one_device<T: Field>(routine: &str, n: usize) -> Contender<'_, T> {
    let factor: Factor<T> = Box::new(move |a, pivots, tau| {
        let (grid, a) = (a.grid(), a.into_local());
        let (queue, mut own_pivots, mut own_tau) = (grid.queue(), Vec::new(), Vec::new());
        if grid.rank() == 0 {
            let (mut status, mut found) = (Status::new(queue, 1)?, Pivots::new(queue, n, 1)?);
            let mut factors = tessal::Matrix::zeros(queue, n, 1)?;
            match routine {
                "potrf" => tessal::lapack::potrf(queue, a.lower(), &mut status)?,
                "getrf" => {
                    own_pivots = tessal::lapack::getrf(queue, a, &mut found, &mut status)
                        .and_then(|()| found.to_vec(queue))?
                }
                _ => {
                    own_tau = tessal::lapack::geqrf(queue, a, factors.view_mut())
                        .and_then(|()| factors.to_column_major())?
                }
            }
            status.check(queue)?;
        }
        pivots.iter_mut().zip(gather(grid, &own_pivots)?).for_each(|(to, from)| *to = from);
        tau.iter_mut().zip(gather(grid, &own_tau)?).for_each(|(to, from)| *to = from);
        Ok(())
    });
    Contender { name: "Tessal on one device".into(), block: n, factor }
}

struct Run {
    /// By rank 0's clock.
    seconds: f64,
    error: f64,
    peak_bytes: usize,
    sent_bytes: u64,
}

/// The matrix that all contenders get a copy of.
struct Track<'a, T> {
    routine: &'a str,
    a: MatRef<'a, T>,
}

impl<'a, T: Field> Track<'a, T> {
    fn copy(&self, from: MatRef<T>, block: usize) -> Result<Matrix<'a, T>> {
        let mut to = Matrix::zeros(self.a.grid(), from.rows(), from.cols(), block)?;
        blas::copy(from, to.view_mut())?;
        self.a.grid().queue().sync()?;
        Ok(to)
    }

    fn run(&self, contender: &Contender<T>, is_checked: bool) -> Result<Run> {
        let (grid, n, mut a) = (self.a.grid(), self.a.rows(), self.copy(self.a, contender.block)?);
        let (context, mut pivots, mut tau) = (grid.queue().context(), vec![0; n], vec![T::ZERO; n]);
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
            run.error = right(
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

    /// That of a solve with some factors.
    fn backward_error(
        &self,
        factors: MatRef<T>,
        pivots: &[usize],
        tau: &[T],
    ) -> tessal::Result<f64> {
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
