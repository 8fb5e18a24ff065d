//! Tests of tuning tables, as users may write or leave them.

use fastrand::Rng;
use tessal_backend_cpu::Cpu;
use tessal_conformance::{Routine, Workload};
use tessal_core::device::{Device, Info, Memory, Priority, Stream};
use tessal_core::tuning::{Entry, Shape, Source, Space};
use tessal_core::{Error, Precision, Result};

use crate::{cpu, open};

const EXTREMES: [u32; 10] = [0, 1, 2, 3, 7, 33, 1000, 1 << 16, 1 << 31, u32::MAX];

#[test]
fn any_values_are_refused_or_give_right_answers() {
    let (queue, mut rng, mut tried) = (cpu(), Rng::with_seed(0), 0);
    for _ in 0..40 {
        for space in queue.tuning().spaces() {
            let mut table = format!("version = 2\n[[entry]]\nroutine = '{}'\n", space.routine());
            table.extend(space.variant().map(|variant| format!("variant = '{variant}'\n")));
            for (name, _) in space.params() {
                table += &format!("params.{name} = {}\n", rng.choice(EXTREMES).unwrap());
            }
            let Ok(tuning) = queue.tuning().with_table(&table) else { continue };
            let queue = queue.with_tuning(tuning);
            let routine = Routine::named(space.routine()).or(Routine::named("gesv")).unwrap();
            let shape = Shape::new(37, 37, 37, if routine.waits() { 1 } else { rng.usize(1..3) });
            let has_f64 = routine.precisions().contains(&Precision::F64);
            let precision = if has_f64 { Precision::F64 } else { Precision::F32 };
            let mut workload =
                Workload::new(&queue, routine, precision, shape, [false; 2]).unwrap();
            workload.call(&queue).unwrap_or_else(|error| panic!("{table}{error}"));
            workload.verify(&queue, None).unwrap().unwrap_or_else(|fault| panic!("{table}{fault}"));
            tried += 1;
        }
    }
    assert!(tried > 400, "{tried}");
}

#[test]
fn a_damaged_table_is_read_or_refused_with_its_line() {
    let (queue, mut rng, mut refused) = (cpu(), Rng::with_seed(0), 0);
    let sound = "version = 2\nscope = { kind = 'cpu' }\n\n[[entry]]\nroutine = 'getrf'\nprecisions = ['f64']\n\
                 min = { n = 8 }\nparams = { block = 512, leaf = 16 }\n";
    for _ in 0..2000 {
        let (mut text, at) = (sound.to_owned(), rng.usize(..sound.len()));
        match rng.u8(..3) {
            0 => text.truncate(at),
            1 => _ = text.remove(at),
            _ => text
                .insert(at, rng.choice("09-.,='\"[]{}#\n\0é".chars().collect::<Vec<_>>()).unwrap()),
        }
        if let Err(error) = queue.tuning().with_table(&text) {
            let Error::Tuning { cause, .. } = error else { panic!("{text}{error}") };
            assert!(cause.contains("line ") || cause.contains("version"), "{text}{cause}");
            refused += 1;
        }
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn an_entry_of_a_laxer_space_is_not_forced() {
    let queue = cpu();
    let forced = |space: Space, value| {
        let forced = queue.tuning().forcing(&space.entry(Precision::F64, &[value]).unwrap());
        forced.entries().len() - queue.tuning().entries().len()
    };
    assert_eq!(forced(Space::driver("sparse-qr", &[("width", &[])]), 64), 1);
    assert_eq!(forced(Space::driver("sparse-qr", &[("width", &[])]), 100), 0);
    assert_eq!(forced(Space::driver("syevd", &[("band", &[])]), 33), 0);
    assert_eq!(forced(Space::driver("getrf", &[("unknown", &[])]), 1), 0);
    assert_eq!(forced(Space::kernel("gemm", "cpu_packed", &[("mc", &[])]), 8), 0);
    assert_eq!(forced(Space::kernel("gemm", "unknown", &[("mc", &[])]), 8), 0);
}

/// The CPU, but for a kernel whose entries need only one parameter.
struct Lax(Cpu);

// SAFETY: its memory is the CPU backend's.
unsafe impl Device for Lax {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.0.alloc(bytes)
    }

    fn stream(&self, priority: Priority) -> Result<Box<dyn Stream>> {
        self.0.stream(priority)
    }

    fn tuning_spaces(&self) -> Vec<Space> {
        vec![Space::kernel("gemm", "cpu_packed", &[("mc", &[])])]
    }
}

#[test]
fn another_devices_tuning_keeps_only_what_this_one_can_take() {
    let table = "version = 2
        entry = [
            { routine = 'gemm', variant = 'cpu_packed', params.mc = 8 },
            { routine = 'getrf', params.block = 7 },
        ]";
    let queue = cpu().with_tuning(open(Lax(Cpu::new())).tuning().with_table(table).unwrap());
    let given = queue.tuning().entries().iter().filter(|entry| *entry.source() == Source::Program);
    assert_eq!(Vec::from_iter(given.map(Entry::routine)), ["getrf"]);
    assert!(queue.tuning().with_table(table).is_err());
}

#[test]
fn a_tuning_with_no_entries_gives_right_answers() {
    let queue = cpu();
    let queue = queue.with_tuning(queue.tuning().keeping(|_| false));
    for &routine in Routine::all() {
        let precision = routine.precisions()[0];
        let shape = Shape::new(70, 70, 70, 1);
        let mut workload = Workload::new(&queue, routine, precision, shape, [false; 2]).unwrap();
        workload.call(&queue).unwrap_or_else(|error| panic!("{routine:?}: {error}"));
        workload.verify(&queue, None).unwrap().unwrap_or_else(|why| panic!("{routine:?}: {why}"));
    }
}
