//! The arguments of a call as the host describes them, and one member of its answer.

use std::sync::Arc;

use tessal_core::view::Structure;
use tessal_core::{Precision, Scalar, c64, with_scalar};

use crate::case::{Case, Data, Factor, Value};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD};
use crate::stage::Place;

/// The power of two by which element `(i, j)` grows when the problem is scaled by four.
pub type Degree = fn(usize, usize) -> i32;
pub const UNSCALED: Degree = |_, _| 0;
pub const ROOT: Degree = |_, _| 1;
pub const LINEAR: Degree = |_, _| 2;

type Members = Arc<dyn Fn(usize) -> Mat + Send + Sync>;

/// A matrix or scalar argument.
#[derive(Clone)]
pub struct Argument {
    /// Its name in the routine's signature.
    pub name: &'static str,
    pub precision: Precision,
    pub count: usize,
    pub structure: Structure,
    pub place: Place,
    pub is_output: bool,
    /// Whether the routine may read it. If not, it holds NaN on the device.
    pub is_read: bool,
    /// Whether it is a scalar that is passed by value.
    pub on_host: bool,
    /// Whether the other arguments leave its number of rows free.
    pub any_rows: bool,
    /// Before and after the call.
    pub degrees: [Degree; 2],
    members: Members,
}

impl Argument {
    /// An input in the case's place of that index.
    pub fn input(
        case: &Case,
        name: &'static str,
        place: usize,
        values: impl Fn(Source) -> Mat + Send + Sync + 'static,
    ) -> Self {
        let (case, place) = (*case, case.places[place]);
        let given = case.known.and_then(|known| known.inputs.iter().find(|input| input.0 == name));
        let members = move |member| match (values(Source::new(&case, name, member)), given) {
            (a, Some(&(_, at))) => {
                Mat::new(a.rows, a.cols, move |i, j| at(&case, member, i, j).into())
            }
            (a, None) => a,
        };
        Self {
            name,
            precision: case.precision,
            count: if place.broadcast { 1 } else { case.batch },
            structure: Structure::General,
            place,
            is_output: false,
            is_read: true,
            on_host: false,
            any_rows: false,
            degrees: [UNSCALED; 2],
            members: Arc::new(members),
        }
    }

    /// An argument that is overwritten.
    pub fn output(
        case: &Case,
        name: &'static str,
        place: usize,
        values: impl Fn(Source) -> Mat + Send + Sync + 'static,
    ) -> Self {
        let input = Self::input(case, name, place, values);
        let place = Place { conjugated: false, broadcast: false, ..input.place };
        Self { count: case.batch, place, is_output: true, ..input }
    }

    /// A real number for each member, which is only written.
    pub fn measure(case: &Case, name: &'static str) -> Self {
        Self::output(case, name, 2, |source| source.uniform(1, 1)).real().unread_if(true)
    }

    /// `alpha` or `beta`.
    pub fn factor(case: &Case, name: &'static str, factor: Factor) -> Self {
        let input = Self::input(case, name, 0, move |source| {
            let value = match factor {
                Factor::Host(value) | Factor::Device(value) => value,
                Factor::PerMember => [Value::Random, Value::Zero, Value::One][source.member % 3],
            };
            let random = source.at(0, 0);
            let value = match value {
                Value::Zero => 0.0.into(),
                Value::One => 1.0.into(),
                Value::Random => random + 1f64.copysign(random.re),
            };
            Mat::constant(1, 1, value)
        });
        let count = if factor == Factor::PerMember { case.batch } else { 1 };
        Self { count, on_host: matches!(factor, Factor::Host(_)), ..input }
    }

    pub fn real(self) -> Self {
        Self { precision: self.precision.real(), ..self }
    }

    /// For a scalar that has the precision of the sums.
    pub fn widened(self) -> Self {
        Self { precision: self.precision.acc(), ..self }
    }

    pub fn stored_as(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    pub fn unread_if(self, unread: bool) -> Self {
        Self { is_read: !unread, ..self }
    }

    pub fn with_any_rows(self) -> Self {
        Self { any_rows: true, ..self }
    }

    pub fn scaling(self, degree: Degree) -> Self {
        Self { degrees: [degree; 2], ..self }
    }

    /// For an output that scales otherwise than what it overwrites.
    pub fn becoming(self, degree: Degree) -> Self {
        Self { degrees: [self.degrees[0], degree], ..self }
    }

    /// The same with `change(member, values)` for values.
    pub fn map(&self, change: impl Fn(usize, Mat) -> Mat + Send + Sync + 'static) -> Self {
        let own = self.clone();
        Self { members: Arc::new(move |member| change(member, own.member(member))), ..self.clone() }
    }

    /// A member's values, both triangles of them, before they are rounded to the precision.
    pub fn unrounded(&self, member: usize) -> Mat {
        (self.members)(if self.count == 1 { 0 } else { member })
    }

    /// A member's values as the device has them, both triangles of them.
    pub fn member(&self, member: usize) -> Mat {
        let values = self.unrounded(member);
        with_scalar!(self.precision, T => values.map(|_, _, z| T::from_c64(z).to_c64()))
    }
}

/// The pivots of a call.
#[derive(Clone)]
pub enum Interchanges {
    None,
    /// It writes this many for each member.
    Output(usize),
    /// It reads these: the order, and the indices of each member in turn.
    Input(usize, Vec<usize>),
}

#[derive(Clone)]
pub struct Problem {
    pub arguments: Vec<Argument>,
    pub pivots: Interchanges,
}

impl Problem {
    pub fn new(arguments: impl Into<Vec<Argument>>) -> Self {
        Self { arguments: arguments.into(), pivots: Interchanges::None }
    }

    /// The position of the argument that is written.
    pub fn output_index(&self) -> usize {
        self.arguments.iter().position(|argument| argument.is_output).expect("a call has an output")
    }

    pub fn output(&self) -> &Argument {
        &self.arguments[self.output_index()]
    }

    /// The same with `change` made to each argument.
    pub fn map(&self, change: impl Fn(&Argument) -> Argument) -> Self {
        Self { arguments: self.arguments.iter().map(change).collect(), pivots: self.pivots.clone() }
    }
}

/// What a call made of one member.
pub struct Answer<'a> {
    pub case: &'a Case,
    pub member: usize,
    /// The matrix that each argument stood for before the call.
    pub before: Vec<Mat>,
    /// What the output holds now, all of it.
    pub output: Mat,
    pub pivots: &'a [usize],
    /// The pivot that the status reports.
    pub failure: Option<usize>,
    /// Whether it comes from a benchmark, which affords only a product with a vector.
    pub timed: bool,
}

impl Answer<'_> {
    pub fn before<const N: usize>(&self) -> &[Mat; N] {
        self.before[..].try_into().expect("a routine knows how many arguments it has")
    }

    /// The value of a 1 × 1 output.
    pub fn value(&self) -> f64 {
        self.output.at(0, 0).re
    }

    /// Whether an input holds NaN or an infinity.
    pub fn is_spoiled(&self, input: &Mat) -> bool {
        matches!(self.case.data, Data::Nan | Data::Infinity) && !input.is_finite()
    }

    /// Passes an output to which NaN or an infinity has spread.
    pub fn check_propagated(&self) -> crate::Outcome<Accuracy> {
        ensure!(!self.output.is_finite(), "NaN or an infinity in the input left a finite output");
        Ok(Accuracy::UNSPECIFIED)
    }

    /// Adds the spread of a well conditioned problem of order `n`, whose solution is `x`.
    pub fn well_conditioned(&self, accuracy: Accuracy, n: usize, x: &Mat) -> Accuracy {
        let spread = || THRESHOLD * n as f64 * self.case.epsilon() * x.frobenius();
        Accuracy { spread: (!self.timed).then(spread), ..accuracy }
    }

    /// Passes only an output that equals `expected`.
    pub fn check_equal(&self, structure: Structure, expected: &Mat) -> crate::Outcome<Accuracy> {
        let stored = |&(i, j): &_| structure.stored_rows(expected.rows, j).contains(&i);
        for (i, j) in expected.positions().filter(stored) {
            let (got, expected) = (self.output.at(i, j), expected.at(i, j));
            ensure!(same(got, expected), "element ({i}, {j}) is {got}, not {expected}");
        }
        Ok(Accuracy::EXACT)
    }
}

/// Equality, under which one NaN is as good as another.
pub fn same(x: c64, y: c64) -> bool {
    x == y || (x.is_nan() && y.is_nan())
}
