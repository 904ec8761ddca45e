//! Turns a file into a stream of text: decompresses it, and decodes what is not like ASCII.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use linreg_core::Result;

use crate::fault;
use crate::limits::Expansion;
use crate::options::Options;
use crate::source::{Cursor, Progress, first_bytes};

pub type Bytes = Box<dyn Read + Send>;

/// A file of text, which can be read from its start any number of times.
pub struct Text {
    pub file: Cursor,
    is_gzip: bool,
    limit: Expansion,
    /// With no encoding, the bytes pass as they are, and each cell is decoded when it is used.
    encoding: Option<&'static Encoding>,
}

impl Text {
    pub fn new(file: Cursor, options: &Options) -> Result<Self> {
        let is_gzip = first_bytes(file.at(0), 2)? == [0x1f, 0x8b];
        let limit = Expansion::new(options.expansion_limit, file.size);
        let plain = Self { file, is_gzip, limit, encoding: None };
        let encoding = match &options.encoding {
            Some(label) => {
                Some(Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                    let reason =
                        format!("{label:?} is not an encoding; name one like windows-1252");
                    fault::in_file(reason, Some("encoding"))
                })?)
            }
            None => utf16(&first_bytes(plain.stream().0, 64)?),
        };
        Ok(Self { encoding, ..plain })
    }

    /// The text from its start, and how much of the stored file that stream has read.
    pub fn stream(&self) -> (Bytes, Progress) {
        let file = self.file.at(0);
        let progress = file.progress.clone();
        let mut bytes: Bytes = Box::new(file);
        if self.is_gzip {
            bytes = Box::new(Limited {
                bytes: MultiGzDecoder::new(bytes),
                count: 0,
                limit: self.limit,
            });
        }
        if self.encoding.is_some() {
            let mut builder = DecodeReaderBytesBuilder::new();
            bytes = Box::new(builder.encoding(self.encoding).bom_override(true).build(bytes));
        }
        (bytes, progress)
    }
}

/// Recognises UTF-16 by its byte order mark, or by the zero byte of each ASCII character.
fn utf16(start: &[u8]) -> Option<&'static Encoding> {
    let is_zero = |offset| {
        4 * start.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count() > start.len()
    };
    match (start, is_zero(0), is_zero(1)) {
        ([0xff, 0xfe, ..], ..) | (_, false, true) => Some(UTF_16LE),
        ([0xfe, 0xff, ..], ..) | (_, true, false) => Some(UTF_16BE),
        _ => None,
    }
}

/// Fails once more bytes than the limit have passed.
struct Limited<R> {
    bytes: R,
    count: u64,
    limit: Expansion,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.count += count as u64;
        self.limit.check(self.count).map_err(io::Error::other)?;
        Ok(count)
    }
}
