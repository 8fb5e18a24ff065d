//! One argument of all the members of a mixed batch, in one buffer.

use std::any::Any;

use tessal_core::mixed::{BatchMut, BatchRef, Table, Triangle};
use tessal_core::view::{Exclusive, Shared, Structure};
use tessal_core::{Buffer, Layout, Queue, Result, Scalar, blas, with_scalar};

use crate::problem::Argument;
use crate::stage::{Image, Site, Spacing};

/// One argument of every member of a mixed batch, in one buffer on a device.
pub struct Operand {
    /// The first member's argument, for what all members share.
    pub argument: Argument,
    pub sites: Vec<Site>,
    /// What the buffer holds before a call, with NaN wherever the routine may not read.
    pub before: Image,
    /// A `Typed` of the argument's precision.
    typed: Box<dyn Any + Send + Sync>,
}

struct Typed<T> {
    table: Table<T>,
    buffer: Buffer<T>,
    /// What an output is restored from.
    original: Buffer<T>,
}

impl Operand {
    /// Lays out and uploads the same argument of each member.
    pub fn new(queue: &Queue, members: &[&Argument]) -> Result<Self> {
        let (argument, mut end) = (members[0].clone(), 0usize);
        let by_rows = argument.place.by_rows;
        let gap = usize::from(argument.place.spacing != Spacing::Packed);
        let turned = |layout: Layout| if by_rows { layout.transpose() } else { layout };
        let sites = Vec::from_iter(members.iter().map(|member| {
            let form = member.form();
            let (inner, outer) =
                if by_rows { (form.cols, form.rows) } else { (form.rows, form.cols) };
            let layout = Layout::strided(inner, outer, 1, (inner + gap) as isize).with_offset(end);
            end = end.saturating_add((inner + gap).saturating_mul(outer) + 3 * gap);
            Site { form, layout: turned(layout), table: None }
        }));
        with_scalar!(argument.precision, T => {
            // Allocating comes first, since it refuses absurd sizes before the host works on them.
            let mut buffer = Buffer::<T>::zeros(queue, end)?;
            let mut before = Image::poisoned(T::PRECISION, end)?;
            generate(&mut before, members, &sites);
            buffer.write(queue, 0, before.values())?;
            let original = Buffer::from_slice(queue, if argument.is_output { before.values() } else { &[] })?;
            let table = Table::new(queue, &Vec::from_iter(sites.iter().map(|site| turned(site.layout))))?;
            Ok(Self { argument, sites, before, typed: Box::new(Typed { table, buffer, original }) })
        })
    }

    fn typed<T: Scalar>(&self) -> &Typed<T> {
        self.typed.downcast_ref().expect("a call asks for the precision that it declared")
    }

    fn typed_mut<T: Scalar>(&mut self) -> &mut Typed<T> {
        self.typed.downcast_mut().expect("a call asks for the precision that it declared")
    }

    pub fn restore(&mut self, queue: &Queue) -> Result<()> {
        with_scalar!(self.argument.precision, T => {
            let Typed { buffer, original, .. } = self.typed_mut::<T>();
            let all = Layout::column_major(original.len(), 1);
            blas::copy(queue, original.view(all)?, buffer.view_mut(all)?)
        })
    }

    pub fn read(&self, queue: &Queue) -> Result<Image> {
        let mut image = Image::zeros(self.before.precision, self.before.len)?;
        with_scalar!(image.precision, T => self.typed::<T>().buffer.read(queue, 0, image.values_mut()))?;
        Ok(image)
    }

    pub fn table<T: Scalar>(&self) -> &Table<T> {
        &self.typed().table
    }

    /// The value of an argument that is passed from the host.
    pub fn value<T: Scalar>(&self) -> T {
        T::from_c64(self.argument.member(0).at(0, 0))
    }

    pub fn view<T: Scalar>(&self) -> Result<BatchRef<'_, T>> {
        let view = self.table().view(&self.typed().buffer)?;
        let view = if self.argument.place.by_rows { view.transpose() } else { view };
        Ok(if self.argument.place.conjugated { view.conjugate() } else { view })
    }

    pub fn view_mut<T: Scalar>(&mut self) -> Result<BatchMut<'_, T>> {
        let by_rows = self.argument.place.by_rows;
        let Typed { table, buffer, .. } = self.typed_mut();
        table.view_mut(buffer).map(|view| if by_rows { view.transpose() } else { view })
    }

    pub fn triangle<T: Scalar>(&self) -> Result<Triangle<'_, T, Shared>> {
        let structure = self.argument.structure;
        let triangle =
            self.view()?.triangle(structure.uplo().expect("it is declared as a triangle"));
        Ok(if let Structure::UnitTriangular(_) = structure { triangle.unit() } else { triangle })
    }

    pub fn triangle_mut<T: Scalar>(&mut self) -> Result<Triangle<'_, T, Exclusive>> {
        let uplo = self.argument.structure.uplo().expect("it is declared as a triangle");
        Ok(self.view_mut()?.triangle(uplo))
    }
}

/// Writes the values of the members, whose sites ascend.
fn generate(image: &mut Image, members: &[&Argument], sites: &[Site]) {
    let precision = image.precision;
    let (mut bytes, mut parts) = (image.bytes_mut(), Vec::new());
    for (member, site) in sites.iter().enumerate().rev() {
        let part;
        (bytes, part) = bytes.split_at_mut(site.layout.offset() * precision.bytes());
        parts.push((member, site.layout.with_offset(0), part));
    }
    crate::parallel::map(parts, |(member, layout, part)| {
        with_scalar!(precision, T => {
            let part: &mut [T] = bytemuck::cast_slice_mut(part);
            members[member].each_stored(member, &mut |i, j, value| {
                part[layout.index(0, i, j)] = T::from_c64(value)
            });
        })
    });
}
