//! Working memory, which each thread keeps between ops so that it stays mapped and cached.

use std::cell::RefCell;
use std::marker::PhantomData;

use tessal_core::Result;
use tessal_core::device::Memory;

use crate::mat::Mat;

/// The bytes of the largest block that a thread keeps. A larger one goes back to the system.
const LARGEST_KEPT: usize = 16 << 20;

thread_local! {
    /// A stack, as deep as the most blocks that were ever in use together.
    static SPARE: RefCell<Vec<Memory>> = const { RefCell::new(Vec::new()) };
}

/// Scratch for some `T`. It starts on a cache line, and holds whatever it held last.
pub struct Scratch<T>(Memory, PhantomData<T>);

impl<T: Copy> Scratch<T> {
    pub fn new(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let spare = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
        let spare = spare.filter(|memory| memory.bytes() >= bytes);
        Ok(Self(spare.map_or_else(|| Memory::host(bytes), Ok)?, PhantomData))
    }

    /// The address of an element.
    pub fn at(&self, index: usize) -> *mut T {
        (self.0.handle() as *mut T).wrapping_add(index)
    }

    /// The start of the scratch, as a column-major matrix.
    pub fn matrix(&self, rows: usize, cols: usize) -> Mat<T> {
        assert!(rows * cols * size_of::<T>() <= self.0.bytes());
        Mat::column_major(self.at(0), rows, cols)
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        if self.0.bytes() <= LARGEST_KEPT {
            // A thread that is ending has no stack left, and the block is freed.
            let _ = SPARE.try_with(|spare| spare.borrow_mut().push(self.0.clone()));
        }
    }
}

/// Calls `change` on `a` with contiguous columns, in a copy if need be, and leaves the result in `a`. The values that it starts from are those of `source`, if there is one. `copy` moves the elements that matter from one matrix to another.
pub fn by_columns<T: Copy, R>(
    a: Mat<T>,
    source: Option<Mat<T>>,
    copy: impl Fn(Mat<T>, Mat<T>),
    change: impl FnOnce(Mat<T>) -> R,
) -> Result<R> {
    if a.down == 1 {
        source.inspect(|&from| copy(from, a));
        return Ok(change(a));
    }
    let scratch = Scratch::new(a.rows * a.cols)?;
    let contiguous = scratch.matrix(a.rows, a.cols);
    copy(source.unwrap_or(a), contiguous);
    let outcome = change(contiguous);
    copy(contiguous, a);
    Ok(outcome)
}
