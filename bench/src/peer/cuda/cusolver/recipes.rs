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
    /// A constant, or the address of an object of the library.
    Word(usize),
    M,
    N,
    /// The number of members that one call takes.
    Members,
    /// The `cudaDataType` of the elements.
    Type,
    RealType,
    /// The address of one of the workload's arrays.
    Array(usize),
    /// The address of one of the workload's arrays, and its leading dimension.
    Matrix(usize),
    /// The address of a spare matrix, for an output that the workload lacks. Its leading dimension
    /// is the rows for index 0, and the columns for index 1.
    Spare(usize),
    /// A table on the device with the address of each member of an array.
    Pointers(usize),
    /// The leading dimension of an array.
    Leading(usize),
    /// The elements from one member of an array to the next.
    Stride(usize),
    Pivots,
    /// The address of a workspace on the device.
    Work,
    /// The address of the device's workspace, and its length in elements. A query leaves out the
    /// address, and writes the length.
    Elements,
    /// As `Elements`, with the length in bytes.
    Bytes,
    /// As `Bytes`, for the workspace on the host.
    HostBytes,
    /// An `info` on the host.
    HostInfo,
    /// An integer on the host, for the iterations of a refinement.
    Iterations,
    /// A double on the host, for the perturbation that gesvdp reports.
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

/// One way to get a case's result, as a sequence of cuSOLVER's functions.
pub struct Recipe {
    pub steps: Vec<Step>,
    pub note: &'static str,
    /// Whether it uses the 64-bit interface.
    pub is_64_bit: bool,
    /// See [`PeerAnswer::last_output`](tessal_conformance::PeerAnswer::last_output).
    pub last_output: Option<(usize, bool)>,
}

impl Step {
    /// Makes a step. A name in lower case gets the library's prefix and the type letter, and one in
    /// upper case only the prefix. `Info` is added to a call that has none.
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

    /// Whether the function takes a whole batch. Any other is called for each member.
    pub fn is_batched(&self) -> bool {
        self.name.ends_with("Batched")
    }

    /// The most members that one call takes. Two functions refuse a larger batch, or want more
    /// workspace for it than there is.
    pub fn most_members(&self) -> usize {
        match ["XsyevBatched", "gesvda"].iter().any(|name| self.name.contains(name)) {
            true => 1 << 15,
            false if self.is_batched() => usize::MAX,
            false => 1,
        }
    }
}

impl Recipe {
    pub fn new(steps: &[Step]) -> Self {
        let is_64_bit = steps[0].call.contains(&Parameter::HostBytes);
        Self { steps: steps.to_vec(), note: "", is_64_bit, last_output: None }
    }
}

impl Solver {
    pub(super) fn recipes(self, blas: &Blas) -> Result<Option<Vec<Recipe>>> {
        use Parameter::*;
        let (params, plain) = (Word(self.params), Word(PLAIN as usize));
        let [a, b, x] = [0, 1, 2].map(Matrix);
        let step = |name: &str, query: &[_], call: &[_]| Step::new(blas, name, query, call);
        let recipe = Recipe::new;
        let both_triangles = |of: &dyn Fn(Parameter) -> Step| {
            let [lower, upper] = [LOWER, UPPER].map(|uplo| recipe(&[of(Word(uplo as usize))]));
            [lower, Recipe { note: " (upper)", ..upper }]
        };
        let getrf = |n| {
            let args_64 = [params, M, n, Type, a];
            [
                step("getrf", &[M, n, a, Elements], &[M, n, a, Work, Pivots]),
                step(
                    "Xgetrf",
                    &[&args_64[..], &[Type, Bytes, HostBytes]].concat(),
                    &[&args_64[..], &[Pivots, Type, Bytes, HostBytes]].concat(),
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
                let with_32_bit =
                    |uplo| step("potrf", &[uplo, M, a, Elements], &[uplo, M, a, Elements]);
                let with_64_bit = |uplo| {
                    let all = [params, uplo, M, Type, a, Type, Bytes, HostBytes];
                    step("Xpotrf", &all, &all)
                };
                [both_triangles(&with_32_bit), both_triangles(&with_64_bit)]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            "potrs" => vec![recipe(&[step("potrs", &[], &[Word(LOWER as usize), M, N, a, b])])],
            "getrf" => getrf(N).map(|step| recipe(&[step])).into(),
            "getrs" => vec![recipe(&getrs[..1])],
            "gesv" => getrf(M).into_iter().zip(getrs).map(|(x, y)| recipe(&[x, y])).collect(),
            "sytrf" => {
                let of = |uplo| step("sytrf", &[M, a, Elements], &[uplo, M, a, Pivots, Elements]);
                both_triangles(&of).into()
            }
            // cuSOLVER has no pivoted QR, so geqp3 is held to the speed of the plain one.
            "geqrf" | "geqp3" => {
                let all = [params, M, N, Type, a, Type, Array(1), Type, Bytes, HostBytes];
                let with_32_bit =
                    step("geqrf", &[M, N, a, Elements], &[M, N, a, Array(1), Elements]);
                vec![recipe(&[with_32_bit]), recipe(&[step("Xgeqrf", &all, &all)])]
            }
            "qr" if blas.sizes[0] >= blas.sizes[1] => {
                let factor = step("geqrf", &[M, N, a, Elements], &[M, N, a, Array(1), Elements]);
                vec![recipe(&[factor, orgqr_step(blas)])]
            }
            "gesv-refine" => {
                let name = blas.select(["SHgesv", "DHgesv", "CKgesv", "ZKgesv"]);
                let one = Word(1);
                let query = [M, one, a, Pivots, b, x, Word(0), Bytes];
                let call = [M, one, a, Pivots, b, x, Bytes, Iterations];
                let mut recipes = vec![recipe(&[step(name, &query, &call)])];
                for (note, refiner) in REFINERS {
                    let [params, infos] = self.refiner(blas, refiner)?.map(Word);
                    let call = [params, infos, M, one, a, b, x, Bytes, Iterations];
                    let step = step("IRSXgesv", &[params, M, one, Bytes], &call);
                    recipes.push(Recipe { note, ..recipe(&[step]) });
                }
                recipes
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
                let mut recipes =
                    Vec::from(both_triangles(&|uplo| step("Xsyevd", &all(uplo), &all(uplo))));
                if blas.batch > 1 || is_small {
                    recipes.extend(both_triangles(&batched));
                }
                recipes
                    .into_iter()
                    .map(|recipe| Recipe {
                        last_output: has_vectors.then_some((0, false)),
                        ..recipe
                    })
                    .collect()
            }
            "sygvd" | "hegvd" => {
                let jacobi = self.object("cusolverDnCreateSyevjInfo")?;
                let mut recipes = Vec::new();
                let prefix = if blas.precision.is_complex() { "he" } else { "sy" };
                let all = |uplo| [Word(1), Word(1), uplo, M, a, b, Array(2), Elements];
                recipes.extend(both_triangles(&|uplo| {
                    step(&format!("{prefix}gvd"), &all(uplo), &all(uplo))
                }));
                let with = |last: &[_]| [&all(Word(LOWER as usize)), last].concat();
                let by_jacobi =
                    step(&format!("{prefix}gvj"), &with(&[jacobi]), &with(&[Info, jacobi]));
                recipes.extend(is_small.then(|| recipe(&[by_jacobi])));
                recipes
                    .into_iter()
                    .map(|recipe| Recipe { last_output: Some((0, false)), ..recipe })
                    .collect()
            }
            // cuSOLVER's SVD takes no wide matrix.
            "gesdd" | "gesdd-values" | "gesvd" if blas.sizes[0] >= blas.sizes[1] => {
                let has_vectors = blas.routine != "gesdd-values";
                let s = Array(1);
                let thin = Word(1);
                let [u, v] = if has_vectors { [x, Matrix(3)] } else { [Spare(0), Spare(1)] };
                let mode = Word(has_vectors.into());
                let job = Word(if has_vectors { b'S' } else { b'N' }.into());
                let all = |jobs: [_; 2]| {
                    [
                        params, jobs[0], jobs[1], M, N, Type, a, RealType, s, Type, u, Type, v,
                        Type, Bytes, HostBytes,
                    ]
                };
                let by_qr = recipe(&[step("Xgesvd", &all([job; 2]), &all([job; 2]))]);
                let polar = [&all([mode, thin])[..], &[Info, Perturbation]].concat();
                let polar = step("Xgesvdp", &all([mode, thin]), &polar);
                let jacobi = self.object("cusolverDnCreateGesvdjInfo")?;
                let with = |last: &[_]| [&[mode, thin, M, N, a, s, u, v, Elements], last].concat();
                let by_jacobi = step("gesvdj", &with(&[jacobi]), &with(&[Info, jacobi]));
                // These two give V, and not its adjoint.
                let [polar, by_jacobi] = [polar, by_jacobi].map(|step| Recipe {
                    last_output: has_vectors.then_some((3, true)),
                    ..recipe(&[step])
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

    /// Creates the parameters and the report of a solve that refines from `f16`. They last to the
    /// process's end.
    fn refiner(self, blas: &Blas, refiner: i32) -> Result<[usize; 2]> {
        // `cusolverPrecType_t`.
        let main = blas.select([1204, 1203, 1214, 1213]);
        let lowest = blas.select([1205, 1205, 1215, 1215]);
        let (library, mut params, mut infos) = (self.cusolver.library, 0, 0);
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

    /// Creates an object of default settings by calling the function `create`. It lasts to the
    /// process's end.
    pub(super) fn object(self, create: &str) -> Result<Parameter> {
        let mut object = 0;
        // SAFETY: this is the prototype of each such function in cusolverDn.h.
        unsafe { invoke!(self.cusolver.library, create, &mut object => &mut usize) }?;
        Ok(Parameter::Word(object))
    }
}

/// The step that forms `Q`, for which there is no batched function.
pub(super) fn orgqr_step(blas: &Blas) -> Step {
    use Parameter::*;
    let all = [M, N, N, Matrix(0), Array(1), Elements];
    Step::new(blas, if blas.precision.is_complex() { "ungqr" } else { "orgqr" }, &all, &all)
}
