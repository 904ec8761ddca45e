//! Restates the sums in coordinates whose prior is block diagonal.
//!
//! The coordinates are the random effects that are not eliminated, the curved modes of the smooths,
//! orthonormal flat columns, and last the target, less its least-squares fit to those flat columns.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use linreg_core::Operand::Plain;
use linreg_core::{Error, Matrix, ROUNDING_UNIT, Result};
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::solve::{Dependence, Intercept, Relation};

use super::AdditiveOptions;
use super::criterion::Equations;
use super::flat::{Candidate, Fate, FlatColumns};
use super::pools::Pools;
use super::prior::{Component, Place, Shape};
use super::smooths::SmoothModes;
use super::structure::{RandomFactor, SmoothTerm, Structure};
use super::sums::{Combination, Sums, gram_of};

pub(super) struct Problem {
    pub sums: Sums,
    /// Each coordinate, as a combination of the Gram matrix's columns.
    pub combinations: Vec<Combination>,
    /// The Gram matrix of the coordinates, within the levels of any eliminated factor.
    pub within: Matrix<Dd>,
    pub equations: Equations,
    /// The prior to start from: that of each block of each factor, and then of each smooth.
    pub start: Vec<Component>,
    /// For each factor, the matrix that turns effects in the coordinates' units into raw ones.
    pub whitenings: Vec<Matrix>,
    pub smooths: Vec<SmoothModes>,
    /// The coordinates of each smooth's curved modes.
    pub curved: Vec<Range<usize>>,
    /// The ordinary columns that were dropped.
    pub dependence: Dependence,
    /// ln det XᵀX of the flat columns, in raw units.
    pub log_flat_volume: f64,
    pub condition_number: f64,
}

impl Problem {
    pub fn new(
        mut sums: Sums,
        structure: &Structure,
        model: &AdditiveOptions,
        engine: &Engine,
    ) -> Result<Self> {
        let (mut combinations, mut start, mut whitenings) = (Vec::new(), Vec::new(), Vec::new());
        for (index, factor) in structure.factors.iter().enumerate() {
            let strengths = model.strengths_of(factor.name());
            let whitening = whitening(factor, structure, &sums, strengths, engine)?;
            let is_eliminated = structure.eliminated == Some(index);
            start.extend(factor.blocks.iter().map(|block| Component {
                shape: Shape::Effects(Matrix::identity(block.len())),
                place: match is_eliminated {
                    true => Place::Eliminated(block.start),
                    false => Place::Coordinates {
                        first: combinations.len() + block.start,
                        stride: factor.effects.len(),
                        count: factor.levels(),
                    },
                },
                is_fixed: strengths.is_some(),
            }));
            for level in (0..factor.levels()).filter(|_| !is_eliminated) {
                let columns = || {
                    factor
                        .effects
                        .iter()
                        .filter_map(|effect| structure.column(effect.function(level)))
                };
                let weights = whitening
                    .columns()
                    .map(|weights| weights.iter().map(|&weight| Dd::from(weight)));
                combinations
                    .extend(weights.map(|weights| sums.of_raw(columns().zip(weights), Unit::ONE)));
            }
            whitenings.push(whitening);
        }

        let random = combinations.len();
        let mut smooths = smooth_modes(structure, &sums, engine)?;
        let (flat, units) = flat_columns(structure, &mut smooths, &sums, engine);
        let mut curved = Vec::new();
        for (term, modes) in structure.smooths.iter().zip(&smooths) {
            let (first, strengths) = (combinations.len(), model.strengths_of(&term.name));
            let variances = match strengths {
                Some(given) => strength_units(term, modes, &sums)
                    .zip(given)
                    .map(|(unit, own)| unit / own)
                    .collect(),
                None => modes.starting_variances(&engine.backend),
            };
            let shape = Shape::Smooth { roughness: Arc::new(modes.roughness.clone()), variances };
            let place = Place::Coordinates { first, stride: 0, count: 1 };
            start.push(Component { shape, place, is_fixed: strengths.is_some() });
            combinations.extend(modes.curved_combinations(&sums));
            curved.push(first..combinations.len());
        }

        let shrunk = combinations.len();
        let (dependence, log_flat_volume) = verdicts(&flat.fates, &units, structure, &sums);
        combinations.extend(flat.combinations);
        let whitening = structure.eliminated.map(|factor| &whitenings[factor]);
        let (within, pools) = restated(&mut sums, &combinations, random, whitening, engine);
        let equations = Equations {
            within: within.map(|sum| sum.hi),
            pools,
            shrunk,
            observations: sums.moments.tally.observations,
            known_variance: sums.is_noise_known.then(|| 1.0 / sums.noise_unit().squared()),
            pearson: None,
            least_squares: sums.moments.tolerance(sums.target() - 1).powi(2),
            is_restricted: model.is_restricted,
            engine: engine.clone(),
        };
        if !sums.is_noise_known && equations.observations <= equations.flat() as f64 {
            let problem = "has no more rows than unpenalised columns, so nothing is left to estimate the noise from";
            return Err(Error::Unsuitable { argument: "x", problem });
        }
        let condition_number = flat.condition_number;
        Ok(Self {
            sums,
            combinations,
            within,
            equations,
            start,
            whitenings,
            smooths,
            curved,
            dependence,
            log_flat_volume,
            condition_number,
        })
    }

    /// The problem of other weights and targets, whose `sums` are in the same scaling. It keeps the
    /// coordinates, so that a prior means the same in both problems.
    pub fn reweighted(&self, mut sums: Sums, structure: &Structure) -> Self {
        let engine = self.equations.engine.clone();
        let smooths = self.smooths.iter().map(|modes| modes.reweighted(&sums)).collect();
        let random = self.curved.first().map_or(self.equations.shrunk, |first| first.start);
        let whitening = structure.eliminated.map(|factor| &self.whitenings[factor]);
        let (within, pools) = restated(&mut sums, &self.combinations, random, whitening, &engine);
        Self {
            equations: Equations {
                within: within.map(|sum| sum.hi),
                least_squares: sums.moments.tolerance(sums.target() - 1).powi(2),
                pools,
                engine,
                ..self.equations
            },
            combinations: self.combinations.clone(),
            start: self.start.clone(),
            whitenings: self.whitenings.clone(),
            curved: self.curved.clone(),
            dependence: self.dependence.clone(),
            sums,
            within,
            smooths,
            ..*self
        }
    }

    /// For each factor, a root of the prior covariance of one level's effects, over the noise.
    pub fn effect_roots(&self, components: &[Component], structure: &Structure) -> Vec<Matrix> {
        let mut shapes = components.iter().map(|own| &own.shape);
        let effect_root = |(factor, whitening): (&RandomFactor, &Matrix)| {
            let mut whole = Matrix::zeros(factor.effects.len(), factor.effects.len());
            for (block, shape) in factor.blocks.iter().zip(&mut shapes) {
                let Shape::Effects(own) = shape else { continue };
                block
                    .clone()
                    .zip(own.columns())
                    .for_each(|(j, own)| whole.column_mut(j)[block.clone()].copy_from_slice(own));
            }
            self.equations.engine.backend.product(Plain(whitening), Plain(&whole))
        };
        structure.factors.iter().zip(&self.whitenings).map(effect_root).collect()
    }
}

/// The Gram matrix of the `combinations` within the eliminated levels, and the pools of those levels.
/// The first `random` combinations are effects of other factors. This uses up the Gram matrix of `sums`.
fn restated(
    sums: &mut Sums,
    combinations: &[Combination],
    random: usize,
    whitening: Option<&Matrix>,
    engine: &Engine,
) -> (Matrix<Dd>, Option<Pools>) {
    sums.remove_levels();
    let within = gram_of(combinations, &std::mem::take(&mut sums.gram), engine);
    let pools = sums.levels.as_ref().zip(whitening).map(|(levels, whitening)| {
        Pools::new(&levels.roots, combinations, random, whitening, engine)
    });
    (within, pools)
}

/// For each margin of a smooth, its strength λ on the raw ∫f″² times its variance.
pub(super) fn strength_units<'a>(
    term: &'a SmoothTerm,
    modes: &SmoothModes,
    sums: &Sums,
) -> impl Iterator<Item = f64> + use<'a> {
    let ranges =
        term.margins().map(|(_, smooth)| smooth.knots.ends()).map(|(low, high)| high - low);
    let (volume, unit) =
        (ranges.clone().product::<f64>(), (sums.moments.root_unit() * modes.unit).squared());
    ranges.map(move |range| range / volume * range.powi(3) * unit)
}

fn smooth_modes(structure: &Structure, sums: &Sums, engine: &Engine) -> Result<Vec<SmoothModes>> {
    let mut margins = BTreeMap::new();
    for (part, smooth) in structure.smooths.iter().flat_map(SmoothTerm::margins) {
        if !margins.contains_key(part.label()) {
            margins.insert(part.label(), smooth.modes(&engine.backend)?);
        }
    }
    let of_term = |term: &SmoothTerm| {
        SmoothModes::new(
            term,
            &Vec::from_iter(term.margins().map(|(part, _)| &margins[part.label()])),
            sums,
        )
    };
    Ok(structure.smooths.iter().map(of_term).collect())
}

/// The intercept, the ordinary columns and the smooths' free modes, with the unit of each. A free
/// mode that earlier columns span is taken out of its smooth.
fn flat_columns(
    structure: &Structure,
    smooths: &mut [SmoothModes],
    sums: &Sums,
    engine: &Engine,
) -> (FlatColumns, Vec<Unit>) {
    let has_intercept = sums.moments.intercept == Intercept::Free;
    // An intercept takes up the shifts, which would otherwise cancel.
    let column = |column: usize| match has_intercept {
        true => vec![(column, Dd::ONE)],
        false => sums.of_raw([(column, Dd::ONE)].into_iter(), sums.unit(column)),
    };
    let ordinary = usize::from(!has_intercept)..=structure.ordinary;
    let tolerance = |column: usize| match column {
        0 => 16.0 * ROUNDING_UNIT * sums.moments.weight.hi.sqrt(),
        _ => sums.moments.tolerance(column - 1),
    };
    let orthonormalised = |smooths: &[SmoothModes]| {
        let candidates =
            ordinary.clone().map(|j| Candidate { combination: column(j), tolerance: tolerance(j) });
        let candidates = candidates.chain(smooths.iter().flat_map(|modes| modes.candidates(sums)));
        FlatColumns::new(candidates.collect(), column(sums.target()), &sums.gram, engine)
    };
    let mut units = Vec::from_iter(ordinary.clone().map(|column| sums.unit(column)));
    let first_try = orthonormalised(smooths);
    let mut pooled = BTreeMap::<usize, Matrix>::new();
    for (siblings, modes) in structure
        .smooths
        .iter()
        .zip(&*smooths)
        .filter_map(|(term, own)| Some((term.siblings.as_ref()?, own)))
    {
        let sum = pooled.entry(siblings.start).or_insert_with(|| modes.gram.map(|_| 0.0));
        engine.isa.axpy(sum.as_mut_slice(), modes.unit.squared().size(), modes.gram.as_slice());
    }
    for (term, modes) in structure.smooths.iter().zip(&mut *smooths) {
        let fates = &first_try.fates[units.len()..][..modes.free_count()];
        // A mode that repeats one of its own term must stay, or projecting it out would erase both.
        let is_left_to_others = |fate: &Fate| match fate {
            Fate::Dropped { terms, .. } => terms.iter().all(|&(other, _)| other < units.len()),
            Fate::Kept(_) => false,
        };
        let mut is_dropped = Vec::from_iter(fates.iter().map(is_left_to_others));
        // Every level's curve is centred over all rows, so that the levels' coefficients compare
        // them at like values.
        let over = term.siblings.as_ref().map(|siblings| &pooled[&siblings.start]);
        modes.lacks_mean = over.is_some() && !is_dropped[0];
        is_dropped[0] |= over.is_some();
        modes.project_out(&is_dropped, over, &engine.backend);
        units.extend(fates.iter().map(|_| modes.unit));
    }
    let flat = if smooths.is_empty() { first_try } else { orthonormalised(smooths) };
    let mut fates = flat.fates.iter().skip(ordinary.count());
    for modes in smooths {
        let own = fates.by_ref().take(modes.free_count());
        modes.is_kept = own.map(|fate| matches!(fate, Fate::Kept(_))).collect();
    }
    (flat, units)
}

/// The dependences among the ordinary columns, and ln det XᵀX of the kept flat columns.
fn verdicts(
    fates: &[Fate],
    units: &[Unit],
    structure: &Structure,
    sums: &Sums,
) -> (Dependence, f64) {
    let (mut relations, mut log_volume) = (Vec::new(), 0.0);
    let first_slope = usize::from(sums.moments.intercept == Intercept::Free);
    for (index, (fate, &unit)) in fates.iter().zip(units).enumerate() {
        match (fate, index.checked_sub(first_slope)) {
            (Fate::Kept(length), _) => {
                log_volume += 2.0 * (length.ln() + (unit * sums.moments.root_unit()).ln())
            }
            (Fate::Dropped { terms, slack }, Some(column)) if column < structure.ordinary => {
                let terms = terms
                    .iter()
                    .filter_map(|&(k, weight)| Some((k.checked_sub(first_slope)?, weight)));
                relations.push(Relation { column, terms: terms.collect(), slack: *slack });
            }
            _ => {}
        }
    }
    (Dependence { relations }, log_volume)
}

/// The root of the prior that a factor's effects start from. It makes each block of them
/// orthonormal in an average level, unless their `strengths` are given.
fn whitening(
    factor: &RandomFactor,
    structure: &Structure,
    sums: &Sums,
    strengths: Option<&[f64]>,
    engine: &Engine,
) -> Result<Matrix> {
    let size = factor.effects.len();
    if let Some(strengths) = strengths {
        let root = |j: usize| strengths[j].sqrt().recip() * sums.moments.root_unit();
        return Ok(Matrix::from_fn(size, size, |i, j| if i == j { root(j) } else { 0.0 }));
    }
    let refused = |problem| Error::BadColumn { name: factor.name().to_owned(), problem };
    let (products, levels) = effect_products(factor, structure, sums);
    if levels < 2 {
        return Err(refused(
            "has only one level, which cannot show how levels vary; leave its random term out",
        ));
    }
    if levels as f64 >= sums.moments.tally.observations && !sums.is_noise_known {
        return Err(refused(
            "has a level for each row, so its effects cannot be told from the noise; leave its random term out, or give the known sigmas",
        ));
    }
    let mut whitening = Matrix::zeros(size, size);
    for block in &factor.blocks {
        let candidate = |j: usize| Candidate {
            combination: vec![(j, Dd::ONE)],
            tolerance: 1e-13 * products[(j, j)].hi.sqrt(),
        };
        let mut columns =
            FlatColumns::new(block.clone().map(candidate).collect(), Vec::new(), &products, engine)
                .combinations;
        columns.pop();
        if columns.len() < block.len() {
            return Err(refused(
                "has a random effect that repeats another, is zero or overflows; leave that effect out, or rescale it",
            ));
        }
        for (j, column) in block.clone().zip(columns) {
            column
                .into_iter()
                .for_each(|(i, weight)| whitening[(i, j)] = weight.hi * (levels as f64).sqrt());
        }
    }
    Ok(whitening)
}

/// The Gram matrix of a factor's effects over all levels, and the number of levels that have rows.
fn effect_products(
    factor: &RandomFactor,
    structure: &Structure,
    sums: &Sums,
) -> (Matrix<Dd>, usize) {
    let column =
        |level: usize, effect: usize| structure.column(factor.effects[effect].function(level));
    let size = factor.effects.len();
    if let Some(levels) = sums.levels.as_ref().filter(|_| column(0, 0).is_none()) {
        let has_rows = |triangle: &&[f64]| triangle.iter().any(|&entry| entry != 0.0);
        return (
            levels.of_effects.clone(),
            levels.roots.triangles.chunks(size * size).filter(has_rows).count(),
        );
    }
    let product = |level: usize, i: usize, j: usize| {
        column(level, i)
            .zip(column(level, j))
            .map_or(Dd::ZERO, |(i, j)| sums.raw_product(i, j, Unit::ONE))
    };
    let levels = 0..factor.levels();
    let products = Matrix::from_fn(size, size, |i, j| {
        levels.clone().map(|level| product(level, i, j)).sum::<Dd>()
    });
    let has_rows =
        |&level: &usize| (0..size).any(|j| product(level, j, j).hi > 1e-20 * products[(j, j)].hi);
    let count = levels.filter(has_rows).count();
    (products, count)
}
