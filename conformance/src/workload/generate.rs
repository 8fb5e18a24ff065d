//! Allocates the operands of a workload, and fills them in pieces, so that the host never holds a
//! large one whole.

use crate::problem::Argument;

use tessal_core::{Layout, Queue, Result, Scalar, c64, with_scalar};

use crate::stage::{Form, Image, Site, Slot};

/// The elements that are generated and sent at a time.
const PIECE: usize = 1 << 23;

/// The elements that a thread generates at a time.
const CHUNK: usize = 1 << 13;

/// Allocates `count` members of an argument, with no gaps, and full of zeros.
pub fn allocate(queue: &Queue, argument: &Argument, count: usize) -> Result<Slot> {
    let (form, by_rows) = (argument.form(), argument.array_place().by_rows);
    let packed = if by_rows { Layout::row_major } else { Layout::column_major };
    let (rows, cols) = form.array_size();
    let member = rows.saturating_mul(cols);
    let layout = packed(rows, cols).with_batch(count, member as isize);
    Slot::zeros(queue, argument, Site { form, layout, table: None }, member.saturating_mul(count))
}

/// Returns `len` elements of a buffer with no gaps, from `start` on.
fn packed_values(argument: &Argument, form: &Form, start: usize, len: usize) -> Vec<c64> {
    let mut values = Vec::with_capacity(len);
    let (rows, cols) = form.array_size();
    let by_rows = argument.array_place().by_rows;
    let (line, member_len) = (if by_rows { cols } else { rows }, rows * cols);
    while values.len() < len {
        let member = (start + values.len()) / member_len;
        let a = argument.unrounded(member);
        let end = len.min((member + 1) * member_len - start);
        while values.len() < end {
            let at = (start + values.len()) % member_len;
            let (outer, inner) = (at / line, at % line);
            values.extend((inner..line.min(inner + end - values.len())).map(|p| {
                let element = if by_rows { form.element(outer, p) } else { form.element(p, outer) };
                element.map_or(0.0.into(), |(i, j)| a.at(i, j))
            }));
        }
    }
    values
}

/// Fills a slot from [`allocate`] with the argument's values.
pub fn generate(queue: &Queue, argument: &Argument, slot: &mut Slot) -> Result<()> {
    let (form, layout) = (argument.form(), slot.site.layout);
    let len = layout.rows() * layout.cols() * layout.count();
    let mut piece = Image::zeros(argument.precision, len.min(PIECE))?;
    for start in (0..len).step_by(PIECE) {
        piece.len = PIECE.min(len - start);
        let element_bytes = argument.precision.bytes();
        let chunks = piece.bytes_mut().chunks_mut(CHUNK * element_bytes);
        crate::parallel::map(chunks.enumerate(), |(index, chunk)| {
            let len = chunk.len() / element_bytes;
            let values = packed_values(argument, &form, start + index * CHUNK, len);
            with_scalar!(argument.precision, T => {
                let chunk: &mut [T] = bytemuck::cast_slice_mut(chunk);
                chunk.iter_mut().zip(values).for_each(|(to, value)| *to = T::from_c64(value));
            });
        });
        slot.write(queue, start, &piece)?;
    }
    Ok(())
}
