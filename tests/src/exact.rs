//! The textbook normal equations in 1,024-bit arithmetic. They share no code with the library.

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

use crate::Data;

pub(crate) type Big = FBig<HalfEven>;

/// More than `f64` can be right to.
const ALL_DIGITS: f64 = 17.0;

pub(crate) fn big(value: f64) -> Big {
    Big::try_from(value).expect("the value is finite").with_precision(1024).value()
}

pub(crate) fn rounded(value: &Big) -> f64 {
    value.to_f64().value()
}

fn digits_of(error: f64) -> f64 {
    if error.is_nan() { 0.0 } else { (-error.log10()).clamp(0.0, ALL_DIGITS) }
}

/// The correct digits of the worst of `found`. Where the truth is zero, the error is absolute.
pub fn correct_digits(found: &[f64], truth: &[f64]) -> f64 {
    assert_eq!(found.len(), truth.len());
    let error = |(found, &truth): (&f64, &f64)| {
        (found - truth).abs() / if truth == 0.0 { 1.0 } else { truth.abs() }
    };
    found.iter().zip(truth).map(error).map(digits_of).fold(ALL_DIGITS, f64::min)
}

/// A regression to solve to many more digits than `f64` has.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    /// The rows.
    pub data: &'a Data,
    /// A precision for each row.
    pub weights: Option<&'a [f64]>,
    /// The highest power of each column.
    pub degree: usize,
    /// Whether there is an intercept.
    pub intercept: bool,
    /// The penalty on the slopes. A tiny one gives the smallest solution of an aliased design.
    pub lambda: f64,
    /// Whether the penalty covers the intercept.
    pub penalize_intercept: bool,
}

/// The result of a [`Reference`].
#[derive(Clone, Debug)]
pub struct Exact {
    /// The intercept, if there is one, and the slopes.
    pub coefficients: Vec<f64>,
    /// Their standard errors, for least squares.
    pub std_errors: Vec<f64>,
    /// The weighted residual sum of squares.
    pub rss: f64,
    /// ln det of the equations.
    pub log_determinant: f64,
    unrounded: Vec<Big>,
    /// Each slope's column's standard deviation over the target's.
    scales: Vec<Big>,
    target_scale: f64,
}

impl<'a> Reference<'a> {
    /// Unweighted least squares with an intercept.
    pub fn new(data: &'a Data) -> Self {
        Self {
            data,
            weights: None,
            degree: 1,
            intercept: true,
            lambda: 0.0,
            penalize_intercept: false,
        }
    }

    /// The cross-products of `[1 | Φ | y]`.
    fn cross_products(&self) -> Vec<Vec<Big>> {
        let width = self.data.ncols() * self.degree + 2;
        let mut sums = vec![vec![big(0.0); width]; width];
        for (n, (x, &y)) in self.data.rows().zip(&self.data.y).enumerate() {
            let powers = x.iter().flat_map(|&x| {
                std::iter::successors(Some(big(x)), move |power| Some(power * big(x)))
                    .take(self.degree)
            });
            let row: Vec<Big> = [big(1.0)].into_iter().chain(powers).chain([big(y)]).collect();
            for (i, sums) in sums.iter_mut().enumerate() {
                let weighted = self
                    .weights
                    .map_or_else(|| row[i].clone(), |weights| &row[i] * big(weights[n]));
                sums.iter_mut().zip(&row[..=i]).for_each(|(sum, value)| *sum += &weighted * value);
            }
        }
        (0..width).map(|i| (0..width).map(|j| sums[i.max(j)][i.min(j)].clone()).collect()).collect()
    }

    /// Solves it. The equations must not be singular.
    pub fn solve(&self) -> Exact {
        let sums = self.cross_products();
        let target = sums.len() - 1;
        let unknowns = usize::from(!self.intercept)..target;
        let mut swept = sums.clone();
        let mut log_determinant = 0.0;
        for k in unknowns.clone() {
            swept[k][k] += big(if k > 0 || self.penalize_intercept { self.lambda } else { 0.0 });
        }
        for k in unknowns.clone() {
            log_determinant += rounded(&swept[k][k].clone().with_precision(64).value().ln());
            gauss_jordan_step(&mut swept, k);
        }
        let unrounded: Vec<Big> = unknowns.clone().map(|k| swept[k][target].clone()).collect();

        let signed: Vec<(usize, Big)> =
            unknowns.clone().zip(unrounded.clone()).chain([(target, big(-1.0))]).collect();
        let terms = signed.iter().flat_map(|(i, a)| {
            signed.iter().map(|(j, b)| &sums[*i][*j] * &*a * b).collect::<Vec<_>>()
        });
        let rss = terms.fold(big(0.0), |sum, term| sum + term).max(big(0.0));
        let nobs = self.weights.map_or(self.data.y.len(), |weights| {
            weights.iter().filter(|&&weight| weight > 0.0).count()
        });
        let std_error = |k: usize| match nobs.saturating_sub(unknowns.len()) {
            0 => f64::NAN,
            df => rounded(&(&rss * &swept[k][k] / big(df as f64)).sqrt()),
        };

        // The share of each mean that the intercept cannot absorb stays in the column's scale.
        let penalty = big(if self.penalize_intercept { self.lambda } else { 0.0 });
        let scale = |j: usize| {
            let absorbed = if self.intercept {
                &sums[0][j] * &sums[0][j] / (&sums[0][0] + &penalty)
            } else {
                big(0.0)
            };
            ((&sums[j][j] - absorbed) / &sums[0][0]).max(big(0.0)).sqrt()
        };
        Exact {
            coefficients: unrounded.iter().map(rounded).collect(),
            std_errors: unknowns.clone().map(std_error).collect(),
            rss: rounded(&rss),
            log_determinant,
            scales: (1..target)
                .map(|j| scale(j) / scale(target).max(big(f64::MIN_POSITIVE)))
                .collect(),
            target_scale: rounded(&scale(target)),
            unrounded,
        }
    }
}

/// After a step for each unknown, their block is the inverse and the target's column the solution.
pub(crate) fn gauss_jordan_step(matrix: &mut [Vec<Big>], k: usize) {
    let pivot = std::mem::replace(&mut matrix[k][k], big(1.0));
    let row: Vec<Big> = matrix[k].iter().map(|entry| entry / &pivot).collect();
    for other in matrix.iter_mut() {
        let factor = std::mem::replace(&mut other[k], big(0.0));
        other.iter_mut().zip(&row).for_each(|(entry, term)| *entry -= &factor * term);
    }
    matrix[k] = row;
}

impl Exact {
    fn slopes(&self) -> &[Big] {
        &self.unrounded[self.unrounded.len() - self.scales.len()..]
    }

    /// The larger of 1 and the largest standardised slope.
    fn yardstick(&self) -> f64 {
        self.slopes()
            .iter()
            .zip(&self.scales)
            .map(|(slope, scale)| rounded(&(slope * scale)).abs())
            .fold(1.0, f64::max)
    }

    /// The digits of these slopes, in the sense of `linreg::Accuracy::digits`.
    pub fn slope_digits(&self, slopes: &[f64]) -> f64 {
        assert_eq!(slopes.len(), self.scales.len());
        if slopes.iter().any(|slope| !slope.is_finite()) {
            return 0.0;
        }
        let errors = slopes
            .iter()
            .zip(self.slopes())
            .zip(&self.scales)
            .map(|((&found, truth), scale)| (big(found) - truth) * scale);
        digits_of(errors.map(|error| rounded(&error).abs()).fold(0.0, f64::max) / self.yardstick())
    }

    /// The digits of an intercept, relative to the larger of itself and the slopes' yardstick.
    pub fn intercept_digits(&self, intercept: f64) -> f64 {
        let truth =
            if self.unrounded.len() > self.scales.len() { self.coefficients[0] } else { 0.0 };
        digits_of((intercept - truth).abs() / truth.abs().max(self.yardstick() * self.target_scale))
    }
}
