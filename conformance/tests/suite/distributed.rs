//! Grids of threads: their answers, their faults, and what they hold and send.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tessal_conformance::{Effort, Options, RandomlyScheduled, run_on_grid};
use tessal_core::{Error, Precision, Queue, Result};
use tessal_distributed::{Grid, Matrix, blas, lapack};

use crate::tampered::Tampered;
use crate::{blamed, cpu, open};

fn queues([rows, cols]: [usize; 2], queue: impl FnMut(usize) -> Queue) -> Vec<Queue> {
    (0..rows * cols).map(queue).collect()
}

/// With a band that small matrices have several of.
fn narrow(queue: Queue) -> Queue {
    let table =
        "version = 2\nentry = [{ routine = 'grid-syevd', params = { band = 3, block = 5 } }]";
    queue.with_tuning(queue.tuning().with_table(table).unwrap())
}

fn conforms(queues: &[Queue], shape: [usize; 2], options: Options) {
    let reports = Grid::on_devices(queues, shape, |grid| run_on_grid(grid, &options)).unwrap();
    assert!(
        reports.iter().all(|report| report.is_success() && report.passed() > 0),
        "{shape:?}: {}",
        reports[0]
    );
}

#[test]
fn grids_of_processors_conform() {
    for (shape, precision) in
        [([1, 1], Precision::C32), ([3, 1], Precision::F32), ([2, 3], Precision::C64)]
    {
        conforms(
            &queues(shape, |_| narrow(cpu())),
            shape,
            Options::default().with_precisions([precision]),
        );
    }
}

#[test]
fn look_ahead_is_right_under_any_schedule() {
    for (seed, shape) in (0..).zip([[1, 1], [1, 2], [2, 1], [2, 2], [3, 2]]) {
        let scheduled =
            |rank| open(RandomlyScheduled::new(10 * seed + rank as u64).unwrap()).queue().unwrap();
        let queues = queues(shape, |rank| narrow(if rank == 2 { cpu() } else { scheduled(rank) }));
        conforms(
            &queues,
            shape,
            Options::default()
                .with_precisions([Precision::C64])
                .with_effort(Effort::Quick)
                .with_seed(seed),
        );
    }
}

/// Symmetric and positive definite, and yet in need of pivots.
fn element(i: usize, j: usize) -> f64 {
    let weight = |i: usize| f64::from(1 << (i * i % 11));
    weight(i) * weight(j) / (1.0 + i.abs_diff(j) as f64)
}

/// Calls the routines that the others are built on.
fn everything(grid: &Grid) -> Result<Option<Vec<f64>>> {
    let (n, new) = (7, || Matrix::from_fn(grid, 7, 7, 2, element));
    let (mut a, mut b, mut w) = (new()?, new()?, vec![0.0; n]);
    lapack::hegvd(
        tessal_core::lapack::Pencil::AxBx,
        new()?.view().lower(),
        a.view_mut().upper(),
        &mut w,
        Some(b.view_mut()),
    )?;
    lapack::gesv(new()?.view_mut(), &mut vec![0; n], b.view_mut())?;
    lapack::gels(new()?.view_mut(), b.view_mut())?;
    blas::gemm(1.0, b.view(), b.view().transpose(), 0.0, a.view_mut())?;
    a.view().to_column_major()
}

#[test]
fn a_launch_that_fails_anywhere_gives_all_ranks_its_error_and_leaves_them_usable() {
    let left = Arc::new(AtomicUsize::new(0));
    let countdown = left.clone();
    let failing =
        Tampered::cpu(move |op, _, pass| match countdown.fetch_sub(1, Ordering::Relaxed) {
            1 => Err(Error::device("the launch failed")),
            _ => pass(op),
        });
    let failing = open(failing).queue().unwrap();
    let queues = queues([2, 2], |rank| narrow(if rank == 0 { failing.clone() } else { cpu() }));
    let run =
        || Grid::on_devices(&queues, [2, 2], |grid| Ok::<_, Error>(everything(grid))).unwrap();
    let (right, launches) = (run(), left.load(Ordering::Relaxed).wrapping_neg());
    assert!(right[0].as_ref().is_ok_and(Option::is_some) && launches > 100);
    for launch in 1..=launches {
        left.store(launch, Ordering::Relaxed);
        assert_eq!(
            run(),
            vec![Err(Error::device("the launch failed (on rank 0)")); 4],
            "launch {launch}"
        );
        assert!(queues.iter().all(|queue| queue.context().memory_use().live == 0));
    }
    assert_eq!(run(), right);
}

#[test]
fn a_rank_that_runs_out_of_memory_anywhere_gives_all_ranks_that_error() {
    let enough = (0..100).map(|blocks| 256 * blocks).position(|capacity| {
        let mut small = Tampered::around(tessal_backend_cpu::Cpu::new());
        small.capacity = capacity;
        let small = open(small).queue().unwrap();
        let queues = queues([2, 2], |rank| narrow(if rank == 3 { small.clone() } else { cpu() }));
        let outcomes =
            Grid::on_devices(&queues, [2, 2], |grid| Ok::<_, Error>(everything(grid).err()))
                .unwrap();
        assert!(
            outcomes.iter().all(|outcome| *outcome == outcomes[0]
                && matches!(outcome, None | Some(Error::OutOfMemory { .. }))),
            "{outcomes:?}"
        );
        outcomes[0].is_none()
    });
    assert!(enough > Some(10), "{enough:?}");
}

#[test]
fn a_rank_that_leaves_or_panics_does_not_hang_the_others() {
    let queues = queues([1, 3], |_| cpu());
    let leaves = |grid: &Grid| {
        if grid.rank() == 1 { Err(Error::invalid("rank", "it left")) } else { everything(grid) }
    };
    assert_eq!(blamed(Grid::on_devices(&queues, [1, 3], leaves)), "rank");
    let panics = |grid: &Grid| {
        grid.together(|| if grid.rank() == 1 { panic!("on purpose") } else { everything(grid) })
    };
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| Grid::on_devices(
            &queues,
            [1, 3],
            panics
        )))
        .is_err()
    );
    assert_eq!(blamed(Grid::on_devices(&queues, [2, 2], everything)), "shape");
}

#[test]
fn bad_arguments_are_named_and_nothing_is_written() {
    let check = |grid: &Grid| {
        let new = |rows, cols, block| Matrix::from_fn(grid, rows, cols, block, element);
        let mut a = new(6, 6, 2)?;
        let mut short = new(5, 6, 2)?;
        let mut other = new(6, 6, 3)?;
        assert_eq!(blamed(new(6, 6, 0)), "block");
        assert_eq!(blamed(lapack::gesv(a.view_mut(), &mut [0; 6], short.view_mut())), "b");
        assert_eq!(blamed(lapack::posv(a.view_mut().lower(), other.view_mut())), "b");
        assert_eq!(blamed(lapack::gels(a.view_mut(), short.view_mut())), "b");
        assert_eq!(blamed(lapack::potrf(short.view_mut().lower())), "a");
        assert_eq!(blamed(lapack::geqrf(a.view_mut(), &mut [0.0; 5])), "tau");
        assert_eq!(
            blamed(lapack::getrs(
                tessal_core::lapack::Transpose::No,
                new(6, 6, 2)?.view(),
                &[6; 6],
                a.view_mut()
            )),
            "pivots"
        );
        assert_eq!(blamed(blas::gemm(1.0, short.view(), short.view(), 0.0, a.view_mut())), "b");
        assert_eq!(
            blamed(lapack::heevd(other.view().lower(), &mut [0.0; 6], Some(a.view_mut()))),
            "vectors"
        );
        assert_eq!(a.view().to_column_major()?, new(6, 6, 2)?.view().to_column_major()?);
        Ok::<_, Error>(())
    };
    Grid::on_devices(&queues([2, 1], |_| cpu()), [2, 1], check).unwrap();
}

#[test]
fn a_rank_holds_its_share_and_sends_as_the_root_of_the_ranks_allows() {
    let (n, block) = (768, 8);
    let factorizations: [fn(tessal_distributed::MatMut<f64>) -> Result<()>; 3] = [
        |a| lapack::potrf(a.lower()),
        |a| lapack::getrf(a, &mut [0; 768]),
        |a| lapack::geqrf(a, &mut [0.0; 768]),
    ];
    for (side, factor) in
        [2, 4].into_iter().flat_map(|side| factorizations.map(|factor| (side, factor)))
    {
        let measure = |grid: &Grid| {
            let mut a = Matrix::from_fn(grid, n, n, block, element)?;
            grid.queue().context().reset_peak();
            factor(a.view_mut()).map(|()| {
                (grid.queue().context().memory_use().peak / 8, grid.bytes_sent() as usize / 8)
            })
        };
        for (held, sent) in
            Grid::on_devices(&queues([side; 2], |_| cpu()), [side; 2], measure).unwrap()
        {
            assert!(
                held <= n * n / (side * side) + 6 * n * block,
                "{held} elements held on {side} × {side}"
            );
            assert!(
                sent > 0 && sent <= 2 * n * n / side,
                "{sent} elements sent on {side} × {side}"
            );
        }
    }
}

#[test]
fn a_member_that_does_not_converge_is_named_on_every_rank() {
    use tessal_core::Matrix as Batch;
    use tessal_core::lapack::{Eigenpairs, Status, heevd};
    use tessal_distributed::Split;

    let queues = [cpu(), cpu()].map(|queue| queue.with_most_sweeps(1));
    let outcome = Grid::on_devices(&queues, [1, 2], |grid| {
        let (queue, split) = (grid.queue(), Split::new(grid, 16));
        let (first, count) = (split.members().start, split.members().len());
        // Only the last is not diagonal.
        let element = |member, i: usize, j: usize| {
            f64::from(i == j || first + member == 15) * ((1 + i * j) as f64).sin()
        };
        let a = Batch::batch_from_fn(queue, 6, 6, count, element)?;
        let mut w = Batch::batch_of_zeros(queue, 6, 1, count)?;
        let mut status = Status::new(queue, count)?;
        heevd(queue, a.view().lower(), Eigenpairs::values(w.view_mut()), &mut status)?;
        assert!(matches!(split.check(&status), Err(Error::NotConverged { member: 15, .. })));
        Ok::<(), Error>(())
    });
    outcome.unwrap();
}
