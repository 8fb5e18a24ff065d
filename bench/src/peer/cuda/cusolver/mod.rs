//! The calls to cuSOLVER.

mod batched;
mod recipes;

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use tessal_conformance::{PeerAnswer, Routine};
use tessal_core::{Buffer, Queue};

use recipes::{Parameter, Recipe};

use super::{Handle, address, data_type};
use crate::Result;
use crate::peer::Peer;
use crate::peer::call::Call;
use crate::peer::library::{Blas, Packed, invoke, peer_answer};

/// A loop over more members than this would take seconds to lose to a batched call.
const LONGEST_LOOP: i32 = 256;

#[derive(Clone, Copy)]
pub struct Solver {
    cusolver: Handle,
    cublas: Handle,
    /// The default `cusolverDnParams_t`.
    params: usize,
}

/// What the calls need besides the operands. The parts on the device are held as 32-bit words.
struct Workspace {
    device: Buffer<f32>,
    host: Vec<Cell<u128>>,
    /// The pivots of each member in turn.
    pivots: Buffer<f32>,
    /// For each array, a table of its members' addresses.
    pointers: Vec<Buffer<f32>>,
    host_info: Cell<i32>,
    iterations: Cell<i32>,
    perturbation: Cell<f64>,
    /// Two matrices that only some calls take.
    spare: [Buffer<f32>; 2],
    info: Buffer<f32>,
}

/// The lengths of a step's workspace: in elements on the device, in bytes on the device, and in
/// bytes on the host.
type Lengths = [Cell<usize>; 3];

impl Solver {
    pub fn new(cusolver: Handle, cublas: Handle) -> Result<Self> {
        let mut params = 0;
        // SAFETY: this is the prototype in cusolverDn.h.
        unsafe { invoke!(cusolver.library, "cusolverDnCreateParams", &mut params => &mut usize) }?;
        Ok(Self { cusolver, cublas, params })
    }

    /// Returns a peer for each recipe that can be prepared, or `None` unless the routine is one of
    /// cuSOLVER's.
    pub fn peers(
        self,
        queue: &Queue,
        blas: &Blas,
        input_pivots: &[usize],
    ) -> Result<Option<Vec<Peer>>> {
        let Some(mut recipes) = self.recipes(blas)? else { return Ok(None) };
        // The 32-bit interface counts its workspace, which may match the matrix, in an `int`.
        let has_64_bit = recipes.iter().any(|recipe| recipe.is_64_bit);
        let fits = !has_64_bit || blas.arrays[0].stride < i64::from(i32::MAX) / 2;
        recipes.retain(|recipe| recipe.is_64_bit || fits);
        if blas.batch > 1 {
            recipes.extend(self.batched_recipes(blas)?);
        }
        let is_batched = |recipe: &Recipe| recipe.steps[0].is_batched();
        if blas.batch > LONGEST_LOOP && recipes.iter().any(is_batched) {
            recipes.retain(is_batched);
        }
        // A call may refuse a size, or want more workspace than there is.
        let prepare = |recipe: Recipe| {
            let name = recipe.steps[0].name.clone();
            let peer = self.prepare(queue, blas, recipe, input_pivots);
            peer.inspect_err(|error| tracing::warn!("passing over {name}: {error}")).ok()
        };
        Ok(Some(recipes.into_iter().filter_map(prepare).collect()))
    }

    /// Queries and allocates a recipe's workspace, and binds its calls.
    fn prepare(
        self,
        queue: &Queue,
        blas: &Blas,
        recipe: Recipe,
        input_pivots: &[usize],
    ) -> Result<Peer> {
        let routine = blas.routine;
        let mut workspace = Workspace::new(queue, blas, &recipe, input_pivots)?;
        let lengths = vec![Lengths::default(); recipe.steps.len()];
        let count = blas.batch as usize;
        for (step, lengths) in
            recipe.steps.iter().zip(&lengths).filter(|(step, _)| !step.query.is_empty())
        {
            let name = format!("{}_bufferSize", step.name);
            let members = (blas, 0..step.most_members().min(count));
            self.make(&name, &self.bind(&name, &step.query, members, &workspace, lengths)?)?;
        }
        let [elements, bytes, host_bytes] = [0, 1, 2]
            .map(|which| lengths.iter().map(|of_step| of_step[which].get()).max().unwrap_or(0));
        workspace.device =
            Buffer::zeros(queue, (elements * blas.precision.bytes() + bytes).div_ceil(4))?;
        workspace.host = vec![Cell::new(0); host_bytes / 16 + 1];
        let (workspace, mut calls) = (Rc::new(workspace), Vec::new());
        for (step, lengths) in recipe.steps.iter().zip(&lengths) {
            for first in (0..count).step_by(step.most_members()) {
                let members = (blas, first..first + step.most_members().min(count - first));
                calls.push((
                    step.name.clone(),
                    self.bind(&step.name, &step.call, members, &workspace, lengths)?,
                ));
            }
        }
        let names =
            Vec::from_iter(recipe.steps.iter().map(|step| step.name.as_str())).join(" and ");
        let looped = if calls.len() > recipe.steps.len() { " in a loop" } else { "" };
        let queue = queue.clone();
        let Recipe { note, is_64_bit, last_output, .. } = recipe;
        Ok(Peer {
            name: format!("{} {names}{note}{looped}", self.handle_for(&names).library.title),
            is_approximate: names.contains("gesvda"),
            restore: Box::new(|| Ok(())),
            call: Box::new(move || calls.iter().try_for_each(|(name, call)| self.make(name, call))),
            // This closure keeps the workspace for as long as the peer lives.
            answer: Box::new(move || {
                let mut answer =
                    workspace.answer(&queue, routine, is_64_bit, note == " (upper)")?;
                answer.last_output = last_output;
                Ok(answer)
            }),
        })
    }

    fn handle_for(self, name: &str) -> Handle {
        if name.starts_with("cublas") { self.cublas } else { self.cusolver }
    }

    /// Prepares the call of a function on a range of members.
    fn bind(
        self,
        name: &str,
        parameters: &[Parameter],
        (blas, members): (&Blas, Range<usize>),
        workspace: &Workspace,
        lengths: &Lengths,
    ) -> Result<Call> {
        let mut call = Call::new(self.handle_for(name).library.address(name)?);
        let member = members.start;
        let sized = |address: usize, which: usize| match name.ends_with("_bufferSize") {
            true => vec![lengths[which].as_ptr() as usize],
            false => vec![address, lengths[which].get()],
        };
        let of_member = |words: &Buffer<f32>| {
            address(words).map(|all| vec![all + 4 * member * (words.len() / blas.batch as usize)])
        };
        call.push(self.handle_for(name).raw);
        for parameter in parameters {
            let words = match *parameter {
                Parameter::Word(word) => vec![word],
                Parameter::M => vec![blas.sizes[0] as usize],
                Parameter::N => vec![blas.sizes[1] as usize],
                Parameter::Members => vec![members.len()],
                Parameter::Type => vec![data_type(blas.precision) as usize],
                Parameter::RealType => vec![data_type(blas.precision.real()) as usize],
                Parameter::Spare(index) => {
                    vec![address(&workspace.spare[index])?, blas.sizes[index] as usize]
                }
                Parameter::Perturbation => vec![workspace.perturbation.as_ptr() as usize],
                Parameter::Array(index) => vec![start(blas.arrays[index], member)],
                Parameter::Matrix(index) => {
                    vec![start(blas.arrays[index], member), blas.arrays[index].ld as usize]
                }
                Parameter::Pointers(index) => vec![address(&workspace.pointers[index])?],
                Parameter::Leading(index) => vec![blas.arrays[index].ld as usize],
                Parameter::Stride(index) => vec![blas.arrays[index].stride as usize],
                Parameter::Pivots => of_member(&workspace.pivots)?,
                Parameter::Work => vec![address(&workspace.device)?],
                Parameter::Elements => sized(address(&workspace.device)?, 0),
                Parameter::Bytes => sized(address(&workspace.device)?, 1),
                Parameter::HostBytes => sized(workspace.host.as_ptr() as usize, 2),
                Parameter::HostInfo => vec![workspace.host_info.as_ptr() as usize],
                Parameter::Iterations => vec![workspace.iterations.as_ptr() as usize],
                Parameter::Info => of_member(&workspace.info)?,
            };
            words.into_iter().for_each(|word| call.push(word));
        }
        Ok(call)
    }

    fn make(self, name: &str, call: &Call) -> Result<()> {
        // SAFETY: the recipes have the prototypes of cusolverDn.h and cublas_api.h. The workspace has the size that the
        // library asked for, the buffers have the sizes given, and the call is in Tessal's stream.
        // A length that is an `int` fills the low half of its word, which was zero.
        self.handle_for(name).library.check(name, unsafe { call.make() })
    }
}

/// The address of one member of an array.
fn start(array: Packed, member: usize) -> usize {
    array.handle + member * array.stride as usize * array.precision.bytes()
}

impl Workspace {
    /// Allocates all but the parts whose sizes a query has to give.
    fn new(queue: &Queue, blas: &Blas, recipe: &Recipe, input_pivots: &[usize]) -> Result<Self> {
        let [m, n, _] = blas.sizes.map(|size| size as usize);
        let count = blas.batch as usize;
        let steps = count * if blas.routine == "getrf" { m.min(n) } else { m };
        let pivots: Vec<i32> = match input_pivots {
            [] => vec![0; if recipe.is_64_bit { 2 * steps } else { steps }],
            rows => rows.iter().map(|&row| row as i32 + 1).collect(),
        };
        let has_spare = recipe.steps[0].call.contains(&Parameter::Spare(0));
        let spare =
            || Buffer::zeros(queue, usize::from(has_spare) * m * n * blas.precision.bytes() / 4);
        let pointers = blas.arrays.iter().map(|&array| {
            let starts = Vec::from_iter((0..count).map(|member| start(array, member) as u64));
            Buffer::from_slice(queue, bytemuck::cast_slice(&starts))
        });
        Ok(Self {
            device: Buffer::zeros(queue, 0)?,
            host: Vec::new(),
            pivots: Buffer::from_slice(queue, bytemuck::cast_slice(&pivots))?,
            pointers: pointers.collect::<Result<_, _>>()?,
            host_info: Cell::new(0),
            iterations: Cell::new(0),
            perturbation: Cell::new(0.0),
            spare: [spare()?, spare()?],
            info: Buffer::zeros(queue, count)?,
        })
    }

    /// Reads back the pivots and `info` of the last call.
    fn answer(
        &self,
        queue: &Queue,
        routine: &str,
        is_64_bit: bool,
        upper: bool,
    ) -> Result<PeerAnswer> {
        let words = self.pivots.to_vec(queue)?;
        let pivots = match routine {
            "getrf" | "gesv" if is_64_bit => Some(bytemuck::pod_collect_to_vec(&words)),
            "getrf" | "gesv" | "sytrf" => {
                Some(words.iter().map(|word| (word.to_bits() as i32).into()).collect())
            }
            _ => None,
        };
        let mut infos = self.info.to_vec(queue)?.into_iter().map(|word| word.to_bits() as i32);
        let mut answer = peer_answer(
            infos.find(|&info| info != 0).unwrap_or(self.host_info.get()),
            pivots,
            upper,
        )?;
        answer.routine = Routine::named("geqrf").filter(|_| routine == "geqp3");
        if self.iterations.get() < 0 {
            tracing::warn!("cuSOLVER's refinement fell back to full precision");
        }
        Ok(answer)
    }
}
