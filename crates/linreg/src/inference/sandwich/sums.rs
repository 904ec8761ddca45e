//! The pass that sums the meat of a sandwich covariance: over rows, clusters or lags.

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, Operand, Result, WeightKind};
use linreg_engine::data::Dataset;
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, Tally};
use linreg_engine::pass::{Projection, Scores};
use linreg_engine::solve::{Factorization, NEAR_ONE, Solution, leverages};
use linreg_engine::source::RowSource;

use super::Sandwich;
use crate::inference::covariance::Covariance;

pub(super) struct MeatPass<'a> {
    pub source: &'a dyn RowSource,
    pub tally: Tally,
    pub engine: &'a Engine,
    pub factorization: &'a Factorization,
    /// Maps a row to its whitened coordinates and residual. `None` if every coefficient is aliased.
    pub projection: Option<Projection>,
    pub size: usize,
    axes: Option<Matrix>,
    /// The mean square of the weighted residuals.
    noise: f64,
}

impl<'a> MeatPass<'a> {
    pub fn new(
        source: &'a dyn RowSource,
        tally: Tally,
        engine: &'a Engine,
        Solution { factorization, estimates, .. }: &'a Solution,
        axes: Option<Matrix>,
    ) -> Self {
        let projection = factorization.has_feature_factor().then(|| {
            let directions = factorization.directions();
            let turned =
                axes.as_ref().map(|axes| engine.isa.product(&directions, &axes.map(Dd::from)));
            factorization.projection(&turned.unwrap_or(directions), &estimates[0])
        });
        let size = projection.as_ref().map_or(0, |projection| projection.weights.ncols() - 1);
        Self {
            source,
            tally,
            engine,
            factorization,
            projection,
            size,
            axes,
            noise: estimates[0].rss / tally.observations,
        }
    }

    /// The sandwich covariance of this `kind`, and whether some leverage is too near 1 for `f64`.
    pub fn sandwich(&self, kind: &Covariance) -> Result<(Sandwich, bool)> {
        let count = self.tally.observations;
        let df = (count
            - self.factorization.rank as f64
            - f64::from(self.factorization.sample.has_intercept()))
        .max(0.0);
        let (mut sandwich, mut needs_care) =
            (Sandwich { axes: self.axes.clone(), df, ..Sandwich::default() }, false);
        let mut factor = 1.0;
        match kind {
            Covariance::Cluster(_) => {
                let counts;
                (sandwich.meat, counts) = self.by_clusters(self.source.dataset().clusters())?;
                let listed: Vec<String> = counts.iter().take(2).map(usize::to_string).collect();
                sandwich.kind = format!("clustered, in {} clusters", listed.join(" and "));
                sandwich.df = counts.into_iter().min().map_or(0.0, |least| least as f64 - 1.0);
                factor = (count - 1.0) / df;
                // Residuals sum to zero over a cluster that has a coefficient of its own.
                sandwich.floor = 1e-24 * self.noise;
            }
            &Covariance::NeweyWest(lags) => {
                (sandwich.meat, sandwich.kind) =
                    (self.by_lags(lags)?, format!("Newey–West, with {lags} lags"))
            }
            _ => {
                let power = [Covariance::Hc2, Covariance::Hc3]
                    .iter()
                    .position(|known| known == kind)
                    .map_or(0, |k| k + 1);
                let part = self.meat_of_rows(power)?;
                sandwich.kind = format!("{kind:?}").to_uppercase();
                (sandwich.meat, sandwich.lone_rows, needs_care) =
                    (part.meat, part.lone_rows, part.needs_care);
                factor = if *kind == Covariance::Hc1 { count / df } else { 1.0 };
            }
        }
        let factor = if df == 0.0 {
            f64::NAN
        } else if self.noise == 0.0 {
            0.0
        } else {
            factor
        };
        sandwich.meat = sandwich.meat.map(|entry| entry * factor);
        Ok((sandwich, needs_care))
    }

    fn run<Part: Default + Send>(
        &self,
        dataset: &Dataset<'_>,
        least_rows: usize,
        work: impl Fn(&mut Part, &Scores<'_>) + Sync,
        consume: impl FnMut(Part) + Send,
    ) -> Result<()> {
        let cycles = 20 + self.size * (2 + self.size / 8);
        self.projection.as_ref().filter(|_| self.size > 0).map_or(Ok(()), |projection| {
            projection.run(
                &self.source.on(*dataset),
                self.engine,
                cycles,
                least_rows,
                work,
                consume,
            )
        })
    }

    /// Writes to `out` each row's whitened coordinates times its entry of `factors`.
    fn scaled(&self, scores: &Scores<'_>, factors: &[f64], out: &mut Matrix) {
        if out.nrows() != factors.len() {
            *out = Matrix::zeros(factors.len(), self.size);
        }
        self.engine.isa.run(
            #[inline(always)]
            || {
                for k in 0..self.size {
                    for ((out, value), factor) in
                        out.column_mut(k).iter_mut().zip(scores.values.column(k)).zip(factors)
                    {
                        *out = value * factor;
                    }
                }
            },
        );
    }

    fn add_squares(&self, meat: &mut Matrix, a: Operand<'_>, b: Operand<'_>) {
        if meat.ncols() != self.size {
            *meat = Matrix::zeros(self.size, self.size);
        }
        if self.size > 0 && a.shape().1 > 0 {
            self.engine.backend.add_product(meat, 1.0, a, b);
        }
    }

    /// The meat of HC0 to HC3, with each squared residual divided by (1 − leverage)^`power`.
    fn meat_of_rows(&self, power: usize) -> Result<RowSums> {
        let (dataset, isa, least) =
            (self.source.dataset(), self.engine.isa, self.factorization.least_complement());
        let (mut total, mut meat) = (RowSums::default(), Matrix::<Dd>::zeros(self.size, self.size));
        self.run(
            self.source.dataset(),
            0,
            |part: &mut RowSums, scores| {
                let mut factors = scores.values.column(self.size).to_vec();
                if dataset.weight_kind() == Some(WeightKind::Counts) {
                    for ((factor, root), row) in
                        factors.iter_mut().zip(scores.roots).zip(scores.rows.clone())
                    {
                        if *root > 0.0 {
                            *factor /= dataset.count(row).sqrt();
                        }
                    }
                }
                let complements = if power > 0 { leverages(scores, dataset).1 } else { Vec::new() };
                factors.iter_mut().zip(&complements).for_each(|(factor, complement)| {
                    *factor /= if power == 1 { complement.sqrt() } else { *complement }
                });
                for (i, &complement) in
                    complements.iter().enumerate().filter(|(_, complement)| **complement < NEAR_ONE)
                {
                    part.needs_care = true;
                    if complement <= least {
                        let row = self.source.dataset().x().source_row(scores.rows.start + i);
                        part.lone_rows
                            .push((row, (0..self.size).map(|k| scores.values[(i, k)]).collect()));
                        factors[i] = 0.0;
                    }
                }
                self.scaled(scores, &factors, &mut part.scratch);
                self.add_squares(&mut part.meat, Transposed(&part.scratch), Plain(&part.scratch));
            },
            |part| {
                isa.add_multiple(meat.as_mut_slice(), Dd::ONE, part.meat.map(Dd::from).as_slice());
                total.lone_rows.extend(part.lone_rows);
                total.needs_care |= part.needs_care;
            },
        )?;
        Ok(RowSums { meat: meat.map(|sum| sum.hi), ..total })
    }

    /// Folds the scores into parts: `start` makes a part, `take` adds a usable row's source index
    /// and score, and `consume` gets the parts, of `least_rows` or more, in order. A score is the
    /// row's whitened coordinates times its residual, zero-padded to [`length`](Self::length).
    pub(super) fn for_each_score<Part: Send>(
        &self,
        dataset: &Dataset<'_>,
        least_rows: usize,
        start: impl Fn() -> Part + Sync,
        take: impl Fn(&mut Part, usize, &[f64]) + Sync,
        mut consume: impl FnMut(Part) + Send,
    ) -> Result<()> {
        let (x, isa, length) = (dataset.x(), self.engine.isa, self.length());
        self.run(
            dataset,
            least_rows,
            |(part, columns, turned): &mut (Option<Part>, Matrix, Vec<f64>), scores| {
                let (part, nrows) = (part.get_or_insert_with(&start), scores.rows.len());
                self.scaled(scores, scores.values.column(self.size), columns);
                turned.resize(nrows * length, 0.0);
                isa.write_rows((columns.as_slice(), nrows), nrows, turned, length);
                let rows = scores.rows.clone().zip(turned.chunks_exact(length)).zip(scores.roots);
                isa.run(
                    #[inline(always)]
                    || {
                        for ((row, score), _) in rows.filter(|(_, root)| **root > 0.0) {
                            take(part, x.source_row(row), score);
                        }
                    },
                );
            },
            |(part, ..)| part.into_iter().for_each(&mut consume),
        )
    }

    pub(super) fn length(&self) -> usize {
        self.size.next_multiple_of(8).max(8)
    }

    /// Adds to `meat` the outer product of each padded score in `scores`, which lie end to end.
    pub(super) fn add_rows(&self, meat: &mut Matrix, scores: &[f64]) {
        for band in scores.chunks(BAND * self.length()) {
            let mut columns = Matrix::zeros(self.size, band.len() / self.length());
            band.chunks(self.length())
                .enumerate()
                .for_each(|(i, score)| columns.column_mut(i).copy_from_slice(&score[..self.size]));
            self.add_squares(meat, Plain(&columns), Transposed(&columns));
        }
    }
}

/// The number of scores whose outer products are summed in one matrix product.
pub(super) const BAND: usize = 256;

#[derive(Default)]
struct RowSums {
    meat: Matrix,
    lone_rows: Vec<(usize, Vec<f64>)>,
    needs_care: bool,
    scratch: Matrix,
}
