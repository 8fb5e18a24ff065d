//! An argument on a device. Its type is hidden until a routine's call asks for a view, so that only
//! the call is compiled for each precision.

use std::any::Any;

use tessal_core::op::Operand;
use tessal_core::view::Structure;
use tessal_core::{
    BatchTable, Buffer, Coefficient, MatMut, MatRef, Queue, Result, Scalar, Structured, TriMut,
    TriRef, Uplo, blas, c64, with_scalar,
};

use super::{Image, Site, Storage};
use crate::problem::Argument;

/// One matrix or scalar argument on a device.
pub struct Slot {
    pub argument: Argument,
    pub site: Site,
    /// The values of an argument that is passed from the host.
    pub host: Option<Vec<c64>>,
    /// A `Typed` of the argument's precision.
    typed: Box<dyn Any + Send + Sync>,
}

struct Typed<T> {
    buffer: Buffer<T>,
    table: Option<BatchTable<T>>,
}

/// Evaluates an expression with a name bound to a slot's triangle for reading, in whichever storage
/// it has.
macro_rules! with_triangle {
    ($slot:expr, $T:ty, $name:ident => $body:expr) => {{
        let (slot, view) = (&$slot, $slot.view::<$T>()?);
        match slot.site.form.storage {
            $crate::stage::Storage::Full => {
                with_triangle!(@ slot, view.triangle(slot.uplo()), $name => $body)
            }
            $crate::stage::Storage::Band(_) => {
                with_triangle!(@ slot, view.triangular_band(slot.uplo())?, $name => $body)
            }
            $crate::stage::Storage::Packed => {
                with_triangle!(@ slot, view.packed(slot.uplo())?, $name => $body)
            }
        }
    }};
    (@ $slot:expr, $held:expr, $name:ident => $body:expr) => {{
        let (transposed, unit) = ($slot.site.form.transposed, $slot.is_unit());
        let held = $held;
        let held = if transposed { held.transpose() } else { held };
        let $name = if unit { held.unit() } else { held };
        $body
    }};
}
pub(crate) use with_triangle;

/// Evaluates an expression with a name bound to a slot's triangle for writing, in full or packed
/// storage.
macro_rules! with_triangle_mut {
    ($slot:expr, $T:ty, $name:ident => $body:expr) => {{
        let (uplo, slot) = ($slot.uplo(), &mut *$slot);
        if slot.site.form.storage == $crate::stage::Storage::Packed {
            $crate::stage::with_triangle!(@ slot, slot.view_mut::<$T>()?.packed(uplo)?, $name => $body)
        } else {
            let $name = slot.triangle_mut::<$T>()?;
            $body
        }
    }};
}
pub(crate) use with_triangle_mut;

impl Slot {
    fn new<T: Scalar>(
        queue: &Queue,
        argument: &Argument,
        site: Site,
        buffer: Buffer<T>,
    ) -> Result<Self> {
        let host = argument.on_host.then(|| argument.member(0).column(0));
        let table =
            site.offsets().map(|(member, offsets)| BatchTable::new(queue, member, &offsets));
        let typed = Box::new(Typed { buffer, table: table.transpose()? });
        Ok(Self { argument: argument.clone(), site, host, typed })
    }

    pub fn from_image(
        queue: &Queue,
        argument: &Argument,
        site: Site,
        image: &Image,
    ) -> Result<Self> {
        with_scalar!(argument.precision, T => {
            Self::new(queue, argument, site, Buffer::<T>::from_slice(queue, image.values())?)
        })
    }

    pub fn zeros(queue: &Queue, argument: &Argument, site: Site, len: usize) -> Result<Self> {
        with_scalar!(argument.precision, T => {
            Self::new(queue, argument, site, Buffer::<T>::zeros(queue, len)?)
        })
    }

    pub fn write(&mut self, queue: &Queue, start: usize, image: &Image) -> Result<()> {
        with_scalar!(image.precision, T => {
            self.typed_mut::<T>().buffer.write(queue, start, image.values())
        })
    }

    pub fn read(&self, queue: &Queue) -> Result<Image> {
        with_scalar!(self.argument.precision, T => {
            let buffer = &self.typed::<T>().buffer;
            let mut image = Image::zeros(T::PRECISION, buffer.len())?;
            buffer.read(queue, 0, image.values_mut()).map(|()| image)
        })
    }

    pub fn copy_from(&mut self, queue: &Queue, from: &Self) -> Result<()> {
        with_scalar!(self.argument.precision, T => blas::copy(queue, from.view::<T>()?, self.view_mut()?))
    }

    pub fn operand(&self) -> Result<Operand> {
        with_scalar!(self.argument.precision, T => Ok(self.view::<T>()?.operand()))
    }

    fn typed<T: Scalar>(&self) -> &Typed<T> {
        self.typed.downcast_ref().expect("a call asks for the precision that it declared")
    }

    fn typed_mut<T: Scalar>(&mut self) -> &mut Typed<T> {
        self.typed.downcast_mut().expect("a call asks for the precision that it declared")
    }

    /// The triangle that the array holds by columns.
    pub fn uplo(&self) -> Uplo {
        let uplo = self.site.form.held().structure.uplo();
        uplo.expect("a call asks for the triangle that it declared")
    }

    pub fn is_unit(&self) -> bool {
        matches!(self.argument.structure, Structure::UnitTriangular(_))
    }

    /// A view of the array, whatever its storage scheme means.
    pub fn view<T: Scalar>(&self) -> Result<MatRef<'_, T>> {
        let view = match self.typed() {
            Typed { buffer, table: Some(table) } => buffer.batch(table),
            Typed { buffer, table: None } => buffer.view(self.site.layout),
        }?;
        Ok(if self.argument.place.conjugated { view.conjugate() } else { view })
    }

    pub fn view_mut<T: Scalar>(&mut self) -> Result<MatMut<'_, T>> {
        let layout = self.site.layout;
        match self.typed_mut() {
            Typed { buffer, table: Some(table) } => buffer.batch_mut(table),
            Typed { buffer, table: None } => buffer.view_mut(layout),
        }
    }

    /// The triangle of an argument in full storage.
    pub fn triangle<T: Scalar>(&self) -> Result<TriRef<'_, T>> {
        let triangle = self.view()?.triangle(self.uplo());
        Ok(if self.is_unit() { triangle.unit() } else { triangle })
    }

    pub fn triangle_mut<T: Scalar>(&mut self) -> Result<TriMut<'_, T>> {
        let (uplo, unit) = (self.uplo(), self.is_unit());
        let triangle = self.view_mut()?.triangle(uplo);
        Ok(if unit { triangle.unit() } else { triangle })
    }

    /// A view with the argument's structure and storage scheme.
    pub fn structured<T: Scalar>(&self) -> Result<Structured<'_, T>> {
        let (form, held) = (self.site.form, self.site.form.held());
        Ok(match (form.structure, held.storage) {
            (Structure::General, Storage::Band([lower, upper])) => {
                let band = self.view()?.band(held.rows, lower, upper)?;
                if form.transposed { band.transpose() } else { band }
            }
            (Structure::General, _) => self.view()?.into(),
            (structure, _) => with_triangle!(self, T, a => match structure {
                Structure::Symmetric(_) => a.symmetric(),
                Structure::Hermitian(_) => a.hermitian(),
                _ => a.into(),
            }),
        })
    }

    /// The value of a scalar that is passed from the host.
    pub fn value<T: Scalar>(&self) -> Option<T> {
        self.host.as_ref().map(|values| T::from_c64(values[0]))
    }

    /// The argument as `alpha` or `beta`, on the host or the device.
    pub fn coefficient<T: Scalar>(&self) -> Result<Coefficient<'_, T>> {
        self.value::<T>().map_or_else(|| self.view().map(Into::into), |value| Ok(value.into()))
    }
}
