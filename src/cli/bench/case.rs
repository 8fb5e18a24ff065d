//! The cases that the arguments ask for.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use tessal::Precision;
use tessal::tuning::Shape;
use tessal_conformance::{MixedWorkload, Routine};

use super::Arguments;
use crate::cli::{Error, Result};

const SPARSE: &str = "sparse-qr";

/// One to three sizes, none of them zero, or a range of orders.
#[derive(Clone)]
pub struct Size {
    sizes: Vec<usize>,
    least: Option<usize>,
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let positive = |size: &str| size.parse().ok().filter(|&size| size > 0);
        let size = match text.split_once("..") {
            Some((least, most)) => (positive(least).zip(positive(most)))
                .filter(|(least, most)| least <= most)
                .map(|(least, most)| Self { sizes: vec![most], least: Some(least) }),
            None => (text.split('x').map(positive).collect::<Option<Vec<_>>>())
                .filter(|sizes| sizes.len() <= 3)
                .map(|sizes| Self { sizes, least: None }),
        };
        size.ok_or("expected N, MxN, MxNxK or L..N, with positive whole numbers and L at most N")
    }
}

/// The members of a batch.
#[derive(Clone, Copy, PartialEq)]
pub enum Members {
    Exactly(usize),
    Filling,
}

impl FromStr for Members {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(count @ 1..) => Ok(Self::Exactly(count)),
            _ if text == "fill" => Ok(Self::Filling),
            _ => Err("expected a positive whole number, or `fill`"),
        }
    }
}

impl Members {
    fn count(self, longest: usize) -> usize {
        match self {
            Self::Exactly(count) => count,
            // Several times a large GPU's cache, and several members for each of its multiprocessors.
            Self::Filling => ((1 << 24) / longest.saturating_mul(longest)).clamp(1 << 11, 1 << 18),
        }
    }
}

pub struct Case {
    pub routine: &'static Routine,
    pub precision: Precision,
    pub shape: Shape,
    /// The least order in a batch of mixed sizes.
    pub least: Option<usize>,
    /// `N` or `T` for each operand that the routine can take transposed.
    pub transpose: Option<String>,
    /// The file that sparse QR takes in place of a grid.
    pub matrix: Option<PathBuf>,
}

impl Case {
    /// Every combination, unless one of them makes no sense.
    pub fn all(arguments: &Arguments) -> Result<Vec<Self>> {
        let (mut cases, routines) = (Vec::new(), &arguments.routines);
        let transposes = arguments.transpose.iter().any(|letters| letters.contains('T'));
        for (option, is_given, is_taken) in [
            ("--transpose", transposes, routines.iter().any(|own| own.transposable() > 0)),
            (
                "--spectrum",
                arguments.spectrum.is_some(),
                routines.iter().any(|own| own.has_spectrum()),
            ),
            (
                "--condition",
                arguments.condition.is_some(),
                routines.iter().any(|own| arguments.spectrum(own).is_some()),
            ),
        ] {
            if is_given && !is_taken {
                let needs = if option == "--condition" { " without --spectrum" } else { "" };
                return Err(Error::Input(format!("none of these routines takes {option}{needs}")));
            }
        }
        for &routine in &arguments.routines {
            let (name, dimensions) = (routine.name(), routine.dimensions());
            match name == SPARSE {
                true if arguments.batch != Members::Exactly(1) || arguments.calls.get() > 1 => {
                    return Err(Error::Input(format!("{name} takes neither --batch nor --calls")));
                }
                false if !arguments.matrix.is_empty() => {
                    return Err(Error::Input(format!("--matrix is for {SPARSE}, not {name}")));
                }
                _ => {}
            }
            let mut transposes = Vec::new();
            for given in &arguments.transpose {
                let letters = given.chars().chain(given.chars().last());
                let letters = String::from_iter(letters.take(routine.transposable()));
                let transpose = Some(letters).filter(|letters| !letters.is_empty());
                if !transposes.contains(&transpose) {
                    transposes.push(transpose);
                }
            }
            for &precision in &arguments.precision {
                if !routine.precisions().contains(&precision) {
                    return Err(Error::Input(format!("{name} has no precision {precision}")));
                }
                let of_file = |file: &PathBuf| Self {
                    routine,
                    precision,
                    shape: Shape::new(0, 0, 0, 1),
                    least: None,
                    transpose: None,
                    matrix: Some(file.clone()),
                };
                cases.extend(arguments.matrix.iter().map(of_file));
                for &Size { ref sizes, least } in
                    arguments.size.iter().filter(|_| arguments.matrix.is_empty())
                {
                    if sizes.len() > dimensions.len() {
                        let (given, taken) = (sizes.len(), dimensions.join(" x "));
                        return Err(Error::Input(format!(
                            "--size gives {given} numbers, but the size of {name} is: {taken}"
                        )));
                    }
                    let [m, n, k] = [0, 1, 2].map(|index| sizes[index.min(sizes.len() - 1)]);
                    if m != n && arguments.spectrum(routine).is_some() {
                        return Err(Error::Input(format!(
                            "--spectrum needs a square matrix, not {m}x{n}"
                        )));
                    }
                    let is_plain = arguments.spectrum(routine).is_none()
                        && transposes.iter().flatten().all(|own| !own.contains('T'));
                    if least.is_some() && !(MixedWorkload::takes(routine, precision) && is_plain) {
                        let with = if is_plain { "" } else { " with --spectrum or --transpose" };
                        return Err(Error::Input(format!(
                            "{name} in {precision} takes no range of sizes{with}"
                        )));
                    }
                    let shape = Shape::new(m, n, k, arguments.batch.count(m.max(n)));
                    let case = |transpose| Self {
                        routine,
                        precision,
                        shape,
                        least,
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
    pub fn transposed(&self) -> [bool; 2] {
        let letters = self.transpose.as_deref().unwrap_or_default().as_bytes();
        [0, 1].map(|operand| letters.get(operand) == Some(&b'T'))
    }

    pub fn size(&self) -> String {
        match (&self.matrix, self.least) {
            (Some(file), _) => file.display().to_string(),
            (_, Some(least)) => format!("{least}..{}", self.shape.m),
            _ => size_text(self.routine, self.shape),
        }
    }

    pub fn is_sparse(&self) -> bool {
        self.routine.name() == SPARSE
    }
}

/// All of a routine's sizes, as `--size` takes them.
pub fn size_text(routine: &Routine, shape: Shape) -> String {
    let sizes = [shape.m, shape.n, shape.k].map(|size| size.to_string());
    sizes[..routine.dimensions().len().max(1)].join("x")
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.routine.name(), self.precision, self.size())?;
        self.transpose.iter().try_for_each(|transpose| write!(f, " {transpose}"))
    }
}
