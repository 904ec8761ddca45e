//! The least-mean-squares rule: stochastic gradient descent on the squared error (Bishop, section
//! 3.1.3).

mod descent;
pub(crate) mod scales;
mod stepper;

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, Result, Target};
use linreg_engine::num::Dd;

use self::scales::RunningMoments;
use crate::fit::{Estimator, Fit, Job, Model};
use crate::report::CoefficientTable;
use crate::sealed::Sealed;
use crate::text::number;
use crate::{check, limits};

/// Learns by w ← w + η(t − wᵀφ)φ, a row at a time, in O(M) time and memory a row.
///
/// By default it needs no tuning: it standardises the columns, shuffles the rows, shortens any step
/// that would overshoot, and returns the average of its iterates. A [`rate`](Model::rate) or a
/// [`schedule`](Model::schedule) gives the plain rule instead: in raw units, from zero, over the
/// rows in order, once. Either way it only approaches least squares, and reports no correct digits.
///
/// ```
/// let (x, y) = ([1000.0, 2000.0, 3000.0], [2001.0, 4001.0, 6001.0]);
/// let mut fit = linreg::Lms::new().fit(&x, &y)?;
/// fit.update(&[4000.0], &[8001.0])?;
/// assert!((fit.slopes()[0] - 2.0).abs() < 1e-3);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Lms = Model<LmsOptions>;

/// A fitted [`Lms`]. Its `nobs`, `rss` and `r_squared` describe only the latest batch of rows.
pub type LmsFit = Fit<LmsDetails>;

/// The [`Estimator`] of [`Lms`].
#[derive(Clone, Debug)]
pub struct LmsOptions {
    pub(crate) rule: RateRule,
    pub(crate) epochs: Option<usize>,
    pub(crate) batch_size: usize,
    /// `None` shuffles under the self-tuning rule, and otherwise keeps the given order.
    pub(crate) order: Option<Order>,
    pub(crate) decay: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Order {
    Given,
    Shuffled(u64),
}

#[derive(Clone, Debug)]
pub(crate) enum RateRule {
    Adaptive,
    Power { rate: f64, power: f64 },
    Schedule(Schedule),
}

#[derive(Clone)]
pub(crate) struct Schedule(Arc<dyn Fn(u64) -> f64 + Send + Sync>);

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a closure")
    }
}

/// The state of the descent, from which an [`LmsFit`] continues with more rows.
#[derive(Clone, Debug)]
pub struct LmsDetails {
    pub(crate) descent: LmsOptions,
    pub(crate) steps: u64,
    pub(crate) scales: RunningMoments,
    /// The latest intercept and slopes, in raw units.
    pub(crate) iterate: Vec<Dd>,
    pub(crate) average: Vec<Dd>,
}

impl LmsOptions {
    fn rule_in_words(&self) -> String {
        let Self { rule, decay, .. } = self;
        let rule = match *rule {
            RateRule::Adaptive => "standardised and averaged".to_owned(),
            RateRule::Power { rate, power: 0.0 } => format!("at the rate {rate:?}"),
            RateRule::Power { rate, power } => format!("at the rate {rate:?}/n^{power:?}"),
            RateRule::Schedule(_) => "on a schedule".to_owned(),
        };
        if *decay > 0.0 { format!("{rule}, with weight decay {decay:?}") } else { rule }
    }

    fn is_adaptive(&self) -> bool {
        matches!(self.rule, RateRule::Adaptive)
    }
}

impl Lms {
    /// Least mean squares with the self-tuning rule, which needs no learning rate.
    pub fn new() -> Self {
        Self::with(LmsOptions {
            rule: RateRule::Adaptive,
            epochs: None,
            batch_size: 1,
            order: None,
            decay: 0.0,
        })
    }

    /// Uses the plain LMS rule, with a constant learning rate η.
    pub fn rate(self, rate: f64) -> Self {
        self.decaying_rate(rate, 0.0)
    }

    /// Uses the plain LMS rule, with learning rate η = `rate`/n^`power` at step n = 1, 2, ….
    pub fn decaying_rate(mut self, rate: f64, power: f64) -> Self {
        self.estimator.rule = RateRule::Power { rate, power };
        self
    }

    /// Uses the plain LMS rule, with the learning rate that a closure gives for step n = 1, 2, ….
    pub fn schedule(mut self, rate: impl Fn(u64) -> f64 + Send + Sync + 'static) -> Self {
        self.estimator.rule = RateRule::Schedule(Schedule(Arc::new(rate)));
        self
    }

    /// Sets the number of passes over the rows in each `fit` and `update`. The default is one, but
    /// the self-tuning rule makes at least five, and enough for 200,000 steps, in `fit` and in an
    /// update that brings nine tenths of all rows so far.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.estimator.epochs = Some(epochs);
        self
    }

    /// Averages the gradient over `rows` rows for each step. An epoch's last batch may be smaller.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.estimator.batch_size = rows;
        self
    }

    /// Takes the rows in a new random order in each epoch.
    pub fn shuffle(mut self, seed: u64) -> Self {
        self.estimator.order = Some(Order::Shuffled(seed));
        self
    }

    /// Takes the rows in the order given.
    pub fn in_order(mut self) -> Self {
        self.estimator.order = Some(Order::Given);
        self
    }

    /// Subtracts ηλ·slopes from the slopes at each step, and so minimises RSS/rows + λ‖slopes‖².
    pub fn weight_decay(mut self, lambda: f64) -> Self {
        self.estimator.decay = lambda;
        self
    }
}

impl Default for Lms {
    fn default() -> Self {
        Self::new()
    }
}

impl Sealed for LmsOptions {}

impl Estimator for LmsOptions {
    type Details = LmsDetails;

    fn check(&self) -> Result<()> {
        if let RateRule::Power { rate, power } = self.rule {
            check::positive("rate", rate).and(check::not_negative("power", power))?;
        }
        check::count(
            "epochs",
            self.epochs.unwrap_or(1),
            1..=limits::MAX_REPEATS,
            "passes over the rows",
        )?;
        check::count("batch_size", self.batch_size, 1..=usize::MAX, "in rows")?;
        check::not_negative("weight_decay", self.decay)
    }

    fn fit(&self, job: &Job<'_>) -> Result<Vec<LmsFit>> {
        let dataset = job.rows("Lms")?;
        let zeros = vec![Dd::ZERO; dataset.features() + 1];
        let start = LmsDetails {
            descent: self.clone(),
            steps: 0,
            scales: RunningMoments::default(),
            iterate: zeros.clone(),
            average: zeros,
        };
        (0..dataset.targets())
            .map(|target| start.clone().run_epochs(job, &dataset.with_target(target)))
            .collect()
    }

    fn needs_rows(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        format!("Least mean squares, {}", self.rule_in_words())
    }
}

impl LmsFit {
    /// The coefficients, as a table to print or export.
    pub fn table(&self) -> CoefficientTable {
        self.estimates()
    }

    /// Continues the descent on more rows. An empty batch changes nothing.
    ///
    /// # Errors
    ///
    /// For bad input, as [`Model::fit`] does, or if the rule diverges. The fit is then unchanged.
    pub fn update<A, B>(
        &mut self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<()> {
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        if y.view().is_empty_batch(&x.view()) {
            return Ok(());
        }
        let dataset = self.options().new_dataset_with(x.view(), y.view())?;
        let options = self.options().clone().after_batch(&dataset)?;
        match self.details.clone().run_epochs(&Job::of_rows(&options, dataset), &dataset) {
            Err(Error::NoUsableRows { .. }) => Ok(()),
            result => result.map(|fit| *self = fit),
        }
    }

    /// The number of steps so far.
    pub fn steps(&self) -> u64 {
        self.details.steps
    }
}

impl Display for LmsFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Least mean squares: approaches the least {}, {}\n",
            self.loss(),
            self.details.descent.rule_in_words()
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
