//! The coefficient table and printed summary of a posterior.

use std::fmt::{self, Display, Formatter};

use linreg_engine::solve::Intercept;

use super::posterior::Posterior;
use super::prior::{BayesianOptions, NoiseKind, PriorKind};
use crate::report::CoefficientTable;
use crate::text::number;

impl Posterior {
    /// A table of each coefficient's posterior mean, standard deviation and 95% credible interval.
    pub fn table(&self) -> CoefficientTable {
        let table = CoefficientTable::new(self.names()).with("mean", self.mean(), 6).with(
            "sd",
            self.std_devs(),
            6,
        );
        let table =
            table.with_intervals(self.credible_intervals(0.95)).with_caption(self.caption());
        if self.alpha().is_nan() { table.with("α", self.alphas(), 4) } else { table }
    }
}

impl Display for Posterior {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let words =
            self.state().assumptions.in_words(self.has_intercept(), self.state().seen.has_sigmas());
        writeln!(f, "Bayesian regression: {words}\n")?;
        let common_alpha = if self.alpha().is_nan() {
            String::new()
        } else {
            format!("α {}, ", number(self.alpha(), 6))
        };
        self.write_table(f, &self.table())?;
        if self.nobs() == 0.0 {
            return write!(f, "no observations: this is the prior");
        }
        writeln!(f, "{}, {}", self.sample_size(), self.explained())?;
        writeln!(
            f,
            "{common_alpha}β {}, effective parameters {}",
            number(self.beta(), 6),
            number(self.effective_dof(), 4)
        )?;
        writeln!(f, "log evidence {:.4}", self.log_evidence())?;
        self.write_accuracy_and_notes(f)?;
        if self.alpha().is_infinite() {
            write!(f, "\nNote: the evidence is highest with no slopes, so α is infinite.")?;
        }
        if self.alpha().is_nan() && self.alphas().contains(&f64::INFINITY) {
            write!(
                f,
                "\nNote: where α is infinite the column was removed, and its interval is the one \
                 that it would have if it were let back in."
            )?;
        }
        if self.std_devs().iter().any(|deviation| deviation.is_nan()) {
            write!(f, "\nNote: the data say nothing of a constant column, so its sd is NaN.")?;
        }
        if self.beta_is_stopped() {
            write!(
                f,
                "\nNote: the fit is exact, so β was stopped at the rounding level of the data."
            )?;
        }
        Ok(())
    }
}

impl BayesianOptions {
    /// Describes the prior and the noise in words, and says which hyperparameters are estimated.
    pub(crate) fn in_words(&self, has_intercept: bool, has_sigmas: bool) -> String {
        let BayesianOptions { prior, noise, .. } = self;
        let slopes = if self.is_standardized() { "standardised slopes" } else { "raw slopes" };
        let covered = if self.intercept(has_intercept) == Intercept::Penalised {
            format!("the intercept and {slopes}")
        } else {
            slopes.to_owned()
        };
        let prior = match prior.shape {
            PriorKind::Gaussian(_) => "a given Gaussian prior".to_owned(),
            PriorKind::ByEvidence => format!("a prior of precision α, by evidence, on {covered}"),
            PriorKind::Isotropic(_) => format!("a prior of precision α on {covered}"),
            PriorKind::Ard => format!("separate precisions α on {covered}, by evidence"),
            PriorKind::Independent(_) => format!("separate precisions α on {covered}"),
        };
        let noise = match noise.given(has_sigmas) {
            Ok(NoiseKind::ByEvidence) => "β by evidence".to_owned(),
            Ok(NoiseKind::Residual) => "β from the least-squares residuals".to_owned(),
            Ok(NoiseKind::Gamma { shape, rate }) => format!("β ~ Gamma({shape:?}, {rate:?})"),
            _ => "β known".to_owned(),
        };
        format!("{prior}; {noise}")
    }
}
