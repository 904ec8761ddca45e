//! Chooses the positions of a spline's knots from the values of a column.

use foldhash::HashSet;
use linreg_core::MatrixView;

/// The values of a column, or a sample of a long one. The sampled rows follow the golden-ratio
/// sequence, so that periodic data cannot bias them.
fn sample<'a>(column: &'a MatrixView<'_>) -> impl Iterator<Item = f64> + 'a {
    const SAMPLE: usize = 1 << 16;
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let nrows = column.nrows();
    let row = move |k: usize| {
        if nrows <= SAMPLE { k } else { ((k as f64 * GOLDEN).fract() * nrows as f64) as usize }
    };
    (0..nrows.min(SAMPLE)).filter_map(move |k| column.get(row(k), 0))
}

/// The number of distinct values of a column, or `most` if it has more.
pub(super) fn count_distinct(column: &MatrixView<'_>, range: (f64, f64), most: usize) -> usize {
    let mut seen = HashSet::default();
    for value in [range.0, range.1].into_iter().chain(sample(column)) {
        if seen.len() == most {
            break;
        }
        seen.insert((value + 0.0).to_bits());
    }
    seen.len()
}

/// The distinct values of a column in order, each with its number of rows.
pub(super) struct Distinct(Vec<(f64, usize)>);

impl Distinct {
    pub fn of(column: &MatrixView<'_>, (least, most): (f64, f64)) -> Self {
        let mut values: Vec<f64> = sample(column).collect();
        values.sort_unstable_by(f64::total_cmp);
        let rounding = 1e-12 * most - 1e-12 * least;
        let mut distinct = vec![(least, 0)];
        for value in values {
            match distinct.last_mut() {
                Some((last, rows)) if value - *last <= rounding => *rows += 1,
                _ => distinct.push((value, 1)),
            }
        }
        // A sample may miss either extreme, and the last value must be exactly the maximum.
        distinct[0].1 = distinct[0].1.max(1);
        match distinct.last_mut() {
            Some((last, _)) if *last > least && most - *last <= rounding => *last = most,
            _ if most > least => distinct.push((most, 1)),
            _ => {}
        }
        Self(distinct)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `count` quantiles of the rows, from the minimum to the maximum. A tied value counts for at
    /// most the rows between two quantiles, so that no two quantiles coincide.
    pub fn quantiles(&self, count: usize) -> Vec<f64> {
        let rows = |cap: usize| self.0.iter().map(|&(_, rows)| rows.min(cap)).sum::<usize>();
        let mut cap = rows(usize::MAX);
        while cap > 1 && cap * (count - 1) >= rows(cap) {
            cap = ((rows(cap) - 1) / (count - 1)).max(1);
        }
        let capped = |&(value, rows): &(f64, usize)| std::iter::repeat_n(value, rows.min(cap));
        interpolate(&self.0.iter().flat_map(capped).collect::<Vec<_>>(), count)
    }
}

/// `count` increasing points at even steps along sorted `values`, from the first to the last.
pub(super) fn interpolate(values: &[f64], count: usize) -> Vec<f64> {
    let point = |k: usize| {
        let steps = k * (values.len() - 1);
        let below = steps / (count - 1);
        let share = (steps % (count - 1)) as f64 / (count - 1) as f64;
        if share == 0.0 || values[below] == values[below + 1] {
            values[below]
        } else {
            values[below] * (1.0 - share) + values[below + 1] * share
        }
    };
    let points: Vec<f64> = (0..count).map(point).collect();
    if points.is_sorted_by(|a, b| a < b) {
        return points;
    }
    if values.len() > 2 {
        return interpolate(&[values[0], values[values.len() - 1]], count);
    }
    // The column is constant to within rounding, so any increasing knots will do.
    (0..count).map(|k| values[0] + k as f64 * values[0].abs().max(1.0)).collect()
}
