//! The prior and the noise, as the caller states them.

use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, Matrix, Result, Target};
use linreg_engine::dense::Sweep;
use linreg_engine::num::Dd;
use linreg_engine::simd::InstructionSet;
use linreg_engine::solve::Intercept;

use crate::check;
use crate::limits::MAX_SHORT_SIDE;

/// A Gaussian prior on the coefficients. The default is isotropic, with the precision α that
/// maximises the evidence (marginal likelihood).
#[derive(Clone, Debug)]
pub struct Prior {
    pub(crate) shape: PriorKind,
    /// For a prior taken from a fitted posterior, whether it is on standardised slopes.
    pub(crate) chosen_standardized: Option<bool>,
    /// Whether a spline's prior is on its roughness, and not on its slopes.
    pub(crate) smooths_splines: bool,
}

impl Default for Prior {
    fn default() -> Self {
        Self { smooths_splines: true, ..Self::of(PriorKind::ByEvidence) }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum PriorKind {
    ByEvidence,
    Isotropic(f64),
    Ard,
    /// One precision per coefficient, intercept first. An infinite one removes its coefficient.
    Independent(Arc<[f64]>),
    Gaussian(Arc<GeneralPrior>),
}

#[derive(Debug)]
pub(crate) struct GeneralPrior {
    pub mean: Vec<f64>,
    /// The lower triangular `L` with `LLᵀ` the covariance.
    pub root: Matrix,
    pub precision: Matrix<Dd>,
}

impl Prior {
    fn of(shape: PriorKind) -> Self {
        Self { shape, chosen_standardized: None, smooths_splines: false }
    }

    /// A prior with mean zero and covariance α⁻¹I. The posterior mean is ridge with λ = α/β.
    pub fn isotropic(alpha: f64) -> Self {
        Self::of(PriorKind::Isotropic(alpha))
    }

    /// Automatic relevance determination: each column has its own α, at a local maximum of the
    /// evidence. An irrelevant column gets α = ∞, and a coefficient of exactly zero. If the noise
    /// is unknown and there are over half as many columns as rows, a column is kept only if it
    /// raises the log evidence by more than a threshold.
    pub fn ard() -> Self {
        Self::of(PriorKind::Ard)
    }

    /// A multivariate Gaussian prior on all coefficients, with the intercept (if any) first.
    ///
    /// # Errors
    ///
    /// Fails unless `mean` is finite, and `covariance` is a symmetric positive definite matrix of
    /// matching size. The error names the first entry at fault.
    pub fn gaussian<A, B>(
        mean: &(impl DesignMatrix<A> + ?Sized),
        covariance: &(impl DesignMatrix<B> + ?Sized),
    ) -> Result<Self> {
        let (mean, covariance) = (mean.lend_target()?, covariance.lend("covariance")?);
        let (mean, covariance) = (mean.view().single()?.y(), covariance.view());
        let size = mean.nrows();
        if size > MAX_SHORT_SIDE {
            return Err(Error::TooLarge {
                argument: "mean",
                what: "coefficients",
                found: size,
                limit: MAX_SHORT_SIDE,
            });
        }
        for (unit, found) in [("rows", covariance.nrows()), ("columns", covariance.ncols())] {
            if found != size {
                return Err(Error::Mismatch {
                    argument: "covariance",
                    unit,
                    found,
                    expected: size,
                    reason: "one for each entry of the mean",
                });
            }
        }
        let [mean, covariance] =
            [("mean", mean), ("covariance", covariance)].map(|(argument, view)| {
                let matrix = Matrix::from(view);
                match matrix.as_slice().iter().position(|value| !value.is_finite()) {
                    Some(at) => Err(Error::NotFinite {
                        argument,
                        row: at % size,
                        column: at / size,
                        value: matrix.as_slice()[at],
                    }),
                    None => Ok(matrix),
                }
            });
        Ok(Self::of(PriorKind::Gaussian(Arc::new(GeneralPrior::new(
            mean?.as_slice().to_vec(),
            &covariance?,
        )?))))
    }

    /// Whether the prior's precisions apply to standardised slopes rather than raw ones.
    pub fn is_standardized(&self) -> bool {
        self.chosen_standardized
            .unwrap_or(matches!(self.shape, PriorKind::ByEvidence | PriorKind::Ard))
    }
}

impl GeneralPrior {
    fn new(mean: Vec<f64>, covariance: &Matrix) -> Result<Self> {
        let size = mean.len();
        check::symmetric("covariance", covariance)?;
        let beside_identity = |i: usize, j: usize| {
            Dd::from(if j < size { covariance[(i, j)] } else { f64::from(i + size == j) })
        };
        let mut sweep =
            Sweep::new(Matrix::from_fn(size, 2 * size, beside_identity), InstructionSet::default());
        let mut root = Matrix::zeros(size, size);
        for j in 0..size {
            if sweep.residual(j).hi <= f64::EPSILON * covariance[(j, j)].abs() {
                let (value, expected) =
                    (covariance[(j, j)], "more, as the matrix must be positive definite");
                return Err(Error::BadEntry {
                    argument: "covariance",
                    row: j,
                    column: j,
                    value,
                    expected,
                });
            }
            root.column_mut(j)
                .iter_mut()
                .zip(sweep.keep(j))
                .for_each(|(entry, value)| *entry = value.hi);
        }
        Ok(Self { mean, root, precision: sweep.solutions() })
    }
}

/// How the noise precision β is set. By default, β maximises the marginal likelihood.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Noise(pub(crate) NoiseKind);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum NoiseKind {
    #[default]
    ByEvidence,
    Known(f64),
    Residual,
    Gamma {
        shape: f64,
        rate: f64,
    },
}

impl Noise {
    /// Fixes the noise precision at `beta`: a row of weight w has variance 1/(βw).
    pub fn precision(beta: f64) -> Self {
        Self(NoiseKind::Known(beta))
    }

    /// Estimates the noise variance 1/β as the least-squares RSS divided by N.
    pub fn residual() -> Self {
        Self(NoiseKind::Residual)
    }

    /// The conjugate prior β ~ Gamma(shape, rate), under which the prior covariance of the
    /// coefficients is also divided by β. The predictive distribution is Student's t.
    pub fn gamma(shape: f64, rate: f64) -> Self {
        Self(NoiseKind::Gamma { shape, rate })
    }

    pub(crate) fn check(self) -> Result<()> {
        match self.0 {
            NoiseKind::Known(beta) => check::positive("beta", beta),
            NoiseKind::Gamma { shape, rate } => {
                check::positive("shape", shape).and(check::positive("rate", rate))
            }
            NoiseKind::ByEvidence | NoiseKind::Residual => Ok(()),
        }
    }

    /// The noise rule in effect. Known standard errors (`Weighted::sigmas`) fix β at 1.
    pub(crate) fn given(self, has_sigmas: bool) -> Result<NoiseKind> {
        match self.0 {
            kind if !has_sigmas => Ok(kind),
            NoiseKind::ByEvidence | NoiseKind::Known(1.0) => Ok(NoiseKind::Known(1.0)),
            _ => Err(Error::Unsuitable {
                argument: "noise",
                problem: "cannot be set for Weighted::sigmas, which fix β at 1",
            }),
        }
    }
}

/// The prior and the noise of a [`Bayesian`](crate::Bayesian) model.
#[derive(Clone, Debug, Default)]
pub struct BayesianOptions {
    pub(crate) prior: Prior,
    pub(crate) noise: Noise,
    pub(crate) covers_intercept: bool,
    pub(crate) standardize: Option<bool>,
}

impl BayesianOptions {
    /// Whether the posterior mean depends on no α or β that is chosen from the data.
    pub(super) fn chooses_nothing(&self) -> bool {
        !matches!(self.prior.shape, PriorKind::ByEvidence | PriorKind::Ard)
            && matches!(self.noise.given(false), Ok(NoiseKind::Known(_) | NoiseKind::Gamma { .. }))
    }

    pub(super) fn check_ranges(&self) -> Result<()> {
        // A prior taken from a fit is not checked, because its α may be infinite.
        if let (PriorKind::Isotropic(alpha), None) =
            (&self.prior.shape, self.prior.chosen_standardized)
        {
            check::positive("alpha", *alpha)?;
        }
        if matches!(self.prior.shape, PriorKind::Gaussian(_)) && self.standardize == Some(true) {
            let problem = "cannot apply to Prior::gaussian, which is in raw units";
            return Err(Error::Unsuitable { argument: "standardize(true)", problem });
        }
        self.noise.check()
    }

    pub(crate) fn intercept(&self, has_intercept: bool) -> Intercept {
        match self.covers_intercept || matches!(self.prior.shape, PriorKind::Gaussian(_)) {
            _ if !has_intercept => Intercept::Absent,
            true => Intercept::Penalised,
            false => Intercept::Free,
        }
    }

    pub(super) fn is_standardized(&self) -> bool {
        !matches!(self.prior.shape, PriorKind::Gaussian(_))
            && self.standardize.unwrap_or(self.prior.is_standardized())
    }
}
