//! Serde for the types whose fields must agree with one another.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::kernel::packed;
use crate::{CrossProducts, Matrix, RowCopy, ScaledSums, Scaling, Whitening};

/// As its rows, its columns, and its entries column by column.
impl<T: Copy + Default + Serialize> Serialize for Matrix<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.nrows(), self.ncols(), self.as_slice()).serialize(serializer)
    }
}

impl<'de, T: Copy + Default + Deserialize<'de>> Deserialize<'de> for Matrix<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (nrows, ncols, entries) = <(usize, usize, Vec<T>)>::deserialize(deserializer)?;
        if nrows.checked_mul(ncols) != Some(entries.len()) {
            return Err(D::Error::invalid_length(
                entries.len(),
                &"an entry for each row and column",
            ));
        }
        let mut matrix = Self::zeros(nrows, ncols);
        matrix.as_mut_slice().copy_from_slice(&entries);
        Ok(matrix)
    }
}

impl Serialize for Whitening {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.unit, self.leading).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Whitening {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <(Matrix, usize)>::deserialize(deserializer)? {
            (unit, leading)
                if unit.nrows() == unit.ncols() && (1..unit.ncols()).contains(&leading) =>
            {
                Ok(Self::of(unit, leading))
            }
            _ => Err(D::Error::custom("a whitening is not a square with a target")),
        }
    }
}

impl Whitening {
    /// Whether it is for so many columns, after the ones.
    pub fn has_width(&self, columns: usize) -> bool {
        self.unit.ncols() == columns + 1
    }
}

impl Scaling {
    /// Whether it has a usable scale for each of so many columns.
    pub fn has_width(&self, columns: usize) -> bool {
        let mut scales = self.maps.iter().map(|map| map.scale).chain([self.root_scale]);
        self.maps.len() == columns && scales.all(|scale| scale > 0.0 && scale.is_finite())
    }
}

impl CrossProducts {
    /// Whether they are finite, and for the ones and so many columns.
    pub fn has_width(&self, columns: usize) -> bool {
        (self.width(), self.all().len()) == (columns + 1, packed(0, columns + 1))
            && self.triangle.is_none()
            && self.all().iter().all(|sum| (sum.hi + sum.lo).is_finite())
            && self.all()[0].hi > 0.0
    }
}

impl ScaledSums {
    /// Whether all its parts are finite, and for so many columns.
    pub fn is_consistent(&self, columns: usize) -> bool {
        self.frame.has_width(columns)
            && self.products.has_width(columns)
            && self.offsets.len() == columns
            && self.offsets.iter().all(|offset| (offset.hi + offset.lo).is_finite())
            && (1..=usize::MAX / 8).contains(&self.tally.rows)
    }
}

impl RowCopy {
    /// Whether each has so many columns, a target and a weight.
    pub fn has_width(&self, columns: usize) -> bool {
        self.y.len().checked_mul(columns) == Some(self.x.len())
            && self.weights.len() == self.y.len()
    }
}
