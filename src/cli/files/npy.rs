//! NumPy's `.npy`. `npyz` parses the header, and the values go straight to their place.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};

use bytemuck::Pod;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use rayon::prelude::*;
use tessal::{c32, c64, f16};

use super::dense::zeros;
use super::{Dense, Input, Values, with_values};
use crate::cli::Result;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Far more than the header of any matrix has. The parser allocates and recurses as it is told.
const LONGEST_HEADER: usize = 1 << 16;
const MOST_BRACKETS: usize = 8;

/// The bytes that one thread reads at a time.
const CHUNK: usize = 16 << 20;

const NOT_NUMBERS: &str = "the elements must be floats, complex numbers, integers or booleans";

pub fn read(mut input: Input) -> Result<Dense> {
    let matrix = read_matrix(&mut input).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => input.error("the file ends too soon"),
        _ => input.error(error),
    })?;
    match matrix.first_not_finite::<c64>() {
        Some(entry) => Err(input.error(format_args!("{entry} is not finite"))),
        None => Ok(matrix),
    }
}

/// The header, and its length in bytes.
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

fn read_matrix(input: &mut Input) -> io::Result<Dense> {
    let (header, offset) = read_header(input)?;
    let size = |size: u64| usize::try_from(size).map_err(io::Error::other);
    let (rows, cols) = match *header.shape() {
        [rows] => (size(rows)?, 1),
        [rows, cols] => (size(rows)?, size(cols)?),
        ref shape => {
            let cause = format!("a matrix has 1 or 2 dimensions, but the shape is {shape:?}");
            return Err(io::Error::other(cause));
        }
    };
    let DType::Plain(element) = header.dtype() else { return Err(io::Error::other(NOT_NUMBERS)) };
    let native = if cfg!(target_endian = "big") { Endianness::Big } else { Endianness::Little };
    let parts = if element.type_char() == TypeChar::Complex { 2 } else { 1 };
    let swapped = (element.endianness() != native).then_some(parts);
    let body = Body { input, offset, rows, cols, swapped };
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
    let (row_major, vector) = (header.order() == Order::C, header.shape().len() == 1);
    Ok(Dense { rows, cols, row_major, vector, values })
}

/// The values, which start at `offset`, where the reader is.
struct Body<'a, 'b> {
    input: &'a mut Input<'b>,
    offset: u64,
    rows: usize,
    cols: usize,
    /// If the byte order is not this machine's, how many numbers make one value.
    swapped: Option<usize>,
}

impl Body<'_, '_> {
    fn read<T: Pod>(self) -> io::Result<Vec<T>> {
        let Self { input, offset, rows, cols, swapped } = self;
        let misfit =
            |how| io::Error::other(format!("the file is too {how} for {rows} × {cols} values"));
        let len = (rows as u128 * cols as u128).saturating_mul(size_of::<T>() as u128);
        let room = u128::from(input.capacity.saturating_sub(offset));
        if len > room {
            return Err(misfit("short"));
        }
        let mut values = zeros::<T>(rows, cols).map_err(io::Error::other)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        let too_long = if input.seekable && bytes.len() > CHUNK {
            let path = input.path;
            bytes.par_chunks_mut(CHUNK).enumerate().try_for_each(|(index, chunk)| {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(offset + (index * CHUNK) as u64))?;
                file.read_exact(chunk)
            })?;
            len < room
        } else {
            input.reader.read_exact(bytes)?;
            input.reader.read(&mut [0])? > 0
        };
        if too_long {
            return Err(misfit("long"));
        }
        if let Some(parts) = swapped {
            bytes.par_chunks_mut(size_of::<T>() / parts).for_each(<[u8]>::reverse);
        }
        Ok(values)
    }

    fn widen<S: Pod, T: Pod>(self, convert: fn(S) -> T) -> io::Result<Vec<T>> {
        let (rows, cols, narrow) = (self.rows, self.cols, self.read::<S>()?);
        let mut values = zeros(rows, cols).map_err(io::Error::other)?;
        values.iter_mut().zip(narrow).for_each(|(wide, narrow)| *wide = convert(narrow));
        Ok(values)
    }
}

pub fn write(to: &mut dyn Write, matrix: &Dense) -> io::Result<()> {
    let shape = [matrix.rows as u64, matrix.cols as u64];
    let shape = if matrix.vector { &shape[..1] } else { &shape };
    let order = if matrix.row_major || matrix.vector { Order::C } else { Order::Fortran };
    with_values!(matrix, values => {
        let options = WriteOptions::new().default_dtype().shape(shape).order(order);
        let mut writer = options.writer(to).begin_nd()?;
        writer.extend(values.iter().copied())?;
        writer.finish()
    })
}
