//! Gaussian-process regression, after Bishop, *Pattern Recognition and Machine Learning*, 6.4.

mod climb;
mod fit;
mod forecast;
mod hyperparameter_draws;
pub mod kernel;
pub(crate) mod marginal;
pub(crate) mod points;
pub(crate) mod setting;
mod tuning;

use std::fmt;
use std::sync::OnceLock;

use linreg_core::{DesignMatrix, Error, Missing, Result, Target, WeightKind};
use linreg_engine::data::Dataset;
use linreg_engine::dense::Backend;
use linreg_engine::source::WideRows;

pub use self::fit::ProcessFit;
pub use self::kernel::AnyKernel;
#[cfg(feature = "serde")]
pub(crate) use self::kernel::{
    Constant, Linear, Matern32, Matern52, Periodic, Product, SquaredExponential, Sum,
};
pub(crate) use self::kernel::{Kernel, Parameter};
use self::points::Points;
use self::setting::{ColumnMap, Setting};
use self::tuning::{JITTER, Search};
use super::bayesian::{Noise, NoiseKind};
use crate::basis::formula::Formula;
use crate::fit::{InputNames, Options};
use crate::text::{self, printable};
use crate::{check, limits};

/// The most columns whose scales are tuned. Past that, they are only standardised.
const MOST_TUNED_SCALES: usize = 256;

/// The most rows that a [`GaussianProcess`] accepts. Tuning on that many needs about 1 GB.
pub const MAX_PROCESS_ROWS: usize = 10_000;

/// A Gaussian process with Gaussian noise. It takes O(N³) time and O(N²) memory.
///
/// By default the mean is an unknown constant. The kernel's parameters, a scale for each column and
/// the noise maximise the evidence (marginal likelihood). The search starts from the given
/// parameters and from others at the data's scale, so predictions do not depend on units.
///
/// ```
/// use linreg::{GaussianProcess, kernel::Matern52};
///
/// let x: Vec<f64> = (0..40).map(|i| f64::from(i) / 6.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin() + 0.05 * (97.0 * x).sin()).collect();
/// let fit = GaussianProcess::new(Matern52::new(1.0, 1.0)).fit(&x, &y)?;
/// let (low, high) = fit.predictive(&[1.5])?[0].interval(0.95)?;
/// assert!(low < 1.5_f64.sin() && 1.5_f64.sin() < high);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GaussianProcess<K> {
    pub(crate) kernel: K,
    pub(crate) noise: Noise,
    pub(crate) starting_noise: Option<Noise>,
    pub(crate) tunes_kernel: bool,
    pub(crate) held: Vec<Parameter>,
    pub(crate) scales: ColumnScales,
    pub(crate) most_steps: usize,
    pub(crate) options: Options,
}

#[derive(Clone, Debug)]
pub(crate) enum ColumnScales {
    Tuned,
    Shared,
    Given(Vec<f64>),
}

impl<K: Kernel> GaussianProcess<K> {
    /// Replaces the kernel by `change(kernel)`, and keeps every other option.
    pub(crate) fn map_kernel<L>(self, change: impl FnOnce(K) -> L) -> GaussianProcess<L> {
        let Self { kernel, noise, starting_noise, tunes_kernel, held, scales, most_steps, options } =
            self;
        GaussianProcess {
            kernel: change(kernel),
            noise,
            starting_noise,
            tunes_kernel,
            held,
            scales,
            most_steps,
            options,
        }
    }

    /// Creates a process with this kernel. Tuning never lowers the evidence of its parameters.
    pub fn new(kernel: K) -> Self {
        Self {
            kernel,
            noise: Noise::default(),
            starting_noise: None,
            tunes_kernel: true,
            held: Vec::new(),
            scales: ColumnScales::Tuned,
            most_steps: 500,
            options: Options::default(),
        }
    }

    /// Fixes the noise, with [`Noise::precision`].
    pub fn noise(self, noise: Noise) -> Self {
        Self { noise, ..self }
    }

    /// Whether to tune the kernel's parameters, as is the default, or to keep them.
    pub fn tune(self, tunes_kernel: bool) -> Self {
        Self { tunes_kernel, ..self }
    }

    /// Holds a kernel parameter fixed while the others are tuned, as in `.hold("period")`. A held
    /// length or period is in the units of `x`, so the columns then get no tuned scales.
    pub fn hold(mut self, parameter: impl Into<Parameter>) -> Self {
        self.held.push(parameter.into());
        self
    }

    /// Starts tuning the noise from a [`Noise::precision`]. By default the start is searched for.
    pub fn starting_noise(self, noise: Noise) -> Self {
        Self { starting_noise: Some(noise), ..self }
    }

    /// Leaves the columns unscaled, so that all share the kernel's length scales. This suits
    /// columns in one unit, such as coordinates.
    pub fn shared_length(self) -> Self {
        Self { scales: ColumnScales::Shared, ..self }
    }

    /// Divides each column by a given scale, such as [an earlier fit's](ProcessFit::column_scales).
    pub fn column_scales(self, scales: impl AsRef<[f64]>) -> Self {
        Self { scales: ColumnScales::Given(scales.as_ref().to_vec()), ..self }
    }

    /// Whether to add a constant with a flat prior, as is the default. Otherwise the mean is zero.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.options.intercept = intercept;
        self
    }

    /// Applies the kernel to the terms of a formula. See [`Model::formula`](crate::Model::formula).
    pub fn formula(mut self, formula: &Formula) -> Self {
        self.options.set_formula(formula);
        self
    }

    /// Names the columns of `x`. See [`Model::names`](crate::Model::names).
    pub fn names(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.options.names = InputNames::new(names);
        self
    }

    /// Limits the evaluations of the evidence in each local optimisation; 500 by default.
    pub fn max_steps(self, most_steps: usize) -> Self {
        Self { most_steps, ..self }
    }

    /// Sets how missing values are treated. See [`Model::missing`](crate::Model::missing).
    pub fn missing(mut self, missing: Missing) -> Self {
        self.options.missing = missing;
        self
    }

    /// Sets the linear algebra backend. See [`Model::backend`](crate::Model::backend).
    pub fn backend(mut self, backend: impl Into<Backend>) -> Self {
        self.options.engine.backend = backend.into();
        self
    }

    /// Fits the process to `y`, which may be [`Weighted`](crate::Weighted), at the rows of `x`.
    ///
    /// # Errors
    ///
    /// For bad input, as [`Ols`](crate::Ols) does; past [`MAX_PROCESS_ROWS`]; for a parameter
    /// that is not positive; if the covariance is numerically singular; or if tuning does not
    /// converge.
    pub fn fit<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<ProcessFit<K>> {
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        self.fit_dataset(&self.options.dataset(x.view())?.with_targets(y.view().single()?, &[0])?)
    }

    /// Fits a formula to named columns, as [`Model::fit_formula`](crate::Model::fit_formula) does.
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit), or if the formula does not suit the data.
    pub fn fit_formula<A>(
        &self,
        formula: &str,
        data: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<ProcessFit<K>> {
        let data = data.lend("x")?;
        let (formula, target) = self.options.formula_and_target(formula, &data)?;
        let mut model = self.clone().formula(&formula);
        model.options.intercept &= self.options.intercept;
        model.fit(&data.view(), &target)
    }

    pub(crate) fn fit_dataset(&self, dataset: &Dataset<'_>) -> Result<ProcessFit<K>> {
        if self.options.basis.is_some() && self.options.terms().is_none() {
            return Err(Error::Unsuitable {
                argument: "a Gaussian process",
                problem: "takes a kernel, and no basis but terms",
            });
        }
        let x = dataset.x();
        if x.nrows() > MAX_PROCESS_ROWS {
            let what = "rows to a Gaussian process (for more, give Bayesian a basis such as \
                        basis::Gaussian)";
            return Err(Error::TooLarge {
                argument: "x",
                what,
                found: x.nrows(),
                limit: MAX_PROCESS_ROWS,
            });
        }
        let options = match self.options.basis {
            Some(_) => self.options.learnt(dataset, 1)?,
            None => self.options.named_like(&x)?,
        };
        if self.options.names.0.is_some() {
            options.names.check_distinct(options.basis.as_deref(), false)?;
        }
        let dataset = &dataset.with_basis(options.basis.as_deref());
        if dataset.features() == 0 {
            return Err(Error::Unsuitable {
                argument: "a kernel",
                problem: "needs at least one term",
            });
        }
        limits::check_result(x.nrows(), dataset.features())?;
        dataset.check_columns()?;
        check::not_sampling(dataset.weight_kind())?;
        let known_noise = self.known_noise(dataset.weight_kind())?;
        let first_noise = self.first_noise(known_noise)?;
        check::all_positive("kernel parameters", &self.kernel.parameters())?;

        let checked = WideRows::new(dataset)?;
        let roots = checked.roots.iter().map(|root| root.hi * checked.root_unit()).collect();
        let points = Points::new(
            dataset.copy_rows(&checked.usable, 0),
            roots,
            checked.tally,
            self.options.intercept,
            self.options.engine.backend.clone(),
        );
        let (scales, mut free) = self.scales_and_free_parameters(&points)?;
        free.extend(known_noise.is_none().then_some(self.kernel.count() + scales.len()));
        let given = Setting {
            kernel: self.kernel.clone(),
            columns: ColumnMap::new(&points, &self.kernel, scales),
            noise_variance: first_noise.unwrap_or(1.0),
            jitter: if known_noise.is_some() { 0.0 } else { JITTER },
        };
        let has_noise = first_noise.is_some();
        let search = Search {
            points: &points,
            given: &given,
            free: &free,
            has_noise,
            most_steps: self.most_steps,
        };
        let marginal = search.maximise()?;
        Ok(ProcessFit {
            noise_variance: marginal.setting.whole_noise(&points),
            points,
            marginal,
            weight_kind: dataset.weight_kind(),
            options: options.clone(),
            free,
            hyperparameter_draws: OnceLock::new(),
        })
    }

    /// The variance of the noise, unless it is to be tuned.
    fn known_noise(&self, weight_kind: Option<WeightKind>) -> Result<Option<f64>> {
        self.noise.check()?;
        match self.noise.given(weight_kind == Some(WeightKind::Sigmas))? {
            NoiseKind::Known(beta) => Ok(Some(1.0 / beta)),
            NoiseKind::ByEvidence => Ok(None),
            _ => Err(Error::Unsuitable {
                argument: "noise",
                problem: "of a Gaussian process must be Noise::precision, or left to the evidence",
            }),
        }
    }

    /// The variance of the noise to keep or to start from, if the caller gave one.
    fn first_noise(&self, known: Option<f64>) -> Result<Option<f64>> {
        let problem = match (self.starting_noise, known) {
            (None, _) => return Ok(known),
            (Some(noise @ Noise(NoiseKind::Known(beta))), None) => {
                return noise.check().map(|()| Some(1.0 / beta));
            }
            (Some(_), None) => "must be Noise::precision",
            (Some(_), Some(_)) => "cannot apply where the noise is known",
        };
        Err(Error::Unsuitable { argument: "starting_noise", problem })
    }

    /// The initial column scales, if any, and the indices of the parameters to tune. The indices
    /// count the kernel's parameters first, and then the scales.
    fn scales_and_free_parameters(&self, points: &Points) -> Result<(Vec<f64>, Vec<usize>)> {
        let (count, ncols) = (self.kernel.count(), points.ncols());
        let mut is_free = vec![self.tunes_kernel; count];
        for parameter in &self.held {
            self.indices_of(parameter)?.into_iter().for_each(|index| is_free[index] = false);
        }
        let powers = self.kernel.unit_powers(points.row(0));
        let keeps_units =
            powers.iter().zip(&is_free).any(|(&power, &is_free)| power != 0 && !is_free);
        let mut free: Vec<usize> = (0..count).filter(|&index| is_free[index]).collect();
        let scales = match &self.scales {
            ColumnScales::Given(scales) => {
                check::length("column_scales", scales.len(), ncols, "one for each column of x")?;
                check::all_positive("column_scales", scales).map(|()| scales.clone())?
            }
            ColumnScales::Tuned if self.tunes_kernel && ncols > 1 && !keeps_units => {
                if ncols > MOST_TUNED_SCALES {
                    points.column_moments().into_iter().map(|(_, deviation)| deviation).collect()
                } else {
                    free.extend(count..count + ncols);
                    vec![1.0; ncols]
                }
            }
            _ => Vec::new(),
        };
        Ok((scales, free))
    }

    fn indices_of(&self, parameter: &Parameter) -> Result<Vec<usize>> {
        let name_of = |index: usize| self.kernel.parameter_name(index);
        let all = 0..self.kernel.count();
        let (indices, name): (Vec<usize>, _) = match parameter {
            Parameter::Name(name) => {
                (all.clone().filter(|&k| name_of(k) == Some(name)).collect(), format!("{name:?}"))
            }
            Parameter::Index(index) => {
                (all.clone().filter(|k| k == index).collect(), index.to_string())
            }
        };
        if indices.is_empty() {
            let known = all.map(|k| {
                name_of(k).map_or_else(|| k.to_string(), |name| format!("{k} ({name:?})"))
            });
            return Err(Error::Unknown {
                what: "kernel parameter",
                name,
                known: text::shortened(known, 12),
            });
        }
        Ok(indices)
    }
}

impl<K: Kernel> fmt::Display for GaussianProcess<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tuning = if self.tunes_kernel { "tuned from" } else { "with" };
        f.write_str(&printable(&format!(
            "Gaussian process {tuning} the kernel {:?}{}",
            self.kernel,
            self.options.describe()
        )))
    }
}
