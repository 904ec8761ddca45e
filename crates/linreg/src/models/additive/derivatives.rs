//! The gradient and the Hessian of the criterion.
//!
//! Let K be I less the inverse of the equations, over all shrunk coefficients v, and c be 1/σ². For
//! the derivatives Ĝᵢ and Ĝᵢⱼ of the [prior](super::prior), the gradient is tr(KĜᵢ) − c·vᵀĜᵢv. The
//! Hessian is that expression in Ĝᵢⱼ, less tr(KĜᵢKĜⱼ), plus 2c·vᵀĜᵢKĜⱼv, and less a term for
//! estimating σ². The eliminated factor's rows of K are never formed: its levels are summed instead.
//!
//! Two traces in the Hessian need products of M × M matrices. For a large M they are estimated from a
//! few fixed probes (Hutchinson, 1990), which changes the path to the optimum but not the optimum.

use linreg_core::Operand::Plain;
use linreg_core::{Matrix, dot};
use linreg_engine::dense::Engine;
use linreg_engine::parallel::map_if_worthwhile;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::criterion::{Equations, Factored};
use super::pools::LevelDerivatives;
use super::prior::{Component, Entries, Place};

/// One parameter of the prior, and its first-order effects.
pub(super) struct Parameter {
    pub component: usize,
    pub index: usize,
    pub is_variance: bool,
    /// tr(KĜ). For a variance, this is the degrees of freedom that it buys.
    pub dof: f64,
    /// vᵀĜv, the rate at which the penalised squares fall.
    pub gain: f64,
    /// The derivative of the whitened solution.
    pub response: Vec<f64>,
    /// Ĝ for one level, if this is a parameter of the eliminated factor.
    pub of_levels: Entries,
    change: Change,
    /// M times the response.
    pull: Vec<f64>,
}

/// The derivative of M, with its sign changed.
enum Change {
    /// Ĝ itself.
    Prior(Entries),
    Levels(LevelChange),
}

/// The change U for a parameter of the eliminated factor. Q is the inverse, and Z holds the probes.
struct LevelChange {
    /// The place of the parameter among that factor's.
    place: usize,
    matrix: Matrix,
    /// UQZ, QUZ and QUQZ.
    probed: [Matrix; 3],
}

impl Parameter {
    /// The derivative of the variance of a combination, given M⁻¹ times that combination.
    pub fn variance_slope(&self, solved: &[f64]) -> f64 {
        match &self.change {
            Change::Prior(entries) => form(entries, |i, j| solved[i] * solved[j]),
            Change::Levels(LevelChange { matrix: change, .. }) => change
                .columns()
                .zip(solved)
                .map(|(column, own)| own * dot(&column[..solved.len()], solved))
                .sum(),
        }
    }
}

pub(super) struct Derivatives {
    pub parameters: Vec<Parameter>,
    pub gradient: Vec<f64>,
    pub hessian: Matrix,
}

/// Σ Ĝᵢⱼ·`entry`(i, j).
fn form(entries: &Entries, entry: impl Fn(usize, usize) -> f64) -> f64 {
    entries.iter().map(|&(i, j, value)| value * entry(i, j)).sum()
}

struct Differentiator<'a> {
    point: &'a Factored,
    inverse: Matrix,
    /// 1/σ².
    precision: f64,
    levels: Option<LevelDerivatives>,
    /// Columns Z with ZZᵀ near I, and the inverse times them.
    probes: [Matrix; 2],
}

impl Derivatives {
    /// The derivatives in the parameters that are not fixed.
    pub fn at(point: &Factored, equations: &Equations) -> Self {
        Self::of(point, equations, |own| !own.is_fixed, equations.is_restricted)
    }

    /// The degrees of freedom that each component buys. These derivatives serve if they are those
    /// of the restricted likelihood in every parameter.
    pub fn dofs(&self, point: &Factored, equations: &Equations) -> Vec<f64> {
        let serves = equations.is_restricted && point.components.iter().all(|own| !own.is_fixed);
        let whole = (!serves).then(|| Self::of(point, equations, |_| true, true));
        let mut dofs = vec![0.0; point.components.len()];
        for own in whole.as_ref().unwrap_or(self).parameters.iter().filter(|own| own.is_variance) {
            dofs[own.component] += own.dof.max(0.0);
        }
        dofs
    }

    fn of(
        point: &Factored,
        equations: &Equations,
        is_free: fn(&Component) -> bool,
        is_restricted: bool,
    ) -> Self {
        let free = point.components.iter().enumerate().filter(|(_, own)| is_free(own));
        let free = Vec::from_iter(free.flat_map(|(component, own)| {
            (0..own.shape.parameters()).map(move |index| (component, index))
        }));
        let inverse = if free.is_empty() {
            Matrix::default()
        } else {
            point.inverse(is_restricted, &equations.engine.backend)
        };
        let precision = equations.variance(point.squares).recip();
        let mut work =
            Differentiator { point, inverse, precision, levels: None, probes: Default::default() };
        work.levels = work.sum_levels(&free, equations);
        if work.levels.is_some() {
            let probes = probes(work.inverse.ncols());
            let solved = equations.engine.backend.product(Plain(&work.inverse), Plain(&probes));
            work.probes = [probes, solved];
        }

        let mut changes = work
            .levels
            .iter_mut()
            .flat_map(|own| std::mem::take(&mut own.changes))
            .collect::<Vec<_>>()
            .into_iter()
            .enumerate();
        let parameter = |&(component, index): &(usize, usize)| {
            let is_eliminated = matches!(point.components[component].place, Place::Eliminated(_));
            work.parameter(
                component,
                index,
                is_eliminated.then(|| changes.next()).flatten(),
                &equations.engine,
            )
        };
        let parameters = Vec::from_iter(free.iter().map(parameter));
        let of_noise =
            if equations.known_variance.is_some() { 0.0 } else { precision / point.squares };
        let column = |j: usize| {
            let entry = |a: &Parameter| {
                work.curvature(a, &parameters[j], &equations.engine)
                    - of_noise * a.gain * parameters[j].gain
            };
            Vec::from_iter(parameters[..=j].iter().map(entry))
        };
        let upper =
            map_if_worthwhile((0..free.len()).collect(), 2 * equations.size().pow(2), column);
        Self {
            gradient: parameters.iter().map(|own| own.dof - precision * own.gain).collect(),
            hessian: Matrix::from_fn(free.len(), free.len(), |i, j| upper[i.max(j)][i.min(j)]),
            parameters,
        }
    }
}

impl Differentiator<'_> {
    /// An entry of K among the coordinates.
    fn fitted(&self, i: usize, j: usize) -> f64 {
        f64::from(i == j) - self.inverse[(i, j)]
    }

    fn derivative(&self, component: usize, index: usize) -> Entries {
        let own = &self.point.components[component];
        own.place.repeated(&own.shape.derivative(index))
    }

    fn sum_levels(
        &self,
        free: &[(usize, usize)],
        equations: &Equations,
    ) -> Option<LevelDerivatives> {
        let is_eliminated = |own: &&(usize, usize)| {
            matches!(self.point.components[own.0].place, Place::Eliminated(_))
        };
        let derivatives = Vec::from_iter(
            free.iter().filter(is_eliminated).map(|own| self.derivative(own.0, own.1)),
        );
        let pools = equations.pools.as_ref().filter(|_| !derivatives.is_empty())?;
        let (mut moments, residual) = (self.inverse.clone(), self.point.residual());
        self.point.root.apply_on_both_sides(&mut moments, false);
        for (j, own) in residual.iter().enumerate() {
            equations.engine.isa.axpy(moments.column_mut(j), self.precision * own, &residual);
        }
        Some(pools.derivatives(
            &self.point.root.of_level,
            &derivatives,
            &moments,
            &equations.engine,
        ))
    }

    fn parameter(
        &self,
        component: usize,
        index: usize,
        levels_change: Option<(usize, Matrix)>,
        engine: &Engine,
    ) -> Parameter {
        let (entries, solution) = (self.derivative(component, index), &self.point.solution);
        let of_levels = if levels_change.is_some() { entries.clone() } else { Entries::new() };
        let (dof, gain, pull, change) = match levels_change.zip(self.levels.as_ref()) {
            Some(((place, mut change), levels)) => {
                self.point.root.apply_on_both_sides(&mut change, true);
                let fit = Vec::from_iter(solution.iter().copied().chain([-1.0]));
                let pull = engine.isa.times(&change, &fit);
                let gain = dot(&pull, &fit);
                let dof = form(&entries, |i, j| levels.first_order[(i, j)]) + self.precision * gain;
                let times = |a: &Matrix, b: &Matrix| engine.backend.product(Plain(a), Plain(b));
                let [plain, solved] = self.probes.each_ref().map(|probes| times(&change, probes));
                let [of_plain, of_solved] = [&plain, &solved].map(|own| times(&self.inverse, own));
                (
                    dof,
                    gain,
                    pull,
                    Change::Levels(LevelChange {
                        place,
                        matrix: change,
                        probed: [solved, of_plain, of_solved],
                    }),
                )
            }
            None => {
                let mut pull = vec![0.0; solution.len()];
                entries.iter().for_each(|&(i, j, value)| pull[i] += value * solution[j]);
                (
                    form(&entries, |i, j| self.fitted(i, j)),
                    dot(&pull, solution),
                    pull,
                    Change::Prior(entries),
                )
            }
        };
        let is_variance = self.point.components[component].shape.is_variance(index);
        Parameter {
            component,
            index,
            is_variance,
            dof,
            gain,
            response: self.point.solve(&pull),
            of_levels,
            change,
            pull,
        }
    }

    /// An entry of the Hessian, as it would be if σ² were known.
    fn curvature(&self, a: &Parameter, b: &Parameter, engine: &Engine) -> f64 {
        let (own, solution) = (&self.point.components[a.component], &self.point.solution);
        let second = match a.component == b.component {
            true => own.place.repeated(&own.shape.second_derivative(a.index, b.index)),
            false => Vec::new(),
        };
        let of_traces = match (&a.change, &b.change, &self.levels) {
            (Change::Levels(left), Change::Levels(right), Some(levels)) => {
                let of_second = form(&second, |i, j| levels.first_order[(i, j)]);
                let of_pair = engine.isa.dot(left.probed[1].as_slice(), right.probed[0].as_slice());
                of_second + levels.second_order[(left.place, right.place)] - of_pair
            }
            (Change::Levels(own), Change::Prior(entries), _)
            | (Change::Prior(entries), Change::Levels(own), _) => {
                let pairs = own.probed[2].columns().zip(self.probes[0].columns());
                // The later row of a pair has the smaller variance, and so the smaller probing error.
                -pairs
                    .map(|(probed, probe)| form(entries, |i, j| probed[i.max(j)] * probe[i.min(j)]))
                    .sum::<f64>()
            }
            (Change::Prior(left), Change::Prior(right), _) => {
                let of_second = form(&second, |i, j| {
                    self.fitted(i, j) - self.precision * solution[i] * solution[j]
                });
                let of_pair =
                    form(left, |i, j| form(right, |k, l| self.fitted(k, j) * self.fitted(l, i)));
                of_second - of_pair + 2.0 * self.precision * dot(&a.pull, &b.pull)
            }
            (.., None) => unreachable!("a change of levels comes from their sums"),
        };
        of_traces - 2.0 * self.precision * dot(&a.pull[..b.response.len()], &b.response)
    }
}

/// The identity if it is small, and otherwise columns of random signs, from a fixed seed.
fn probes(size: usize) -> Matrix {
    const COUNT: usize = 32;
    if size <= 8 * COUNT {
        return Matrix::identity(size);
    }
    let (mut rng, entry) = (Xoshiro256PlusPlus::seed_from_u64(0), (COUNT as f64).sqrt().recip());
    Matrix::from_fn(size, COUNT, |_, _| if rng.random() { entry } else { -entry })
}
