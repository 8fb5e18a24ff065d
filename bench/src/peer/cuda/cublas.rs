//! The calls to cuBLAS, in its default math mode, which uses no TF32 unless a call asks for it.

use std::rc::Rc;

use tessal_core::{Buffer, Precision, Queue};

use super::{Handle, LEFT, LOWER, NON_UNIT, PLAIN, TRANSPOSED, UPPER, address, data_type};
use crate::Result;
use crate::peer::Peer;
use crate::peer::call::Call;
use crate::peer::library::{Blas, Packed, invoke, peer_answer};
use crate::peer::signature::{Flag, Parameter, Value, parameters, typed_name, values};

// `cublasComputeType_t`, `cublasGemmAlgo_t`, `cublasPointerMode_t` and `cublasAtomicsMode_t`.
const SUM_IN_F32: usize = 68;
const ROUND_TO_TF32: usize = 77;
const BEST: i32 = -1;
const ON_DEVICE: i32 = 1;
const ATOMICS_ALLOWED: i32 = 1;

/// A handle for each mode, so that no call pays for a change of mode.
pub struct Cublas {
    pub(super) plain: Handle,
    /// The handle that leaves the result of a reduction on the device, and so does not wait.
    reducing: Handle,
    /// The handle that allows atomic sums.
    atomic: Handle,
}

/// One function of the library.
struct Function<'a> {
    handle: Handle,
    name: String,
    blas: &'a Blas,
    /// The `cublasComputeType_t` of an `Ex` function, which also takes the type of each array.
    compute: Option<usize>,
}

impl Cublas {
    pub fn new(open: impl Fn() -> Result<Handle>) -> Result<Self> {
        let (plain, reducing, atomic) = (open()?, open()?, open()?);
        let library = plain.library;
        // SAFETY: these are the prototypes in cublas_api.h.
        unsafe {
            invoke!(library, "cublasSetPointerMode_v2", reducing.raw => usize, ON_DEVICE => i32)?;
            invoke!(library, "cublasSetAtomicsMode", atomic.raw => usize, ATOMICS_ALLOWED => i32)?;
        }
        Ok(Self { plain, reducing, atomic })
    }

    pub fn peers(&self, queue: &Queue, blas: &Blas) -> Result<Vec<Peer>> {
        let (routine, compute) = match blas.routine {
            "gemm_tf32" => ("gemm", Some(ROUND_TO_TF32)),
            "gemm" | "gemm_wide" if blas.is_half() => ("gemm", Some(SUM_IN_F32)),
            routine if Precision::FIELDS.contains(&blas.precision) => (routine, None),
            _ => return Ok(Vec::new()),
        };
        let Some(prototype) = parameters(routine) else { return Ok(Vec::new()) };
        let function = |handle, routine| Function::new(handle, blas, routine, compute);
        let simple = |handle, routine, parameters, note| {
            let function = function(handle, routine);
            let call = function.prepare(values(blas, parameters, false), 0)?;
            Some(function.peer(note, vec![call], ()))
        };
        let peers = match routine {
            "gemv" if blas.batch > 1 => {
                use Parameter::*;
                let thin = &[TransA, NoTrans, M, One, N, Factor, Matrix, Matrix, Factor, Matrix];
                vec![
                    simple(self.plain, routine, prototype, ""),
                    simple(self.plain, "gemm", thin, ""),
                ]
            }
            "symv" | "hemv" => vec![
                simple(self.plain, routine, prototype, ""),
                simple(self.atomic, routine, prototype, " (atomics)"),
            ],
            "dot" | "dotu" | "dotc" | "asum" | "nrm2" => {
                vec![simple(self.reducing, routine, prototype, "")]
            }
            "iamax" | "iamin" => vec![search(queue, &function(self.reducing, routine), prototype)?],
            "trmm" => {
                let [trmm, copy] = [routine, "copy"].map(|routine| function(self.plain, routine));
                triangular_products(queue, &trmm, &copy, prototype)?
            }
            _ => vec![simple(self.plain, routine, prototype, "")],
        };
        Ok(peers.into_iter().flatten().collect())
    }
}

/// Makes the peer of iamax or iamin, with a word of the device's memory for the position.
fn search(queue: &Queue, function: &Function, parameters: &[Parameter]) -> Result<Option<Peer>> {
    let position = Rc::new(Buffer::<f32>::zeros(queue, 1)?);
    let queue = queue.clone();
    let call = function.prepare(values(function.blas, parameters, false), address(&position)?);
    let peer = call.map(|call| function.peer("", vec![call], position.clone()));
    let answer =
        move || peer_answer(0, Some(vec![position.to_vec(&queue)?[0].to_bits().into()]), false);
    Ok(peer.map(|peer| Peer { answer: Box::new(answer), ..peer }))
}

/// Makes the peers of trmm. cuBLAS writes the product to a separate output, which is `B` here. Its
/// input is either `B` too, or a copy of `B`.
fn triangular_products(
    queue: &Queue,
    trmm: &Function,
    copy: &Function,
    parameters: &[Parameter],
) -> Result<Vec<Option<Peer>>> {
    let [_, b] = trmm.blas.matrices();
    let from = |input: Packed| {
        let mut values = values(trmm.blas, parameters, false);
        values.insert(values.len() - 1, Value::Array(input, Some(input.ld)));
        trmm.prepare(values, 0)
    };
    let mut peers = vec![from(b).map(|call| trmm.peer("", vec![call], ()))];
    if let (Ok(len), 1) = (i32::try_from(b.stride), trmm.blas.batch) {
        let scratch = Buffer::<f32>::zeros(queue, len as usize * b.precision.bytes() / 4)?;
        let spare = Packed { handle: address(&scratch)?, ..b };
        let [source, target] = [b, spare].map(|array| Value::Array(array, Some(1)));
        let calls = copy.prepare(vec![Value::Size(len), source, target], 0).zip(from(spare));
        peers.push(
            calls.map(|calls| trmm.peer(" (from a copy)", <[_; 2]>::from(calls).into(), scratch)),
        );
    }
    Ok(peers)
}

impl<'a> Function<'a> {
    fn new(handle: Handle, blas: &'a Blas, routine: &str, compute: Option<usize>) -> Self {
        let batched = if blas.batch > 1 { "StridedBatched" } else { "" };
        let is_extension = matches!(routine, "syrkx" | "herkx" | "geam" | "dgmm");
        let name = match compute {
            Some(_) => format!("cublasGemm{batched}Ex"),
            None if blas.batch > 1 || is_extension => {
                format!("cublas{}{batched}", typed_name(blas, routine))
            }
            None => format!("cublas{}_v2", typed_name(blas, routine)),
        };
        Self { handle, name, blas, compute }
    }

    /// Prepares a call, in which a search leaves its result at the address `position`. Returns
    /// `None` if the library has no such function, as for most batches.
    fn prepare(&self, values: Vec<Value>, position: usize) -> Option<Call> {
        let mut call = Call::new(self.handle.library.address(&self.name).ok()?);
        let batched = self.blas.batch > 1;
        call.push(self.handle.raw);
        for value in values {
            match value {
                Value::Flag(flag) => call.push(code(flag) as usize),
                Value::Size(size) => call.push(size as usize),
                Value::Scalar(scalar) => call.push_reference(scalar),
                Value::Array(array, step) => {
                    call.push(array.handle);
                    let kind = self.compute.map(|_| data_type(array.precision).into());
                    let rest = [kind, step.map(i64::from), batched.then_some(array.stride)];
                    rest.into_iter().flatten().for_each(|word| call.push(word as usize));
                }
                Value::Sum(out) => call.push(out.handle),
                Value::Position => call.push(position),
                Value::Pivots
                | Value::Work(..)
                | Value::Letter(_)
                | Value::Unused
                | Value::Info => return None,
            }
        }
        if batched {
            call.push(self.blas.batch as usize);
        }
        if let Some(compute) = self.compute {
            call.push(compute);
            call.push(BEST as usize);
        }
        Some(call)
    }

    /// Makes the peer that makes the calls in turn, and keeps alive the `memory` that they use.
    fn peer(&self, note: &str, calls: Vec<Call>, memory: impl Sized + 'static) -> Peer {
        let library = self.handle.library;
        let name = self.name.trim_end_matches("_v2").to_owned();
        Peer::new(format!("cuBLAS {name}{note}"), move || {
            let _kept = &memory;
            // SAFETY: the arguments follow cublas_api.h. Scalars are where the handle's mode expects
            // them, the buffers have the sizes given, and the call is in Tessal's stream.
            calls.iter().try_for_each(|call| library.check(&name, unsafe { call.make() }))
        })
    }
}

fn code(flag: Flag) -> i32 {
    match flag {
        Flag::Left => LEFT,
        Flag::Lower => LOWER,
        Flag::Upper => UPPER,
        Flag::NonUnit => NON_UNIT,
        Flag::Plain => PLAIN,
        Flag::Transposed => TRANSPOSED,
    }
}
