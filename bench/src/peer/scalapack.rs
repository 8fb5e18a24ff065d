//! The peer of a grid: ScaLAPACK, on the local parts of Tessal's distributed matrices.

use std::ffi::c_char;

use tessal_core::Field;
use tessal_distributed::{Grid, MatMut};

use super::library::Library;
use crate::distributed::Contender;
use crate::grid::gather;
use crate::{Error, Result};

const BLOCKS: [usize; 5] = [32, 64, 128, 192, 256];

type Int = *const i32;
type Cholesky = unsafe extern "C" fn(*const c_char, Int, usize, Int, Int, Int, *mut i32, usize);
type Lu = unsafe extern "C" fn(Int, Int, usize, Int, Int, Int, *mut i32, *mut i32);

/// Returns the routine with each of several block sizes.
pub fn contenders<'a, T: Field>(grid: &'a Grid, routine: &'a str) -> Result<Vec<Contender<'a, T>>> {
    if routine == "geqrf" {
        return Err(Error::Input(
            "--peer has ScaLAPACK's potrf and getrf, but not its geqrf".into(),
        ));
    }
    let names = ["libscalapack-openmpi.so.2.2", "libscalapack-openmpi.so", "libscalapack.so"];
    let library = Library::open(
        "ScaLAPACK",
        names,
        "install one for this MPI, such as Debian's libscalapack-openmpi-dev",
    )?;
    let letter = ["s", "d", "c", "z"][tessal_core::Precision::FIELDS
        .iter()
        .position(|&field| field == T::PRECISION)
        .expect("it is a field")];
    let name = format!("p{letter}{routine}");
    let [address, get, start] =
        [&format!("{name}_"), "Cblacs_get", "Cblacs_gridinit"].map(|name| library.address(name));
    let address = address?;
    let mut context = 0;
    let [rows, cols] = grid.shape().map(|size| size as i32);
    // All ranks must have the library before any waits within it.
    grid.all_gather(&[])?;
    // SAFETY: these are BLACS's prototypes.
    unsafe {
        std::mem::transmute::<usize, unsafe extern "C" fn(i32, i32, *mut i32)>(get?)(
            -1,
            0,
            &mut context,
        );
        std::mem::transmute::<usize, unsafe extern "C" fn(*mut i32, *const c_char, i32, i32)>(
            start?,
        )(&mut context, c"Row".as_ptr(), rows, cols);
    }
    let factor = move |a: MatMut<T>, pivots: &mut [usize], _: &mut [T]| {
        let n = a.rows() as i32;
        let block = a.block_size() as i32;
        let [local_rows, _] = grid.own_indices(a.rows(), 0, a.block_size())?;
        let local = a.into_local().operand();
        let descriptor =
            [1, context, n, n, block, block, 0, 0, local.layout.col_stride().max(1) as i32];
        let a = local.memory.handle();
        let mut local_pivots = vec![1; local_rows.len() + block as usize];
        let mut info = 0;
        // SAFETY: these are ScaLAPACK's prototypes, and the local part is by columns from the start of its host memory.
        unsafe {
            match routine {
                "potrf" => std::mem::transmute::<usize, Cholesky>(address)(
                    c"L".as_ptr(),
                    &n,
                    a,
                    &1,
                    &1,
                    descriptor.as_ptr(),
                    &mut info,
                    1,
                ),
                _ => std::mem::transmute::<usize, Lu>(address)(
                    &n,
                    &n,
                    a,
                    &1,
                    &1,
                    descriptor.as_ptr(),
                    local_pivots.as_mut_ptr(),
                    &mut info,
                ),
            }
        }
        library.check(routine, info)?;
        let steps = Vec::from_iter(
            local_rows.into_iter().zip(local_pivots).map(|(step, row)| [step, row as usize - 1]),
        );
        gather(grid, &steps)?.into_iter().for_each(|[step, row]| pivots[step] = row);
        Ok(())
    };
    Ok(BLOCKS
        .map(|block| Contender {
            name: format!("ScaLAPACK {name} in blocks of {block}"),
            block,
            factor: Box::new(factor),
        })
        .into())
}
