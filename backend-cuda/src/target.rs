//! What follows from a device's kind: the compiler's options, and the tuning tables.

pub(crate) const DIALECT: &str = include_str!("../kernels/dialect.h");

/// The ratio of the rates in f32 and f64 from which f64 counts as weak. Cards for data centres have
/// 2, and others 32 or 64.
const WEAK_F64: usize = 8;

/// The kind of a device.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// The compute capability, written as in `sm_90`.
    pub capability: i32,
    /// How many times faster the device computes in f32 than in f64.
    pub f32_over_f64: usize,
}

impl Target {
    /// NVRTC's options.
    pub fn options(self) -> Vec<String> {
        // Instructions that only Hopper has, such as wgmma, need the suffix.
        let suffix = if self.capability == 90 { "a" } else { "" };
        vec![
            format!("--gpu-architecture=sm_{}{suffix}", self.capability),
            "--std=c++17".to_owned(),
            "--disable-warnings".to_owned(),
        ]
    }

    /// The tuning tables that may serve the device. Those for a range of devices have no scope, and
    /// are chosen here.
    pub fn tuning_tables(self) -> Vec<&'static str> {
        let mut tables =
            vec![include_str!("../tuning/sm_90.toml"), include_str!("../tuning/sm_75.toml")];
        if self.f32_over_f64 >= WEAK_F64 {
            tables.push(include_str!("../tuning/weak_f64.toml"));
        }
        tables.push(match self.capability {
            ..80 => include_str!("../tuning/sm_60.toml"),
            80.. => include_str!("../tuning/sm_80.toml"),
        });
        tables.push(include_str!("../tuning/cuda.toml"));
        tables
    }
}
