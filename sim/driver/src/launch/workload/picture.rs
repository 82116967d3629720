//! Images in files: PNG, NumPy's arrays, and raw texels.

use std::io::{self, Cursor};
use std::path::Path;

use npyz::WriterBuilder;
use wavesim_core::MAX_BUFFER_BYTES;
use wavesim_isa::gcn::NumberFormat;
use wavesim_isa::image::Format;

use crate::launch::{ArrayFormat, array_file};
use crate::{Element, Error, Number, files};

/// The texels in a file, and what it says of them.
#[derive(Default)]
pub(super) struct Picture {
    pub bytes: Vec<u8>,
    pub size: Vec<u32>,
    pub format: Option<Format>,
}

pub(super) fn read(path: &Path) -> Result<Picture, Error> {
    let bytes = files::read(path, MAX_BUFFER_BYTES)?;
    if bytes.starts_with(b"\x89PNG") {
        read_png(&bytes).map_err(|error| Error::io(path, error))
    } else if bytes.starts_with(b"\x93NUMPY") {
        read_npy(path, &bytes)
    } else {
        Ok(Picture { bytes: array_file::read(path, Element::U8)?, ..Picture::default() })
    }
}

/// The format of texels with `channels` equal components, of which three are padded to four.
fn plain_format(element: Element, channels: usize) -> Option<Format> {
    let number = match element {
        Element::U8 | Element::U16 => NumberFormat::Unorm,
        Element::I8 | Element::I16 => NumberFormat::Snorm,
        Element::U32 => NumberFormat::Uint,
        Element::I32 => NumberFormat::Sint,
        Element::F16 | Element::F32 => NumberFormat::Float,
        _ => return None,
    };
    let widths = vec![element.bits(); channels.next_power_of_two()];
    Format::all()
        .find(|format| format.widths == widths && format.number == number && !format.is_srgb)
}

/// Every picture becomes four channels of 8 or 16 bits.
fn read_png(bytes: &[u8]) -> io::Result<Picture> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    if u64::from(width) * u64::from(height) > MAX_BUFFER_BYTES / 8 {
        return Err(io::Error::other(format!("{width}x{height} pixels are too many")));
    }
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut pixels)?;
    let element =
        if frame.bit_depth == png::BitDepth::Sixteen { Element::U16 } else { Element::U8 };
    let sources = match frame.color_type.samples() {
        1 => [Some(0), Some(0), Some(0), None],
        2 => [Some(0), Some(0), Some(0), Some(1)],
        3 => [Some(0), Some(1), Some(2), None],
        _ => [0, 1, 2, 3].map(Some),
    };
    let size = element.bytes();
    let mut bytes = Vec::with_capacity(4 * size * width as usize * height as usize);
    for pixel in pixels[..frame.buffer_size()].chunks_exact(size * frame.color_type.samples()) {
        for source in sources {
            bytes.extend(
                source
                    .map_or(&[0xff; 2][..size], |index| &pixel[index * size..][..size])
                    .iter()
                    .rev(),
            );
        }
    }
    Ok(Picture { bytes, size: vec![width, height], format: plain_format(element, 4) })
}

/// The last axis of three or more, if it is short enough, counts the channels.
fn read_npy(path: &Path, mut bytes: &[u8]) -> Result<Picture, Error> {
    let refusal = |why: &str| Error::io(path, io::Error::other(why));
    let header =
        npyz::NpyHeader::from_reader(&mut bytes).map_err(|error| Error::io(path, error))?;
    let (axes, channels) = match header.shape() {
        [axes @ .., channels @ 1..=4] if axes.len() >= 2 => (axes, *channels as usize),
        axes => (axes, 1),
    };
    let descr = header.dtype().descr();
    let elements = [
        Element::U8,
        Element::I8,
        Element::U16,
        Element::I16,
        Element::U32,
        Element::I32,
        Element::F16,
        Element::F32,
    ];
    let element = elements
        .into_iter()
        .find(|&it| descr.trim_matches('\'').ends_with(&array_file::numpy_type(it)));
    let element = element.ok_or_else(|| refusal("a texel's components have 8, 16 or 32 bits"))?;
    let size: Option<Vec<u32>> = axes.iter().rev().map(|&size| size.try_into().ok()).collect();
    let size = size
        .filter(|size| (1..=3).contains(&size.len()))
        .ok_or_else(|| refusal("an image has one to three axes"))?;
    let mut bytes = array_file::read(path, element)?;
    if channels == 3 {
        let opaque = if element.is_float() || element.bytes() == 4 { 1 } else { element.range().1 };
        let alpha = element.wrapping_encode(Number::Int(opaque)).to_le_bytes();
        bytes = bytes
            .chunks(3 * element.bytes())
            .flat_map(|texel| texel.iter().chain(&alpha[..element.bytes()]))
            .copied()
            .collect();
    }
    Ok(Picture { bytes, size, format: plain_format(element, channels) })
}

/// Writes rows of four channels, which are floats or else of the type `element`. A picture shows
/// floats from 0 to 1, and integers from 0 to 255.
pub(super) fn write(
    path: &Path,
    [width, height]: [u32; 2],
    element: Element,
    pixels: &[[u32; 4]],
) -> Result<(), Error> {
    let format = ArrayFormat::to_write(path)?;
    let channels = pixels.as_flattened().iter();
    files::write_with(path, |file| {
        if format == ArrayFormat::Png {
            let scale = if element.is_float() { 255.0 } else { 1.0 };
            let byte = |&bits: &u32| (element.decode(bits.into()).to_f64() * scale).round() as u8;
            let mut encoder = png::Encoder::new(file, width, height);
            encoder.set_color(png::ColorType::Rgba);
            let mut writer = encoder.write_header()?;
            writer.write_image_data(&channels.map(byte).collect::<Vec<_>>())?;
            return Ok(writer.finish()?);
        }
        let bytes: Vec<u8> = channels.flat_map(|bits| bits.to_le_bytes()).collect();
        if format == ArrayFormat::Raw {
            return file.write_all(&bytes);
        }
        let ty =
            format!("<{}", array_file::numpy_type(element)).parse().map_err(io::Error::other)?;
        let options = npyz::WriteOptions::new_header_only().dtype(npyz::DType::Plain(ty));
        options
            .shape(&[height.into(), width.into(), 4])
            .writer(file)
            .write_header_only()?
            .write_all(&bytes)
    })
}
