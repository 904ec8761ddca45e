//! Seeded data that are awkward but ordinary: ties, zeros, replicates, trends and mixed units.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::Data;

/// Seeded random numbers.
#[derive(Clone, Debug)]
pub struct Draws(Xoshiro256PlusPlus);

impl Draws {
    /// The same seed gives the same numbers.
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// A standard normal number.
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// So many standard normal numbers.
    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    /// A number from `low` up to `high`.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    /// True with this probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    /// One of some choices, of which there must be at least one.
    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).expect("there is a choice")
    }

    /// The numbers from 0 up to `count`, in random order.
    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut self.0);
        order
    }

    /// Standard normal columns, and a target with these slopes and standard normal noise.
    pub fn linear(&mut self, nrows: usize, slopes: &[f64]) -> Data {
        let x = self.normals(nrows * slopes.len());
        let mean = |row: &[f64]| row.iter().zip(slopes).map(|(x, slope)| x * slope).sum::<f64>();
        let y = x.chunks(slopes.len()).map(|row| mean(row) + self.normal()).collect();
        Data::new(x, y)
    }
}

/// One awkward data set, with the truth behind it.
#[derive(Clone, Debug)]
pub struct Awkward {
    /// The columns, and a target that may be rounded, censored at zero or have outliers.
    pub data: Data,
    /// The true slopes.
    pub slopes: Vec<f64>,
    /// The true mean of each row's target, before any of that.
    pub means: Vec<f64>,
    /// The standard deviation of the Gaussian noise.
    pub noise: f64,
    /// The means plus that noise, and nothing else.
    pub gaussian_y: Vec<f64>,
}

impl Awkward {
    /// From 5 to 300 rows, and from 1 to 12 columns.
    pub fn new(seed: u64) -> Self {
        let mut draws = Draws::new(seed);
        let nrows = draws.one_of(&[5, 6, 8, 8, 10, 12, 16, 16, 24, 32, 50, 100, 300]);
        let ncols = draws.one_of(&[1, 1, 2, 2, 3, 3, 4, 6, 12]);
        let replicates = draws.one_of(&[1, 1, 1, 2, 3]);
        let common_kind = draws.chance(0.4).then(|| draws.one_of(&KINDS));
        let mut columns: Vec<Vec<f64>> = Vec::new();
        for j in 0..ncols {
            let kind = common_kind.unwrap_or_else(|| draws.one_of(&KINDS));
            let distinct = kind.column(nrows / replicates + 1, (j, ncols), &mut draws);
            columns.push((0..nrows).map(|i| distinct[i / replicates]).collect());
        }

        let strength = draws.one_of(&[0.0, 0.3, 1.0, 1.0, 5.0, 100.0]);
        let mut slopes: Vec<f64> = (0..ncols)
            .map(|_| if draws.chance(0.6) { strength * draws.normal() } else { 0.0 })
            .collect();
        let level = draws.one_of(&[0.0, 0.0, 50.0]);
        let mut rows: Vec<Vec<f64>> =
            (0..nrows).map(|i| columns.iter().map(|column| column[i]).collect()).collect();
        if draws.chance(0.3) {
            rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        }
        let means: Vec<f64> = rows
            .iter()
            .map(|row| level + row.iter().zip(&slopes).map(|(x, slope)| x * slope).sum::<f64>())
            .collect();
        let gaussian_y: Vec<f64> = means.iter().map(|mean| mean + draws.normal()).collect();
        let y = spoilt(&gaussian_y, level, &mut draws);

        let has_mixed_units = draws.chance(0.5);
        for (j, slope) in slopes.iter_mut().enumerate().filter(|_| has_mixed_units) {
            let unit = draws.one_of(&[1e-4, 0.01, 1.0, 12.0, 1e3, 1e6]);
            let origin = draws.one_of(&[0.0, 0.0, 20.0, 2000.0]);
            rows.iter_mut().for_each(|row| row[j] = (row[j] + origin) * unit);
            *slope /= unit;
        }
        Self { data: Data::new(rows.concat(), y), slopes, means, noise: 1.0, gaussian_y }
    }
}

/// The targets as they may really be recorded.
fn spoilt(y: &[f64], level: f64, draws: &mut Draws) -> Vec<f64> {
    let way = draws.one_of(&[0, 0, 0, 1, 2, 3, 4, 5]);
    let spoil = |&y: &f64| match way {
        1 => y.round(),
        2 if draws.chance(0.7) => 0.0,
        3 if draws.chance(0.08) => y + 100.0 * draws.normal(),
        4 => f64::from(y > level),
        5 => (y - level).max(0.0).round(),
        _ => y,
    };
    y.iter().map(spoil).collect()
}

#[derive(Clone, Copy)]
enum Kind {
    Normal,
    HeavyTies,
    MostlyZeros,
    WholeNumbers,
    Balanced,
    Trend,
    RareCategory,
    SmoothOverlapping,
    Outliers,
}

const KINDS: [Kind; 9] = [
    Kind::Normal,
    Kind::HeavyTies,
    Kind::MostlyZeros,
    Kind::WholeNumbers,
    Kind::Balanced,
    Kind::Trend,
    Kind::RareCategory,
    Kind::SmoothOverlapping,
    Kind::Outliers,
];

impl Kind {
    /// Column `j` of `ncols`, with values of the order of 1.
    fn column(self, nrows: usize, (j, ncols): (usize, usize), draws: &mut Draws) -> Vec<f64> {
        let rare_row = draws.permutation(nrows - 1)[0];
        let value = |i: usize| {
            let along = i as f64 / nrows as f64;
            match self {
                Self::Normal => draws.normal(),
                Self::HeavyTies => draws.one_of(&[0.0, 0.0, 1.0, 1.0, 1.0, 2.5]),
                Self::MostlyZeros => {
                    if draws.chance(0.25) {
                        draws.normal().exp()
                    } else {
                        0.0
                    }
                }
                Self::WholeNumbers => (2.0 * draws.normal()).round(),
                Self::Balanced => f64::from((i & (j + 1)).count_ones() % 2),
                Self::Trend => {
                    3.0 * along.powi(1 + j as i32 % 3) + 0.01 * j as f64 * draws.normal()
                }
                Self::RareCategory => f64::from(i == rare_row || draws.chance(0.03)),
                Self::SmoothOverlapping => {
                    (-((along - j as f64 / ncols as f64) / 0.3).powi(2)).exp()
                }
                Self::Outliers => draws.normal() * if draws.chance(0.05) { 30.0 } else { 1.0 },
            }
        };
        (0..nrows).map(value).collect()
    }
}
