//! Automatic relevance determination, by exact maximisation over one α at a time (Bishop,
//! section 7.2.2).

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Error, Matrix, Result, Solve, dot};
use linreg_engine::dense::Backend;

use super::evidence::{Evidence, NoiseRule};

const MOST_ROUNDS: usize = 20_000;

/// The convergence tolerance. A change c from `best_variance` gains about c²/4 in log evidence.
const TOLERANCE: f64 = 1e-8;

/// On a plateau, or at the rounding level, changes never die out. The search then ends once this
/// many rounds have together gained less than `LEAST_GAIN`.
const PATIENCE: usize = 40;
const LEAST_GAIN: f64 = 1e-6;

/// An ARD regression of `target` on `columns`. `floor` is the RSS that no column can explain.
pub(super) struct Relevance<'a> {
    pub columns: &'a Matrix,
    pub target: &'a [f64],
    pub floor: f64,
    pub evidence: Evidence,
    /// `evidence.count`, but counting each row once whatever its frequency weight.
    pub rows: f64,
    pub backend: &'a Backend,
}

/// The best model in which all columns have one α.
pub(super) struct SharedPrior {
    pub variances: Vec<f64>,
    pub beta: f64,
    pub log_evidence: f64,
}

/// The log evidence that a column must gain to enter (`price`), and a cap on columns (`most`).
#[derive(Clone, Copy)]
struct Admission {
    price: f64,
    most: usize,
}

impl Admission {
    fn times(self, factor: f64) -> Self {
        Self { price: factor * self.price, ..self }
    }
}

/// The posterior of the columns that are in the model, in units of the noise.
struct Active {
    indices: Vec<usize>,
    columns: Matrix,
    /// `W`, where the covariance is `WWᵀ`.
    root: Matrix,
    mean: Matrix,
    objective: f64,
    log_determinant: f64,
}

/// The prior variance that maximises the evidence for a column with `sparsity` s and `quality` q
/// given the other columns, and the size of the change from `variance`. The best variance is zero
/// unless the column gains at least `price` in log evidence.
fn best_variance(variance: f64, sparsity: f64, quality: f64, beta: f64, price: f64) -> (f64, f64) {
    if sparsity <= 0.0 {
        return (0.0, 0.0);
    }
    let excess = (beta * quality * quality / sparsity - 1.0).max(0.0);
    let best = if (excess - excess.ln_1p()) / 2.0 >= price { excess / sparsity } else { 0.0 };
    (best, ((sparsity * best).ln_1p() - (sparsity * variance).ln_1p()).abs())
}

impl Relevance<'_> {
    /// Maximises the evidence. Returns each column's ratio of prior to noise variance, and β.
    ///
    /// Among many columns, some always fit the noise, which lowers the estimated noise and admits
    /// still more. So once the M `candidates` exceed half the N rows, each must gain a price in log
    /// evidence, which is ln(M/N) + 2 for M ≥ N. `shared` is the best fit with a single α.
    pub fn maximise(&self, shared: SharedPrior, candidates: usize) -> Result<(Vec<f64>, f64)> {
        let is_determined = candidates <= self.target.len();
        let variances = if is_determined {
            shared.variances.clone()
        } else {
            vec![0.0; shared.variances.len()]
        };
        let crowding = candidates as f64 / (self.rows + 1.0);
        if crowding <= 0.5 || matches!(self.evidence.rule, NoiseRule::Fixed(_)) {
            return self
                .climb(variances, Admission { price: 0.0, most: usize::MAX })
                .map(|found| self.without_dependent_columns(found));
        }
        let is_wide = candidates as f64 >= self.rows;
        let admission = Admission {
            price: self.with_repeats(if crowding < 1.0 {
                4.0 * crowding - 2.0
            } else {
                crowding.ln() + 2.0
            }),
            most: if is_wide { (self.rows / 2.0).ceil() as usize } else { usize::MAX },
        };
        // Columns that each miss the price may earn it together, once the noise estimate falls.
        let direct = self.climb(variances, admission)?;
        let lenient = self.climb(direct.0.clone(), admission.times(0.2))?;
        let pruned = self.prune(lenient.0, admission)?;
        let sparse = self.better(direct, pruned, admission);
        // If most columns matter, none earns its price, and a single α is the better model.
        let priced_evidence_of_variances = self.priced_evidence_of_variances(&sparse.0, admission);
        let is_dense = self.rows >= self.evidence.count
            && shared.log_evidence > priced_evidence_of_variances + 2.0;
        Ok(if is_dense {
            (shared.variances, shared.beta)
        } else {
            self.without_dependent_columns(sparse)
        })
    }

    /// Removes the least determined column of an exact fit until the rest are independent. The
    /// priors of such a fit are too weak to share a slope among dependent columns.
    fn without_dependent_columns(&self, (mut variances, beta): (Vec<f64>, f64)) -> (Vec<f64>, f64) {
        const VERY_WEAK: f64 = 1e20;
        const UNDETERMINED: f64 = 1e-8;
        while self.floor == 0.0 && variances.iter().any(|&variance| variance > VERY_WEAK) {
            let active = self.posterior(&variances);
            let lengths = active.indices.iter().zip(active.root.row_lengths());
            let doubts = lengths.map(|(&j, length)| (j, length * length / variances[j]));
            match doubts.max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((j, doubt)) if doubt > UNDETERMINED => variances[j] = 0.0,
                _ => break,
            }
        }
        (variances, beta)
    }

    /// Adjusts `price` for frequency weights, which multiply what a column gains by fitting the
    /// noise, but not its Occam factor.
    fn with_repeats(&self, price: f64) -> f64 {
        const TYPICAL_OCCAM_FACTOR: f64 = 1.5;
        let repeats = (self.evidence.count / self.rows).max(1.0);
        repeats * price + (repeats - 1.0) * TYPICAL_OCCAM_FACTOR
    }

    /// Climbs at higher prices and then again at the original one, and keeps the best result. This
    /// breaks up groups of columns that fit only noise but hold one another in the model.
    fn prune(&self, variances: Vec<f64>, admission: Admission) -> Result<(Vec<f64>, f64)> {
        let mut best = self.climb(variances, admission)?;
        let mut thinned = best.0.clone();
        for factor in [1.5, 2.25, 3.4] {
            thinned = self.climb(thinned, admission.times(factor))?.0;
            best = self.better(best, self.climb(thinned.clone(), admission)?, admission);
        }
        Ok(best)
    }

    /// Returns `first`, unless `second` has a clearly higher log evidence net of prices.
    fn better(
        &self,
        first: (Vec<f64>, f64),
        second: (Vec<f64>, f64),
        admission: Admission,
    ) -> (Vec<f64>, f64) {
        let is_better = self.priced_evidence_of_variances(&second.0, admission)
            > self.priced_evidence_of_variances(&first.0, admission) + 100.0 * LEAST_GAIN;
        if is_better { second } else { first }
    }

    /// The log evidence of these prior variances, less the price of their columns.
    fn priced_evidence_of_variances(&self, variances: &[f64], admission: Admission) -> f64 {
        self.priced_evidence(&self.posterior(variances), admission.price)
    }

    /// Flags the `chosen` columns too strong to be noise, even as the best of many candidates.
    pub fn clearly_relevant(&self, chosen: Vec<f64>) -> Result<Vec<bool>> {
        let is_chosen: Vec<bool> = chosen.iter().map(|&variance| variance > 0.0).collect();
        let candidates =
            self.columns.columns().filter(|column| column.iter().any(|&x| x != 0.0)).count() as f64;
        if candidates <= 0.5 * (self.rows + 1.0) {
            return Ok(is_chosen);
        }
        let admission = Admission {
            price: self.with_repeats(candidates.ln() + 0.5),
            most: (self.rows / 2.0) as usize,
        };
        let (variances, _) = self.prune(chosen, admission)?;
        Ok(is_chosen
            .iter()
            .zip(variances)
            .map(|(&is_chosen, variance)| is_chosen && variance > 0.0)
            .collect())
    }

    fn priced_evidence(&self, active: &Active, price: f64) -> f64 {
        let beta = self.evidence.beta(active.objective);
        self.evidence.log(beta, active.objective, active.log_determinant)
            - price * active.indices.len() as f64
    }

    fn climb(
        &self,
        mut variances: Vec<f64>,
        Admission { price, most }: Admission,
    ) -> Result<(Vec<f64>, f64)> {
        // This holds the log evidence and the round of the last significant gain.
        let mut record = (f64::NEG_INFINITY, 0);
        for round in 0..MOST_ROUNDS {
            let active = self.posterior(&variances);
            let beta = self.evidence.beta(active.objective);
            let log_evidence = self.priced_evidence(&active, price);
            if log_evidence > record.0 + LEAST_GAIN {
                record = (log_evidence, round);
            } else if round > record.1 + PATIENCE {
                return Ok((variances, beta));
            }
            let mut revised = variances.clone();
            let moved = self.revise(&active, beta, price, &mut revised);
            let (factor, leap) = self.beta_update(&active, beta, &variances);
            if leap > 2.0 * moved.max(TOLERANCE) {
                variances.iter_mut().for_each(|variance| *variance *= factor);
                continue;
            }
            // A new column joins only if its change is larger than that of any column in the model.
            let has_room = active.indices.len() < most;
            match has_room.then(|| self.best_newcomer(&active, beta, price, &variances)).flatten() {
                Some((j, variance, change)) if change > moved.max(TOLERANCE) => {
                    variances[j] = variance
                }
                _ if moved <= TOLERANCE => return Ok((revised, beta)),
                _ => variances = revised,
            }
        }
        Err(Error::NotConverged {
            what: "Prior::ard",
            steps: MOST_ROUNDS,
            advice: "give the noise, or use fewer columns",
        })
    }

    fn posterior(&self, variances: &[f64]) -> Active {
        let indices: Vec<usize> = (0..variances.len()).filter(|&j| variances[j] > 0.0).collect();
        let (height, count) = (self.target.len(), indices.len());
        let columns = Matrix::from_fn(height, count, |i, k| self.columns[(i, indices[k])]);
        let triangle = self.backend.qr_triangle(&Matrix::from_fn(
            height + count + 1,
            count + 1,
            |i, k| match (i < height, k < count) {
                (true, true) => columns[(i, k)],
                (true, false) => self.target[i],
                (false, true) if i == height + k => variances[indices[k]].sqrt().recip(),
                _ => 0.0,
            },
        ));
        let (mut root, mut mean) = (
            Matrix::from_fn(count, count, |i, k| triangle[(i, k)]),
            Matrix::from_fn(count, 1, |i, _| triangle[(i, count)]),
        );
        if count > 0 {
            self.backend.solve_triangle(&root, Solve::Direct, &mut mean);
            root = self.backend.invert_triangle(&root);
        }
        let log_determinant =
            (0..count).map(|k| (triangle[(k, k)].powi(2) * variances[indices[k]]).ln()).sum();
        let objective = self.floor + triangle[(count, count)].powi(2);
        Active { indices, columns, root, mean, objective, log_determinant }
    }

    /// The factor by which β would grow with each α held fixed (Bishop's equation 3.95), and the
    /// size of that change. Without this step, a nearly interpolating model converges slowly.
    fn beta_update(&self, active: &Active, beta: f64, variances: &[f64]) -> (f64, f64) {
        let NoiseRule::Free { limit } = self.evidence.rule else { return (1.0, 0.0) };
        let fitted = self.backend.product(Plain(&active.columns), Plain(&active.mean));
        let misfit: f64 = self
            .target
            .iter()
            .zip(fitted.column(0))
            .map(|(target, fitted)| (target - fitted).powi(2))
            .sum();
        let shrinkage: f64 = active
            .root
            .row_lengths()
            .iter()
            .zip(&active.indices)
            .map(|(length, &j)| length * length / variances[j])
            .sum();
        let unspent = self.evidence.count - active.indices.len() as f64 + shrinkage;
        if unspent <= 0.0 {
            return (1.0, 0.0);
        }
        let factor = (unspent / (self.floor + misfit)).min(limit) / beta;
        (factor, factor.ln().abs() * unspent.min(1.0).sqrt())
    }

    /// Gives each column in the model its best variance in turn. Returns the largest change.
    fn revise(&self, active: &Active, beta: f64, price: f64, variances: &mut [f64]) -> f64 {
        let mut covariance = self.backend.product(Plain(&active.root), Transposed(&active.root));
        let (mut mean, mut moved) = (active.mean.column(0).to_vec(), 0.0_f64);
        for (k, &j) in active.indices.iter().enumerate() {
            let (own, column) = (covariance[(k, k)], covariance.column(k).to_vec());
            // Cancellation has ruined this entry, so the other columns wait for the next round.
            if own < 1e-6 * (k..column.len()).map(|i| active.root[(k, i)].powi(2)).sum::<f64>() {
                return moved.max(1.0);
            }
            let (best, change) = best_variance(
                variances[j],
                1.0 / own - 1.0 / variances[j],
                mean[k] / own,
                beta,
                price,
            );
            let step = if best == 0.0 {
                1.0 / own
            } else {
                1.0 / (own + 1.0 / (1.0 / best - 1.0 / variances[j]))
            };
            for i in k + 1..column.len() {
                mean[i] -= step * column[i] * mean[k];
                covariance
                    .column_mut(i)
                    .iter_mut()
                    .zip(&column)
                    .skip(k)
                    .for_each(|(entry, term)| *entry -= step * column[i] * term);
            }
            (variances[j], moved) = (best, moved.max(change));
        }
        moved
    }

    /// The excluded column that would change the model most, its variance, and that change.
    fn best_newcomer(
        &self,
        active: &Active,
        beta: f64,
        price: f64,
        variances: &[f64],
    ) -> Option<(usize, f64, f64)> {
        let (outside, residuals) = self.residuals(active, variances);
        let of_target = residuals.column(outside.len());
        let candidates = outside.iter().zip(residuals.columns()).map(|(&j, own)| {
            let (variance, change) =
                best_variance(0.0, dot(own, own), dot(own, of_target), beta, price);
            (j, variance, change)
        });
        candidates.max_by(|a, b| a.2.total_cmp(&b.2))
    }

    /// The indices of the zero-variance columns, and their penalised residuals, then the target's.
    pub fn residuals_given(&self, variances: &[f64]) -> (Vec<usize>, Matrix) {
        self.residuals(&self.posterior(variances), variances)
    }

    /// Penalised residuals, whose inner products give sparsity and quality without cancellation.
    fn residuals(&self, active: &Active, variances: &[f64]) -> (Vec<usize>, Matrix) {
        let outside: Vec<usize> = (0..variances.len()).filter(|&j| variances[j] == 0.0).collect();
        let column = |k: usize| outside.get(k).map_or(self.target, |&j| self.columns.column(j));
        let others = Matrix::from_fn(self.target.len(), outside.len() + 1, |i, k| column(k)[i]);
        let whitened = self.backend.product(Plain(&active.columns), Plain(&active.root));
        let projected = self.backend.product(Transposed(&whitened), Plain(&others));
        let (fitted, fits) = (
            self.backend.product(Plain(&whitened), Plain(&projected)),
            self.backend.product(Plain(&active.root), Plain(&projected)),
        );
        let height = self.target.len();
        let deviations: Vec<f64> = active.indices.iter().map(|&j| variances[j].sqrt()).collect();
        let residuals = Matrix::from_fn(height + deviations.len(), others.ncols(), |i, k| match i
            .checked_sub(height)
        {
            None => others[(i, k)] - fitted[(i, k)],
            Some(i) => fits[(i, k)] / deviations[i],
        });
        (outside, residuals)
    }
}
