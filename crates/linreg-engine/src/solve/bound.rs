//! The error bound: how far rounding in the cross-products can move what is computed from them.
//!
//! The bound is first order, and treats the roundings in different entries as mostly independent.
//! docs/accuracy.md derives it.

use linreg_core::norm;

use super::factor::CholeskyFactor;
use super::solution::ErrorScales;
use crate::num::{Dd, leaves_a_digit, ratio};
use crate::pass::Rounding;

/// Bounds on the relative errors of a solution.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Errors {
    pub slopes: f64,
    /// The slopes' error over √(1 − R²). In a close fit, coefficients far smaller than the target's
    /// standard deviation are significant, and need digits of their own.
    pub beside_noise: f64,
    pub intercept: f64,
    /// The error of the RSS, the squared standard errors and the log-determinant.
    pub statistics: f64,
    /// The error of the inverse Gram matrix. The other bounds hold only while this one is small.
    pub inverse: f64,
}

impl Errors {
    /// The largest ratio of an error to what the default method promises.
    pub fn excess(&self) -> f64 {
        [
            self.slopes / 1e-12,
            self.beside_noise / 3e-11,
            self.intercept / 1e-10,
            self.statistics / 1e-10,
            self.inverse / 1e-10,
        ]
        .into_iter()
        .fold(0.0, worse)
    }

    pub fn leave_a_digit(&self) -> bool {
        leaves_a_digit(self.slopes) && leaves_a_digit(self.inverse)
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            slopes: worse(self.slopes, other.slopes),
            beside_noise: worse(self.beside_noise, other.beside_noise),
            intercept: worse(self.intercept, other.intercept),
            statistics: worse(self.statistics, other.statistics),
            inverse: worse(self.inverse, other.inverse),
        }
    }
}

/// The larger of two errors, taking NaN as infinite.
fn worse(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::INFINITY } else { a.max(b) }
}

/// How much the equations magnify rounding. `D` is diag(column norms), and `W` is `R⁻¹`.
#[derive(Clone, Copy, Debug)]
pub struct Sensitivity {
    /// ‖DW‖₂, the most that N(v) can be for E(v) = 1.
    reach: f64,
    /// ‖DW‖ in the Frobenius norm.
    frobenius: f64,
    size: f64,
}

impl Sensitivity {
    pub fn new(factor: &CholeskyFactor, norms: &[f64]) -> Self {
        /// Up to here the Frobenius norm, which is free, is a good enough bound on the spectral one.
        const SMALL: f64 = 6.0;
        /// A safety factor, because a few steps of power iteration underestimate the norm.
        const MARGIN: f64 = 1.15;
        let rows =
            factor.variances.iter().zip(norms).map(|(variance, norm)| variance * norm * norm);
        let (frobenius, longest_row) =
            (rows.clone().sum::<f64>().sqrt(), rows.fold(0.0, f64::max).sqrt());
        let reach = if frobenius <= SMALL {
            frobenius
        } else {
            (MARGIN * factor.inverse_root.spectral_norm(norms, 0.03).max(longest_row))
                .min(frobenius)
        };
        Self { reach: reach.max(1.0), frobenius, size: norms.len() as f64 }
    }

    /// A bound on E(δ) = ‖Aδ‖ for a solution's error δ. Times √Vᵢᵢ, it bounds the error of entry i.
    pub fn disturbance(&self, rounding: Rounding, residual: Direction) -> f64 {
        let Rounding { products, energy, values } = rounding;
        let terms = [
            (products * self.reach + values) * residual.length,
            energy * residual.energy,
            values * self.reach * residual.energy,
        ];
        // The three come from different roundings, so they add like independent errors.
        norm(&terms)
    }

    /// The relative error of any quadratic form vᵀVv in the inverse Gram matrix V.
    pub fn of_inverse(&self, rounding: Rounding) -> f64 {
        Direction { length: self.reach, energy: 1.0 }.error(rounding)
    }

    /// The absolute error of the log-determinant.
    pub fn of_log_determinant(&self, rounding: Rounding) -> f64 {
        Direction { length: self.frobenius, energy: self.size.sqrt() }.error(rounding)
    }
}

/// A linear combination v of columns, measured by the two norms that [`Rounding`] is stated in.
#[derive(Clone, Copy, Debug)]
pub struct Direction {
    /// N(v), the length of v weighted by column norms, with an allowance for correlated roundings.
    pub length: f64,
    /// E(v) = ‖Av‖, the norm of the combined column.
    pub energy: f64,
}

impl Direction {
    /// The direction with these `coefficients` on columns with these `norms`, and a coefficient of
    /// 1 on one more column, whose norm is `last`.
    pub fn new(coefficients: &[Dd], norms: &[f64], last: f64, energy: f64) -> Self {
        let terms =
            coefficients.iter().zip(norms).map(|(coefficient, norm)| coefficient.hi.abs() * norm);
        let (sum, squares) = terms
            .fold((last, last * last), |(sum, squares), term| (sum + term, squares + term * term));
        Self { length: (squares + sum * sum / 16.0).sqrt(), energy }
    }

    /// A bound on the absolute error of vᵀGv, where G is the computed Gram matrix.
    pub fn error(&self, Rounding { products, energy, values }: Rounding) -> f64 {
        let length = self.length;
        (products + values * values) * length * length
            + (energy * self.energy + 2.0 * values * length) * self.energy
    }
}

/// One target's residuals, and all else that its errors depend on.
pub(crate) struct Residual {
    pub rss: f64,
    pub penalty: f64,
    pub direction: Direction,
    /// E(δ) = ‖Aδ‖ for an error δ of the slopes that was measured rather than bounded.
    pub measured_error: f64,
    /// Whether the slopes have had a step of iterative refinement on the rows.
    pub refined: bool,
    /// The largest standardised change in a slope that an error δ with E(δ) = 1 can cause.
    pub slope_width: f64,
    pub intercept_width: f64,
    pub sensitivity: Sensitivity,
    pub error_scales: ErrorScales,
}

impl Residual {
    /// The `rounding` that remains in a quantity that iterative refinement contracts `power` times.
    fn after_refinement(&self, rounding: Rounding, power: i32) -> Rounding {
        if !self.refined {
            return rounding;
        }
        let contraction = self.sensitivity.of_inverse(rounding).powi(power);
        Rounding {
            products: rounding.products * contraction,
            values: rounding.products,
            ..rounding
        }
    }

    fn disturbance(&self, rounding: Rounding) -> f64 {
        self.sensitivity.disturbance(self.after_refinement(rounding, 1), self.direction)
            + self.measured_error
    }

    pub fn rss_error(&self, rounding: Rounding) -> f64 {
        // The objective is stationary in the slopes, but the penalty subtracted from it is not.
        let of_objective = self.direction.error(self.after_refinement(rounding, 2));
        of_objective + 2.0 * self.penalty.sqrt() * self.disturbance(rounding)
    }

    pub fn errors(&self, rounding: Rounding) -> Errors {
        let (disturbance, inverse) =
            (self.disturbance(rounding), self.sensitivity.of_inverse(rounding));
        Errors {
            slopes: ratio(self.slope_width * disturbance, self.error_scales.slopes),
            beside_noise: ratio(
                self.slope_width * disturbance,
                self.rss.sqrt() * self.error_scales.growth,
            ),
            intercept: ratio(self.intercept_width * disturbance, self.error_scales.intercept),
            statistics: ratio(self.rss_error(rounding), self.rss) + inverse,
            inverse,
        }
    }
}

/// The expected values are the formulas of docs/accuracy.md, worked out for small whole numbers.
#[cfg(test)]
mod tests {
    use linreg_core::Matrix;

    use super::*;

    const ROUNDING: Rounding = Rounding { products: 3.0, energy: 5.0, values: 7.0 };
    const DIRECTION: Direction = Direction { length: 11.0, energy: 13.0 };
    const SENSITIVITY: Sensitivity = Sensitivity { reach: 4.0, frobenius: 6.0, size: 9.0 };

    #[track_caller]
    fn assert_close(found: f64, expected: f64) {
        assert!((found / expected - 1.0).abs() < 1e-14, "{found} is not {expected}");
    }

    fn length(terms: [f64; 3]) -> f64 {
        terms[0].hypot(terms[1]).hypot(terms[2])
    }

    fn residual(refined: bool) -> Residual {
        Residual {
            rss: 25.0,
            penalty: 9.0,
            direction: DIRECTION,
            measured_error: 17.0,
            refined,
            slope_width: 19.0,
            intercept_width: 23.0,
            sensitivity: SENSITIVITY,
            error_scales: ErrorScales { slopes: 29.0, growth: 8.0, intercept: 31.0 },
        }
    }

    #[test]
    fn each_error_is_held_to_its_own_promise() {
        let none = Errors::default();
        for errors in [
            Errors { slopes: 2e-12, ..none },
            Errors { beside_noise: 6e-11, ..none },
            Errors { intercept: 2e-10, ..none },
            Errors { statistics: 2e-10, ..none },
            Errors { inverse: 2e-10, ..none },
        ] {
            assert_close(none.union(errors).excess(), 2.0);
        }
        assert_eq!(Errors { intercept: f64::NAN, ..none }.excess(), f64::INFINITY);
    }

    #[test]
    fn a_direction_allows_for_roundings_that_line_up() {
        let direction = Direction::new(&[Dd::from(-2.0), Dd::from(4.0)], &[3.0, 2.25], 5.0, 1.0);
        assert_close(direction.length.powi(2), 36.0 + 81.0 + 25.0 + 25.0);
        assert_close(DIRECTION.error(ROUNDING), 6292.0 + 845.0 + 2002.0);
    }

    #[test]
    fn the_reach_is_the_frobenius_norm_until_that_is_large() {
        let of_diagonal = |entry: f64| {
            let inverse_root = Matrix::identity(4).map(|one| one * entry);
            let factor = CholeskyFactor {
                inverse_root,
                variances: vec![entry * entry; 4],
                ..CholeskyFactor::default()
            };
            Sensitivity::new(&factor, &[5.0; 4])
        };
        assert_close(of_diagonal(0.5).reach, 5.0);
        assert_close(of_diagonal(4.0).frobenius, 40.0);
        assert_close(of_diagonal(4.0).reach, 23.0);
    }

    #[test]
    fn rounding_is_magnified_as_documented() {
        assert_close(SENSITIVITY.disturbance(ROUNDING, DIRECTION), length([209.0, 65.0, 364.0]));
        assert_close(SENSITIVITY.of_inverse(ROUNDING), 832.0 + 5.0 + 56.0);
        assert_close(SENSITIVITY.of_log_determinant(ROUNDING), 1872.0 + 45.0 + 252.0);

        let (errors, disturbance) =
            (residual(false).errors(ROUNDING), length([209.0, 65.0, 364.0]) + 17.0);
        assert_close(errors.slopes, disturbance * 19.0 / 29.0);
        assert_close(errors.beside_noise, disturbance * 19.0 / 40.0);
        assert_close(errors.intercept, disturbance * 23.0 / 31.0);
        assert_close(errors.statistics, (9139.0 + 6.0 * disturbance) / 25.0 + 893.0);
    }

    #[test]
    fn refinement_contracts_the_rounding_of_the_products() {
        let left = residual(true).after_refinement(ROUNDING, 2);
        assert_eq!(left, Rounding { products: 3.0 * 893.0 * 893.0, energy: 5.0, values: 3.0 });
    }
}
