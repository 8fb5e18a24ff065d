//! One argument of a kernel, as a backend's runtime passes it.

use std::any::Any;
use std::sync::Arc;

use bytemuck::Pod;

/// One argument of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Arg {
    /// The handle of a [`Memory`](crate::device::Memory), or 0 for a null pointer.
    Memory(usize),
    /// A number or a struct, which the kernel takes by value.
    Value(Bytes),
    /// What one of the backend's variants gave to
    /// [`KernelCall::native`](super::KernelCall::native).
    Native(Arc<dyn Any + Send + Sync>),
}

impl Arg {
    pub(super) fn value<V: Pod>(value: V) -> Self {
        const { assert!(size_of::<V>() <= size_of::<Words>()) };
        let mut bytes = Bytes { words: Words::default(), len: size_of::<V>() };
        bytemuck::bytes_of_mut(&mut bytes.words)[..size_of::<V>()]
            .copy_from_slice(bytemuck::bytes_of(&value));
        Self::Value(bytes)
    }
}

/// Space for the largest argument, which is a matrix's layout.
type Words = [u64; 11];

/// The bytes of an argument that is passed by value.
#[derive(Clone, Debug)]
pub struct Bytes {
    words: Words,
    len: usize,
}

impl Bytes {
    /// The bytes, which start at a multiple of 8.
    pub fn as_slice(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.words)[..self.len]
    }
}
