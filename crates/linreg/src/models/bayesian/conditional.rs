//! The posterior of the coefficients, conditional on the prior strength λ = α/β.

use std::sync::Arc;

use linreg_core::Operand::Plain;
use linreg_core::{Matrix, ROUNDING_UNIT, Result, norm};
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, tolerance};
use linreg_engine::solve::{
    CholeskyFactor, Direction, Explicit, Intercept, Moments, Sensitivity, sweep,
};
use linreg_engine::summary::ScaledSums;

use super::prior::GeneralPrior;
use super::problem::BayesProblem;
use crate::quadratic::{CovarianceRoot, Loadings, LowRank, Root, Spectrum};

/// The prior θ = `mean` + L·v in scaled units, for loadings L and isotropic v of variance σ²/λ.
#[derive(Clone, Debug)]
pub(crate) struct ScaledPrior {
    pub loadings: Loadings,
    pub mean: Vec<f64>,
    /// The `Prior::gaussian` behind the loadings, if any, with its precision in double-double.
    pub general: Option<Arc<GeneralPrior>>,
}

pub(crate) enum Conditioning {
    Factor(CholeskyFactor),
    Number(f64),
}

pub(crate) struct Conditional {
    pub mean: Vec<Dd>,
    pub covariance_root: CovarianceRoot,
    pub rss: f64,
    /// RSS + λ‖v‖².
    pub objective: f64,
    /// ln det(I + LᵀΦᵀΦL/λ).
    pub log_determinant: f64,
    /// A bound on the error of any coefficient times its column's norm.
    pub error: f64,
    /// The condition number κ, or a Cholesky factor from which to compute it on request.
    pub conditioning: Conditioning,
}

impl ScaledPrior {
    pub fn diagonal(loadings: Vec<f64>) -> Self {
        Self {
            mean: vec![0.0; loadings.len()],
            loadings: Loadings::Diagonal(loadings),
            general: None,
        }
    }

    /// A diagonal prior whose variances are this prior's times `variances`.
    pub fn with_variances(&self, variances: &[f64]) -> Self {
        let loadings = self.loadings.lengths().into_iter().zip(variances);
        Self::diagonal(loadings.map(|(loading, variance)| loading * variance.sqrt()).collect())
    }

    /// The limit of this prior as λ → ∞: a point mass at its mean.
    pub fn fixed_at_mean(self) -> Self {
        Self { loadings: Loadings::Diagonal(vec![0.0; self.mean.len()]), general: None, ..self }
    }

    pub fn spectrum(&self, root: &Arc<Root>, engine: &Engine) -> Result<Spectrum> {
        let centre = if self.general.is_some() { &self.mean[..] } else { &[] };
        Spectrum::new(Arc::clone(root), self.loadings.clone(), centre, Vec::new(), engine)
    }

    /// Entry (i, j) of (LLᵀ)⁻¹, for coefficients that the prior covers.
    fn precision(&self, i: usize, j: usize, root: &Root) -> Dd {
        match (&self.general, &self.loadings) {
            (Some(general), _) => {
                let first = self.mean.len() - general.mean.len();
                general.precision[(i - first, j - first)] / (root.unit(i) * root.unit(j))
            }
            (None, Loadings::Diagonal(scales)) if i == j => {
                Dd::ONE / Dd::from(scales[j]) / Dd::from(scales[j])
            }
            _ => Dd::ZERO,
        }
    }

    /// Whether the prior covers some direction that the data say nothing about.
    pub fn has_more_directions_than(&self, spectrum: &Spectrum) -> bool {
        spectrum.positive_values().len()
            < self.loadings.lengths().iter().filter(|&&length| length > 0.0).count()
    }

    fn own_loading(&self, j: usize) -> f64 {
        match &self.loadings {
            Loadings::Diagonal(scales) => scales[j],
            Loadings::Full(matrix) => matrix[(j, j)],
        }
    }

    /// Conditions the prior on the data, reusing its `spectrum` if given. The double-double sweep
    /// keeps every digit unless only a very weak prior determines some direction. The fallback is
    /// the SVD, which represents such directions exactly but works in `f64`.
    pub fn condition(
        &self,
        problem: &BayesProblem<'_>,
        spectrum: Option<Spectrum>,
        lambda: f64,
    ) -> Result<Conditional> {
        let (root, engine) = (problem.root, &problem.options.engine);
        let by_spectrum = || {
            let spectrum = spectrum.map_or_else(|| self.spectrum(root, engine), Ok)?;
            Ok(self.by_spectrum(&spectrum, lambda))
        };
        let has_precision =
            self.general.is_some() || matches!(self.loadings, Loadings::Diagonal(_));
        let summary = problem.seen.summary().filter(|_| has_precision);
        let Some((exact, objective_error)) =
            summary.and_then(|summary| self.by_sweep(&summary.sums, root, lambda, engine))
        else {
            return by_spectrum();
        };
        let (fits_well, sums_well) = (
            exact.error <= 1e-12 * exact.error_scale(root),
            objective_error <= 1e-9 * exact.objective,
        );
        let Some(rough) = (!fits_well || !sums_well).then(by_spectrum).and_then(Result::ok) else {
            return Ok(exact);
        };
        Ok(match rough.error < exact.error && !fits_well {
            true => rough,
            false if sums_well => exact,
            false => Conditional { rss: rough.rss, objective: rough.objective, ..exact },
        })
    }

    /// The posterior by double-double Cholesky, and its objective's error. `None` if singular.
    fn by_sweep(
        &self,
        sums: &ScaledSums,
        root: &Root,
        lambda: f64,
        engine: &Engine,
    ) -> Option<(Conditional, f64)> {
        let (size, lambda) = (root.norms.len(), Dd::from(lambda));
        let (products, all_norms) = likelihood_products(sums, root, engine);
        let covered: Vec<usize> = (0..size).filter(|&j| self.own_loading(j) != 0.0).collect();
        let count = covered.len();
        // The last column is the target less the prior mean's prediction.
        let mut side = products.column(size).to_vec();
        for (j, &mean) in self.mean.iter().enumerate().filter(|(_, mean)| **mean != 0.0) {
            engine.isa.add_multiple(&mut side, Dd::from(-mean), products.column(j));
        }
        let total = side[size]
            - self.mean.iter().zip(&side).map(|(&mean, &product)| Dd::from(mean) * product).sum();
        let products =
            Matrix::from_fn(count + 1, count + 1, |i, j| match (covered.get(i), covered.get(j)) {
                (Some(&i), Some(&j)) if i == j || self.general.is_some() => {
                    products[(i, j)] + lambda * self.precision(i, j, root)
                }
                (Some(&i), Some(&j)) => products[(i, j)],
                (Some(&k), None) | (None, Some(&k)) => side[k],
                (None, None) => total,
            });
        let norms: Vec<f64> = covered.iter().map(|&j| all_norms[j]).collect();
        let tolerances =
            (0..count).map(|k| tolerance(0.0, 0.0, products[(k, k)].hi.sqrt())).collect();
        let is_finite = products.as_slice().iter().all(|entry| entry.hi.is_finite());
        let solved = is_finite
            .then(|| sweep(&Explicit { products: &products, tolerances }, engine.isa))
            .filter(|solved| solved.dependence.is_empty())?;

        let (moves, factor) = (solved.solutions.column(0), &solved.factor);
        let mut mean: Vec<Dd> = self.mean.iter().copied().map(Dd::from).collect();
        let mut covariance_root = Matrix::zeros(size, count + 1);
        covariance_root[(0, count)] = level_scale(root);
        let (mut penalty, mut log_determinant) = (Dd::ZERO, 0.0);
        for (k, &j) in covered.iter().enumerate() {
            mean[j] += moves[k];
            (0..count)
                .for_each(|column| covariance_root[(j, column)] = factor.inverse_root[(k, column)]);
            let partners = if self.general.is_some() { 0..count } else { k..k + 1 };
            penalty += lambda
                * moves[k]
                * partners.map(|i| self.precision(j, covered[i], root) * moves[i]).sum::<Dd>();
            log_determinant +=
                2.0 * (factor.root[(k, k)].ln() + self.own_loading(j).ln()) - lambda.hi.ln();
        }
        let objective = solved.unexplained[0];
        let residual =
            Direction::new(&mean, &all_norms, all_norms[size], objective.hi.max(0.0).sqrt());
        let width = covered
            .iter()
            .zip(&factor.variances)
            .map(|(&j, variance)| root.norms[j] * variance.sqrt())
            .fold(0.0, f64::max);
        let conditional = Conditional {
            mean,
            covariance_root: CovarianceRoot::Dense(covariance_root),
            rss: (objective - penalty).hi.max(0.0),
            objective: objective.hi.max(0.0),
            log_determinant,
            error: width
                * Sensitivity::new(factor, &norms).disturbance(sums.products.rounding, residual),
            conditioning: Conditioning::Factor(solved.factor),
        };
        Some((conditional, residual.error(sums.products.rounding)))
    }

    fn by_spectrum(&self, spectrum: &Spectrum, lambda: f64) -> Conditional {
        let (root, backend, values) =
            (&spectrum.root, &spectrum.engine.backend, spectrum.positive_values());
        let directions = spectrum.directions();
        let scales: Vec<f64> =
            values.iter().map(|value| value.hypot(lambda.sqrt()).recip()).collect();
        let along = Matrix::from_fn(values.len(), 1, |i, _| {
            spectrum.coordinates[(i, 0)] * (values[i] * scales[i]) * scales[i]
        });
        let moves =
            self.loadings.times(&backend.product(Plain(&directions), Plain(&along)), backend);
        let shrunk = spectrum.at(lambda);

        // This is the usual perturbation bound, for a few ulps of the largest singular value.
        let lengths = self.loadings.lengths();
        let widest_scale = if spectrum.is_truncated() {
            lambda.sqrt().recip()
        } else {
            scales.last().copied().unwrap_or(0.0)
        };
        let condition_number =
            values.first().map_or(1.0, |largest| largest.hypot(lambda.sqrt()) * widest_scale);
        let sensitivity =
            condition_number * (norm(along.column(0)) + shrunk.rss.sqrt() * widest_scale);
        let width = lengths
            .iter()
            .enumerate()
            .map(|(j, length)| length * root.norms[j])
            .fold(0.0, f64::max);
        let rest =
            if self.has_more_directions_than(spectrum) { lambda.sqrt().recip() } else { 0.0 };
        Conditional {
            mean: self
                .mean
                .iter()
                .zip(moves.column(0))
                .map(|(&mean, &step)| Dd::sum_of(mean, step))
                .collect(),
            rss: shrunk.rss,
            objective: shrunk.rss + shrunk.penalty,
            log_determinant: spectrum.log_determinant(lambda),
            error: 64.0
                * ROUNDING_UNIT
                * width
                * sensitivity
                * if spectrum.is_squared { condition_number } else { 1.0 },
            conditioning: Conditioning::Number(condition_number),
            covariance_root: CovarianceRoot::LowRank(LowRank {
                loadings: self.loadings.clone(),
                directions,
                scales,
                rest,
                level: level_scale(root),
            }),
        }
    }
}

impl Conditional {
    /// The magnitude by which to divide `error` to get a relative error.
    pub fn error_scale(&self, root: &Root) -> f64 {
        self.mean
            .iter()
            .enumerate()
            .map(|(j, mean)| mean.hi.abs() * root.norms[j])
            .fold(root.target_norm(), f64::max)
    }
}

pub(super) fn level_scale(root: &Root) -> f64 {
    if root.moments.intercept == Intercept::Free {
        root.moments.weight.hi.sqrt().recip()
    } else {
        0.0
    }
}

/// The Gram matrix of the ones, the features and the target as they enter the likelihood, and the
/// column norms that its rounding error is relative to.
fn likelihood_products(sums: &ScaledSums, root: &Root, engine: &Engine) -> (Matrix<Dd>, Vec<f64>) {
    let Moments { intercept, weight, ref means, .. } = root.moments;
    let mut levels = vec![Dd::from(f64::from(intercept == Intercept::Penalised))];
    levels.extend(
        means.iter().map(|&mean| if intercept == Intercept::Free { Dd::ZERO } else { mean }),
    );
    let mut products = Matrix::zeros(levels.len(), levels.len());
    for (j, &level) in levels.iter().enumerate() {
        if j > 0 {
            sums.centred_products(j - 1, engine, &mut products.column_mut(j)[1..=j]);
        }
        engine.isa.add_multiple(&mut products.column_mut(j)[..=j], weight * level, &levels);
        (0..j).for_each(|i| products[(j, i)] = products[(i, j)]);
    }
    let norm = |j: usize| root.moments.norm(j).hypot(weight.hi.sqrt() * sums.offsets[j].hi);
    (products, [root.norms[0]].into_iter().chain((0..means.len()).map(norm)).collect())
}
