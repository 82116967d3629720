//! Buffers in files: raw little-endian bytes, NumPy's `.npy`, and `.png` pictures.

use std::io::{self, Write};
use std::path::Path;

use npyz::WriterBuilder;
use wavesim_core::MAX_BUFFER_BYTES;

use super::ArrayFormat;
use super::limits::NPY_HEADER_BYTES;
use crate::{Element, Error, Number, files};

/// The elements in a raw or `.npy` file.
pub(super) fn read(path: &Path, element: Element) -> Result<Vec<u8>, Error> {
    let bytes = files::read(path, MAX_BUFFER_BYTES + NPY_HEADER_BYTES)?;
    let elements = if format_of(path, &bytes, element)? == ArrayFormat::Npy {
        read_npy(&bytes, element)
    } else if bytes.len().is_multiple_of(element.bytes()) {
        Ok(bytes)
    } else {
        Err(io::Error::other(format!("its {} bytes are no whole number of {element}", bytes.len())))
    };
    elements.map_err(|error| Error::io(path, error))
}

/// The bytes of a struct in a raw file of at most `limit` bytes.
pub(super) fn read_struct(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let bytes = files::read(path, limit)?;
    if format_of(path, &bytes, Element::U8)? == ArrayFormat::Npy {
        let cause = "`bytes@` takes raw bytes, not .npy; write them with the array's `tofile`";
        return Err(Error::io(path, io::Error::other(cause)));
    }
    Ok(bytes)
}

fn format_of(path: &Path, bytes: &[u8], element: Element) -> Result<ArrayFormat, Error> {
    let format = ArrayFormat::to_read(path, bytes, element);
    format.map_err(|error| Error::from(error).within(path.to_string_lossy()))
}

/// Writes a buffer in the format that the path names. `grid` gives a picture its width.
pub(super) fn write(
    path: &Path,
    element: Element,
    bytes: &[u8],
    grid: [u32; 3],
) -> Result<(), Error> {
    let format = ArrayFormat::to_write(path)?;
    files::write_with(path, |file| match format {
        ArrayFormat::Raw => file.write_all(bytes),
        ArrayFormat::Npy => write_npy(file, element, bytes),
        ArrayFormat::Png => write_png(file, element, bytes, grid),
    })
}

/// NumPy's name for a type, without the byte order. A float that it lacks is kept as its bits.
pub(super) fn numpy_type(element: Element) -> String {
    let kind = if element.minifloat().is_some() { "u" } else { &element.name()[..1] };
    format!("{kind}{}", element.bytes())
}

fn read_npy(mut bytes: &[u8], element: Element) -> io::Result<Vec<u8>> {
    let header = npyz::NpyHeader::from_reader(&mut bytes)?;
    let found = header.dtype().descr();
    let (order, ty) = found.trim_matches('\'').split_at_checked(1).unwrap_or_default();
    // A bool is a byte that holds 0 or 1.
    let is_bool = ty == "b1" && element.bytes() == 1 && !element.is_float();
    // Extensions of NumPy save their floats as plain bytes.
    let is_opaque = element.minifloat().is_some() && ty == format!("V{}", element.bytes());
    if ty != numpy_type(element) && !is_bool && !is_opaque {
        return Err(io::Error::other(format!("its elements are {found}, not {element}")));
    }
    let shape = header.shape();
    if header.order() == npyz::Order::Fortran && shape.iter().filter(|&&n| n > 1).count() > 1 {
        return Err(io::Error::other("it is in Fortran order; save `numpy.ascontiguousarray(a)`"));
    }
    let size = shape.iter().try_fold(element.bytes() as u64, |size, &n| size.checked_mul(n));
    if size != Some(bytes.len() as u64) {
        return Err(io::Error::other("its size is not what its header says"));
    }
    let mut bytes = bytes.to_vec();
    if order == ">" {
        bytes.chunks_exact_mut(element.bytes()).for_each(<[u8]>::reverse);
    }
    Ok(bytes)
}

fn write_npy(file: &mut dyn Write, element: Element, bytes: &[u8]) -> io::Result<()> {
    let ty = format!("<{}", numpy_type(element)).parse().map_err(io::Error::other)?;
    let length = (bytes.len() / element.bytes()) as u64;
    let options = npyz::WriteOptions::new_header_only().dtype(npyz::DType::Plain(ty));
    options.shape(&[length]).writer(file).write_header_only()?.write_all(bytes)
}

/// One pixel a work-item: grey from the least value to the greatest, or, from a buffer with three
/// or four bytes a work-item, those as RGB or RGBA. A one-dimensional grid makes a square.
fn write_png(
    file: &mut dyn Write,
    element: Element,
    bytes: &[u8],
    grid: [u32; 3],
) -> io::Result<()> {
    let items = grid.iter().map(|&n| n as usize).product::<usize>();
    let (colour, pixels) = match element {
        Element::U8 if bytes.len() == 3 * items => (png::ColorType::Rgb, bytes.to_vec()),
        Element::U8 if bytes.len() == 4 * items => (png::ColorType::Rgba, bytes.to_vec()),
        _ => (png::ColorType::Grayscale, greys(element.numbers(bytes).map(Number::to_f64))),
    };
    let count = pixels.len() / colour.samples();
    let width = if grid[1] > 1 { grid[0] as usize } else { count.isqrt() };
    if count == 0 || !count.is_multiple_of(width) {
        let message = format!("{count} pixels make no picture {width} wide; use a grid of X,Y");
        return Err(io::Error::other(message));
    }
    let mut encoder = png::Encoder::new(file, width as u32, (count / width) as u32);
    encoder.set_color(colour);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}

fn greys(values: impl Iterator<Item = f64> + Clone) -> Vec<u8> {
    let finite = values.clone().filter(|value| value.is_finite());
    let least = finite.clone().fold(f64::INFINITY, f64::min);
    let greatest = finite.fold(f64::NEG_INFINITY, f64::max);
    values.map(|value| (255.0 * (value - least) / (greatest - least)).round() as u8).collect()
}
