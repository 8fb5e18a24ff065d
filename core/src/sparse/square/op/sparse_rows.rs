//! The op that goes along the rows of a sparse matrix whose values are on the device.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, records, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, add_exactly, largest_part};
use crate::routines::scaling::op::{ilogb, ldexp};

/// The bit of an entry's place that says that the entry is the conjugate of the value there.
pub const MIRRORED_ENTRY: u32 = 1 << 31;

/// The bit of a target that says that it gets the conjugate.
pub const CONJUGATED_TARGET: u64 = 1 << 63;

/// What [`SparseRows`] does with `Â`, which is `A` with its rows and columns scaled.
#[derive(Clone, Debug)]
pub enum RowsStep {
    /// Writes to `out`, a real column, the exponents that would bring the largest part in each row
    /// to between 1 and 2, in place of the rows' own.
    Normalize,
    /// Writes to `out` the mean of those exponents and the rows' present ones, which is a step of
    /// Ruiz's iteration for a Hermitian matrix. With `true`, only the diagonal counts, and it is
    /// brought to between 1 and 4.
    Balance(bool),
    /// Copies each entry of `Â` that is not mirrored to `out`, a column. The operand has the `u64`
    /// offset there for each place among the values.
    Scatter(Operand),
    /// `out -= Â X`, for this general `X`. The sums are compensated, and in single precision so are the products.
    Subtract(Operand),
    /// `out += |Â| X`, for this real and general `X`. A magnitude is `|re| + |im|`.
    AddMagnitudes(Operand),
}

/// Takes a step with each row of a square sparse matrix. The tables are columns of indices that all
/// members share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SparseRows {
    /// What is done.
    pub step: RowsStep,
    /// Where each row's entries start, and then their number.
    pub starts: Operand,
    /// Two indices for each entry: its column, and its place among the values.
    pub entries: Operand,
    /// The rows that have more than [`LONG`](Self::LONG) entries.
    pub long_rows: Operand,
    /// Whether the imaginary part of the diagonal is ignored.
    pub is_hermitian: bool,
    /// The values: a general column for each member.
    pub values: Operand,
    /// The exponents of two that scale the rows, and those that scale the columns: real columns.
    pub exponents: [Operand; 2],
    /// The result, as the step defines it.
    pub out: Output,
}

impl SparseRows {
    /// The most entries of a row that is not long.
    pub const LONG: usize = 512;

    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold, and the tables keep to the operands.
        unsafe {
            let (starts, entries) =
                (records::<u32>(&self.starts), records::<[u32; 2]>(&self.entries));
            let (values, n) = (self.values.address(member) as *const T, starts.len() - 1);
            let [of_rows, of_cols] = self
                .exponents
                .each_ref()
                .map(|all| std::slice::from_raw_parts(all.address(member) as *const T::Real, n));
            let exponent = |of: &[T::Real], index: usize| of[index].into() as i32;
            let row = |i: usize| {
                entries[starts[i] as usize..starts[i + 1] as usize].iter().map(
                    move |&[j, place]| {
                        let x = *values.offset(
                            (place & !MIRRORED_ENTRY) as isize * self.values.layout.row_stride(),
                        );
                        let x = if (place & MIRRORED_ENTRY != 0) != self.values.conjugated {
                            x.conjugate()
                        } else {
                            x
                        };
                        (
                            j as usize,
                            place,
                            if self.is_hermitian && j as usize == i {
                                T::from_real(x.real())
                            } else {
                                x
                            },
                        )
                    },
                )
            };
            let scaled = |i: usize, j: usize, x: T| {
                let power = exponent(of_rows, i) + exponent(of_cols, j);
                T::from_parts(ldexp(x.real(), power), ldexp(x.imag(), power))
            };
            match &self.step {
                RowsStep::Normalize | RowsStep::Balance(_) => {
                    let is_diagonal = matches!(self.step, RowsStep::Balance(true));
                    Host::<T::Real>::new(&self.out, member).set_column(0, |i| {
                        let sizes = row(i)
                            .filter(|entry| !is_diagonal || entry.0 == i)
                            .map(|(j, _, x)| (j, largest_part(x).into()));
                        let counted =
                            sizes.filter(|&(_, size): &(_, f64)| size > 0.0 && size.is_finite());
                        let top = counted.map(|(j, size)| ilogb(size) + exponent(of_cols, j)).max();
                        let present = exponent(of_rows, i);
                        let new = top.map_or(present, |top| match self.step {
                            RowsStep::Normalize => -top,
                            _ => present - ((top + present) >> 1),
                        });
                        T::Real::from_c64(f64::from(new).into())
                    });
                }
                RowsStep::Scatter(targets) => {
                    let (targets, mut out) =
                        (records::<u64>(targets), Host::<T>::new(&self.out, member));
                    let out = out.column(0);
                    for i in 0..n {
                        for (j, place, x) in row(i).filter(|entry| entry.1 & MIRRORED_ENTRY == 0) {
                            let (target, x) = (targets[place as usize], scaled(i, j, x));
                            out[(target & !CONJUGATED_TARGET) as usize] =
                                if target & CONJUGATED_TARGET != 0 { x.conjugate() } else { x };
                        }
                    }
                }
                RowsStep::Subtract(x) => {
                    let (x, mut out) =
                        (Host::<T>::new(x, member), Host::<T>::new(&self.out, member));
                    for (side, i) in
                        (0..self.out.cols()).flat_map(|side| (0..n).map(move |i| (side, i)))
                    {
                        let wide = |x: T| T::Double::from_c64(x.to_c64());
                        let mut sum = [wide(out.stored(i, side)), T::Double::ZERO];
                        row(i).for_each(|(j, _, a)| {
                            add_exactly(&mut sum, -wide(scaled(i, j, a)) * wide(x.stored(j, side)))
                        });
                        out.set(i, side, T::from_c64((sum[0] + sum[1]).to_c64()));
                    }
                }
                RowsStep::AddMagnitudes(x) => {
                    let (x, mut out) =
                        (Host::<T::Real>::new(x, member), Host::<T::Real>::new(&self.out, member));
                    for (side, i) in
                        (0..self.out.cols()).flat_map(|side| (0..n).map(move |i| (side, i)))
                    {
                        let sum = row(i).fold(out.stored(i, side), |sum, (j, _, a)| {
                            sum + scaled(i, j, a).abs1() * x.stored(j, side)
                        });
                        out.set(i, side, sum);
                    }
                }
            }
        }
    }
}

impl Operation for SparseRows {
    fn name(&self) -> &'static str {
        "sparse_rows"
    }

    fn precision(&self) -> Precision {
        self.values.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(
            self.starts.rows() - 1,
            self.out.cols(),
            self.entries.rows() / 2 / self.starts.rows(),
            self.out.count(),
        )
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let given = match &mut self.step {
            RowsStep::Scatter(x) | RowsStep::Subtract(x) | RowsStep::AddMagnitudes(x) => Some(x),
            _ => None,
        };
        let tables = [&mut self.starts, &mut self.entries, &mut self.long_rows, &mut self.values];
        list_operands(
            tables.into_iter().chain(&mut self.exponents).chain(given),
            [&mut self.out],
            [],
        )
    }

    reference_by_member!(out);
}
