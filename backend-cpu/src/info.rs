//! The description of the host.

use std::sync::LazyLock;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, System};
use tessal_core::device::{Info, Kind};

use crate::kernel::Level;

/// The host's description, which is asked for once. Where the system cannot be asked, the memory is given as 0.
static HOST: LazyLock<Info> = LazyLock::new(|| {
    let Ok(mut system) = System::new() else { return Info::new("cpu", Kind::Cpu, 0) };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    let mut info = Info::new("cpu", Kind::Cpu, system.total_memory());
    if let Some(cpu) = system.cpus().first() {
        // An Arm processor reports only a part number, which may be too new to have a known name.
        info.model = match cpu.brand().trim() {
            "" => std::env::consts::ARCH.to_owned(),
            brand => brand.to_owned(),
        };
        info.vendor = match cpu.vendor_id() {
            "AuthenticAMD" => "amd".to_owned(),
            "GenuineIntel" => "intel".to_owned(),
            other => other.to_lowercase(),
        };
    }
    info
});

/// The host, with the instruction set in use as its architecture.
pub fn describe(level: Level) -> Info {
    let mut info = HOST.clone();
    info.architecture = level.name().to_owned();
    info
}
