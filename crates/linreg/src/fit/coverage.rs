//! Refuses a stream whose rows drift out of the range that its basis learnt from the first batch.

use linreg_core::{Error, Result};
use linreg_engine::data::{Basis, Dataset};

use super::names::InputNames;

/// A row is a stray if it lies outside a learnt range by more than this share of its length.
const MARGIN: f64 = 0.1;

/// A stray beyond this share, or at a value not in `Watched::values`, counts `FAR_WEIGHT` times.
const FAR: f64 = 0.5;
const FAR_WEIGHT: f64 = 4.0;

/// A stream is refused at this many strays, if their weighted share exceeds `MOST_SHARE` + chance.
const LEAST_STRAYS: f64 = 8.0;
const MOST_SHARE: f64 = 0.1;

/// The ranges that a basis learnt, and how many rows have come outside each.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    /// The number of observations so far.
    pub(crate) rows: f64,
    /// The share of a shuffled stream that may lie outside the range of its first batch.
    pub(crate) by_chance: f64,
    pub(crate) ranges: Vec<Watched>,
}

#[derive(Clone, Debug)]
pub(crate) struct Watched {
    pub(crate) input: usize,
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// The sorted distinct values, if too few for the whole basis. Any other value is then a stray.
    pub(crate) values: Vec<f64>,
    pub(crate) strays: f64,
    pub(crate) weighted_strays: f64,
}

impl Coverage {
    /// Watches the range that `basis` learnt (from `dataset`, if any) of each input that `is_new`.
    pub fn of(
        basis: &dyn Basis,
        inputs: usize,
        dataset: Option<&Dataset<'_>>,
        is_new: impl Fn(usize) -> bool,
    ) -> Self {
        let watch = |input: usize| {
            let (low, high) = basis.learnt_range(input).filter(|_| is_new(input))?;
            let values = dataset
                .filter(|_| basis.is_cut_down(input))
                .map(|dataset| distinct_values(dataset, input));
            let values = values.unwrap_or_default();
            Some(Watched { input, low, high, values, strays: 0.0, weighted_strays: 0.0 })
        };
        let ranges: Vec<Watched> = (0..inputs).filter_map(watch).collect();
        let Some(dataset) = dataset.filter(|_| !ranges.is_empty()) else {
            return Self { ranges, ..Self::default() };
        };
        let rows = (0..dataset.nrows())
            .map(|row| dataset.count(row))
            .filter(|count| count.is_finite())
            .sum();
        // On average 2/(n + 1) of later rows lie outside the range of n; twice that is common.
        Self { rows, by_chance: (4.0 / dataset.nrows() as f64).min(0.4), ranges }
    }

    /// The coverage after one more batch, or an error if there are then too many strays.
    pub fn with(&self, dataset: &Dataset<'_>, names: &InputNames) -> Result<Self> {
        let mut coverage = self.clone();
        // The fit itself reports a bad cell, or that no row is usable.
        let usable = (!self.ranges.is_empty()).then(|| dataset.usable_rows().ok()).flatten();
        let Some(usable) = usable else { return Ok(coverage) };
        let dataset = dataset.pick(&usable);
        coverage.rows += (0..usable.len()).map(|row| dataset.count(row)).sum::<f64>();
        let allowed = (MOST_SHARE + self.by_chance) * coverage.rows;
        for range in &mut coverage.ranges {
            let column = dataset.x().column(range.input);
            let mut first = None;
            for (row, &source_row) in usable.iter().enumerate() {
                let value = column.get(row, 0).unwrap_or(f64::NAN);
                if range.record_if_stray(value, dataset.count(row)) {
                    first.get_or_insert((source_row, value));
                }
            }
            let is_too_many =
                range.strays.round() >= LEAST_STRAYS && range.weighted_strays > allowed;
            if let Some((row, value)) = first.filter(|_| is_too_many) {
                return Err(range.refusal(names.of(range.input), row, value));
            }
        }
        Ok(coverage)
    }

    /// Adds the counts of another stream with the same basis.
    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        for (ours, theirs) in self.ranges.iter_mut().zip(&other.ranges) {
            ours.strays += theirs.strays;
            ours.weighted_strays += theirs.weighted_strays;
        }
    }

    /// Multiplies the weight of every row so far by `factor`.
    pub fn forget(&mut self, factor: f64) {
        self.rows *= factor;
        self.ranges.iter_mut().for_each(|range| range.weighted_strays *= factor);
    }
}

fn distinct_values(dataset: &Dataset<'_>, input: usize) -> Vec<f64> {
    let cells = (0..dataset.nrows()).filter_map(|row| dataset.x().get(row, input));
    let mut values: Vec<f64> = cells.filter(|value| value.is_finite()).collect();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values.shrink_to_fit();
    values
}

impl Watched {
    fn record_if_stray(&mut self, value: f64, count: f64) -> bool {
        let beyond = (self.low - value).max(value - self.high);
        let length = self.high - self.low;
        let next = self.values.partition_point(|&known| known < value - 1e-9 * length);
        let is_known = self.values.get(next).is_some_and(|&known| known <= value + 1e-9 * length);
        let is_new = !self.values.is_empty() && !is_known;
        let is_stray = (beyond > MARGIN * length || is_new) && value.is_finite();
        if is_stray {
            self.strays += count;
            self.weighted_strays +=
                count * if beyond > FAR * length || is_new { FAR_WEIGHT } else { 1.0 };
        }
        is_stray
    }

    fn refusal(&self, column: String, row: usize, value: f64) -> Error {
        let Self { low, high, strays, .. } = self;
        let learnt = match self.values.len() {
            0 => format!("about {low:?} to {high:?}, the range"),
            count => format!(
                "one of the {count} values from {low:?} to {high:?}, too few for a whole spline,"
            ),
        };
        let expected = format!(
            "{learnt} that the basis learnt from the first batch; {strays:.0} rows now lie well \
             outside it, so give the whole range with Spline::with_knots, Gaussian::new or \
             Sigmoid::new, or shuffle the rows"
        );
        Error::BadValue { column, row, value: format!("{value:?}"), expected }
    }
}
