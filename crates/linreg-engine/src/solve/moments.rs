//! The means and sums of squares of the features and the targets, in scaled units.

use linreg_core::Route;

use super::solution::{ColumnSizes, ErrorScales, Estimate, Sample};
use super::{Intercept, Objective};
use crate::data::Shape;
use crate::num::{Dd, Tally, Unit, exponent_of, tolerance};
use crate::source::{ColumnMoments, Scaling, WideRows};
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
    /// Each column's sum of squares about its mean.
    pub squares: Vec<f64>,
}

impl Moments {
    pub fn of(sums: &ScaledSums, shape: Shape, intercept: Intercept) -> Self {
        let columns = 0..shape.features + shape.targets;
        Self {
            shape,
            tally: sums.tally,
            intercept,
            weight: sums.weight(),
            root_exponent: sums.scaling.root_exponent(),
            exponents: columns.clone().map(|j| sums.scaling.exponent(j)).collect(),
            means: columns.clone().map(|j| sums.mean(j)).collect(),
            squares: columns.map(|j| sums.centred_squares(j).hi.max(0.0)).collect(),
        }
    }

    /// The moments of some wide rows, from those of each of their columns.
    pub fn of_wide(rows: &WideRows<'_>, columns: &[ColumnMoments], intercept: Intercept) -> Self {
        Self {
            shape: rows.dataset.shape(),
            tally: rows.tally,
            intercept,
            weight: rows.weight(),
            root_exponent: rows.root_exponent,
            exponents: columns.iter().map(|column| exponent_of(column.scale)).collect(),
            means: columns.iter().map(|column| column.mean).collect(),
            squares: columns.iter().map(|column| column.squares).collect(),
        }
    }

    /// The moments of no rows at all.
    pub fn empty(shape: Shape, intercept: Intercept) -> Self {
        let width = shape.features + shape.targets;
        let (exponents, means, squares) = (vec![0; width], vec![Dd::ZERO; width], vec![0.0; width]);
        Self {
            shape,
            tally: Tally::default(),
            intercept,
            weight: Dd::ZERO,
            root_exponent: 0,
            exponents,
            means,
            squares,
        }
    }

    /// Relabels the moments as being in the units of `scaling`, without changing their values.
    pub fn in_units_of(self, scaling: &Scaling) -> Self {
        let exponents = (0..self.exponents.len()).map(|j| scaling.exponent(j)).collect();
        Self { exponents, root_exponent: scaling.root_exponent(), ..self }
    }

    /// The unit of column `j`, counting the features and then the targets.
    pub fn unit(&self, j: usize) -> Unit {
        Unit::of_scaled(self.exponents[j])
    }

    /// The index of a target among the columns.
    pub fn target(&self, target: usize) -> usize {
        self.shape.features + target
    }

    /// The unit of the square roots of the weights.
    pub fn root_unit(&self) -> Unit {
        Unit::of_scaled(self.root_exponent)
    }

    /// Changes the unit of column `j`, and returns what that multiplies its values by.
    pub fn set_unit(&mut self, j: usize, unit: Unit) -> Unit {
        let change = self.unit(j) / unit;
        self.exponents[j] = unit.exponent();
        self.means[j] = self.means[j] * change;
        self.squares[j] = self.squares[j] * change.squared();
        change
    }

    /// The norm of column `j` about zero.
    pub fn stored_norm(&self, j: usize) -> f64 {
        (self.squares[j] + self.weight.hi * self.means[j].hi.powi(2)).sqrt()
    }

    /// The norm of column `j` about its mean, or about zero if there is no intercept.
    pub fn spread(&self, j: usize) -> f64 {
        if self.intercept == Intercept::Absent {
            self.stored_norm(j)
        } else {
            self.squares[j].sqrt()
        }
    }

    /// The norm of column `j` about its mean if the intercept is free, and otherwise about zero.
    pub fn norm(&self, j: usize) -> f64 {
        if self.intercept == Intercept::Free { self.squares[j].sqrt() } else { self.stored_norm(j) }
    }

    /// The part of feature `j`'s norm that rounding alone could explain.
    pub fn tolerance(&self, j: usize) -> f64 {
        tolerance(self.shape.rounding_unit_of(j), self.stored_norm(j), self.norm(j))
    }

    /// The means, the scaling and the counts that a fit to these rows keeps.
    pub fn sample(&self, route: Route) -> Sample {
        let features = ..self.shape.features;
        Sample {
            intercept: self.intercept,
            route,
            nrows: self.shape.nrows,
            tally: self.tally,
            weight_kind: self.shape.weight_kind,
            weight: self.weight,
            root_exponent: self.root_exponent,
            exponents: self.exponents[features].to_vec(),
            means: self.means[features].to_vec(),
        }
    }

    /// The estimate with these coefficients. The first is the intercept, which is used only if it
    /// is penalised. The caller must still set `rss` and `error`.
    pub fn estimate(
        &self,
        target: usize,
        coefficients: impl IntoIterator<Item = impl Into<Dd>>,
    ) -> (Estimate, ErrorScales) {
        let mut coefficients = coefficients.into_iter().map(Into::into);
        let first = coefficients.next().unwrap_or_default();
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
        let (mut estimate, error_scales) = scales.estimate(coefficients.collect());
        if self.intercept == Intercept::Penalised {
            (estimate.intercept, estimate.total) = (first, self.squares[j]);
        }
        (estimate, error_scales)
    }
}
