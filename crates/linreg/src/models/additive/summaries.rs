//! What is reported of each term, and the covariance that it comes from.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result, dot};
use linreg_engine::dense::Backend;
use linreg_engine::pass::LevelRoots;
use linreg_engine::solve::{Estimate, Intercept};

use super::derivatives::Parameter;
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
    /// Wood's (2013) F statistic, on the `test_rank` best-determined directions of the smooth.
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
    problem: &'a Problem,
    optimum: &'a Optimum,
    structure: &'a Structure,
    squares: f64,
    /// The degrees of freedom of each component of the prior.
    dofs: Vec<f64>,
    /// A square root of M⁻¹, and one of the covariance of the parameters of the prior.
    inverse_root: Matrix,
    parameter_root: Matrix,
}

impl<'a> Summariser<'a> {
    pub fn new(
        problem: &'a Problem,
        optimum: &'a Optimum,
        structure: &'a Structure,
        squares: f64,
    ) -> Result<Self> {
        /// No log variance is taken to be less certain than this, since its effect is not linear.
        const MOST_VARIANCE: f64 = 10.0;
        let Optimum { point, derivatives, .. } = optimum;
        let (axes, curvatures) =
            left_singular(&derivatives.hessian, &problem.equations.engine.backend)?;
        let deviation = |k: usize| (2.0 / curvatures[k]).min(MOST_VARIANCE).sqrt();
        Ok(Self {
            parameter_root: Matrix::from_fn(axes.nrows(), axes.ncols(), |i, k| {
                axes[(i, k)] * deviation(k)
            }),
            dofs: derivatives.dofs(point, &problem.equations),
            inverse_root: point.inverse_root(),
            problem,
            optimum,
            structure,
            squares,
        })
    }

    fn backend(&self) -> &Backend {
        &self.problem.equations.engine.backend
    }

    fn noise(&self) -> f64 {
        self.problem.equations.variance(self.squares).sqrt()
    }

    pub fn dof(&self) -> f64 {
        self.problem.equations.flat() as f64 + self.dofs.iter().sum::<f64>()
    }

    /// The index of the first smooth among the components of the prior.
    fn first_smooth(&self) -> usize {
        self.dofs.len() - self.structure.smooths.len()
    }

    pub fn uncertainty(&self, levels: Option<LevelRoots>, residual: Vec<f64>) -> Uncertainty {
        let (Problem { sums, equations, combinations, .. }, noise) = (self.problem, self.noise());
        let (parameters, size) = (&self.optimum.derivatives.parameters, equations.size());
        let responses = Matrix::from_fn(size, parameters.len(), |i, k| parameters[k].response[i]);
        let of_strengths = self.backend().product(Plain(&responses), Plain(&self.parameter_root));
        let mut images = side_by_side(&self.inverse_root.map(|entry| noise * entry), &of_strengths);
        (0..images.ncols())
            .for_each(|k| self.optimum.point.root.apply(images.column_mut(k), false));
        let (images, mut root) = (images.transpose(), Matrix::zeros(images.ncols(), sums.target()));
        for (image, combination) in images.columns().zip(combinations) {
            combination.iter().for_each(|&(column, weight)| {
                equations.engine.isa.axpy(root.column_mut(column), weight.hi, image)
            });
        }

        let mut shapes = self.optimum.point.components.iter().map(|own| &own.shape);
        let effect_root = |(factor, whitening): (&RandomFactor, &Matrix)| {
            let mut whole = Matrix::zeros(factor.effects.len(), factor.effects.len());
            for (block, shape) in factor.blocks.iter().zip(&mut shapes) {
                let Shape::Effects(own) = shape else { continue };
                block
                    .clone()
                    .zip(own.columns())
                    .for_each(|(j, own)| whole.column_mut(j)[block.clone()].copy_from_slice(own));
            }
            self.backend().product(Plain(whitening), Plain(&whole))
        };
        let mean_error = |weight: Option<f64>| {
            weight.filter(|&own| own > 0.0).map_or(0.0, |own| noise / own.sqrt())
        };
        Uncertainty {
            effect_roots: self
                .structure
                .factors
                .iter()
                .zip(&self.problem.whitenings)
                .map(effect_root)
                .collect(),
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

    /// The change in the eliminated factor's prior along each column of `parameter_root`.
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
        self.parameter_root.columns().map(along).collect()
    }

    /// Satterthwaite's degrees of freedom: 2 over the variance of the logarithm of a coefficient's
    /// estimated variance.
    pub fn test_dfs(&self) -> Vec<f64> {
        let (Problem { sums, equations, combinations, .. }, Optimum { point, derivatives, .. }) =
            (self.problem, self.optimum);
        let has_intercept = sums.moments.intercept == Intercept::Free;
        let mut contrasts = Matrix::zeros(equations.size(), self.structure.ordinary + 1);
        for (coordinate, combination) in combinations[..equations.size()].iter().enumerate() {
            for &(column, weight) in combination {
                contrasts[(coordinate, 0)] -= weight.hi * sums.shift(column);
                if column < contrasts.ncols() {
                    contrasts[(coordinate, column)] += weight.hi;
                }
            }
        }
        let is_estimated = equations.known_variance.is_none();
        let df = |contrast: &[f64]| {
            let mut contrast = contrast.to_vec();
            point.root.apply(&mut contrast, true);
            let solved = point.solve(&contrast);
            let slope = |own: &Parameter| {
                own.variance_slope(&solved) / dot(&solved, &contrast)
                    - if is_estimated { own.gain / point.squares } else { 0.0 }
            };
            let slopes = Vec::from_iter(derivatives.parameters.iter().map(slope));
            let of_strengths: f64 =
                self.parameter_root.columns().map(|axis| dot(axis, &slopes).powi(2)).sum();
            let of_noise = if is_estimated { 2.0 / equations.count() } else { 0.0 };
            (2.0 / (of_noise + of_strengths)).max(1.0)
        };
        contrasts.columns().skip(usize::from(!has_intercept)).map(df).collect()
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
                std_devs: lengths.iter().map(|own| own * uncertainty.noise * unit).collect(),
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
        let equations = &self.problem.equations;
        let residual_df =
            equations.known_variance.map_or(equations.observations - self.dof(), |_| f64::INFINITY);
        let summary = |index: usize| {
            let (term, modes) = (&self.structure.smooths[index], &self.problem.smooths[index]);
            let component = self.first_smooth() + index;
            let strengths = match &self.optimum.point.components[component].shape {
                Shape::Smooth { variances, .. } => strength_units(term, modes, &self.problem.sums)
                    .zip(variances)
                    .map(|(unit, own)| unit / own)
                    .collect(),
                Shape::Effects(_) => Vec::new(),
            };
            let is_straight = strengths.iter().all(|own: &f64| own.is_infinite());
            let effective_dof =
                modes.kept_free as f64 + if is_straight { 0.0 } else { self.dofs[component] };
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

    /// The trace of 2F − F² over a smooth, where F is the smoother. It allows for smoothing bias.
    fn reference_dof(&self, index: usize) -> f64 {
        let (curved, size) = (&self.problem.curved[index], self.inverse_root.ncols());
        let own =
            Matrix::from_fn(curved.len(), size, |i, k| self.inverse_root[(curved.start + i, k)]);
        let rows = self.backend().product(Plain(&self.inverse_root), Transposed(&own));
        let shrunk = self.problem.equations.shrunk;
        // With F = I − M⁻¹ among the shrunk coordinates, 2F − F² is I − (M⁻¹)².
        let left: f64 = rows.columns().map(|row| dot(&row[..shrunk], &row[..shrunk])).sum();
        (self.problem.smooths[index].kept_free + curved.len()) as f64 - left
    }

    /// The F statistic of a smooth's values at the rows, and its rank (Wood, 2013, Biometrika 100).
    fn test(
        &self,
        index: usize,
        uncertainty: &Uncertainty,
        estimate: &Estimate,
    ) -> Result<(f64, usize)> {
        let (functions, modes) =
            (&self.structure.smooths[index].functions, &self.problem.smooths[index]);
        let (backend, size) = (self.backend(), functions.len());
        let ridge = 1e-13 * (0..size).map(|j| modes.gram[(j, j)]).sum::<f64>();
        let gram = Matrix::from_fn(size, size, |i, j| {
            modes.gram[(i, j)] + if i == j { ridge } else { 0.0 }
        });
        let Some(triangle) = backend.cholesky(gram) else { return Ok((0.0, 0)) };
        let to_term = |j: usize| modes.unit / self.problem.sums.unit(functions.start + j + 1);
        let width = uncertainty.conditional.max(size);
        let deviations = Matrix::from_fn(size, width, |j, k| {
            if k < uncertainty.conditional {
                uncertainty.root[(k, functions.start + j + 1)] * to_term(j)
            } else {
                0.0
            }
        });
        let values = triangle.times(&Vec::from_iter(
            (0..size).map(|j| estimate.slopes[functions.start + j].hi * to_term(j)),
        ));
        let (axes, errors) =
            left_singular(&backend.product(Plain(&triangle), Plain(&deviations)), backend)?;

        let wanted = (self.reference_dof(index) - 0.05).ceil().max(1.0) as usize;
        let rank = errors.iter().take(wanted).filter(|&&error| error > 1e-6 * errors[0]).count();
        let squares: f64 = axes
            .columns()
            .zip(&errors[..rank])
            .map(|(axis, error)| (dot(axis, &values) / error).powi(2))
            .sum();
        Ok(match rank {
            0 if uncertainty.noise == 0.0 && length(&values) > 0.0 => (f64::INFINITY, wanted),
            _ => (squares / rank.max(1) as f64, rank),
        })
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
        of_factors.map(note).chain(of_exact).collect()
    }
}
