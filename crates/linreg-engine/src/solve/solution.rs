//! The factorization and the estimates that solving returns, in scaled units.

use std::f64::consts::LN_2;

use linreg_core::{Error, Matrix, ROUNDING_UNIT, Result, Route, WeightKind};

use super::dependence::Dependence;
use super::factor::CholeskyFactor;
use super::{Centring, Intercept};
use crate::num::{Dd, Tally, Unit, leaves_a_digit, ratio, times_power_of_two};
use crate::pass::LinearForm;
use crate::simd::{Affine, InstructionSet};

pub struct Solution {
    pub factorization: Factorization,
    /// One for each target.
    pub estimates: Vec<Estimate>,
    /// The trace of the hat matrix.
    pub dof: f64,
}

/// The means, the scaling and the counts of the rows of a fit, whichever method found it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub intercept: Intercept,
    pub route: Route,
    /// The number of rows, usable or not.
    pub nrows: usize,
    pub tally: Tally,
    pub weight_kind: Option<WeightKind>,
    /// The sum of the weights.
    pub weight: Dd,
    pub root_exponent: i32,
    /// Each scaled feature is the raw feature times 2 to this power.
    pub exponents: Vec<i32>,
    pub means: Vec<Dd>,
}

impl Sample {
    /// The unit of the square roots of the weights.
    pub fn root_unit(&self) -> Unit {
        Unit::of_scaled(self.root_exponent)
    }

    /// The unit of feature `j`.
    pub fn unit(&self, j: usize) -> Unit {
        Unit::of_scaled(self.exponents[j])
    }

    /// The unit of the column that a coefficient multiplies, counting from any intercept.
    pub fn column_unit(&self, coefficient: usize) -> Unit {
        coefficient
            .checked_sub(usize::from(self.has_intercept()))
            .map_or(Unit::ONE, |j| self.unit(j))
    }

    pub fn has_intercept(&self) -> bool {
        self.intercept != Intercept::Absent
    }
}

/// The factored normal equations, which do not depend on the target.
#[derive(Clone, Debug)]
pub struct Factorization {
    pub sample: Sample,
    pub lambda: f64,
    /// The number of independent features.
    pub rank: usize,
    /// For each coefficient, the intercept included, whether it is in a dependence.
    pub aliased: Vec<bool>,
    /// Whether dependent columns were dropped. Only those are then `aliased`.
    pub is_reduced: bool,
    /// The Cholesky factor of the normal equations, or of the dual if the fit was solved there.
    pub factor: CholeskyFactor,
    /// The linear dependences among the features. Empty if the fit was solved in the dual.
    pub dependence: Dependence,
    /// Wᵀ·means, whose length is what the slopes add to the intercept's standard error.
    pub whitened_means: Vec<f64>,
}

impl Factorization {
    /// The number of independent columns, counting the intercept.
    pub fn parameters(&self) -> usize {
        self.rank + usize::from(self.sample.has_intercept())
    }

    /// Of all slopes that fit as well as `slopes`, those whose norm in raw units is smallest, unless
    /// dependent columns were dropped.
    pub fn smallest(&self, slopes: &[Dd], isa: InstructionSet) -> Vec<Dd> {
        let mut slopes = Matrix::from_fn(slopes.len(), 1, |j, _| slopes[j]);
        if !self.is_reduced {
            self.dependence.project(&mut slopes, |j| self.sample.exponents[j], isa);
        }
        slopes.column(0).to_vec()
    }

    /// The log-determinant of the factored equations in raw units, or −∞ if they are singular.
    pub fn log_determinant(&self) -> f64 {
        if self.rank < self.sample.exponents.len() {
            return f64::NEG_INFINITY;
        }
        self.log_pseudo_determinant()
    }

    /// The log-determinant, in raw units, of the equations of the columns that were kept.
    pub fn log_pseudo_determinant(&self) -> f64 {
        let unscale = |exponent: i32| -2.0 * f64::from(exponent + self.sample.root_exponent) * LN_2;
        let pivots = self
            .kept()
            .map(|j| 2.0 * self.factor.root[(j, j)].abs().ln() + unscale(self.sample.exponents[j]));
        let ones = if self.sample.intercept == Intercept::Absent {
            0.0
        } else {
            self.sample.weight.hi.ln() + unscale(0)
        };
        ones + pivots.sum::<f64>()
    }
}

/// The fit of one target.
#[derive(Clone, Debug)]
pub struct Estimate {
    pub exponent: i32,
    pub slopes: Vec<Dd>,
    pub intercept: Dd,
    pub rss: f64,
    /// The denominator of R².
    pub total: f64,
    /// A bound on the relative error of the standardised slopes.
    pub error: f64,
    /// The further relative error of the standardised slopes from underflow in raw units.
    pub underflow: f64,
    /// Whether the terms of a prediction are much larger than their sum.
    pub cancels: bool,
    /// The condition number κ, if it is not that of the factorization's Cholesky factor.
    pub condition_number: Option<f64>,
}

/// ȳ − slopesᵀx̄: the free intercept that goes with these slopes.
pub fn gap(target_mean: Dd, slopes: &[Dd], means: &[Dd]) -> Dd {
    target_mean
        - slopes
            .iter()
            .zip(means)
            .filter(|(slope, _)| slope.hi != 0.0)
            .map(|(&slope, &mean)| slope * mean)
            .sum()
}

/// The moments of one target and of the features, which turn slopes into an `Estimate`.
pub(super) struct ColumnSizes<'a> {
    pub exponent: i32,
    pub mean: Dd,
    /// The target's sum of squares about its mean.
    pub squares: f64,
    pub weight: f64,
    pub centring: Centring,
    pub exponents: &'a [i32],
    pub means: &'a [Dd],
    /// The norm of each feature, centred as far as the intercept allows.
    pub spreads: &'a [f64],
}

/// The sizes that errors are relative to.
pub struct ErrorScales {
    /// The larger of the target's norm and the largest |slope| times its feature's norm.
    pub slopes: f64,
    /// `slopes` over the target's norm.
    pub growth: f64,
    pub intercept: f64,
}

impl ColumnSizes<'_> {
    /// The estimate with these slopes. The caller must still set `rss` and `error`.
    pub fn estimate(&self, slopes: Vec<Dd>) -> (Estimate, ErrorScales) {
        let Centring { absorbed, left } = self.centring;
        let intercept = absorbed * gap(self.mean, &slopes, self.means);
        let spread = (self.squares + self.weight * left.hi * self.mean.hi.powi(2)).sqrt();
        let total = if absorbed == Dd::ZERO { spread * spread } else { self.squares };

        let TermSizes { largest, underflow, cancels } =
            TermSizes::of(&slopes, self.spreads, self.exponents, spread, self.exponent);
        let error_scales = ErrorScales {
            slopes: largest,
            growth: largest / spread,
            intercept: intercept.hi.abs().max(largest / self.weight.sqrt()),
        };
        (
            Estimate {
                exponent: self.exponent,
                slopes,
                intercept,
                rss: 0.0,
                total,
                error: 0.0,
                underflow,
                cancels,

                condition_number: None,
            },
            error_scales,
        )
    }
}

/// A summary of the sizes of a fit's terms, each of which is |slope| times its feature's norm.
pub struct TermSizes {
    /// The size of the largest term, or the target's norm if that is larger.
    pub largest: f64,
    /// The relative error that the slopes gain by underflowing in raw units.
    pub underflow: f64,
    pub cancels: bool,
}

impl TermSizes {
    /// Measures the terms. `spreads` holds the features' norms, and `spread` is the target's.
    pub fn of(
        slopes: &[Dd],
        spreads: &[f64],
        exponents: &[i32],
        spread: f64,
        exponent: i32,
    ) -> Self {
        const CANCELLATION: f64 = 100.0;
        let (mut largest, mut sum, mut underflow) = (spread, 0.0, 0.0_f64);
        for ((slope, spread), own) in
            slopes.iter().zip(spreads).zip(exponents).filter(|((slope, _), _)| slope.hi != 0.0)
        {
            let term = slope.hi.abs() * spread;
            (largest, sum) = (largest.max(term), sum + term);
            if times_power_of_two(slope.hi, own - exponent).abs() < f64::MIN_POSITIVE {
                let step = times_power_of_two(f64::from_bits(1), exponent - own);
                underflow = underflow.max(term.min(step * spread));
            }
        }
        Self { largest, underflow: ratio(underflow, largest), cancels: sum > CANCELLATION * spread }
    }
}

impl Estimate {
    /// The unit of the target, and so of predictions.
    pub fn unit(&self) -> Unit {
        Unit::of_scaled(self.exponent)
    }

    /// The scaled coefficient at `index`, where 0 is the intercept and 1 the first slope.
    pub fn coefficient(&self, index: usize) -> Dd {
        index.checked_sub(1).map_or(self.intercept, |j| self.slopes[j])
    }

    /// The prediction where the scaled features have these values.
    pub fn at(&self, features: impl IntoIterator<Item = Dd>) -> Dd {
        self.intercept + self.slopes.iter().zip(features).map(|(&slope, value)| slope * value).sum()
    }

    /// Converts the estimate from the scaling of `from` to that of `to`, with the target in `unit`.
    pub fn converted(mut self, from: &Sample, to: &Sample, unit: Unit) -> Self {
        let change = self.unit() / unit;
        for (j, slope) in self.slopes.iter_mut().enumerate() {
            *slope = *slope * (change * to.unit(j) / from.unit(j));
        }
        let of_squares = (change * from.root_unit() / to.root_unit()).squared();
        Self {
            exponent: unit.exponent(),
            intercept: self.intercept * change,
            rss: self.rss * of_squares,
            total: self.total * of_squares,
            ..self
        }
    }

    /// The function that predicts from the raw features of a `sample`.
    pub fn form(&self, sample: &Sample) -> LinearForm {
        let centre =
            |j: usize| Dd::from(if sample.has_intercept() { sample.means[j].hi } else { 0.0 });
        let features = 0..self.slopes.len();
        LinearForm {
            maps: features.clone().map(|j| Affine::new(sample.unit(j), centre(j))).collect(),
            weights: self.slopes.clone(),
            level: self.at(features.map(centre)),
            unit: self.unit().size(),
            extended: self.cancels,
        }
    }

    /// The sizes of the terms, |slope| times feature norm, where `spreads` holds those norms.
    pub fn term_sizes(&self, sample: &Sample, spreads: &[f64]) -> TermSizes {
        TermSizes::of(&self.slopes, spreads, &sample.exponents, self.total.sqrt(), self.exponent)
    }

    /// 1 − R².
    pub fn unexplained(&self) -> f64 {
        if self.total > 0.0 { self.rss / self.total } else { f64::NAN }
    }

    pub fn digits(&self) -> f64 {
        (-(self.error + self.underflow + 2.0 * ROUNDING_UNIT).log10()).max(0.0)
    }

    /// The intercept, if there is one, and the slopes, in raw units.
    pub fn raw<'a>(&'a self, sample: &'a Sample) -> impl Iterator<Item = Dd> {
        let intercept = (sample.has_intercept()).then_some((&self.intercept, &0));
        let scaled = intercept.into_iter().chain(self.slopes.iter().zip(&sample.exponents));
        scaled.map(|(value, exponent)| value.times_power_of_two(exponent - self.exponent))
    }

    /// The intercept, if there is one, and the slopes, in raw units and rounded to `f64`.
    pub fn coefficients(&self, sample: &Sample) -> Result<Vec<f64>> {
        // Adding zero turns −0 into 0.
        let raw: Vec<f64> = self.raw(sample).map(|value| value.hi + 0.0).collect();
        let first_slope = raw.len() - self.slopes.len();
        let vanished =
            |j: usize| raw[first_slope + j].abs() < f64::MIN_POSITIVE && self.slopes[j] != Dd::ZERO;
        let lost = if leaves_a_digit(self.underflow) {
            None
        } else {
            (0..self.slopes.len()).find(|&j| vanished(j))
        };
        match raw.iter().position(|value| !value.is_finite()).or(lost.map(|j| first_slope + j)) {
            Some(index) => Err(Error::Overflow { what: "coefficient", index }),
            None => Ok(raw),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An estimate for a target of norm 8 on 16 rows, and features of norms 4 and 32, all centred.
    fn estimate(slopes: [f64; 2], exponent: i32) -> (Estimate, ErrorScales) {
        let scales = ColumnSizes {
            exponent,
            mean: Dd::ZERO,
            squares: 64.0,
            weight: 16.0,
            centring: Centring { absorbed: Dd::ONE, left: Dd::ZERO },
            exponents: &[0, 0],
            means: &[Dd::ZERO; 2],
            spreads: &[4.0, 32.0],
        };
        scales.estimate(slopes.map(Dd::from).to_vec())
    }

    #[test]
    fn errors_are_relative_to_the_largest_term() {
        let (estimate, ErrorScales { slopes, growth, intercept }) = estimate([3.0, -5.0], 0);
        assert_eq!([slopes, growth, intercept], [160.0, 20.0, 40.0]);
        assert!(!estimate.cancels && self::estimate([101.0, -12.5], 0).0.cancels);
    }

    #[test]
    fn digits_allow_for_the_bound_for_underflow_and_for_the_last_rounding() {
        assert_eq!(estimate([3.0, -5.0], 0).0.digits(), -f64::EPSILON.log10());
        // Raw slopes underflow to steps of 2⁻¹⁰ in scaled units, which moves the second term 1/32.
        let tiny = Estimate { error: 1e-3 - 1.0 / 5120.0, ..estimate([3.0, -5.0], 1064).0 };
        assert!((tiny.digits() - 3.0).abs() < 1e-12);
    }
}
