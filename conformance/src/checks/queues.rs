//! Checks the ordering between threads and queues that share a device.

use std::sync::Barrier;

use tessal_core::{Context, Matrix, Queue, blas};

use super::{Trial, answer};
use crate::case::{Blocks, Case};
use crate::data::mix;
use crate::routines::blas3::gemm::GEMM;
use crate::routines::lu::getrf::GETRF;
use crate::{Outcome, RandomlyScheduled};

/// The name that selects these checks, in the place of a routine's.
pub const NAME: &str = "queue";

/// A check that works on two queues, with matrices of some order.
pub type Round = fn(&Queue, &Queue, usize) -> Outcome;

pub const ROUNDS: [(&str, Round); 2] =
    [("shared buffer", shared_buffer), ("reused memory", reused_memory)];

/// Starts sixteen threads together on gemm, which has not been compiled if this check runs first.
/// They then factor with look-ahead. Half of them share two queues, and the others have one each.
pub fn cold_start(trial: &Trial) -> Outcome {
    const THREADS: usize = 16;
    let mut queues = vec![trial.queue.clone()];
    for thread in 1..THREADS {
        let is_shared = (2..THREADS / 2).contains(&thread);
        queues.push(if is_shared {
            queues[thread % 2].clone()
        } else {
            trial.queue.context().queue()?
        });
    }
    let start = &Barrier::new(THREADS);
    let blocks = Some(Blocks { look_ahead: true, ..Blocks::new(7, 7) });
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(queues.into_iter().enumerate().map(|(thread, queue)| {
            let trial = Trial { queue, seed: mix(trial.seed, thread as u64), ..trial.clone() };
            let case = Case::new([trial.effort.pick(5, 65, 65) + thread; 3]);
            scope.spawn(move || {
                start.wait();
                answer::check_all(&trial, &GEMM, &[case])?;
                answer::check_all(&trial, &GETRF, &[Case { blocks, ..case }])
            })
        }));
        threads.into_iter().try_for_each(|thread| thread.join().expect("a check survives panics"))
    })
}

/// Runs `round` several times on the device, and on randomly scheduled ones.
pub fn everywhere(trial: &Trial, round: Round) -> Outcome {
    for _ in 0..trial.effort.pick(1, 16, 32) {
        // A new queue has left no memory in the pool, and so must take another queue's.
        round(&trial.queue, &trial.queue.context().queue()?, trial.effort.pick(8, 192, 512))?;
    }
    (0..32).try_for_each(|index| {
        let context = Context::new(Box::new(RandomlyScheduled::new(mix(trial.seed, index))?))?;
        round(&context.queue()?, &context.queue()?, 4)
            .map_err(|why| format!("on the randomly scheduled device: {why}").into())
    })
}

/// One queue reads what another wrote, and the writer then overwrites it.
fn shared_buffer(writer: &Queue, reader: &Queue, n: usize) -> Outcome {
    let (ones, mut shared) = (filled(writer, n, 1.0)?, filled(writer, n, 0.0)?);
    let mut product = filled(reader, n, 0.0)?;
    blas::gemm(writer, 1.0, ones.view(), ones.view(), 0.0, shared.view_mut())?;
    blas::gemm(reader, 1.0, shared.view(), ones.view(), 0.0, product.view_mut())?;
    blas::fill(writer, -1.0, shared.view_mut())?;
    expect(&shared, -1.0, "a write after another queue's read")?;
    expect(&product, n as f32 * n as f32, "a read between two writes of another queue")
}

/// A buffer is dropped while a queue still reads it, and another queue takes one of its size.
fn reused_memory(first: &Queue, second: &Queue, n: usize) -> Outcome {
    let (ones, mut product) = (filled(first, n, 1.0)?, filled(first, n, 0.0)?);
    first.sync()?;
    for _ in 0..4 {
        blas::gemm(first, 1.0, ones.view(), ones.view(), 1.0, product.view_mut())?;
    }
    drop(ones);
    // The pool hands out older blocks first.
    let taken = (0..8).map(|_| filled(second, n, 7.0)).collect::<Outcome<Vec<_>>>()?;
    taken.iter().try_for_each(|a| expect(a, 7.0, "a buffer from the pool"))?;
    expect(&product, 4.0 * n as f32, "a product of a buffer that was then dropped")
}

fn filled(queue: &Queue, n: usize, value: f32) -> Outcome<Matrix<f32>> {
    let mut a = Matrix::zeros(queue, n, n)?;
    blas::fill(queue, value, a.view_mut())?;
    Ok(a)
}

fn expect(a: &Matrix<f32>, expected: f32, what: &str) -> Outcome {
    let wrong = a.to_column_major()?.into_iter().find(|&value| value != expected);
    wrong.map_or(Ok(()), |value| Err(format!("{what} gave {value}, not {expected}").into()))
}
