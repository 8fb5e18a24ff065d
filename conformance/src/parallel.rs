//! A parallel map whose use of rayon is compiled once, and not again for each closure.

use std::sync::Mutex;

use rayon::prelude::*;

/// Returns what `work` makes of each item, in order, using rayon's threads.
pub fn map<I: Send, S: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> S + Sync,
) -> Vec<S> {
    const HELD: &str = "each slot is locked once";
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    for_each_index(slots.len(), &|index| {
        let (item, result) = &mut *slots[index].lock().expect(HELD);
        *result = item.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().expect(HELD).1).collect()
}

fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().for_each(work);
}
