//! The units in which a penalty measures each slope.

use std::ops::Range;
use std::sync::Arc;

use super::moments::Moments;
use crate::data::{Basis, TermPenalty};
use crate::num::{Dd, Unit, exponent_of, times_power_of_two};

/// How strongly a penalty acts on each slope. By default, every raw slope counts the same.
#[derive(Clone, Debug, Default)]
pub struct PenaltyScale {
    pub is_standardized: bool,
    /// The penalty factor of each slope, which multiplies λ.
    pub factors: Option<Arc<[f64]>>,
    pub basis: Option<Arc<dyn Basis>>,
    /// The ranges of slopes that have a penalty matrix of their own, in order.
    pub terms: Vec<TermPenalty>,
    /// The moments to standardise by, if those are not the moments of the rows being fitted.
    pub standard: Option<Arc<Moments>>,
}

/// One slope's penalty, which is `factor` times that of `value`·2^`exponent`·(scaled slope).
#[derive(Clone, Copy, Debug)]
pub struct SlopeUnit {
    pub value: f64,
    pub exponent: i32,
    pub factor: f64,
    /// Whether the column was to be standardised, but is constant to within rounding.
    pub is_flat: bool,
}

impl SlopeUnit {
    pub const ONE: Self = Self { value: 1.0, exponent: 0, factor: 1.0, is_flat: false };

    /// The scaled slope whose penalty is λ, in multiples of `unit`.
    pub fn loading(&self, unit: Unit) -> f64 {
        (self.value * self.factor.sqrt()).recip() * (unit / self.power())
    }

    /// 2^`exponent`.
    pub fn power(&self) -> Unit {
        Unit::of_scaled(-self.exponent)
    }
}

/// The scale on which every raw slope counts the same.
pub static RAW_SLOPES: PenaltyScale = PenaltyScale {
    is_standardized: false,
    factors: None,
    basis: None,
    terms: Vec::new(),
    standard: None,
};

impl PenaltyScale {
    pub fn is_uniform(&self) -> bool {
        !self.is_standardized && self.factors.is_none() && self.terms.is_empty()
    }

    /// Whether a feature's factor is infinite, which holds its slope at zero whatever λ is.
    pub fn leaves_out(&self, j: usize) -> bool {
        self.factors.as_ref().is_some_and(|factors| factors[j] == f64::INFINITY)
    }

    pub fn leaves_columns_out(&self) -> bool {
        self.factors.as_ref().is_some_and(|factors| factors.contains(&f64::INFINITY))
    }

    /// The unit in which the penalty measures each feature's slope.
    pub fn sizes(&self, moments: &Moments) -> Vec<SlopeUnit> {
        let features = 0..moments.shape.features;
        let raw = |j: usize| SlopeUnit {
            exponent: moments.exponents[j],
            factor: self.factors.as_ref().map_or(1.0, |factors| factors[j]),
            ..SlopeUnit::ONE
        };
        let mut sizes: Vec<SlopeUnit> = features.clone().map(raw).collect();
        if self.is_standardized {
            let (fitted, moments) = (moments, self.standard.as_deref().unwrap_or(moments));
            let mut spreads: Vec<f64> = features.map(|j| moments.spread(j)).collect();
            floor_unitless(&mut spreads, &moments.exponents, self.basis.as_deref());
            for (j, (size, spread)) in sizes.iter_mut().zip(spreads).enumerate() {
                // A constant column has no scale, and its rounding noise must not be standardised.
                let is_real = |&norm: &f64| norm > moments.tolerance(j);
                let norm =
                    [spread, moments.stored_norm(j)].into_iter().find(is_real).unwrap_or(1.0);
                let scale = (norm / moments.weight.hi.sqrt()).min(f64::MAX);
                size.value = times_power_of_two(scale, -exponent_of(scale));
                size.exponent = exponent_of(scale) + fitted.exponents[j] - moments.exponents[j];
                size.is_flat = !is_real(&spread);
            }
        }
        for term in &self.terms {
            for (k, j) in term.functions().enumerate().filter(|&(_, j)| !self.leaves_out(j)) {
                sizes[j] = SlopeUnit { factor: raw(j).factor * term.matrix[(k, k)], ..raw(j) };
            }
        }
        sizes
    }

    /// Each pair of slopes i < j whose penalties are correlated, with that correlation.
    pub(super) fn couplings(&self) -> impl Iterator<Item = (usize, usize, Dd)> {
        let all = self.terms.iter().flat_map(|term| {
            let pairs = term.functions().flat_map(|j| (term.first..j).map(move |i| (i, j)));
            pairs.map(|(i, j)| (i, j, term.correlation(i, j)))
        });
        all.filter(|&(i, j, correlation)| {
            correlation.hi != 0.0 && !self.leaves_out(i) && !self.leaves_out(j)
        })
    }
}

/// Raises the centred norm of each unitless basis function to at least a tenth of the largest.
fn floor_unitless(spreads: &mut [f64], exponents: &[i32], basis: Option<&dyn Basis>) {
    const LEAST_SHARE: f64 = 0.1;
    let Some(basis) = basis else { return };
    let unitless = (0..spreads.len()).filter(|&j| basis.is_unitless(j));
    let widest =
        unitless.clone().map(|j| times_power_of_two(spreads[j], -exponents[j])).fold(0.0, f64::max);
    for j in unitless {
        spreads[j] = spreads[j].max(times_power_of_two(LEAST_SHARE * widest, exponents[j]));
    }
}

impl TermPenalty {
    /// The indices of the basis functions that the penalty covers.
    pub fn functions(&self) -> Range<usize> {
        self.first..self.first.saturating_add(self.matrix.ncols())
    }

    /// Entry (`i`, `j`) of the penalty matrix, once its diagonal is scaled to 1.
    #[doc(hidden)]
    pub fn correlation(&self, i: usize, j: usize) -> Dd {
        let entry = |i: usize, j: usize| Dd::from(self.matrix[(i - self.first, j - self.first)]);
        match entry(i, j) {
            _ if i == j => Dd::ONE,
            Dd::ZERO => Dd::ZERO,
            own => own / (entry(i, i).sqrt() * entry(j, j).sqrt()),
        }
    }
}
