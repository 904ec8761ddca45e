//! From a dataset and an objective to coefficients, with a bound on their error.
//!
//! Everything here works in scaled units: each column, and the square root of each weight, has been
//! multiplied by a power of two. [`Estimate::coefficients`] converts back to raw units.

mod bound;
mod dependence;
mod dual;
mod equations;
mod factor;
mod leverage;
mod method;
mod moments;
mod normal;
mod penalty;
mod rank;
mod routes;
mod solution;
mod stream;
mod summary;

use linreg_core::{Error, Result, Route};

use self::bound::Errors;
pub use self::bound::{Direction, Sensitivity};
pub use self::dependence::{Aliasing, Dependence, Relation};
pub use self::dual::MOST_PRIMAL_FALLBACK_SLOPES;
pub use self::equations::Explicit;
pub use self::factor::CholeskyFactor;
pub use self::leverage::{NEAR_ONE, ResidualsAndLeverages, leverages, remainders};
pub use self::method::Method;
pub use self::moments::Moments;
pub use self::penalty::{PenaltyScale, RAW_SLOPES, SlopeUnit};
pub use self::rank::sweep;
pub use self::solution::{Estimate, Factorization, Sample, Solution, TermSizes, gap};
pub use self::stream::{BatchSummation, PendingBatches, Stream};
pub use self::summary::Summary;
use crate::data::Dataset;
use crate::dense::Engine;
use crate::num::{Dd, exponent_of, times_power_of_two};
use crate::pass::Summation;
use crate::source::RowSource;

/// The objective RSS + λ‖slopes‖², and whether the intercept is free, penalised or absent.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    pub lambda: f64,
    pub intercept: Intercept,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intercept {
    Free,
    Penalised,
    Absent,
}

impl Objective {
    /// Lowers a column's exponent where that is needed to keep its scaled penalty in range.
    fn limit_exponent(&self, exponent: i32, root_exponent: i32) -> i32 {
        const LARGEST_ROOT: i32 = 16;
        if self.lambda == 0.0 {
            exponent
        } else {
            exponent.min(LARGEST_ROOT - root_exponent - exponent_of(self.lambda) / 2)
        }
    }

    /// λ in scaled units.
    fn penalty(&self, exponent: i32, root_exponent: i32) -> f64 {
        times_power_of_two(self.lambda, 2 * (exponent + root_exponent))
    }

    fn centring(&self, weight: Dd, root_exponent: i32) -> Centring {
        match self.intercept {
            Intercept::Free => Centring { absorbed: Dd::ONE, left: Dd::ZERO },
            Intercept::Absent => Centring { absorbed: Dd::ZERO, left: Dd::ONE },
            Intercept::Penalised => {
                let penalty = Dd::from(self.penalty(0, root_exponent).min(1e290));
                Centring {
                    absorbed: weight / (weight + penalty),
                    left: penalty / (weight + penalty),
                }
            }
        }
    }
}

/// How the intercept is eliminated. It equals `absorbed`·gap, where gap = ȳ − slopesᵀx̄. The other
/// share, `left`, adds Σw·left·gap² to the centred objective.
#[derive(Clone, Copy, Debug)]
struct Centring {
    absorbed: Dd,
    left: Dd,
}

/// How to solve the equations once they are summed.
#[derive(Clone, Copy)]
enum Factoring<'a> {
    /// By pivoted Cholesky in double-double, with the rank test.
    Sweep,
    /// In `f64`, without the columns that are known to depend on others.
    Backend(Method, &'a Dependence),
}

/// A solution with its error bounds, which may be too large to accept.
struct Attempt {
    solution: Solution,
    errors: Errors,
    dependence: Dependence,
    /// Whether a rank test in double-double might find more than `dependence`.
    may_be_aliased: bool,
}

impl Attempt {
    fn is_enough(&self) -> bool {
        !self.may_be_aliased && self.errors.excess() <= 1.0
    }

    fn by(mut self, route: Route) -> Solution {
        self.solution.factorization.sample.route = route;
        self.solution
    }
}

/// Whether to solve the N × N dual rather than the M × M normal equations.
pub fn is_wide(nrows: usize, slopes: usize) -> bool {
    /// Up to this many slopes, the normal equations are quick at any shape, and can say exactly
    /// which columns are aliased.
    const MOST_NEVER_WIDE_SLOPES: usize = 128;
    slopes > nrows.max(MOST_NEVER_WIDE_SLOPES)
}

/// A penalised least-squares problem without its data: the objective, penalty scale and engine.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub objective: Objective,
    pub penalty_scale: &'a PenaltyScale,
    pub aliasing: Aliasing,
    pub engine: &'a Engine,
}

impl<'a> Problem<'a> {
    pub fn least_squares(intercept: Intercept, engine: &'a Engine) -> Self {
        let objective = Objective { lambda: 0.0, intercept };
        Self { objective, penalty_scale: &RAW_SLOPES, aliasing: Aliasing::Smallest, engine }
    }

    /// Solves on the rows of any source, by the M × M normal equations.
    pub fn solve_tall(self, source: &dyn RowSource, method: Method) -> Result<Solution> {
        routes::solve(self, source, method)
    }

    /// Solves on the rows of a dataset, in the N × N dual if they are fewer than the slopes.
    pub fn solve(self, dataset: &Dataset<'_>, method: Method) -> Result<Solution> {
        let slopes = dataset.features();
        // Only the normal equations find empty cells of factors, where nothing can be predicted.
        let needs_dependences =
            self.objective.lambda == 0.0 && slopes <= dual::MOST_PRIMAL_FALLBACK_SLOPES;
        if is_wide(dataset.nrows(), slopes)
            && self.penalty_scale.is_uniform()
            && !(needs_dependences
                && (dataset.has_categories() || self.aliasing == Aliasing::DropLater))
        {
            match dual::solve(self, dataset, method)? {
                Some(solution) => return Ok(solution),
                None if slopes > dual::MOST_PRIMAL_FALLBACK_SLOPES => {
                    let advice = "the columns' scales are too far apart for so wide a design, so \
                                  rescale them";
                    return Err(Error::NoDigits { method: "the dual form", advice });
                }
                None => {}
            }
        }
        self.solve_tall(dataset, method)
    }
}

/// Runs a method that the caller named. Only double-double can tell aliasing from bad conditioning,
/// so after a doubtful attempt an extended sweep chooses the columns to leave out.
fn solve_by<Sums>(
    method: Method,
    mut sum: impl FnMut(Summation<'_>) -> Result<Sums>,
    attempt: impl Fn(&Sums, Factoring<'_>) -> Option<Attempt>,
) -> Result<Attempt> {
    let (summation, name) = match method {
        Method::Qr => (Summation::BackendQr, "Method::Qr"),
        Method::Svd => (Summation::BackendQr, "Method::Svd"),
        _ => (Summation::BackendGram, "Method::Cholesky"),
    };
    let sums = sum(summation)?;
    let without = |dependence: &Dependence| {
        attempt(&sums, Factoring::Backend(method, dependence))
            .filter(|attempt| attempt.errors.leave_a_digit())
    };
    let outcome = match without(&Dependence::default()) {
        Some(attempt) if !attempt.may_be_aliased => Some(attempt),
        _ => attempt(&sum(Summation::Extended)?, Factoring::Sweep)
            .and_then(|exact| without(&exact.dependence)),
    };
    outcome.ok_or(Error::NoDigits {
        method: name,
        advice: "the design is too ill-conditioned for it, so use Method::Auto",
    })
}

impl Method {
    fn route(self) -> Route {
        match self {
            Self::Auto => Route::Extended,
            Self::Cholesky => Route::Cholesky,
            Self::Qr => Route::Qr,
            Self::Svd => Route::Svd,
        }
    }
}
