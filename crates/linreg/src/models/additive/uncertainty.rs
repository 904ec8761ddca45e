//! The posterior covariance of an additive fit, in memory that is linear in the eliminated levels.
//!
//! Each combination of the coefficients has an *image*: a vector whose inner product with another
//! image is their covariance. Images are in the scaled unit of the target.

use std::ops::Range;

use linreg_core::{Matrix, dot};
use linreg_engine::pass::{LevelRoot, LevelRoots};
use linreg_engine::simd::InstructionSet;

use super::small::{Short, Small};
use super::structure::Structure;

#[derive(Debug, Default)]
pub(crate) struct Uncertainty {
    /// The image of the coefficient of each column of the Gram matrix.
    pub root: Matrix,
    /// How many rows of `root` are conditional on the strengths. The others allow for their errors.
    pub conditional: usize,
    /// The shift of each column of the Gram matrix.
    pub shifts: Vec<f64>,
    /// The standard deviation of the noise.
    pub noise: f64,
    /// The standard deviation that the priors are relative to, if it is not `noise`.
    pub prior_noise: Option<f64>,
    /// For each factor, a root of the prior covariance of one level's effects, over the noise.
    pub effect_roots: Vec<Matrix>,
    pub levels: Option<LevelRoots>,
    /// The combination of the Gram matrix's columns that is left for the eliminated levels to fit.
    pub residual: Vec<f64>,
    /// For each row of `root` past the `conditional` ones, the change in those levels' prior.
    pub level_changes: Vec<Matrix>,
    /// For each smooth that is centred, the standard error of the mean that was taken out.
    pub mean_errors: Vec<f64>,
}

impl Uncertainty {
    /// The weights of the Gram matrix's columns in a prediction where every function is zero.
    pub fn origin(&self) -> Vec<f64> {
        [1.0].into_iter().chain(self.shifts[1..].iter().map(|shift| -shift)).collect()
    }

    /// The image of these `weights` of the Gram matrix's columns.
    pub fn image(&self, weights: &[f64], isa: InstructionSet) -> Vec<f64> {
        let mut image = vec![0.0; self.root.nrows()];
        for (column, &weight) in
            self.root.columns().zip(weights).filter(|(_, weight)| **weight != 0.0)
        {
            isa.axpy(&mut image, weight, column);
        }
        image
    }

    pub(super) fn prior_noise(&self) -> f64 {
        self.prior_noise.unwrap_or(self.noise)
    }

    /// The image of some effects of a level that has no rows.
    pub(super) fn prior_image(&self, factor: usize, effects: &[f64]) -> Short {
        self.effect_roots[factor]
            .columns()
            .map(|column| self.prior_noise() * dot(column, effects))
            .collect()
    }

    fn eliminated(&self, structure: &Structure) -> Option<(&LevelRoots, Small)> {
        let (levels, root) =
            self.levels.as_ref().zip(self.effect_roots.get(structure.eliminated?))?;
        Some((levels, Small::new(levels.effects, root.as_slice())))
    }

    /// Adds to `weights` how some `effects` of an eliminated level depend on the other coefficients.
    /// Returns the image of the rest, which is independent of everything else.
    pub(super) fn add_level(
        &self,
        structure: &Structure,
        level: usize,
        effects: &[f64],
        weights: &mut [f64],
    ) -> Short {
        let Some((levels, root)) = self.eliminated(structure) else { return Short::new() };
        let LevelRoot { triangle, columns, values } = levels.get(level);
        let loaded = Small::new(levels.effects, triangle).times(&root);
        let shrinker = loaded.transpose().shrinker();
        let own = shrinker.times(&root.transpose()).times_vector(effects);
        let along = loaded.times(&shrinker.transpose()).times_vector(&own);
        for (&column, values) in columns.iter().zip(values.chunks(levels.effects)) {
            // The target's column has no coefficient.
            weights
                .get_mut(column as usize)
                .into_iter()
                .for_each(|weight| *weight -= dot(&along, values));
        }
        own.into_iter().map(|entry| self.noise * entry).collect()
    }

    /// Adds to an `image` how some `effects` of an eliminated level move with that factor's variances.
    pub(super) fn add_level_response(
        &self,
        structure: &Structure,
        level: usize,
        effects: &[f64],
        image: &mut [f64],
    ) {
        let Some((levels, root)) = self.eliminated(structure) else { return };
        let (loaded, left) = self.level_residual(levels.get(level), &root);
        let shrinker = loaded.transpose().shrinker();
        let along =
            shrinker.transpose().times(&shrinker).times(&root.transpose()).times_vector(effects);
        let whitened = loaded.transpose().times_vector(&left);
        for (entry, change) in image[self.conditional..].iter_mut().zip(&self.level_changes) {
            *entry +=
                dot(&along, &Small::new(levels.effects, change.as_slice()).times_vector(&whitened));
        }
    }

    /// A level's F = RΛ, and the part of its residuals that its effects could have fitted.
    #[inline]
    fn level_residual(
        &self,
        LevelRoot { triangle, columns, values }: LevelRoot<'_>,
        root: &Small,
    ) -> (Small, Short) {
        let effects = root.size();
        let of_effect = |k: usize| {
            let terms = columns.iter().zip(values[k..].iter().step_by(effects));
            terms.map(|(&column, value)| self.residual[column as usize] * value).sum::<f64>()
        };
        let loaded = Small::new(effects, triangle).times(root);
        let shrinker = loaded.shrinker();
        let left = shrinker
            .transpose()
            .times(&shrinker)
            .times_vector(&Short::from_iter((0..effects).map(of_effect)));
        (loaded, left)
    }

    /// The whitened effects of every eliminated level, whose squares are its penalty.
    pub(super) fn whitened_effects(&self, structure: &Structure) -> Vec<f64> {
        let Some((levels, root)) = self.eliminated(structure) else { return Vec::new() };
        let of_level = |level: usize| {
            let (loaded, left) = self.level_residual(levels.get(level), &root);
            loaded.transpose().times_vector(&left)
        };
        (0..levels.count()).flat_map(of_level).collect()
    }

    /// The effects of some eliminated levels, and what those levels add to the RSS within them.
    pub(super) fn level_effects(
        &self,
        structure: &Structure,
        run: Range<usize>,
    ) -> (Vec<f64>, f64) {
        let (mut effects, mut squares) = (Vec::new(), 0.0);
        let Some((levels, root)) = self.eliminated(structure) else { return (effects, squares) };
        for level in run {
            let (loaded, left) = self.level_residual(levels.get(level), &root);
            squares += dot(&left, &left);
            effects.extend(root.times(&loaded.transpose()).times_vector(&left));
        }
        (effects, squares)
    }
}

/// The Euclidean norm, without overflow or underflow.
pub(super) fn length(vector: &[f64]) -> f64 {
    let squares = dot(vector, vector);
    if squares.is_normal() {
        squares.sqrt()
    } else {
        vector.iter().fold(0.0, |sum: f64, entry| sum.hypot(*entry))
    }
}
