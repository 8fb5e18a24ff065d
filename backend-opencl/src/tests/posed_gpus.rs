//! Conformance on the real device while it poses as each vendor's GPU. This shows that the kernels
//! are right with the tables' values, and nothing about the vendors' compilers or hardware.

use tessal_conformance::{Effort, Options};
use tessal_core::tuning::Source;
use tessal_core::{Context, Precision};

use super::pose::{Pose, logged, posing};
use super::tables::{AMD, APPLE, ARM, GpuLimits, INTEL};

impl GpuLimits {
    pub fn pose(&self) -> Pose {
        Pose::default()
            .with("vendor", self.vendor)
            .with("vendor_id", self.id)
            .with("threads", self.threads)
            .with("local_bytes", self.local_bytes)
            .with("extensions", if self.has_f64 { "cl_khr_fp64" } else { "" })
    }
}

impl Pose {
    /// Allows every kernel only so many threads, and says so.
    pub fn with_kernel_threads(self, threads: usize) -> Self {
        self.with("reported_threads", threads).with("launch_threads", threads)
    }
}

/// Runs quick conformance, in which every op must find a kernel that the driver launches. Returns
/// the number of skipped checks.
fn conform(context: &Context, options: Options) -> usize {
    let report = tessal_conformance::run(context, &options.with_effort(Effort::Quick));
    assert!(report.is_success() && report.passed() > 0, "{report}");
    assert_eq!((report.host_fallbacks(), logged("refusal")), (0, vec![]));
    report.skipped()
}

/// Checks the kernel of the table's entry at `index` alone, which must fit the device.
fn conform_with_entry(context: &Context, index: usize, options: Options) {
    assert_eq!(conform(context, options.with_only(format!("tuning entry {index} ("))), 0);
}

#[test]
fn a_sample_of_each_vendors_entries_conforms() {
    posing(|| {
        for (gpu, op) in [(AMD, "dot"), (INTEL, "ger"), (APPLE, "gemv"), (ARM, "trsm")] {
            let context = gpu.pose().open();
            let entries = context.tuning().entries();
            let index = entries.iter().position(|entry| entry.routine() == op).unwrap();
            assert_eq!(*entries[index].source(), Source::Backend);
            let options = Options::default().with_routines([op]).with_precisions([Precision::F32]);
            conform_with_entry(&context, index, options);
        }
    });
}

/// Checks each kernel of the vendor's table alone, in every precision that it has on the device.
fn every_entry(gpu: GpuLimits) {
    posing(|| {
        let context = gpu.pose().open();
        for (index, entry) in context.tuning().entries().iter().enumerate() {
            if *entry.source() == Source::Backend && entry.variant().is_some() {
                let mut precisions = entry.precisions().to_vec();
                precisions.retain(|precision| context.info().precisions.contains(precision));
                conform_with_entry(&context, index, Options::default().with_precisions(precisions));
            }
        }
    });
}

#[test]
#[ignore = "takes minutes"]
fn every_entry_conforms_as_amd() {
    every_entry(AMD);
}

#[test]
#[ignore = "takes minutes"]
fn every_entry_conforms_as_intel() {
    every_entry(INTEL);
}

#[test]
#[ignore = "takes minutes"]
fn every_entry_conforms_as_apple() {
    every_entry(APPLE);
}

#[test]
#[ignore = "takes minutes"]
fn every_entry_conforms_as_arm() {
    every_entry(ARM);
}

#[test]
#[ignore = "takes minutes"]
fn every_routine_conforms_if_kernels_are_allowed_64_threads() {
    posing(|| {
        let context = APPLE.pose().with_kernel_threads(64).open();
        conform(&context, Options::default().with_precisions([Precision::F32]));
    });
}
