//! The calls to cuSOLVER. A factorization has a 32-bit and a 64-bit interface, and Cholesky two
//! triangles, which differ in speed.

use std::cell::Cell;
use std::rc::Rc;

use tessal::{Buffer, Queue};

use super::{LOWER, PLAIN, Session, UPPER, address, data_type};
use crate::cli::Result;
use crate::cli::bench::peer::Peer;
use crate::cli::bench::peer::library::{Blas, foreign, invoke};

#[derive(Clone, Copy)]
pub struct Solver {
    session: Session,
    /// The default `cusolverDnParams_t`.
    params: usize,
}

/// One way to call a routine.
struct Form {
    solver: Solver,
    blas: Blas,
    name: String,
    /// Whether it is the 64-bit interface.
    wide: bool,
    uplo: i32,
}

/// What a call needs besides the operands. The device's part is held as 32-bit words.
struct Workspace {
    device: Buffer<f32>,
    device_bytes: usize,
    host: Vec<Cell<u128>>,
    host_bytes: usize,
    pivots: Buffer<f32>,
    info: Buffer<f32>,
}

impl Solver {
    pub fn new(session: Session) -> Result<Self> {
        let mut params = 0;
        // SAFETY: this is the prototype in cusolverDn.h.
        unsafe { invoke!(session.library, "cusolverDnCreateParams", &mut params => &mut usize) }?;
        Ok(Self { session, params })
    }

    pub fn peers(self, queue: &Queue, blas: &Blas, input_pivots: &[usize]) -> Result<Vec<Peer>> {
        let forms: &[_] = match blas.routine {
            _ if blas.batch > 1 => &[],
            "potrf" => &[(false, LOWER), (false, UPPER), (true, LOWER), (true, UPPER)],
            "getrf" => &[(false, LOWER), (true, LOWER)],
            "sytrf" => &[(false, LOWER), (false, UPPER)],
            "potrs" | "getrs" => &[(false, LOWER)],
            _ => &[],
        };
        // The 32-bit interface counts its workspace, which may match the matrix, in an `int`.
        let fits = forms.len() <= 1 || blas.matrices::<1>()[0].stride < i64::from(i32::MAX) / 2;
        let peer = |&(wide, uplo): &(bool, i32)| {
            let name =
                format!("cusolverDn{}{}", if wide { 'X' } else { blas.letter() }, blas.routine);
            Form { solver: self, blas: blas.clone(), name, wide, uplo }.prepare(queue, input_pivots)
        };
        forms.iter().filter(|(wide, _)| *wide || fits).map(peer).collect()
    }
}

impl Form {
    fn prepare(self, queue: &Queue, input_pivots: &[usize]) -> Result<Peer> {
        let (device_bytes, host_bytes) = self.workspace_bytes()?;
        let (writes_pivots, wide, upper) =
            (matches!(self.blas.routine, "getrf" | "sytrf"), self.wide, self.uplo == UPPER);
        let [m, n, _] = self.blas.sizes;
        let steps = if self.blas.routine == "sytrf" { m } else { m.min(n) } as usize;
        let pivots: Vec<i32> = match writes_pivots {
            true => vec![0; if wide { 2 * steps } else { steps }],
            false => input_pivots.iter().map(|&row| row as i32 + 1).collect(),
        };
        let workspace = Rc::new(Workspace {
            device: Buffer::zeros(queue, device_bytes.div_ceil(4))?,
            device_bytes,
            host: vec![Cell::new(0); host_bytes / 16 + 1],
            host_bytes,
            pivots: Buffer::from_slice(queue, bytemuck::cast_slice(&pivots))?,
            info: Buffer::zeros(queue, 1)?,
        });
        let (written, queue) = (workspace.clone(), queue.clone());
        Ok(Peer {
            name: format!("cuSOLVER {}{}", self.name, if upper { " (upper)" } else { "" }),
            call: Box::new(move || self.call(&workspace)),
            answer: Box::new(move || {
                let words = written.pivots.to_vec(&queue)?;
                let pivots = match wide {
                    true => bytemuck::pod_collect_to_vec(&words),
                    false => words.iter().map(|word| (word.to_bits() as i32).into()).collect(),
                };
                let info = written.info.to_vec(&queue)?[0].to_bits() as i32;
                foreign(info, writes_pivots.then_some(pivots), upper)
            }),
        })
    }

    /// On the device and on the host.
    fn workspace_bytes(&self) -> Result<(usize, usize)> {
        if matches!(self.blas.routine, "potrs" | "getrs") {
            return Ok((0, 0));
        }
        let Solver { session: Session { library, handle }, params } = self.solver;
        let (name, [m, n, _], [a]) =
            (&format!("{}_bufferSize", self.name), self.blas.sizes, self.blas.matrices());
        let (kind, mut elements, mut device, mut host) = (data_type(self.blas.precision), 0, 0, 0);
        // SAFETY: these are the prototypes in cusolverDn.h, and they write only the sizes.
        unsafe {
            match (self.blas.routine, self.wide) {
                ("getrf", false) => invoke!(library, name, handle => usize, m => i32, n => i32,
                    a.handle => usize, a.ld => i32, &mut elements => &mut i32),
                ("sytrf", _) => invoke!(library, name, handle => usize, m => i32,
                    a.handle => usize, a.ld => i32, &mut elements => &mut i32),
                (_, false) => invoke!(library, name, handle => usize, self.uplo => i32, m => i32,
                    a.handle => usize, a.ld => i32, &mut elements => &mut i32),
                ("getrf", true) => invoke!(library, name, handle => usize, params => usize,
                    m.into() => i64, n.into() => i64, kind => i32, a.handle => usize,
                    a.ld.into() => i64, kind => i32, &mut device => &mut usize, &mut host => &mut usize),
                (_, true) => invoke!(library, name, handle => usize, params => usize,
                    self.uplo => i32, m.into() => i64, kind => i32, a.handle => usize,
                    a.ld.into() => i64, kind => i32, &mut device => &mut usize, &mut host => &mut usize),
            }?;
        }
        Ok((if self.wide { device } else { elements as usize * self.blas.precision.bytes() }, host))
    }

    fn call(&self, workspace: &Workspace) -> Result<()> {
        let Solver { session: Session { library, handle }, params } = self.solver;
        let (Self { name, blas, uplo, .. }, kind) = (self, data_type(self.blas.precision));
        let (&Workspace { device_bytes, host_bytes, .. }, [m, n, _]) = (workspace, blas.sizes);
        let (device, host) = (address(&workspace.device)?, workspace.host.as_ptr() as usize);
        let (pivots, info) = (address(&workspace.pivots)?, address(&workspace.info)?);
        // SAFETY: these are the prototypes in cusolverDn.h. The workspace has the size that the
        // library asked for, the buffers have the sizes given, and the call is in Tessal's stream.
        unsafe {
            match (blas.routine, self.wide) {
                ("getrf", false) => {
                    let [a] = blas.matrices();
                    invoke!(library, name, handle => usize, m => i32, n => i32, a.handle => usize,
                        a.ld => i32, device => usize, pivots => usize, info => usize)
                }
                ("getrf", true) => {
                    let [a] = blas.matrices();
                    invoke!(library, name, handle => usize, params => usize, m.into() => i64,
                        n.into() => i64, kind => i32, a.handle => usize, a.ld.into() => i64,
                        pivots => usize, kind => i32, device => usize, device_bytes => usize,
                        host => usize, host_bytes => usize, info => usize)
                }
                ("potrf", false) => {
                    let ([a], elements) = (blas.matrices(), device_bytes / blas.precision.bytes());
                    invoke!(library, name, handle => usize, *uplo => i32, m => i32, a.handle => usize,
                        a.ld => i32, device => usize, elements as i32 => i32, info => usize)
                }
                ("potrf", true) => {
                    let [a] = blas.matrices();
                    invoke!(library, name, handle => usize, params => usize, *uplo => i32,
                        m.into() => i64, kind => i32, a.handle => usize, a.ld.into() => i64,
                        kind => i32, device => usize, device_bytes => usize,
                        host => usize, host_bytes => usize, info => usize)
                }
                ("sytrf", _) => {
                    let ([a], elements) = (blas.matrices(), device_bytes / blas.precision.bytes());
                    invoke!(library, name, handle => usize, *uplo => i32, m => i32, a.handle => usize,
                        a.ld => i32, pivots => usize, device => usize, elements as i32 => i32,
                        info => usize)
                }
                ("potrs", _) => {
                    let [a, b] = blas.matrices();
                    invoke!(library, name, handle => usize, *uplo => i32, m => i32, n => i32,
                        a.handle => usize, a.ld => i32, b.handle => usize, b.ld => i32, info => usize)
                }
                ("getrs", _) => {
                    let [a, b] = blas.matrices();
                    invoke!(library, name, handle => usize, PLAIN => i32, m => i32, n => i32,
                        a.handle => usize, a.ld => i32, pivots => usize,
                        b.handle => usize, b.ld => i32, info => usize)
                }
                (routine, _) => unreachable!("cuSOLVER has no {routine}"),
            }
        }
    }
}
