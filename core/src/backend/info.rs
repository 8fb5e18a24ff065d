//! The description of a device.

use crate::base::Precision;

/// The broad type of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// The host's processor, through any backend.
    Cpu,
    /// A graphics processor or other accelerator.
    Gpu,
}

/// The description of a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// The name that selects the device, such as `cuda:0`.
    pub name: String,
    /// The name of the device's backend, such as `cuda`.
    pub backend: String,
    /// Whether the device is a CPU or a GPU.
    pub kind: Kind,
    /// The product's name.
    pub model: String,
    /// The instruction set, such as `sm_90`.
    pub architecture: String,
    /// The maker's name, in lower case.
    pub vendor: String,
    /// The size of the device's memory.
    pub memory_bytes: u64,
    /// The precisions that the device computes in. `f32` must be among them, since ops on integers
    /// count as `f32`.
    pub precisions: Vec<Precision>,
    /// Whether threads that need different kernels compile them at the same time.
    pub compiles_in_parallel: bool,
}

impl Info {
    /// Describes a device that has every precision. The backend is the part of `name` before any
    /// colon.
    pub fn new(name: impl Into<String>, kind: Kind, memory_bytes: u64) -> Self {
        let name = name.into();
        Self {
            backend: name.split_once(':').map_or(&*name, |(backend, _)| backend).to_owned(),
            model: name.clone(),
            name,
            kind,
            architecture: String::new(),
            vendor: String::new(),
            memory_bytes,
            precisions: Precision::ALL.to_vec(),
            compiles_in_parallel: true,
        }
    }

    /// The number after the colon in the device's name, or 0.
    pub fn index(&self) -> usize {
        self.name.split_once(':').and_then(|(_, index)| index.parse().ok()).unwrap_or(0)
    }
}
