//! The global search for an S-estimate, after the fast-S of Salibián-Barrera and Yohai (2006).
//!
//! It works on a sample of the rows. Each start gets one step of reweighted least squares, and the
//! best go on until they settle. Most starts are exact fits to random rows. Two are not random: the
//! median, which resists wild targets, and least squares on the rows nearest the centre of the
//! design, which finds the way where there are too many columns for a random subset to be clean.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Result, Solve, norm};
use linreg_engine::dense::Engine;
use linreg_engine::parallel::map_if_worthwhile;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::loss::Bisquare;
use super::scale::ScaleEquation;
use super::subsets::Subsets;
use super::walk::Walk;
use crate::models::whitened::{RowSample, damped_cholesky, median_size};

/// The steps to the best few distinct fits, best first, from the median fit at which `walk` is.
pub(super) fn finalists(walk: &Walk<'_>, subsamples: usize, seed: u64) -> Result<Vec<Vec<f64>>> {
    /// The random starts are drawn in this many heats, of which each has one winner.
    const HEATS: usize = 8;
    const MOST_FINALISTS: usize = 4;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let search = Search::new(walk, &mut rng)?;
    let mut starts = vec![Start::Median, Start::Centre];
    starts.extend((0..HEATS.min(subsamples)).map(|heat| Start::Random {
        subsets: (subsamples - heat).div_ceil(HEATS),
        seed: rng.random(),
    }));
    let cycles = subsamples.saturating_mul(search.z.as_slice().len() + 2000);
    let mut winners =
        map_if_worthwhile(starts, cycles, |start| search.settled(search.begin(start)));
    winners.retain(|winner| norm(&winner.step).is_finite());
    winners.sort_by(|a, b| a.scale.total_cmp(&b.scale));

    let mut distinct: Vec<Candidate> = Vec::new();
    for winner in winners {
        if distinct.len() < MOST_FINALISTS
            && distinct.iter().all(|kept| search.differ(kept, &winner))
        {
            distinct.push(winner);
        }
    }
    let in_scaled_units =
        |own: Candidate| own.step.iter().map(|entry| entry * walk.scale).collect();
    Ok(distinct.into_iter().map(in_scaled_units).collect())
}

#[derive(Clone, Copy)]
enum Start {
    Median,
    Centre,
    /// The best of so many random subsets.
    Random {
        subsets: usize,
        seed: u64,
    },
}

struct Candidate {
    step: Vec<f64>,
    residuals: Vec<f64>,
    scale: f64,
}

/// The sampled rows. Residuals and steps are in multiples of a typical residual of the median fit.
struct Search<'a> {
    z: Matrix,
    residuals: Vec<f64>,
    /// The number of observations that each row stands for, unless that is 1.
    frequencies: Option<Vec<f64>>,
    /// The running sums of the frequencies.
    cumulative: Vec<f64>,
    /// The rows in a random order.
    shuffled: Vec<usize>,
    subsets: Subsets,
    equation: ScaleEquation<'static>,
    engine: &'a Engine,
}

impl<'a> Search<'a> {
    fn new(walk: &Walk<'a>, rng: &mut Xoshiro256PlusPlus) -> Result<Self> {
        let (rows, size) = (&walk.rows, walk.rows.design.size());
        let RowSample { rows: sampled, frequencies } =
            RowSample::draw(&rows.lengths()?, rows.counts(), (25 * size).max(600), rng.random());
        let z = rows.design.gather(&sampled)?;
        let running = |sum: &mut f64, frequency: &f64| {
            *sum += frequency;
            Some(*sum)
        };
        let cumulative: Vec<f64> = frequencies.iter().scan(0.0, running).collect();
        let mut shuffled: Vec<usize> = (0..sampled.len()).collect();
        shuffled.shuffle(rng);
        let represented = cumulative.last().map_or(0.0, |sum| sum / rows.observations());
        Ok(Self {
            residuals: sampled.iter().map(|&row| rows.residuals[row] / walk.scale).collect(),
            frequencies: frequencies.iter().any(|&own| own != 1.0).then_some(frequencies),
            subsets: Subsets::new(&z, rows.magnification()),
            equation: ScaleEquation {
                counts: None,
                total: represented * (rows.observations() - size as f64) / 2.0,
                floor: (walk.floor / walk.scale).max(1e-12),
                isa: rows.engine.isa,
            },
            engine: rows.engine,
            cumulative,
            shuffled,
            z,
        })
    }

    fn equation(&self) -> ScaleEquation<'_> {
        ScaleEquation { counts: self.frequencies.as_deref(), ..self.equation }
    }

    fn begin(&self, start: Start) -> Candidate {
        let (step, residuals) = (vec![0.0; self.z.ncols()], self.residuals.clone());
        let (mut own, mut weighted) = (Candidate { step, residuals, scale: 1.0 }, self.z.clone());
        match start {
            Start::Median => {}
            Start::Centre => self.fit_weighted(&mut own, self.central_rows(), &mut weighted),
            Start::Random { subsets, seed } => return self.best_of(subsets, seed, &mut weighted),
        }
        own
    }

    fn best_of(&self, subsets: usize, seed: u64, weighted: &mut Matrix) -> Candidate {
        let (mut rng, equation) = (Xoshiro256PlusPlus::seed_from_u64(seed), self.equation());
        let mut draw = |scale: f64| {
            let step = vec![0.0; self.z.ncols()];
            let mut own = Candidate { step, residuals: self.residuals.clone(), scale };
            self.advance(&mut own, &self.random_fit(&mut rng));
            own.scale = equation.solve(&own.residuals, scale, 0.3);
            self.reweight(&mut own, weighted);
            own
        };
        let exactly = |own: Candidate| Candidate {
            scale: equation.solve(&own.residuals, own.scale, 1e-3),
            ..own
        };
        let mut best = exactly(draw(1.0));
        for _ in 1..subsets {
            let own = draw(1.5 * best.scale);
            if own.scale < best.scale * 1e-6 || equation.is_below(&own.residuals, best.scale) {
                best = exactly(own);
            }
        }
        best
    }

    /// The exact fit to random observations. If some draws do not determine one, as where a
    /// category is rare, the other rows are tried in turn.
    fn random_fit(&self, rng: &mut Xoshiro256PlusPlus) -> Vec<f64> {
        let last = self.cumulative.len() - 1;
        let (before, after) = self.shuffled.split_at(rng.random_range(0..=last));
        let draw = |_| match self.frequencies {
            None => rng.random_range(0..=last),
            Some(_) => {
                let point = rng.random::<f64>() * self.cumulative[last];
                self.cumulative[..last].partition_point(|&sum| sum <= point)
            }
        };
        let rows = (0..3 * self.z.ncols()).map(draw).chain(after.iter().chain(before).copied());
        self.subsets.fit(rows.map(|row| (row, self.residuals[row])))
    }

    /// A weight of 1 for the half of the rows that are nearest the median of each coordinate.
    fn central_rows(&self) -> Vec<f64> {
        let (frequencies, mut distances) = (self.frequencies.as_deref(), vec![0.0; self.z.nrows()]);
        for column in self.z.columns() {
            let less = |centre: f64| Vec::from_iter(column.iter().map(|z| z - centre));
            let least = column.iter().copied().fold(f64::INFINITY, f64::min);
            let centre = least + median_size(&less(least), frequencies);
            let deviations = less(centre);
            let spread = median_size(&deviations, frequencies);
            if spread > 1e-13 * centre.abs() {
                distances
                    .iter_mut()
                    .zip(deviations)
                    .for_each(|(sum, z)| *sum += (z / spread).powi(2));
            }
        }
        let middle = median_size(&distances, frequencies);
        distances.into_iter().map(|distance| f64::from(distance <= middle)).collect()
    }

    fn advance(&self, own: &mut Candidate, step: &[f64]) {
        let isa = self.engine.isa;
        isa.axpy(&mut own.step, 1.0, step);
        for (column, length) in self.z.columns().zip(step) {
            isa.axpy(&mut own.residuals, -length, column);
        }
    }

    /// Takes one step of reweighted least squares at the candidate's scale.
    fn reweight(&self, own: &mut Candidate, weighted: &mut Matrix) {
        if own.scale > 0.0 {
            let (mut weights, inverse) = (own.residuals.clone(), own.scale.recip());
            self.engine.isa.run(
                #[inline(always)]
                || {
                    for r in &mut weights {
                        *r = Bisquare::RESISTANT.weight(*r * inverse);
                    }
                },
            );
            self.fit_weighted(own, weights, weighted);
        }
    }

    /// Moves to the weighted least-squares fit. `weighted` is scratch space of the shape of `z`.
    fn fit_weighted(&self, own: &mut Candidate, mut weights: Vec<f64>, weighted: &mut Matrix) {
        let Engine { isa, backend } = self.engine;
        let frequencies = self.frequencies.as_deref().unwrap_or_default();
        isa.run(
            #[inline(always)]
            || {
                for (weight, frequency) in weights.iter_mut().zip(frequencies) {
                    *weight *= frequency;
                }
                for k in 0..self.z.ncols() {
                    let cells = self.z.column(k).iter().zip(&weights);
                    for (out, (z, weight)) in weighted.column_mut(k).iter_mut().zip(cells) {
                        *out = z * weight;
                    }
                }
            },
        );
        if let Some(root) = damped_cholesky(&self.gram(weighted), self.engine) {
            let pull = |k: usize, _| isa.dot(weighted.column(k), &own.residuals);
            let mut step = Matrix::from_fn(self.z.ncols(), 1, pull);
            backend.solve_triangle(&root, Solve::Transposed, &mut step);
            backend.solve_triangle(&root, Solve::Direct, &mut step);
            self.advance(own, step.as_slice());
        }
    }

    /// The upper triangle of `weighted`ᵀ·Z.
    fn gram(&self, weighted: &Matrix) -> Matrix {
        /// Up to this many columns, inner products are faster than a general matrix product.
        const FEW: usize = 16;
        let (z, size) = (&self.z, self.z.ncols());
        if size > FEW {
            return self.engine.backend.product(Transposed(weighted), Plain(z));
        }
        let product = |i: usize, j: usize| self.engine.isa.dot(weighted.column(i), z.column(j));
        Matrix::from_fn(size, size, |i, j| if i <= j { product(i, j) } else { 0.0 })
    }

    /// Reweights a candidate until its scale has all but stopped falling.
    fn settled(&self, mut own: Candidate) -> Candidate {
        const MOST_STEPS: usize = 100;
        let (equation, mut weighted) = (self.equation(), self.z.clone());
        own.scale = equation.solve(&own.residuals, own.scale, 1e-3);
        for _ in 0..MOST_STEPS {
            let before = own.scale;
            self.readmit(&mut own);
            self.reweight(&mut own, &mut weighted);
            own.scale = equation.solve(&own.residuals, before, 1e-3);
            if own.scale >= (1.0 - 1e-4) * before {
                break;
            }
        }
        own
    }

    /// Where only rejected rows determine a direction, as in a category whose rows all have zero
    /// weight, moves along it to fit one of them. That can only lower the scale.
    fn readmit(&self, own: &mut Candidate) {
        let scale = own.scale.max(self.equation.floor);
        let is_rejected =
            |row: &usize| Bisquare::RESISTANT.weight(own.residuals[*row] / scale) == 0.0;
        let rows = self.shuffled.iter().copied();
        let kept = rows.clone().filter(|row| !is_rejected(row)).map(|row| (row, 0.0));
        let rejected = rows.filter(is_rejected).map(|row| (row, own.residuals[row]));
        let step = self.subsets.fit(kept.chain(rejected));
        if step.iter().any(|&entry| entry != 0.0) {
            self.advance(own, &step);
        }
    }

    /// Whether two settled candidates seem to be near different minima.
    fn differ(&self, better: &Candidate, other: &Candidate) -> bool {
        let gaps: Vec<f64> = better.step.iter().zip(&other.step).map(|(a, b)| a - b).collect();
        let reach = self.cumulative.last().map_or(0.0, |sum| sum.sqrt());
        norm(&gaps) > 0.1 * better.scale * reach
    }
}
