//! Ranks as MPI processes.
//!
//! A message goes in pieces, which keeps its counts within 32 bits. A device's pieces pass through pinned memory unless
//! MPI takes its addresses. The root of a broadcast leaves its last pieces there and goes on, so that the host's
//! processor can do its update while the others fetch them. A failure within MPI ends the job, as is its default.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::ops::Range;

use mpi::datatype::PartitionMut;
use mpi::ffi::{self, MPI_Request};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, CommunicatorCollectives};
use tessal_core::device::Memory;
use tessal_core::internal::require;
use tessal_core::{Queue, Result};

use super::{Data, Transport};
use crate::axis::Group;

const PIECE: usize = 8 << 20;
const STAGES: usize = 4;

pub struct Mpi {
    /// Pinned pieces, each with any message that is still under way. Those without come first.
    stages: RefCell<VecDeque<(Memory, Option<Pending>)>>,
    world: SimpleCommunicator,
    /// This rank's row and column, by the size and the stride of their groups.
    lines: Vec<([usize; 2], SimpleCommunicator)>,
    takes_addresses: bool,
}

/// A message, whose drop waits for it.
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
    stage: Option<Memory>,
}

impl Piece {
    fn count(&self) -> c_int {
        self.bytes.len() as c_int
    }

    fn staged(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the stage is host memory of at least this length, on which no message is under way.
        self.stage.as_ref().map(|_| unsafe {
            std::slice::from_raw_parts_mut(self.address.cast(), self.bytes.len())
        })
    }
}

impl Mpi {
    pub fn new(world: SimpleCommunicator) -> Self {
        Self { stages: RefCell::default(), world, lines: Vec::new(), takes_addresses: false }
    }

    pub fn place_on_machine(&self) -> usize {
        self.world.split_shared(self.world.rank()).rank() as usize
    }

    pub fn split(&mut self, [rows, cols]: [usize; 2]) {
        let rank = self.world.rank() as usize;
        let line = |(group, color): ([usize; 2], usize)| {
            (
                group,
                self.world
                    .split_by_color(Color::with_value(color as c_int))
                    .expect("it has a colour"),
            )
        };
        self.lines = [([rows, cols], rank % cols), ([cols, 1], rank / cols)].map(line).into();
    }

    /// Makes it ready for a device.
    pub fn serve(&mut self, queue: &Queue) -> Result<()> {
        let device = queue.context().device();
        let must_stage = std::env::var_os("TESSAL_MPI_STAGING").is_some_and(|value| value == "1");
        self.takes_addresses =
            !must_stage && (device.is_host() || is_aware_of(&device.info().backend));
        let stages = (0..STAGES).map(|_| device.alloc_pinned(PIECE).map(|memory| (memory, None)));
        stages.collect::<Result<_>>().map(|stages| self.stages = RefCell::new(stages))
    }

    /// A piece of `data`, in a stage if it has to be or if `lingers`.
    fn piece(&self, data: &mut Data, at: usize, lingers: bool) -> Piece {
        let bytes = at..data.len().min(at + PIECE);
        let (address, stage) = match data {
            Data::Host(all) if !lingers => (all[at..].as_mut_ptr().cast(), None),
            Data::Device(_, region, _) if !lingers && self.takes_addresses => {
                ((region.address() + at) as _, None)
            }
            _ => {
                let (stage, _) =
                    self.stages.borrow_mut().pop_front().expect("at most two are in use");
                (stage.handle() as _, Some(stage))
            }
        };
        if stage.is_none() {
            data.settle();
        }
        Piece { address, bytes, stage }
    }

    fn outgoing(&self, data: &mut Data, at: usize, lingers: bool) -> Piece {
        let mut piece = self.piece(data, at, lingers);
        piece.staged().into_iter().for_each(|stage| data.read(at, stage));
        piece
    }

    /// Ends a piece that has been sent, or that has arrived for `data`.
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
fn is_aware_of(backend: &str) -> bool {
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
        let line = self.lines.iter().find(|(own, _)| *own == [group.size, group.stride]);
        let (ranks, is_root) = (line.map_or(&self.world, |(_, line)| line), group.place() == root);
        let lingers = data.is_on_host();
        for at in (0..data.len()).step_by(PIECE) {
            let piece = if is_root {
                self.outgoing(&mut data, at, lingers)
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
        if !lingers {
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
        for at in (0..longest.unwrap_or(0)).step_by(PIECE) {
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
    /// Waits for the pieces that linger.
    fn flush(&self) {
        self.stages.borrow_mut().iter_mut().for_each(|(_, pending)| *pending = None);
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        self.flush();
    }
}
