//! Saving through serde.
//!
//! Whatever the outer format, the contents are MessagePack with named fields. That keeps every bit
//! of every number, NaN included, which JSON alone does not. The names of the fields of all types
//! that derive `Serialize` are therefore the format: see docs/pieces.md before changing one.
//! Version 2 only adds fields, and the default of each is what version 1 meant.

pub(crate) mod basis;
mod checks;
mod fit;
mod options;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, Error as _, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use self::checks::are_exponents;
pub use self::fit::Savable;

/// The version of the format that this library writes. It reads this and every earlier one.
pub const FORMAT_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename = "linreg")]
struct Envelope {
    version: u32,
    kind: String,
    checksum: u32,
    #[serde(serialize_with = "write_bytes", deserialize_with = "read_bytes")]
    contents: Vec<u8>,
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
        STANDARD.decode(text).map_err(damaged)
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}

fn damaged<E: serde::de::Error>(how: impl std::fmt::Display) -> E {
    E::custom(format!("the saved model is damaged: {how}"))
}

pub(crate) fn save<S: Serializer>(
    kind: &str,
    contents: &impl Serialize,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let contents = rmp_serde::to_vec_named(contents).map_err(S::Error::custom)?;
    Envelope {
        version: FORMAT_VERSION,
        kind: kind.to_owned(),
        checksum: crc32fast::hash(&contents),
        contents,
    }
    .serialize(serializer)
}

/// `restore` gives `None` if the parts do not belong together.
pub(crate) fn load<'de, D: Deserializer<'de>, Contents: DeserializeOwned, T>(
    kind: &str,
    deserializer: D,
    restore: impl FnOnce(Contents) -> Option<T>,
) -> Result<T, D::Error> {
    let Envelope { version, kind: found, checksum, contents } =
        Envelope::deserialize(deserializer)?;
    if !(1..=FORMAT_VERSION).contains(&version) {
        return Err(D::Error::custom(format!(
            "the model was saved in format version {version}, and this linreg reads up to {FORMAT_VERSION}; upgrade it"
        )));
    }
    if found != kind {
        return Err(D::Error::custom(format!(
            "what was saved is of the kind {found:?}; expected {kind:?}"
        )));
    }
    if checksum != crc32fast::hash(&contents) {
        return Err(damaged("its contents do not match their checksum"));
    }
    let mut reader = rmp_serde::Deserializer::from_read_ref(&contents);
    reader.set_max_depth(64);
    restore(Contents::deserialize(&mut reader).map_err(damaged)?)
        .ok_or_else(|| damaged("its parts are inconsistent"))
}

/// For a field that is a closure.
pub(crate) fn refusal<E: serde::ser::Error>(what: impl std::fmt::Display, advice: &str) -> E {
    E::custom(format!("{what} cannot be saved, because it is code; {advice}"))
}
