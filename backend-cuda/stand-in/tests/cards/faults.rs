//! What becomes of a call when a kernel does not compile, cannot be placed, or stalls.

use std::thread;

use tessal_conformance::{Routine, Workload};
use tessal_core::lapack::{self, Eigenpairs, Stages, Status};
use tessal_core::tuning::Shape;
use tessal_core::{Error, Matrix, Precision, Queue, Result};

use crate::machine::{Launches, Machine, function, launches, refusals};

fn call(routine: &str, m: usize, n: usize) -> Result<Launches> {
    launches(&Queue::open("cuda")?, routine, Precision::F64, Shape::new(m, n, n, 1), [false; 2])
}

#[test]
fn a_shipped_kernel_that_does_not_compile_gives_way_to_the_portable_one() {
    let errors =
        Machine::new("h100").with("STAND_IN_UNCOMPILABLE", "tessal_getrf_registers").run(|| {
            let launched = call("getrf", 2000, 2000).unwrap();
            assert!(launched.contains_key("tessal_getrf"), "{launched:?}");
            assert_eq!(call("getrf", 2000, 2000).unwrap(), launched);
        });
    assert!(
        errors.starts_with("tessal: warning: passing over one of Tessal's kernels"),
        "{errors}"
    );
}

#[test]
fn a_kernel_that_compiles_only_without_block_groups_runs_without_them() {
    Machine::new("t4").with("STAND_IN_UNCOMPILABLE", "#define COOPERATIVE 1").run(|| {
        assert!(call("geqrf", 2000, 2000).unwrap().contains_key("tessal_geqrf"));
    });
}

#[test]
fn an_op_none_of_whose_kernels_compiles_fails_and_does_not_run_on_the_host() {
    Machine::new("a100").with("STAND_IN_UNCOMPILABLE", "void tessal_gemm").run(|| {
        let error = call("gemm", 100, 100).unwrap_err();
        assert!(matches!(error, Error::Device { .. }), "{error:?}");
        assert!(error.to_string().contains("the stand-in cannot compile this"), "{error}");
        let gemm = |queue: &Queue, []: [usize; 0]| {
            launches(queue, "gemm", Precision::F32, Shape::new(100, 100, 100, 1), [false; 2])
                .map(drop)
        };
        let error = Queue::open("cuda").unwrap().prepare([], gemm).unwrap_err();
        assert!(error.to_string().contains("the stand-in cannot compile this"), "{error}");
        call("axpy", 100, 100).unwrap();
    });
}

#[test]
fn a_prepared_queue_has_the_scratch_of_the_kernels_that_it_falls_back_on() {
    // Unlike the cluster's kernel, the cooperative one has its mailboxes in scratch.
    Machine::new("h100").with("STAND_IN_UNCOMPILABLE", "#define CLUSTER 16").run(|| {
        let getrf = Routine::named("getrf").unwrap();
        let workload = |queue: &Queue| {
            Workload::of_zeros(
                queue,
                getrf,
                Precision::F64,
                Shape::new(2000, 64, 64, 1),
                [false; 2],
            )
        };
        let plain = Queue::open("cuda").unwrap();
        let queue = plain.prepare([], |queue, []| workload(queue)?.call(queue)).unwrap();
        let mut workload = workload(&queue).unwrap();
        queue.context().trim();
        let before = queue.context().memory_use();
        workload.call(&queue).unwrap();
        assert_eq!(queue.context().memory_use(), before);
    });
}

#[test]
fn a_refused_launch_is_planned_again_and_not_repeated() {
    Machine::new("a100").with("STAND_IN_COOPERATIVE_BLOCKS", "5").run(|| {
        for (routine, m, n) in
            [("getrf", 20_000, 200), ("geqrf", 20_000, 200), ("syevd", 1000, 1000)]
        {
            let before = refusals();
            call(routine, m, n).unwrap();
            let (refused, launched) = (refusals(), call(routine, m, n).unwrap());
            assert!(refused > before, "{routine} met no refusal");
            assert_eq!((call(routine, m, n).unwrap(), refusals()), (launched, refused));
        }
    });
}

#[test]
fn a_slice_that_cannot_place_a_large_cluster_is_never_asked_to() {
    Machine::new("h100-mig").run(|| {
        // This is a cluster of 16 on a whole H100.
        assert_eq!(call("getrf", 4096, 128).unwrap()["tessal_getrf_registers"], 1);
        assert_eq!(refusals(), 0);
    });
}

#[test]
fn an_eigensolver_whose_single_stage_is_declined_takes_two() {
    Machine::new("a100").with("STAND_IN_UNCOMPILABLE", "void tessal_sytrd").run(|| {
        let queue = &Queue::open("cuda").unwrap();
        let a = Matrix::<f64>::zeros(queue, 1024, 1024).unwrap();
        let (mut values, mut status) =
            (Matrix::zeros(queue, 1024, 1).unwrap(), Status::new(queue, 1).unwrap());
        let mut solve = |out| lapack::heevd(queue, a.view().lower(), out, &mut status).unwrap();
        assert_eq!(solve(Eigenpairs::values(values.view_mut())), Stages::Two);
    });
}

#[test]
fn a_wait_that_gives_up_fails_the_call() {
    Machine::new("a100").with("STAND_IN_LOSE_BLOCK", "1").run(|| {
        let queue = Queue::open("cuda").unwrap();
        call("getrf", 100, 100).and(queue.sync()).unwrap();
        let error = call("geqrf", 4000, 32).and(queue.sync()).unwrap_err();
        assert!(error.to_string().contains("gave up waiting"), "{error}");
    });
}

#[test]
fn a_threads_default_stream_is_reached_from_others_through_the_legacy_stream() {
    const LEGACY: usize = 1;
    const PER_THREAD: usize = 2;
    Machine::new("a100").run(|| {
        // SAFETY: the default stream lives as long as the thread.
        let queue = unsafe { Queue::from_native("cuda:0", PER_THREAD) }.unwrap();
        // SAFETY: that is the function's type.
        let last = unsafe { function::<extern "C" fn() -> usize>("stand_in_last_awaited_stream") };
        let awaited = || queue.sync().map(|()| last()).unwrap();
        assert_eq!(awaited(), PER_THREAD);
        assert_eq!(thread::scope(|scope| scope.spawn(awaited).join().unwrap()), LEGACY);
    });
}
