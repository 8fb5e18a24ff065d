//! The transport for ranks that are MPI processes.
//!
//! A message goes in pieces, which keeps its counts within 32 bits. A device's pieces pass through
//! pinned staging buffers unless MPI takes the device's addresses. On the CPU backend, the root of
//! a broadcast leaves its last pieces in those buffers and goes on, so that it can do its update
//! while the others fetch them. A failure within MPI ends the job, as is MPI's default.
//!
//! A GPU's addresses go only to `MPI_Isend`, `MPI_Irecv` and `MPI_Bcast`, since without UCX Open
//! MPI takes none in a non-blocking collective. MPI copies with the GPU driver's calls, so the GPU
//! is current from the start of such a message to its end.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::ops::Range;

use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::ffi::{self, MPI_Request};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, CommunicatorCollectives};
use tessal_core::device::Memory;
use tessal_core::require;
use tessal_core::{Queue, Result};

use super::{Data, Transport};
use crate::axis::Group;
use crate::endpoint::Endpoint;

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
    /// Whether MPI takes the addresses of this rank's device, so that they need no staging.
    takes_addresses: bool,
    /// Whether all ranks have a GPU whose addresses MPI takes. Only then does a broadcast get those
    /// addresses, since the ranks must all make the same call, on one kind of memory.
    broadcasts_from_gpus: bool,
}

/// How a piece of a message reaches MPI.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// MPI gets the address of the data.
    Direct,
    /// MPI gets a staging buffer.
    Staged,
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
        // SAFETY: the stage is host memory of at least this length, on which no message is under
        // way.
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
            broadcasts_from_gpus: false,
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

    /// Agrees with all ranks on how to broadcast, once each has attached its queue's device.
    pub fn agree_on_broadcasts(&mut self, queue: &Queue) {
        let is_direct = self.takes_addresses && !queue.context().device().is_host();
        let all = SystemOperation::logical_and();
        self.world.all_reduce_into(&is_direct, &mut self.broadcasts_from_gpus, all);
    }

    /// Calls `transfer` once, with the route that the memory of `gpu` can take. For the direct
    /// route the GPU has finished its work, and is current. A GPU that has failed is kept from MPI,
    /// which would end the job over it.
    fn with_gpu(&self, gpu: Endpoint, mut transfer: impl FnMut(Route)) {
        let mut is_done = false;
        if self.takes_addresses {
            // An earlier failure, such as a lack of memory, does not keep this rank from the kind
            // of memory that the others use.
            let mut direct = || {
                transfer(Route::Direct);
                is_done = true;
            };
            let device = gpu.queue.context().device();
            gpu.record_failure(gpu.queue.sync().and_then(|()| device.with_current(&mut direct)));
        }
        if !is_done {
            transfer(Route::Staged);
        }
    }

    /// The route of data that are in the host's memory.
    fn route_on_host(&self, data: &Data) -> Route {
        match data {
            Data::Device(..) if !self.takes_addresses => Route::Staged,
            _ => Route::Direct,
        }
    }

    /// Returns the piece of `data` that starts at byte `at`.
    fn piece(&self, data: &mut Data, at: usize, route: Route) -> Piece {
        let bytes = at..data.len().min(at + PIECE_BYTES);
        let (address, stage) = match (route, data) {
            (Route::Direct, Data::Host(all)) => (all[at..].as_mut_ptr().cast(), None),
            (Route::Direct, Data::Device(_, region, _)) => ((region.address() + at) as _, None),
            (Route::Staged, _) => {
                let (stage, _) =
                    self.stages.borrow_mut().pop_front().expect("at most two are in use");
                (stage.handle() as _, Some(stage))
            }
        };
        Piece { address, bytes, stage }
    }

    /// Returns a [`piece`](Self::piece) that is ready to be sent.
    fn outgoing(&self, data: &mut Data, at: usize, route: Route) -> Piece {
        let mut piece = self.piece(data, at, route);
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

impl Mpi {
    /// Broadcasts with `MPI_Bcast`, which may be given a GPU's addresses.
    fn broadcast_blocking(
        &self,
        ranks: &SimpleCommunicator,
        root: usize,
        data: &mut Data,
        route: Route,
    ) {
        let is_root = ranks.rank() as usize == root;
        for at in (0..data.len()).step_by(PIECE_BYTES) {
            let piece =
                if is_root { self.outgoing(data, at, route) } else { self.piece(data, at, route) };
            // SAFETY: the piece is memory that MPI takes, and nothing else is using it.
            unsafe {
                ffi::MPI_Bcast(
                    piece.address,
                    piece.count(),
                    ffi::RSMPI_UINT8_T,
                    root as c_int,
                    ranks.as_raw(),
                );
            }
            self.finish(piece, (!is_root).then_some(&mut *data));
        }
    }

    /// Broadcasts with `MPI_Ibcast`, which is given only host memory. The root stages its pieces,
    /// and leaves the last of them under way.
    fn broadcast_deferred(&self, ranks: &SimpleCommunicator, root: usize, data: &mut Data) {
        let is_root = ranks.rank() as usize == root;
        let route = if data.gpu().is_some() { Route::Staged } else { self.route_on_host(data) };
        for at in (0..data.len()).step_by(PIECE_BYTES) {
            let piece = if is_root {
                self.outgoing(data, at, Route::Staged)
            } else {
                self.piece(data, at, route)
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
                    self.finish(piece, Some(data));
                }
            }
        }
    }

    /// Sends and receives a piece at a time. What lies on the GPU takes `gpu_route`.
    fn exchange_pieces(
        &self,
        send: &mut Option<(usize, Data)>,
        receive: &mut Option<(usize, Data)>,
        gpu_route: Route,
    ) {
        let route = |data: &Data| data.gpu().map_or(self.route_on_host(data), |_| gpu_route);
        let (world, longest) =
            (self.world.as_raw(), send.iter().chain(&*receive).map(|(_, data)| data.len()).max());
        for at in (0..longest.unwrap_or(0)).step_by(PIECE_BYTES) {
            let send = send.as_mut().filter(|(_, data)| at < data.len());
            let mut receive = receive.as_mut().filter(|(_, data)| at < data.len());
            let out = send.map(|(to, data)| {
                let route = route(data);
                (*to as c_int, self.outgoing(data, at, route))
            });
            let into = receive.as_mut().map(|(from, data)| {
                let route = route(data);
                (*from as c_int, self.piece(data, at, route))
            });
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
    }
}

impl Transport for Mpi {
    fn broadcast(&self, group: Group, root: usize, mut data: Data) -> Result<()> {
        let communicator = self
            .subcommunicators
            .iter()
            .find(|(size_and_stride, _)| *size_and_stride == [group.size, group.stride]);
        let ranks = communicator.map_or(&self.world, |(_, communicator)| communicator);
        match data.gpu() {
            Some(gpu) if self.broadcasts_from_gpus => {
                self.with_gpu(gpu, |route| self.broadcast_blocking(ranks, root, &mut data, route))
            }
            _ => self.broadcast_deferred(ranks, root, &mut data),
        }
        // Nothing would move the last pieces on while this thread waits for its GPU.
        if data.gpu().is_some() {
            self.flush();
        }
        Ok(())
    }

    fn exchange(
        &self,
        mut send: Option<(usize, Data)>,
        mut receive: Option<(usize, Data)>,
    ) -> Result<()> {
        let gpu = send.iter().chain(&receive).find_map(|(_, data)| data.gpu());
        let mut transfer = |route| self.exchange_pieces(&mut send, &mut receive, route);
        match gpu {
            Some(gpu) => self.with_gpu(gpu, transfer),
            None => transfer(Route::Staged),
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
