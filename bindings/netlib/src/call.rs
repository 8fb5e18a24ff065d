//! Running one call on whichever device takes it, with the CPU as the fallback.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tessal::tuning::Shape;
use tessal::{Context, Error, Field, Queue, Result};

use crate::devices::{Cost, Devices, Trace};
use crate::handover::Alternative;
use crate::host::HostOperand;
use crate::staged::Staged;
use crate::{op_counts, print_line};

/// A call in progress.
pub struct Call<'a> {
    /// The routine's name, with its type letter.
    pub name: &'static str,
    /// Whether the call's matrices are stored by rows.
    pub by_rows: bool,
    pub devices: &'a Devices,
    /// The library that gets the call, unless [`run`](Self::run) keeps it.
    pub alternative: Option<&'a Alternative>,
    /// Set once the call has succeeded or failed here, after which it must not be handed on.
    pub has_run: &'a Cell<bool>,
}

/// A routine's work on its staged operands.
type Body<'a, T> = dyn FnMut(&Queue, &mut [Staged<T>]) -> Result<()> + 'a;

impl Call<'_> {
    /// Runs `body`, which takes `multiply_adds`, on the operands. The last operand gives the shape
    /// by which tuning tables are searched.
    ///
    /// If no device can run it, this prints a message, fills the outputs with NaN and returns
    /// `None`. It also returns `None` if the call is left to the alternative, so the routine must
    /// then change no input.
    pub fn run<T: Field, R, const N: usize>(
        &self,
        multiply_adds: f64,
        operands: [HostOperand<T>; N],
        body: impl Fn(&Queue, &mut [Staged<T>; N]) -> Result<R>,
    ) -> Option<R> {
        let mut result = None;
        let outcome = self.dispatch(multiply_adds, &operands, &mut |queue, staged| {
            result = Some(body(queue, staged.try_into().expect("one for each operand"))?);
            Ok(())
        });
        self.conclude(outcome.transpose()?, &operands).and(result)
    }

    /// Marks the call as run, and prints its trace or its failure. A failure also fills the outputs
    /// with NaN.
    fn conclude<T: Field>(
        &self,
        outcome: Result<&Context>,
        operands: &[HostOperand<T>],
    ) -> Option<()> {
        self.has_run.set(true);
        match &outcome {
            Ok(context) if self.devices.trace != Trace::Off => print_line(format_args!(
                "{} ran on {}{}",
                self.name,
                context.info().name,
                op_counts::take()
            )),
            Ok(_) => {}
            Err(error) => {
                print_line(format_args!(
                    "{} failed, and left NaN in any matrix that it overwrites: {error}",
                    self.name
                ));
                operands.iter().for_each(HostOperand::fill_with_nan);
            }
        }
        outcome.ok().map(drop)
    }

    /// Chooses a device and runs `body` there. It returns that device, or `None` if the alternative
    /// is to run the call. Each call opens a queue, so that threads do not wait for each other.
    fn dispatch<T: Field>(
        &self,
        multiply_adds: f64,
        operands: &[HostOperand<T>],
        body: &mut Body<T>,
    ) -> Result<Option<&Context>> {
        let mut run_on =
            |context: &Context, stage: &dyn Fn(&Queue, &HostOperand<T>) -> Result<_>| {
                if self.devices.trace == Trace::Ops {
                    // An attempt that failed may have left counts behind.
                    op_counts::take();
                }
                let queue = context.queue()?;
                let staged = operands.iter().map(|host| stage(&queue, host));
                let mut staged = staged.collect::<Result<Vec<_>>>()?;
                body(&queue, &mut staged)?;
                queue.sync().map(|()| (queue, staged))
            };
        catch_panic(|| {
            let cost = cost_of(multiply_adds, operands);
            if let Some(other) = self.devices.offload(&cost) {
                match catch_panic(|| run_on(other, &Staged::upload)) {
                    Ok((queue, staged)) => {
                        for (staged, host) in staged.iter().zip(operands) {
                            staged.download(&queue, host)?;
                        }
                        return Ok(Some(other));
                    }
                    // The caller's memory is as it was, so the CPU can start again.
                    Err(error) => self.devices.warn_of_failure(&error),
                }
            }
            if self.alternative.is_some_and(|alternative| !alternative.loses_to_cpu(&cost)) {
                return Ok(None);
            }
            let cpu = self.devices.cpu();
            // SAFETY: the queue is one of the CPU backend.
            run_on(cpu, &|queue, host| unsafe { Staged::in_place(queue, host) }).map(|_| Some(cpu))
        })
    }
}

/// Returns the work and the traffic of a call. A complex multiply-add is 8 operations.
fn cost_of<T: Field>(multiply_adds: f64, operands: &[HostOperand<T>]) -> Cost {
    let (m, n) = operands.last().map_or((0, 0), |last| {
        let layout = if last.transposed { last.stored.transpose() } else { last.stored };
        (layout.rows(), layout.cols())
    });
    Cost {
        precision: T::PRECISION,
        shape: Shape::new(m, n, (multiply_adds / (m * n) as f64) as usize, 1),
        flops: multiply_adds * if T::PRECISION.is_complex() { 8.0 } else { 2.0 },
        bytes: operands.iter().map(HostOperand::traffic).sum(),
    }
}

/// Turns a panic, whose message has been printed, into an error.
pub fn catch_panic<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::device("it panicked")))
}
