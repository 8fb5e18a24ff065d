//! The calls to cuSOLVER.

mod forms;

use std::cell::Cell;
use std::rc::Rc;

use tessal::{Buffer, Queue};
use tessal_conformance::{Foreign, Routine};

use forms::{Form, Parameter, Step};

use super::{Session, address, data_type};
use crate::cli::Result;
use crate::cli::bench::peer::Peer;
use crate::cli::bench::peer::call::Call;
use crate::cli::bench::peer::library::{Blas, foreign, invoke};

#[derive(Clone, Copy)]
pub struct Solver {
    session: Session,
    /// The default `cusolverDnParams_t`.
    params: usize,
}

/// What the calls need besides the operands. The device's part is held as 32-bit words.
struct Workspace {
    device: Buffer<f32>,
    host: Vec<Cell<u128>>,
    pivots: Buffer<f32>,
    iterations: Cell<i32>,
    perturbation: Cell<f64>,
    /// Two matrices that only some calls take.
    spare: [Buffer<f32>; 2],
    info: Buffer<f32>,
}

impl Solver {
    pub fn new(session: Session) -> Result<Self> {
        let mut params = 0;
        // SAFETY: this is the prototype in cusolverDn.h.
        unsafe { invoke!(session.library, "cusolverDnCreateParams", &mut params => &mut usize) }?;
        Ok(Self { session, params })
    }

    /// None unless the routine is one of cuSOLVER's.
    pub fn peers(
        self,
        queue: &Queue,
        blas: &Blas,
        input_pivots: &[usize],
    ) -> Result<Option<Vec<Peer>>> {
        let Some(mut forms) = self.forms(blas)? else { return Ok(None) };
        // The 32-bit interface counts its workspace, which may match the matrix, in an `int`.
        let has_wide = forms.iter().any(|form| form.wide);
        let fits = !has_wide || blas.arrays[0].stride < i64::from(i32::MAX) / 2;
        forms.retain(|form| (blas.batch == 1 || form.is_batched) && (form.wide || fits));
        let peers = forms.into_iter().map(|form| self.prepare(queue, blas, form, input_pivots));
        peers.collect::<Result<_>>().map(Some)
    }

    fn prepare(
        self,
        queue: &Queue,
        blas: &Blas,
        form: Form,
        input_pivots: &[usize],
    ) -> Result<Peer> {
        let (routine, [m, n, _]) = (blas.routine, blas.sizes);
        let steps = if routine == "getrf" { m.min(n) } else { m } as usize;
        let pivots: Vec<i32> = match input_pivots {
            [] => vec![0; if form.wide { 2 * steps } else { steps }],
            rows => rows.iter().map(|&row| row as i32 + 1).collect(),
        };
        let has_spare = form.steps[0].call.contains(&Parameter::Spare(0));
        let words = usize::from(has_spare) * m as usize * n as usize * blas.precision.bytes() / 4;
        let spare = || Buffer::zeros(queue, words);
        let mut room = Workspace {
            device: Buffer::zeros(queue, 0)?,
            host: Vec::new(),
            pivots: Buffer::from_slice(queue, bytemuck::cast_slice(&pivots))?,
            iterations: Cell::new(0),
            perturbation: Cell::new(0.0),
            spare: [spare()?, spare()?],
            info: Buffer::zeros(queue, 1)?,
        };
        // In elements, in bytes, and in bytes on the host. Only the first step has a workspace.
        let (lengths, first) = ([0; 3].map(Cell::new), &form.steps[0]);
        if !first.query.is_empty() {
            let name = format!("{}_bufferSize", first.name);
            self.make(&name, &self.bind(&name, &first.query, blas, &room, &lengths)?)?;
        }
        let [elements, bytes, host_bytes] = lengths.each_ref().map(Cell::get);
        room.device =
            Buffer::zeros(queue, (elements * blas.precision.bytes() + bytes).div_ceil(4))?;
        room.host = vec![Cell::new(0); host_bytes / 16 + 1];
        let room = Rc::new(room);
        let bound = |step: &Step| {
            Ok((step.name.clone(), self.bind(&step.name, &step.call, blas, &room, &lengths)?))
        };
        let calls = form.steps.iter().map(bound).collect::<Result<Vec<_>>>()?;
        let names = Vec::from_iter(form.steps.iter().map(|step| step.name.as_str())).join(" and ");
        let (queue, Form { note, wide, last_output, .. }) = (queue.clone(), form);
        Ok(Peer {
            name: format!("cuSOLVER {names}{note}"),
            call: Box::new(move || calls.iter().try_for_each(|(name, call)| self.make(name, call))),
            // It keeps the workspace for as long as the peer lives.
            answer: Box::new(move || {
                let mut answer = room.answer(&queue, routine, wide, note == " (upper)")?;
                answer.last_output = last_output;
                Ok(answer)
            }),
        })
    }

    fn bind(
        self,
        name: &str,
        parameters: &[Parameter],
        blas: &Blas,
        room: &Workspace,
        lengths: &[Cell<usize>; 3],
    ) -> Result<Call> {
        let mut call = Call::new(self.session.library.address(name)?);
        let sized = |address: usize, which: usize| match name.ends_with("_bufferSize") {
            true => vec![lengths[which].as_ptr() as usize],
            false => vec![address, lengths[which].get()],
        };
        call.push(self.session.handle);
        for parameter in parameters {
            let words = match *parameter {
                Parameter::Word(word) => vec![word],
                Parameter::M => vec![blas.sizes[0] as usize],
                Parameter::N => vec![blas.sizes[1] as usize],
                Parameter::Type => vec![data_type(blas.precision) as usize],
                Parameter::RealType => vec![data_type(blas.precision.real()) as usize],
                Parameter::Spare(index) => {
                    vec![address(&room.spare[index])?, blas.sizes[index] as usize]
                }
                Parameter::Perturbation => vec![room.perturbation.as_ptr() as usize],
                Parameter::Array(index) => vec![blas.arrays[index].handle],
                Parameter::Matrix(index) => {
                    vec![blas.arrays[index].handle, blas.arrays[index].ld as usize]
                }
                Parameter::Pivots => vec![address(&room.pivots)?],
                Parameter::Work => vec![address(&room.device)?],
                Parameter::Elements => sized(address(&room.device)?, 0),
                Parameter::Bytes => sized(address(&room.device)?, 1),
                Parameter::HostBytes => sized(room.host.as_ptr() as usize, 2),
                Parameter::Iterations => vec![room.iterations.as_ptr() as usize],
                Parameter::Info => vec![address(&room.info)?],
            };
            words.into_iter().for_each(|word| call.push(word));
        }
        Ok(call)
    }

    fn make(self, name: &str, call: &Call) -> Result<()> {
        // SAFETY: `forms` has the prototypes of cusolverDn.h. The workspace has the size that the
        // library asked for, the buffers have the sizes given, and the call is in Tessal's stream.
        // A length that is an `int` fills the low half of its word, which was zero.
        self.session.library.check(name, unsafe { call.make() })
    }
}

impl Workspace {
    fn answer(&self, queue: &Queue, routine: &str, wide: bool, upper: bool) -> Result<Foreign> {
        let words = self.pivots.to_vec(queue)?;
        let pivots = match routine {
            "getrf" | "gesv" if wide => Some(bytemuck::pod_collect_to_vec(&words)),
            "getrf" | "gesv" | "sytrf" => {
                Some(words.iter().map(|word| (word.to_bits() as i32).into()).collect())
            }
            _ => None,
        };
        let mut answer = foreign(self.info.to_vec(queue)?[0].to_bits() as i32, pivots, upper)?;
        answer.routine = Routine::named("geqrf").filter(|_| routine == "geqp3");
        if self.iterations.get() < 0 {
            tracing::warn!("cuSOLVER's refinement fell back to full precision");
        }
        Ok(answer)
    }
}
