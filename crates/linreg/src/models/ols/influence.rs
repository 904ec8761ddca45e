//! Diagnostics of single rows, of their residuals, and of the columns.

use linreg_core::{DesignMatrix, Error, Result, Target, WeightKind, Weighted, dot};
use linreg_engine::data::Dataset;
use linreg_engine::num::Unit;
use linreg_engine::solve::{Intercept, Problem, ResidualsAndLeverages, Solution, remainders};

use super::OlsFit;
use super::fitted_rows::FittedRows;
use crate::fit::Job;
use crate::inference::Test;
use crate::limits;

/// The influence of each row on a fit. Each list has an entry for every row of `x`. A
/// row that was left out has NaN, and a row with a count has the value of one observation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Influence {
    pub(crate) leverage: Vec<f64>,
    pub(crate) standardized: Vec<f64>,
    pub(crate) studentized: Vec<f64>,
    pub(crate) cooks_distance: Vec<f64>,
}

impl Influence {
    /// The leverage h of each row: the diagonal of the weighted hat matrix.
    pub fn leverage(&self) -> &[f64] {
        &self.leverage
    }

    /// Each weighted residual over s·√(1 − h), where s estimates the noise and h is the leverage.
    /// At leverage 1 it is NaN, as are the studentized residual and Cook's distance.
    pub fn standardized_residuals(&self) -> &[f64] {
        &self.standardized
    }

    /// The externally studentized residuals: each weighted residual over s·√(1 − h), where h is the
    /// leverage and s estimates the noise without that row.
    pub fn studentized_residuals(&self) -> &[f64] {
        &self.studentized
    }

    /// Cook's distance: the squared change in the fitted values without each row, over rank·s².
    pub fn cooks_distance(&self) -> &[f64] {
        &self.cooks_distance
    }
}

/// Diagnostics. Those that take `x` and `y` need the data that were fitted, and read them again.
impl OlsFit {
    /// The leverage, the studentized residual and Cook's distance of each row.
    ///
    /// # Errors
    ///
    /// As for [`residuals`](Self::residuals), or if these are not the data that were fitted.
    pub fn influence<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Influence> {
        self.with_fitted_rows(x.lend("x")?.view(), y.lend_target()?.view(), |dataset, rows| {
            let Influence { leverage, standardized, studentized, cooks_distance } =
                self.influence_of(dataset)?;
            Ok(Influence {
                leverage: rows.scatter(leverage),
                standardized: rows.scatter(standardized),
                studentized: rows.scatter(studentized),
                cooks_distance: rows.scatter(cooks_distance),
            })
        })
    }

    fn influence_of(&self, dataset: Dataset<'_>) -> Result<Influence> {
        let options = self.options().for_refit();
        limits::check_fit(dataset.features(), dataset.features(), true, 1)?;
        let job = Job::of_rows(&options, dataset);
        let (rows, Solution { factorization, estimates, .. }) =
            remainders(job.least_squares(), &dataset, job.summary()?)?;
        let (rss, unit) =
            (estimates[0].rss, estimates[0].unit() * factorization.sample.root_unit());
        self.require_fitted(factorization.sample.tally.rows, rss, unit)?;

        let (df, known) = (self.df_residual(), self.noise_is_known().then(|| 1.0 / unit));
        let noise = |rss: f64, df: f64| {
            known.unwrap_or(if df > 0.0 && rss >= 0.0 { (rss / df).sqrt() } else { f64::NAN })
        };
        let whole = if rss > 0.0 || known.is_some() { noise(rss, df) } else { f64::NAN };
        // The results overwrite these vectors, since new memory costs more than the arithmetic.
        let ResidualsAndLeverages { mut roots, mut residuals, mut leverages, mut complements } =
            rows;
        let each =
            roots.iter_mut().zip(&mut residuals).zip(leverages.iter_mut().zip(&mut complements));
        for (row, ((root, residual), (leverage, complement))) in each.enumerate() {
            let copies = dataset.count(row).max(1.0);
            let own = if *root > 0.0 && !whole.is_nan() {
                *residual / (copies * *complement).sqrt()
            } else {
                f64::NAN
            };
            let mut rest = rss - own * own;
            // A gross outlier is nearly all of the RSS, so the subtraction cancels. Refit instead.
            if rest < 1e-4 * rss && df > 1.0 && known.is_none() {
                rest = rss_without(&job, &dataset, row, unit)?;
            }
            let (standardized, studentized) = (own / whole, own / noise(rest, df - 1.0));
            let distance = standardized.powi(2) * *leverage / (*complement * self.rank() as f64);
            *leverage = if *root > 0.0 { *leverage } else { f64::NAN };
            (*root, *residual, *complement) = (standardized, studentized, distance);
        }
        Ok(Influence {
            leverage: leverages,
            standardized: roots,
            studentized: residuals,
            cooks_distance: complements,
        })
    }

    /// The Durbin–Watson statistic Σ(eₙ − eₙ₋₁)²/Σeₙ² of the weighted residuals: near 2 if
    /// neighbours are uncorrelated, and lower if they are alike. A count of k is k successive rows.
    ///
    /// # Errors
    ///
    /// As for [`influence`](Self::influence).
    pub fn durbin_watson<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<f64> {
        let (residuals, counts) =
            self.with_fitted_rows(x.lend("x")?.view(), y.lend_target()?.view(), |dataset, _| {
                self.observed_residuals(&dataset)
            })?;
        let usable = || residuals.iter().zip(&counts).filter(|(_, count)| **count > 0.0);
        let changes: f64 = usable()
            .zip(usable().skip(1))
            .map(|((earlier, _), (later, _))| (later - earlier).powi(2))
            .sum();
        Ok(changes / usable().map(|(residual, count)| count * residual * residual).sum::<f64>())
    }

    /// The Breusch–Pagan test of whether the noise variance depends on the columns. This is
    /// Koenker's form, which does not assume normal noise: N·R² of the squared weighted residuals
    /// on the columns and an intercept. Sampling weights are not applied to the residuals.
    ///
    /// # Errors
    ///
    /// As for [`influence`](Self::influence).
    pub fn breusch_pagan<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Test> {
        self.with_fitted_rows(x.lend("x")?.view(), y.lend_target()?.view(), |dataset, rows| {
            self.koenker_test(dataset, rows)
        })
    }

    fn koenker_test(&self, dataset: Dataset<'_>, rows: &FittedRows) -> Result<Test> {
        let options = self.options().for_refit();
        let (residuals, counts) = self.observed_residuals(&dataset)?;
        // Sampling weights say nothing of a row's noise, so they are divided out again.
        let is_sampled = dataset.weight_kind() == Some(WeightKind::Sampling);
        let square = |(row, &residual): (usize, &f64)| match is_sampled && residual != 0.0 {
            true => (residual / (dataset.root_weight(row) / self.sample().root_unit())).powi(2),
            false => residual * residual,
        };
        let squares = rows.scatter(residuals.iter().enumerate().map(square).collect());
        let counts = rows.scatter(counts);
        let target = Weighted::counts(&squares, &counts);
        let target = target.lend_target()?;
        let job = Job::of_rows(&options, dataset.with_other_target(target.view()));
        let Solution { factorization, estimates, .. } =
            job.solve(Problem::least_squares(Intercept::Free, job.engine()))?;
        Ok(Test::chi_squared(
            factorization.sample.tally.observations * (1.0 - estimates[0].unexplained()),
            factorization.rank as f64,
        ))
    }

    /// For each slope, 1/(1 − R²) of its column on the others: the factor by which they inflate its
    /// variance. It is infinite for an aliased column, and uncentred if there is no intercept.
    pub fn variance_inflation_factors(&self) -> Vec<f64> {
        let (factorization, first) = (self.factorization(), usize::from(self.has_intercept()));
        let factor = |j: usize| match factorization.aliased[first + j] {
            true => f64::INFINITY,
            false => {
                factorization.factor.variances[j]
                    * dot(factorization.factor.root.column(j), factorization.factor.root.column(j))
            }
        };
        (0..self.slopes().len()).map(factor).collect()
    }

    /// For each row, the scaled weighted residual of one observation, and the observation count.
    fn observed_residuals(&self, dataset: &Dataset<'_>) -> Result<(Vec<f64>, Vec<f64>)> {
        let (mut residuals, mut counts) =
            (self.predictor.form().residuals(dataset)?, vec![0.0; dataset.nrows()]);
        let (unit, root_unit) = (1.0 / self.estimate().unit(), 1.0 / self.sample().root_unit());
        let (mut rows, mut rss) = (0, 0.0);
        for (row, (residual, count)) in residuals.iter_mut().zip(&mut counts).enumerate() {
            let root = if residual.is_nan() { 0.0 } else { dataset.root_weight(row) };
            let (weighted, has_counts) = (
                if root > 0.0 { *residual * unit * (root * root_unit) } else { 0.0 },
                dataset.weight_kind() == Some(WeightKind::Counts),
            );
            (rows, rss) = (rows + usize::from(root > 0.0), rss + weighted * weighted);
            (*residual, *count) = if has_counts && root > 0.0 {
                (weighted / root, root * root)
            } else {
                (weighted, f64::from(root > 0.0))
            };
        }
        self.require_fitted(rows, rss, self.residual_unit())?;
        if self.estimate().rss == 0.0 {
            residuals.fill(0.0);
        }
        Ok((residuals, counts))
    }

    /// Fails unless the row count and the RSS, of residuals in `unit`, match those of the fit.
    fn require_fitted(&self, rows: usize, rss: f64, unit: Unit) -> Result<()> {
        let (rss, ours) = (rss * (unit / self.residual_unit()).squared(), self.estimate());
        if rows == self.sample().tally.rows
            && (rss - ours.rss).abs() <= 1e-4 * ours.rss + 1e-12 * ours.total + 1e-20
        {
            return Ok(());
        }
        Err(Error::Unsuitable {
            argument: "x and y",
            problem: "are not the rows, targets and weights that were fitted",
        })
    }
}

fn rss_without(job: &Job<'_>, dataset: &Dataset<'_>, row: usize, unit: Unit) -> Result<f64> {
    let others: Vec<usize> = (0..dataset.nrows())
        .filter(|&other| other != row)
        .map(|other| dataset.x().source_row(other))
        .collect();
    let Solution { factorization, estimates, .. } =
        job.on_rows(dataset.pick(&others)).solve(job.least_squares())?;
    Ok(estimates[0].rss * (estimates[0].unit() * factorization.sample.root_unit() / unit).squared())
}
