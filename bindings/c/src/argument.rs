//! Checking the descriptors of matrices and scalars, and turning them into the views that Tessal's
//! routines take.

use tessal::view::{Triangle, View};
use tessal::{
    BatchTable, Buffer, Coefficient, Error, Layout, MatMut, MatRef, Precision, Queue, Result,
    Scalar, TriMut, TriRef, Uplo, c64,
};

use crate::checks::size;
use crate::matrix::*;
use crate::memory::wrap;

const ALL_FLAGS: u32 = TESSAL_LOWER | TESSAL_UPPER | TESSAL_UNIT | TESSAL_CONJUGATED;

/// A checked `tessal_matrix`, with the caller's memory wrapped as a buffer that views can borrow.
pub struct MatrixArgument<'a, T> {
    /// The parameter's name, for errors.
    argument: &'static str,
    flags: u32,
    buffer: Buffer<T>,
    layout: Layout,
    /// The members' offsets, if the batch is given by `tessal_pointers`.
    table: Option<&'a BatchTable<T>>,
}

impl tessal_matrix {
    /// Checks the type, the sizes and the flags, and returns the layout of one member.
    fn check(&self, argument: &'static str, expected: Precision) -> Result<Layout> {
        let (precision, member) = (self.precision(argument)?, self.layout(argument)?);
        if precision != expected {
            return Err(Error::invalid(
                argument,
                format!("it is {precision}, but must be {expected}"),
            ));
        } else if self.flags & !ALL_FLAGS != 0 {
            return Err(Error::invalid(argument, format!("its flags are {}", self.flags)));
        }
        Ok(member)
    }

    /// Checks the descriptor as an argument with elements of type `T` on the queue's device.
    pub(crate) unsafe fn import<'a, T: Scalar>(
        &self,
        argument: &'static str,
        queue: &Queue,
    ) -> Result<MatrixArgument<'a, T>> {
        let member = self.check(argument, T::PRECISION)?;
        let mut layout = member.with_batch(size(argument, self.count)?, self.batch_stride as isize);
        let (mut data, mut table) = (self.data as usize, None);
        if let Some(pointers) = self.pointers.as_ref() {
            let orientation = [member, member.transpose()]
                .iter()
                .position(|&layout| (self.r#type, layout) == pointers.member);
            let matching: Option<&BatchTable<T>> =
                orientation.and_then(|orientation| pointers.tables[orientation].downcast_ref());
            let matching = matching
                .ok_or_else(|| Error::invalid(argument, "its pointers are for another member"))?;
            (data, table, layout) =
                (pointers.base, Some(matching), member.with_batch(matching.count(), 0));
        }
        let buffer = if layout.is_empty() {
            Buffer::from_raw(queue, 0, 0)?
        } else {
            wrap(argument, queue, data)?
        };
        Ok(MatrixArgument { argument, flags: self.flags, buffer, layout, table })
    }

    /// Checks an output that may be left out, and returns `None` for `tessal_none()`.
    pub(crate) unsafe fn import_optional<'a, T: Scalar>(
        &self,
        argument: &'static str,
        queue: &Queue,
    ) -> Result<Option<MatrixArgument<'a, T>>> {
        (self.r#type != 0).then(|| self.import(argument, queue)).transpose()
    }
}

/// Renames the argument in a view's error to the C function's parameter.
fn named<V>(argument: &'static str, view: Result<V>) -> Result<V> {
    view.map_err(|error| match error {
        Error::InvalidArgument { cause, .. } => Error::invalid(argument, cause),
        other => other,
    })
}

/// Returns the side of the diagonal that a descriptor's flags choose.
fn uplo(argument: &'static str, flags: u32) -> Result<Uplo> {
    match flags & (TESSAL_LOWER | TESSAL_UPPER) {
        TESSAL_LOWER => Ok(Uplo::Lower),
        TESSAL_UPPER => Ok(Uplo::Upper),
        _ => Err(Error::invalid(argument, "it needs one of TESSAL_LOWER and TESSAL_UPPER")),
    }
}

/// Returns the triangle of a view that the descriptor's flags choose.
fn triangle<'a, T: Scalar, A>(
    argument: &'static str,
    flags: u32,
    view: View<'a, T, A>,
) -> Result<Triangle<'a, T, A>> {
    let triangle = view.triangle(uplo(argument, flags)?);
    Ok(if flags & TESSAL_UNIT != 0 { triangle.unit() } else { triangle })
}

impl<T: Scalar> MatrixArgument<'_, T> {
    /// Whether the descriptor has any flag of a triangle.
    pub fn is_triangle(&self) -> bool {
        self.flags & !TESSAL_CONJUGATED != 0
    }

    /// Refuses a triangle.
    fn check_general(&self) -> Result<()> {
        if self.is_triangle() {
            Err(Error::invalid(self.argument, "it cannot be a triangle"))
        } else {
            Ok(())
        }
    }

    /// Views all elements for reading, whatever the flags say of a triangle.
    fn whole(&self) -> Result<MatRef<'_, T>> {
        let view = self
            .table
            .map_or_else(|| self.buffer.view(self.layout), |table| self.buffer.batch(table));
        named(self.argument, view)
            .map(|view| if self.flags & TESSAL_CONJUGATED != 0 { view.conjugate() } else { view })
    }

    /// Views all elements for writing, whatever the flags say of a triangle.
    fn whole_mut(&mut self) -> Result<MatMut<'_, T>> {
        named(
            self.argument,
            match self.table {
                _ if self.flags & TESSAL_CONJUGATED != 0 => {
                    Err(Error::invalid("", "an output cannot be conjugated"))
                }
                Some(table) => self.buffer.batch_mut(table),
                None => self.buffer.view_mut(self.layout),
            },
        )
    }

    /// Views a general matrix for reading.
    pub fn view(&self) -> Result<MatRef<'_, T>> {
        self.check_general().and_then(|()| self.whole())
    }

    /// Views a general matrix for writing.
    pub fn view_mut(&mut self) -> Result<MatMut<'_, T>> {
        self.check_general().and_then(|()| self.whole_mut())
    }

    /// Returns the side of the diagonal on which a Hermitian band is stored.
    fn side_of_band(&self) -> Result<Uplo> {
        match self.flags & TESSAL_UNIT {
            0 => uplo(self.argument, self.flags),
            _ => Err(Error::invalid(self.argument, "it cannot have a unit diagonal")),
        }
    }

    /// Views the diagonals of one triangle of a band for reading, and says which triangle that is.
    pub fn band(&self) -> Result<(Uplo, MatRef<'_, T>)> {
        Ok((self.side_of_band()?, self.whole()?))
    }

    /// Views the diagonals of one triangle of a band for writing, and says which triangle that is.
    pub fn band_mut(&mut self) -> Result<(Uplo, MatMut<'_, T>)> {
        Ok((self.side_of_band()?, self.whole_mut()?))
    }

    /// Views a triangle for reading.
    pub fn triangle(&self) -> Result<TriRef<'_, T>> {
        triangle(self.argument, self.flags, self.whole()?)
    }

    /// Views a triangle for writing.
    pub fn triangle_mut(&mut self) -> Result<TriMut<'_, T>> {
        triangle(self.argument, self.flags, self.whole_mut()?)
    }
}

/// A checked `tessal_scalar`.
#[allow(clippy::large_enum_variant, reason = "a box would make each call allocate")]
pub enum ScalarArgument<'a, T> {
    Host(T),
    Device(MatrixArgument<'a, T>),
}

impl tessal_scalar {
    /// Checks the descriptor as a scalar of type `T`.
    pub(crate) unsafe fn import<'a, T: Scalar>(
        &self,
        argument: &'static str,
        queue: &Queue,
    ) -> Result<ScalarArgument<'a, T>> {
        match self.device.as_ref() {
            Some(device) => device.import(argument, queue).map(ScalarArgument::Device),
            None if self.im != 0.0 && !T::PRECISION.is_complex() => {
                Err(Error::invalid(argument, "it must be real"))
            }
            None => Ok(ScalarArgument::Host(T::from_c64(c64::new(self.re, self.im)))),
        }
    }
}

impl<T: Scalar> ScalarArgument<'_, T> {
    /// Returns the scalar as a routine's `alpha` or `beta`.
    pub fn get(&self) -> Result<Coefficient<'_, T>> {
        match self {
            Self::Host(value) => Ok((*value).into()),
            Self::Device(matrix) => matrix.view().map(Into::into),
        }
    }
}
