//! An argument on a device. Its type is hidden until a routine's call asks for a view, so that only
//! the call is compiled for each precision.

use std::any::Any;

use tessal_core::op::Operand;
use tessal_core::view::Structure;
use tessal_core::{
    Buffer, Coefficient, Layout, MatMut, MatRef, Queue, Result, Scalar, Structured, TriMut, TriRef,
    Uplo, blas, with_scalar,
};

use super::Image;
use crate::problem::Argument;

pub struct Slot {
    pub argument: Argument,
    pub layout: Layout,
    /// The value of a scalar that is passed from the host.
    host: Option<tessal_core::c64>,
    buffer: Box<dyn Any + Send + Sync>,
}

impl Slot {
    fn new(argument: &Argument, layout: Layout, buffer: Box<dyn Any + Send + Sync>) -> Self {
        let host = argument.on_host.then(|| argument.member(0).at(0, 0));
        Self { argument: argument.clone(), layout, host, buffer }
    }

    pub fn from_image(
        queue: &Queue,
        argument: &Argument,
        layout: Layout,
        image: &Image,
    ) -> Result<Self> {
        with_scalar!(argument.precision, T => {
            Ok(Self::new(argument, layout, Box::new(Buffer::<T>::from_slice(queue, image.values())?)))
        })
    }

    pub fn zeros(queue: &Queue, argument: &Argument, layout: Layout, len: usize) -> Result<Self> {
        with_scalar!(argument.precision, T => {
            Ok(Self::new(argument, layout, Box::new(Buffer::<T>::zeros(queue, len)?)))
        })
    }

    pub fn write(&mut self, queue: &Queue, start: usize, image: &Image) -> Result<()> {
        with_scalar!(image.precision, T => self.buffer_mut::<T>().write(queue, start, image.values()))
    }

    pub fn read(&self, queue: &Queue) -> Result<Image> {
        with_scalar!(self.argument.precision, T => {
            let mut image = Image::zeros(T::PRECISION, self.buffer::<T>().len())?;
            self.buffer::<T>().read(queue, 0, image.values_mut()).map(|()| image)
        })
    }

    pub fn copy_from(&mut self, queue: &Queue, from: &Self) -> Result<()> {
        with_scalar!(self.argument.precision, T => blas::copy(queue, from.view::<T>()?, self.view_mut()?))
    }

    pub fn operand(&self) -> Result<Operand> {
        with_scalar!(self.argument.precision, T => Ok(self.view::<T>()?.operand()))
    }

    fn buffer<T: Scalar>(&self) -> &Buffer<T> {
        self.buffer.downcast_ref().expect("a call asks for the precision that it declared")
    }

    fn buffer_mut<T: Scalar>(&mut self) -> &mut Buffer<T> {
        self.buffer.downcast_mut().expect("a call asks for the precision that it declared")
    }

    fn uplo(&self) -> Uplo {
        self.argument.structure.uplo().expect("a call asks for the triangle that it declared")
    }

    pub fn view<T: Scalar>(&self) -> Result<MatRef<'_, T>> {
        let view = self.buffer().view(self.layout)?;
        Ok(if self.argument.place.conjugated { view.conjugate() } else { view })
    }

    pub fn view_mut<T: Scalar>(&mut self) -> Result<MatMut<'_, T>> {
        let layout = self.layout;
        self.buffer_mut().view_mut(layout)
    }

    pub fn triangle<T: Scalar>(&self) -> Result<TriRef<'_, T>> {
        let triangle = self.view()?.triangle(self.uplo());
        let unit = matches!(self.argument.structure, Structure::UnitTriangular(_));
        Ok(if unit { triangle.unit() } else { triangle })
    }

    pub fn triangle_mut<T: Scalar>(&mut self) -> Result<TriMut<'_, T>> {
        let uplo = self.uplo();
        Ok(self.view_mut()?.triangle(uplo))
    }

    pub fn structured<T: Scalar>(&self) -> Result<Structured<'_, T>> {
        Ok(match self.argument.structure {
            Structure::General => self.view()?.into(),
            Structure::Symmetric(_) => self.triangle()?.symmetric(),
            Structure::Hermitian(_) => self.triangle()?.hermitian(),
            _ => self.triangle()?.into(),
        })
    }

    pub fn value<T: Scalar>(&self) -> Option<T> {
        self.host.map(T::from_c64)
    }

    pub fn coefficient<T: Scalar>(&self) -> Result<Coefficient<'_, T>> {
        self.value::<T>().map_or_else(|| self.view().map(Into::into), |value| Ok(value.into()))
    }
}
