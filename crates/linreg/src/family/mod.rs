//! The families of generalised linear models: how a target varies about its mean.

mod deviance;
mod likelihood;
mod link;
mod null_model;
mod observation;
mod overdispersion;
mod proportions;
mod saturated;

use std::fmt::{self, Display, Formatter};

use linreg_core::{Error, Result, WeightKind};

pub use self::link::Link;
pub(crate) use self::null_model::NullModel;
pub use self::observation::MeanPredictive;
pub(crate) use self::proportions::with_proportions;
pub(crate) use self::saturated::Saturated;
use crate::check;
use crate::text::number;

/// The distribution of a target, and the [`Link`] from its mean μ to the linear predictor.
///
/// | family | targets | variance | default link |
/// |---|---|---|---|
/// | [`binomial`](Self::binomial) | 0 to 1 | μ(1 − μ) | logit |
/// | [`poisson`](Self::poisson) | 0 or more | μ | log |
/// | [`negative_binomial`](Self::negative_binomial) | 0 or more | μ + μ²/θ | log |
/// | [`gamma`](Self::gamma) | above 0 | φμ² | log |
/// | [`tweedie`](Self::tweedie) | 0 or more | φμᵖ | log |
///
/// A weight divides a row's variance. The dispersion φ is estimated by Pearson's χ².
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Family {
    pub(crate) distribution: Distribution,
    pub(crate) link: Link,
    pub(crate) is_quasi: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Distribution {
    Binomial,
    Poisson,
    /// θ is infinite until it has been estimated, and if the counts vary no more than Poisson's.
    NegativeBinomial {
        theta: f64,
        is_estimated: bool,
    },
    Gamma,
    Tweedie {
        power: f64,
    },
}

impl Family {
    fn of(distribution: Distribution) -> Self {
        Self { distribution, link: Link::Log, is_quasi: false }
    }

    /// Successes and failures. The target is 0 or 1, a boolean, one of a formula's two labels of
    /// which the later is success, or two columns that count successes and failures. It may also be
    /// a proportion, with the number of trials as its [precision](crate::Weighted::precision).
    pub fn binomial() -> Self {
        Self::of(Distribution::Binomial).link(Link::Logit)
    }

    /// Counts whose variance equals their mean.
    pub fn poisson() -> Self {
        Self::of(Distribution::Poisson)
    }

    /// Counts that vary more than Poisson's, with θ estimated by maximum likelihood.
    pub fn negative_binomial() -> Self {
        Self::of(Distribution::NegativeBinomial { theta: f64::INFINITY, is_estimated: true })
    }

    /// Counts with the variance μ + μ²/`theta`.
    pub fn negative_binomial_with(theta: f64) -> Self {
        Self::of(Distribution::NegativeBinomial { theta, is_estimated: false })
    }

    /// Positive amounts whose standard deviation is in proportion to their mean.
    pub fn gamma() -> Self {
        Self::of(Distribution::Gamma)
    }

    /// Amounts whose variance is in proportion to a `power` of their mean, from 1 to 3. Below 2 they
    /// may be zero, as insurance claims are. At 3 they are inverse Gaussian.
    pub fn tweedie(power: f64) -> Self {
        Self::of(Distribution::Tweedie { power })
    }

    /// Chooses the link. Logit, probit and cloglog are for the binomial, and inverse for the rest.
    pub fn link(self, link: Link) -> Self {
        Self { link, ..self }
    }

    /// Estimates a dispersion φ for the binomial or Poisson variance too. The coefficients stay as
    /// they are, their errors grow by √φ, and there is no likelihood.
    pub fn quasi(self) -> Self {
        Self { is_quasi: true, ..self }
    }

    /// The link from the mean to the linear predictor.
    pub fn link_function(&self) -> Link {
        self.link
    }

    /// θ of a negative binomial, which a fit has estimated unless it was given.
    pub fn theta(&self) -> Option<f64> {
        if let Distribution::NegativeBinomial { theta, .. } = self.distribution {
            Some(theta)
        } else {
            None
        }
    }

    /// Whether the targets are successes and failures.
    pub fn is_binomial(&self) -> bool {
        self.distribution == Distribution::Binomial
    }

    pub(crate) fn estimates_theta(&self) -> bool {
        matches!(self.distribution, Distribution::NegativeBinomial { is_estimated: true, .. })
    }

    /// A negative binomial at this estimate of θ.
    pub(crate) fn at_theta(self, theta: f64) -> Self {
        Self { distribution: Distribution::NegativeBinomial { theta, is_estimated: true }, ..self }
    }

    pub(crate) fn estimates_dispersion(&self) -> bool {
        self.is_quasi
            || matches!(self.distribution, Distribution::Gamma | Distribution::Tweedie { .. })
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.distribution {
            Distribution::NegativeBinomial { theta, .. } => {
                check::that(theta > 0.0, "theta", theta, "a number above zero")?
            }
            Distribution::Tweedie { power } => {
                check::that((1.0..=3.0).contains(&power), "power", power, "a number from 1 to 3")?
            }
            _ => {}
        }
        let problem = match (self.link, self.is_binomial()) {
            (Link::Logit | Link::Probit | Link::Cloglog, false) => {
                "is for probabilities; use log, identity or inverse"
            }
            (Link::Inverse, true) => {
                "does not suit probabilities; use logit, probit, cloglog, log or identity"
            }
            _ => return Ok(()),
        };
        Err(Error::Unsuitable { argument: "the link", problem })
    }

    /// Refuses sigmas, since a family decides the variance itself.
    pub(crate) fn check_weights(kind: Option<WeightKind>) -> Result<()> {
        let problem =
            "do not suit a family, whose mean decides the variance; give weights or counts";
        if kind == Some(WeightKind::Sigmas) {
            Err(Error::Unsuitable { argument: "sigmas", problem })
        } else {
            Ok(())
        }
    }

    /// The description of the valid targets, if `target` is not one.
    #[inline]
    pub(crate) fn check_target(&self, target: f64) -> Result<(), &'static str> {
        let (is_valid, expected) = match self.distribution {
            Distribution::Binomial => (
                (0.0..=1.0).contains(&target),
                "0 or 1, or a proportion between, for the binomial family",
            ),
            Distribution::Gamma | Distribution::Tweedie { power: 2.0.. } => {
                (target > 0.0, "a number above zero, for this family")
            }
            _ => (target >= 0.0, "zero or more, for this family"),
        };
        if is_valid { Ok(()) } else { Err(expected) }
    }

    /// The sign of the infinite linear predictor that fits `target` perfectly, or 0 if a finite one does.
    pub(crate) fn side(&self, target: f64) -> i8 {
        match (self.link, target) {
            (Link::Logit | Link::Probit | Link::Cloglog, 1.0) | (Link::Inverse, 0.0) => 1,
            (Link::Identity, _) => 0,
            (_, 0.0) => -1,
            _ => 0,
        }
    }
}

impl Display for Family {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_quasi { "quasi-" } else { "" })?;
        match self.distribution {
            Distribution::Binomial => f.write_str("binomial"),
            Distribution::Poisson => f.write_str("Poisson"),
            Distribution::NegativeBinomial { is_estimated: true, .. } => {
                f.write_str("negative binomial")
            }
            Distribution::NegativeBinomial { theta, .. } => {
                write!(f, "negative binomial of θ = {}", number(theta, 6))
            }
            Distribution::Gamma => f.write_str("gamma"),
            Distribution::Tweedie { power } => write!(f, "Tweedie of power {power}"),
        }?;
        write!(f, ", {} link", self.link)
    }
}
