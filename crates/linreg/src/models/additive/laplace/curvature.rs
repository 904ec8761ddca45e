//! Which information weights the working rows: the observed, or the expected.

use crate::family::{Distribution, Family, Link};
use crate::optimize::{Derivatives, Loss};

/// How a family's observed information relates to its expected information.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Curvature {
    /// The link is canonical, so the two are equal.
    Canonical,
    /// The two differ, and the observed information is never negative.
    Convex,
    /// The observed information may be negative, so it cannot always be a weight.
    Indefinite,
}

impl Curvature {
    pub fn of(family: Family) -> Self {
        match (family.distribution, family.link) {
            (Distribution::Binomial, Link::Logit)
            | (Distribution::Poisson, Link::Log)
            | (Distribution::Gamma, Link::Inverse) => Self::Canonical,
            _ if family.is_scored() => Self::Indefinite,
            _ => Self::Convex,
        }
    }
}

/// The loss whose Newton steps find the mode.
pub(super) fn newton_loss(family: Family) -> Box<dyn Loss> {
    match Curvature::of(family) {
        Curvature::Indefinite => Box::new(Floored(family)),
        _ => Box::new(family.loss()),
    }
}

/// Half the deviance, with its observed information kept above a share of the expected. Fisher scoring
/// would overshoot where a few rows, as of one group, have far more than the expected information.
#[derive(Debug)]
struct Floored(Family);

impl Loss for Floored {
    fn at(&self, target: f64, linear: f64) -> Derivatives {
        const LEAST_SHARE: f64 = 0.01;
        let loss = self.0.scoring_loss();
        let own = loss.at(target, linear);
        let step = 1e-6 * if self.0.link == Link::Log { 1.0 } else { linear.abs() };
        let observed = (loss.at(target, linear + step).slope - own.slope) / step;
        // A step past the end of the range gives a NaN, and the expected information then stands in.
        let curvature = if observed.is_nan() {
            own.curvature
        } else {
            observed.max(LEAST_SHARE * own.curvature)
        };
        Derivatives { curvature, ..own }
    }
}
