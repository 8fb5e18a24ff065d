//! Results on standard output, and warnings on standard error.
//!
//! Commands print through these functions, since `println!` panics on a closed pipe.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Write};

use serde::Serialize;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, format};
use tracing_subscriber::registry::LookupSpan;

use tessal::io::Dense;

use super::files::Destination;
use super::{Error, Result};

/// The most rows and columns of a result that is printed.
const SHOWN_ROWS: usize = 20;
const SHOWN_COLS: usize = 4;

/// Prints a line of the result. A reader that has left changes neither the work nor the status.
pub fn print(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Input(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a result as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string(value).expect("reports are plain data with string keys"))
}

/// Says where a matrix was written, or else prints it if it is small.
pub fn print_result(name: &str, x: &Dense, written: Option<&Destination>) -> Result<()> {
    match written {
        Some(file) => print(format_args!("{name:<15} {}", file.path.display())),
        None if x.rows > SHOWN_ROWS || x.cols > SHOWN_COLS => {
            print(format_args!("{name:<15} {} × {}; -o FILE saves it", x.rows, x.cols))
        }
        None => print(name).and_then(|()| print_matrix(x)),
    }
}

fn print_matrix(x: &Dense) -> Result<()> {
    let single = x.precision().real() == tessal::Precision::F32;
    let part =
        |value: f64| if single { format!("{:?}", value as f32) } else { format!("{value:?}") };
    let cell = |i, j| match x.get(i, j) {
        value if x.precision().is_complex() => {
            let sign = if value.im < 0.0 { '-' } else { '+' };
            format!("{} {sign} {}i", part(value.re), part(value.im.abs()))
        }
        value => part(value.re),
    };
    let cells: Vec<_> = (0..x.rows * x.cols).map(|at| cell(at / x.cols, at % x.cols)).collect();
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    cells.chunks(x.cols).try_for_each(|row| {
        let line: String = row.iter().map(|cell| format!("  {cell:<width$}")).collect();
        print(line.trim_end())
    })
}

/// Prints a line on standard error.
pub fn note(line: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{line}");
}

/// Prints `tracing::warn!`, from the library and the commands, as `warning: …` on standard error.
pub fn show_library_warnings() {
    struct Plain;
    impl<S, N> FormatEvent<S, N> for Plain
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
        N: for<'a> FormatFields<'a> + 'static,
    {
        fn format_event(
            &self,
            context: &FmtContext<S, N>,
            mut writer: format::Writer,
            event: &Event,
        ) -> fmt::Result {
            write!(writer, "warning: ")?;
            context.format_fields(writer.by_ref(), event)?;
            writeln!(writer)
        }
    }

    tracing_subscriber::fmt()
        .with_max_level(Level::WARN)
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .event_format(Plain)
        .init();
}

/// Prints a result as one line, of JSON or else of text.
pub fn print_as(is_json: bool, result: &(impl Serialize + Display)) -> Result<()> {
    if is_json { print_json(result) } else { print(result) }
}
