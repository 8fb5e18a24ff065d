//! Working vectors for loops on the host, which would otherwise allocate for each member of a
//! batch.

use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// The bytes of the largest vector that is kept for reuse.
const LARGEST_KEPT: usize = 1 << 20;
/// The most vectors that a thread keeps for reuse.
const MOST_KEPT: usize = 32;

thread_local! {
    /// The thread's empty vectors of any type, which await reuse.
    static SPARE: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// A working vector whose memory is reused: when it is dropped, the thread keeps it for the next
/// `Reused` of the same type. It dereferences to a `Vec`.
#[allow(clippy::box_collection, reason = "the box is what is kept, whatever its type")]
pub struct Reused<T: 'static>(Option<Box<Vec<T>>>);

/// The indices `0..len` in the ascending order of their keys, which must all differ in their second
/// part.
///
/// The references that sort share this one instance of the sort, which is slow to compile.
pub(crate) fn sorted_indices(len: usize, key: &dyn Fn(usize) -> (f64, usize)) -> Reused<usize> {
    let mut keyed = Reused::from_iter((0..len).map(|index| (key(index), index)));
    keyed.sort_unstable_by(|(x, _), (y, _)| x.0.total_cmp(&y.0).then(x.1.cmp(&y.1)));
    keyed.iter().map(|&(_, index)| index).collect()
}

impl<T: Clone> Reused<T> {
    /// A vector of `len` copies of a value.
    pub fn filled(value: T, len: usize) -> Self {
        std::iter::repeat_n(value, len).collect()
    }
}

impl<T> Default for Reused<T> {
    fn default() -> Self {
        let take = |spare: &RefCell<Vec<Box<dyn Any>>>| {
            let place = spare.borrow().iter().rposition(|vector| vector.is::<Vec<T>>())?;
            spare.borrow_mut().swap_remove(place).downcast().ok()
        };
        Self(Some(SPARE.try_with(take).ok().flatten().unwrap_or_default()))
    }
}

impl<T> FromIterator<T> for Reused<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut vector = Self::default();
        vector.extend(values);
        vector
    }
}

impl<T> Deref for Reused<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        self.0.as_ref().expect("only the drop takes it")
    }
}

impl<T> DerefMut for Reused<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        self.0.as_mut().expect("only the drop takes it")
    }
}

impl<T> Drop for Reused<T> {
    fn drop(&mut self) {
        self.clear();
        let vector =
            self.0.take().filter(|vector| vector.capacity() * size_of::<T>() <= LARGEST_KEPT);
        // A thread that is ending keeps nothing.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if let Some(vector) = vector.filter(|_| spare.len() < MOST_KEPT) {
                spare.push(vector);
            }
        });
    }
}
