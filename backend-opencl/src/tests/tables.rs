//! The tuning tables and the backend's plans, on simulated devices that run nothing.

use tessal_core::device::Kind;
use tessal_core::gpu::Limits;
use tessal_core::tuning::{Shape, Source};
use tessal_launches::Simulated;

use crate::devices::vendor;
use crate::runtime::TABLES;
use crate::variants;

/// What a vendor's driver reports for its smaller GPUs.
#[derive(Clone, Copy)]
pub struct GpuLimits {
    pub vendor: &'static str,
    pub id: u32,
    pub threads: usize,
    pub local_bytes: usize,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub has_f64: bool,
}

pub const AMD: GpuLimits = GpuLimits {
    vendor: "Advanced Micro Devices, Inc.",
    id: 0x1002,
    threads: 256,
    local_bytes: 32 << 10,
    has_f64: true,
};
pub const INTEL: GpuLimits = GpuLimits {
    vendor: "Intel(R) Corporation",
    id: 0x8086,
    threads: 256,
    local_bytes: 64 << 10,
    has_f64: true,
};
pub const APPLE: GpuLimits = GpuLimits {
    vendor: "Apple",
    id: 0x0102_7f00,
    threads: 256,
    local_bytes: 32 << 10,
    has_f64: false,
};
/// The device allows 256 threads, and a kernel with many registers half of that.
pub const ARM: GpuLimits = GpuLimits {
    vendor: "ARM",
    id: 0x0750_1000,
    threads: 128,
    local_bytes: 32 << 10,
    has_f64: true,
};

impl GpuLimits {
    fn simulated(&self, kind: Kind) -> Simulated {
        let mut device = Simulated::new("opencl:0", kind);
        device.info.vendor = vendor(self.id, self.vendor);
        device.limits = Limits::new(8, self.threads, self.local_bytes);
        device.variants = if kind == Kind::Cpu { variants::FOR_CPUS } else { &[] };
        device.tables = TABLES.to_vec();
        device
    }
}

#[test]
fn a_vendor_is_known_by_any_of_its_drivers() {
    let reports = [
        (0x1002, "Advanced Micro Devices, Inc.", "amd"),
        (0x0102_1c00, "AMD", "amd"),
        (0x8086, "Intel(R) Corporation", "intel"),
        (0x0102_4500, "Intel", "intel"),
        (0x0102_4500, "Intel Inc.", "intel"),
        (0x8086, "Microsoft", "intel"),
        (0x0102_7f00, "Apple", "apple"),
        (0x0750_1000, "ARM", "arm"),
        (0xa867_0000, "ARM", "arm"),
        (0x13b5, "Unknown vendor", "arm"),
        (0x10de, "NVIDIA Corporation", "nvidia"),
        (0x0102_2700, "NVIDIA", "nvidia"),
        (0x5143, " QUALCOMM ", "qualcomm"),
        (0, "Armada Ltd", "armada ltd"),
    ];
    for (id, name, expected) in reports {
        assert_eq!(vendor(id, name), expected, "{name}");
    }
}

#[test]
fn each_vendors_entries_are_chosen_on_its_gpus_and_fit_them() {
    for gpu in [AMD, INTEL, APPLE, ARM] {
        let queue = gpu.simulated(Kind::Gpu).open();
        let tuning = queue.tuning();
        let mut entries = tuning.entries().to_vec();
        entries.retain(|entry| *entry.source() == Source::Backend);
        assert!(!entries.is_empty(), "{} has no table", gpu.vendor);
        for entry in &entries {
            assert_eq!(entry.measured_on(), None);
            for &precision in entry.precisions() {
                let what = format!("{} in {precision} for {}", entry.routine(), gpu.vendor);
                let large = Shape::new(2048, 2048, 2048, 1);
                let first = tuning
                    .matching(entry.routine(), precision, large)
                    .find(|other| other.variant() == entry.variant());
                assert!(first.unwrap().params().eq(entry.params()), "{what} is hidden");
                if entry.variant().is_some() {
                    let forced = queue.with_tuning(tuning.forcing(entry));
                    tessal_launches::launch(&forced, entry, precision).expect(&what);
                    assert_eq!(forced.host_fallbacks(), 0, "{what} does not fit");
                }
            }
        }
    }
}

#[test]
fn a_vendors_cpu_gets_no_entry_for_its_gpus() {
    let entries = |gpu: GpuLimits| gpu.simulated(Kind::Cpu).open().tuning().entries().len();
    let other = entries(GpuLimits { vendor: "other", id: 0, ..AMD });
    assert_eq!([AMD, INTEL, ARM].map(entries), [other; 3]);
}

fn simulated_cpu() -> Simulated {
    let mut device = Simulated::new("opencl:0", Kind::Cpu);
    device.variants = variants::FOR_CPUS;
    device.tables = vec![include_str!("../../tuning/cpu.toml")];
    device
}

#[test]
fn every_plan_passes_what_its_kernel_declares() {
    tessal_launches::check_arguments(simulated_cpu());
}

#[test]
fn the_tables_of_version_1_keep_their_meaning() {
    tessal_launches::check_migration(&simulated_cpu().open(), &["opencl-cpu"]);
    let mut gpu = Simulated::new("opencl:0", Kind::Gpu);
    gpu.info.vendor = "nvidia".to_owned();
    tessal_launches::check_migration(&gpu.open(), &["opencl-nvidia"]);
}
