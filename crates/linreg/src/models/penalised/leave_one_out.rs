//! Exact leave-one-out for ridge: each row's residual divided by 1 − leverage.

use linreg_core::Operand::Plain;
use linreg_core::{DesignMatrix, Error, Matrix, Result, Target, dot};
use linreg_engine::data::Dataset;
use linreg_engine::num::Dd;
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::pass::Scores;
use linreg_engine::solve::{Intercept, gap, remainders};

use super::Penalty;
use super::ridge::{RidgeFit, Ridges};
use crate::fit::{Fit, Job};
use crate::limits;
use crate::models::ols::OlsFit;
use crate::quadratic::Spectrum;
use crate::resample::Score;

/// Each usable row's index in the dataset, the scaled square root of its weight, and its raw
/// leave-one-out residual.
type LeftOut = Vec<(usize, f64, f64)>;

impl RidgeFit {
    /// The leave-one-out residuals: each `y` less the prediction of the fit to all other rows, with
    /// this fit's penalty, basis and scales. A row with a count loses only one observation.
    ///
    /// A residual is NaN for a row that is dropped, or that the others say nothing about. For N
    /// rows, the cost is about two fits, not N.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit`](crate::Model::fit), or if the fit has a family.
    pub fn loo_residuals<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Vec<f64>> {
        if self.family().is_some() {
            let problem = "needs normal noise; with a family, use cross_validate";
            return Err(Error::Unsuitable { argument: "leave-one-out", problem });
        }
        let (x, y) = (x.lend("x")?, y.lend_target()?);
        self.left_out(&self.details.penalty, self.options().new_dataset_with(x.view(), y.view())?)
    }
}

impl OlsFit {
    /// The PRESS residuals: those of [`RidgeFit::loo_residuals`] with no penalty.
    ///
    /// # Errors
    ///
    /// As for [`Model::fit`](crate::Model::fit).
    pub fn loo_residuals<A, B>(
        &self,
        x: &(impl DesignMatrix<A> + ?Sized),
        y: &(impl Target<B> + ?Sized),
    ) -> Result<Vec<f64>> {
        self.with_fitted_rows(x.lend("x")?.view(), y.lend_target()?.view(), |dataset, rows| {
            Ok(rows.scatter(self.left_out(&Penalty::from(0.0), dataset)?))
        })
    }
}

impl<E> Fit<E> {
    fn left_out(&self, penalty: &Penalty, dataset: Dataset<'_>) -> Result<Vec<f64>> {
        let options = self.options().for_refit();
        limits::check_fit(dataset.nrows(), dataset.features(), true, 1)?;
        // A row of weight zero has been left out already.
        let (mut residuals, job) =
            (self.predictor.form().residuals(&dataset)?, Job::of_rows(&options, dataset));
        for (row, _, residual) in Ridges::new(&job, penalty)?.left_out(0, penalty.lambda)? {
            residuals[row] = residual;
        }
        Ok(residuals)
    }
}

/// For one λ, the sums of w·e² and of its square, where e is a leave-one-out residual.
#[derive(Clone, Copy, Default)]
struct LooSums {
    squares: f64,
    fourths: f64,
    /// Whether some row's leverage was too near 1 for `f64`.
    is_doubtful: bool,
}

impl Ridges<'_> {
    fn left_out(&self, target: usize, lambda: f64) -> Result<LeftOut> {
        let dataset = self.rows()?.with_target(target);
        if self.job.wide_rows().is_some() {
            let spectrum = self.spectrum()?;
            let is_enough = spectrum.condition_number(lambda) < 1e5 || !self.can_solve_directly();
            if let (Some((places, roots)), true) = (&spectrum.root.origins, is_enough) {
                return Ok(of_wide_rows(spectrum, &dataset, target, lambda, places, roots));
            }
        }
        let summary = self.job.summary()?.with_target(target);
        let (rows, solution) = remainders(self.problem(lambda), &dataset, &summary)?;
        let unit = solution.estimates[0].unit().size();
        let usable = rows.roots.iter().enumerate().filter(|(_, root)| **root > 0.0);
        Ok(usable
            .map(|(i, &root)| (i, root, rows.residuals[i] / rows.complements[i] / root * unit))
            .collect())
    }

    fn rows(&self) -> Result<&Dataset<'_>> {
        self.job.rows("leave-one-out (unlike Ridge::generalized)")
    }

    pub fn leave_one_out(&self, target: usize, lambdas: &[f64]) -> Result<Vec<Score>> {
        let dataset = self.rows()?;
        let spectrum = self.spectrum()?;
        let moments = &spectrum.root.moments;
        let unit = spectrum.root.target_unit(target).size();
        let is_shared = |&lambda: &f64| {
            self.job.wide_rows().is_none() && spectrum.condition_number(lambda) < 1e4
        };
        let shared: Vec<f64> = lambdas.iter().copied().filter(is_shared).collect();
        let mut in_one_pass = self.in_one_pass(target, &shared)?.into_iter();

        let known = lambdas.iter().map(|lambda| {
            is_shared(lambda).then(|| in_one_pass.next()).flatten().filter(|sums| !sums.is_doubtful)
        });

        let score = |(lambda, known): (&f64, Option<LooSums>)| {
            let (mut sums, count) = (known.unwrap_or_default(), moments.tally.observations);
            if known.is_none() {
                for (row, root, error) in self.left_out(target, *lambda)? {
                    let square = (root * error / unit).powi(2);
                    sums.squares += square;
                    sums.fourths += square * square / dataset.count(row).max(1.0);
                }
            }
            let spread = ((sums.fourths * count - sums.squares * sums.squares).max(0.0)
                / (count - 1.0))
                .sqrt();
            Ok(Score::new(sums.squares / moments.weight.hi, spread / moments.weight.hi, unit))
        };
        let cycles = if self.job.wide_rows().is_some() {
            lambdas.len() * spectrum.left.as_slice().len()
        } else {
            0
        };
        map_if_worthwhile(lambdas.iter().zip(known).collect(), cycles, score).into_iter().collect()
    }

    /// The sums for every λ in one pass, which projects each row on the principal directions once.
    fn in_one_pass(&self, target: usize, lambdas: &[f64]) -> Result<Vec<LooSums>> {
        let (spectrum, engine) = (self.spectrum()?, self.job.engine());
        let (root, mut sums) = (&spectrum.root, vec![LooSums::default(); lambdas.len()]);
        if lambdas.is_empty() {
            return Ok(sums);
        }
        let (directions, coordinates) = principal_directions(spectrum, target);
        let count = directions.ncols();
        let mut shares = Matrix::from_fn(count + 1, lambdas.len(), |k, _| f64::from(k < count));
        for (l, &lambda) in lambdas.iter().enumerate() {
            let penalised = spectrum.shares(lambda).take(spectrum.positive_values().len());
            shares
                .column_mut(l)
                .iter_mut()
                .zip(penalised)
                .for_each(|(share, (kept, _))| *share = kept);
        }
        let to_residuals = Matrix::from_fn(count + 1, lambdas.len(), |k, l| {
            coordinates.get(k).map_or(1.0, |along| -along * shares[(k, l)])
        });

        let (sample, zero) =
            (root.sample(), root.moments.estimate(target, vec![0.0; root.rows.ncols()]).0);
        let mut projection =
            sample.projection(&directions, &zero, f64::from(sample.has_intercept()));
        projection.extended = false;
        let dataset = &self.rows()?.with_target(target);
        projection.run(
            dataset,
            engine,
            lambdas.len() * (3 + count / 4),
            0,
            |part: &mut Vec<LooSums>, scores| {
                part.resize(lambdas.len(), LooSums::default());
                let leverages = engine
                    .backend
                    .product(Plain(&scores.values.map(|value| value * value)), Plain(&shares));
                let mut residuals =
                    engine.backend.product(Plain(scores.values), Plain(&to_residuals));
                add_block(part, &mut residuals, &leverages, scores, dataset);
            },
            |part| {
                for (sum, more) in sums.iter_mut().zip(part) {
                    (sum.squares, sum.fourths) =
                        (sum.squares + more.squares, sum.fourths + more.fourths);
                    sum.is_doubtful |= more.is_doubtful;
                }
            },
        )?;
        Ok(sums)
    }
}

fn add_block(
    sums: &mut [LooSums],
    residuals: &mut Matrix,
    leverages: &Matrix,
    scores: &Scores<'_>,
    dataset: &Dataset<'_>,
) {
    const DOUBTFUL: f64 = 1e-4;
    let isa = dataset.isa;

    let own_shares: Vec<f64> =
        scores.rows.clone().map(|row| 1.0 / dataset.count(row).max(1.0)).collect();
    let inverses: Vec<f64> = own_shares.iter().map(|share| share.sqrt()).collect();
    let mut squares = vec![0.0; inverses.len()];
    for (l, sums) in sums.iter_mut().enumerate() {
        let errors = residuals.column_mut(l);
        sums.is_doubtful |= isa.run(
            #[inline(always)]
            || {
                let mut is_doubtful = false;
                let rows = leverages.column(l).iter().zip(&own_shares).zip(&inverses);
                for ((error, square), ((leverage, share), inverse)) in
                    errors.iter_mut().zip(&mut squares).zip(rows)
                {
                    let complement = 1.0 - leverage * share;
                    is_doubtful |= complement < DOUBTFUL;
                    *error /= complement;
                    *square = *error * *error * inverse;
                }
                is_doubtful
            },
        );
        sums.squares += isa.dot(errors, errors);
        sums.fourths += isa.dot(&squares, &squares);
    }
}

/// A column of intercept and slopes for each principal direction, the penalised ones and then the
/// free ones, and the target's coordinate along each direction.
fn principal_directions(spectrum: &Spectrum, target: usize) -> (Matrix<Dd>, Vec<f64>) {
    let (moments, free) = (&spectrum.root.moments, spectrum.free_directions());
    let (count, features) = (spectrum.positive_values().len(), moments.shape.features);
    let along = Matrix::from_fn(spectrum.values.len(), count + free.len(), |k, l| {
        f64::from(k == l && l < count)
    });
    let coefficients = spectrum.coefficients(&along, |l| Some(&free[l.checked_sub(count)?][..]));

    let mut coordinates = spectrum.coordinates.column(target)[..count].to_vec();
    coordinates
        .extend(free.iter().map(|direction| dot(direction, spectrum.root.targets.column(target))));
    let mut directions = Matrix::zeros(
        features + 1,
        along.ncols() + usize::from(moments.intercept == Intercept::Free),
    );
    for (l, coefficients) in coefficients.columns().enumerate() {
        let (intercept, slopes) = directions.column_mut(l).split_at_mut(1);
        slopes
            .iter_mut()
            .zip(&coefficients[1..])
            .for_each(|(slope, &value)| *slope = Dd::from(value));
        intercept[0] = match moments.intercept {
            Intercept::Free => gap(Dd::ZERO, slopes, &moments.means),
            _ => Dd::from(coefficients[0]),
        };
    }
    if moments.intercept == Intercept::Free {
        directions[(0, along.ncols())] = (Dd::ONE / moments.weight).sqrt();
        coordinates.push(0.0);
    }
    (directions, coordinates)
}

/// Leave-one-out residuals for wide data. The singular vectors span the rows, so 1 − leverage is a
/// sum of positive terms, and nothing cancels.
fn of_wide_rows(
    spectrum: &Spectrum,
    dataset: &Dataset<'_>,
    target: usize,
    lambda: f64,
    places: &[usize],
    roots: &[f64],
) -> LeftOut {
    let left = &spectrum.left;
    let least = spectrum.positive_values().last().map_or(1.0, |value| value * value);
    let lambda = spectrum.scaled(lambda).max(1e-18 * least);
    let shares: Vec<f64> = spectrum.shares_at(lambda).map(|(_, left)| left).collect();
    let kept: Vec<f64> = shares
        .iter()
        .zip(spectrum.coordinates.column(target))
        .map(|(share, along)| share * along)
        .collect();
    let (residuals, mut complements) =
        (spectrum.engine.isa.times(left, &kept), vec![0.0; roots.len()]);
    spectrum.engine.isa.run(
        #[inline(always)]
        || {
            for (direction, share) in left.columns().zip(&shares) {
                complements
                    .iter_mut()
                    .zip(direction)
                    .for_each(|(sum, entry)| *sum += share * entry * entry);
            }
        },
    );

    let noise = 1e-26 * shares.iter().copied().fold(0.0, f64::max);
    let unit = spectrum.root.target_unit(target).size();
    let row = |i: usize| {
        let copies = dataset.count(places[i]).max(1.0);
        let complement = (copies - 1.0 + complements[i]) / copies;
        (
            places[i],
            roots[i],
            if complement > noise { residuals[i] / complement / roots[i] * unit } else { f64::NAN },
        )
    };
    (0..roots.len()).map(row).collect()
}
