//! Multinomial logistic regression.
//!
//! The log-odds of all classes are one linear model in a [`joint`] basis, whose functions are the
//! features times a number for each class. The Hessian, the scores and the contrasts that show
//! separation are all Gram matrices in that basis, so the passes and the inference are the shared ones.

mod classify;
mod fitting;
mod joint;
mod maximum;
mod objective;
mod results;

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, Result, Target};
use linreg_engine::data::{Dataset, Factor, Keys};
use linreg_engine::solve::{Estimate, Factorization};

use crate::fit::{Estimator, Fit, Job, Model, Shared, needs_rows};
use crate::inference::{Covariance, Sandwich};
use crate::resample::{Folds, Score, map_row_folds};
use crate::sealed::Sealed;
use crate::{check, limits};

/// Multinomial logistic regression: the log-odds of each class against the first are linear.
///
/// The target is a formula's labels, or whole numbers. Rows and separation are treated as by
/// [`Glm`](crate::Glm). With K classes and M slopes, a step takes O(NK³M²) time.
///
/// ```
/// let (length, kind) = ([1.0, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 5.5, 6.0], [0, 0, 1, 0, 2, 1, 2, 1, 2]);
/// let fit = linreg::Multinomial::new().names(["length"]).fit(&length, &kind)?;
/// assert_eq!(fit.names(), ["1:intercept", "1:length", "2:intercept", "2:length"]);
/// assert_eq!(fit.predict_classes(&[1.0, 7.0])?, [Some("0"), Some("2")]);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Multinomial = Model<MultinomialOptions>;

/// The options of a [`Multinomial`].
#[derive(Clone, Debug)]
pub struct MultinomialOptions {
    pub(crate) covariance: Option<Covariance>,
    pub(crate) prior: ClassPrior,
}

/// The prior on the standardised slopes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ClassPrior {
    Flat,
    /// Normal, with the precision that the evidence chooses.
    Chosen,
    Given(f64),
}

/// A fitted [`Multinomial`].
///
/// It dereferences to the [`Fit`] of all its coefficients, for their errors, tests and table. They
/// are listed class by class without the first, under names such as `bus:income`.
#[derive(Clone, Debug)]
pub struct MultinomialFit(pub(crate) Fit<MultinomialDetails>);

/// What a [`MultinomialFit`] has beyond its coefficients.
#[derive(Clone, Debug)]
pub struct MultinomialDetails {
    /// The name of each class, and its value as a target.
    pub(crate) classes: Vec<String>,
    pub(crate) values: Vec<f64>,
    /// The options and the factorization of the features, by which each class predicts new rows.
    pub(crate) features: Arc<Shared>,
    /// The factored information matrix, and the estimate in its scaled units.
    pub(crate) information: Arc<(Factorization, Estimate)>,
    pub(crate) sandwich: Option<Arc<Sandwich>>,
    pub(crate) prior_precision: Option<f64>,
    pub(crate) effective_dof: f64,
    pub(crate) separated: Vec<usize>,
    pub(crate) infinite: Vec<usize>,
}

/// The estimator of the joint fit.
#[derive(Clone, Debug)]
struct JointEstimator(MultinomialOptions);

impl Default for Multinomial {
    fn default() -> Self {
        Self::new()
    }
}

impl Multinomial {
    /// The model with an intercept for each class but the first.
    pub fn new() -> Self {
        let mut model =
            Self::with(MultinomialOptions { covariance: None, prior: ClassPrior::Flat });
        model.options.takes_classes = true;
        model
    }

    /// Chooses the covariance, as [`Glm::covariance`](crate::Glm::covariance) does, but for HC2 and HC3.
    pub fn covariance(mut self, covariance: Covariance) -> Self {
        self.estimator.covariance = Some(covariance);
        self
    }

    /// Gives every class's standardised slopes a normal prior, as [`Glm::bayesian`](crate::Glm::bayesian)
    /// does. The first class has slopes too, so that no probability depends on the order of the classes.
    pub fn bayesian(mut self) -> Self {
        self.estimator.prior = ClassPrior::Chosen;
        self
    }

    /// Like [`bayesian`](Self::bayesian), with a given precision α.
    pub fn prior_precision(mut self, alpha: f64) -> Self {
        self.estimator.prior = ClassPrior::Given(alpha);
        self
    }

    fn joint(&self) -> Model<JointEstimator> {
        Model { estimator: JointEstimator(self.estimator.clone()), options: self.options.clone() }
    }

    /// Fits the classes `y`, which are whole numbers, to the columns of `x`.
    ///
    /// # Errors
    ///
    /// As for [`Glm`](crate::Glm); or for fewer than two classes, more than 100, or an offset.
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<MultinomialFit> {
        self.joint().fit(x, y).map(MultinomialFit)
    }

    /// Fits a [`Formula`](crate::Formula) whose left side is labels or whole numbers.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or if the formula does not suit the data.
    pub fn fit_formula<A>(
        &self,
        formula: &str,
        data: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<MultinomialFit> {
        self.joint().fit_formula(formula, data).map(MultinomialFit)
    }

    /// Fits the rows of each key on their own, with the classes that those rows have.
    ///
    /// # Errors
    ///
    /// For a bad option, or for inputs that are empty or differ in length.
    pub fn fit_groups<A, B, C, K: Keys<C> + ?Sized>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        keys: &K,
    ) -> Result<Vec<(K::Key, Result<MultinomialFit>)>> {
        let fits = self.joint().fit_groups(x, y, keys)?.into_iter();
        Ok(fits.map(|(key, fit)| (key, fit.map(MultinomialFit))).collect())
    }

    /// The mean deviance of each fold under a fit to the others.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or if there are more folds than usable rows or groups.
    pub fn cross_validate<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
        folds: &Folds,
    ) -> Result<Score> {
        let model = self.joint();
        model.with_job(x.lend("x")?.view(), y.lend_target()?.view(), |job| {
            let misfit = |training: &Job<'_>, rows: &Dataset<'_>| {
                MultinomialFit(model.estimator.fit_one(training)?).misfit(rows)
            };
            Ok(Score::of_folds(&map_row_folds(job, folds, misfit)?))
        })
    }

    pub(crate) fn fit_stats<T>(&self, _stats: T) -> Result<MultinomialFit> {
        Err(needs_rows("a multinomial model"))
    }
}

impl Display for Multinomial {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.joint().fmt(f)
    }
}

impl Sealed for JointEstimator {}

impl Estimator for JointEstimator {
    type Details = MultinomialDetails;

    fn check(&self) -> Result<()> {
        if let ClassPrior::Given(alpha) = self.0.prior {
            check::positive("alpha", alpha)?;
        }
        let problem = match (&self.0.covariance, self.0.prior) {
            (Some(_), ClassPrior::Chosen | ClassPrior::Given(_)) => {
                "is not for a posterior, which has its own"
            }
            (Some(Covariance::Hc2 | Covariance::Hc3), _) => {
                "cannot be HC2 or HC3 for several classes; use HC1"
            }
            _ => return Ok(()),
        };
        Err(Error::Unsuitable { argument: "covariance", problem })
    }

    fn clusters(&self) -> &[Factor] {
        self.0.covariance.as_ref().map_or(&[], Covariance::clusters)
    }

    fn check_size(&self, dataset: &Dataset<'_>, _: usize) -> Result<()> {
        limits::check_summary(dataset.ncols())
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<Fit<MultinomialDetails>>> {
        Ok(vec![self.0.fit_job(job)?])
    }

    fn describe(&self) -> String {
        let prior = match self.0.prior {
            ClassPrior::Flat => String::new(),
            ClassPrior::Chosen => ", with a prior".to_owned(),
            ClassPrior::Given(alpha) => format!(", with a prior of α = {alpha:?}"),
        };
        format!(
            "Multinomial logistic regression{prior}{}",
            Covariance::describe(self.0.covariance.as_ref())
        )
    }
}
