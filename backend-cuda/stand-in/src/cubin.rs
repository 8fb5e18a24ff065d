//! What the stand-in reads from a cubin, which is a 64-bit ELF file.

use std::ffi::{CStr, c_char};

/// A cubin in memory.
#[derive(Clone, Copy)]
pub struct Cubin(*const u8);

impl Cubin {
    /// The cubin at an address, unless the image is the stand-in compiler's.
    pub unsafe fn at(image: *const u8) -> Option<Self> {
        (*image == 0x7f).then_some(Self(image))
    }

    unsafe fn read<T>(self, offset: usize) -> T {
        self.0.add(offset).cast::<T>().read_unaligned()
    }

    /// The compute capability that the code is for.
    pub unsafe fn capability(self) -> usize {
        // From version 8 of NVIDIA's ABI on, it is the second byte of the flags.
        let (abi, flags) = (8, 48);
        self.read::<u8>(flags + usize::from(self.read::<u8>(abi) >= 8)).into()
    }

    /// The shared memory that the kernel declares.
    pub unsafe fn shared_bytes(self) -> usize {
        let header = |index: u16| self.read::<usize>(40) + 64 * usize::from(index);
        let (sections, names) = (self.read(60), self.read::<usize>(header(self.read(62)) + 24));
        let is_shared = |&header: &usize| {
            let name = self.0.add(names + self.read::<u32>(header) as usize);
            CStr::from_ptr(name.cast::<c_char>()).to_bytes().starts_with(b".nv.shared.tessal")
        };
        (0..sections).map(header).find(is_shared).map_or(0, |header| self.read(header + 32))
    }
}
