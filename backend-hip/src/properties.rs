//! `hipDeviceProp_t`, whose layout ROCm 6.0 changed.

use std::ffi::c_int;

/// A buffer that is large enough for either layout.
#[repr(C, align(8))]
pub(crate) struct Properties([u8; 2048]);

/// The offsets of the fields that are used. The product's name comes first in both layouts.
pub(crate) struct Offsets {
    memory_bytes: usize,
    local_bytes: usize,
    wave: usize,
    threads: usize,
    units: usize,
    target: usize,
}

/// The layout that `hipGetDeviceProperties` writes, in any version.
pub(crate) const ORIGINAL: Offsets = Offsets {
    memory_bytes: 256,
    local_bytes: 264,
    wave: 276,
    threads: 280,
    units: 336,
    target: 396,
};

/// The layout that `hipGetDevicePropertiesR0600` writes.
#[cfg(not(feature = "link"))]
pub(crate) const R0600: Offsets = Offsets {
    memory_bytes: 288,
    local_bytes: 296,
    wave: 308,
    threads: 320,
    units: 388,
    target: 1160,
};

#[cfg(feature = "link")]
const _: () = {
    use std::mem::offset_of;

    use hip_sys::hiprt::hipDeviceProp_t as Bound;
    assert!(size_of::<Properties>() >= size_of::<Bound>());
    assert!(offset_of!(Bound, name) == 0);
    assert!(offset_of!(Bound, totalGlobalMem) == ORIGINAL.memory_bytes);
    assert!(offset_of!(Bound, sharedMemPerBlock) == ORIGINAL.local_bytes);
    assert!(offset_of!(Bound, warpSize) == ORIGINAL.wave);
    assert!(offset_of!(Bound, maxThreadsPerBlock) == ORIGINAL.threads);
    assert!(offset_of!(Bound, multiProcessorCount) == ORIGINAL.units);
    assert!(offset_of!(Bound, gcnArchName) == ORIGINAL.target);
};

/// What HIP says of a device.
pub(crate) struct Description {
    pub model: String,
    /// The processor and its features, such as `gfx90a:sramecc+:xnack-`.
    pub target: String,
    pub memory_bytes: usize,
    pub local_bytes: usize,
    pub wave: usize,
    pub threads: usize,
    pub units: usize,
}

impl Properties {
    pub const EMPTY: Self = Self([0; _]);

    pub fn read(&self, offsets: &Offsets) -> Description {
        let size = |offset| usize::from_ne_bytes(self.field(offset));
        let integer = |offset| c_int::from_ne_bytes(self.field(offset)).max(0) as usize;
        let text = |offset| {
            let bytes = self.field::<256>(offset);
            let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
            String::from_utf8_lossy(text).trim().to_owned()
        };
        Description {
            model: text(0),
            target: text(offsets.target),
            memory_bytes: size(offsets.memory_bytes),
            local_bytes: size(offsets.local_bytes),
            wave: integer(offsets.wave),
            threads: integer(offsets.threads),
            units: integer(offsets.units),
        }
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}
