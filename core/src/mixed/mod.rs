//! Batches whose members have different sizes.
//!
//! A [`Table`] says where the members lie in a [`Buffer`](crate::Buffer), and makes views of it. The routines are
//! those of [`blas`](crate::blas) and [`lapack`](crate::lapack), for the four fields and with scalars on the host.
//! They only enqueue, and check every member's sizes before they write.
//!
//! Members of about one size form a class, which is launched together, so the launches grow with the range of sizes
//! and not with the batch. A class for which the device has no kernel is copied into scratch, padded to one size. For
//! the eigensolver and the SVD that takes launches for each size that the class has.
//!
//! ```
//! # tessal_backend_cpu::link();
//! # use tessal_core::{Buffer, Queue, lapack::Status, mixed::{self, Table}};
//! # let queue = Queue::open("cpu")?;
//! let table = Table::packed(&queue, &[[1, 1], [2, 2]])?;
//! let mut a = Buffer::from_slice(&queue, &[16.0, /* and */ 4.0, 2.0, 0.0, 10.0])?;
//! let mut status = Status::new(&queue, table.count())?;
//! mixed::potrf(&queue, table.view_mut(&mut a)?.lower(), &mut status)?;
//! status.check(&queue)?;
//! assert_eq!(a.to_vec(&queue)?, [4.0, 2.0, 1.0, 0.0, 3.0]);
//! # Ok::<(), tessal_core::Error>(())
//! ```

mod blas;
mod class;
mod factor;
mod spectral;
mod table;
mod view;

pub use blas::{gemm, herk, syrk, trsm};
pub use factor::{Pivots, geqrf, geqrs, getrf, getrs, potrf, potrs};
pub use spectral::{gesdd, gesdd as gesvd, heevd, syevd};
pub use table::Table;
pub use view::{Batch, BatchMut, BatchRef, Triangle};
