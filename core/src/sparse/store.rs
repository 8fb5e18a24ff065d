//! Elements that pile up on the device, and can be sent to the host to make room.

use std::sync::Arc;

use super::block::{Block, Meter};
use crate::op::Operand;
use crate::{Field, Layout, MatMut, Queue, Result};

/// Where some elements lie in a store.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    segment: usize,
    start: usize,
    pub len: usize,
}

/// A stack, in segments of which only the last has room.
pub(super) struct Store<T> {
    segments: Vec<Segment<T>>,
    /// How many elements it is likely to reach.
    expected: usize,
}

struct Segment<T> {
    home: Home<T>,
    used: usize,
}

enum Home<T> {
    /// With its capacity.
    Device(Arc<Block>, usize),
    Host(Vec<T>),
}

/// The elements of a place, on the device. They are a copy if the place is on the host.
#[derive(Clone)]
pub(super) struct Opened {
    block: Arc<Block>,
    start: usize,
    pub len: usize,
}

impl Opened {
    /// Elements that are in no store.
    pub fn whole(block: Block, len: usize) -> Self {
        Self { block: Arc::new(block), start: 0, len }
    }

    pub fn view<T: Field>(&self, layout: Layout) -> MatMut<'_, T> {
        self.block.view(layout.with_offset(self.start + layout.offset()))
    }

    pub fn column<T: Field>(&self) -> Operand {
        self.view::<T>(Layout::column_major(self.len, 1)).operand()
    }
}

impl<T: Field> Store<T> {
    pub fn expecting(expected: usize) -> Self {
        Self { segments: Vec::new(), expected }
    }

    /// Takes `len` elements, if the last segment has room for them on the device.
    pub fn push(&mut self, len: usize) -> Option<Place> {
        let (segment, last) = (self.segments.len().checked_sub(1)?, self.segments.last_mut()?);
        let fits = matches!(last.home, Home::Device(_, capacity) if last.used + len <= capacity);
        fits.then(|| {
            last.used += len;
            Place { segment, start: last.used - len, len }
        })
    }

    /// A capacity for the next segment that keeps their number small.
    pub fn suggested(&self) -> usize {
        let used: usize = self.segments.iter().map(|segment| segment.used).sum();
        self.expected.saturating_sub(used).max(used / 8)
    }

    pub fn add_segment(&mut self, block: Block, capacity: usize) {
        self.segments.push(Segment { home: Home::Device(Arc::new(block), capacity), used: 0 });
    }

    /// Gives up a place, and all that were taken after it.
    pub fn rewind(&mut self, place: Place) {
        self.segments.truncate(place.segment + 1);
        self.segments[place.segment].used = place.start;
    }

    /// Moves everything to the host.
    pub fn spill(&mut self, queue: &Queue) -> Result<()> {
        for Segment { home, used } in self.segments.iter_mut().rev() {
            let Home::Device(block, _) = home else { continue };
            *home = Home::Host(block.storage.to_vec(queue, *used)?);
        }
        Ok(())
    }

    pub fn is_on_host(&self, place: Place) -> bool {
        matches!(self.segments[place.segment].home, Home::Host(_))
    }

    pub fn open(
        &self,
        queue: &Queue,
        meter: &Meter,
        Place { segment, start, len }: Place,
    ) -> Result<Opened> {
        match &self.segments[segment].home {
            Home::Device(block, _) => Ok(Opened { block: block.clone(), start, len }),
            Home::Host(values) => {
                let block = meter.block(queue, len * size_of::<T>())?;
                queue.write(
                    block.storage.memory.at(0),
                    bytemuck::cast_slice(&values[start..][..len]),
                )?;
                Ok(Opened::whole(block, len))
            }
        }
    }

    /// Fills `values` with elements of a place, from its `first` on.
    pub fn read(&self, queue: &Queue, place: Place, first: usize, values: &mut [T]) -> Result<()> {
        let start = place.start + first;
        match &self.segments[place.segment].home {
            Home::Device(block, _) => {
                return queue.read(
                    block.storage.memory.at(start * size_of::<T>()),
                    bytemuck::cast_slice_mut(values),
                );
            }
            Home::Host(all) => values.copy_from_slice(&all[start..][..values.len()]),
        }
        Ok(())
    }
}
