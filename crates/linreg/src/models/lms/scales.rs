//! The means and standard deviations of the columns, in one pass of O(M) a row.

use linreg_core::Result;
use linreg_engine::data::Dataset;
use linreg_engine::simd::InstructionSet;
use linreg_engine::source::Scaling;

/// Weighted means and standard deviations of the features and then the target, in raw units.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunningMoments {
    pub rows: f64,
    /// The square root of the mean weight.
    pub root_weight: f64,
    pub means: Vec<f64>,
    pub spreads: Vec<f64>,
}

impl RunningMoments {
    pub fn of(dataset: &Dataset<'_>, isa: InstructionSet) -> Result<Self> {
        match Self::in_scaling(dataset, &Scaling::guess(dataset)?, isa) {
            Ok(scales) if scales.spreads.iter().all(|spread| spread.is_normal()) => Ok(scales),
            _ => Self::in_scaling(dataset, &Scaling::survey(dataset)?, isa),
        }
    }

    fn in_scaling(dataset: &Dataset<'_>, scaling: &Scaling, isa: InstructionSet) -> Result<Self> {
        // Each column, the ones first, has two sums: its products with the ones and with itself.
        let mut sums = vec![0.0; 2 * (dataset.ncols() + 1)];
        let tally = scaling.map_blocks(
            dataset,
            |part: &mut Vec<f64>, block| {
                part.resize(2 * block.ncols(), 0.0);
                for (j, sums) in part.chunks_mut(2).enumerate() {
                    sums[0] += isa.dot(block.column(j), block.column(0));
                    sums[1] += isa.dot(block.column(j), block.column(j));
                }
            },
            |part| isa.axpy(&mut sums, 1.0, &part),
        )?;
        let (weight, rows) = (sums[0], tally.rows as f64);
        let column = |(j, sums): (usize, &[f64])| {
            let offset = sums[0] / weight;
            let scaled =
                [scaling.shift(j) + offset, (sums[1] / weight - offset * offset).abs().sqrt()];
            scaled.map(|value| value * scaling.unit(j)).into()
        };
        let (means, spreads) =
            sums[2..].chunks(2).enumerate().map(column).unzip::<f64, f64, _, _>();
        Ok(Self { rows, root_weight: (weight / rows).sqrt() * scaling.root_unit(), means, spreads })
    }

    /// Merges the moments of two sets of rows.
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

    /// Column `j`'s centre, and its RMS deviation from it, which is zero if only rounding.
    pub fn centre_and_spread(&self, j: usize, is_centred: bool) -> (f64, f64) {
        match (self.means[j], self.spreads[j]) {
            (mean, spread) if !is_centred => (0.0, mean.hypot(spread)),
            (mean, spread) => {
                (mean, if spread > 4.0 * f64::EPSILON * mean.abs() { spread } else { 0.0 })
            }
        }
    }
}
