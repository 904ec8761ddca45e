//! What each kind of fit prints.

use std::fmt::{self, Display, Formatter};

use linreg_core::WeightKind;

use super::table::CoefficientTable;
use super::{listed, number, observations};
use crate::bayes::Posterior;
use crate::estimators::{
    ElasticNetFit, LassoFit, LmsFit, MinkowskiFit, NnlsFit, Norm, OlsFit, PcrFit, PenalisedDetails,
    RidgeFit,
};
use crate::fit::Fit;

impl OlsFit {
    /// The estimates, standard errors, tests and 95% intervals, to export.
    pub fn table(&self) -> CoefficientTable {
        self.tests().with_intervals(self.confidence_intervals(0.95))
    }

    fn tests(&self) -> CoefficientTable {
        let statistic = if self.test_df().is_infinite() { "z" } else { "t" };
        self.estimates()
            .with("std error", self.std_errors(), 6)
            .with(statistic, self.t_values(), 4)
            .with("p", self.p_values(), 3)
    }

    fn write_error_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let note = match self.df_residual() {
            _ if self.test_df().is_infinite() => "the noise is known, so errors are not rescaled and p is from the normal distribution.".to_owned(),
            0.0 => "no degrees of freedom are left to estimate the noise, so standard errors are NaN.".to_owned(),
            _ if self.estimate.rss == 0.0 => "the fit is perfect to within rounding, so standard errors are zero and t is infinite or NaN.".to_owned(),
            _ if let Some(sandwich) = self.sandwich().filter(|sandwich| !sandwich.lone_rows.is_empty()) => {
                let rows: Vec<String> = sandwich.lone_rows.iter().map(|(row, _)| format!("row {row}")).collect();
                format!("leverage is 1 at {}, so what depends on that has no {} standard error.", listed(&rows), sandwich.kind)
            }
            _ if self.std_errors().iter().zip(&self.design().aliased).any(|(error, aliased)| error.is_nan() && !aliased) => {
                "a standard error is NaN where the clusters show no spread, or two ways of them give a negative variance.".to_owned()
            }
            _ => return Ok(()),
        };
        write!(f, "\nNote: {note}")
    }
}

impl Posterior {
    /// The means, standard deviations and 95% intervals, to export.
    pub fn table(&self) -> CoefficientTable {
        let table = CoefficientTable::new(self.names()).with("mean", self.mean(), 6).with(
            "sd",
            self.std_devs(),
            6,
        );
        let table = table.with_intervals(self.credible_intervals(0.95));
        if self.alpha().is_nan() { table.with("α", self.alphas(), 4) } else { table }
    }
}

macro_rules! tables_of_estimates {
    ($($fit:ty),*) => {$(
        impl $fit {
            /// The estimates, to export.
            pub fn table(&self) -> CoefficientTable {
                self.estimates()
            }
        }
    )*};
}
tables_of_estimates!(RidgeFit, LassoFit, ElasticNetFit, NnlsFit, PcrFit, MinkowskiFit, LmsFit);

impl Display for OlsFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Least squares: minimises {}\n", self.loss())?;
        self.write_table(f, &self.tests())?;
        if let Some(sandwich) = self.sandwich() {
            writeln!(
                f,
                "standard errors: {}; t has {} degrees of freedom",
                sandwich.kind,
                observations(sandwich.df)
            )?;
        }
        writeln!(
            f,
            "{}, rank {} of {}",
            self.sample_size(),
            self.rank(),
            self.coefficients().len()
        )?;
        let (noise, df) = (number(self.residual_std_error(), 6), observations(self.df_residual()));
        writeln!(f, "residual standard error {noise} on {df} degrees of freedom")?;
        writeln!(f, "{}, adjusted {}", self.explained(), number(self.adj_r_squared(), 6))?;
        self.write_accuracy_and_notes(f)?;
        self.write_error_notes(f)
    }
}

impl Display for LmsFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Least mean squares: approaches the least {}, {}\n",
            self.loss(),
            self.describe()
        )?;
        self.write_table(f, &self.estimates())?;
        write!(
            f,
            "{} steps; on the latest {}: RMS error {}, {}",
            self.steps(),
            self.sample_size(),
            number(self.rms_error(), 6),
            self.explained()
        )
    }
}

impl<N: Norm> Display for Fit<PenalisedDetails<N>> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (penalty, loss) = (self.penalty(), self.loss());
        let is_covered = penalty.covers_intercept && self.has_intercept();
        let [l1, l2] = match is_covered {
            true => ["(|intercept| + ‖slopes‖₁)", "(intercept² + ‖slopes‖²)"],
            false => ["‖slopes‖₁", "‖slopes‖²"],
        };
        let lambda = if self.curve().is_some() {
            number(penalty.lambda, 6)
        } else {
            format!("{:?}", penalty.lambda)
        };
        match self.ratio() {
            None => write!(f, "Ridge: minimises {loss} + {lambda}·{l2}")?,
            Some(1.0) => write!(f, "Lasso: minimises {loss}/(2n) + {lambda}·{l1}")?,
            Some(ratio) => {
                let divisor = if penalty.scales_target { "(2·sd y)" } else { "2" };
                write!(
                    f,
                    "Elastic net: minimises {loss}/(2n) + {lambda}·({ratio:?}·{l1} + (1 − {ratio:?})·{l2}/{divisor})"
                )?;
            }
        }
        write!(
            f,
            "{}",
            if penalty.is_standardized { ", on standardised slopes" } else { ", in raw units" }
        )?;
        write!(
            f,
            "{}",
            if penalty.factors.is_some() { ", with a factor for each slope" } else { "" }
        )?;
        self.chosen_by().map_or(Ok(()), |criterion| write!(f, "\nλ was chosen by {criterion}"))?;
        let size = match self.ratio() {
            None => format!("effective degrees of freedom {}", number(self.estimate.dof, 4)),
            Some(_) => self.sparsity(),
        };
        self.write_estimates(f, &size)
    }
}

impl Display for NnlsFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Non-negative least squares: minimises {} with slopes ≥ 0", self.loss())?;
        self.write_estimates(f, &self.sparsity())
    }
}

impl Display for PcrFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (count, units) = (
            self.components().ncols(),
            if self.is_standardized() { "standardised" } else { "raw" },
        );
        write!(
            f,
            "Principal components regression: minimises {} on {count} components of the {units} columns",
            self.loss()
        )?;
        let share: f64 = self.explained_variance_ratio().iter().take(count).sum();
        self.write_estimates(f, &format!("share of the columns' variance {}", number(share, 4)))?;
        let note =
            "\nNote: the last component ties with the next, so other components would do as well.";
        f.write_str(if self.accuracy().digits < 1.0 { note } else { "" })
    }
}

impl Display for MinkowskiFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let terms = match self.design().weight_kind {
            None => "Σ|residual|",
            Some(WeightKind::Sigmas) => "Σ|residual/sigma|",
            Some(_) => "Σ weight·|residual|",
        };
        write!(f, "Minkowski regression: minimises {terms}^{:?}", self.q())?;
        self.write_estimates(f, &format!("loss {}", number(self.total_loss(), 6)))?;
        let note =
            "\nNote: other coefficients have the same loss; these are midway between some of them.";
        f.write_str(if self.estimator.has_ties { note } else { "" })
    }
}

impl Display for Posterior {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Bayesian regression: {}\n", self.describe())?;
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
                "\nNote: where α is infinite the column was removed, and its interval is the one that it would have if it were let back in."
            )?;
        }
        if self.std_devs().iter().any(|deviation| deviation.is_nan()) {
            write!(f, "\nNote: the data say nothing of a constant column, so its spread is NaN.")?;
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
