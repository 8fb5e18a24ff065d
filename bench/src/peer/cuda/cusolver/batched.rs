//! The vendor's calls for a whole batch, which are partly cuBLAS's.

use super::super::{LOWER, PLAIN, UPPER};
use super::Solver;
use super::forms::{Form, Parameter, Step, forming};
use crate::Result;
use crate::peer::library::Blas;

impl Solver {
    pub(super) fn batched_forms(self, blas: &Blas) -> Result<Vec<Form>> {
        use Parameter::*;
        let ([m, n, _], count) = (blas.sizes, Members);
        let step = |name: &str, query: &[_], call: &[_]| Step::new(blas, name, query, call);
        let (a, lda, b, ldb) = (Pointers(0), Leading(0), Pointers(1), Leading(1));
        let [lower, upper, plain] = [LOWER, UPPER, PLAIN].map(|code| Word(code as usize));
        let both_triangles = |of: &dyn Fn(Parameter) -> Step| {
            vec![Form::new(&[of(lower)]), Form { note: " (upper)", ..Form::new(&[of(upper)]) }]
        };
        let getrf = step("cublasgetrfBatched", &[], &[M, a, lda, Pivots, Info, count]);
        let getrs = step(
            "cublasgetrsBatched",
            &[],
            &[plain, M, N, a, lda, Pivots, b, ldb, HostInfo, count],
        );
        let geqrf = step("cublasgeqrfBatched", &[], &[M, N, a, lda, Pointers(1), HostInfo, count]);
        let has_vectors = !blas.routine.ends_with("-values");
        let job = Word(has_vectors.into());
        Ok(match blas.routine {
            "potrf" => {
                both_triangles(&|uplo| step("potrfBatched", &[], &[uplo, M, a, lda, Info, count]))
            }
            "potrs" if n == 1 => {
                vec![Form::new(&[step(
                    "potrsBatched",
                    &[],
                    &[lower, M, N, a, lda, b, ldb, Info, count],
                )])]
            }
            "getrf" if m == n => vec![Form::new(&[getrf])],
            "getrs" => vec![Form::new(&[getrs])],
            "gesv" => vec![Form::new(&[getrf, getrs])],
            "geqrf" | "geqp3" => vec![Form::new(&[geqrf])],
            "qr" if m >= n => vec![Form::new(&[geqrf, forming(blas)])],
            "syevd" | "syevd-values" => {
                let jacobi = self.object("cusolverDnCreateSyevjInfo")?;
                let name =
                    if blas.precision.is_complex() { "heevjBatched" } else { "syevjBatched" };
                let forms = both_triangles(&|uplo| {
                    let with = |last: &[_]| {
                        [&[job, uplo, M, Matrix(0), Array(1), Elements], last].concat()
                    };
                    step(name, &with(&[jacobi, count]), &with(&[Info, jacobi, count]))
                });
                let last_output = has_vectors.then_some((0, false));
                forms.into_iter().map(|form| Form { last_output, ..form }).collect()
            }
            // Both give V, and not its adjoint.
            "gesdd" if m >= n => {
                let (jacobi, [a, u, v]) =
                    (self.object("cusolverDnCreateGesvdjInfo")?, [0, 2, 3].map(Matrix));
                let with = |last: &[_]| [&[job, M, N, a, Array(1), u, v, Elements], last].concat();
                let by_jacobi =
                    step("gesvdjBatched", &with(&[jacobi, count]), &with(&[Info, jacobi, count]));
                let all = [
                    job,
                    N,
                    M,
                    N,
                    a,
                    Stride(0),
                    Array(1),
                    Stride(1),
                    u,
                    Stride(2),
                    v,
                    Stride(3),
                    Elements,
                ];
                let with = |last: &[_]| [&all, last].concat();
                let by_squares =
                    step("gesvdaStridedBatched", &with(&[count]), &with(&[Info, Word(0), count]));
                // Jacobi's gives all of U, and takes only small matrices.
                let steps = [Some(by_squares), (m == n && m <= 32).then_some(by_jacobi)];
                let form = |step| Form { last_output: Some((3, true)), ..Form::new(&[step]) };
                steps.into_iter().flatten().map(form).collect()
            }
            _ => Vec::new(),
        })
    }
}
