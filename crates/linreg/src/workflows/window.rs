//! Which rows a moving fit holds.

use linreg_core::{Error, Result};
use linreg_engine::data::Shape;
use linreg_engine::num::Unit;
use linreg_engine::solve::{Method, Summary};
use linreg_engine::summary::ScaledSums;
use linreg_engine::window::{Span, WindowFit, WindowSetup};

use crate::fit::{Estimator, Job, Options};
use crate::inference::Covariance;
use crate::models::{Ols, OlsFit, OlsOptions};
use crate::{check, limits};

/// The rows of a [rolling](crate::Model::fit_rolling) or [online](crate::Model::online) fit.
///
/// Windows count rows of the input, so a dropped row still takes up its place. By default there is
/// no fit with fewer usable rows than coefficients, nor until a fixed-length window is full.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Window {
    pub(crate) kind: WindowKind,
    pub(crate) min_rows: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WindowKind {
    Last(usize),
    HalfLife(f64),
    Factor(f64),
}

impl Window {
    /// A sliding window of the last `rows` rows.
    pub fn last(rows: usize) -> Self {
        Self { kind: WindowKind::Last(rows), min_rows: None }
    }

    /// An expanding window of all rows so far.
    pub fn expanding() -> Self {
        Self::forgetting(1.0)
    }

    /// An exponentially weighted window, whose weights halve every `rows` rows (at least 0.1).
    /// Degrees of freedom come from the effective number of rows, (Σw)²/Σw² of those weights.
    pub fn half_life(rows: f64) -> Self {
        Self { kind: WindowKind::HalfLife(rows), min_rows: None }
    }

    /// An exponential window: each row multiplies earlier weights by `factor`, from 2⁻¹⁰ to 1.
    pub fn forgetting(factor: f64) -> Self {
        Self { kind: WindowKind::Factor(factor), min_rows: None }
    }

    /// Gives a fit whenever the window has at least `rows` usable rows, and only then.
    pub fn min_rows(self, rows: usize) -> Self {
        Self { min_rows: Some(rows), ..self }
    }

    pub(super) fn setup(
        &self,
        options: &Options,
        shape: Shape,
        root_unit: Unit,
    ) -> Result<WindowSetup> {
        let (span, length) = match self.kind {
            WindowKind::Last(rows) => (Span::Last(rows), rows),
            WindowKind::HalfLife(rows) => {
                check::that(rows >= 0.1, "half_life", rows, "a number of rows, 0.1 or more")?;
                (Span::Fading(0.5_f64.powf(1.0 / rows)), usize::MAX)
            }
            WindowKind::Factor(factor) => {
                check::that(
                    (1.0 / 1024.0..=1.0).contains(&factor),
                    "factor",
                    factor,
                    "a number from 1/1024 to 1",
                )?;
                (Span::Fading(factor), usize::MAX)
            }
        };
        check::count("the window's length", length, 1..=usize::MAX, "in rows")?;
        let min_rows = self
            .min_rows
            .unwrap_or(length.min(shape.features + usize::from(options.intercept)))
            .max(1);
        check::count("min_rows", min_rows, 1..=length, "the window's length")?;
        limits::check_window(shape.features)?;
        let warm_up =
            if self.min_rows.is_none() && matches!(span, Span::Last(_)) { length } else { 0 };
        Ok(WindowSetup {
            shape,
            span,
            has_intercept: options.intercept,
            warm_up,
            min_rows,
            root_unit,
            isa: options.engine.isa,
        })
    }
}

impl Ols {
    /// Refuses a named method or a robust covariance: both need rows, and a window gives only sums.
    pub(super) fn check_windowed(&self) -> Result<()> {
        if self.options.method != Method::Auto
            || self.estimator.covariance.as_ref().is_some_and(|kind| *kind != Covariance::Classical)
        {
            return Err(Error::Unsuitable {
                argument: "a window",
                problem: "has only the default method and classical standard errors",
            });
        }
        Ok(())
    }
}

/// The fit of each target of a window's sums.
pub(super) fn fits(options: &Options, shape: Shape, sums: ScaledSums) -> Result<Vec<OlsFit>> {
    let summary = Summary::exact(sums, shape);
    OlsOptions::default().fit(&Job::of_summary(options, &summary, None))
}

/// Each target's coefficients, standard errors and R², for a window whose columns may be aliased.
pub(super) fn lines(options: &Options, shape: Shape, sums: ScaledSums) -> Result<Vec<WindowFit>> {
    let line = |fit: &OlsFit| WindowFit {
        coefficients: fit.estimate().raw(fit.sample()).collect(),
        std_errors: fit.std_errors(),
        r_squared: fit.r_squared(),
    };
    Ok(fits(options, shape, sums)?.iter().map(line).collect())
}
