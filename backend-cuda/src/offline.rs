//! Compiles every kernel that the tables can choose, in a covering sample of its forms, with no GPU.
//!
//! The drivers run on a device that compiles what they launch and executes nothing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tessal_core::device::{Info, Kind, Memory, Priority, Region, Stream};
use tessal_core::gpu::{Dispatch, Gpu, Limits, Runtime, Variant};
use tessal_core::lapack::{self, Pivots, Status};
use tessal_core::{Buffer, Context, Layout, Queue, Result, blas};

use crate::nvrtc::Nvrtc;
use crate::{target, variants};

struct Compiler {
    /// Without it, launches are only counted.
    nvrtc: Option<Nvrtc>,
    launches: Arc<AtomicUsize>,
    /// The kernels, allocations and streams that it has made.
    made: Arc<AtomicUsize>,
    capability: i32,
    info: Info,
    limits: Limits,
    /// The defines and the resource report of each form.
    reports: Arc<Mutex<Vec<String>>>,
}

struct Idle;

// SAFETY: nothing is executed, and no test reads a result.
unsafe impl Stream for Idle {
    unsafe fn write(&mut self, _: Region, _: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Every bit is set, so that sparse QR finds its columns live and goes on to solve.
    unsafe fn read(&mut self, _: Region, to: &mut [u8]) -> Result<()> {
        to.fill(u8::MAX);
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }
}

// SAFETY: as for `Idle`.
unsafe impl Runtime for Compiler {
    type Stream = Idle;
    type Kernel = ();

    fn info(&self) -> &Info {
        &self.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn dialect(&self) -> &'static str {
        target::DIALECT
    }

    fn variants(&self) -> &'static [Variant] {
        variants::VARIANTS
    }

    fn tuning_tables(&self) -> &[&'static str] {
        target::tuning_tables(self.capability)
    }

    fn compiler(&self) -> Option<&str> {
        None
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let Some(nvrtc) = &self.nvrtc else { return Ok(source.into()) };
        let mut options = target::options(self.capability);
        options.push("--ptxas-options=-v".to_owned());
        // Only the kernels whose spills are looked at repay the optimiser.
        options
            .extend((!source.contains("tessal_gemm_")).then(|| "--Ofast-compile=max".to_owned()));
        let (cubin, log) = nvrtc.compile(source, &options)?;
        let defines: Vec<_> =
            source.lines().map_while(|line| line.strip_prefix("#define ")).collect();
        self.reports.lock().unwrap().push(format!("{}\n{log}", defines.join(", ")));
        Ok(cubin)
    }

    fn load(&self, binary: &[u8], name: &str) -> Result<()> {
        self.made.fetch_add(1, Ordering::Relaxed);
        assert!(
            binary.windows(name.len()).any(|bytes| bytes == name.as_bytes()),
            "no {name} in its binary"
        );
        Ok(())
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.made.fetch_add(1, Ordering::Relaxed);
        Ok(Memory::new(1 << 20, bytes, ()))
    }

    fn stream(&self, _: Priority) -> Result<Idle> {
        self.made.fetch_add(1, Ordering::Relaxed);
        Ok(Idle)
    }

    unsafe fn launch(&self, _: &mut Idle, _: &(), _: &Dispatch) -> Result<()> {
        self.launches.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

impl Compiler {
    fn new(nvrtc: Option<Nvrtc>, capability: i32, dynamic_local_bytes: usize) -> Self {
        let mut info = Info::new("cuda:0", Kind::Gpu, 1 << 36);
        info.architecture = format!("sm_{capability}");
        let mut limits = Limits::new(108, 1024, 48 << 10);
        limits.dynamic_local_bytes = dynamic_local_bytes;
        limits.exchanges = true;
        limits.cooperative_blocks = limits.units;
        limits.cluster_blocks = target::cluster_blocks(capability);
        Self {
            nvrtc,
            launches: Arc::default(),
            made: Arc::default(),
            capability,
            info,
            limits,
            reports: Arc::default(),
        }
    }

    fn open(self) -> Queue {
        Context::new(Box::new(Gpu::new(self))).unwrap().queue().unwrap()
    }
}

fn compile_all(capability: i32, dynamic_local_bytes: usize) {
    let nvrtc = Nvrtc::find(i32::MAX, capability).unwrap_or_else(|error| panic!("{error}"));
    let compiler = Compiler::new(Some(nvrtc), capability, dynamic_local_bytes);
    let (reports, queue) = (compiler.reports.clone(), compiler.open());
    let entries = queue.tuning().entries().iter().filter(|entry| entry.variant().is_some());
    for (turn, entry) in entries.enumerate() {
        let (queue, all) = (queue.with_tuning(queue.tuning().forcing(entry)), entry.precisions());
        // Portable kernels are the same for both targets, which share the precisions out.
        let target = usize::from(capability >= 90);
        let shared_out = |index: usize| match tessal_launches::is_fused(entry) {
            // There are many of these, which differ only in their sizes.
            true => turn % 6 == 3 * target && turn / 6 % all.len() == index,
            false => (index + turn) % 2 == target,
        };
        let own = (0..all.len())
            .filter(|&index| entry.variant() != Some("portable") || shared_out(index));
        for precision in own.map(|index| all[index]) {
            let launched = tessal_launches::launch(&queue, entry, precision);
            launched.unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(queue.host_fallbacks(), 0, "{entry:?} declined in {precision}");
        }
    }
    let reports = reports.lock().unwrap();
    println!("{}", reports.join("\n"));
    let spills = |report: &&String| {
        report.contains("tessal_gemm_") && !report.contains(" 0 bytes spill stores")
    };
    assert_eq!(reports.iter().find(spills), None);
}

/// Within the 99 KiB of shared memory that the smallest devices of this table have.
#[test]
#[ignore = "needs NVRTC, and takes a few minutes"]
fn every_kernel_compiles_for_sm_80() {
    compile_all(80, 95 << 10);
}

#[test]
#[ignore = "needs NVRTC, and takes a few minutes"]
fn every_kernel_compiles_for_sm_90a() {
    compile_all(90, 223 << 10);
}

#[test]
fn small_batches_take_the_same_few_launches_at_every_order_and_count() {
    let compiler = Compiler::new(None, 90, 223 << 10);
    let (launches, queue) = (compiler.launches.clone(), compiler.open());
    let routines = [
        ("potrf", 1),
        ("getrf", 2),
        ("geqrf", 1),
        ("geqp3", 1),
        ("orgqr", 1),
        ("getrs", 1),
        ("syevd", 4),
        ("gesdd", 5),
    ];
    for (routine, expected) in routines {
        for (order, count) in (2..=160).flat_map(|order| [(order, 256), (order, 100_000)]) {
            let before = || launches.store(0, Ordering::Relaxed);
            tessal_launches::batch::<f64>(&queue, routine, [order, 1, count], &before).unwrap();
            assert_eq!(
                launches.load(Ordering::Relaxed),
                expected,
                "{routine} of {count} of order {order}"
            );
        }
    }
}

#[test]
fn prepared_calls_compile_and_allocate_nothing_at_random_shapes() {
    let compiler = Compiler::new(None, 90, 223 << 10);
    let (made, queue) = (compiler.made.clone(), compiler.open());
    // SAFETY: nothing is executed.
    let memory = |queue: &Queue| unsafe { Buffer::<f64>::from_raw(queue, 1 << 20, 1 << 30) };
    let solve = |queue: &Queue, [n, sides]: [usize; 2]| {
        let (mut a, mut b) = (memory(queue)?, memory(queue)?);
        let (mut a, mut b) =
            (a.view_mut(Layout::column_major(n, n))?, b.view_mut(Layout::column_major(n, sides))?);
        let (mut pivots, mut status) = (Pivots::new(queue, n, 1)?, Status::new(queue, 1)?);
        lapack::gesv(queue, a.rb_mut(), &mut pivots, b.rb_mut(), &mut status)?;
        lapack::posv(queue, a.lower(), b.rb_mut(), &mut status)
    };
    let multiply = |queue: &Queue, [m, n, k]: [usize; 3]| {
        let (inputs, mut c) = (memory(queue)?, memory(queue)?);
        let (a, b) =
            (inputs.view(Layout::column_major(m, k))?, inputs.view(Layout::row_major(k, n))?);
        blas::gemm(queue, 1.0, a, b, 0.0, c.view_mut(Layout::column_major(m, n))?)
    };
    let queue = queue.prepare([2000, 2], solve).unwrap().prepare([2000; 3], multiply).unwrap();
    queue.context().trim();
    let (before, mut rng) = (made.load(Ordering::Relaxed), fastrand::Rng::with_seed(1));
    for _ in 0..500 {
        let size = [0; 3].map(|_| rng.usize(1..=2000).div_ceil(1 << rng.u32(0..4).pow(2)));
        solve(&queue, [size[0], 1 + size[1] % 2]).and(multiply(&queue, size)).unwrap();
        assert_eq!(made.load(Ordering::Relaxed), before, "{size:?}");
    }
}
