//! A call of a C function whose prototype is known only at run time. It is prepared once, so that
//! making it costs next to nothing.

use std::any::Any;
use std::rc::Rc;

/// A function whose parameters are all integers or pointers, with their values.
pub struct Call {
    address: usize,
    words: [usize; 24],
    len: usize,
    /// The values on the host that the words point to.
    kept: Vec<Rc<dyn Any>>,
}

impl Call {
    pub fn new(address: usize) -> Self {
        Self { address, words: [0; _], len: 0, kept: Vec::new() }
    }

    /// Passes an integer or an address.
    pub fn push(&mut self, word: usize) {
        self.words[self.len] = word;
        self.len += 1;
    }

    /// Passes the address of a copy of `value`.
    pub fn push_reference(&mut self, value: impl Any) {
        let value = Rc::new(value);
        self.push(Rc::as_ptr(&value) as usize);
        self.kept.push(value);
    }

    /// Calls the function.
    ///
    /// # Safety
    /// The function returns an `R`, and may be called with the values that were pushed.
    pub unsafe fn make<R>(&self) -> R {
        macro_rules! with_words {
            ($($index:literal)+) => {
                std::mem::transmute::<usize, unsafe extern "C" fn($(with_words!(@ $index)),+) -> R>(
                    self.address,
                )($(self.words[$index]),+)
            };
            (@ $index:literal) => { usize };
        }
        // SAFETY: the 64-bit C conventions of Linux give each integer or pointer a whole word,
        // and the caller pops them, so the function sees its arguments and ignores the rest.
        unsafe { with_words!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23) }
    }
}
