//! The means and spreads of the features and the targets, in scaled units.

use linreg_core::Route;

use super::factor::CholeskyFactor;
use super::solution::{ColumnSizes, ErrorScales, Estimate, Factorization};
use super::{Intercept, Objective};
use crate::data::Shape;
use crate::num::{Dd, Tally, tolerance};
use crate::summary::ScaledSums;

#[derive(Clone, Debug)]
pub struct Moments {
    pub shape: Shape,
    pub tally: Tally,
    pub intercept: Intercept,
    pub weight: Dd,
    pub root_exponent: i32,
    pub exponents: Vec<i32>,
    pub means: Vec<Dd>,
    /// About the means.
    pub squares: Vec<f64>,
}

impl Moments {
    pub fn of(stats: &ScaledSums, shape: Shape, intercept: Intercept) -> Self {
        let columns = 0..shape.features + shape.targets;
        Self {
            shape,
            tally: stats.tally,
            intercept,
            weight: stats.weight(),
            root_exponent: stats.scaling.root_exponent(),
            exponents: columns.clone().map(|j| stats.scaling.exponent(j)).collect(),
            means: columns.clone().map(|j| stats.mean(j)).collect(),
            squares: columns.map(|j| stats.centred_squares(j).hi.max(0.0)).collect(),
        }
    }

    /// The norm of a column as it was stored.
    pub fn stored_norm(&self, j: usize) -> f64 {
        (self.squares[j] + self.weight.hi * self.means[j].hi.powi(2)).sqrt()
    }

    /// Its norm about its mean, or about zero if there is no intercept.
    pub fn spread(&self, j: usize) -> f64 {
        if self.intercept == Intercept::Absent {
            self.stored_norm(j)
        } else {
            self.squares[j].sqrt()
        }
    }

    /// Its norm once a free intercept has dropped out.
    pub fn norm(&self, j: usize) -> f64 {
        if self.intercept == Intercept::Free { self.squares[j].sqrt() } else { self.stored_norm(j) }
    }

    /// How much of a feature may be rounding.
    pub fn tolerance(&self, j: usize) -> f64 {
        tolerance(self.shape.rounding_unit_of(j), self.stored_norm(j), self.norm(j))
    }

    /// The design of fits that have no factor of their own.
    pub fn design(&self, route: Route) -> Factorization {
        let features = self.shape.features;
        Factorization {
            objective: Objective { lambda: 0.0, intercept: self.intercept },
            route,
            nrows: self.shape.nrows,
            tally: self.tally,
            weight_kind: self.shape.weight_kind,
            weight: self.weight,
            root_exponent: self.root_exponent,
            exponents: self.exponents[..features].to_vec(),
            means: self.means[..features].to_vec(),
            rank: features,
            aliased: vec![false; features + 1],
            factor: CholeskyFactor::default(),
            dependence: Default::default(),
            whitened_means: Vec::new(),
        }
    }

    /// The estimate whose slopes, and then whose penalised intercept, are these. Its `rss`,
    /// `error` and `dof` are still to be set.
    pub fn estimate(&self, target: usize, coefficients: &[f64]) -> (Estimate, ErrorScales) {
        let (features, j) = (self.shape.features, self.shape.features + target);
        let spreads: Vec<f64> = (0..features).map(|j| self.norm(j)).collect();
        let intercept =
            if self.intercept == Intercept::Free { Intercept::Free } else { Intercept::Absent };
        let scales = ColumnSizes {
            exponent: self.exponents[j],
            mean: self.means[j],
            squares: self.squares[j],
            weight: self.weight.hi,
            centring: Objective { lambda: 0.0, intercept }
                .centring(self.weight, self.root_exponent),
            exponents: &self.exponents[..features],
            means: &self.means[..features],
            spreads: &spreads,
        };
        let (mut estimate, error_scales) =
            scales.estimate(coefficients[..features].iter().copied().map(Dd::from).collect());
        if self.intercept == Intercept::Penalised {
            (estimate.intercept, estimate.total) =
                (Dd::from(coefficients[features]), self.squares[j]);
        }
        (estimate, error_scales)
    }
}
