//! A stack of elements that grows on the device, and can be sent to the host to free device memory.

use super::block::{Block, Meter};
use crate::backend::Element;
use crate::base::{Layout, Precision, Result};
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Where a run of elements lies in a [`Store`].
#[derive(Clone, Copy, Debug)]
pub struct Place {
    segment: usize,
    start: usize,
    pub len: usize,
}

impl Place {
    /// The layout of the run within its segment.
    fn column(self) -> Layout {
        Layout::column_major(self.len, 1).with_offset(self.start)
    }
}

/// A stack of elements, in segments. Only the last segment takes more.
pub struct Store {
    precision: Precision,
    segments: Vec<Segment>,
    /// The number of elements that the store is likely to reach.
    expected: usize,
}

struct Segment {
    home: Home,
    /// The number of elements in use.
    used: usize,
}

/// Where a segment's elements are.
enum Home {
    Device(Block),
    Host(Vec<u8>),
}

/// The elements of a place, on the device and for reading.
pub enum Opened<'a> {
    Resident(AnyRef<'a>),
    /// A copy of elements that are on the host.
    Fetched(Block),
}

impl Opened<'_> {
    /// The elements as one column.
    pub fn column(&self) -> AnyRef<'_> {
        match self {
            Self::Resident(column) => *column,
            Self::Fetched(block) => block.column.view(),
        }
    }
}

impl Store {
    /// An empty store that is likely to reach `expected` elements.
    pub(super) fn new(precision: Precision, expected: usize) -> Self {
        Self { precision, segments: Vec::new(), expected }
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Takes `len` elements, if the last segment is on the device and has that many left.
    pub(super) fn push(&mut self, len: usize) -> Option<Place> {
        let segment = self.segments.len().checked_sub(1)?;
        let Segment { home: Home::Device(block), used } = &mut self.segments[segment] else {
            return None;
        };
        let start = *used;
        (start + len <= block.column.rows()).then(|| {
            *used += len;
            Place { segment, start, len }
        })
    }

    /// A capacity for the next segment that keeps the number of segments small.
    pub(super) fn suggested_capacity(&self) -> usize {
        let used: usize = self.segments.iter().map(|segment| segment.used).sum();
        self.expected.saturating_sub(used).max(used / 8)
    }

    pub(super) fn add_segment(&mut self, block: Block) {
        self.segments.push(Segment { home: Home::Device(block), used: 0 });
    }

    /// Gives up a place, and all that were taken after it.
    pub fn rewind(&mut self, place: Place) {
        self.segments.truncate(place.segment + 1);
        self.segments[place.segment].used = place.start;
    }

    /// Moves every segment to the host.
    pub(super) fn spill(&mut self, queue: &Queue) -> Result<()> {
        for Segment { home, used } in self.segments.iter_mut().rev() {
            let Home::Device(block) = home else { continue };
            *home = Home::Host(block.column.read_first(queue, *used * self.precision.bytes())?);
        }
        Ok(())
    }

    pub(super) fn is_on_host(&self, place: Place) -> bool {
        matches!(self.segments[place.segment].home, Home::Host(_))
    }

    /// A place that [`push`](Self::push) has just returned, as a column to write.
    pub(super) fn fresh(&mut self, place: Place) -> AnyMut<'_> {
        match &mut self.segments[place.segment].home {
            Home::Device(block) => block.view_mut(place.column()),
            Home::Host(_) => unreachable!("a place is on the device until the next spill"),
        }
    }

    /// Makes a place readable on the device. A copy from the host is counted by `meter`.
    pub fn open(&self, queue: &Queue, meter: &Meter, place: Place) -> Result<Opened<'_>> {
        match &self.segments[place.segment].home {
            Home::Device(block) => Ok(Opened::Resident(block.view(place.column()))),
            Home::Host(bytes) => {
                let block = meter.block(queue, Element::Scalar(self.precision), place.len)?;
                let size = self.precision.bytes();
                queue.write(
                    block.memory().at(0),
                    &bytes[place.start * size..][..place.len * size],
                )?;
                Ok(Opened::Fetched(block))
            }
        }
    }

    /// Fills `bytes` with the elements of a place, from its element `first` on.
    pub(super) fn read(
        &self,
        queue: &Queue,
        place: Place,
        first: usize,
        bytes: &mut [u8],
    ) -> Result<()> {
        let start = (place.start + first) * self.precision.bytes();
        match &self.segments[place.segment].home {
            Home::Device(block) => queue.read(block.memory().at(start), bytes)?,
            Home::Host(all) => bytes.copy_from_slice(&all[start..][..bytes.len()]),
        }
        Ok(())
    }
}
