//! Allocation that refuses a matrix too large for the host, whatever size a file announces.

use std::fmt::Display;
use std::sync::LazyLock;

use bytemuck::Pod;
use sysinfo::{MemoryRefreshKind, System};

/// The bytes of the host's memory, or 0 if the system cannot be asked.
static HOST_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let Ok(mut system) = System::new() else { return 0 };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    system.total_memory()
});

/// Allocates the values of a matrix of zeros, or says that they do not fit in memory.
pub fn zeros<T: Pod>(rows: usize, cols: usize) -> Result<Vec<T>, String> {
    let what = format!("a dense {rows} × {cols} matrix");
    let bytes = rows as f64 * cols as f64 * size_of::<T>() as f64;
    check_memory(&what, bytes)?;
    rows.checked_mul(cols)
        .and_then(|len| bytemuck::try_zeroed_vec(len).ok())
        .ok_or_else(|| too_large(what, bytes))
}

/// Fails with a message about `what` unless so many bytes fit in memory.
///
/// A trial allocation alone would not do, since the system may promise more than it has and kill
/// the process later. Nor would the size of the memory alone, since the process may be limited to
/// less.
pub fn check_memory(what: impl Display, bytes: f64) -> Result<(), String> {
    let memory = *HOST_BYTES;
    let mut trial = Vec::<u8>::new();
    let fits =
        (memory == 0 || bytes <= memory as f64) && trial.try_reserve_exact(bytes as usize).is_ok();
    std::hint::black_box(trial);
    if fits { Ok(()) } else { Err(too_large(what, bytes)) }
}

fn too_large(what: impl Display, bytes: f64) -> String {
    format!("{what} takes {:.1} GiB, more memory than there is", bytes / 1024f64.powi(3))
}
