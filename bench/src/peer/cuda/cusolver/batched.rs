//! The vendor's calls for a whole batch, which are partly cuBLAS's.

use super::super::{LOWER, PLAIN, UPPER};
use super::Solver;
use super::recipes::{Parameter, Recipe, Step, orgqr_step};
use crate::Result;
use crate::peer::library::Blas;

impl Solver {
    pub(super) fn batched_recipes(self, blas: &Blas) -> Result<Vec<Recipe>> {
        use Parameter::*;
        let ([m, n, _], count) = (blas.sizes, Members);
        let step = |name: &str, query: &[_], call: &[_]| Step::new(blas, name, query, call);
        let (a, lda, b, ldb) = (Pointers(0), Leading(0), Pointers(1), Leading(1));
        let [lower, upper, plain] = [LOWER, UPPER, PLAIN].map(|code| Word(code as usize));
        let both_triangles = |of: &dyn Fn(Parameter) -> Step| {
            vec![
                Recipe::new(&[of(lower)]),
                Recipe { note: " (upper)", ..Recipe::new(&[of(upper)]) },
            ]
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
                vec![Recipe::new(&[step(
                    "potrsBatched",
                    &[],
                    &[lower, M, N, a, lda, b, ldb, Info, count],
                )])]
            }
            "getrf" if m == n => vec![Recipe::new(&[getrf])],
            "getrs" => vec![Recipe::new(&[getrs])],
            "gesv" => vec![Recipe::new(&[getrf, getrs])],
            "geqrf" | "geqp3" => vec![Recipe::new(&[geqrf])],
            "qr" if m >= n => vec![Recipe::new(&[geqrf, orgqr_step(blas)])],
            "syevd" | "syevd-values" => {
                let jacobi = self.object("cusolverDnCreateSyevjInfo")?;
                let name =
                    if blas.precision.is_complex() { "heevjBatched" } else { "syevjBatched" };
                let recipes = both_triangles(&|uplo| {
                    let with = |last: &[_]| {
                        [&[job, uplo, M, Matrix(0), Array(1), Elements], last].concat()
                    };
                    step(name, &with(&[jacobi, count]), &with(&[Info, jacobi, count]))
                });
                let last_output = has_vectors.then_some((0, false));
                recipes.into_iter().map(|recipe| Recipe { last_output, ..recipe }).collect()
            }
            // Both functions give V, and not its adjoint.
            "gesdd" if m >= n => {
                let jacobi = self.object("cusolverDnCreateGesvdjInfo")?;
                let [a, u, v] = [0, 2, 3].map(Matrix);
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
                // Jacobi's method gives all of U, and takes only small matrices.
                let steps = [Some(by_squares), (m == n && m <= 32).then_some(by_jacobi)];
                let recipe = |step| Recipe { last_output: Some((3, true)), ..Recipe::new(&[step]) };
                steps.into_iter().flatten().map(recipe).collect()
            }
            _ => Vec::new(),
        })
    }
}
