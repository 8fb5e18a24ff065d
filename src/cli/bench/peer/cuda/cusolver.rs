//! The calls to cuSOLVER. A routine may have a 32-bit and a 64-bit interface, two triangles or
//! several algorithms, which differ in speed.

use std::cell::Cell;
use std::rc::Rc;

use tessal::{Buffer, Queue};
use tessal_conformance::{Foreign, Routine};

use super::{LOWER, PLAIN, Session, UPPER, address, data_type};
use crate::cli::Result;
use crate::cli::bench::peer::Peer;
use crate::cli::bench::peer::call::Call;
use crate::cli::bench::peer::library::{Blas, foreign, invoke};

// `cusolverIRSRefinement_t`.
const REFINERS: [(&str, i32); 2] = [(" (classical)", 1102), (" (GMRES)", 1104)];

#[derive(Clone, Copy)]
pub struct Solver {
    session: Session,
    /// The default `cusolverDnParams_t`.
    params: usize,
}

/// An argument after the handle, as cusolverDn.h declares it. Integers of either width take a word.
#[derive(Clone, Copy, PartialEq)]
enum Parameter {
    Word(usize),
    M,
    N,
    /// The `cudaDataType` of the elements.
    Type,
    /// The address of one of the workload's arrays.
    Array(usize),
    /// The same, and its leading dimension.
    Matrix(usize),
    Pivots,
    /// The address of a workspace on the device.
    Work,
    /// The same and its length. A query leaves out the address, and writes the length.
    Elements,
    Bytes,
    HostBytes,
    /// An integer on the host that is only written.
    Iterations,
    Info,
}

/// One function, and the arguments of its `_bufferSize` if it has one.
#[derive(Clone)]
struct Step {
    name: String,
    query: Vec<Parameter>,
    call: Vec<Parameter>,
}

/// One way to get a case's result.
struct Form {
    steps: Vec<Step>,
    note: &'static str,
    /// Whether it is the 64-bit interface.
    wide: bool,
}

/// What the calls need besides the operands. The device's part is held as 32-bit words.
struct Workspace {
    device: Buffer<f32>,
    host: Vec<Cell<u128>>,
    pivots: Buffer<f32>,
    iterations: Cell<i32>,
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
        forms.retain(|form| blas.batch == 1 && (form.wide || fits));
        let peers = forms.into_iter().map(|form| self.prepare(queue, blas, form, input_pivots));
        peers.collect::<Result<_>>().map(Some)
    }

    fn forms(self, blas: &Blas) -> Result<Option<Vec<Form>>> {
        use Parameter::*;
        let (params, plain) = (Word(self.params), Word(PLAIN as usize));
        let [a, b, x] = [0, 1, 2].map(Matrix);
        let step = |name: &str, query: &[_], call: &[_]| Step {
            name: match name.starts_with(char::is_uppercase) {
                true => format!("cusolverDn{name}"),
                false => format!("cusolverDn{}{name}", blas.letter()),
            },
            query: query.to_vec(),
            call: [call, &[Info]].concat(),
        };
        let form = |steps: &[Step]| Form {
            steps: steps.to_vec(),
            note: "",
            wide: steps[0].call.contains(&HostBytes),
        };
        let both_triangles = |of: &dyn Fn(Parameter) -> Step| {
            let [lower, upper] = [LOWER, UPPER].map(|uplo| form(&[of(Word(uplo as usize))]));
            [lower, Form { note: " (upper)", ..upper }]
        };
        let getrf = |n| {
            let wide = [params, M, n, Type, a];
            [
                step("getrf", &[M, n, a, Elements], &[M, n, a, Work, Pivots]),
                step(
                    "Xgetrf",
                    &[&wide[..], &[Type, Bytes, HostBytes]].concat(),
                    &[&wide[..], &[Pivots, Type, Bytes, HostBytes]].concat(),
                ),
            ]
        };
        let getrs = [
            step("getrs", &[], &[plain, M, N, a, Pivots, b]),
            step("Xgetrs", &[], &[params, plain, M, N, Type, a, Pivots, Type, b]),
        ];
        Ok(Some(match blas.routine {
            "potrf" => {
                let narrow = |uplo| step("potrf", &[uplo, M, a, Elements], &[uplo, M, a, Elements]);
                let wide = |uplo| {
                    let all = [params, uplo, M, Type, a, Type, Bytes, HostBytes];
                    step("Xpotrf", &all, &all)
                };
                [both_triangles(&narrow), both_triangles(&wide)].into_iter().flatten().collect()
            }
            "potrs" => vec![form(&[step("potrs", &[], &[Word(LOWER as usize), M, N, a, b])])],
            "getrf" => getrf(N).map(|step| form(&[step])).into(),
            "getrs" => vec![form(&getrs[..1])],
            "gesv" => getrf(M).into_iter().zip(getrs).map(|(x, y)| form(&[x, y])).collect(),
            "sytrf" => {
                let of = |uplo| step("sytrf", &[M, a, Elements], &[uplo, M, a, Pivots, Elements]);
                both_triangles(&of).into()
            }
            // It has no pivoted QR, so that is held to the speed of the plain one.
            "geqrf" | "geqp3" => {
                let all = [params, M, N, Type, a, Type, Array(1), Type, Bytes, HostBytes];
                let narrow = step("geqrf", &[M, N, a, Elements], &[M, N, a, Array(1), Elements]);
                vec![form(&[narrow]), form(&[step("Xgeqrf", &all, &all)])]
            }
            "gesv-refine" => {
                let (name, one) = (blas.select(["SHgesv", "DHgesv", "CKgesv", "ZKgesv"]), Word(1));
                let query = [M, one, a, Pivots, b, x, Word(0), Bytes];
                let call = [M, one, a, Pivots, b, x, Bytes, Iterations];
                let mut forms = vec![form(&[step(name, &query, &call)])];
                for (note, refiner) in REFINERS {
                    let [params, infos] = self.refiner(blas, refiner)?.map(Word);
                    let call = [params, infos, M, one, a, b, x, Bytes, Iterations];
                    let step = step("IRSXgesv", &[params, M, one, Bytes], &call);
                    forms.push(Form { note, ..form(&[step]) });
                }
                forms
            }
            _ => return Ok(None),
        }))
    }

    /// The parameters and the report of a solve from `f16`. They last to the process's end.
    fn refiner(self, blas: &Blas, refiner: i32) -> Result<[usize; 2]> {
        // `cusolverPrecType_t`.
        let (main, lowest) =
            (blas.select([1204, 1203, 1214, 1213]), blas.select([1205, 1205, 1215, 1215]));
        let (library, mut params, mut infos) = (self.session.library, 0, 0);
        // SAFETY: these are the prototypes in cusolverDn.h.
        unsafe {
            invoke!(library, "cusolverDnIRSParamsCreate", &mut params => &mut usize)?;
            invoke!(library, "cusolverDnIRSInfosCreate", &mut infos => &mut usize)?;
            invoke!(library, "cusolverDnIRSParamsSetSolverPrecisions", params => usize,
                main => i32, lowest => i32)?;
            invoke!(library, "cusolverDnIRSParamsSetRefinementSolver", params => usize,
                refiner => i32)?;
        }
        Ok([params, infos])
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
        let mut room = Workspace {
            device: Buffer::zeros(queue, 0)?,
            host: Vec::new(),
            pivots: Buffer::from_slice(queue, bytemuck::cast_slice(&pivots))?,
            iterations: Cell::new(0),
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
        let (queue, Form { note, wide, .. }) = (queue.clone(), form);
        Ok(Peer {
            name: format!("cuSOLVER {names}{note}"),
            call: Box::new(move || calls.iter().try_for_each(|(name, call)| self.make(name, call))),
            // It keeps the workspace for as long as the peer lives.
            answer: Box::new(move || room.answer(&queue, routine, wide, note == " (upper)")),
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
