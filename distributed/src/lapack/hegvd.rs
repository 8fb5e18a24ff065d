//! The generalized eigenproblem of a Hermitian `A` and a positive definite `B`, as in ScaLAPACK's
//! `pdsygst` and `pdsygvx`.

use tessal_core::blas::{self, Side};
use tessal_core::lapack::Pencil;
use tessal_core::{Field, Result};

use super::heevd::{check_outputs, solve};
use super::potrf::{lower_factor, potrf};
use crate::blas::{hermitian, trmm, trsm};
use crate::triangle_blocks::triangle_blocks;
use crate::{Grid, MatMut, Matrix, TriMut, TriRef};

/// Overwrites a triangle of `A` with that of a matrix which has the eigenvalues of the pencil.
///
/// `factor` is what [`potrf`] made of `B = L Lᴴ`. The result is `L⁻¹ A L⁻ᴴ` for [`Pencil::AxBx`], and else `Lᴴ A L`. The scratch is
/// a copy of `A`.
#[doc(alias("pssygst", "pdsygst", "pchegst", "pzhegst"))]
#[inline(never)]
pub fn hegst<T: Field>(pencil: Pencil, mut a: TriMut<T>, factor: TriRef<T>) -> Result<()> {
    let grid = a.view.grid;
    grid.call(&format!("hegst({pencil:?}; {a:?}; {factor:?})"), || {
        factor.view.check("factor", [a.check_non_unit("a")?; 2], &a.view)?;
        let (c, queue) = (
            standard_form(grid, pencil, a.rb(), lower_factor(factor)?)?.into_local(),
            grid.queue(),
        );
        for piece in triangle_blocks(a.view.axes(), a.uplo) {
            let from = c.view().block(piece.rows.clone(), piece.cols.clone())?;
            let to = a.view.local.rb_mut().block(piece.rows, piece.cols)?;
            match piece.is_triangle {
                true => blas::copy_triangle(
                    queue,
                    from.triangle(a.uplo).hermitian(),
                    to.triangle(a.uplo),
                ),
                false => blas::copy(queue, from, to),
            }?;
        }
        Ok(())
    })
}

/// Finds the eigenvalues of a pencil of Hermitian matrices, of which `B` is positive definite, and their vectors if they are wanted.
/// `b` is left with its Cholesky factor. All else is as in [`heevd`](super::heevd()).
#[doc(alias("pssygvx", "pdsygvx", "pchegvx", "pzhegvx"))]
#[inline(never)]
pub fn hegvd<T: Field>(
    pencil: Pencil,
    a: TriRef<T>,
    mut b: TriMut<T>,
    values: &mut [T::Real],
    mut vectors: Option<MatMut<T>>,
) -> Result<()> {
    let grid = a.view.grid;
    grid.call(&format!("hegvd({pencil:?}; {a:?}; {b:?}; {vectors:?})"), || {
        check_outputs(a, values, &vectors)?;
        b.check_non_unit("b")?;
        b.view.check("b", [values.len(); 2], &a.view)?;
        // B = L Lᴴ (pdpotrf)
        potrf(b.rb_mut())?;
        let l = lower_factor(b.rb())?;
        // C y = λ y (pdsygst, pdsyevd). Rounding leaves the two triangles of C slightly different,
        // so the lower one is mirrored.
        let c = hermitian(grid, standard_form(grid, pencil, a, l)?.view().lower())?;
        solve(c, values, vectors.as_mut().map(MatMut::rb_mut))?;
        // x = L y (pdtrmm), or x = L⁻ᴴ y (pdtrsm)
        vectors.into_iter().try_for_each(|z| match pencil {
            Pencil::BAx => trmm(Side::Left, T::ONE, l, z),
            _ => trsm(Side::Left, T::ONE, l.adjoint(), z),
        })
    })
}

/// Returns both triangles of `C = L⁻¹ A L⁻ᴴ` for [`Pencil::AxBx`], and else of `C = Lᴴ A L`.
fn standard_form<'a, T: Field>(
    grid: &'a Grid,
    pencil: Pencil,
    a: TriRef<T>,
    l: TriRef<T>,
) -> Result<Matrix<'a, T>> {
    let mut c = hermitian(grid, a)?;
    if pencil == Pencil::AxBx {
        trsm(Side::Left, T::ONE, l, c.view_mut())?;
        trsm(Side::Right, T::ONE, l.adjoint(), c.view_mut())?;
    } else {
        trmm(Side::Left, T::ONE, l.adjoint(), c.view_mut())?;
        trmm(Side::Right, T::ONE, l, c.view_mut())?;
    }
    Ok(c)
}
