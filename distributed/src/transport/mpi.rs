//! The transport for ranks that are MPI processes.
//!
//! A message goes in pieces, which keeps its counts within 32 bits. A device's pieces pass through
//! pinned staging buffers unless MPI takes the device's addresses. On the CPU backend, the root of
//! a broadcast leaves its last pieces in those buffers and goes on, so that it can do its update
//! while the others fetch them. A failure within MPI ends the job, as is MPI's default.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::ops::Range;

use mpi::datatype::PartitionMut;
use mpi::ffi::{self, MPI_Request};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, CommunicatorCollectives};
use tessal_core::device::Memory;
use tessal_core::require;
use tessal_core::{Queue, Result};

use super::{Data, Transport};
use crate::axis::Group;

/// The most bytes in one MPI call, and the size of a staging buffer.
const PIECE_BYTES: usize = 8 << 20;
const STAGING_BUFFERS: usize = 4;

/// One process's communicators and staging buffers.
pub struct Mpi {
    /// The pinned staging buffers, each with any message that is still under way from it. Idle
    /// buffers come first.
    stages: RefCell<VecDeque<(Memory, Option<Pending>)>>,
    world: SimpleCommunicator,
    /// The communicators of this rank's column and row of the grid, each under its group's
    /// `[size, stride]`.
    subcommunicators: Vec<([usize; 2], SimpleCommunicator)>,
    /// Whether MPI is given the device's addresses, with no staging.
    takes_addresses: bool,
}

/// An active MPI request. Dropping it waits for the request.
struct Pending(MPI_Request);

impl Pending {
    /// # Safety
    /// `start` writes a request, whose memory outlives the result and is left alone meanwhile.
    unsafe fn new(start: impl FnOnce(*mut MPI_Request) -> c_int) -> Self {
        // SAFETY: it is a constant.
        let mut request = unsafe { ffi::RSMPI_REQUEST_NULL };
        start(&mut request);
        Self(request)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        // SAFETY: the request is active, and is awaited once.
        unsafe { ffi::MPI_Wait(&mut self.0, ffi::RSMPI_STATUS_IGNORE) };
    }
}

/// A piece of a message, at an address that MPI takes.
struct Piece {
    address: *mut c_void,
    bytes: Range<usize>,
    /// The staging buffer that `address` points to, if the piece is staged.
    stage: Option<Memory>,
}

impl Piece {
    fn count(&self) -> c_int {
        self.bytes.len() as c_int
    }

    /// Returns the piece's bytes in its staging buffer, if it has one.
    fn staged(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the stage is host memory of at least this length, on which no message is under way.
        self.stage.as_ref().map(|_| unsafe {
            std::slice::from_raw_parts_mut(self.address.cast(), self.bytes.len())
        })
    }
}

impl Mpi {
    pub fn new(world: SimpleCommunicator) -> Self {
        Self {
            stages: RefCell::default(),
            world,
            subcommunicators: Vec::new(),
            takes_addresses: false,
        }
    }

    /// Returns this rank's index among the ranks that share its machine's memory.
    pub fn place_on_machine(&self) -> usize {
        self.world.split_shared(self.world.rank()).rank() as usize
    }

    /// Makes the communicators for the rows and the columns of a grid of this shape.
    pub fn split(&mut self, [rows, cols]: [usize; 2]) {
        let rank = self.world.rank() as usize;
        let communicator = |(group, color): ([usize; 2], usize)| {
            (
                group,
                self.world
                    .split_by_color(Color::with_value(color as c_int))
                    .expect("it has a colour"),
            )
        };
        self.subcommunicators =
            [([rows, cols], rank % cols), ([cols, 1], rank / cols)].map(communicator).into();
    }

    /// Allocates the staging buffers for a queue's device, and finds out whether MPI takes that
    /// device's addresses.
    pub fn attach_device(&mut self, queue: &Queue) -> Result<()> {
        let device = queue.context().device();
        let must_stage = std::env::var_os("TESSAL_MPI_STAGING").is_some_and(|value| value == "1");
        self.takes_addresses =
            !must_stage && (device.is_host() || takes_addresses_of(&device.info().backend));
        let stages = (0..STAGING_BUFFERS)
            .map(|_| device.alloc_pinned(PIECE_BYTES).map(|memory| (memory, None)));
        stages.collect::<Result<_>>().map(|stages| self.stages = RefCell::new(stages))
    }

    /// Returns the piece of `data` that starts at byte `at`. It gets a staging buffer if MPI cannot
    /// take its address, or if the send `is_deferred`, and so may outlast the call.
    fn piece(&self, data: &mut Data, at: usize, is_deferred: bool) -> Piece {
        let bytes = at..data.len().min(at + PIECE_BYTES);
        let (address, stage) = match data {
            Data::Host(all) if !is_deferred => (all[at..].as_mut_ptr().cast(), None),
            Data::Device(_, region, _) if !is_deferred && self.takes_addresses => {
                ((region.address() + at) as _, None)
            }
            _ => {
                let (stage, _) =
                    self.stages.borrow_mut().pop_front().expect("at most two are in use");
                (stage.handle() as _, Some(stage))
            }
        };
        if stage.is_none() {
            data.wait();
        }
        Piece { address, bytes, stage }
    }

    /// Returns a [`piece`](Self::piece) that is ready to be sent.
    fn outgoing(&self, data: &mut Data, at: usize, is_deferred: bool) -> Piece {
        let mut piece = self.piece(data, at, is_deferred);
        piece.staged().into_iter().for_each(|stage| data.read(at, stage));
        piece
    }

    /// Copies a staged piece that has arrived into `data`, if that is given, and frees its staging
    /// buffer.
    fn finish(&self, mut piece: Piece, data: Option<&mut Data>) {
        let at = piece.bytes.start;
        piece.staged().zip(data).into_iter().for_each(|(stage, data)| data.write(at, stage));
        piece
            .stage
            .into_iter()
            .for_each(|stage| self.stages.borrow_mut().push_front((stage, None)));
    }
}

/// Whether the MPI in use says that it takes this backend's addresses.
fn takes_addresses_of(backend: &str) -> bool {
    let names = if backend == "hip" { vec![backend, "rocm"] } else { vec![backend] };
    let program = libloading::os::unix::Library::this();
    names.iter().any(|name| {
        // SAFETY: Open MPI and MPICH declare their queries so.
        unsafe {
            program
                .get::<unsafe extern "C" fn() -> c_int>(format!("MPIX_Query_{name}_support"))
                .is_ok_and(|query| query() == 1)
        }
    })
}

impl Transport for Mpi {
    fn broadcast(&self, group: Group, root: usize, mut data: Data) -> Result<()> {
        let communicator = self
            .subcommunicators
            .iter()
            .find(|(size_and_stride, _)| *size_and_stride == [group.size, group.stride]);
        let (ranks, is_root) = (
            communicator.map_or(&self.world, |(_, communicator)| communicator),
            group.place() == root,
        );
        let is_deferred = data.is_on_host();
        for at in (0..data.len()).step_by(PIECE_BYTES) {
            let piece = if is_root {
                self.outgoing(&mut data, at, is_deferred)
            } else {
                self.piece(&mut data, at, false)
            };
            // SAFETY: the piece is not used again until the message has been awaited.
            let pending = unsafe {
                Pending::new(|request| {
                    ffi::MPI_Ibcast(
                        piece.address,
                        piece.count(),
                        ffi::RSMPI_UINT8_T,
                        root as c_int,
                        ranks.as_raw(),
                        request,
                    )
                })
            };
            match piece.stage {
                Some(stage) if is_root => {
                    self.stages.borrow_mut().push_back((stage, Some(pending)))
                }
                _ => {
                    drop(pending);
                    self.finish(piece, Some(&mut data));
                }
            }
        }
        // Nothing would move a device's last pieces on while this thread waits for that device.
        if !is_deferred {
            self.flush();
        }
        Ok(())
    }

    fn exchange(
        &self,
        mut send: Option<(usize, Data)>,
        mut receive: Option<(usize, Data)>,
    ) -> Result<()> {
        let (world, longest) =
            (self.world.as_raw(), send.iter().chain(&receive).map(|(_, data)| data.len()).max());
        for at in (0..longest.unwrap_or(0)).step_by(PIECE_BYTES) {
            let send = send.as_mut().filter(|(_, data)| at < data.len());
            let mut receive = receive.as_mut().filter(|(_, data)| at < data.len());
            let out = send.map(|(to, data)| (*to as c_int, self.outgoing(data, at, false)));
            let into =
                receive.as_mut().map(|(from, data)| (*from as c_int, self.piece(data, at, false)));
            // SAFETY: both messages are awaited at the end of the block.
            unsafe {
                let _sent = out.as_ref().map(|(to, piece)| {
                    Pending::new(|request| {
                        ffi::MPI_Isend(
                            piece.address,
                            piece.count(),
                            ffi::RSMPI_UINT8_T,
                            *to,
                            0,
                            world,
                            request,
                        )
                    })
                });
                let _received = into.as_ref().map(|(from, piece)| {
                    Pending::new(|request| {
                        ffi::MPI_Irecv(
                            piece.address,
                            piece.count(),
                            ffi::RSMPI_UINT8_T,
                            *from,
                            0,
                            world,
                            request,
                        )
                    })
                });
            }
            out.into_iter().for_each(|(_, piece)| self.finish(piece, None));
            into.into_iter()
                .for_each(|(_, piece)| self.finish(piece, receive.take().map(|(_, data)| data)));
        }
        Ok(())
    }

    fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.flush();
        let mut counts = vec![0u64; self.world.size() as usize];
        self.world.all_gather_into(&(bytes.len() as u64), &mut counts[..]);
        let total: u64 = counts.iter().sum();
        require!(
            c_int::try_from(total).is_ok(),
            "bytes",
            "the ranks have {total}, and MPI gathers under 2³¹"
        );
        let counts = Vec::from_iter(counts.into_iter().map(|count| count as c_int));
        let starts = Vec::from_iter(
            counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))),
        );
        let mut all = vec![0u8; counts.iter().map(|&count| count as usize).sum()];
        self.world.all_gather_varcount_into(
            bytes,
            &mut PartitionMut::new(&mut all[..], &counts[..], &starts[..]),
        );
        Ok(starts
            .iter()
            .zip(counts)
            .map(|(&start, count)| all[start as usize..][..count as usize].to_vec())
            .collect())
    }
}

impl Mpi {
    /// Waits for the deferred sends.
    fn flush(&self) {
        self.stages.borrow_mut().iter_mut().for_each(|(_, pending)| *pending = None);
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        self.flush();
    }
}
