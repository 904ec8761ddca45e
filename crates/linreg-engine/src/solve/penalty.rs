//! The units in which a penalty measures each slope.

use std::sync::Arc;

use super::moments::Moments;
use crate::data::Basis;
use crate::num::{exponent_of, times_power_of_two};

/// By default, every raw slope counts the same.
#[derive(Clone, Debug, Default)]
pub struct PenaltyScale {
    pub is_standardized: bool,
    /// What multiplies the penalty of each slope.
    pub factors: Option<Arc<[f64]>>,
    pub basis: Option<Arc<dyn Basis>>,
}

/// A penalty acts on `value`·2^`exponent` times a scaled slope, and is `factor` times as strong.
#[derive(Clone, Copy, Debug)]
pub struct SlopeUnit {
    pub value: f64,
    pub exponent: i32,
    pub factor: f64,
}

impl SlopeUnit {
    pub const ONE: Self = Self { value: 1.0, exponent: 0, factor: 1.0 };
}

/// The scale on which every raw slope counts the same.
pub static RAW_SLOPES: PenaltyScale =
    PenaltyScale { is_standardized: false, factors: None, basis: None };

impl PenaltyScale {
    pub fn is_uniform(&self) -> bool {
        !self.is_standardized && self.factors.is_none()
    }

    /// Whether a feature's factor is infinite, which holds its slope at zero whatever λ is.
    pub fn leaves_out(&self, j: usize) -> bool {
        self.factors.as_ref().is_some_and(|factors| factors[j] == f64::INFINITY)
    }

    pub fn leaves_columns_out(&self) -> bool {
        self.factors.as_ref().is_some_and(|factors| factors.contains(&f64::INFINITY))
    }

    /// One for each feature.
    pub fn sizes(&self, moments: &Moments) -> Vec<SlopeUnit> {
        let features = 0..moments.shape.features;
        let factor = |j: usize| self.factors.as_ref().map_or(1.0, |factors| factors[j]);
        if !self.is_standardized {
            return features
                .map(|j| SlopeUnit {
                    exponent: moments.exponents[j],
                    factor: factor(j),
                    ..SlopeUnit::ONE
                })
                .collect();
        }
        let mut spreads: Vec<f64> = features.clone().map(|j| moments.spread(j)).collect();
        floor_unitless(&mut spreads, &moments.exponents, self.basis.as_deref());
        let size = |j: usize| {
            // A flat column has no scale of its own, and its rounding must not be blown up to one.
            let spread = [spreads[j], moments.stored_norm(j), 1.0]
                .into_iter()
                .find(|&spread| spread > moments.tolerance(j));
            let scale = (spread.unwrap_or(1.0) / moments.weight.hi.sqrt()).min(f64::MAX);
            let exponent = exponent_of(scale);
            SlopeUnit { value: times_power_of_two(scale, -exponent), exponent, factor: factor(j) }
        };
        features.map(size).collect()
    }
}

/// Raises the spread of each unitless function to a share of the widest one's.
pub fn floor_unitless(spreads: &mut [f64], exponents: &[i32], basis: Option<&dyn Basis>) {
    const LEAST_SHARE: f64 = 0.1;
    let Some(basis) = basis else { return };
    let unitless = (0..spreads.len()).filter(|&j| basis.is_unitless(j));
    let widest =
        unitless.clone().map(|j| times_power_of_two(spreads[j], -exponents[j])).fold(0.0, f64::max);
    for j in unitless {
        spreads[j] = spreads[j].max(times_power_of_two(LEAST_SHARE * widest, exponents[j]));
    }
}
