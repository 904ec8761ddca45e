//! What a least-squares fit prints.

use std::fmt::{self, Display, Formatter};

use super::OlsFit;
use crate::report::listed;
use crate::text::{number, observations};

impl OlsFit {
    fn write_error_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut errors = self.std_errors().into_iter().zip(&self.factorization().aliased);
        if self.test_df().is_infinite() {
            write!(
                f,
                "\nNote: the noise is known, so errors are not rescaled and p is from the normal \
                 distribution."
            )
        } else if self.df_residual() == 0.0 {
            write!(
                f,
                "\nNote: no degrees of freedom are left to estimate the noise, so standard errors \
                 are NaN."
            )
        } else if self.estimate().rss == 0.0 {
            write!(
                f,
                "\nNote: the fit is perfect to within rounding, so standard errors are zero and t \
                 is infinite or NaN."
            )
        } else if let Some(sandwich) = self.sandwich()
            && !sandwich.lone_rows.is_empty()
        {
            let rows: Vec<String> =
                sandwich.lone_rows.iter().map(|(row, _)| format!("row {row}")).collect();
            let (rows, kind) = (listed(&rows), &sandwich.kind);
            write!(
                f,
                "\nNote: leverage is 1 at {rows}, so what depends on that has no {kind} standard \
                 error."
            )
        } else if errors.any(|(error, aliased)| error.is_nan() && !aliased) {
            write!(
                f,
                "\nNote: a standard error is NaN where the clusters show no spread, or two ways \
                 of them give a negative variance."
            )
        } else {
            Ok(())
        }
    }
}

impl Display for OlsFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Least squares: minimises {}\n", self.loss())?;
        self.write_tests(f)?;
        writeln!(
            f,
            "{}, rank {} of {}",
            self.sample_size_beside(self.details.unclustered.len()),
            self.rank(),
            self.coefficients().len()
        )?;
        let (noise, df) = (number(self.residual_std_error(), 6), observations(self.df_residual()));
        writeln!(f, "residual standard error {noise} on {df} degrees of freedom")?;
        writeln!(f, "{}, adjusted {}", self.explained(), number(self.adj_r_squared(), 6))?;
        if self.factorization().rank > 0 && self.df_residual() > 0.0 && !self.r_squared().is_nan() {
            writeln!(f, "all slopes zero: {}", self.overall_f_test())?;
        }
        self.write_accuracy_and_notes(f)?;
        self.write_error_notes(f)
    }
}
