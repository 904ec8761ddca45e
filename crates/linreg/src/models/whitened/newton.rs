//! One step of Newton's method in whitened coordinates, and the search along it.

use linreg_core::{Matrix, ROUNDING_UNIT, Solve, dot, norm};
use linreg_engine::dense::Engine;
use linreg_engine::pass::WhitenedSums;

/// `matrix` plus `ridge` times the identity.
pub(in crate::models) fn with_ridge(matrix: &Matrix, ridge: f64) -> Matrix {
    let mut raised = matrix.clone();
    (0..matrix.ncols()).for_each(|k| raised[(k, k)] += ridge);
    raised
}

/// The Cholesky factor of a Hessian, with damping that takes over only in directions whose
/// curvature is lost in rounding. `None` if the Hessian has a negative eigenvalue beyond that.
fn damped_cholesky(hessian: &Matrix, engine: &Engine) -> Option<Matrix> {
    let trace: f64 = (0..hessian.ncols()).map(|k| hessian[(k, k)]).sum();
    let damped = |units: f64| with_ridge(hessian, units * ROUNDING_UNIT * trace);
    let mut ladder = [4.0, 1e3, 1e6].into_iter().filter(|_| trace.is_finite());
    ladder.find_map(|units| engine.backend.cholesky(damped(units)))
}

pub(in crate::models) struct NewtonStep {
    pub direction: Vec<f64>,
    /// The rate at which the loss falls along `direction`.
    pub fall: f64,
    /// The trace of the inverse Hessian, which bounds the step that a pull of length 1 gives.
    pub compliance: f64,
    /// The length of a direction that the rounding of well-conditioned rows alone could give.
    pub noise: f64,
}

impl NewtonStep {
    /// The step for these sums, unless the Hessian is not positive semidefinite.
    pub fn of(sums: &WhitenedSums, engine: &Engine) -> Option<Self> {
        let (backend, root) = (&engine.backend, damped_cholesky(&sums.hessian, engine)?);
        let mut pull = Matrix::from_fn(sums.pull.len(), 1, |k, _| sums.pull[k]);
        backend.solve_triangle(&root, Solve::Transposed, &mut pull);
        let fall = dot(pull.as_slice(), pull.as_slice());
        backend.solve_triangle(&root, Solve::Direct, &mut pull);
        let compliance = norm(backend.invert_triangle(&root).as_slice()).powi(2);
        let noise = 4.0 * ROUNDING_UNIT * sums.squares.sqrt() * compliance;
        let direction = pull.as_slice().to_vec();
        fall.is_finite().then_some(Self { direction, fall, compliance, noise })
    }
}

/// Finds a step length at which a convex loss has mostly stopped falling. It tests the derivative,
/// which resolves that far more finely than values of the loss could.
pub(in crate::models) fn line_search(first_fall: f64, fall_at: impl Fn(f64) -> f64) -> f64 {
    let (mut short, mut long, mut distance) = (0.0, f64::INFINITY, 1.0);
    for _ in 0..100 {
        let fall = fall_at(distance);
        if (-0.01 * first_fall..=0.25 * first_fall).contains(&fall) {
            return distance;
        }
        *(if fall > 0.0 { &mut short } else { &mut long }) = distance;
        distance = match (short, long) {
            (_, f64::INFINITY) => 2.0 * short,
            (0.0, _) => long / 4.0,
            _ => (short + long) / 2.0,
        };
    }
    short
}
