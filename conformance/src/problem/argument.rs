//! A matrix or scalar argument, described by formulas.

use std::sync::Arc;

use tessal_core::view::Structure;
use tessal_core::{Precision, Scalar, c64, with_scalar};

use crate::case::{Case, Coefficient, Value};
use crate::data::Source;
use crate::oracle::Mat;
use crate::stage::{Form, Place, Spacing, Storage};

/// The power of two by which element `(i, j)` of an argument grows when the problem is scaled by
/// four.
pub type Degree = fn(usize, usize) -> i32;
/// The degree of what does not scale, such as the `L` of LU.
pub const UNSCALED: Degree = |_, _| 0;
/// The degree of what scales with the square root, such as a Cholesky factor.
pub const ROOT: Degree = |_, _| 1;
/// The degree of what scales with the problem.
pub const LINEAR: Degree = |_, _| 2;
/// The degree of what scales inversely, such as an inverse.
pub const INVERSE: Degree = |_, _| -2;

/// Makes the values of a member, from its index.
type Members = Arc<dyn Fn(usize) -> Mat + Send + Sync>;

/// One matrix or scalar argument of a call, for every member of a batch.
#[derive(Clone)]
pub struct Argument {
    /// The argument's name in the routine's signature.
    pub name: &'static str,
    pub precision: Precision,
    /// The number of distinct members, which serve the batch in turn.
    pub count: usize,
    /// The length of its offset table, if it has one.
    pub table: Option<usize>,
    pub structure: Structure,
    pub storage: Storage,
    pub place: Place,
    pub is_output: bool,
    /// Whether the routine may read it. If not, it holds NaN on the device.
    pub is_read: bool,
    /// Whether it is a scalar that is passed by value.
    pub on_host: bool,
    /// Whether the other arguments leave its number of rows free.
    pub any_rows: bool,
    /// How the argument scales, before the call and after it.
    pub degrees: [Degree; 2],
    members: Members,
}

impl Argument {
    /// Declares an input, laid out as the case's `places[place]`.
    pub fn input(
        case: &Case,
        name: &'static str,
        place: usize,
        values: impl Fn(Source) -> Mat + Send + Sync + 'static,
    ) -> Self {
        Self::new(case, name, place, Box::new(values))
    }

    /// The body of [`input`](Self::input), which is compiled once and not for each closure.
    fn new(
        case: &Case,
        name: &'static str,
        place: usize,
        values: Box<dyn Fn(Source) -> Mat + Send + Sync>,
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
            count: match place {
                Place { broadcast: true, tabled: true, .. } => case.batch.min(2),
                Place { broadcast: true, .. } => 1,
                _ => case.batch,
            },
            table: place.tabled.then_some(case.batch),
            storage: Storage::Full,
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

    /// Declares an argument that is overwritten, laid out as the case's `places[place]`.
    pub fn output(
        case: &Case,
        name: &'static str,
        place: usize,
        values: impl Fn(Source) -> Mat + Send + Sync + 'static,
    ) -> Self {
        Self::input(case, name, place, values).into_output(case)
    }

    fn into_output(self, case: &Case) -> Self {
        let place = Place { conjugated: false, broadcast: false, ..self.place };
        Self { count: case.batch, place, is_output: true, ..self }
    }

    /// Declares an output of one real number for each member, which is not read.
    pub fn measure(case: &Case, name: &'static str) -> Self {
        Self::output(case, name, 2, |source| source.uniform(1, 1)).real().unread_if(true)
    }

    /// Declares `alpha` or `beta`.
    pub fn coefficient(case: &Case, name: &'static str, factor: Coefficient) -> Self {
        let input = Self::input(case, name, 0, move |source| {
            let value = match factor {
                Coefficient::Host(value) | Coefficient::Device(value) => value,
                Coefficient::PerMember => {
                    [Value::Random, Value::Zero, Value::One][source.member % 3]
                }
            };
            let random = source.at(0, 0);
            let value = match value {
                Value::Zero => 0.0.into(),
                Value::One => 1.0.into(),
                Value::Random => random + 1f64.copysign(random.re),
            };
            Mat::constant(1, 1, value)
        });
        input.passed_as(case, factor)
    }

    /// Makes a few numbers be passed as a coefficient is: from the host, or on the device.
    pub fn passed_as(self, case: &Case, factor: Coefficient) -> Self {
        let count = if factor == Coefficient::PerMember { case.batch } else { 1 };
        Self { count, table: None, on_host: matches!(factor, Coefficient::Host(_)), ..self }
    }

    pub fn in_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Gives the argument the real type of its precision.
    pub fn real(self) -> Self {
        Self { precision: self.precision.real(), ..self }
    }

    /// Gives the argument the complex precision that matches the case's.
    pub fn complex(self) -> Self {
        Self { precision: self.precision.complex(), ..self }
    }

    /// Gives the argument the precision in which sums are formed, which for halves is `f32`.
    pub fn widened(self) -> Self {
        Self { precision: self.precision.acc(), ..self }
    }

    pub fn stored_as(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    pub fn in_storage(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    /// Says whether the routine must not read the argument, which then holds NaN on the device.
    pub fn unread_if(self, unread: bool) -> Self {
        Self { is_read: !unread, ..self }
    }

    pub fn with_any_rows(self) -> Self {
        Self { any_rows: true, ..self }
    }

    /// Sets how the argument scales with the problem, before and after the call.
    pub fn scaling(self, degree: Degree) -> Self {
        Self { degrees: [degree; 2], ..self }
    }

    /// Sets how an output scales, where that differs from what it overwrites.
    pub fn output_scaling(self, degree: Degree) -> Self {
        Self { degrees: [self.degrees[0], degree], ..self }
    }

    /// Returns the argument with `change(member, values)` as its values.
    pub fn map(&self, change: impl Fn(usize, Mat) -> Mat + Send + Sync + 'static) -> Self {
        let original = self.clone();
        Self {
            members: Arc::new(move |member| change(member, original.member(member))),
            ..self.clone()
        }
    }

    /// Returns a member's values, in both triangles, before they are rounded to the precision.
    pub fn unrounded(&self, member: usize) -> Mat {
        (self.members)(member % self.count.max(1))
    }

    /// Visits each element that the routine may read, with the value that the member's buffer has
    /// for it.
    pub fn each_stored(&self, member: usize, visit: &mut dyn FnMut(usize, usize, c64)) {
        if !self.is_read {
            return;
        }
        let values = self.unrounded(member);
        let hermitian = matches!(self.structure, Structure::Hermitian(_));
        self.form().stored().for_each(|(i, j)| {
            let value = match values.at(i, j) {
                z if hermitian && i == j => c64::new(z.re, f64::NAN),
                z if self.place.conjugated => z.conj(),
                z => z,
            };
            visit(i, j, value);
        });
    }

    /// Returns a member's values, in both triangles, rounded as the device has them.
    pub fn member(&self, member: usize) -> Mat {
        let values = self.unrounded(member);
        with_scalar!(self.precision, T => values.map(|_, _, z| T::from_c64(z).to_c64()))
    }

    /// Returns the matrix that a member stands for, given its structure and storage.
    pub fn matrix(&self, member: usize) -> Mat {
        let expanded = self.member(member).expanded(self.structure);
        if let Storage::Band(band) = self.storage { expanded.banded(band) } else { expanded }
    }

    pub fn form(&self) -> Form {
        let Mat { rows, cols, .. } = self.unrounded(0);
        let &Self { structure, storage, .. } = self;
        let transposed = storage != Storage::Full && self.place.by_rows;
        Form { rows, cols, structure, storage, transposed }
    }

    /// How the argument's array lies in its buffer. A band or packed matrix by rows is stored as an
    /// array by columns, unless its spacing is strided.
    pub fn array_place(&self) -> Place {
        match self.storage {
            Storage::Full => self.place,
            _ => Place { by_rows: self.place.spacing == Spacing::Strided, ..self.place },
        }
    }
}
