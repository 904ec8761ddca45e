//! Automatic relevance determination, by exact maximisation over one α at a time (Bishop,
//! section 7.2.2).

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Backend, Error, Matrix, Result, Solve, dot};

use super::evidence::{Evidence, Rule};

const MOST_ROUNDS: usize = 20_000;

/// A change of c gains about c²/4 in log evidence.
const TOLERANCE: f64 = 1e-8;

/// On a plateau, or at the rounding level, changes never die out. The climb then ends once this
/// many rounds have together gained less than `LEAST_GAIN`.
const PATIENCE: usize = 40;
const LEAST_GAIN: f64 = 1e-6;

/// Fits `target` to `columns`, beyond a residual `floor`.
pub(super) struct Relevance<'a> {
    pub columns: &'a Matrix,
    pub target: &'a [f64],
    pub floor: f64,
    pub evidence: Evidence,
    pub backend: &'a Backend,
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

/// The prior variance that maximises the evidence, for a column with this `sparsity` s and
/// `quality` q given all others, and how far that is from `variance`.
fn best_variance(variance: f64, sparsity: f64, quality: f64, beta: f64) -> (f64, f64) {
    if sparsity <= 0.0 {
        return (0.0, 0.0);
    }
    let best = (beta * quality * quality / sparsity - 1.0).max(0.0) / sparsity;
    (best, ((sparsity * best).ln_1p() - (sparsity * variance).ln_1p()).abs())
}

impl Relevance<'_> {
    /// Each column's prior variance over the noise's, starting from `variances`, and β.
    pub fn maximise(&self, mut variances: Vec<f64>) -> Result<(Vec<f64>, f64)> {
        // The best log evidence that was a real gain, and its round.
        let mut record = (f64::NEG_INFINITY, 0);
        for round in 0..MOST_ROUNDS {
            let active = self.posterior(&variances);
            let beta = self.evidence.beta(active.objective);
            let log_evidence = self.evidence.log(beta, active.objective, active.log_determinant);
            if log_evidence > record.0 + LEAST_GAIN {
                record = (log_evidence, round);
            } else if round > record.1 + PATIENCE {
                return Ok((variances, beta));
            }
            let mut revised = variances.clone();
            let moved = self.revise(&active, beta, &mut revised);
            let (factor, leap) = self.noise_leap(&active, beta, &variances);
            if leap > 2.0 * moved.max(TOLERANCE) {
                variances.iter_mut().for_each(|variance| *variance *= factor);
                continue;
            }
            // One column joins only when it gains more than those in the model did.
            match self.best_newcomer(&active, beta, &variances) {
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

    /// The factor by which β would grow if each α stayed as it is (Bishop's equation 3.95), and
    /// the change that makes. Without it, a model that nearly interpolates only creeps.
    fn noise_leap(&self, active: &Active, beta: f64, variances: &[f64]) -> (f64, f64) {
        let Rule::Free { limit } = self.evidence.rule else { return (1.0, 0.0) };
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
    fn revise(&self, active: &Active, beta: f64, variances: &mut [f64]) -> f64 {
        let mut covariance = self.backend.product(Plain(&active.root), Transposed(&active.root));
        let (mut mean, mut moved) = (active.mean.column(0).to_vec(), 0.0_f64);
        for (k, &j) in active.indices.iter().enumerate() {
            let (own, column) = (covariance[(k, k)], covariance.column(k).to_vec());
            // Earlier steps have cancelled this entry, so leave the rest to the next round.
            if own < 1e-6 * (k..column.len()).map(|i| active.root[(k, i)].powi(2)).sum::<f64>() {
                return moved.max(1.0);
            }
            let (best, change) =
                best_variance(variances[j], 1.0 / own - 1.0 / variances[j], mean[k] / own, beta);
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

    /// The column outside the model that would change it most, its variance, and that change.
    fn best_newcomer(
        &self,
        active: &Active,
        beta: f64,
        variances: &[f64],
    ) -> Option<(usize, f64, f64)> {
        let outside: Vec<usize> = (0..variances.len()).filter(|&j| variances[j] == 0.0).collect();
        let column = |k: usize| outside.get(k).map_or(self.target, |&j| self.columns.column(j));
        let others = Matrix::from_fn(self.target.len(), outside.len() + 1, |i, k| column(k)[i]);
        let whitened = self.backend.product(Plain(&active.columns), Plain(&active.root));
        let projected = self.backend.product(Transposed(&whitened), Plain(&others));
        let (fitted, fits) = (
            self.backend.product(Plain(&whitened), Plain(&projected)),
            self.backend.product(Plain(&active.root), Plain(&projected)),
        );
        // Each column's penalised residual. Products of these give s and q without cancellation.
        let residual = |k: usize| -> Vec<f64> {
            let unfitted =
                column(k).iter().zip(fitted.column(k)).map(|(value, fitted)| value - fitted);
            unfitted
                .chain(
                    fits.column(k)
                        .iter()
                        .zip(&active.indices)
                        .map(|(fit, &j)| fit / variances[j].sqrt()),
                )
                .collect()
        };
        let of_target = residual(outside.len());
        let candidates = outside.iter().enumerate().map(|(k, &j)| {
            let own = residual(k);
            let (variance, change) =
                best_variance(0.0, dot(&own, &own), dot(&own, &of_target), beta);
            (j, variance, change)
        });
        candidates.max_by(|a, b| a.2.total_cmp(&b.2))
    }
}
