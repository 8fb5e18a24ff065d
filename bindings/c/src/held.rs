//! Descriptors as the arguments of Tessal's routines.

use tessal::view::{Triangle, View};
use tessal::{
    BatchTable, Buffer, Coefficient, Error, Layout, MatMut, MatRef, Queue, Result, Scalar, TriMut,
    TriRef, Uplo, c64,
};

use crate::matrix::*;
use crate::memory::wrap;
use crate::status::size;

pub struct Held<'a, T> {
    argument: &'static str,
    flags: u32,
    buffer: Buffer<T>,
    layout: Layout,
    table: Option<&'a BatchTable<T>>,
}

impl tessal_matrix {
    pub(crate) unsafe fn hold<'a, T: Scalar>(
        &self,
        argument: &'static str,
        queue: &Queue,
    ) -> Result<Held<'a, T>> {
        let (own, member, flags) = (self.precision(argument)?, self.layout(argument)?, self.flags);
        if own != T::PRECISION {
            return Err(Error::invalid(
                argument,
                format!("it is {own}, but must be {}", T::PRECISION),
            ));
        } else if flags >= 2 * TESSAL_CONJUGATED {
            return Err(Error::invalid(argument, format!("its flags are {flags}")));
        }
        let mut layout = member.with_batch(size(argument, self.count)?, self.batch_stride as isize);
        let (mut data, mut table) = (self.data as usize, None);
        if let Some(pointers) = self.pointers.as_ref() {
            let side = [member, member.transpose()]
                .iter()
                .position(|&own| (self.r#type, own) == pointers.member);
            let own: Option<&BatchTable<T>> =
                side.and_then(|side| pointers.tables[side].downcast_ref());
            let own =
                own.ok_or_else(|| Error::invalid(argument, "its pointers are for another member"))?;
            (data, table, layout) = (pointers.base, Some(own), member.with_batch(own.count(), 0));
        }
        let buffer = if layout.is_empty() {
            Buffer::from_raw(queue, 0, 0)?
        } else {
            wrap(argument, queue, data)?
        };
        Ok(Held { argument, flags, buffer, layout, table })
    }

    /// The same for an output that may be left out.
    pub(crate) unsafe fn hold_any<'a, T: Scalar>(
        &self,
        argument: &'static str,
        queue: &Queue,
    ) -> Result<Option<Held<'a, T>>> {
        (self.r#type != 0).then(|| self.hold(argument, queue)).transpose()
    }
}

/// A view's error, under the name of its argument.
fn named<V>(argument: &'static str, view: Result<V>) -> Result<V> {
    view.map_err(|error| match error {
        Error::InvalidArgument { cause, .. } => Error::invalid(argument, cause),
        other => other,
    })
}

fn triangle<'a, T: Scalar, A>(
    argument: &'static str,
    flags: u32,
    view: View<'a, T, A>,
) -> Result<Triangle<'a, T, A>> {
    let own = view.triangle(match flags & (TESSAL_LOWER | TESSAL_UPPER) {
        TESSAL_LOWER => Uplo::Lower,
        TESSAL_UPPER => Uplo::Upper,
        _ => return Err(Error::invalid(argument, "it needs one of TESSAL_LOWER and TESSAL_UPPER")),
    });
    Ok(if flags & TESSAL_UNIT != 0 { own.unit() } else { own })
}

impl<T: Scalar> Held<'_, T> {
    pub fn is_triangle(&self) -> bool {
        self.flags & !TESSAL_CONJUGATED != 0
    }

    fn check_general(&self) -> Result<()> {
        if self.is_triangle() {
            Err(Error::invalid(self.argument, "it cannot be a triangle"))
        } else {
            Ok(())
        }
    }

    fn whole(&self) -> Result<MatRef<'_, T>> {
        let view = self
            .table
            .map_or_else(|| self.buffer.view(self.layout), |table| self.buffer.batch(table));
        named(self.argument, view)
            .map(|view| if self.flags & TESSAL_CONJUGATED != 0 { view.conjugate() } else { view })
    }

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

    pub fn view(&self) -> Result<MatRef<'_, T>> {
        self.check_general().and_then(|()| self.whole())
    }

    pub fn view_mut(&mut self) -> Result<MatMut<'_, T>> {
        self.check_general().and_then(|()| self.whole_mut())
    }

    pub fn triangle(&self) -> Result<TriRef<'_, T>> {
        triangle(self.argument, self.flags, self.whole()?)
    }

    pub fn triangle_mut(&mut self) -> Result<TriMut<'_, T>> {
        triangle(self.argument, self.flags, self.whole_mut()?)
    }
}

#[allow(clippy::large_enum_variant, reason = "a box would make each call allocate")]
pub enum Factor<'a, T> {
    Host(T),
    Device(Held<'a, T>),
}

impl tessal_scalar {
    pub(crate) unsafe fn hold<'a, T: Scalar>(
        &self,
        argument: &'static str,
        queue: &Queue,
    ) -> Result<Factor<'a, T>> {
        match self.device.as_ref() {
            Some(device) => device.hold(argument, queue).map(Factor::Device),
            None if self.im != 0.0 && !T::PRECISION.is_complex() => {
                Err(Error::invalid(argument, "it must be real"))
            }
            None => Ok(Factor::Host(T::from_c64(c64::new(self.re, self.im)))),
        }
    }
}

impl<T: Scalar> Factor<'_, T> {
    pub fn get(&self) -> Result<Coefficient<'_, T>> {
        match self {
            Self::Host(value) => Ok((*value).into()),
            Self::Device(held) => held.view().map(Into::into),
        }
    }
}
