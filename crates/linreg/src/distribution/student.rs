//! Student's t and F, with the normal and χ² distributions as their limits.

use std::cell::Cell;

use cdflib::traits::{Continuous, ContinuousCdf};
use cdflib::{ChiSquared, FisherSnedecor, Normal, StudentsT};

use crate::optimize::bisect;

/// Past so many degrees of freedom, a distribution and its limit agree to every digit.
const AS_GOOD_AS_NORMAL: f64 = 1e22;

/// The probability that F with these degrees of freedom is at least `statistic`.
pub(crate) fn f_tail(statistic: f64, (numerator, denominator): (f64, f64)) -> f64 {
    match statistic {
        _ if statistic.is_nan() || numerator <= 0.0 || denominator <= 0.0 => f64::NAN,
        ..=0.0 => 1.0,
        1e290.. => 0.0,
        _ if denominator > AS_GOOD_AS_NORMAL => {
            ChiSquared::try_new(numerator).map_or(f64::NAN, |chi| chi.ccdf(statistic * numerator))
        }
        _ => {
            FisherSnedecor::try_new(numerator, denominator).map_or(f64::NAN, |f| f.ccdf(statistic))
        }
    }
}

pub(crate) enum TestDistribution {
    Student(StudentsT),
    Normal,
    /// There are no degrees of freedom.
    Undefined,
}

impl TestDistribution {
    pub fn new(df: f64) -> Self {
        if df > AS_GOOD_AS_NORMAL {
            Self::Normal
        } else {
            StudentsT::try_new(df).map_or(Self::Undefined, Self::Student)
        }
    }

    pub fn cdf(&self, t: f64) -> f64 {
        match self {
            Self::Undefined => f64::NAN,
            _ if t.is_nan() => f64::NAN,
            Self::Student(student) if t.abs() > POWER_TAIL => {
                let tail = student.cdf(-POWER_TAIL) * (POWER_TAIL / t.abs()).powf(student.df());
                if t < 0.0 { tail } else { 1.0 - tail }
            }
            _ if (t * t).is_infinite() => f64::from(t > 0.0),
            Self::Student(student) => student.cdf(t),
            Self::Normal => Normal::new(0.0, 1.0).cdf(t),
        }
    }

    pub fn ln_pdf(&self, t: f64) -> f64 {
        match self {
            Self::Undefined => f64::NAN,
            _ if t.is_nan() => f64::NAN,
            _ if (t * t).is_infinite() => f64::NEG_INFINITY,
            Self::Student(student) => student.ln_pdf(t),
            Self::Normal => Normal::new(0.0, 1.0).ln_pdf(t),
        }
    }

    pub fn two_sided_p(&self, t: f64) -> f64 {
        2.0 * self.cdf(-t.abs())
    }

    /// The two-sided critical value: the t for which P(|T| < t) = `level`.
    pub fn critical_value(&self, level: f64) -> f64 {
        -self.quantile((1.0 - level) / 2.0)
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        match self {
            Self::Undefined => f64::NAN,
            _ if probability == 0.5 => 0.0,
            _ if probability > 0.5 => -self.quantile(1.0 - probability),
            Self::Normal => Normal::new(0.0, 1.0).inverse_cdf(probability).unwrap_or(f64::NAN),
            Self::Student(student) => self.lower_quantile(student, probability),
        }
    }

    fn lower_quantile(&self, student: &StudentsT, probability: f64) -> f64 {
        // cdflib's search stops at 8 digits, and one Newton step doubles them. Far into the tail
        // the search fails, or underflows and stops anywhere, so bisection takes over.
        let is_near = |t: &f64| (student.cdf(*t) / probability - 1.0).abs() < 1e-5;
        let found = (probability > 1e-30).then(|| student.inverse_cdf(probability).ok()).flatten();
        if let Some(t) = found.filter(is_near) {
            return t - (student.cdf(t) - probability) / student.pdf(t);
        }
        if self.cdf(f64::MIN) > probability {
            return f64::NEG_INFINITY;
        }
        -bisect::boundary(-50.0, f64::MAX.ln(), |ln_size| self.cdf(-ln_size.exp()) > probability)
            .exp()
    }
}

/// Beyond this |t|, the tail of Student's t is taken as a power law, since t² could overflow.
const POWER_TAIL: f64 = 1e100;

/// A quantile of Student's t. Each thread caches the latest four, since a search takes microseconds
/// and all rows of a prediction ask for the same few.
pub(crate) fn quantile(df: f64, probability: f64) -> f64 {
    thread_local!(static LATEST: Cell<[([f64; 2], f64); 4]> = const { Cell::new([([f64::NAN; 2], f64::NAN); 4]) });
    let (key, latest) = ([df, probability], LATEST.get());
    latest.iter().find(|(known, _)| *known == key).map_or_else(
        || {
            let value = TestDistribution::new(df).quantile(probability);
            LATEST.set([(key, value), latest[0], latest[1], latest[2]]);
            value
        },
        |&(_, value)| value,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Degrees of freedom, the 95% critical value, and p at t = 2.5: the density integrated to 40
    /// digits with mpmath.
    const TABLE: [(f64, f64, f64); 5] = [
        (3.0, 3.182_446_305_283_709_5, 0.087_706_647_008_065_55),
        (98.0, 1.984_467_454_508_481_8, 0.014_079_755_374_771_98),
        (999_998.0, 1.959_966_356_818_851_6, 0.012_419_489_502_480_95),
        (9_999_999_998.0, 1.959_963_984_777_281_4, 0.012_419_330_667_437_292),
        (f64::INFINITY, 1.959_963_984_540_054_3, 0.012_419_330_651_552_27),
    ];

    #[test]
    fn keeps_twelve_digits_at_any_degrees_of_freedom() {
        for (df, critical, p) in TABLE {
            let distribution = TestDistribution::new(df);
            assert!((distribution.critical_value(0.95) / critical - 1.0).abs() < 1e-12, "{df}");
            assert!((distribution.two_sided_p(-2.5) / p - 1.0).abs() < 1e-12, "{df}");
        }
    }

    #[test]
    fn extreme_arguments_give_probabilities_and_quantiles() {
        for df in [1e-300, 1e-3, 0.5, 1.0, 30.0, 1e15, 1e21, 1e300] {
            let distribution = TestDistribution::new(df);
            for t in [0.0, 1e-300, 1.0, 40.0, 1e150, 1e300, f64::INFINITY] {
                assert!((0.0..=1.0).contains(&distribution.two_sided_p(t)), "{df} {t}");
            }
            for level in [1e-300, 0.5, 1.0 - f64::EPSILON] {
                assert!(distribution.critical_value(level) >= 0.0, "{df:?} {level:?}");
            }
        }
    }
}
