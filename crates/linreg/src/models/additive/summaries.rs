//! What is reported of each term, and the covariance that it comes from.

use linreg_core::Operand::Plain;
use linreg_core::{Matrix, Result, dot};
use linreg_engine::dense::Backend;
use linreg_engine::pass::LevelRoots;
use linreg_engine::solve::Estimate;

use super::prior::Shape;
use super::problem::{Problem, strength_units};
use super::search::Optimum;
use super::structure::{RandomFactor, Structure};
use super::uncertainty::{Uncertainty, length};
use crate::distribution::f_tail;
use crate::quadratic::{left_singular, side_by_side};

/// One fitted smooth, and a test of its being zero.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SmoothSummary {
    /// The name, such as `s(age)`, `s(age):sex[F]` or `te(x, z)`.
    pub term: String,
    /// The effective degrees of freedom. A line has 1.
    pub effective_dof: f64,
    /// The number of knots of each variable.
    pub knots: Vec<usize>,
    /// The first and the last knot of each variable: the range of its values, or its cycle.
    pub ranges: Vec<(f64, f64)>,
    /// The λ of each variable, as [`strengths`](crate::Model::strengths) takes it. It is infinite
    /// where the smooth is straight.
    pub strengths: Vec<f64>,
    /// Wood's (2013) F statistic, on the `test_rank` best-determined directions of the smooth. If the
    /// noise or the dispersion is known, it is χ² over that rank.
    pub statistic: f64,
    /// The numerator's degrees of freedom.
    pub test_rank: usize,
    /// The p-value, which is approximate because the strength was estimated.
    pub p_value: f64,
}

/// The fitted distribution of the random effects that have the same groups.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RandomSummary {
    /// The name of the groups, such as `school` or `school:class`.
    pub group: String,
    /// The number of groups.
    pub levels: usize,
    /// The name of each effect, such as `intercept` or `days`.
    pub effects: Vec<String>,
    /// The standard deviation of each effect.
    pub std_devs: Vec<f64>,
    /// The effects' correlations. One with an effect that does not vary is NaN.
    pub correlations: Matrix,
}

pub(super) struct Summariser<'a> {
    pub problem: &'a Problem,
    pub optimum: &'a Optimum,
    pub structure: &'a Structure,
    squares: f64,
    /// The degrees of freedom of each component of the prior.
    dofs: Vec<f64>,
    /// A square root of M⁻¹, and one of the covariance of the parameters of the prior.
    pub inverse_root: Matrix,
    pub parameter_root: Matrix,
    /// The `parameter_root` with its longest columns shortened.
    band_root: Matrix,
}

impl<'a> Summariser<'a> {
    pub fn new(
        problem: &'a Problem,
        optimum: &'a Optimum,
        structure: &'a Structure,
        squares: f64,
    ) -> Result<Self> {
        /// A band takes no log variance to be less certain than this, since its effect is not linear.
        const MOST_VARIANCE: f64 = 10.0;
        let Optimum { point, derivatives, .. } = optimum;
        let (axes, curvatures) =
            left_singular(&derivatives.hessian, &problem.equations.engine.backend)?;
        let root_below = |most: f64| {
            Matrix::from_fn(axes.nrows(), axes.ncols(), |i, k| {
                axes[(i, k)] * (2.0 / curvatures[k]).min(most).sqrt()
            })
        };
        Ok(Self {
            parameter_root: root_below(1e6),
            band_root: root_below(MOST_VARIANCE),
            dofs: derivatives.dofs(point, &problem.equations),
            inverse_root: point.inverse_root(),
            problem,
            optimum,
            structure,
            squares,
        })
    }

    /// A summariser that serves only for its [`uncertainty`](Self::uncertainty), in which the rows past
    /// the conditional ones are the derivatives in each parameter of the prior.
    pub fn of_responses(
        problem: &'a Problem,
        optimum: &'a Optimum,
        structure: &'a Structure,
    ) -> Self {
        Self {
            parameter_root: Matrix::default(),
            band_root: Matrix::identity(optimum.derivatives.parameters.len()),
            dofs: Vec::new(),
            inverse_root: optimum.point.inverse_root(),
            squares: optimum.point.squares,
            problem,
            optimum,
            structure,
        }
    }

    pub fn backend(&self) -> &Backend {
        &self.problem.equations.engine.backend
    }

    fn noise(&self) -> f64 {
        let equations = &self.problem.equations;
        equations.pearson.map_or(equations.variance(self.squares), |own| own.variance).sqrt()
    }

    pub fn dof(&self) -> f64 {
        self.problem.equations.flat() as f64 + self.dofs.iter().sum::<f64>()
    }

    /// The degrees of freedom of the estimate of the noise, which are infinite if it is known.
    pub fn residual_df(&self) -> f64 {
        let equations = &self.problem.equations;
        let if_known = equations.pearson.map_or(f64::INFINITY, |own| own.df);
        equations.known_variance.map_or(equations.observations - self.dof(), |_| if_known)
    }

    /// The index of the first smooth among the components of the prior.
    fn first_smooth(&self) -> usize {
        self.dofs.len() - self.structure.smooths.len()
    }

    pub fn uncertainty(&self, levels: Option<LevelRoots>, residual: Vec<f64>) -> Uncertainty {
        let (Problem { sums, equations, combinations, .. }, noise) = (self.problem, self.noise());
        let (parameters, size) = (&self.optimum.derivatives.parameters, equations.size());
        let responses = Matrix::from_fn(size, parameters.len(), |i, k| parameters[k].response[i]);
        let of_strengths = self.backend().product(Plain(&responses), Plain(&self.band_root));
        let mut images = side_by_side(&self.inverse_root.map(|entry| noise * entry), &of_strengths);
        (0..images.ncols())
            .for_each(|k| self.optimum.point.root.apply(images.column_mut(k), false));
        let (images, mut root) = (images.transpose(), Matrix::zeros(images.ncols(), sums.target()));
        for (image, combination) in images.columns().zip(combinations) {
            combination.iter().for_each(|&(column, weight)| {
                equations.engine.isa.axpy(root.column_mut(column), weight.hi, image)
            });
        }

        let mean_error = |weight: Option<f64>| {
            weight.filter(|&own| own > 0.0).map_or(0.0, |own| noise / own.sqrt())
        };
        Uncertainty {
            effect_roots: self.problem.effect_roots(&self.optimum.point.components, self.structure),
            prior_noise: equations.pearson.and(equations.known_variance).map(f64::sqrt),
            mean_errors: self
                .problem
                .smooths
                .iter()
                .map(|own| mean_error(own.centred_weight) / own.unit)
                .collect(),
            shifts: (0..sums.target()).map(|column| sums.shift(column)).collect(),
            level_changes: self.level_changes(),
            conditional: size,
            residual,
            root,
            noise,
            levels,
        }
    }

    /// The change in the eliminated factor's prior along each column of `band_root`.
    fn level_changes(&self) -> Vec<Matrix> {
        let Some(effects) = self.structure.eliminated_factor().map(|own| own.effects.len()) else {
            return Vec::new();
        };
        let along = |axis: &[f64]| {
            let mut change = Matrix::zeros(effects, effects);
            for (parameter, step) in self.optimum.derivatives.parameters.iter().zip(axis) {
                parameter
                    .of_levels
                    .iter()
                    .for_each(|&(i, j, value)| change[(i, j)] += step * value);
            }
            change
        };
        self.band_root.columns().map(along).collect()
    }

    pub fn random(&self, uncertainty: &Uncertainty) -> Vec<RandomSummary> {
        let unit = self.problem.sums.unit(self.problem.sums.target());
        let summary = |(factor, root): (&RandomFactor, &Matrix)| {
            let rows = root.transpose();
            let lengths = Vec::from_iter(rows.columns().map(length));
            let direction =
                |i: usize| Vec::from_iter(rows.column(i).iter().map(|entry| entry / lengths[i]));
            let correlation = |i: usize, j: usize| {
                if i == j { 1.0 } else { dot(&direction(i), &direction(j)).clamp(-1.0, 1.0) }
            };
            RandomSummary {
                group: factor.name().to_owned(),
                levels: factor.levels(),
                effects: factor.effects.iter().map(|own| own.name.clone()).collect(),
                std_devs: lengths
                    .iter()
                    .map(|own| own * uncertainty.prior_noise() * unit)
                    .collect(),
                correlations: Matrix::from_fn(lengths.len(), lengths.len(), correlation),
            }
        };
        self.structure.factors.iter().zip(&uncertainty.effect_roots).map(summary).collect()
    }

    pub fn smooths(
        &self,
        uncertainty: &Uncertainty,
        estimate: &Estimate,
    ) -> Result<Vec<SmoothSummary>> {
        let residual_df = self.residual_df();
        let summary = |index: usize| {
            let (term, modes) = (&self.structure.smooths[index], &self.problem.smooths[index]);
            let component = self.first_smooth() + index;
            let variances = match &self.optimum.point.components[component].shape {
                Shape::Smooth { variances, .. } => &variances[..],
                Shape::Effects(_) => &[],
            };
            let units = strength_units(term, modes, &self.problem.sums);
            let strengths = units.zip(variances).map(|(unit, own)| unit / own).collect();
            let is_straight = variances.iter().all(|&own| own == 0.0);
            let effective_dof = modes.kept_free().count() as f64
                + if is_straight { 0.0 } else { self.dofs[component] };
            let (statistic, test_rank) = self.test(index, uncertainty, estimate)?;
            Ok(SmoothSummary {
                term: term.name.clone(),
                knots: term.margins().map(|(_, smooth)| smooth.knots.at.len()).collect(),
                ranges: term.margins().map(|(_, smooth)| smooth.knots.ends()).collect(),
                p_value: if test_rank == 0 {
                    1.0
                } else {
                    f_tail(statistic, (test_rank as f64, residual_df))
                },
                effective_dof,
                strengths,
                statistic,
                test_rank,
            })
        };
        (0..self.structure.smooths.len()).map(summary).collect()
    }

    pub fn notes(&self) -> Vec<String> {
        let factors = self
            .structure
            .factors
            .iter()
            .flat_map(|factor| factor.blocks.iter().map(move |_| factor.name()));
        let of_factors = factors
            .enumerate()
            .filter(|(component, _)| self.optimum.undetermined.contains(component));
        let note = |(_, name)| {
            format!(
                "ordinary terms already fit every level of {name}, so its variance is not determined, and is set to zero."
            )
        };
        let is_exact = self.squares == 0.0 && self.problem.equations.known_variance.is_none();
        let of_exact = is_exact.then(|| {
            "the fit is perfect to within rounding, so standard errors are zero.".to_owned()
        });
        let lacks_means = self.structure.factors.is_empty()
            && self.problem.smooths.iter().any(|own| own.lacks_mean);
        let of_means = lacks_means.then(|| "a smooth by a category is centred, so its levels have one mean; add the category as a term too.".to_owned());
        of_factors.map(note).chain(of_means).chain(of_exact).collect()
    }
}
