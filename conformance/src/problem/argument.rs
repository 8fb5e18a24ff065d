//! A matrix or scalar argument, as formulas.

use std::sync::Arc;

use tessal_core::view::Structure;
use tessal_core::{Precision, Scalar, c64, with_scalar};

use crate::case::{Case, Factor, Value};
use crate::data::Source;
use crate::oracle::Mat;
use crate::stage::{Form, Place, Spacing, Storage};

/// The power of two by which element `(i, j)` grows when the problem is scaled by four.
pub type Degree = fn(usize, usize) -> i32;
pub const UNSCALED: Degree = |_, _| 0;
pub const ROOT: Degree = |_, _| 1;
pub const LINEAR: Degree = |_, _| 2;
pub const INVERSE: Degree = |_, _| -2;

type Members = Arc<dyn Fn(usize) -> Mat + Send + Sync>;

#[derive(Clone)]
pub struct Argument {
    /// Its name in the routine's signature.
    pub name: &'static str,
    pub precision: Precision,
    /// The number of its distinct members, which serve the batch in turn.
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
        input.passed_as(case, factor)
    }

    /// For a few numbers that are passed as `alpha` is, on the host or the device.
    pub fn passed_as(self, case: &Case, factor: Factor) -> Self {
        let count = if factor == Factor::PerMember { case.batch } else { 1 };
        Self { count, table: None, on_host: matches!(factor, Factor::Host(_)), ..self }
    }

    pub fn in_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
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

    pub fn in_storage(self, storage: Storage) -> Self {
        Self { storage, ..self }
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
        (self.members)(member % self.count.max(1))
    }

    /// Visits what a member's buffer has for each element that the routine may read.
    pub fn each_stored(&self, member: usize, visit: &mut dyn FnMut(usize, usize, c64)) {
        if !self.is_read {
            return;
        }
        let (values, hermitian) =
            (self.unrounded(member), matches!(self.structure, Structure::Hermitian(_)));
        self.form().stored().for_each(|(i, j)| {
            let value = match values.at(i, j) {
                z if hermitian && i == j => c64::new(z.re, f64::NAN),
                z if self.place.conjugated => z.conj(),
                z => z,
            };
            visit(i, j, value);
        });
    }

    /// A member's values as the device has them, both triangles of them.
    pub fn member(&self, member: usize) -> Mat {
        let values = self.unrounded(member);
        with_scalar!(self.precision, T => values.map(|_, _, z| T::from_c64(z).to_c64()))
    }

    /// The matrix that a member stands for.
    pub fn matrix(&self, member: usize) -> Mat {
        let expanded = self.member(member).expanded(self.structure);
        if let Storage::Band(band) = self.storage { expanded.banded(band) } else { expanded }
    }

    pub fn form(&self) -> Form {
        let (Mat { rows, cols, .. }, &Self { structure, storage, .. }) = (self.unrounded(0), self);
        let transposed = storage != Storage::Full && self.place.by_rows;
        Form { rows, cols, structure, storage, transposed }
    }

    /// Where its array lies. A band or packed matrix by rows has an array by columns, and only a
    /// strided one has not.
    pub fn array_place(&self) -> Place {
        match self.storage {
            Storage::Full => self.place,
            _ => Place { by_rows: self.place.spacing == Spacing::Strided, ..self.place },
        }
    }
}
