//! The ways in which cuSOLVER gets each result. A routine may have a 32-bit and a 64-bit interface,
//! two triangles or several algorithms, which differ in speed.

use super::super::{LOWER, PLAIN, UPPER};
use super::Solver;
use crate::Result;
use crate::peer::library::{Blas, invoke};

/// The algorithms that are meant for small matrices would take minutes to lose above this order.
const LARGEST_FOR_JACOBI: i32 = 2048;

// `cusolverIRSRefinement_t`.
const REFINERS: [(&str, i32); 2] = [(" (classical)", 1102), (" (GMRES)", 1104)];

/// An argument after the handle, as cusolverDn.h declares it. Integers of either width take a word.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Word(usize),
    M,
    N,
    /// The members that one call takes.
    Members,
    /// The `cudaDataType` of the elements.
    Type,
    RealType,
    /// The address of one of the workload's arrays.
    Array(usize),
    /// The same, and its leading dimension.
    Matrix(usize),
    /// The same for room that the workload lacks, with its rows or its columns for the latter.
    Spare(usize),
    /// A table on the device with the address of each member of an array, and that array's leading dimension.
    Pointers(usize),
    Leading(usize),
    /// The elements from one member of an array to the next.
    Stride(usize),
    Pivots,
    /// The address of a workspace on the device.
    Work,
    /// The same and its length. A query leaves out the address, and writes the length.
    Elements,
    Bytes,
    HostBytes,
    /// Two integers and a double on the host, which are only written.
    HostInfo,
    Iterations,
    Perturbation,
    Info,
}

/// One function, and the arguments of its `_bufferSize` if it has one.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub query: Vec<Parameter>,
    pub call: Vec<Parameter>,
}

/// One way to get a case's result.
pub struct Form {
    pub steps: Vec<Step>,
    pub note: &'static str,
    /// Whether it is the 64-bit interface.
    pub wide: bool,
    /// As in `PeerAnswer`.
    pub last_output: Option<(usize, bool)>,
}

impl Step {
    /// A name in lower case gets its library and type letter, and one in upper case its library. A call ends with
    /// `Info` unless it has one.
    pub fn new(blas: &Blas, name: &str, query: &[Parameter], call: &[Parameter]) -> Self {
        let has_info = call.contains(&Parameter::Info) || call.contains(&Parameter::HostInfo);
        Self {
            name: match name.strip_prefix("cublas") {
                Some(name) => format!("cublas{}{name}", blas.letter()),
                None if name.starts_with(char::is_uppercase) => format!("cusolverDn{name}"),
                None => format!("cusolverDn{}{name}", blas.letter()),
            },
            query: query.to_vec(),
            call: [call, if has_info { &[] } else { &[Parameter::Info] }].concat(),
        }
    }

    /// Any other is called for each member.
    pub fn is_batched(&self) -> bool {
        self.name.ends_with("Batched")
    }

    /// The most members of one call. Two refuse a larger batch, or want more workspace for it than there is.
    pub fn piece(&self) -> usize {
        match ["XsyevBatched", "gesvda"].iter().any(|name| self.name.contains(name)) {
            true => 1 << 15,
            false if self.is_batched() => usize::MAX,
            false => 1,
        }
    }
}

impl Form {
    pub fn new(steps: &[Step]) -> Self {
        let wide = steps[0].call.contains(&Parameter::HostBytes);
        Self { steps: steps.to_vec(), note: "", wide, last_output: None }
    }
}

impl Solver {
    pub(super) fn forms(self, blas: &Blas) -> Result<Option<Vec<Form>>> {
        use Parameter::*;
        let (params, plain) = (Word(self.params), Word(PLAIN as usize));
        let [a, b, x] = [0, 1, 2].map(Matrix);
        let step = |name: &str, query: &[_], call: &[_]| Step::new(blas, name, query, call);
        let form = Form::new;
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
        let is_small = blas.sizes[0] <= LARGEST_FOR_JACOBI;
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
            "qr" if blas.sizes[0] >= blas.sizes[1] => {
                let factor = step("geqrf", &[M, N, a, Elements], &[M, N, a, Array(1), Elements]);
                vec![form(&[factor, forming(blas)])]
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
            "syevd" | "syevd-values" => {
                let (has_vectors, w) = (blas.routine == "syevd", Array(1));
                let all = |uplo| {
                    [
                        params,
                        Word(has_vectors.into()),
                        uplo,
                        M,
                        Type,
                        a,
                        RealType,
                        w,
                        Type,
                        Bytes,
                        HostBytes,
                    ]
                };
                let batched = |uplo| {
                    let with = |last: &[_]| [&all(uplo), last].concat();
                    step("XsyevBatched", &with(&[Members]), &with(&[Info, Members]))
                };
                let mut forms =
                    Vec::from(both_triangles(&|uplo| step("Xsyevd", &all(uplo), &all(uplo))));
                if blas.batch > 1 || is_small {
                    forms.extend(both_triangles(&batched));
                }
                forms
                    .into_iter()
                    .map(|form| Form { last_output: has_vectors.then_some((0, false)), ..form })
                    .collect()
            }
            "sygvd" | "hegvd" => {
                let (jacobi, mut forms) = (self.object("cusolverDnCreateSyevjInfo")?, Vec::new());
                let prefix = if blas.precision.is_complex() { "he" } else { "sy" };
                let all = |uplo| [Word(1), Word(1), uplo, M, a, b, Array(2), Elements];
                forms.extend(both_triangles(&|uplo| {
                    step(&format!("{prefix}gvd"), &all(uplo), &all(uplo))
                }));
                let with = |last: &[_]| [&all(Word(LOWER as usize)), last].concat();
                let by_jacobi =
                    step(&format!("{prefix}gvj"), &with(&[jacobi]), &with(&[Info, jacobi]));
                forms.extend(is_small.then(|| form(&[by_jacobi])));
                forms
                    .into_iter()
                    .map(|form| Form { last_output: Some((0, false)), ..form })
                    .collect()
            }
            // It takes no wide matrix.
            "gesdd" | "gesdd-values" | "gesvd" if blas.sizes[0] >= blas.sizes[1] => {
                let (has_vectors, s, thin) = (blas.routine != "gesdd-values", Array(1), Word(1));
                let [u, v] = if has_vectors { [x, Matrix(3)] } else { [Spare(0), Spare(1)] };
                let (mode, job) =
                    (Word(has_vectors.into()), Word(if has_vectors { b'S' } else { b'N' }.into()));
                let all = |jobs: [_; 2]| {
                    [
                        params, jobs[0], jobs[1], M, N, Type, a, RealType, s, Type, u, Type, v,
                        Type, Bytes, HostBytes,
                    ]
                };
                let by_qr = form(&[step("Xgesvd", &all([job; 2]), &all([job; 2]))]);
                let polar = [&all([mode, thin])[..], &[Info, Perturbation]].concat();
                let polar = step("Xgesvdp", &all([mode, thin]), &polar);
                let jacobi = self.object("cusolverDnCreateGesvdjInfo")?;
                let with = |last: &[_]| [&[mode, thin, M, N, a, s, u, v, Elements], last].concat();
                let by_jacobi = step("gesvdj", &with(&[jacobi]), &with(&[Info, jacobi]));
                // These two give V, and not its adjoint.
                let [polar, by_jacobi] = [polar, by_jacobi].map(|step| Form {
                    last_output: has_vectors.then_some((3, true)),
                    ..form(&[step])
                });
                match blas.routine {
                    "gesvd" => vec![by_qr],
                    _ if is_small => vec![by_qr, polar, by_jacobi],
                    "gesdd" => vec![polar],
                    _ => vec![by_qr, polar],
                }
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

    /// An object of default settings, which lasts to the process's end.
    pub(super) fn object(self, create: &str) -> Result<Parameter> {
        let mut object = 0;
        // SAFETY: this is the prototype of each such function in cusolverDn.h.
        unsafe { invoke!(self.session.library, create, &mut object => &mut usize) }?;
        Ok(Parameter::Word(object))
    }
}

/// orgqr, of which there is no batched form.
pub(super) fn forming(blas: &Blas) -> Step {
    use Parameter::*;
    let all = [M, N, N, Matrix(0), Array(1), Elements];
    Step::new(blas, if blas.precision.is_complex() { "ungqr" } else { "orgqr" }, &all, &all)
}
