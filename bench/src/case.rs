//! The cases that a benchmark's options expand into.

use std::fmt;
use std::path::PathBuf;

use tessal_conformance::{MixedWorkload, Routine};
use tessal_core::Precision;
use tessal_core::tuning::Shape;

use crate::options::{BatchSize, Size};
use crate::{Error, Options, Result};

const SPARSE: &str = "sparse-qr";

/// One routine, in one precision and at one size.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) routine: &'static Routine,
    pub(crate) precision: Precision,
    pub(crate) shape: Shape,
    /// The least order in a batch of mixed sizes.
    pub(crate) least_order: Option<usize>,
    /// `N` or `T` for each operand that the routine can take transposed.
    pub(crate) transpose: Option<String>,
    /// The file that sparse QR takes in place of a grid.
    pub(crate) matrix: Option<PathBuf>,
}

impl Case {
    /// Returns every combination of the options, or an error if one of them makes no sense.
    pub fn all(options: &Options) -> Result<Vec<Self>> {
        let (mut cases, routines) = (Vec::new(), &options.routines);
        let transposes = options.transposes.iter().any(|letters| letters.contains('T'));
        for (option, is_given, is_taken) in [
            ("--transpose", transposes, routines.iter().any(|routine| routine.transposable() > 0)),
            (
                "--spectrum",
                options.decay.is_some(),
                routines.iter().any(|routine| routine.has_spectrum()),
            ),
            (
                "--condition",
                options.condition.is_some(),
                routines.iter().any(|routine| options.spectrum(routine).is_some()),
            ),
        ] {
            if is_given && !is_taken {
                let needs = if option == "--condition" { " without --spectrum" } else { "" };
                return Err(Error::Input(format!("none of these routines takes {option}{needs}")));
            }
        }
        for &routine in &options.routines {
            let (name, dimensions) = (routine.name(), routine.dimensions());
            match name == SPARSE {
                true if options.batch != BatchSize::Exactly(1) || options.calls.get() > 1 => {
                    return Err(Error::Input(format!("{name} takes neither --batch nor --calls")));
                }
                false if !options.matrices.is_empty() => {
                    return Err(Error::Input(format!("--matrix is for {SPARSE}, not {name}")));
                }
                _ => {}
            }
            let mut transposes = Vec::new();
            for given in &options.transposes {
                let letters = given.chars().chain(given.chars().last());
                let letters = String::from_iter(letters.take(routine.transposable()));
                let transpose = Some(letters).filter(|letters| !letters.is_empty());
                if !transposes.contains(&transpose) {
                    transposes.push(transpose);
                }
            }
            for &precision in &options.precisions {
                if !routine.precisions().contains(&precision) {
                    return Err(Error::Input(format!("{name} has no precision {precision}")));
                }
                let of_file = |file: &PathBuf| Self {
                    routine,
                    precision,
                    shape: Shape::new(0, 0, 0, 1),
                    least_order: None,
                    transpose: None,
                    matrix: Some(file.clone()),
                };
                cases.extend(options.matrices.iter().map(of_file));
                for &Size { ref sizes, least } in
                    options.sizes.iter().filter(|_| options.matrices.is_empty())
                {
                    if sizes.len() > dimensions.len() {
                        let (given, taken) = (sizes.len(), dimensions.join(" x "));
                        return Err(Error::Input(format!(
                            "--size gives {given} numbers, but the size of {name} is: {taken}"
                        )));
                    }
                    let [m, n, k] = [0, 1, 2].map(|index| sizes[index.min(sizes.len() - 1)]);
                    if m != n && options.spectrum(routine).is_some() {
                        return Err(Error::Input(format!(
                            "--spectrum needs a square matrix, not {m}x{n}"
                        )));
                    }
                    let is_plain = options.spectrum(routine).is_none()
                        && transposes.iter().flatten().all(|letters| !letters.contains('T'));
                    if least.is_some() && !(MixedWorkload::takes(routine, precision) && is_plain) {
                        let with = if is_plain { "" } else { " with --spectrum or --transpose" };
                        return Err(Error::Input(format!(
                            "{name} in {precision} takes no range of sizes{with}"
                        )));
                    }
                    let shape = Shape::new(m, n, k, options.batch.count(m.max(n)));
                    let case = |transpose| Self {
                        routine,
                        precision,
                        shape,
                        least_order: least,
                        transpose,
                        matrix: None,
                    };
                    cases.extend(transposes.iter().cloned().map(case));
                }
            }
        }
        Ok(cases)
    }

    /// Whether the first and the second operand are transposed.
    pub(crate) fn transposed(&self) -> [bool; 2] {
        let letters = self.transpose.as_deref().unwrap_or_default().as_bytes();
        [0, 1].map(|operand| letters.get(operand) == Some(&b'T'))
    }

    /// The size as the user gave it, or the name of the sparse matrix's file.
    pub(crate) fn size(&self) -> String {
        match (&self.matrix, self.least_order) {
            (Some(file), _) => file.display().to_string(),
            (_, Some(least)) => format!("{least}..{}", self.shape.m),
            _ => self.routine.size_text(self.shape),
        }
    }

    /// Whether the routine is sparse QR, whose peer is not one of the device's
    /// [`Peers`](crate::Peers).
    pub fn is_sparse(&self) -> bool {
        self.routine.name() == SPARSE
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.routine.name(), self.precision, self.size())?;
        self.transpose.iter().try_for_each(|transpose| write!(f, " {transpose}"))
    }
}
