//! The checks of what every device shares, and proof that the check of arguments finds mistakes.

use std::fs;
use std::path::Path;

use tessal_core::Context;
use tessal_core::device::Kind;
use tessal_core::gpu::{Case, KernelCall, Plan, Source, Variant};
use tessal_core::op::{Op, Operand, Value};
use tessal_core::tuning::Space;

use crate::{Simulated, check_arguments, check_migration};

/// The names of the kernels in a folder and those below it, which follow from their files' names.
fn kernels_under(folder: &Path) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let kernels =
        |path: &Path| match path.file_name().unwrap().to_str().unwrap().strip_suffix(".cl") {
            Some(name) => vec![format!("tessal_{name}")],
            None if path.is_dir() => kernels_under(path),
            None => Vec::new(),
        };
    paths.flat_map(|path| kernels(&path)).collect()
}

#[test]
fn every_portable_plan_passes_what_its_kernel_declares() {
    let mut device = Simulated::new("gpu:0", Kind::Gpu);
    device.limits.cooperative_blocks = device.limits.units;
    device.tables =
        vec!["version = 2\nentry = [{ routine = 'front_substitute', variant = 'waiting' }]"];
    let launched = check_arguments(device);
    let mut all = kernels_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../core/src"));
    all.sort();
    assert_eq!(Vec::from_iter(launched), all);
}

#[test]
fn the_default_tables_and_a_users_file_of_version_1_keep_their_meaning() {
    let mut device = Simulated::new("gpu:0", Kind::Gpu);
    device.info.model = "Simulated".to_owned();
    check_migration(&device.open(), &["default", "fused", "user"]);
}

#[test]
fn the_cpus_table_of_version_1_keeps_its_meaning() {
    let context = Context::new(Box::new(tessal_backend_cpu::Cpu::new())).unwrap();
    check_migration(&context.queue().unwrap(), &["cpu"]);
}

/// A backend's kernel, which uses a shared header.
static FILL: Source = Source::new(
    "test_fill",
    "#include \"matrix.h\"\nvoid test_fill(GRID, COEFFICIENT(value), MATRIX(scalar, to)) {}",
);

fn one() -> Value {
    Value::Host(1.0.into())
}

/// Plans `FILL` with the arguments that `add` gives it.
fn fill(case: &Case, add: fn(KernelCall, &Operand) -> KernelCall) -> Option<Plan> {
    let Op::Fill(op) = case.op else { return None };
    Some(add(case.call(&FILL).grid(1, 1), &op.to).into())
}

/// Checks a device that has one more variant of fill.
fn check_fill(plan: fn(&Case) -> Option<Plan>) {
    let mut device = Simulated::new("gpu:0", Kind::Gpu);
    device.variants = vec![Variant::new(Space::kernel("fill", "test", &[]), plan)].leak();
    device.tables = vec!["version = 2\nentry = [{ routine = 'fill', variant = 'test' }]"];
    check_arguments(device);
}

#[test]
fn a_backend_with_right_arguments_passes() {
    check_fill(|case| fill(case, |call, to| call.coefficient(&one()).matrix(to)));
}

#[test]
#[should_panic = "argument 2 of test_fill is a Pointer, but `COEFFICIENT(value)` needs a Value"]
fn swapped_arguments_are_found() {
    check_fill(|case| fill(case, |call, to| call.matrix(to).coefficient(&one())));
}

#[test]
#[should_panic = "argument 2 of test_fill is a Value { bytes: 8 }"]
fn an_argument_of_the_wrong_size_is_found() {
    check_fill(|case| fill(case, |call, to| call.column(to).matrix(to)));
}

#[test]
#[should_panic = "test_fill has 6 parameters, but gets 3"]
fn a_missing_argument_is_found() {
    check_fill(|case| fill(case, |call, _| call.coefficient(&one())));
}

#[test]
#[should_panic = "never launched: [the kernel `test` of rotg]"]
fn a_variant_that_is_never_planned_is_found() {
    const UNUSED: &[Variant] = &[Variant::new(Space::kernel("rotg", "test", &[]), |_| None)];
    check_arguments(Simulated { variants: UNUSED, ..Simulated::new("gpu:0", Kind::Gpu) });
}
