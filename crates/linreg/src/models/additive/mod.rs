//! Additive mixed models: ordinary terms with flat priors, beside smooths and random effects whose
//! strengths maximise the evidence.
//!
//! A fit goes through these modules in turn. [`structure`] sorts the basis functions, [`sums`] reads
//! the rows, and [`problem`] restates the sums in coordinates with a simple [`prior`]. Then [`search`]
//! minimises the [`criterion`] by its [`derivatives`], [`solution`] turns the optimum into
//! coefficients, and [`growth`] repeats all this while a smooth needs more knots. With a
//! family, [`laplace`] takes the place of the search.

mod criterion;
mod curves;
mod derivatives;
mod flat;
mod growth;
mod images;
mod inference;
mod laplace;
mod pools;
mod population;
mod prediction;
mod printing;
mod prior;
mod problem;
mod restating;
mod search;
mod significance;
mod small;
mod smooths;
mod solution;
pub(crate) mod structure;
mod summaries;
mod sums;
pub(crate) mod uncertainty;
mod valleys;

use std::sync::Arc;

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::data::Dataset;

pub use self::curves::TermCurve;
pub use self::inference::LevelEffect;
use self::problem::Problem;
use self::structure::Structure;
pub use self::summaries::{RandomSummary, SmoothSummary};
use self::sums::Sums;
use self::uncertainty::Uncertainty;
use crate::basis::terms::layout::TermLayout;
use crate::basis::terms::part::Part;
use crate::family::Family;
use crate::fit::{Estimator, Fit, Job, Model, Options};
use crate::optimize::{Loss, SquaredError};
use crate::sealed::Sealed;
use crate::{check, limits, text};

/// The most effects of one random factor, and the most parameters of all strengths together.
const MAX_EFFECTS: usize = 16;
const MAX_PARAMETERS: usize = 1000;

/// The most functions of a fit to given strengths in which no factor is eliminated.
const MOST_EXACT_FEATURES: usize = 1024;

/// Fits a [formula](crate::Formula) with smooths such as `s(x)` and random terms such as `(1 | g)`.
///
/// Ordinary terms have flat priors, and the strength of every other term maximises the evidence,
/// which is the restricted likelihood (REML). docs/additive.md describes the terms and the results.
///
/// ```
/// use linreg::{Additive, NamedColumns};
///
/// // The yields of dyestuff from six batches of an intermediate (Davies, 1947).
/// let yields = [
///     1545, 1440, 1440, 1520, 1580, 1540, 1555, 1490, 1560, 1495, 1595, 1550, 1605, 1510, 1560,
///     1445, 1440, 1595, 1465, 1545, 1595, 1630, 1515, 1635, 1625, 1520, 1455, 1450, 1480, 1445,
/// ];
/// let batches: Vec<i32> = (0..30).map(|row| row / 5).collect();
/// let data = NamedColumns::new().numbers("yield", &yields).numbers("batch", &batches);
/// let fit = Additive::new().fit_formula("yield ~ (1 | batch)", &data)?;
/// assert_eq!(format!("{:.2} {:.2}", fit.random_terms()[0].std_devs[0], fit.noise_sd()), "42.00 49.51");
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Additive = Model<AdditiveOptions>;

/// A fitted [`Additive`] model.
///
/// Its [`coefficients`](Fit::coefficients) are the ordinary ones, then those of the smooths'
/// B-splines, and then the random effects. Standard errors and tests are those of the ordinary ones.
pub type AdditiveFit = Fit<AdditiveDetails>;

/// The [`Estimator`] of [`Additive`].
#[derive(Clone, Debug)]
pub struct AdditiveOptions {
    pub(crate) is_restricted: bool,
    /// The strengths that were given, under the name of a smooth or of a random term's groups.
    pub(crate) strengths: Vec<(String, Vec<f64>)>,
}

/// What an [`AdditiveFit`] has beyond any other [`Fit`].
#[derive(Clone, Debug)]
pub struct AdditiveDetails {
    pub(crate) structure: Arc<Structure>,
    pub(crate) uncertainty: Arc<Uncertainty>,
    pub(crate) statistics: Statistics,
}

#[derive(Clone, Debug)]
pub(crate) struct Statistics {
    pub is_restricted: bool,
    pub smooths: Vec<SmoothSummary>,
    pub random: Vec<RandomSummary>,
    /// Satterthwaite's degrees of freedom for each ordinary coefficient.
    pub test_dfs: Vec<f64>,
    /// The degrees of freedom of predictions and bands.
    pub interval_df: f64,
    pub dof: f64,
    pub log_likelihood: f64,
    pub log_evidence: f64,
    /// A hash of the target's values, or zero for a fit to a summary.
    pub fingerprint: u64,
    pub notes: Vec<String>,
}

impl Default for Additive {
    fn default() -> Self {
        Self::new()
    }
}

impl Additive {
    /// An additive model whose strengths maximise the restricted likelihood.
    pub fn new() -> Self {
        let mut model = Self::with(AdditiveOptions { is_restricted: true, strengths: Vec::new() });
        model.options.takes_strengths = true;
        model
    }

    /// Takes the target from a [`Family`], such as the binomial. The terms add up on the scale of its
    /// link, and the strengths maximise Laplace's approximation to the evidence.
    ///
    /// A formula with a smooth is fitted by REML, as by mgcv's `gam(method = "REML")`. One with none is
    /// fitted by [maximum likelihood](Self::maximum_likelihood), as by lme4's `glmer`. Fitting needs the
    /// rows, and fails with [`Error::Separated`] if unpenalised columns predict some of them perfectly.
    pub fn family(mut self, family: Family) -> Self {
        self.options.family = Some(family);
        self
    }

    /// Maximises the likelihood (ML) instead of the restricted one. That suits a likelihood-ratio
    /// test of ordinary terms, and gives variances that are too small.
    pub fn maximum_likelihood(mut self) -> Self {
        self.estimator.is_restricted = false;
        self
    }

    /// Fixes the strengths of a term, which is named as in the printed fit, such as `"s(x)"`.
    ///
    /// A smooth has a λ for each variable, and adds λ∫f″² to the RSS, or to the deviance. The groups of random terms,
    /// such as `"g"`, have a λ for each effect, which adds λΣu² and makes the effects independent.
    /// An infinite λ leaves only a smooth's line, and nothing of an effect.
    pub fn strengths(mut self, term: &str, strengths: impl AsRef<[f64]>) -> Self {
        self.estimator.strengths.retain(|(earlier, _)| earlier != term);
        self.estimator.strengths.push((term.to_owned(), strengths.as_ref().to_vec()));
        self
    }
}

impl Sealed for AdditiveOptions {}

impl Estimator for AdditiveOptions {
    type Details = AdditiveDetails;

    fn check(&self) -> Result<()> {
        let mut all = self.strengths.iter();
        all.try_for_each(|(_, own)| {
            check::each("strengths", own, |own| own > 0.0, "a number above zero")
        })
    }

    fn check_size(&self, dataset: &Dataset<'_>, targets: usize) -> Result<()> {
        limits::check_result(dataset.features(), targets)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<AdditiveFit>> {
        if job.shape().weight_kind == Some(WeightKind::Sampling) {
            let problem = "do not suit a model of the noise; give precisions, counts or sigmas";
            return Err(Error::Unsuitable { argument: "sampling weights", problem });
        }
        if job.options.family.is_some() {
            job.rows("an additive model with a family")?;
        }
        let of_target = |target: usize| match job.dataset() {
            Some(dataset) => self.fit_growing(job, &dataset.with_target(target)),
            None => {
                let options = growth::settled(job.options);
                let sums = Sums::of_summary(job.summary()?.with_target(target), &options);
                self.fit_sums(sums, self.structure(&options, false)?, options)
            }
        };
        (0..job.shape().targets).map(of_target).collect()
    }

    fn loss(&self) -> Option<&dyn Loss> {
        Some(&SquaredError)
    }

    fn needs_rows(&self) -> bool {
        true
    }

    fn holds_rows_out(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        format!("Additive model, by {}", method_name(self.is_restricted))
    }
}

fn method_name(is_restricted: bool) -> &'static str {
    if is_restricted { "REML" } else { "ML" }
}

impl AdditiveOptions {
    /// Fits the rows with the knots that `options` have.
    fn fit_rows(&self, dataset: &Dataset<'_>, options: &Options) -> Result<AdditiveFit> {
        let options = growth::settled(options);
        // Eliminated levels are kept in `f64`. Given strengths promise every digit, if that is cheap.
        let is_given = |(groups, _): (&Part, usize)| self.strengths_of(&groups.name).is_some();
        let is_exact = options.features() <= MOST_EXACT_FEATURES
            && options.layout().and_then(TermLayout::largest_grouping).is_some_and(is_given);
        let structure = self.structure(&options, !is_exact)?;
        let dataset = dataset.with_basis(options.basis.as_deref());
        if let Some(family) = options.family {
            return laplace::fit(self, family, &dataset, structure, &options);
        }
        let sums = Sums::of_rows(&dataset, &options, &structure)?;
        self.fit_sums(sums, structure, options)
    }

    fn fit_sums(&self, sums: Sums, structure: Structure, options: Options) -> Result<AdditiveFit> {
        let problem = Problem::new(sums, &structure, self, &options.engine)?;
        let optimum = search::maximise(&problem.equations, problem.start.clone())?;
        solution::fit(problem, &optimum, structure, options)
    }

    /// The structure of a learnt basis, once its size and the given strengths are checked.
    fn structure(&self, options: &Options, eliminates: bool) -> Result<Structure> {
        let problem = "has two random terms whose groups have one name, and differ";
        let structure = Structure::of(options, eliminates)
            .ok_or(Error::Unsuitable { argument: "the formula", problem })?;
        limits::check_dense_terms(structure.columns())?;
        let smooths = structure.smooths.iter().map(|term| (&term.name[..], term.margins().count()));
        let terms = Vec::from_iter(
            smooths.chain(structure.factors.iter().map(|own| (own.name(), own.effects.len()))),
        );
        let blocks = structure.factors.iter().flat_map(|own| &own.blocks);
        let parameters = terms.iter().map(|(_, count)| count).sum::<usize>()
            + blocks.map(|own| own.len().pow(2) / 2).sum::<usize>();
        let effects = structure.factors.iter().map(|own| own.effects.len()).max().unwrap_or(0);
        limits::at_most("the formula", "effects for each group", effects, MAX_EFFECTS)?;
        limits::at_most("the formula", "variances and correlations", parameters, MAX_PARAMETERS)?;
        for (name, given) in &self.strengths {
            let (_, count) = terms
                .iter()
                .find(|(own, _)| own == name)
                .ok_or_else(|| unknown("term", name, terms.iter().map(|own| own.0)))?;
            check::length("strengths", given.len(), *count, "one for each variable or effect")?;
        }
        Ok(structure)
    }

    fn strengths_of(&self, term: &str) -> Option<&[f64]> {
        self.strengths.iter().find(|(own, _)| own == term).map(|(_, strengths)| &strengths[..])
    }
}

fn unknown<'a>(what: &'static str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    Error::Unknown {
        what,
        name: format!("{name:?}"),
        known: text::list(&Vec::from_iter(known.map(str::to_owned))),
    }
}
