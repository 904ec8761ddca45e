//! What the fits of Huber and MM regression share: the scale, the rows' weights and the printing.

use std::fmt::{self, Display, Formatter};
use std::marker::PhantomData;
use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, Result, Target, WeightKind};
use linreg_engine::data::Dataset;

use super::loss::{Bisquare, HuberLoss};
use super::walk::Walk;
use crate::distribution::Predictive;
use crate::fit::{Fit, Job, Provenance};
use crate::inference::{Inference, Inferential};
use crate::limits;
use crate::models::whitened::{
    self, Errors, Weighting, WhitenedCovariance, WhitenedRows, is_perfect, least_squares_start,
};
use crate::sealed::Sealed;
use crate::text::number;

/// What a [`HuberFit`](crate::HuberFit) or an [`MmFit`](crate::MmFit) has beyond any other [`Fit`].
/// `E` is the model's [`Estimator`](crate::Estimator).
#[derive(Clone, Debug)]
pub struct RobustDetails<E> {
    pub(crate) loss: RobustLoss,
    pub(crate) scale: f64,
    /// The largest weighted residual of a row on the fit, if the scale is zero.
    pub(crate) tolerance: f64,
    /// Whether the optimum was seen not to be unique.
    pub(crate) has_ties: bool,
    pub(crate) errors: Arc<Errors>,
    pub(crate) estimator: PhantomData<E>,
}

/// The loss that gives each row its weight.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RobustLoss {
    /// Huber's, with this threshold.
    Huber(f64),
    Bisquare,
}

impl RobustLoss {
    fn model(self) -> &'static str {
        if let Self::Huber(_) = self { "Huber" } else { "Mm" }
    }

    fn kind_of_errors(self) -> &'static str {
        if let Self::Huber(_) = self { "Huber" } else { "sandwich" }
    }

    fn weight(self, u: f64) -> f64 {
        match self {
            Self::Huber(threshold) => HuberLoss(threshold).weight(u),
            Self::Bisquare => Bisquare::EFFICIENT.weight(u),
        }
    }
}

/// Rows at their fit and its scale.
pub(super) struct Solved<'a> {
    pub walk: Walk<'a>,
    /// The covariance, if it is defined. It is not used if the scale is zero.
    pub covariance: Option<WhitenedCovariance>,
    pub has_ties: bool,
}

pub(super) fn check_size(dataset: &Dataset<'_>, targets: usize) -> Result<()> {
    whitened::check_size(dataset)?;
    limits::check_separate_fits(dataset.nrows(), dataset.features(), targets)
}

/// Fits each target of a job, where `solve` goes from least squares to the fit.
pub(super) fn fit_each_target<E>(
    job: &Job<'_>,
    loss: RobustLoss,
    solve: impl for<'a> Fn(Walk<'a>) -> Result<Solved<'a>>,
) -> Result<Vec<Fit<RobustDetails<E>>>> {
    let dataset = job.rows(loss.model())?;
    if dataset.weight_kind() == Some(WeightKind::Sampling) {
        let problem = "do not suit the standard errors of Huber or MM regression; use precisions \
                       or counts, or fit the median";
        return Err(Error::Unsuitable { argument: "sampling weights", problem });
    }
    let fit = |target: usize| {
        let start = least_squares_start(job, target)?;
        let factorization = &start.factorization;
        let isotropic = |deviation: f64| WhitenedCovariance::isotropic(deviation, factorization);
        let (mut estimate, mut covariance) = (start.estimates[0].clone(), isotropic(0.0));
        let (mut scale, mut tolerance, mut has_ties) = (0.0, f64::INFINITY, false);
        if !is_perfect(&start) {
            let dataset = dataset.with_target(target);
            let rows = WhitenedRows::new(dataset, job.engine(), &start, Weighting::OfResiduals)?;
            let mut solved = solve(Walk::new(rows))?;
            if solved.walk.scale > 0.0 {
                covariance = solved.covariance.unwrap_or_else(|| isotropic(f64::NAN));
            } else if solved.walk.rows.design.size() > 0 {
                solved.walk.finish_exact_fit()?;
            }
            (estimate, has_ties) = (solved.walk.rows.estimate(), solved.has_ties);
            let unit = estimate.unit() * factorization.sample.root_unit();
            (scale, tolerance) = (solved.walk.scale * unit, solved.walk.tolerance() * unit);
        }
        let errors =
            Arc::new(Errors::new(loss.kind_of_errors(), covariance, factorization, &estimate));
        let details =
            RobustDetails { loss, scale, tolerance, has_ties, errors, estimator: PhantomData };
        Ok(job.predictor(Provenance::Factored(start.factorization), estimate)?.with(details))
    };
    (0..job.shape().targets).map(fit).collect()
}

impl<E> Fit<RobustDetails<E>> {
    /// The robust estimate of the noise's standard deviation, for a row of weight 1. It is zero if
    /// most rows lie exactly on the fit.
    pub fn scale(&self) -> f64 {
        self.details.scale
    }

    /// The weight that the fit gives each row, from 1 down to 0 for a gross outlier, or NaN for a
    /// dropped row. If the scale is zero, it is 1 on the fit and 0 off it. The rows may be new.
    ///
    /// # Errors
    ///
    /// As for [`residuals`](Self::residuals).
    pub fn robustness_weights<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Vec<f64>> {
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        let dataset = self.options().new_dataset_with(x.view(), y.view())?;
        let residuals = self.predictor.residuals(&dataset, self.options().unseen)?;
        let RobustDetails { loss, scale, tolerance, .. } = self.details;
        let has_counts = dataset.weight_kind() == Some(WeightKind::Counts);
        let weight = |(row, (residual, target)): (usize, (f64, f64))| {
            let root = if has_counts { 1.0 } else { dataset.root_weight(row) };
            if residual.is_nan() || dataset.root_weight(row) == 0.0 {
                f64::NAN
            } else if scale > 0.0 {
                loss.weight(root * residual / scale)
            } else {
                f64::from(residual.abs() <= tolerance / root + 1e-14 * target.abs())
            }
        };
        Ok(residuals.into_iter().zip(dataset.first_targets()).enumerate().map(weight).collect())
    }

    /// The distribution of a new observation that is not an outlier, at each row of `x`: Student's
    /// t, with the [`scale`](Self::scale) as its noise.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    pub fn predictive<A>(&self, x: &(impl DesignMatrix<A> + ?Sized)) -> Result<Vec<Predictive>> {
        self.predictive_with_noise(x.lend("x")?.view(), self.scale())
    }
}

impl<E> Sealed for RobustDetails<E> {}

impl<E> Inferential for RobustDetails<E> {
    fn inference(fit: &Fit<Self>) -> Inference<'_> {
        fit.details.errors.inference(&fit.predictor)
    }
}

impl<E> Display for Fit<RobustDetails<E>> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.details.loss {
            RobustLoss::Huber(threshold) => {
                writeln!(f, "Huber regression, with the threshold {threshold:?}\n")?
            }
            RobustLoss::Bisquare => writeln!(f, "MM regression, with the bisquare loss\n")?,
        }
        self.write_tests(f)?;
        writeln!(f, "{}, robust scale {}", self.sample_size(), number(self.scale(), 6))?;
        self.write_accuracy_and_notes(f)?;
        if self.details.has_ties {
            f.write_str("\nNote: other coefficients have the same loss.")?;
        }
        if self.scale() == 0.0 {
            f.write_str(
                "\nNote: at least half of the rows lie exactly on the fit, so its scale is zero.",
            )?;
        }
        Ok(())
    }
}
