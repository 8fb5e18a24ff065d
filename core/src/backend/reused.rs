//! Working vectors for loops on the host, which would otherwise allocate for each member of a
//! batch.

use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// A larger vector goes back to the system, and so does any beyond this many.
const LARGEST_KEPT: usize = 1 << 20;
const MOST_KEPT: usize = 32;

thread_local! {
    /// Empty vectors of any type.
    static SPARE: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// A vector that leaves its memory to the thread's next one of the same type.
#[allow(clippy::box_collection, reason = "the box is what is kept, whatever its type")]
pub struct Reused<T: 'static>(Option<Box<Vec<T>>>);

impl<T: Clone> Reused<T> {
    /// `len` copies of a value.
    pub fn filled(value: T, len: usize) -> Self {
        std::iter::repeat_n(value, len).collect()
    }
}

impl<T> Default for Reused<T> {
    fn default() -> Self {
        let take = |spare: &RefCell<Vec<Box<dyn Any>>>| {
            let place = spare.borrow().iter().rposition(|own| own.is::<Vec<T>>())?;
            spare.borrow_mut().swap_remove(place).downcast().ok()
        };
        Self(Some(SPARE.try_with(take).ok().flatten().unwrap_or_default()))
    }
}

impl<T> FromIterator<T> for Reused<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut own = Self::default();
        own.extend(values);
        own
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
        let own = self.0.take().filter(|own| own.capacity() * size_of::<T>() <= LARGEST_KEPT);
        // A thread that is ending keeps nothing.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if let Some(own) = own.filter(|_| spare.len() < MOST_KEPT) {
                spare.push(own);
            }
        });
    }
}
