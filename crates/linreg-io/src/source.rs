//! The bytes of a file, which any number of cursors can read at once.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use linreg_core::Result;

use crate::fault;

#[derive(Clone)]
pub enum Source {
    File(Arc<Mutex<File>>),
    Bytes(Arc<Vec<u8>>),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a named pipe would wait for a writer, so its type is checked first.
        let file = path.metadata().and_then(require_regular).and_then(|_| File::open(path));
        let refused = |error| fault::in_file(format!("cannot open {path:?}: {error}"), None);
        file.map(Self::of_file).map_err(refused)
    }

    pub fn of_file(file: File) -> Self {
        Self::File(Arc::new(Mutex::new(file)))
    }

    /// A cursor at the first byte.
    pub fn cursor(&self) -> Result<Cursor> {
        let size = match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(file) => {
                let metadata = file.lock().unwrap_or_else(PoisonError::into_inner).metadata();
                metadata.and_then(require_regular).map_err(fault::of_io)?
            }
        };
        Ok(Cursor { source: self.clone(), position: 0, size, progress: Progress::default() })
    }
}

/// The size of a file that can be read several times.
fn require_regular(metadata: std::fs::Metadata) -> io::Result<u64> {
    let refused = || io::Error::other("it is a folder, a pipe or a device, and not a file");
    metadata.is_file().then_some(metadata.len()).ok_or_else(refused)
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => file.fmt(f),
            Self::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
        }
    }
}

/// How far a cursor has read, for whoever gave the cursor away to a decoder.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// A position in a [`Source`].
#[derive(Clone, Debug)]
pub struct Cursor {
    source: Source,
    position: u64,
    pub size: u64,
    pub progress: Progress,
}

impl Cursor {
    /// An independent cursor at `position`.
    pub fn at(&self, position: u64) -> Self {
        Self { position, progress: Progress::default(), ..self.clone() }
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.source {
            _ if self.position >= self.size => 0,
            Source::Bytes(bytes) => (&bytes[self.position as usize..]).read(buffer)?,
            Source::File(file) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(self.position))?;
                file.read(buffer)?
            }
        };
        self.position += count as u64;
        self.progress.0.store(self.position, Ordering::Relaxed);
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Up to `count` bytes from the start of `stream`.
pub fn first_bytes(stream: impl Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count.min(1 << 16));
    stream.take(count as u64).read_to_end(&mut bytes).map_err(fault::of_io)?;
    Ok(bytes)
}
