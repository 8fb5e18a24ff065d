//! The peers of an OpenCL device: CLBlast, which has BLAS but no factorizations.

use tessal_conformance::Workload;
use tessal_core::{Buffer, Field, Layout, Queue, with_field};

use super::library::{Blas, Library, invoke};
use super::{Peer, Vendor};
use crate::case::Case;
use crate::{Error, Result};

const COLUMN_MAJOR: i32 = 102;
const PLAIN: i32 = 111;
const TRANSPOSED: i32 = 112;
const LOWER: i32 = 122;
const NON_UNIT: i32 = 131;
const LEFT: i32 = 141;

#[derive(Clone)]
pub struct ClBlast {
    library: Library,
    queue: Queue,
    /// The queue's `cl_command_queue`.
    stream: usize,
}

impl ClBlast {
    pub fn open(queue: &Queue) -> Result<Self> {
        let library = Library::open("CLBlast", ["libclblast.so.1"], "install libclblast1")?;
        let stream =
            queue.native_stream().ok_or(Error::Device("the queue has no OpenCL handle".into()))?;
        Ok(Self { library, queue: queue.clone(), stream })
    }

    /// Asks the library for the scratch of one gemm, in bytes.
    fn gemm_scratch(&self, blas: &Blas) -> Result<usize> {
        let [m, n, k] = blas.sizes.map(|size| size as usize);
        let [ta, tb] = transposes(blas);
        let [lda, ldb, ldc] = blas.matrices().map(|matrix| matrix.ld as usize);
        let mut bytes = 0;
        // SAFETY: this is the prototype in clblast_c.h, and the queue is alive.
        unsafe {
            invoke!(self.library, &format!("CLBlast{}GemmTempBufferSize", blas.letter()),
                COLUMN_MAJOR => i32, ta => i32, tb => i32, m => usize, n => usize, k => usize,
                0 => usize, lda => usize, 0 => usize, ldb => usize, 0 => usize, ldc => usize,
                &self.stream => &usize, &mut bytes => &mut usize)?;
        }
        Ok(bytes)
    }

    /// Enqueues the function of this name on the workload's buffers.
    fn call<T: Field>(&self, name: &str, blas: &Blas, scratch: &Buffer<f32>) -> Result<()> {
        let (library, stream, no_event) = (self.library, &self.stream, 0);
        let [m, n, k] = blas.sizes.map(|size| size as usize);
        let [ta, tb] = transposes(blas);
        let factor = |index: usize| T::from_c64(blas.scalars[index]);
        /// syrk and herk differ in the type of their scalars.
        macro_rules! update {
            ($scalar:ty, $one:expr) => {{
                let [a, c] = blas.matrices().map(|matrix| matrix.handle);
                invoke!(library, name, COLUMN_MAJOR => i32, LOWER => i32, PLAIN => i32,
                    m => usize, n => usize, $one => $scalar, a => usize, 0 => usize, m => usize,
                    $one => $scalar, c => usize, 0 => usize, m => usize,
                    stream => &usize, no_event => usize)
            }};
        }
        // SAFETY: these are the prototypes in clblast_c.h, where a complex scalar is passed as a
        // pair of reals. The buffers have the sizes given, and the call is in Tessal's stream.
        unsafe {
            match blas.routine {
                "gemm" if blas.batch == 1 => {
                    let [a, b, c] = blas.matrices();
                    let scratch =
                        scratch.view(Layout::column_major(1, 1))?.operand().memory.handle();
                    invoke!(library, name, COLUMN_MAJOR => i32, ta => i32, tb => i32,
                        m => usize, n => usize, k => usize, T::ONE => T,
                        a.handle => usize, 0 => usize, a.ld as usize => usize,
                        b.handle => usize, 0 => usize, b.ld as usize => usize, T::ONE => T,
                        c.handle => usize, 0 => usize, c.ld as usize => usize,
                        stream => &usize, no_event => usize, scratch => usize)
                }
                "gemm" => {
                    let [a, b, c] = blas.matrices();
                    invoke!(library, name, COLUMN_MAJOR => i32, ta => i32, tb => i32,
                        m => usize, n => usize, k => usize, T::ONE => T,
                        a.handle => usize, 0 => usize, a.ld as usize => usize, a.stride as usize => usize,
                        b.handle => usize, 0 => usize, b.ld as usize => usize, b.stride as usize => usize,
                        T::ONE => T,
                        c.handle => usize, 0 => usize, c.ld as usize => usize, c.stride as usize => usize,
                        blas.batch as usize => usize, stream => &usize, no_event => usize)
                }
                "gemv" => {
                    let [a, x, y] = blas.matrices();
                    let (rows, cols) = if ta == PLAIN { (m, n) } else { (n, m) };
                    invoke!(library, name, COLUMN_MAJOR => i32, ta => i32,
                        rows => usize, cols => usize, factor(0) => T,
                        a.handle => usize, 0 => usize, a.ld as usize => usize,
                        x.handle => usize, 0 => usize, 1 => usize, factor(1) => T,
                        y.handle => usize, 0 => usize, 1 => usize,
                        stream => &usize, no_event => usize)
                }
                "ger" | "geru" | "gerc" => {
                    let [x, y, a] = blas.matrices();
                    invoke!(library, name, COLUMN_MAJOR => i32, m => usize, n => usize,
                        factor(0) => T, x.handle => usize, 0 => usize, 1 => usize,
                        y.handle => usize, 0 => usize, 1 => usize,
                        a.handle => usize, 0 => usize, a.ld as usize => usize,
                        stream => &usize, no_event => usize)
                }
                "syrk" => update!(T, T::ONE),
                "herk" => update!(T::Real, T::ONE.real()),
                "trsm" => {
                    let [a, b] = blas.matrices().map(|matrix| matrix.handle);
                    invoke!(library, name, COLUMN_MAJOR => i32, LEFT => i32, LOWER => i32,
                        PLAIN => i32, NON_UNIT => i32, m => usize, n => usize, T::ONE => T,
                        a => usize, 0 => usize, m => usize, b => usize, 0 => usize, m => usize,
                        stream => &usize, no_event => usize)
                }
                routine => unreachable!("{routine} has no peer"),
            }
        }
    }
}

fn transposes(blas: &Blas) -> [i32; 2] {
    blas.transposed.map(|transposed| if transposed { TRANSPOSED } else { PLAIN })
}

impl Vendor for ClBlast {
    fn peers(&self, case: &Case, workload: &Workload) -> Result<Vec<Peer>> {
        let Some(blas) = Blas::new(case, workload)?.filter(|blas| !blas.is_half()) else {
            return Ok(Vec::new());
        };
        let (form, scratch_bytes) = match blas.routine {
            "gemm" if blas.batch == 1 => ("WithTempBuffer", self.gemm_scratch(&blas)?),
            "gemm" => ("StridedBatched", 0),
            "gemv" | "ger" | "geru" | "gerc" | "syrk" | "herk" | "trsm" if blas.batch == 1 => {
                ("", 0)
            }
            _ => return Ok(Vec::new()),
        };
        let name = format!("CLBlast{}{}{form}", blas.letter(), blas.routine);
        let clblast = self.clone();
        let scratch = Buffer::zeros(&self.queue, scratch_bytes / 4 + 1)?;
        Ok(vec![Peer::new(name.replacen("CLBlast", "CLBlast ", 1), move || {
            with_field!(blas.precision, T => clblast.call::<T>(&name, &blas, &scratch), _ => {
                unreachable!("a peer's precision is a field")
            })
        })])
    }
}
