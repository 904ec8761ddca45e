//! Rough means and spreads of the columns, which is all that the self-tuning rule needs.

use linreg_core::{Error, Result, Table, Transposed, times_power_of_two};

/// In raw units, for the features and then the target.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Scales {
    pub rows: f64,
    /// The root of the mean weight.
    pub root_weight: f64,
    pub means: Vec<f64>,
    pub spreads: Vec<f64>,
}

impl Scales {
    /// From a sample, unless that misses all that some column or the weights have.
    pub fn of(table: &Table<'_>) -> Result<Self> {
        const SAMPLE: usize = 4096;
        let sample = table.sample(SAMPLE);
        if let Ok(scales) = Self::of_all(&sample)
            && (sample.nrows() == table.nrows() || !scales.spreads.contains(&0.0))
        {
            return Ok(Self {
                rows: scales.rows * (table.nrows() as f64 / sample.nrows() as f64),
                ..scales
            });
        }
        let mut total = Self::default();
        for first in (0..table.nrows()).step_by(SAMPLE) {
            match Self::of_all(&table.slice(first..table.nrows().min(first + SAMPLE))) {
                Err(Error::NoUsableRows { .. }) => {}
                part => total = total.and(part?),
            }
        }
        if total.rows > 0.0 {
            Ok(total)
        } else {
            Err(Error::NoUsableRows { nrows: table.nrows(), target: 0 })
        }
    }

    fn of_all(table: &Table<'_>) -> Result<Self> {
        let usable = Transposed::new(table)?;
        let (columns, weight, rows) =
            (usable.moments()?, usable.weight().hi, usable.roots.len() as f64);
        Ok(Self {
            rows,
            root_weight: times_power_of_two((weight / rows).sqrt(), -usable.root_exponent),
            means: columns.iter().map(|column| column.mean.hi / column.scale).collect(),
            spreads: columns
                .iter()
                .map(|column| (column.squares / weight).sqrt() / column.scale)
                .collect(),
        })
    }

    /// Of the rows of both.
    pub fn and(&self, other: Self) -> Self {
        if self.rows == 0.0 {
            return other;
        }
        let (rows, [mine, theirs]) = (
            self.rows + other.rows,
            [self, &other].map(|scales| scales.root_weight * scales.rows.sqrt()),
        );
        let (total, columns) = (mine.hypot(theirs), 0..self.means.len());
        let (mine, theirs, gap) =
            (mine / total, theirs / total, |j: usize| other.means[j] - self.means[j]);
        Self {
            rows,
            root_weight: total / rows.sqrt(),
            means: columns.clone().map(|j| self.means[j] + theirs * theirs * gap(j)).collect(),
            spreads: columns
                .map(|j| {
                    (mine * self.spreads[j])
                        .hypot(theirs * other.spreads[j])
                        .hypot(mine * theirs * gap(j))
                })
                .collect(),
        }
    }

    /// A column's centre, and its spread about that; zero if that is only rounding.
    pub fn centre_and_spread(&self, j: usize, is_centred: bool) -> (f64, f64) {
        match (self.means[j], self.spreads[j]) {
            (mean, spread) if !is_centred => (0.0, mean.hypot(spread)),
            (mean, spread) => {
                (mean, if spread > 4.0 * f64::EPSILON * mean.abs() { spread } else { 0.0 })
            }
        }
    }
}
