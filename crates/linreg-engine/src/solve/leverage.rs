//! Leverages and residuals of single rows, from their whitened coordinates.

use linreg_core::{Matrix, Result, Route, dot};

use super::solution::{Estimate, Factorization, Sample, Solution, gap};
use super::summary::Summary;
use super::{Objective, Problem};
use crate::data::Dataset;
use crate::num::Dd;
use crate::pass::{Projection, Scores};
use crate::source::Scaling;

impl Sample {
    /// Maps a weighted row to its product with each of the `directions`, and last to its residual.
    /// Rows are shifted by the share of the means that is `absorbed`.
    pub fn projection(
        &self,
        directions: &Matrix<Dd>,
        estimate: &Estimate,
        absorbed: f64,
    ) -> Projection {
        let shifts: Vec<Dd> = self.means.iter().map(|mean| Dd::from(absorbed * mean.hi)).collect();
        let (level, count) = (estimate.at(shifts.iter().copied()), directions.ncols());
        let mut weights = Matrix::zeros(shifts.len() + 2, count + 1);
        for (k, direction) in directions.columns().enumerate() {
            weights.column_mut(k)[..direction.len()].copy_from_slice(direction);
            weights[(0, k)] = -gap(-direction[0], &direction[1..], &shifts);
        }
        let residual = estimate.slopes.iter().map(|&slope| -slope).chain([Dd::ONE]);
        weights.column_mut(count)[1..]
            .iter_mut()
            .zip(residual)
            .for_each(|(out, weight)| *out = weight);
        weights[(0, count)] = Dd::from(-level.lo);

        let features = self.exponents.iter().copied().zip(shifts.iter().map(|shift| shift.hi));
        let scaling =
            Scaling::new(features.chain([(estimate.exponent, level.hi)]), self.root_exponent);
        let cancels = estimate.cancels || estimate.rss < 1e-8 * estimate.total;
        Projection { scaling, weights, extended: self.route == Route::Extended || cancels }
    }
}

impl Factorization {
    /// Maps a weighted row to its product with each of the `directions`, and last to its residual.
    pub fn projection(&self, directions: &Matrix<Dd>, estimate: &Estimate) -> Projection {
        self.sample.projection(directions, estimate, self.absorbed().hi)
    }

    /// The share of the means that the intercept takes up.
    pub fn absorbed(&self) -> Dd {
        let objective = Objective { lambda: self.lambda, intercept: self.sample.intercept };
        objective.centring(self.sample.weight, self.sample.root_exponent).absorbed
    }

    /// Whether the Cholesky factor is of the features, and so can whiten rows. A dual fit's is not.
    pub fn has_feature_factor(&self) -> bool {
        self.factor.variances.len() == self.sample.means.len()
    }

    /// The features that the factorization kept as independent.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.factor.variances.len()).filter(|&j| self.factor.variances[j] > 0.0)
    }

    /// How each whitened coordinate moves the intercept, in row 0, and the slopes.
    pub fn directions(&self) -> Matrix<Dd> {
        let (absorbed, kept) = (self.absorbed(), self.kept().collect::<Vec<_>>());
        let first = usize::from(self.sample.has_intercept());
        let mut directions = Matrix::zeros(self.sample.means.len() + 1, first + kept.len());
        if first == 1 {
            directions[(0, 0)] = (absorbed / self.sample.weight).sqrt();
        }
        for (k, &j) in (first..).zip(&kept) {
            let (intercept, slopes) = directions.column_mut(k).split_at_mut(1);
            slopes
                .iter_mut()
                .enumerate()
                .for_each(|(i, slope)| *slope = self.factor.inverse_entry(i, j));
            intercept[0] = absorbed * gap(Dd::ZERO, slopes, &self.sample.means);
        }
        directions
    }

    /// A column of the inverse of the factored equations, as an estimate in the units of `like`: how
    /// all coefficients follow the one at `index`, where 0 is the intercept.
    pub fn response(&self, index: usize, like: &Estimate) -> Estimate {
        let mut column = vec![Dd::ZERO; self.sample.means.len() + 1];
        for direction in self.directions().columns() {
            column.iter_mut().zip(direction).for_each(|(sum, &own)| *sum += own * direction[index]);
        }
        Estimate { intercept: column.remove(0), slopes: column, ..*like }
    }

    /// Each coefficient as a combination of the whitened coordinates, a column each.
    pub fn coefficient_combinations(&self) -> Matrix {
        let (directions, first) = (self.directions(), usize::from(!self.sample.has_intercept()));
        Matrix::from_fn(directions.ncols(), directions.nrows() - first, |k, j| {
            directions[(first + j, k)].hi
        })
    }

    /// The threshold below which 1 − leverage is within the rounding of an extended fit.
    pub fn least_complement(&self) -> f64 {
        let magnification = |(column, variance): (&[f64], &f64)| dot(column, column) * variance;
        let total = 1.0
            + self
                .factor
                .root
                .columns()
                .zip(&self.factor.variances)
                .map(magnification)
                .sum::<f64>();
        // No row has a component in directions that only the penalty determines.
        1e-28 * if self.lambda > 0.0 { total.sqrt() } else { total }
    }
}

/// Below this, 1 − leverage has lost too many digits in `f64`.
pub const NEAR_ONE: f64 = 1e-2;

/// Each row's residual and leverage in a fit to all rows, in the fit's scaled units.
pub struct ResidualsAndLeverages {
    /// The square roots of the weights. The other fields mean nothing where this is zero.
    pub roots: Vec<f64>,
    /// The residuals, each times the square root of its weight.
    pub residuals: Vec<f64>,
    pub leverages: Vec<f64>,
    /// 1 − leverage, or NaN if the row alone determines part of the fit.
    pub complements: Vec<f64>,
}

/// Solves `problem` for one target, and returns each row's residual and leverage with the solution.
pub fn remainders(
    problem: Problem<'_>,
    dataset: &Dataset<'_>,
    summary: &Summary,
) -> Result<(ResidualsAndLeverages, Solution)> {
    let engine = problem.engine;
    let solution = summary.solve(problem, Some(dataset))?;
    let Solution { factorization, estimates, .. } = &solution;
    let (least, mut all) =
        (factorization.least_complement(), [(); 4].map(|()| vec![0.0; dataset.nrows()]));
    factorization.projection(&factorization.directions(), &estimates[0]).fill(
        dataset,
        engine,
        10,
        all.iter_mut().map(Vec::as_mut_slice).collect(),
        |scores, entries| {
            let (mut leverages, mut complements) = leverages(scores, dataset);
            leverages.iter_mut().for_each(|leverage| *leverage = leverage.min(1.0));
            complements.iter_mut().filter(|rest| **rest <= least).for_each(|rest| *rest = f64::NAN);
            let residuals = scores.values.column(scores.values.ncols() - 1);
            let values = [scores.roots, residuals, &leverages, &complements];
            entries.iter_mut().zip(values).for_each(|(out, values)| out.copy_from_slice(values));
        },
    )?;
    let [roots, residuals, leverages, complements] = all;
    if summary.route == Route::Extended || complements.iter().all(|&rest| rest >= NEAR_ONE) {
        return Ok((ResidualsAndLeverages { roots, residuals, leverages, complements }, solution));
    }
    remainders(problem, dataset, &Summary::extended(dataset, engine)?)
}

/// For each row of a block, the leverage of one of its observations, and 1 − leverage.
pub fn leverages(scores: &Scores<'_>, dataset: &Dataset<'_>) -> (Vec<f64>, Vec<f64>) {
    let (Scores { values, low, roots, .. }, count) = (scores, scores.values.ncols() - 1);
    let (mut sums, mut lows) = (vec![0.0; roots.len()], vec![0.0; roots.len()]);
    dataset.isa.run(
        #[inline(always)]
        || {
            for k in 0..count {
                let sums = sums.iter_mut().zip(values.column(k));
                if low.ncols() == 0 {
                    sums.for_each(|(sum, value)| *sum += value * value);
                    continue;
                }
                for ((sum, &hi), (sum_low, &lo)) in sums.zip(lows.iter_mut().zip(low.column(k))) {
                    let square = Dd { hi, lo } * Dd { hi, lo };
                    Dd { hi: *sum, lo: *sum_low } = Dd { hi: *sum, lo: *sum_low } + square;
                }
            }
        },
    );
    for ((sum, low), row) in sums.iter_mut().zip(&mut lows).zip(scores.rows.clone()) {
        *sum /= dataset.count(row).max(1.0);
        *low = (1.0 - *sum) - *low;
    }
    (sums, lows)
}
