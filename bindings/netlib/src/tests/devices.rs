//! Tests of the choice of a device and of the transfers to it, with the CPU posing as a GPU.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tessal::device::{Device, Info, Kind, Launch, Memory, Priority, Region, Stream};
use tessal::op::Op;
use tessal::tuning::Tuning;
use tessal::{Context, Error, Result, Uplo, blas};
use tessal_backend_cpu::Cpu;

use crate::abi::{Argument, Array, Info as Outcome, Int};
use crate::call::Call;
use crate::devices::{Devices, Policy};
use crate::host::HostOperand;
use crate::lapack::lu::gesv;
use crate::op_counts;

/// How often the device was opened, and the bytes that went each way.
#[derive(Default)]
struct Counts {
    opened: AtomicUsize,
    up: AtomicUsize,
    down: AtomicUsize,
}

impl Counts {
    fn get(&self) -> [usize; 3] {
        [&self.opened, &self.up, &self.down].map(|count| count.load(Relaxed))
    }
}

/// The CPU backend under another kind and size of memory, which counts its transfers.
struct FakeDevice(Info, Arc<Counts>);

// SAFETY: it allocates as `Cpu` does.
unsafe impl Device for FakeDevice {
    fn info(&self) -> &Info {
        &self.0
    }
    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let fits = bytes as u64 <= self.0.memory_bytes;
        if fits { Memory::host(bytes) } else { Err(Error::out_of_memory(bytes)) }
    }
    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CountedStream(Cpu::new().stream(priority)?, self.1.clone())))
    }
}

struct CountedStream(Box<dyn Stream>, Arc<Counts>);

// SAFETY: its effects are those of the stream that it wraps.
unsafe impl Stream for CountedStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        self.1.up.fetch_add(from.len(), Relaxed);
        // SAFETY: the conditions are passed on.
        unsafe { self.0.write(to, from) }
    }
    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        self.1.down.fetch_add(to.len(), Relaxed);
        // SAFETY: as above.
        unsafe { self.0.read(from, to) }
    }
    fn sync(&mut self) -> Result<()> {
        self.0.sync()
    }
    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        // SAFETY: as above.
        unsafe { self.0.launch(op, tuning) }
    }
}

const PLENTY: u64 = 1 << 30;

/// Runs `test` with a [`FakeDevice`] beside the CPU, and returns how often that was opened, and the
/// bytes that went to it and came back.
fn with_device(policy: Policy, kind: Kind, memory: u64, test: impl Fn(&Call)) -> [usize; 3] {
    let counts = Arc::new(Counts::default());
    let shared = counts.clone();
    let open = move || {
        shared.opened.fetch_add(1, Relaxed);
        Context::new(Box::new(FakeDevice(Info::new("posing", kind, memory), shared.clone())))
    };
    let (devices, has_run) = (&Devices::new(policy, open).unwrap(), &Cell::default());
    test(&Call { name: "test", by_rows: false, devices, alternative: None, has_run });
    counts.get()
}

fn matrix(
    values: &mut [f64],
    size: (usize, usize),
    lead: usize,
    by_rows: bool,
) -> HostOperand<f64> {
    // SAFETY: the tests give arrays that hold their matrices.
    let a = unsafe { (Array::from_c(values.as_mut_ptr(), 1), Int::from_c(lead as c_int, 2)) };
    HostOperand::matrix(a, size, by_rows).unwrap()
}

/// `C = A A + β C` of order 8, where `A` and `C` are all ones, passed off as this much work.
fn product(call: &Call, multiply_adds: f64, beta: f64) {
    let (mut a, mut c) = ([1.0; 64], [1.0; 64]);
    let [from, to] = [&mut a, &mut c].map(|values| matrix(values, (8, 8), 8, false));
    call.run(multiply_adds, [from, to.scaled_by(beta).written()], |queue, [a, c]| {
        blas::gemm(queue, 1.0, a.view()?, a.view()?, beta, c.view_mut()?)
    });
    assert_eq!(c, [8.0 + beta; 64]);
}

#[test]
fn only_a_call_that_pays_opens_a_device_and_only_a_gpu_takes_it() {
    let (small, large) =
        (|call: &Call| product(call, 1e6, 1.0), |call: &Call| product(call, 1e15, 1.0));
    assert_eq!(with_device(Policy::WhenItPays, Kind::Gpu, PLENTY, small), [0, 0, 0]);
    assert_eq!(with_device(Policy::WhenItPays, Kind::Gpu, PLENTY, large), [1, 1024, 512]);
    assert_eq!(with_device(Policy::WhenItPays, Kind::Cpu, PLENTY, large), [1, 0, 0]);
    assert_eq!(with_device(Policy::Never, Kind::Gpu, PLENTY, large), [0, 0, 0]);
    assert_eq!(with_device(Policy::Always, Kind::Cpu, PLENTY, small), [1, 1024, 512]);
}

#[test]
fn much_work_on_even_more_data_stays_on_the_cpu() {
    let thin = |call: &Call| {
        // The operand is never touched.
        let vast = matrix(&mut [], (1 << 20, 1 << 20), 1 << 20, false);
        assert_eq!(call.run(1e12, [vast], |queue, _| Ok(queue.info().kind)), Some(Kind::Cpu));
    };
    assert_eq!(with_device(Policy::WhenItPays, Kind::Gpu, PLENTY, thin), [0, 0, 0]);
}

#[test]
fn an_output_that_is_overwritten_is_not_sent() {
    let overwrite = |call: &Call| product(call, 1.0, 0.0);
    assert_eq!(with_device(Policy::Always, Kind::Gpu, PLENTY, overwrite), [1, 512, 512]);
}

#[test]
fn a_full_gpu_leaves_the_call_to_the_cpu() {
    let large = |call: &Call| product(call, 1e15, 1.0);
    assert_eq!(with_device(Policy::WhenItPays, Kind::Gpu, 256, large), [1, 0, 0]);
}

#[test]
fn a_failure_on_every_device_gives_nan_and_no_panic() {
    with_device(Policy::Always, Kind::Gpu, PLENTY, |call| {
        let mut c = [1.0; 4];
        let lower = matrix(&mut c, (2, 2), 2, false).triangle(Uplo::Lower).written();
        assert_eq!(call.run::<_, (), 1>(1.0, [lower], |_, _| panic!("as planned")), None);
        assert_eq!(c.map(f64::is_nan), [true, true, false, true]);
    });
}

/// Solves `[1 3; 2 4] x = b`, whose `x` is all ones.
fn solve(call: &Call) {
    let (mut a, mut b, mut ipiv) = ([1.0, 2.0, 3.0, 4.0], [4.0, 6.0], [0; 2]);
    // SAFETY: the arrays hold a system of order 2.
    let outcome = unsafe {
        let [one, two] = [1, 2].map(|value| Int::from_c(value, 1));
        let matrices = [a.as_mut_ptr(), b.as_mut_ptr()].map(|at| (Array::from_c(at, 1), two));
        gesv(call, [two, one], matrices, Array::from_c(ipiv.as_mut_ptr(), 1))
    };
    assert_eq!((outcome, a, ipiv, b), (Ok(Outcome::DONE), [2.0, 0.5, 4.0, 1.0], [2, 2], [1.0; 2]));
}

#[test]
fn a_driver_makes_one_trip_or_starts_again_on_the_cpu() {
    // The matrices go both ways, and the status and two pivots come back.
    assert_eq!(with_device(Policy::Always, Kind::Gpu, PLENTY, solve), [1, 48, 48 + 12]);
    assert_eq!(with_device(Policy::Always, Kind::Gpu, 0, solve), [1, 0, 0]);
}

#[test]
fn the_trace_counts_each_calls_ops() {
    let open = || op_counts::counting(Context::new(Box::new(Cpu::new()))?);
    let devices = Devices::new(Policy::Always, open).unwrap();
    let has_run = &Cell::default();
    let call = Call { name: "test", by_rows: false, devices: &devices, alternative: None, has_run };
    product(&call, 1.0, 1.0);
    product(&call, 1.0, 1.0);
    assert_eq!([op_counts::take(), op_counts::take()], [" gemm=2", ""]);
}

/// The order takes several transfers. The closure changes the caller's padding and other triangle, as
/// another thread might, so that writing the old values back would show.
#[test]
fn only_an_outputs_elements_come_back() {
    let (n, lead) = (700, 703);
    for (uplo, by_rows) in [(None, false), (Some(Uplo::Lower), true), (Some(Uplo::Lower), false)] {
        let is_in_operand = |at: usize| {
            let (i, j) = if by_rows { (at / lead, at % lead) } else { (at % lead, at / lead) };
            i < n && j < n && (uplo.is_none() || i >= j)
        };
        with_device(Policy::Always, Kind::Gpu, PLENTY, |call| {
            let mut c = Vec::from_iter((0..lead * n).map(|at| at as f64));
            let whole = matrix(&mut c, (n, n), lead, by_rows).written();
            let host = uplo.map_or(whole, |uplo| whole.triangle(uplo));
            call.run(1.0, [host], |queue, [c]| {
                for at in (0..lead * n).filter(|&at| !is_in_operand(at)) {
                    // SAFETY: the element is in the array, and no reference to that is alive.
                    unsafe { host.start.add(at).write(-1.0) };
                }
                blas::scal(queue, 2.0, c.view_mut()?)
            });
            let expected = |at| if is_in_operand(at) { 2.0 * at as f64 } else { -1.0 };
            assert!(c.iter().enumerate().all(|(at, &x)| x == expected(at)));
        });
    }
}
