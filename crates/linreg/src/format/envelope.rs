//! The version, kind and checksum around every saved value.
//!
//! Whatever the outer format, the contents are MessagePack with named fields. MessagePack keeps
//! every bit of every number, NaN included, which JSON alone does not.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, Error as _, IgnoredAny, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The version of the saved format that this library writes. It also reads every earlier version.
pub const FORMAT_VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
#[serde(rename = "linreg")]
struct Envelope<R> {
    version: u32,
    kind: String,
    checksum: u32,
    #[serde(serialize_with = "write_bytes", deserialize_with = "read_bytes")]
    contents: Vec<u8>,
    /// A copy of the results for people to read. Loading ignores it.
    #[serde(default)]
    readable: R,
}

/// The names and coefficients of one fit.
#[derive(Serialize)]
pub(super) struct Readable<'a> {
    pub names: &'a [String],
    pub coefficients: &'a [f64],
}

/// Contents whose version and checksum have been checked.
pub(super) struct Opened {
    pub version: u32,
    pub kind: String,
    contents: Vec<u8>,
}

/// Why a saved value cannot be loaded.
pub(super) type Refusal = String;

pub(super) fn save<'a, S: Serializer>(
    kind: &str,
    record: &impl Serialize,
    readable: impl IntoIterator<Item = Readable<'a>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let contents = rmp_serde::to_vec_named(record).map_err(S::Error::custom)?;
    let (version, kind, checksum) = (FORMAT_VERSION, kind.to_owned(), crc32fast::hash(&contents));
    if serializer.is_human_readable() {
        let readable = Vec::from_iter(readable);
        Envelope { version, kind, checksum, contents, readable }.serialize(serializer)
    } else {
        Envelope { version, kind, checksum, contents, readable: () }.serialize(serializer)
    }
}

/// Reads an envelope, checks its version and checksum, and passes its contents to `restore`.
pub(super) fn load<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    restore: impl FnOnce(&Opened) -> Result<T, Refusal>,
) -> Result<T, D::Error> {
    let opened = match deserializer.is_human_readable() {
        true => Envelope::<IgnoredAny>::deserialize(deserializer)?.open(),
        false => Envelope::<()>::deserialize(deserializer)?.open(),
    };
    opened.and_then(|opened| restore(&opened)).map_err(D::Error::custom)
}

impl<R> Envelope<R> {
    fn open(self) -> Result<Opened, Refusal> {
        let Self { version, kind, checksum, contents, .. } = self;
        if !(1..=FORMAT_VERSION).contains(&version) {
            return Err(format!(
                "the model was saved in format version {version}, and this linreg reads up to \
                 {FORMAT_VERSION}; upgrade it"
            ));
        }
        if checksum != crc32fast::hash(&contents) {
            return Err(damaged("its contents do not match their checksum"));
        }
        Ok(Opened { version, kind, contents })
    }
}

impl Opened {
    /// The contents as a record, if they are of the `expected` kind.
    pub fn record<R: DeserializeOwned>(&self, expected: &str) -> Result<R, Refusal> {
        if self.kind != expected {
            return Err(self.wrong_kind(&format!("{expected:?}")));
        }
        let mut reader = rmp_serde::Deserializer::from_read_ref(&self.contents);
        reader.set_max_depth(64);
        R::deserialize(&mut reader).map_err(damaged)
    }

    pub fn wrong_kind(&self, expected: &str) -> Refusal {
        format!("what was saved is of the kind {:?}; expected {expected}", self.kind)
    }
}

fn damaged(how: impl std::fmt::Display) -> Refusal {
    format!("the saved model is damaged: {how}")
}

pub(super) fn inconsistent() -> Refusal {
    damaged("its parts are inconsistent")
}

fn write_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    if serializer.is_human_readable() {
        STANDARD.encode(bytes).serialize(serializer)
    } else {
        serializer.serialize_bytes(bytes)
    }
}

fn read_bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    if deserializer.is_human_readable() {
        deserializer.deserialize_any(BytesOrBase64)
    } else {
        deserializer.deserialize_byte_buf(BytesOrBase64)
    }
}

/// Takes base64 or bytes in any format. Inside a tagged, untagged or flattened type, serde claims
/// that the format is human-readable even if it wrote bytes.
struct BytesOrBase64;

impl Visitor<'_> for BytesOrBase64 {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("bytes, or a string of base64")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Vec<u8>, E> {
        STANDARD.decode(text).map_err(|error| E::custom(damaged(error)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}
