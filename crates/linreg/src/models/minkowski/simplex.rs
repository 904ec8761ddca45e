//! Least absolute deviations, by a simplex method that passes many vertices in a step, after
//! Barrodale and Roberts (1973).
//!
//! The optimum fits as many rows exactly as there are coefficients. Only rows near the fit can be
//! among them, so the rest just keep their sign, as in Portnoy and Koenker (1997).

use linreg_core::Operand::Plain;
use linreg_core::{Error, Matrix, ROUNDING_UNIT, Result, dot, norm};
use linreg_engine::dense::Engine;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::whitened::WhitenedRows;

fn not_converged(steps: usize) -> Error {
    Error::NotConverged {
        what: "the simplex method",
        steps,
        advice: "the weights or the rows differ too much in size",
    }
}

/// Moves `rows` to the least-absolute-deviations fit. Returns whether other fits tie with it.
pub(super) fn minimise(rows: &mut WhitenedRows<'_>) -> Result<bool> {
    /// Ties would stall the method, so the residuals are perturbed by this share of their size.
    const JIGGLE: f64 = 1e-9;
    const ROUNDS: usize = 40;
    if rows.z.ncols() == 0 {
        return Ok(false);
    }
    let (mut size, mut rng) = (rows.typical_residual(), Xoshiro256PlusPlus::seed_from_u64(0));
    for _ in 0..ROUNDS {
        let jiggled = rows
            .residuals
            .iter()
            .map(|r| r + JIGGLE * (r.abs() + size) * rng.random_range(-1.0..1.0))
            .collect();
        let (vertex, step, signs) = solve(&rows.z, jiggled, rows.engine)?;
        rows.step(&step);
        vertex.refine_vertex(rows, &vec![0.0; step.len()])?;

        // The vertex is optimal unless the perturbation flipped a sign. If so, retry on that scale.
        let wrong = rows
            .residuals
            .iter()
            .zip(&signs)
            .zip(rows.floors())
            .filter(|((r, sign), floor)| *r * *sign < -floor);
        size = wrong.map(|((r, _), _)| r.abs()).fold(0.0, f64::max);
        if size == 0.0 {
            rows.uncertainty = 16.0 * ROUNDING_UNIT * rows.typical_residual();
            return vertex.centre(rows, &signs);
        }
    }
    Err(not_converged(ROUNDS))
}

/// Returns the optimal vertex, the step to it, and the sign of each residual there.
fn solve(
    z: &Matrix,
    mut residuals: Vec<f64>,
    engine: &Engine,
) -> Result<(Vertex, Vec<f64>, Vec<f64>)> {
    let (nrows, size) = (z.nrows(), z.ncols());
    let mut count = (2 * (nrows * size).isqrt()).max(16 * size);
    let warm_start =
        if 2 * count < nrows { warm_start(z, &mut residuals, engine) } else { vec![0.0; size] };
    let lengths = z.row_lengths();
    let mut nearest: Vec<(f64, usize)> =
        residuals.iter().zip(&lengths).map(|(r, length)| r.abs() / length).zip(0..).collect();
    loop {
        count = if 2 * count < nrows { count } else { nrows };
        nearest.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));
        let live: Vec<usize> = nearest[..count].iter().map(|&(_, i)| i).collect();
        let mut signs: Vec<f64> = residuals.iter().map(|r| r.signum()).collect();
        live.iter().for_each(|&i| signs[i] = 0.0);
        let mut simplex = Simplex {
            z: Matrix::from_fn(count, size, |i, k| z[(live[i], k)]),
            residuals: live.iter().map(|&i| residuals[i]).collect(),
            signs: live.iter().map(|&i| residuals[i].signum()).collect(),
            fixed_pull: negative_gradient(z, &signs, engine),
            step: vec![0.0; size],
            basis: vec![None; size],
            edges: Matrix::identity(size),
            engine,
        };
        let duals = simplex.run();
        let kept_signs = || {
            z.times(&simplex.step)
                .iter()
                .zip(&residuals)
                .zip(&signs)
                .all(|((change, r), sign)| (r - change) * sign >= 0.0)
        };
        match duals.filter(|_| kept_signs()) {
            Some(duals) => {
                live.iter().zip(&simplex.signs).for_each(|(&i, &sign)| signs[i] = sign);
                let step = warm_start.iter().zip(&simplex.step).map(|(a, b)| a + b).collect();
                let rows = simplex.basis.iter().flatten().map(|&i| live[i]).collect();
                return Ok((Vertex { rows, edges: simplex.edges, duals }, step, signs));
            }
            None if count == nrows => return Err(not_converged(Simplex::most_steps(size))),
            None => count *= 3,
        }
    }
}

/// Zᵀ·signs: minus the gradient of the loss.
fn negative_gradient(z: &Matrix, signs: &[f64], engine: &Engine) -> Vec<f64> {
    z.columns().map(|column| engine.isa.dot(column, signs)).collect()
}

/// A warm start by steepest descent. The columns are orthonormal, so a few steps come close.
fn warm_start(z: &Matrix, residuals: &mut [f64], engine: &Engine) -> Vec<f64> {
    const STEPS: usize = 12;
    let (mut step, mut signs) = (vec![0.0; z.ncols()], vec![0.0; z.nrows()]);
    for _ in 0..STEPS {
        signs.iter_mut().zip(&*residuals).for_each(|(sign, r)| *sign = r.signum());
        let direction = negative_gradient(z, &signs, engine);
        let changes = z.times(&direction);
        let mut crossings = crossings(residuals, &signs, &changes);
        let Some(passed) = lowest_point(&mut crossings, dot(&direction, &direction)) else { break };
        engine.isa.axpy(&mut step, crossings[passed].distance, &direction);
        engine.isa.axpy(residuals, -crossings[passed].distance, &changes);
        if passed * passed < z.nrows() * z.ncols() / 16 {
            break;
        }
    }
    step
}

/// A point on a search line where a residual crosses zero, so that the loss's slope rises.
#[derive(Clone, Copy, Default)]
struct Crossing {
    distance: f64,
    rise: f64,
    row: usize,
}

fn crossings(residuals: &[f64], signs: &[f64], changes: &[f64]) -> Vec<Crossing> {
    // A change that is only rounding must never become a pivot.
    let least = 1e-13 * norm(changes) / (changes.len() as f64).sqrt();
    let (mut all, mut count) = (vec![Crossing::default(); changes.len()], 0);
    for (row, ((r, sign), change)) in residuals.iter().zip(signs).zip(changes).enumerate() {
        all[count] = Crossing { distance: (r / change).max(0.0), rise: 2.0 * change.abs(), row };
        count += usize::from(sign * change > least);
    }
    all.truncate(count);
    all
}

/// Exact line search by weighted median. Partly sorts the crossings by distance, and returns the
/// index of the first at which their rises add up to `fall`, the initial rate of descent.
fn lowest_point(crossings: &mut [Crossing], mut fall: f64) -> Option<usize> {
    let mut range = 0..crossings.len();
    // The minimum is usually among the first crossings, so the first split guesses its place.
    let mut share = 2.0 * fall / crossings.iter().map(|crossing| crossing.rise).sum::<f64>();
    while !range.is_empty() {
        let middle = (share.min(0.5) * range.len() as f64) as usize;
        let (before, pivot, _) = crossings[range.clone()]
            .select_nth_unstable_by_key(middle, |crossing| crossing.distance.to_bits());
        let used: f64 = before.iter().map(|crossing| crossing.rise).sum();
        if middle > 0 && used >= fall {
            range.end = range.start + middle;
        } else if used + pivot.rise >= fall {
            return Some(range.start + middle);
        } else {
            (fall, range.start) = (fall - used - pivot.rise, range.start + middle + 1);
        }
        share = 0.5;
    }
    (range.end < crossings.len()).then_some(range.end)
}

/// The simplex state on the live rows, those near the fit. The rest only add `fixed_pull`.
struct Simplex<'a> {
    z: Matrix,
    residuals: Vec<f64>,
    /// The sign of each residual, or zero for a row of the simplex basis.
    signs: Vec<f64>,
    fixed_pull: Vec<f64>,
    step: Vec<f64>,
    /// The rows that are fitted exactly. At first there are none.
    basis: Vec<Option<usize>>,
    /// Column k moves the fit at row k of the basis by 1, and at the others not at all.
    edges: Matrix,
    engine: &'a Engine,
}

/// How far rounding alone may push the dual variable of an edge past 1.
fn pivot_tolerance(edge: &[f64]) -> f64 {
    1e-12 * (1.0 + norm(edge))
}

impl Simplex<'_> {
    fn most_steps(size: usize) -> usize {
        1000 + 200 * size
    }

    /// Pivots to the optimum, and returns the dual variables: minus the gradient along each edge,
    /// at most 1 in size. `None` if the live rows do not bound the loss, or the steps run out.
    fn run(&mut self) -> Option<Vec<f64>> {
        let (mut total, mut is_fresh) = (self.negative_gradient(), false);
        for _ in 0..Self::most_steps(self.step.len()) {
            let duals: Vec<f64> = self.edges.columns().map(|edge| dot(edge, &total)).collect();
            let fall = |k: usize| duals[k].abs() - f64::from(self.basis[k].is_some());
            let is_open = |&k: &usize| {
                self.basis[k].is_none() || fall(k) > pivot_tolerance(self.edges.column(k))
            };
            let steepness = |k: usize| {
                (self.basis[k].is_none(), (fall(k) / norm(self.edges.column(k))).to_bits())
            };
            match (0..duals.len()).filter(is_open).max_by_key(|&k| steepness(k)) {
                Some(k) => {
                    self.follow(k, duals[k].signum(), fall(k), &mut total)?;
                    is_fresh = false;
                }
                None if is_fresh => return Some(duals),
                None => {
                    self.refresh_edges();
                    (total, is_fresh) = (self.negative_gradient(), true);
                }
            }
        }
        None
    }

    fn negative_gradient(&self) -> Vec<f64> {
        negative_gradient(&self.z, &self.signs, self.engine)
            .iter()
            .zip(&self.fixed_pull)
            .map(|(live, fixed)| live + fixed)
            .collect()
    }

    fn set_sign(&mut self, row: usize, sign: f64, negative_gradient: &mut [f64]) {
        let change = sign - std::mem::replace(&mut self.signs[row], sign);
        negative_gradient
            .iter_mut()
            .enumerate()
            .for_each(|(k, sum)| *sum += change * self.z[(row, k)]);
    }

    /// Goes along edge `k` to its lowest point, and takes the row there into the basis.
    fn follow(
        &mut self,
        k: usize,
        sign: f64,
        fall: f64,
        negative_gradient: &mut [f64],
    ) -> Option<()> {
        let direction: Vec<f64> = self.edges.column(k).iter().map(|entry| sign * entry).collect();
        let changes = self.z.times(&direction);
        let mut crossings = crossings(&self.residuals, &self.signs, &changes);
        let passed = lowest_point(&mut crossings, fall)?;
        let Crossing { distance, row, .. } = crossings[passed];
        self.engine.isa.axpy(&mut self.step, distance, &direction);
        self.engine.isa.axpy(&mut self.residuals, -distance, &changes);
        crossings[..passed].iter().for_each(|crossing| {
            self.set_sign(crossing.row, -self.signs[crossing.row], negative_gradient)
        });
        self.set_sign(row, 0.0, negative_gradient);
        if let Some(left) = self.basis[k].replace(row) {
            self.set_sign(left, -sign, negative_gradient);
        }

        let entering: Vec<f64> = (0..direction.len()).map(|l| self.z[(row, l)]).collect();
        for l in 0..direction.len() {
            let edge = self.edges.column_mut(l);
            let factor = if l == k { 1.0 } else { -dot(edge, &entering) };
            if l == k {
                edge.fill(0.0);
            }
            self.engine.isa.axpy(edge, factor / changes[row], &direction);
        }
        Some(())
    }

    /// Removes the rounding of many pivots from the inverse `edges`, by one Newton–Schulz step.
    fn refresh_edges(&mut self) {
        let (rows, size): (Vec<usize>, _) =
            (self.basis.iter().flatten().copied().collect(), self.basis.len());
        let (backend, mut defect) = (&self.engine.backend, Matrix::identity(size));
        backend.add_product(
            &mut defect,
            -1.0,
            Plain(&Matrix::from_fn(size, size, |i, k| self.z[(rows[i], k)])),
            Plain(&self.edges),
        );
        let edges = self.edges.clone();
        backend.add_product(&mut self.edges, 1.0, Plain(&edges), Plain(&defect));
    }
}

struct Vertex {
    rows: Vec<usize>,
    edges: Matrix,
    duals: Vec<f64>,
}

impl Vertex {
    /// Gives the vertex's rows the `wanted` residuals, by iterative refinement.
    fn refine_vertex(&self, rows: &mut WhitenedRows<'_>, wanted: &[f64]) -> Result<()> {
        let mut before = f64::INFINITY;
        loop {
            let gaps: Vec<f64> = rows
                .residuals_at(&self.rows)?
                .iter()
                .zip(wanted)
                .map(|(r, wanted)| r - wanted)
                .collect();
            let largest = gaps.iter().fold(0.0, |largest: f64, gap| largest.max(gap.abs()));
            if largest == 0.0 || largest >= 1e-3 * std::mem::replace(&mut before, largest) {
                break;
            }
            rows.step(&self.edges.times(&gaps));
        }
        rows.read_residuals()
    }

    /// Moves halfway along each edge on which the loss is flat, as the median of an even number of
    /// values does. Returns whether there was such an edge.
    fn centre(&self, rows: &mut WhitenedRows<'_>, signs: &[f64]) -> Result<bool> {
        let (mut wanted, mut residuals) = (vec![0.0; self.rows.len()], rows.residuals.clone());
        for (k, (edge, dual)) in self.edges.columns().zip(&self.duals).enumerate() {
            if dual.abs() >= 1.0 - pivot_tolerance(edge).min(1e-6) {
                let changes: Vec<f64> =
                    rows.z.times(edge).iter().map(|change| change * dual.signum()).collect();
                let nearest = crossings(&residuals, signs, &changes)
                    .into_iter()
                    .min_by_key(|crossing| crossing.distance.to_bits());
                let half = nearest.map_or(0.0, |crossing| crossing.distance / 2.0);
                rows.engine.isa.axpy(&mut residuals, -half, &changes);
                wanted[k] = -half * changes[self.rows[k]];
            }
        }
        let floor = rows.floors().fold(0.0, f64::max);
        let has_ties = wanted.iter().any(|residual| residual.abs() > floor);
        if has_ties {
            self.refine_vertex(rows, &wanted)?;
        }
        Ok(has_ties)
    }
}
