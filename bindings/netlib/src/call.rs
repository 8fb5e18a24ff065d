//! The running of one call, on whichever device takes it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tessal::tuning::Shape;
use tessal::{Context, Error, Field, Queue, Result};

use crate::devices::{Cost, Devices, Trace};
use crate::handover::Rival;
use crate::host::Host;
use crate::staged::Staged;
use crate::{say, tally};

/// A call in progress.
pub struct Call<'a> {
    /// The routine, with its type letter.
    pub name: &'static str,
    /// Whether its matrices are stored by rows.
    pub by_rows: bool,
    pub devices: &'a Devices,
    /// The library that gets the call, unless [`run`](Self::run) keeps it.
    pub rival: Option<&'a Rival>,
    pub has_run: &'a Cell<bool>,
}

type Body<'a, T> = dyn FnMut(&Queue, &mut [Staged<T>]) -> Result<()> + 'a;

impl Call<'_> {
    /// Runs `body`, which takes `multiply_adds`, on the operands. The last one gives the shape by
    /// which tables are searched.
    ///
    /// If no device can, it says so, fills the outputs with NaN and returns nothing. It also returns nothing if the
    /// call is left to a rival, so the routine must then change no input.
    pub fn run<T: Field, R, const N: usize>(
        &self,
        multiply_adds: f64,
        operands: [Host<T>; N],
        body: impl Fn(&Queue, &mut [Staged<T>; N]) -> Result<R>,
    ) -> Option<R> {
        let mut result = None;
        let outcome = self.dispatch(multiply_adds, &operands, &mut |queue, staged| {
            result = Some(body(queue, staged.try_into().expect("one for each operand"))?);
            Ok(())
        });
        self.conclude(outcome.transpose()?, &operands).and(result)
    }

    fn conclude<T: Field>(&self, outcome: Result<&Context>, operands: &[Host<T>]) -> Option<()> {
        self.has_run.set(true);
        match &outcome {
            Ok(context) if self.devices.trace != Trace::Off => {
                say(format_args!("{} ran on {}{}", self.name, context.info().name, tally::take()))
            }
            Ok(_) => {}
            Err(error) => {
                say(format_args!(
                    "{} failed, and left NaN in any matrix that it overwrites: {error}",
                    self.name
                ));
                operands.iter().for_each(Host::spoil);
            }
        }
        outcome.ok().map(drop)
    }

    /// Returns the device that did the work, unless the rival is to. Each call has a queue of its own, so
    /// that threads do not wait for each other.
    fn dispatch<T: Field>(
        &self,
        multiply_adds: f64,
        operands: &[Host<T>],
        body: &mut Body<T>,
    ) -> Result<Option<&Context>> {
        let mut run_on = |context: &Context, stage: &dyn Fn(&Queue, &Host<T>) -> Result<_>| {
            if self.devices.trace == Trace::Ops {
                // An attempt that failed may have left some.
                tally::take();
            }
            let queue = context.queue()?;
            let staged = operands.iter().map(|host| stage(&queue, host));
            let mut staged = staged.collect::<Result<Vec<_>>>()?;
            body(&queue, &mut staged)?;
            queue.sync().map(|()| (queue, staged))
        };
        unwound(|| {
            let cost = cost(multiply_adds, operands);
            if let Some(other) = self.devices.offload(&cost) {
                match unwound(|| run_on(other, &Staged::upload)) {
                    Ok((queue, staged)) => {
                        for (staged, host) in staged.iter().zip(operands) {
                            staged.download(&queue, host)?;
                        }
                        return Ok(Some(other));
                    }
                    // The caller's memory is as it was, so the CPU can start again.
                    Err(error) => self.devices.note(&error),
                }
            }
            if self.rival.is_some_and(|rival| !rival.loses_to_cpu(&cost)) {
                return Ok(None);
            }
            let cpu = self.devices.cpu();
            // SAFETY: the queue is one of the CPU backend.
            run_on(cpu, &|queue, host| unsafe { Staged::in_place(queue, host) }).map(|_| Some(cpu))
        })
    }
}

fn cost<T: Field>(multiply_adds: f64, operands: &[Host<T>]) -> Cost {
    let (m, n) = operands.last().map_or((0, 0), |last| {
        let layout = if last.transposed { last.stored.transpose() } else { last.stored };
        (layout.rows(), layout.cols())
    });
    Cost {
        precision: T::PRECISION,
        shape: Shape::new(m, n, (multiply_adds / (m * n) as f64) as usize, 1),
        flops: multiply_adds * if T::PRECISION.is_complex() { 8.0 } else { 2.0 },
        bytes: operands.iter().map(Host::traffic).sum(),
    }
}

/// Turns a panic, whose message has been printed, into an error.
pub fn unwound<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::device("it panicked")))
}
