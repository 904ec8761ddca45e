//! The family that the options ask for.

use anyhow::{Result, ensure};
use linreg::{Family, Link};

use crate::arguments::{FamilyArguments, FamilyName, FitArguments, LinkName, ModelKind};

impl FamilyArguments {
    pub fn is_gaussian(&self) -> bool {
        matches!(self.name, None | Some(FamilyName::Gaussian))
    }

    pub fn is_multinomial(&self) -> bool {
        self.name == Some(FamilyName::Multinomial)
    }

    /// The family, unless it is Gaussian or multinomial.
    pub fn family(&self) -> Option<Family> {
        let family = match self.name? {
            FamilyName::Gaussian | FamilyName::Multinomial => return None,
            FamilyName::Binomial => Family::binomial(),
            FamilyName::QuasiBinomial => Family::binomial().quasi(),
            FamilyName::Poisson => Family::poisson(),
            FamilyName::QuasiPoisson => Family::poisson().quasi(),
            FamilyName::NegativeBinomial => {
                self.theta.map_or_else(Family::negative_binomial, Family::negative_binomial_with)
            }
            FamilyName::Gamma => Family::gamma(),
            FamilyName::Tweedie => Family::tweedie(self.power.unwrap_or(1.5)),
        };
        Some(self.link.map_or(family, |name| family.link(link(name))))
    }
}

fn link(name: LinkName) -> Link {
    match name {
        LinkName::Logit => Link::Logit,
        LinkName::Probit => Link::Probit,
        LinkName::Cloglog => Link::Cloglog,
        LinkName::Log => Link::Log,
        LinkName::Identity => Link::Identity,
        LinkName::Inverse => Link::Inverse,
    }
}

/// Refuses an option that does not apply to the family, and a family that the model does not take.
pub fn check(FitArguments { family, model, .. }: &FitArguments) -> Result<()> {
    use ModelKind::{Additive, Bayes, ElasticNet, Lasso, Ols, Ridge};
    let only_link = if family.is_multinomial() { LinkName::Logit } else { LinkName::Identity };
    ensure!(
        family.family().is_some() || family.link.is_none_or(|link| link == only_link),
        "--link needs a --family other than gaussian and multinomial"
    );
    ensure!(
        family.power.is_none() || family.name == Some(FamilyName::Tweedie),
        "--power applies only to --family tweedie"
    );
    let has_theta = family.name == Some(FamilyName::NegativeBinomial);
    ensure!(
        family.theta.is_none() || has_theta,
        "--theta applies only to --family negative-binomial"
    );
    ensure!(
        !family.firth || (family.family().is_some() && model.kind == Ols),
        "--firth applies only to --family binomial or poisson, with no --model, smooth or random effect"
    );
    ensure!(
        !family.is_multinomial() || matches!(model.kind, Ols | Bayes),
        "--family multinomial takes no smooth, random effect or --model but bayes"
    );
    ensure!(
        family.is_gaussian()
            || matches!(model.kind, Ols | Ridge | Lasso | ElasticNet | Bayes | Additive),
        "--family applies only to --model ols, ridge, lasso, elastic-net, bayes and additive"
    );
    ensure!(
        family.is_gaussian() || model.kind != Bayes || model.standardize != Some(false),
        "the prior of a family is always on standardised slopes"
    );
    Ok(())
}
