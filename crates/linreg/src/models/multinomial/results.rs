//! The criteria and tests of a multinomial fit, and what it prints.

use std::fmt::{self, Display, Formatter};
use std::ops::Deref;

use linreg_core::Result;

use super::{MultinomialDetails, MultinomialFit};
use crate::fit::Fit;
use crate::inference::{Inference, Inferential, NoiseModel, Restriction, Test};
use crate::report::CoefficientTable;
use crate::sealed::Sealed;
use crate::text::{number, printable};

impl Deref for MultinomialFit {
    type Target = Fit<MultinomialDetails>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Sealed for MultinomialDetails {}

impl Inferential for MultinomialDetails {
    fn inference(fit: &Fit<Self>) -> Inference<'_> {
        let (factorization, estimate) = &*fit.details.information;
        let noise =
            fit.details.sandwich.as_deref().map_or(NoiseModel::Known(1.0), NoiseModel::Robust);
        Inference { estimate, factorization, noise }
    }

    fn infinite(fit: &Fit<Self>) -> &[usize] {
        &fit.details.infinite
    }
}

impl MultinomialFit {
    /// −2 times the log-likelihood.
    pub fn deviance(&self) -> f64 {
        self.rss()
    }

    /// The deviance of the model with only the intercepts that this one has.
    pub fn null_deviance(&self) -> f64 {
        self.estimate().total * self.residual_unit().squared()
    }

    /// The log-likelihood, without any prior.
    pub fn log_likelihood(&self) -> f64 {
        -self.deviance() / 2.0
    }

    /// The rank of all rows, separated ones included, or under a prior the number of coefficients that the data determine.
    pub fn effective_dof(&self) -> f64 {
        self.details.effective_dof
    }

    /// Akaike's criterion: the deviance plus twice the [`effective_dof`](Self::effective_dof).
    pub fn aic(&self) -> f64 {
        self.deviance() + 2.0 * self.effective_dof()
    }

    /// The precision α of the prior on each standardised slope, if there is one.
    pub fn prior_precision(&self) -> Option<f64> {
        self.details.prior_precision
    }

    /// The rows of `x` whose class is predicted perfectly, and which every statistic leaves out. A
    /// row stays if only some of the other classes can be ruled out for it.
    pub fn separated_rows(&self) -> &[usize] {
        &self.details.separated
    }

    /// As [`GlmFit::infinite_coefficients`](crate::GlmFit::infinite_coefficients).
    pub fn infinite_coefficients(&self) -> Vec<&str> {
        self.infinite_names()
    }

    /// The exponential of each coefficient, a ratio of the odds against the first class, and of its
    /// Wald interval.
    ///
    /// # Errors
    ///
    /// Unless `level` is strictly between 0 and 1.
    pub fn ratios(&self, level: f64) -> Result<CoefficientTable> {
        self.exponentiated("odds ratio", level)
    }

    /// Tests whether the term or the coefficient of this `name` is zero for every class.
    ///
    /// # Errors
    ///
    /// As for [`Fit::wald`], which takes the coefficients of single classes.
    pub fn wald_for_all_classes(&self, name: &str) -> Result<Test> {
        let (options, first) = (self.options(), usize::from(self.options().intercept));
        let names = options.coefficient_names(options.features());
        let mut own =
            Vec::from_iter(options.slopes_of_term(name).into_iter().map(|slope| first + slope));
        own.extend(names.iter().position(|known| own.is_empty() && known == name));
        if own.is_empty() {
            return Err(self.predictor.unknown(name));
        }
        let of_all =
            (0..self.coefficients().len()).filter(|index| own.contains(&(index % names.len())));
        self.test_of_estimable_part(of_all.map(|index| Restriction::zero(index + 1)).collect())
    }
}

impl Display for MultinomialFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Multinomial logistic regression: log-odds against {}\n",
            printable(&self.classes()[0])
        )?;
        self.formula().map_or(Ok(()), |formula| writeln!(f, "{formula}\n"))?;
        self.write_tests(f)?;
        writeln!(f, "{}, {} classes", self.sample_size(), self.classes().len())?;
        if let Some(alpha) = self.prior_precision() {
            let [dof, alpha] = [self.effective_dof(), alpha].map(|own| number(own, 4));
            writeln!(
                f,
                "prior precision {alpha} on standardised slopes, {dof} effective degrees of freedom"
            )?;
        }
        let [deviance, null] = [self.deviance(), self.null_deviance()].map(|own| number(own, 6));
        writeln!(f, "deviance {deviance}, null deviance {null}, AIC {}", number(self.aic(), 8))?;
        self.write_accuracy_and_notes(f)?;
        self.write_separation(f, self.separated_rows().len(), "A prior")
    }
}
