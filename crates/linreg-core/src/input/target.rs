//! Targets, with or without weights.

use super::design::{DesignMatrix, Native};
use super::loan::Loan;
use super::view::MatrixView;
use crate::error::{Error, Result};

/// What a row's weight means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WeightKind {
    /// The noise variance is σ²/w, with σ² estimated: see [`Weighted::precision`].
    Precision,
    /// The row stands for that many equal rows: see [`Weighted::counts`].
    Counts,
    /// The row's known noise standard deviation: see [`Weighted::sigmas`].
    Sigmas,
    /// A survey weight: see [`Weighted::sampling`].
    Sampling,
}

impl WeightKind {
    #[doc(hidden)]
    pub fn argument(self) -> &'static str {
        match self {
            Self::Precision | Self::Sampling => "weights",
            Self::Counts => "counts",
            Self::Sigmas => "sigmas",
        }
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn allows(self, value: f64) -> bool {
        let least = if self == Self::Sigmas { f64::from_bits(1) } else { 0.0 };
        (value >= least) & (value <= f64::MAX)
    }

    #[doc(hidden)]
    pub fn reject(self, row: usize, value: f64) -> Error {
        let argument = self.argument();
        let expected = if self == Self::Sigmas { "a positive number" } else { "zero or more" };
        Error::BadWeight { argument, row, value, expected }
    }
}

/// Targets with a weight for each row. Any error in either is reported by the fit.
#[derive(Clone, Debug)]
pub struct Weighted<'a>(Result<TargetLoan<'a>>);

impl<'a> Weighted<'a> {
    /// Row n has noise variance σ²/wₙ, with σ² estimated. A row of weight zero is left out.
    pub fn precision<A, B>(
        y: &'a (impl DesignMatrix<A> + ?Sized),
        weights: &'a (impl DesignMatrix<B> + ?Sized),
    ) -> Self {
        Self::new(y, WeightKind::Precision, weights)
    }

    /// Row n stands for cₙ equal rows. Counts may be integers or floats.
    pub fn counts<A, B>(
        y: &'a (impl DesignMatrix<A> + ?Sized),
        counts: &'a (impl DesignMatrix<B> + ?Sized),
    ) -> Self {
        Self::new(y, WeightKind::Counts, counts)
    }

    /// Row n has the known noise standard deviation sₙ. Standard errors are not rescaled by the
    /// residuals, and tests and intervals use the normal distribution.
    pub fn sigmas<A, B>(
        y: &'a (impl DesignMatrix<A> + ?Sized),
        sigmas: &'a (impl DesignMatrix<B> + ?Sized),
    ) -> Self {
        Self::new(y, WeightKind::Sigmas, sigmas)
    }

    /// Survey weights: row n stands for wₙ members of a population, but is one observation.
    /// Least squares then gives HC1 errors unless others are asked for. That needs the rows, so
    /// summaries, windows and posteriors refuse these weights.
    pub fn sampling<A, B>(
        y: &'a (impl DesignMatrix<A> + ?Sized),
        weights: &'a (impl DesignMatrix<B> + ?Sized),
    ) -> Self {
        Self::new(y, WeightKind::Sampling, weights)
    }

    /// Pairs targets with weights whose `kind` is chosen at run time.
    pub fn new<A, B>(
        y: &'a (impl DesignMatrix<A> + ?Sized),
        kind: WeightKind,
        weights: &'a (impl DesignMatrix<B> + ?Sized),
    ) -> Self {
        Self(y.lend("y").and_then(|y| {
            let weights = weights.lend(kind.argument())?.into_column(kind.argument())?;
            Ok(TargetLoan { y, weights: Some((kind, weights)) })
        }))
    }
}

/// Targets and their weights, borrowed for the length of a call.
#[derive(Clone, Debug)]
pub struct TargetLoan<'a> {
    y: Loan<'a>,
    weights: Option<(WeightKind, Loan<'a>)>,
}

impl TargetLoan<'_> {
    /// Views of the targets and of their weights.
    pub fn view(&self) -> Observed<'_> {
        let weights = self.weights.as_ref().map(|(kind, weights)| (*kind, weights.view()));
        Observed { y: self.y.view(), weights }
    }
}

/// Views of the targets and of their weights.
#[derive(Clone, Copy, Debug)]
pub struct Observed<'a> {
    #[doc(hidden)]
    pub y: MatrixView<'a>,
    #[doc(hidden)]
    pub weights: Option<(WeightKind, MatrixView<'a>)>,
}

impl<'a> Observed<'a> {
    /// The targets, a column each.
    pub fn y(&self) -> MatrixView<'a> {
        self.y
    }

    /// Whether both `x` and the targets have no rows, so that adding the batch changes nothing.
    pub fn is_empty_batch(&self, x: &MatrixView<'_>) -> bool {
        x.nrows() == 0 && self.y.nrows() == 0
    }

    /// Requires one target.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] if there are several.
    pub fn single(self) -> Result<Self> {
        if self.y.require_cells("y").is_err() {
            // `Dataset` reports an empty `y`, after it has checked `x`.
            return Ok(self);
        }
        Ok(Self { y: self.y.into_column("y")?, ..self })
    }
}

/// What a model is fitted to: any [`DesignMatrix`] with a column for each target, or a
/// [`Weighted`] one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read as a target",
    note = "pass a slice, array or Vec of numbers, a Weighted, or a vector of an enabled library",
    note = "collect an iterator into a Vec first"
)]
pub trait Target<Library = Native> {
    #[doc(hidden)]
    fn lend_target(&self) -> Result<TargetLoan<'_>>;
}

impl<Library, Y: DesignMatrix<Library> + ?Sized> Target<Library> for Y {
    fn lend_target(&self) -> Result<TargetLoan<'_>> {
        Ok(TargetLoan { y: self.lend("y")?, weights: None })
    }
}

impl Target for Weighted<'_> {
    fn lend_target(&self) -> Result<TargetLoan<'_>> {
        self.0.clone()
    }
}
