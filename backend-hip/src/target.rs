//! What follows from a device's processor and the width of its waves.

use tessal_core::gpu::Variant;

use crate::mfma;

pub(crate) const DIALECT: &str = include_str!("../kernels/dialect.h");

const COMMON: &str = include_str!("../tuning/hip.toml");
const CDNA: &[&str] = &[include_str!("../tuning/cdna.toml"), COMMON];
const RDNA: &[&str] = &[include_str!("../tuning/rdna.toml"), COMMON];

/// What hipRTC compiles for.
pub(crate) struct Target {
    /// The processor's name, such as `gfx90a`.
    pub processor: String,
    /// The lanes in a wave.
    wave: usize,
}

impl Target {
    /// The target that HIP calls `name`, without features such as `:sramecc+:xnack-`. Code that
    /// names no features runs whichever way they are set, and hipRTC crashes on one that it does
    /// not expect.
    pub fn new(name: &str, wave: usize) -> Self {
        Self { processor: name.split(':').next().unwrap_or_default().to_owned(), wave }
    }

    /// hipRTC's options.
    pub fn options(&self) -> Vec<String> {
        vec![
            // Unlike `--offload-arch`, every release of hipRTC looks for this.
            format!("--gpu-architecture={}", self.processor),
            format!("-DWAVE_SIZE={}", self.wave),
            "-std=c++17".to_owned(),
            "-O3".to_owned(),
            "-w".to_owned(),
            "-fno-gpu-flush-denormals-to-zero".to_owned(),
            "-fhip-fp32-correctly-rounded-divide-sqrt".to_owned(),
        ]
    }

    /// The kernels that the processor has beside the portable ones.
    pub fn variants(&self) -> &'static [Variant] {
        match &*self.processor {
            "gfx90a" => &[mfma::CDNA_2],
            "gfx940" | "gfx941" | "gfx942" | "gfx950" => &[mfma::CDNA_3],
            _ => &[],
        }
    }

    /// The processor's tuning tables. They have no scope, since each serves a family of processors.
    pub fn tuning_tables(&self) -> &'static [&'static str] {
        if self.wave == 64 { CDNA } else { RDNA }
    }
}
