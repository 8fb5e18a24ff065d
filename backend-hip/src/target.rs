//! What follows from a device's processor and the width of its waves.

use tessal_core::gpu::Variant;

use crate::mfma;

pub(crate) const DIALECT: &str = include_str!("../kernels/dialect.h");

const COMMON: &str = include_str!("../tuning/hip.toml");
const CDNA: &[&str] = &[include_str!("../tuning/cdna.toml"), COMMON];
const RDNA: &[&str] = &[include_str!("../tuning/rdna.toml"), COMMON];

pub(crate) struct Target {
    /// Such as `gfx90a`.
    pub processor: String,
    wave: usize,
}

impl Target {
    /// Features such as `:sramecc+:xnack-` are dropped from `name`. Code that names none runs
    /// whichever way they are set, and one that hipRTC does not expect crashes it.
    pub fn new(name: &str, wave: usize) -> Self {
        Self { processor: name.split(':').next().unwrap_or_default().to_owned(), wave }
    }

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

    pub fn variants(&self) -> &'static [Variant] {
        match &*self.processor {
            "gfx90a" => &[mfma::CDNA_2],
            "gfx940" | "gfx941" | "gfx942" | "gfx950" => &[mfma::CDNA_3],
            _ => &[],
        }
    }

    /// The tables have no scope, since each serves a family of processors.
    pub fn tuning_tables(&self) -> &'static [&'static str] {
        if self.wave == 64 { CDNA } else { RDNA }
    }
}
