//! A test case: the sizes, options and kinds of data from which any routine makes a problem.

use proptest::prelude::*;
use proptest::sample::select;
use tessal_core::tuning::{Tuning, VERSION};
use tessal_core::{Precision, Result, Uplo, bf16, f16};

use crate::Effort;
use crate::stage::Place;

/// The sizes of random cases: small ones, and those around the widths of warps, tiles and panels.
const SIZES: &[usize] =
    &[0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 18, 24, 31, 32, 33, 40, 63, 64, 65, 96, 128, 129, 257];

/// The choices that define one call under test. A routine uses only the fields that mean something
/// to it.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub precision: Precision,
    /// The sizes, in the order of [`Routine::dimensions`](crate::Routine::dimensions).
    pub size: [usize; 3],
    /// The number of members.
    pub batch: usize,
    pub uplo: Uplo,
    /// Whether a triangle has a unit diagonal. A routine with no such triangle may use it as a
    /// further switch.
    pub unit: bool,
    /// A number that selects among the routine's options: see [`choose`](Self::choose).
    pub option: usize,
    pub alpha: Coefficient,
    pub beta: Coefficient,
    pub data: Data,
    /// How the first, second and third matrix arguments lie in memory.
    pub places: [Place; 3],
    pub blocks: Option<Blocks>,
    /// If it is not zero, the problem is run again, scaled by this power of four.
    pub scale: i32,
    /// How many more runs must give the same bits.
    pub repeats: usize,
    pub known: Option<Known>,
    pub seed: u64,
}

/// How `alpha` or `beta` is passed, and which value it has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coefficient {
    Host(Value),
    Device(Value),
    /// On the device, with a random value, zero and one for the members in turn.
    PerMember,
}

/// The value of `alpha` or `beta`. Zero and one often take special paths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Zero,
    One,
    Random,
}

impl Coefficient {
    pub const ZERO: Self = Self::Host(Value::Zero);
    pub const ONE: Self = Self::Host(Value::One);
    pub const RANDOM: Self = Self::Host(Value::Random);

    pub fn is_zero(self) -> bool {
        matches!(self, Self::Host(Value::Zero) | Self::Device(Value::Zero))
    }
}

/// The kind of values in the inputs. `Singular`, `Nan` and `Infinity` affect every other member,
/// from the first on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    Random,
    /// Small integers, whose products are exact.
    Integers,
    /// Every choice of a pivot or a largest element has a clear winner, so all devices must make
    /// the same one.
    Clear,
    /// Every pivot ties with an element of the same size, many rows below it.
    Ties,
    /// A hard matrix for the routine, such as a triangle with a large inverse and a solution of
    /// moderate size.
    IllConditioned,
    Singular,
    Nan,
    Infinity,
}

/// Block sizes and switches that are forced on the drivers, so that small matrices reach their
/// blocked code.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    pub block: usize,
    pub leaf: usize,
    pub look_ahead: bool,
    pub left_looking: bool,
    /// Whether the queue has a host, and gives it every panel.
    pub hybrid: bool,
}

/// Gives element `(i, j)` of a member, as `formula(case, member, i, j)`.
pub type Formula = fn(&Case, usize, usize, usize) -> f64;

/// Inputs that replace those that the routine would generate, and perhaps the exact output.
#[derive(Clone, Copy, Debug)]
pub struct Known {
    /// The name of each argument that is replaced, and its elements.
    pub inputs: &'static [(&'static str, Formula)],
    /// The exact first output, if it is known.
    pub output: Option<Formula>,
}

impl Case {
    /// Makes the case of one random problem, packed by columns, with `alpha` and `beta` on the
    /// host.
    pub fn new(size: [usize; 3]) -> Self {
        Self {
            precision: Precision::F32,
            size,
            batch: 1,
            uplo: Uplo::Lower,
            unit: false,
            option: 0,
            alpha: Coefficient::RANDOM,
            beta: Coefficient::RANDOM,
            data: Data::Random,
            places: [Place::PACKED; 3],
            blocks: None,
            scale: 0,
            repeats: 1,
            known: None,
            seed: 0,
        }
    }

    /// Returns the case with given inputs, and the exact output that they must have.
    pub fn with_known_output(
        self,
        inputs: &'static [(&'static str, Formula)],
        output: Formula,
    ) -> Self {
        Self { known: Some(Known { inputs, output: Some(output) }), ..self }
    }

    /// Returns the case with given inputs.
    pub fn with_inputs(self, inputs: &'static [(&'static str, Formula)]) -> Self {
        Self { known: Some(Known { inputs, output: None }), ..self }
    }

    /// Returns the case with every matrix laid out in one way.
    pub fn placed(self, place: Place) -> Self {
        Self { places: [place; 3], ..self }
    }

    /// Picks one of a routine's options by [`option`](Self::option).
    pub fn choose<T: Copy>(&self, options: &[T]) -> T {
        options[self.option % options.len()]
    }

    /// The machine epsilon of the precision in which sums are formed.
    pub fn epsilon(&self) -> f64 {
        if self.precision.real() == Precision::F64 { f64::EPSILON } else { f32::EPSILON.into() }
    }

    /// The machine epsilon of the stored elements.
    pub fn stored_epsilon(&self) -> f64 {
        match self.precision {
            Precision::F16 => f16::EPSILON.into(),
            Precision::Bf16 => bf16::EPSILON.into(),
            _ => self.epsilon(),
        }
    }

    /// The smallest normal number of the stored elements. Below it they lose digits.
    pub fn smallest_normal(&self) -> f64 {
        match self.precision {
            Precision::F16 => f16::MIN_POSITIVE.into(),
            Precision::F64 | Precision::C64 => f64::MIN_POSITIVE,
            _ => f32::MIN_POSITIVE.into(),
        }
    }

    /// A strategy for any case with sizes up to `largest`. It shrinks towards a small, plain one.
    pub fn any(precision: Precision, effort: Effort, largest: usize) -> BoxedStrategy<Self> {
        use Data::*;
        let largest = largest.min(effort.pick(18, usize::MAX, usize::MAX));
        let size = || select(&SIZES[..SIZES.partition_point(|&size| size <= largest)]);
        let value = || select(&[Value::Random, Value::Random, Value::One, Value::Zero]);
        let factor = || {
            prop_oneof![
                4 => value().prop_map(Coefficient::Host),
                2 => value().prop_map(Coefficient::Device),
                1 => Just(Coefficient::PerMember),
            ]
        };
        // At this power of four the squares of elements overflow, and at its inverse they underflow.
        let largest_scale = match precision.real() {
            _ if precision.is_half() => 0,
            Precision::F64 => 280,
            _ => 33,
        };
        let choices = (
            [size(), size(), size()],
            select(&[1, 1, 1, 1, 1, 2, 3, 3, 3, 0, 5][..effort.pick(7, 11, 11)]),
            (select(&[Uplo::Lower, Uplo::Upper]), any::<bool>(), 0..840usize),
            (factor(), factor()),
            select(&[
                Random,
                Random,
                Random,
                Clear,
                Clear,
                IllConditioned,
                Singular,
                Nan,
                Infinity,
            ]),
            [Place::any(), Place::any(), Place::any()],
            prop::option::weighted(0.3, Blocks::any()),
            select(vec![0, 0, 0, 0, largest_scale.min(1), -largest_scale, largest_scale]),
            any::<u64>().no_shrink(),
        );
        (choices.prop_map(
            move |(size, batch, flags, factors, data, places, blocks, scale, seed)| {
                let ((uplo, unit, option), (alpha, beta)) = (flags, factors);
                // Tiny blocks cost a launch for every few elements.
                let limit = if blocks.is_some() { effort.pick(11, 36, 70) } else { usize::MAX };
                Self {
                    precision,
                    batch,
                    uplo,
                    unit,
                    option,
                    alpha,
                    beta,
                    data,
                    places,
                    blocks,
                    scale,
                    seed,
                    ..Self::new(size.map(|size| size % limit))
                }
            },
        ))
        .boxed()
    }
}

impl Blocks {
    pub fn new(block: usize, leaf: usize) -> Self {
        Self { block, leaf, look_ahead: false, left_looking: false, hybrid: false }
    }

    pub fn any() -> impl Strategy<Value = Self> {
        let flags = (any::<bool>(), any::<bool>(), prop::bool::weighted(0.25));
        (select(&[1, 2, 7]), select(&[1, 2, 7]), flags).prop_map(
            |(block, leaf, (look_ahead, left_looking, hybrid))| Self {
                block,
                leaf,
                look_ahead,
                left_looking,
                hybrid,
            },
        )
    }

    /// Returns a tuning that forces these blocks on every driver, and splits every sum that can be
    /// split.
    pub fn forced_on(self, tuning: &Tuning) -> Result<Tuning> {
        let values = [
            ("block", self.block),
            ("leaf", self.leaf),
            ("look_ahead", self.look_ahead.into()),
            ("left_looking", self.left_looking.into()),
            // `hybrid` is a switch for a factorization, and a share in percent for an eigensolver.
            ("hybrid", 40 * usize::from(self.hybrid)),
            ("stages", 1 + usize::from(self.left_looking)),
            ("band", 3),
            ("fused", 0),
            ("tallest", self.leaf + self.block + 4),
            ("part", self.block + 2),
            ("partial_outputs", 100_000),
            ("update_tasks", 100_000),
            ("least_depth", 1),
            ("width", self.block),
            ("tiles", 2 + self.leaf % 3),
            ("speculate", self.left_looking.into()),
            ("dense", if self.hybrid { 0 } else { 1 << 31 }),
            ("least_wave", 300 * self.leaf),
            ("small", self.leaf),
            ("deflation", 2 + self.block + self.leaf),
            ("shifts", 2 * self.block),
        ];
        let mut table = format!("version = {VERSION}\n");
        for driver in tuning.spaces().iter().filter(|space| space.variant().is_none()) {
            table += &format!("[[entry]]\nroutine = \"{}\"\n", driver.routine());
            for (name, value) in values {
                if driver.params().iter().any(|param| param.0 == name) {
                    table += &format!("params.{name} = {value}\n");
                }
            }
        }
        tuning.with_table(&table)
    }
}
