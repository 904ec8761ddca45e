//! What a generalised linear model prints.

use std::fmt::{self, Display, Formatter};

use super::{Criterion, GlmFit};
use crate::text::{number, observations};

impl Display for GlmFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let family = self.own_family();
        match self.details.criterion {
            Criterion::Likelihood => writeln!(f, "Generalised linear model: {family}\n"),
            Criterion::Firth => {
                writeln!(f, "Generalised linear model: {family}, with Firth's correction\n")
            }
            Criterion::Posterior(_) => writeln!(
                f,
                "Bayesian generalised linear model: {family}, by Laplace's approximation\n"
            ),
        }?;
        self.write_tests(f)?;
        self.write_success(f)?;
        write!(f, "{}", self.sample_size_beside(self.details.unclustered.len()))?;
        match self.prior_precision().zip(self.log_evidence()) {
            Some((alpha, evidence)) => {
                let [dof, alpha] = [self.effective_dof(), alpha].map(|own| number(own, 4));
                writeln!(f, ", {dof} effective degrees of freedom")?;
                writeln!(
                    f,
                    "prior precision {alpha} on standardised slopes, log evidence {}",
                    number(evidence, 8)
                )
            }
            None => writeln!(f, ", rank {} of {}", self.rank(), self.coefficients().len()),
        }?;
        let [deviance, null] = [self.deviance(), self.null_deviance()].map(|own| number(own, 6));
        let df = observations(self.df_residual());
        writeln!(f, "deviance {deviance} on {df} degrees of freedom, null deviance {null}")?;
        if family.estimates_dispersion() {
            writeln!(f, "dispersion {}, by Pearson's χ²", number(self.dispersion(), 6))?;
        }
        if let Some(theta) =
            family.theta().filter(|theta| family.estimates_theta() && theta.is_finite())
        {
            writeln!(
                f,
                "θ {}, with standard error {}",
                number(theta, 6),
                number(self.theta_std_error(), 4)
            )?;
        }
        if !self.log_likelihood().is_nan() {
            writeln!(
                f,
                "log-likelihood {}, AIC {}",
                number(self.log_likelihood(), 8),
                number(self.aic(), 8)
            )?;
        }
        self.write_accuracy_and_notes(f)?;
        self.write_family_notes(f)
    }
}

impl GlmFit {
    fn write_family_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let family = self.own_family();
        self.write_separation(f, self.separated_rows().len(), "Firth's correction or a prior")?;
        if family.estimates_theta() && family.theta() == Some(f64::INFINITY) {
            write!(f, "\nNote: the counts vary no more than Poisson's, so θ is infinite.")?;
        }
        let trusts_variance = self.details.sandwich.is_none();
        let note = family.overdispersion(
            self.pearson_chi_squared(),
            self.df_residual(),
            self.sample().weight_kind,
        );
        note.filter(|_| trusts_variance).map_or(Ok(()), |note| {
            write!(f, "\nNote: {note}; use a quasi family or robust errors.")
        })
    }
}
