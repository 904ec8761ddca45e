//! What is known of a dataset without reading its rows.

use std::sync::Arc;

use linreg_core::{ROUNDING_UNIT, WeightKind};

use super::dataset::Dataset;

/// A dataset's size, its kind of weights, and the rounding units of its columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// The number of rows, usable or not.
    pub nrows: usize,
    /// The number of columns of Φ.
    pub features: usize,
    /// The number of targets.
    pub targets: usize,
    /// What the weights mean, if there are any.
    pub weight_kind: Option<WeightKind>,
    /// The largest relative error with which the most precise feature was stored.
    pub rounding_unit: f64,
    /// The rounding unit of each feature, if they differ.
    pub feature_units: Option<Arc<[f64]>>,
    /// The rounding unit of the most precise target.
    pub target_rounding_unit: f64,
}

impl Shape {
    /// The shape of unweighted `f64` data with one target.
    pub fn of_doubles(nrows: usize, features: usize) -> Self {
        Self {
            nrows,
            features,
            targets: 1,
            weight_kind: None,
            rounding_unit: ROUNDING_UNIT,
            feature_units: None,
            target_rounding_unit: ROUNDING_UNIT,
        }
    }

    /// The largest relative error with which feature `j` was stored.
    pub fn rounding_unit_of(&self, j: usize) -> f64 {
        let own = self.feature_units.as_ref().and_then(|units| units.get(j));
        own.copied().unwrap_or(self.rounding_unit)
    }

    /// The shape of two datasets stacked, with the coarser rounding unit for each column.
    #[must_use]
    pub fn merged(&self, other: &Self) -> Self {
        let coarser = |j: usize| self.rounding_unit_of(j).max(other.rounding_unit_of(j));
        let is_mixed = self.feature_units.is_some() || other.feature_units.is_some();
        Self {
            nrows: self.nrows + other.nrows,
            // Keep the most informative kind: sigmas, then precisions, then counts.
            weight_kind: match self.weight_kind {
                Some(WeightKind::Counts) | None => other.weight_kind.or(self.weight_kind),
                kind => kind,
            },
            rounding_unit: self.rounding_unit.max(other.rounding_unit),
            feature_units: is_mixed.then(|| (0..self.features).map(coarser).collect()),
            target_rounding_unit: self.target_rounding_unit.max(other.target_rounding_unit),
            ..*self
        }
    }
}

impl Dataset<'_> {
    /// The dataset's size, its kind of weights and the rounding units of its columns.
    pub fn shape(&self) -> Shape {
        let unit = |j: usize| {
            let input = self.basis.map_or(Some(j), |basis| basis.copied_input(j));
            input.map_or(ROUNDING_UNIT, |input| self.x.rounding_unit(input))
        };
        let may_differ = self.basis.is_some() || self.x.may_mix_types();
        let units = (0..if may_differ { self.features } else { 1 }).map(unit);
        let (finest, coarsest) =
            units.fold((1.0, 0.0), |(least, most), unit| (unit.min(least), unit.max(most)));
        let of_targets = self.targets.iter().map(|&j| self.y.rounding_unit(j));
        Shape {
            nrows: self.nrows(),
            features: self.features,
            targets: self.targets(),
            weight_kind: self.weight_kind(),
            rounding_unit: if self.features > 0 { finest } else { ROUNDING_UNIT },
            feature_units: (coarsest > finest).then(|| (0..self.features).map(unit).collect()),
            target_rounding_unit: of_targets.reduce(f64::min).unwrap_or(ROUNDING_UNIT),
        }
    }
}
