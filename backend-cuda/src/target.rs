//! What follows from a device's compute capability, written as in `sm_90`.

pub(crate) const DIALECT: &str = include_str!("../kernels/dialect.h");

/// NVRTC's options.
pub(crate) fn options(capability: i32) -> Vec<String> {
    // Instructions that only Hopper has, such as wgmma, need the suffix.
    let suffix = if capability == 90 { "a" } else { "" };
    vec![
        format!("--gpu-architecture=sm_{capability}{suffix}"),
        "--std=c++17".to_owned(),
        "--disable-warnings".to_owned(),
    ]
}

/// The tuning tables that may serve the device.
pub(crate) fn tuning_tables(capability: i32) -> &'static [&'static str] {
    const TABLES: [&str; 3] = [
        include_str!("../tuning/sm_90.toml"),
        include_str!("../tuning/sm_80.toml"),
        include_str!("../tuning/cuda.toml"),
    ];
    // The table for sm_80 serves its successors too, so it has no scope to keep it from older
    // devices.
    if capability >= 80 { &TABLES } else { &TABLES[2..] }
}

/// The most blocks in a cluster. Only Hopper is known to take more than the portable 8.
pub(crate) fn cluster_blocks(capability: i32) -> usize {
    match capability {
        ..90 => 0,
        90 => 16,
        _ => 8,
    }
}
