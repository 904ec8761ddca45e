//! The distribution of a coefficient over its standard error.

use cdflib::traits::{Continuous, ContinuousCdf};
use cdflib::{Normal, StudentsT};

pub(crate) enum TestDistribution {
    Student(StudentsT),
    Normal,
    /// There are no degrees of freedom.
    Undefined,
}

impl TestDistribution {
    pub fn new(df: f64) -> Self {
        /// Past this, the two agree to every digit.
        const AS_GOOD_AS_NORMAL: f64 = 1e22;
        if df > AS_GOOD_AS_NORMAL {
            Self::Normal
        } else {
            StudentsT::try_new(df).map_or(Self::Undefined, Self::Student)
        }
    }

    pub fn two_sided_p(&self, t: f64) -> f64 {
        match self {
            Self::Undefined => f64::NAN,
            _ if t.is_nan() => f64::NAN,
            _ if (t * t).is_infinite() => 0.0,
            Self::Student(student) => 2.0 * student.ccdf(t.abs()),
            Self::Normal => 2.0 * Normal::new(0.0, 1.0).ccdf(t.abs()),
        }
    }

    /// The t that |T| stays below with probability `level`.
    pub fn critical_value(&self, level: f64) -> f64 {
        let tail = (1.0 - level) / 2.0;
        match self {
            Self::Undefined => f64::NAN,
            Self::Normal => Normal::new(0.0, 1.0).inverse_ccdf(tail).unwrap_or(f64::NAN),
            // The library's search stops at 8 digits, and one Newton step doubles them. It fails
            // only for a quantile past 1e30.
            Self::Student(student) => student
                .inverse_ccdf(tail)
                .map_or(f64::INFINITY, |t| t + (student.ccdf(t) - tail) / student.pdf(t)),
        }
    }
}
