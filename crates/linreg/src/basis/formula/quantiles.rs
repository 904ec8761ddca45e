//! Exact quantiles of a stream of numbers, in bounded memory.
//!
//! A short stream is kept and sorted. A longer one is read again: each reading counts its numbers
//! in bins, and the next looks only at the bins that hold the wanted ranks.

use std::collections::BTreeMap;

const BIN_BITS: u32 = 16;

/// Finds the quantiles at 1/(`count` + 1), 2/(`count` + 1) and so on, by R's default rule.
#[derive(Debug)]
pub(super) struct Quantiles {
    count: usize,
    /// The most numbers to hold at once.
    capacity: usize,
    /// The length of the stream, once it has been read.
    length: Option<u64>,
    /// The disjoint ranges that are being searched, in order.
    brackets: Vec<Bracket>,
    /// The number at each wanted rank that has been found.
    found: BTreeMap<u64, f64>,
}

/// The keys from `low` to `low + last`.
#[derive(Debug, Default)]
struct Bracket {
    low: u64,
    last: u64,
    /// How many numbers of the stream lie below the bracket.
    below: u64,
    kept: Vec<u64>,
    /// How many keys are in each bin. It is empty until there are too many to keep.
    bins: Vec<u64>,
}

/// A key whose order is that of the numbers.
fn key_of(value: f64) -> u64 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}

fn value_of(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 1 { key ^ 1 << 63 } else { !key })
}

impl Bracket {
    /// The number of low bits of a key that its bin does not depend on.
    fn shift(&self) -> u32 {
        self.last.count_ones().saturating_sub(BIN_BITS)
    }

    fn add(&mut self, key: u64, capacity: usize) {
        self.kept.push(key);
        if self.kept.len() > capacity || !self.bins.is_empty() {
            let shift = self.shift();
            self.bins.resize(1 << BIN_BITS, 0);
            self.kept
                .drain(..)
                .for_each(|key| self.bins[((key - self.low) >> shift) as usize] += 1);
        }
    }

    fn len(&self) -> u64 {
        self.kept.len() as u64 + self.bins.iter().sum::<u64>()
    }

    /// The bin that holds the number at `rank`, as a bracket to search.
    fn narrowed(&self, rank: u64) -> Self {
        let (mut below, mut bin) = (self.below, 0);
        while below + self.bins[bin] <= rank {
            below += self.bins[bin];
            bin += 1;
        }
        let (low, last) = (self.low + ((bin as u64) << self.shift()), (1 << self.shift()) - 1);
        Self { low, last, below, ..Self::default() }
    }
}

impl Quantiles {
    pub fn new(count: usize, capacity: usize) -> Self {
        let everything = Bracket { last: u64::MAX, ..Bracket::default() };
        let brackets = Vec::from_iter((count > 0).then_some(everything));
        Self { count, capacity, length: None, brackets, found: BTreeMap::new() }
    }

    pub fn add(&mut self, values: impl Iterator<Item = f64>) {
        let capacity = self.capacity / self.brackets.len().max(1);
        for key in values.map(key_of) {
            let index = self.brackets.partition_point(|own| own.low + own.last < key);
            if let Some(bracket) = self.brackets.get_mut(index).filter(|own| own.low <= key) {
                bracket.add(key, capacity);
            }
        }
    }

    /// The rank of each quantile, counting from zero. It can lie between two numbers.
    fn ranks(&self) -> impl Iterator<Item = f64> + use<> {
        let (step, last) = (1.0 / (self.count + 1) as f64, self.length.unwrap_or(0).max(1) - 1);
        (1..=self.count).map(move |k| (1.0 + last as f64 * (k as f64 * step)) - 1.0)
    }

    /// Ends a reading of the stream. Returns the quantiles, or `None` if they need another reading.
    /// They are NaN if the stream is empty, or has changed since the last reading.
    pub fn end_reading(&mut self) -> Option<Vec<f64>> {
        self.length.get_or_insert_with(|| self.brackets.first().map_or(0, Bracket::len));
        let mut wanted: Vec<u64> =
            self.ranks().flat_map(|rank| [rank.floor() as u64, rank.ceil() as u64]).collect();
        wanted.sort_unstable();
        for mut bracket in std::mem::take(&mut self.brackets) {
            bracket.kept.sort_unstable();
            let own = bracket.below..bracket.below + bracket.len();
            for &rank in wanted.iter().filter(|rank| own.contains(rank)) {
                match bracket.kept.get((rank - bracket.below) as usize) {
                    Some(&key) => _ = self.found.insert(rank, value_of(key)),
                    None => match bracket.narrowed(rank) {
                        Bracket { low, last: 0, .. } => _ = self.found.insert(rank, value_of(low)),
                        narrower => self.brackets.push(narrower),
                    },
                }
            }
        }
        self.brackets.dedup_by_key(|bracket| bracket.low);
        let at = |rank: f64| self.found.get(&(rank as u64)).copied().unwrap_or(f64::NAN);
        let quantile = |rank: f64| match (at(rank.floor()), at(rank.ceil())) {
            (low, high) if low == high => low,
            (low, high) => (1.0 - rank.fract()) * low + rank.fract() * high,
        };
        self.brackets.is_empty().then(|| self.ranks().map(quantile).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantiles(values: &[f64], count: usize, capacity: usize) -> (Vec<f64>, usize) {
        let mut search = Quantiles::new(count, capacity);
        let reading = |readings| {
            search.add(values.iter().copied());
            Some((search.end_reading()?, readings))
        };
        (1..=4).find_map(reading).unwrap()
    }

    #[test]
    fn quantiles_interpolate_between_ranks() {
        assert_eq!(quantiles(&[10.0, -2.0, 4.0, 0.0], 3, 4), (vec![-0.5, 2.0, 5.5], 1));
    }

    #[test]
    fn a_stream_that_is_too_long_to_keep_gives_the_same_quantiles() {
        let wave = |i: i32| f64::from(i * i).sin();
        let shapes: [&dyn Fn(i32) -> f64; 4] =
            [&wave, &|i| 2000.0 + 1e-9 * f64::from(i), &|i| f64::from(i % 3 - 1), &|i| {
                wave(i) * 10_f64.powi(i % 600 - 300)
            }];
        for shape in shapes {
            let values: Vec<f64> = (0..5000).map(shape).collect();
            let (found, readings) = quantiles(&values, 7, 100);
            assert_eq!((found, readings > 1), (quantiles(&values, 7, 5000).0, true));
        }
    }
}
