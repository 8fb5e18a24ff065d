//! The peers of the CPU: OpenBLAS, through its Fortran interface with 32-bit integers.

use std::cell::Cell;
use std::rc::Rc;

use tessal_conformance::Workload;
use tessal_core::{Precision, with_field};

use super::call::Call;
use super::library::{Blas, Library, Packed, peer_answer};
use super::signature::{Flag, Parameter, Value, parameters, typed_name, values};
use super::{Peer, Vendor};
use crate::Result;
use crate::case::Case;

pub struct OpenBlas(Library);

/// What a call writes outside the workload, or reads there.
struct Extras {
    info: Cell<i32>,
    /// Pivots, or the position that a search found.
    indices: Vec<Cell<i32>>,
    /// Three workspaces: of elements of any precision, of reals, and of integers.
    work: [Vec<Cell<u128>>; 3],
}

/// The columns of the workspace, which are more than LAPACK asks for its blocked factorizations.
const WORK_COLUMNS: i32 = 128;

impl OpenBlas {
    /// Loads the library, and gives it as many threads as the CPU backend has.
    pub fn open() -> Result<Self> {
        let library = Library::open("OpenBLAS", ["libopenblas.so.0"], "install libopenblas0")?;
        let address = library.address("openblas_set_num_threads")?;
        // SAFETY: this is its prototype.
        unsafe {
            let set_threads = std::mem::transmute::<usize, unsafe extern "C" fn(i32)>(address);
            set_threads(rayon::current_num_threads() as i32);
        }
        Ok(Self(library))
    }

    /// Prepares the peer of a recipe, or returns `None` if this version of the library lacks the
    /// routine.
    fn peer(&self, blas: &Blas, recipe: Recipe, input_pivots: &[usize]) -> Option<Peer> {
        let Recipe { routine, parameters, upper } = recipe;
        let name = typed_name(blas, routine).to_lowercase();
        let mut call = Call::new(self.0.address(&format!("{name}_")).ok()?);
        let searches = parameters.contains(&Parameter::Position);
        let has_work = parameters.contains(&Parameter::Work);
        let written = match routine {
            "getrf" => blas.sizes[0].min(blas.sizes[1]) as usize,
            _ if parameters.contains(&Parameter::Pivots) && input_pivots.is_empty() => {
                blas.sizes[0] as usize
            }
            _ => searches.into(),
        };
        let indices = input_pivots.iter().map(|&row| row as i32 + 1).chain(vec![0; written]);
        let longer = blas.sizes[0].max(blas.sizes[1]);
        // Divide and conquer takes a few squares more.
        let is_divide_and_conquer =
            parameters.iter().any(|parameter| matches!(parameter, Parameter::IntegerWork(_)));
        let columns = WORK_COLUMNS
            + if is_divide_and_conquer { 5 * blas.sizes[0].min(blas.sizes[1]) } else { 0 };
        let work_len = if has_work { longer.checked_mul(columns)? } else { 0 };
        let lengths = [
            work_len,
            work_len * i32::from(is_divide_and_conquer),
            8 * longer * i32::from(is_divide_and_conquer),
        ];
        let extras = Rc::new(Extras {
            info: Cell::new(0),
            indices: indices.map(Cell::new).collect(),
            work: lengths.map(|len| vec![Cell::new(0); len as usize]),
        });
        let (mut flags, mut sum) = (0, None);
        for value in values(blas, parameters, upper) {
            match value {
                Value::Flag(flag) => {
                    call.push_reference(letter(flag));
                    flags += 1;
                }
                Value::Size(size) => call.push_reference(size),
                Value::Scalar(scalar) => call.push_reference(scalar),
                Value::Array(array, step) => {
                    call.push(array.handle);
                    step.into_iter().for_each(|step| call.push_reference(step));
                }
                Value::Pivots => call.push(extras.indices.as_ptr() as usize),
                Value::Letter(letter) => {
                    call.push_reference(letter);
                    flags += 1;
                }
                Value::Unused => [0, 1].into_iter().for_each(|word: i32| call.push_reference(word)),
                Value::Work(which, has_length) => {
                    call.push(extras.work[which].as_ptr() as usize);
                    has_length.then(|| call.push_reference(lengths[which]));
                }
                Value::Info => call.push(extras.info.as_ptr() as usize),
                // A sum or a position is the function's return value.
                Value::Sum(out) => sum = Some(out),
                Value::Position => {}
            }
        }
        // Fortran takes the length of each character argument after all the others.
        (0..flags).for_each(|_| call.push(1));
        let read = extras.clone();
        Some(Peer {
            is_approximate: false,
            restore: Box::new(|| Ok(())),
            name: format!("OpenBLAS {name}{}", if upper { " (upper)" } else { "" }),
            call: Box::new(move || {
                // SAFETY: the arguments follow reference BLAS and LAPACK, and describe the
                // workload's buffers, which are in host memory. The stream is idle.
                unsafe {
                    match sum {
                        Some(out) => store(&call, out),
                        None if searches => extras.indices[0].set(call.make()),
                        None => call.make(),
                    }
                }
                Ok(())
            }),
            answer: Box::new(move || {
                let indices = read.indices.iter().map(|index| index.get().into());
                let mut answer =
                    peer_answer(read.info.get(), (written > 0).then(|| indices.collect()), upper)?;
                // Eigenvectors take the place of the matrix.
                answer.last_output =
                    parameters.contains(&Parameter::Letter(b'V')).then_some((0, false));
                Ok(answer)
            }),
        })
    }
}

fn letter(flag: Flag) -> u8 {
    match flag {
        Flag::Left | Flag::Lower => b'L',
        Flag::Upper => b'U',
        Flag::NonUnit | Flag::Plain => b'N',
        Flag::Transposed => b'T',
    }
}

/// Makes a call, and stores its return value in `out`.
///
/// # Safety
/// The call may be made, and returns an element of `out`, which is in host memory and not in use.
unsafe fn store(call: &Call, out: Packed) {
    with_field!(out.precision, T => {
        // SAFETY: the caller's promise. Fortran returns a complex number as C does a pair.
        unsafe { (out.handle as *mut T).write(call.make()) }
    }, _ => unreachable!("a sum is of a field"));
}

/// One way to get a case's result.
struct Recipe {
    routine: &'static str,
    parameters: &'static [Parameter],
    upper: bool,
}

fn recipes(routine: &'static str) -> Vec<Recipe> {
    use Parameter::*;
    const HALVED: &[Parameter] = &[Uplo, NoTrans, M, N, HalfFactor, Matrix, Matrix, Factor, Matrix];
    const GEMMT: &[Parameter] =
        &[Uplo, NoTrans, Trans, M, N, Factor, Matrix, Matrix, Factor, Matrix];
    let recipe = |routine, parameters| Recipe { routine, parameters, upper: false };
    match (routine, parameters(routine)) {
        // The product is symmetric, so it is half of its sum with its transpose.
        ("syrkx", _) => vec![recipe("syr2k", HALVED), recipe("gemmt", GEMMT)],
        ("herkx", _) => vec![recipe("her2k", HALVED)],
        ("potrf", Some(prototype)) => {
            vec![recipe(routine, prototype), Recipe { upper: true, ..recipe(routine, prototype) }]
        }
        // OpenBLAS's geadd and geam are other routines.
        ("geam", _) | (_, None) => Vec::new(),
        (_, Some(prototype)) => vec![recipe(routine, prototype)],
    }
}

impl Vendor for OpenBlas {
    fn peers(&self, case: &Case, workload: &Workload) -> Result<Vec<Peer>> {
        let is_plain = |blas: &Blas| blas.batch == 1 && Precision::FIELDS.contains(&blas.precision);
        let Some(blas) = Blas::new(case, workload)?.filter(is_plain) else { return Ok(Vec::new()) };
        let recipes = recipes(blas.routine).into_iter();
        Ok(recipes
            .filter_map(|recipe| self.peer(&blas, recipe, workload.input_indices()))
            .collect())
    }
}
