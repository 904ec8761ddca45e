//! Recognises a column of another fit, though a fit keeps no rows.
//!
//! Two numbers identify a column, whatever its name, unit and origin: its correlation with the
//! target, and a random combination of some of its standardised values. The first alone ties often
//! in a balanced design, and the second alone can miss a rare category.

use std::collections::BTreeMap;

use linreg_core::{Matrix, dot, norm};
use linreg_engine::num::{Unit, ratio};

use super::OlsFit;

#[derive(Clone, Copy, Debug)]
pub(super) struct Fingerprint {
    /// The correlation with the target. NaN if the column is constant or has no Cholesky factor.
    correlation: f64,
    /// A random combination of the column's standardised values, or NaN if the fit has no sketch.
    sample: f64,
    /// Whether the column is zero in every sampled row.
    pub is_unsampled: bool,
    /// The mean, in standard deviations.
    offset: f64,
    deviation: f64,
}

impl Fingerprint {
    pub fn is_constant(&self) -> bool {
        self.correlation.is_nan()
    }

    /// Whether no other column in `all` has this mean and standard deviation. The columns of a
    /// balanced design share both, so equal correlations prove nothing there.
    pub fn is_unlike_the_rest(&self, all: &[Self]) -> bool {
        let is_alike = |other: &&Self| {
            (self.offset - other.offset).abs() <= 1e-9 * (1.0 + self.offset.abs())
                && (self.deviation - other.deviation).abs() <= 1e-9 * self.deviation
        };
        all.iter().filter(is_alike).count() <= 1
    }

    /// Whether the means agree, as they must if both columns are zero in all sampled rows.
    pub fn has_offset_of(&self, other: &Self) -> bool {
        !(self.is_unsampled && other.is_unsampled)
            || (self.offset.abs() - other.offset.abs()).abs() <= 1e-9 * self.offset.abs()
    }

    fn sample_tolerance(&self) -> f64 {
        1e-8 * (1.0 + self.sample.abs()) + 1e-13 * self.offset.abs()
    }
}

/// Decides from their fingerprints whether columns of two fits are the same.
pub(super) struct ColumnMatcher {
    /// The largest difference at which two correlations count as equal.
    tolerance: f64,
    /// Whether both fits sampled the same rows, as they do if the rows came in the same order.
    has_samples: bool,
}

impl ColumnMatcher {
    pub fn between(first: &OlsFit, second: &OlsFit) -> Self {
        let [ours, theirs] = [first, second].map(|fit| {
            let sketch = fit.sketch()?;
            Some([sketch[0], sketch[sketch.len() - 1]])
        });
        let agree = |(a, b): (&f64, f64)| (a - b).abs() <= 1e-9 * a.abs();
        Self {
            tolerance: 1e-10 * (first.growth() + second.growth()),
            has_samples: ours.zip(theirs).is_some_and(|(a, b)| a.iter().zip(b).all(agree)),
        }
    }

    /// Whether two columns may be the same, but for their units and signs.
    pub fn agree(&self, a: &Fingerprint, b: &Fingerprint) -> bool {
        let allowed = a.sample_tolerance() + b.sample_tolerance() + 1e2 * self.tolerance;
        [1.0, -1.0].iter().any(|sign| {
            let samples_differ = self.has_samples && (a.sample - sign * b.sample).abs() > allowed;
            (a.correlation - sign * b.correlation).abs() <= self.tolerance && !samples_differ
        })
    }

    /// Whether a fingerprint that agrees with `column` is sure to belong to the same column.
    pub fn is_conclusive(&self, column: &Fingerprint) -> bool {
        self.has_samples && column.sample.is_finite() && !column.is_unsampled
    }
}

impl OlsFit {
    /// The sketch of the ones, the features and the target, if the fit has one.
    fn sketch(&self) -> Option<&[f64]> {
        Some(&self.details.sketch.0[..]).filter(|sketch| sketch.len() == self.slopes().len() + 2)
    }

    /// The fingerprint of each column, about its mean if `is_centred` and otherwise about zero.
    pub(super) fn fingerprints(&self, is_centred: bool) -> Vec<Fingerprint> {
        let columns = (0..self.slopes().len()).map(|j| vec![(j, 1.0)]);
        self.fingerprints_of(columns, is_centred)
    }

    /// The fingerprint of each input that is only a combination of the columns, as in a spline.
    pub(super) fn fingerprints_of_lines(&self) -> Vec<Fingerprint> {
        let (options, sample) = (self.options(), self.sample());
        let Some(basis) = &options.basis else { return Vec::new() };
        let scaled = |line: Vec<(usize, f64)>| {
            let largest = line.iter().map(|(_, weight)| weight.abs()).fold(0.0, f64::max);
            line.iter().map(|&(j, weight)| (j, weight / largest * sample.unit(j))).collect()
        };
        self.fingerprints_of(
            (0..options.inputs).filter_map(|input| basis.line(input)).map(scaled),
            true,
        )
    }

    /// The fingerprint of each factor's reference level, which is the constant less the other
    /// levels. With no intercept, the constant is the sum of another factor's levels.
    pub(super) fn fingerprints_of_references(&self, is_centred: bool) -> Vec<Fingerprint> {
        let (options, sample) = (self.options(), self.sample());
        let Some(basis) = &options.basis else { return Vec::new() };
        let mut sums: BTreeMap<usize, Vec<(usize, f64)>> = BTreeMap::new();
        for j in 0..self.slopes().len() {
            if let [input] = basis.term_inputs(j)[..]
                && basis.is_category(input)
            {
                sums.entry(input).or_default().push((j, sample.unit(j).size()));
            }
        }
        if is_centred {
            return self.fingerprints_of(sums.into_values(), true);
        }
        let pairs = sums.values().flat_map(|whole| sums.values().map(move |rest| (whole, rest)));
        let differences = pairs.filter(|(whole, rest)| whole != rest).map(|(whole, rest)| {
            whole.iter().copied().chain(rest.iter().map(|&(j, weight)| (j, -weight))).collect()
        });
        self.fingerprints_of(differences, false)
    }

    /// The fingerprint of each linear combination of scaled columns, given as (column, weight).
    fn fingerprints_of(
        &self,
        combinations: impl Iterator<Item = Vec<(usize, f64)>>,
        is_centred: bool,
    ) -> Vec<Fingerprint> {
        let factorization = self.factorization();
        let root = if factorization.has_feature_factor() {
            self.whole_root()
        } else {
            Matrix::zeros(0, factorization.sample.means.len())
        };
        let fitted =
            root.times(&self.estimate().slopes.iter().map(|slope| slope.hi).collect::<Vec<_>>());
        let (weight, target_mean) = self.uncentring(is_centred);
        let target_squares = self.target_squares(is_centred);

        let fingerprint = |terms: Vec<(usize, f64)>| {
            let sum = |of: &dyn Fn(usize) -> f64| {
                terms.iter().map(|&(j, share)| share * of(j)).sum::<f64>()
            };
            let column = combined(&root, terms.iter().copied());
            let mean = sum(&|j| factorization.sample.means[j].hi);
            let squares = dot(&column, &column) + weight * mean * mean;
            let deviation = (squares / factorization.sample.weight.hi).sqrt();
            let sample = |sketch: &[f64]| sum(&|j| sketch[j + 1] / factorization.sample.unit(j));
            let centre = if is_centred { mean } else { 0.0 };
            Fingerprint {
                correlation: (dot(&column, &fitted) + weight * mean * target_mean)
                    / (squares * target_squares).sqrt(),
                sample: self
                    .sketch()
                    .map_or(f64::NAN, |sketch| (sample(sketch) - sketch[0] * centre) / deviation),
                is_unsampled: self.sketch().is_some_and(|sketch| sample(sketch) == 0.0),
                offset: mean / deviation,
                deviation: deviation
                    * terms.first().map_or(Unit::ONE, |&(j, _)| factorization.sample.unit(j)),
            }
        };
        combinations.map(fingerprint).collect()
    }

    /// The total weight (zero unless centring is to be undone), and the mean fitted value.
    fn uncentring(&self, centred: bool) -> (f64, f64) {
        let weight = if self.has_intercept() && !centred { self.sample().weight.hi } else { 0.0 };
        (weight, self.estimate().at(self.sample().means.iter().copied()).hi)
    }

    pub(super) fn target_squares(&self, centred: bool) -> f64 {
        let (weight, mean) = self.uncentring(centred);
        self.estimate().total + weight * mean * mean
    }

    /// The Cholesky factor, with each aliased column rebuilt from the columns that it depends on.
    fn whole_root(&self) -> Matrix {
        let mut root = self.factorization().factor.root.clone();
        for relation in &self.factorization().dependence.relations {
            let column = combined(&root, relation.terms.iter().map(|&(k, share)| (k, share.hi)));
            root.column_mut(relation.column).copy_from_slice(&column);
        }
        root
    }

    /// How much the rounding of the Cholesky factor is magnified in the correlations.
    fn growth(&self) -> f64 {
        let terms = self
            .factorization()
            .factor
            .root
            .columns()
            .zip(&self.estimate().slopes)
            .map(|(column, slope)| norm(column) * slope.hi.abs());
        1.0 + 1e-4 * ratio(terms.sum(), self.estimate().total.sqrt())
    }
}

fn combined(matrix: &Matrix, terms: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    for (j, weight) in terms {
        sums.iter_mut().zip(matrix.column(j)).for_each(|(sum, entry)| *sum += weight * entry);
    }
    sums
}
