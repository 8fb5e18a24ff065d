//! Copies of the host's arrays on a device that cannot read them.

use tessal::{Buffer, Queue, Result};

use crate::tensor::{Device, Tensor};

/// The device's copy of an array's elements, from the lowest to the highest.
pub struct Staged {
    buffer: Buffer<f32>,
    /// The address of the lowest element on the host.
    host: usize,
    bytes: usize,
}

impl Staged {
    /// Allocates a copy, with no contents yet, and makes `tensor` describe it.
    pub fn new(queue: &Queue, tensor: &mut Tensor) -> Result<Self> {
        let (lowest, len) = tensor.span();
        let (host, bytes) = (tensor.address(lowest), len * tensor.dtype.bytes());
        let buffer = Buffer::unwritten(queue, bytes.div_ceil(size_of::<f32>()))?;
        // The handle is then the address of the lowest element, which matters where it is no pointer.
        tensor.data = buffer.as_raw().wrapping_add(tensor.data - host);
        tensor.device = Device::of(queue.info());
        Ok(Self { buffer, host, bytes })
    }

    /// Copies the array to the device.
    pub fn upload(&self, queue: &Queue) -> Result<()> {
        // SAFETY: these are the bytes of an array that the caller keeps, and the buffer has as many.
        unsafe {
            queue.write_bytes(
                self.buffer.region(),
                std::slice::from_raw_parts(self.host as *const u8, self.bytes),
            )
        }
    }

    /// Copies the device's elements to the array, which must be a new one with no gaps.
    pub fn download(&self, queue: &Queue) -> Result<()> {
        // SAFETY: as in `upload`, and nothing else uses a new array.
        unsafe {
            queue.read_bytes(
                self.buffer.region(),
                std::slice::from_raw_parts_mut(self.host as *mut u8, self.bytes),
            )
        }
    }
}
