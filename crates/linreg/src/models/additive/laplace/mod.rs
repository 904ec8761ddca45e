//! Additive models of a family, by Laplace's approximation to the evidence.
//!
//! At one [`Setting`] of the prior, penalised iteratively reweighted least squares (IRLS) finds the
//! posterior's [`mode`]. Each of its steps is a Gaussian problem on working rows, and all those problems
//! share their coordinates. [`evidence`] measures the setting there, and [`slopes`] adds to the Gaussian
//! gradient how the weights move with the setting. From a [`start`] by penalised quasi-likelihood, the
//! [`search`] is Newton's method with a [`secant`] correction, and [`conclusion`] makes the fit.

mod conclusion;
mod curvature;
mod evidence;
mod mode;
mod search;
mod secant;
mod separation;
mod setting;
mod slopes;
mod start;

use linreg_core::{Error, MatrixView, Observed, Result};
use linreg_engine::data::{Basis, Dataset};
use linreg_engine::num::Unit;
use linreg_engine::pass::StoredRows;
use linreg_engine::solve::Summary;

use self::setting::Setting;
use super::problem::Problem;
use super::structure::Structure;
use super::sums::{Elimination, Sums, usable_rows};
use super::{AdditiveFit, AdditiveOptions};
use crate::basis::terms::layout::TermLayout;
use crate::family::{Family, Link, NullModel, Saturated};
use crate::fit::Options;
use crate::optimize::Predicted;

/// The usable rows of one target, checked against a family.
struct Laplace<'a> {
    family: Family,
    dataset: Dataset<'a>,
    options: &'a Options,
    structure: &'a Structure,
    elimination: Option<Elimination<'a>>,
    /// The problem of the rows under their own weights. It fixes the coordinates, the centring of the
    /// smooths and the aliased columns, for every working problem.
    reference: Problem,
    offsets: Vec<f64>,
    null: NullModel,
    /// The likelihood of a perfect fit, if the family estimates its dispersion.
    saturated: Option<Saturated>,
}

pub(super) fn fit(
    model: &AdditiveOptions,
    family: Family,
    dataset: &Dataset<'_>,
    structure: Structure,
    options: &Options,
) -> Result<AdditiveFit> {
    Family::check_weights(dataset.weight_kind())?;
    if family.is_quasi && family.estimates_theta() {
        let problem = "has no likelihood to estimate θ from; give θ";
        return Err(Error::Unsuitable { argument: "a quasi family", problem });
    }
    let usable = usable_rows(dataset)?;
    let rows = usable.as_ref().map_or(*dataset, |rows| dataset.pick(rows));
    let mut laplace = Laplace::new(model, family, rows, &structure, options)?;
    laplace.reference.sums.moments.shape.nrows = dataset.nrows();
    laplace.reference.equations.is_restricted &= !structure.smooths.is_empty();

    let mut notes = Vec::new();
    let summit = loop {
        match laplace.summit()? {
            Some(summit) => break summit,
            None => laplace.reference.equations.is_restricted = false,
        }
        notes.push(
            "penalised terms predict some rows perfectly, and the restricted likelihood then has no maximum, \
             so the strengths are by ML."
                .to_owned(),
        );
    };
    laplace.conclude(summit, notes)?.into_fit(structure)
}

impl<'a> Laplace<'a> {
    fn new(
        model: &AdditiveOptions,
        family: Family,
        dataset: Dataset<'a>,
        structure: &'a Structure,
        options: &'a Options,
    ) -> Result<Self> {
        // A pass with no features names any target or offset that is not finite.
        let offset = options.layout().and_then(|layout| layout.offset.clone());
        let featureless = TermLayout::new(Vec::new(), offset);
        Summary::extended(&dataset.with_basis(Some(&featureless as &dyn Basis)), &options.engine)?;
        let zeros = vec![0.0; dataset.nrows()];
        let rows = Predicted { dataset: &dataset, predictions: &zeros, root_unit: Unit::ONE };
        rows.check_targets(|target| family.check_target(target))?;
        let null = NullModel::of(family, &rows, options.intercept);
        if null.intercept.is_infinite() {
            return Err(separation::of_constant_targets());
        }
        let saturated = family.estimates_dispersion().then(|| Saturated::of(family, &rows));
        let offsets = dataset.offsets(0..dataset.nrows()).unwrap_or_else(|| zeros.clone());

        // The reference's targets are on the scale of the link, so that their unit suits working ones.
        let runs = rows.map(|run| {
            let guesses = run.targets.iter().map(|&target| start::guess(family, target, null.mean));
            let targets = guesses.zip(&offsets[run.first..]).map(|(guess, offset)| guess - offset);
            [targets.collect(), run.weights.clone()]
        });
        let stored = StoredRows::of_runs(&dataset, runs);
        let linked = dataset.with_other_target(Observed {
            y: MatrixView::of_slice(&stored.targets),
            weights: dataset
                .weight_kind()
                .map(|kind| (kind, MatrixView::of_slice(&stored.weights))),
        });
        let elimination = Elimination::of(&dataset, options, structure)?;
        let sums = Sums::of_usable(&linked, elimination.as_ref(), options, |rows| {
            Summary::extended(rows, &options.engine)
        })?;
        let reference = Problem::new(sums, structure, model, &options.engine)?;
        Ok(Self {
            family,
            dataset,
            options,
            structure,
            elimination,
            reference,
            offsets,
            null,
            saturated,
        })
    }

    /// The rows at some linear predictors, with their weights in raw units.
    fn predicted<'b>(&'b self, linear: &'b [f64]) -> Predicted<'b> {
        Predicted { dataset: &self.dataset, predictions: linear, root_unit: Unit::ONE }
    }

    fn is_restricted(&self) -> bool {
        self.reference.equations.is_restricted
    }

    /// Whether the linear predictor has no unit, as a logarithm has none.
    fn is_unitless(&self) -> bool {
        !matches!(self.family.link, Link::Identity | Link::Inverse)
    }

    /// A change that matters to a `linear` predictor.
    fn scale_of(&self, linear: f64) -> f64 {
        f64::from(self.is_unitless()) + linear.abs()
    }

    /// A change that matters to a typical linear predictor.
    fn typical_scale(&self) -> f64 {
        if self.is_unitless() { 1.0 } else { self.family.link.of_mean(self.null.mean).abs() }
    }

    /// The unit of the squares of every working problem, which are on the scale of the deviance.
    fn squares_unit(&self) -> Unit {
        self.reference.sums.noise_unit().squared()
    }

    /// The unit of the linear predictor in every working problem.
    fn linear_unit(&self) -> Unit {
        self.reference.sums.unit(self.reference.sums.target())
    }
}
