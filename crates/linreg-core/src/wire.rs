//! The serde forms of the plain public types. Saved models hold them, so they must not change.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::input::{Missing, WeightKind};
use crate::matrix::Matrix;
use crate::route::Route;

/// A matrix is its number of rows, its number of columns, and its entries column by column.
impl<T: Copy + Default + Serialize> Serialize for Matrix<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.nrows(), self.ncols(), self.as_slice()).serialize(serializer)
    }
}

impl<'de, T: Copy + Default + Deserialize<'de>> Deserialize<'de> for Matrix<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (nrows, ncols, entries) = <(usize, usize, Vec<T>)>::deserialize(deserializer)?;
        if nrows.checked_mul(ncols) != Some(entries.len()) {
            let expected = "an entry for each row and column";
            return Err(D::Error::invalid_length(entries.len(), &expected));
        }
        let mut matrix = Self::zeros(nrows, ncols);
        matrix.as_mut_slice().copy_from_slice(&entries);
        Ok(matrix)
    }
}

macro_rules! by_variant {
    ($type:ident as $remote:literal: $($variant:ident),*) => {
        const _: () = {
            #[derive(Serialize, Deserialize)]
            #[serde(remote = $remote, rename = $remote)]
            enum Record { $($variant),* }

            impl Serialize for $type {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    Record::serialize(self, serializer)
                }
            }

            impl<'de> Deserialize<'de> for $type {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    Record::deserialize(deserializer)
                }
            }
        };
    };
}

by_variant!(Missing as "Missing": Error, Drop);
by_variant!(WeightKind as "WeightKind": Precision, Counts, Sigmas, Sampling);
by_variant!(Route as "Route": Plain, Whitened, Extended, Cholesky, Qr, Svd, Descent);
