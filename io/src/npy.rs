//! NumPy's `.npy` format. `npyz` parses the header, and the values are read straight into the
//! matrix's memory.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use rayon::prelude::*;
use tessal_core::{c32, c64, f16};

use crate::memory::zeros;

use crate::{Dense, Error, Input, Result, Values, entry_name, with_values};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Limits on a header's bytes and brackets, far above those of any matrix. The parser would
/// allocate and recurse as far as a file told it to.
const LONGEST_HEADER: usize = 1 << 16;
const MOST_BRACKETS: usize = 8;

/// The bytes that one thread reads at a time.
const CHUNK: usize = 16 << 20;

const NOT_NUMBERS: &str = "the elements must be floats, complex numbers, integers or booleans";

/// An open file whose header has been read, and whose length suffices for the shape in it.
pub struct Npy<'a> {
    input: Input<'a>,
    header: NpyHeader,
    /// The byte at which the values start.
    offset: u64,
    pub size: [usize; 2],
}

/// Turns an error of reading into one that names the file.
fn failure(input: &Input, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => input.error("the file ends too soon"),
        _ => input.error(error),
    }
}

impl<'a> Npy<'a> {
    pub fn open(mut input: Input<'a>) -> Result<Self> {
        let read = read_header(&mut input).and_then(|(header, offset)| {
            Ok((size_of_matrix(&input, &header, offset)?, header, offset))
        });
        let (size, header, offset) = read.map_err(|error| failure(&input, error))?;
        Ok(Self { input, header, offset, size })
    }

    /// Reads the matrix, or the `part` of it in some ascending rows and columns. From a file that
    /// is not gzipped, nothing outside the part is read.
    pub fn read(mut self, part: Option<&[Vec<usize>; 2]>) -> Result<Dense> {
        let matrix = read_matrix(&mut self, part).map_err(|error| failure(&self.input, error))?;
        let in_whole = |[i, j]: [usize; 2]| part.map_or([i, j], |[rows, cols]| [rows[i], cols[j]]);
        match matrix.first_not_finite::<c64>().map(in_whole).map(entry_name) {
            Some(entry) => Err(self.input.error(format_args!("{entry} is not finite"))),
            None => Ok(matrix),
        }
    }
}

/// Reads the header, and returns it with its length in bytes.
fn read_header(input: &mut Input) -> io::Result<(NpyHeader, u64)> {
    let mut bytes = vec![0; 12];
    input.reader.read_exact(&mut bytes)?;
    let len = match bytes[MAGIC.len()..] {
        [1, _, a, b, ..] => 10 + u64::from(u16::from_le_bytes([a, b])),
        _ => 12 + u64::from(u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]])),
    };
    if !(12..=LONGEST_HEADER as u64).contains(&len) {
        return Err(io::Error::other(format!("a header of {len} bytes is not that of a matrix")));
    }
    bytes.resize(len as usize, 0);
    input.reader.read_exact(&mut bytes[12..])?;
    if bytes.iter().filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err(io::Error::other(NOT_NUMBERS));
    }
    let header = NpyHeader::from_reader(&bytes[..]);
    Ok((header.map_err(|error| io::Error::other(format!("bad header: {error}")))?, len))
}

fn wrong_length(how: &str, [rows, cols]: [usize; 2]) -> io::Error {
    io::Error::other(format!("the file is too {how} for {rows} × {cols} values"))
}

/// Returns the rows and columns in a header, unless the file is too short for them.
fn size_of_matrix(input: &Input, header: &NpyHeader, offset: u64) -> io::Result<[usize; 2]> {
    let size = |size: u64| usize::try_from(size).map_err(io::Error::other);
    let (rows, cols) = match *header.shape() {
        [rows] => (size(rows)?, 1),
        [rows, cols] => (size(rows)?, size(cols)?),
        ref shape => {
            let cause = format!("a matrix has 1 or 2 dimensions, but the shape is {shape:?}");
            return Err(io::Error::other(cause));
        }
    };
    let len = (rows as u128 * cols as u128)
        .saturating_mul(header.dtype().num_bytes().unwrap_or(0) as u128);
    match len > u128::from(input.capacity.saturating_sub(offset)) {
        true => Err(wrong_length("short", [rows, cols])),
        false => Ok([rows, cols]),
    }
}

fn read_matrix(
    Npy { input, header, offset, size }: &mut Npy,
    part: Option<&[Vec<usize>; 2]>,
) -> io::Result<Dense> {
    let row_major = header.order() == Order::C;
    let is_vector = header.shape().len() == 1;
    let [rows, cols] = part.map_or(*size, |part| part.each_ref().map(Vec::len));
    let DType::Plain(element) = header.dtype() else { return Err(io::Error::other(NOT_NUMBERS)) };
    let native = if cfg!(target_endian = "big") { Endianness::Big } else { Endianness::Little };
    let parts = if element.type_char() == TypeChar::Complex { 2 } else { 1 };
    let swapped = (element.endianness() != native).then_some(parts);
    let selection = part.map(|[rows, cols]| {
        if row_major {
            Selection { lines: rows, within: cols, len: size[1] }
        } else {
            Selection { lines: cols, within: rows, len: size[0] }
        }
    });
    let body = Body { input, offset: *offset, size: *size, rows, cols, selection, swapped };
    let values: Values = match (element.type_char(), element.num_bytes().unwrap_or(0)) {
        (TypeChar::Float, 2) => body.widen(f16::to_f32)?.into(),
        (TypeChar::Float, 4) => body.read::<f32>()?.into(),
        (TypeChar::Float, 8) => body.read::<f64>()?.into(),
        (TypeChar::Complex, 8) => body.read::<c32>()?.into(),
        (TypeChar::Complex, 16) => body.read::<c64>()?.into(),
        (TypeChar::Int, 1) => body.widen::<i8, f64>(f64::from)?.into(),
        (TypeChar::Int, 2) => body.widen::<i16, f64>(f64::from)?.into(),
        (TypeChar::Int, 4) => body.widen::<i32, f64>(f64::from)?.into(),
        (TypeChar::Int, 8) => body.widen(|value: i64| value as f64)?.into(),
        (TypeChar::Uint | TypeChar::Bool, 1) => body.widen::<u8, f64>(f64::from)?.into(),
        (TypeChar::Uint, 2) => body.widen::<u16, f64>(f64::from)?.into(),
        (TypeChar::Uint, 4) => body.widen::<u32, f64>(f64::from)?.into(),
        (TypeChar::Uint, 8) => body.widen(|value: u64| value as f64)?.into(),
        _ => {
            return Err(io::Error::other(format!(
                "{NOT_NUMBERS} of up to 64 bits, not `{element}`"
            )));
        }
    };
    Ok(Dense { rows, cols, row_major, is_vector, values })
}

/// The values of a file, which start at `offset`, where the reader stands.
struct Body<'a, 'b> {
    input: &'a mut Input<'b>,
    offset: u64,
    /// The rows and columns of the whole matrix.
    size: [usize; 2],
    /// The size of the part that is read.
    rows: usize,
    cols: usize,
    selection: Option<Selection<'a>>,
    /// If the byte order is not this machine's, how many numbers make one value.
    swapped: Option<usize>,
}

impl Body<'_, '_> {
    /// Reads the values in the type that the file has.
    fn read<T: Pod>(self) -> io::Result<Vec<T>> {
        let Self { input, offset, size, rows, cols, selection, swapped } = self;
        let len = (size[0] * size[1] * size_of::<T>()) as u64;
        let mut values = zeros::<T>(rows, cols).map_err(io::Error::other)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        let too_long = if let Some(selection) = selection {
            selection.read(input, offset..offset + len, size_of::<T>(), bytes)?
        } else if input.seekable && bytes.len() > CHUNK {
            let path = input.path;
            read_in_parallel(path, offset, bytes)?;
            offset + len < input.capacity
        } else {
            input.reader.read_exact(bytes)?;
            input.reader.read(&mut [0])? > 0
        };
        if too_long {
            return Err(wrong_length("long", size));
        }
        if let Some(parts) = swapped {
            swap_bytes(bytes, size_of::<T>() / parts);
        }
        Ok(values)
    }

    /// Reads values of type `S`, and converts each to `T`.
    fn widen<S: Pod, T: Pod>(self, convert: fn(S) -> T) -> io::Result<Vec<T>> {
        let (rows, cols, narrow) = (self.rows, self.cols, self.read::<S>()?);
        let mut values = zeros(rows, cols).map_err(io::Error::other)?;
        values.iter_mut().zip(narrow).for_each(|(wide, narrow)| *wide = convert(narrow));
        Ok(values)
    }
}

/// Fills `bytes` from a file, starting at `offset`, with a thread for each chunk.
fn read_in_parallel(path: &Path, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    bytes.par_chunks_mut(CHUNK).enumerate().try_for_each(|(index, chunk)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset + (index * CHUNK) as u64))?;
        file.read_exact(chunk)
    })
}

/// Reverses the byte order of each number, which takes `width` bytes.
fn swap_bytes(bytes: &mut [u8], width: usize) {
    bytes.par_chunks_mut(width).for_each(<[u8]>::reverse);
}

/// The part of a file to read. A line is a row or a column, whichever is contiguous in the file.
struct Selection<'a> {
    /// The lines that are wanted.
    lines: &'a [usize],
    /// The positions that are wanted in each of those lines.
    within: &'a [usize],
    /// The number of values in a whole line.
    len: usize,
}

impl Selection<'_> {
    /// Fills `to` with the selected values, each of `size` bytes, from the bytes `body` of the
    /// file. Returns whether the file goes on after `body`.
    fn read(
        &self,
        input: &mut Input,
        body: Range<u64>,
        size: usize,
        mut to: &mut [u8],
    ) -> io::Result<bool> {
        let mut plain = input.seekable.then(|| File::open(input.path)).transpose()?;
        let mut at = body.start;
        let mut read_at = |start: u64, to: &mut [u8]| match &mut plain {
            Some(file) => file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(to)),
            None => {
                let gap = start - std::mem::replace(&mut at, start + to.len() as u64);
                match io::copy(&mut input.reader.by_ref().take(gap), &mut io::sink())? < gap {
                    true => Err(ErrorKind::UnexpectedEof.into()),
                    false => input.reader.read_exact(to),
                }
            }
        };
        let runs = Vec::from_iter(self.within.chunk_by(|index, next| index + 1 == *next));
        for (line, run) in
            self.lines.iter().flat_map(|line| runs.iter().map(move |run| (line, run)))
        {
            let piece = to.split_off_mut(..run.len() * size).expect("the buffer holds every run");
            read_at(body.start + ((line * self.len + run[0]) * size) as u64, piece)?;
        }
        read_at(body.end, &mut [])?;
        match &plain {
            Some(_) => Ok(body.end < input.capacity),
            // This is also where a gzip's checksum is tested.
            None => Ok(input.reader.read(&mut [0])? > 0),
        }
    }
}

/// Writes a matrix in its precision and storage order.
pub fn write(to: &mut dyn Write, matrix: &Dense) -> io::Result<()> {
    let shape = [matrix.rows as u64, matrix.cols as u64];
    let shape = if matrix.is_vector { &shape[..1] } else { &shape };
    let order = if matrix.row_major || matrix.is_vector { Order::C } else { Order::Fortran };
    with_values!(matrix, values => {
        let options = WriteOptions::new().default_dtype().shape(shape).order(order);
        let mut writer = options.writer(to).begin_nd()?;
        writer.extend(values.iter().copied())?;
        writer.finish()
    })
}
