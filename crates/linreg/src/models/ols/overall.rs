//! Tests of a least-squares fit as a whole.

use linreg_core::{Error, Result};

use super::OlsFit;
use crate::inference::{Restriction, Test};

impl OlsFit {
    /// The overall F test: are all the slopes zero?
    pub fn overall_f_test(&self) -> Test {
        let (factorization, count) = (self.factorization(), self.factorization().rank as f64);
        if self.sandwich().is_none() {
            return self.inference().gain_test(self.estimate().total - self.estimate().rss, count);
        }
        let undefined = Test::f(f64::NAN, count, self.test_df());
        if !factorization.has_feature_factor() || count == 0.0 {
            return undefined;
        }
        // With aliasing, only each kept slope plus its share of the aliased slopes is estimable.
        let mut restrictions: Vec<Restriction> =
            (1..=self.slopes().len()).map(Restriction::zero).collect();
        for relation in &factorization.dependence.relations {
            relation
                .terms
                .iter()
                .for_each(|&(k, share)| restrictions[k].terms.push((relation.column + 1, share)));
        }
        let kept = restrictions
            .into_iter()
            .zip(&factorization.factor.variances)
            .filter(|(_, variance)| **variance > 0.0);
        let restrictions: Vec<Restriction> = kept.map(|(restriction, _)| restriction).collect();
        self.inference().test(&restrictions, self.engine()).unwrap_or(undefined)
    }

    /// The χ² test of the RSS: are the residuals as small as the known noise implies?
    ///
    /// # Errors
    ///
    /// Unless the fit is to [`Weighted::sigmas`](crate::Weighted::sigmas).
    pub fn goodness_of_fit(&self) -> Result<Test> {
        let problem = "needs the noise to be known; fit with Weighted::sigmas";
        let test =
            Test::chi_squared(self.rss() / self.sample().tally.retention(), self.df_residual());
        self.noise_is_known()
            .then_some(test)
            .ok_or(Error::Unsuitable { argument: "the goodness of fit", problem })
    }
}
