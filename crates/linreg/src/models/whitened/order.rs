//! Medians and other order statistics of many values.

use super::sums::map_runs;

/// The number of values that is enough for a rough order statistic.
const SAMPLE: usize = 16_384;

/// The largest absolute value, or zero if there are no values.
pub(in crate::models) fn largest_size(values: &[f64]) -> f64 {
    let of = |values: &[f64]| values.iter().fold(0.0, |most, value| value.abs().max(most));
    of(&map_runs(values.len(), 2, |run| of(&values[run])))
}

/// Roughly the value that this `share` of `count` values lie below, from evenly spaced ones. It is
/// zero if there are none.
pub(in crate::models) fn rough_order_statistic(
    count: usize,
    share: f64,
    value: impl Fn(usize) -> f64,
) -> f64 {
    // An odd step is less likely to coincide with a period of the data.
    let mut sample: Vec<f64> = (0..count).step_by((count / SAMPLE) | 1).map(value).collect();
    let Some(last) = sample.len().checked_sub(1) else { return 0.0 };
    let rank = last.min((share * sample.len() as f64) as usize);
    *sample.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The median absolute value, where each value occurs as often as any `counts` say. Of an even
/// number, it is midway between the two in the middle.
pub(in crate::models) fn median_size(values: &[f64], counts: Option<&[f64]>) -> f64 {
    if let Some(counts) = counts {
        return counted_median_size(values, counts);
    }
    let (lower, upper) = ((values.len() - 1) / 2, values.len() / 2);
    let (below, mut middle) = middle_sizes(values)
        .filter(|(below, middle)| *below <= lower && upper < below + middle.len())
        .unwrap_or_else(|| (0, values.iter().map(|value| value.abs()).collect()));
    let (smaller, &mut size, _) = middle.select_nth_unstable_by(upper - below, f64::total_cmp);
    if lower == upper { size } else { size.midpoint(smaller.iter().copied().fold(0.0, f64::max)) }
}

/// Of very many values, the sizes that a sample puts near the median, and how many are smaller.
fn middle_sizes(values: &[f64]) -> Option<(usize, Vec<f64>)> {
    if values.len() < 4 * SAMPLE {
        return None;
    }
    let [low, high] =
        [0.48, 0.52].map(|share| rough_order_statistic(values.len(), share, |i| values[i].abs()));
    let parts = map_runs(values.len(), 4, |run| {
        // Every size is written, and kept only if it is in range, as a branch would be mispredicted.
        let (mut middle, mut kept, mut below) = (vec![0.0; run.len()], 0, 0);
        for size in values[run].iter().map(|value| value.abs()) {
            middle[kept] = size;
            kept += usize::from((low <= size) & (size <= high));
            below += usize::from(size < low);
        }
        (below, middle[..kept].to_vec())
    });
    let (below, middle): (Vec<usize>, Vec<Vec<f64>>) = parts.into_iter().unzip();
    Some((below.into_iter().sum(), middle.concat()))
}

fn counted_median_size(values: &[f64], counts: &[f64]) -> f64 {
    let mut pairs: Vec<(f64, f64)> =
        values.iter().map(|value| value.abs()).zip(counts.iter().copied()).collect();
    pairs.sort_unstable_by_key(|(size, _)| size.to_bits());
    let mut left = counts.iter().sum::<f64>() / 2.0;
    for (index, &(size, count)) in pairs.iter().enumerate() {
        left -= count;
        if left <= 0.0 {
            let next = pairs.get(index + 1).filter(|_| left == 0.0);
            return next.map_or(size, |(next, _)| size.midpoint(*next));
        }
    }
    pairs.last().map_or(0.0, |&(size, _)| size)
}
