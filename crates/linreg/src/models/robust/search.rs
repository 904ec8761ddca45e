//! The global search for an S-estimate, after the fast-S of Salibián-Barrera and Yohai (2006).
//!
//! It works on a sample of the rows. Each start gets one step of reweighted least squares, and the
//! best go on until they settle. Most starts are exact fits to random rows. Four are not random. The
//! median resists wild targets. Least squares on the rows nearest the centre of the features, of the
//! whitened features or of the targets finds the way where columns are too many for a clean subset.

use linreg_core::{Error, Matrix, Result, norm};
use linreg_engine::parallel::map_if_worthwhile;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::candidate::{Candidate, SampledRows};
use super::scale::ScaleEquation;
use super::subsets::Subsets;
use super::walk::Walk;
use crate::models::whitened::{RowSample, median_size};

#[derive(Clone, Copy)]
enum Start<'a> {
    Median,
    /// Least squares on the rows that are central in these columns.
    Centre(&'a Matrix),
    /// The best of so many random subsets.
    Random {
        subsets: usize,
        seed: u64,
    },
}

/// The steps to the best few distinct fits, best first, from the median fit at which `walk` is.
pub(super) fn finalists(walk: &Walk<'_>, subsamples: usize, seed: u64) -> Result<Vec<Vec<f64>>> {
    /// The random starts are drawn in this many heats, of which each has one winner.
    const HEATS: usize = 8;
    let (rows, mut rng) = (&walk.rows, Xoshiro256PlusPlus::seed_from_u64(seed));
    let wanted = (25 * rows.design.size()).max(600);
    let sample = RowSample::draw(&rows.design.lengths()?, rows.counts(), wanted, rng.random());
    let (sampled, features) = (gather(walk, &sample)?, rows.design.features(&sample.rows));
    let draws = Draws::new(&sample.frequencies, &mut rng);

    let targets = rows.design.targets(&sample.rows);
    check_resolved("x", &features, 1e11, &sample, walk)?;
    check_resolved("y", &targets, 1e250, &sample, walk)?;
    let mut starts = vec![Start::Median];
    starts.extend([&features, &sampled.z, &targets].map(Start::Centre));
    starts.extend((0..HEATS.min(subsamples)).map(|heat| Start::Random {
        subsets: (subsamples - heat).div_ceil(HEATS),
        seed: rng.random(),
    }));
    let cycles = subsamples.saturating_mul(sampled.z.as_slice().len() + 2000);
    let winners = map_if_worthwhile(starts, cycles, |start| settled(&sampled, &draws, start));
    let in_scaled_units =
        |own: Candidate<'_>| own.step.iter().map(|entry| entry * walk.scale).collect();
    Ok(best_distinct(winners, walk.reach()).into_iter().map(in_scaled_units).collect())
}

/// Refuses a cell that is beyond `most`, both in size and in multiples of its column's median absolute
/// deviation. Beside it, rounding would hide how the other rows differ.
fn check_resolved(
    argument: &'static str,
    columns: &Matrix,
    most: f64,
    sample: &RowSample,
    walk: &Walk<'_>,
) -> Result<()> {
    for (column, cells) in columns
        .columns()
        .enumerate()
        .filter(|(_, cells)| cells.iter().any(|cell| cell.abs() > most))
    {
        let centre = *cells.to_vec().select_nth_unstable_by(cells.len() / 2, f64::total_cmp).1;
        let deviations = Vec::from_iter(cells.iter().map(|cell| cell - centre));
        let spread = median_size(&deviations, Some(&sample.frequencies));
        if let Some(i) = deviations.iter().position(|own| spread > 0.0 && own.abs() > most * spread)
        {
            let row = walk.rows.design.source_rows(&sample.rows)[i];
            let expected = "a value that MM regression can tell from infinity; mark it as missing";
            return Err(Error::BadEntry { argument, row, column, value: cells[i], expected });
        }
    }
    Ok(())
}

fn gather<'a>(walk: &Walk<'a>, sample: &'a RowSample) -> Result<SampledRows<'a>> {
    let (rows, frequencies) = (&walk.rows, &sample.frequencies[..]);
    let z = rows.design.gather(&sample.rows)?;
    let represented = frequencies.iter().sum::<f64>() / rows.observations();
    Ok(SampledRows {
        residuals: sample.rows.iter().map(|&row| rows.residuals[row] / walk.scale).collect(),
        subsets: Subsets::new(&z, rows.magnification()),
        equation: ScaleEquation {
            counts: frequencies.iter().any(|&own| own != 1.0).then_some(frequencies),
            total: represented * (rows.observations() - z.ncols() as f64) / 2.0,
            floor: (walk.floor / walk.scale).max(1e-12),
            isa: rows.engine.isa,
        },
        engine: rows.engine,
        z,
    })
}

/// The few candidates with the least scales, but for any that seems to share a minimum with a
/// better one. A step of length `reach` changes a typical residual by 1.
fn best_distinct(mut candidates: Vec<Candidate<'_>>, reach: f64) -> Vec<Candidate<'_>> {
    const MOST_FINALISTS: usize = 4;
    candidates.retain(|own| norm(&own.step).is_finite());
    candidates.sort_by(|a, b| a.scale.total_cmp(&b.scale));
    let mut distinct: Vec<Candidate<'_>> = Vec::new();
    for own in candidates {
        let differs = |better: &Candidate<'_>| {
            let gaps = Vec::from_iter(better.step.iter().zip(&own.step).map(|(a, b)| a - b));
            norm(&gaps) > 0.1 * better.scale * reach
        };
        if distinct.len() < MOST_FINALISTS && distinct.iter().all(differs) {
            distinct.push(own);
        }
    }
    distinct
}

fn settled<'a>(rows: &'a SampledRows<'a>, draws: &Draws, start: Start<'_>) -> Candidate<'a> {
    let (mut own, mut scratch) = (Candidate::new(rows, 1.0), rows.z.clone());
    match start {
        Start::Median => {}
        Start::Centre(columns) => {
            own.fit_weighted(central_rows(columns, rows.equation.counts), &mut scratch)
        }
        Start::Random { subsets, seed } => own = best_of(rows, draws, subsets, seed, &mut scratch),
    }
    own.settle(&mut scratch);
    own
}

fn best_of<'a>(
    rows: &'a SampledRows<'a>,
    draws: &Draws,
    subsets: usize,
    seed: u64,
    scratch: &mut Matrix,
) -> Candidate<'a> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut draw = |scale: f64| {
        let drawn = draws.rows(3 * rows.z.ncols(), &mut rng);
        let mut own = Candidate::new(rows, scale);
        own.advance(&rows.subsets.fit(drawn.map(|row| (row, rows.residuals[row]))));
        own.measure(0.3);
        own.reweight(scratch);
        own
    };
    let mut best = draw(1.0);
    best.measure(1e-3);
    for _ in 1..subsets {
        let mut own = draw(1.5 * best.scale);
        // One sum tells whether a scale is below the best, so few need to be found.
        let is_better = || rows.equation.loss(&own.residuals, best.scale) < rows.equation.total;
        if best.scale > 0.0 && (own.scale == 0.0 || is_better()) {
            own.measure(1e-3);
            best = own;
        }
    }
    best
}

/// Random rows of a sample.
struct Draws {
    /// The running sums of the rows' frequencies.
    cumulative: Vec<f64>,
    shuffled: Vec<usize>,
}

impl Draws {
    fn new(frequencies: &[f64], rng: &mut Xoshiro256PlusPlus) -> Self {
        let running = |sum: &mut f64, frequency: &f64| {
            *sum += frequency;
            Some(*sum)
        };
        let mut shuffled: Vec<usize> = (0..frequencies.len()).collect();
        shuffled.shuffle(rng);
        Self { cumulative: frequencies.iter().scan(0.0, running).collect(), shuffled }
    }

    /// The rows of `count` random observations. In case those determine no fit, as where a category
    /// is rare, every row then follows in a random order.
    fn rows(&self, count: usize, rng: &mut Xoshiro256PlusPlus) -> impl Iterator<Item = usize> {
        let last = self.cumulative.len() - 1;
        let (before, after) = self.shuffled.split_at(rng.random_range(0..=last));
        let draw = move |_| {
            let point = rng.random::<f64>() * self.cumulative[last];
            self.cumulative[..last].partition_point(|&sum| sum <= point)
        };
        (0..count).map(draw).chain(after.iter().chain(before).copied())
    }
}

/// A weight of 1 for the half of the rows that are nearest the median of each column, in multiples
/// of its median absolute deviation.
fn central_rows(columns: &Matrix, frequencies: Option<&[f64]>) -> Vec<f64> {
    let mut distances = vec![0.0; columns.nrows()];
    for column in columns.columns() {
        let less = |centre: f64| Vec::from_iter(column.iter().map(|cell| cell - centre));
        let least = column.iter().copied().fold(f64::INFINITY, f64::min);
        let centre = least + median_size(&less(least), frequencies);
        let deviations = less(centre);
        let spread = median_size(&deviations, frequencies);
        if spread > 1e-13 * centre.abs() {
            distances
                .iter_mut()
                .zip(deviations)
                .for_each(|(sum, own)| *sum += (own / spread).powi(2));
        }
    }
    let middle = median_size(&distances, frequencies);
    distances.into_iter().map(|distance| f64::from(distance <= middle)).collect()
}
