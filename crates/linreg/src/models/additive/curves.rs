//! One smooth on its own: its values or its slopes, with pointwise and simultaneous bands.

use linreg_core::Operand::Plain;
use linreg_core::{DesignMatrix, Error, Matrix, MatrixView, Result, dot};
use linreg_engine::simd::BAND;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{ChiSquared, Distribution, StandardNormal};

use super::structure::SmoothTerm;
use super::uncertainty::length;
use super::{AdditiveFit, unknown};
use crate::basis::cubic::Banded;
use crate::distribution::TestDistribution;
use crate::{check, limits};

/// A smooth or its derivative at some points, with its posterior uncertainty.
#[derive(Clone, Debug)]
pub struct TermCurve {
    values: Vec<f64>,
    /// A column for each point. The inner product of two is their covariance.
    images: Matrix,
    df: f64,
}

impl TermCurve {
    /// The posterior mean at each point.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The standard error at each point.
    pub fn std_errors(&self) -> Vec<f64> {
        self.images.columns().map(length).collect()
    }

    /// The interval (low, high) at each point. Averaged along the curve, a share `level` of them
    /// hold the truth.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless `level` is strictly between 0 and 1.
    pub fn pointwise_band(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        check::probability("level", level)?;
        Ok(self.band(TestDistribution::new(self.df).critical_value(level)))
    }

    /// Intervals (low, high) that hold the truth at all the points at once, with probability `level`.
    /// Their width comes from 10,000 posterior draws with a fixed seed, and is good to about 1%.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless `level` is above 0 and at most 0.999.
    pub fn simultaneous_band(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        const DRAWS: usize = 10_000;
        check::that(
            level > 0.0 && level <= 0.999,
            "level",
            level,
            "a number above 0 and at most 0.999",
        )?;
        let (mut directions, errors) = (self.images.transpose(), self.std_errors());
        for k in 0..directions.ncols() {
            let entries = directions.column_mut(k).iter_mut().zip(&errors);
            entries.for_each(|(entry, &error)| {
                *entry = if error > 0.0 { *entry / error } else { 0.0 }
            });
        }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let uncertain_noise = ChiSquared::new(self.df).ok().filter(|_| self.df.is_finite());
        let mut largest = Vec::from_iter((0..DRAWS).map(|_| {
            let normals = Vec::<f64>::from_iter(
                StandardNormal.sample_iter(&mut rng).take(directions.ncols()),
            );
            let largest = directions
                .times(&normals)
                .into_iter()
                .fold(0.0, |most: f64, own| most.max(own.abs()));
            largest * uncertain_noise.map_or(1.0, |chi| (self.df / chi.sample(&mut rng)).sqrt())
        }));
        let simulated =
            *largest.select_nth_unstable_by((level * DRAWS as f64) as usize, f64::total_cmp).1;
        Ok(self.band(simulated.max(TestDistribution::new(self.df).critical_value(level))))
    }

    fn band(&self, multiple: f64) -> Vec<(f64, f64)> {
        let both = self.values.iter().zip(self.std_errors());
        both.map(|(value, error)| (value - multiple * error, value + multiple * error)).collect()
    }
}

impl AdditiveFit {
    /// One smooth at some `points`, which have a column for each of its variables.
    ///
    /// With a [family](crate::Model::family), the curve and its bands are on the scale of the link.
    /// `term` is named as in [`smooths`](Self::smooths). The points of `s(log(x))` are logarithms.
    /// A smooth has a mean of zero over its rows if the intercept or another term takes its level,
    /// and its standard error is then at least that of a mean, so that the band does not pinch.
    ///
    /// # Errors
    ///
    /// For an unknown term, another number of columns, or a point that is not finite.
    pub fn term_curve<A>(
        &self,
        term: &str,
        points: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<TermCurve> {
        self.curve_of(term, points.lend("points")?.view(), None)
    }

    /// The derivative of one smooth at some `points`, along its variable with this index from zero.
    ///
    /// # Errors
    ///
    /// As for [`term_curve`](Self::term_curve), or if the smooth has no such variable.
    pub fn term_derivative<A>(
        &self,
        term: &str,
        variable: usize,
        points: &(impl DesignMatrix<A> + ?Sized),
    ) -> Result<TermCurve> {
        self.curve_of(term, points.lend("points")?.view(), Some(variable))
    }

    fn curve_of(
        &self,
        name: &str,
        points: MatrixView<'_>,
        along: Option<usize>,
    ) -> Result<TermCurve> {
        let smooths = &self.details.structure.smooths;
        let index = smooths.iter().position(|own| own.name == name);
        let index = index
            .ok_or_else(|| unknown("smooth", name, smooths.iter().map(|own| &own.name[..])))?;
        let (term, margins) = (&smooths[index], smooths[index].margins().count());
        points.require_cells("points")?;
        if points.ncols() != margins {
            let (found, reason) = (points.ncols(), "one for each variable of the smooth");
            return Err(Error::Mismatch {
                argument: "points",
                unit: "columns",
                found,
                expected: margins,
                reason,
            });
        }
        check::count("variable", along.unwrap_or(0), 0..=margins - 1, "counting from zero")?;
        limits::check_result(points.nrows(), term.functions.len() + 1)?;
        let functions = functions_at(term, &points, along)?;

        // The coefficients' images are reduced to a triangle, and one more row tops up small errors.
        let (first, size) =
            (usize::from(self.has_intercept()) + term.functions.start, term.functions.len());
        let images = Vec::from_iter((first..first + size).map(|own| self.coefficient_image(own)));
        let stacked = Matrix::from_fn(images[0].len().max(size), size, |k, j| {
            images[j].get(k).copied().unwrap_or(0.0)
        });
        let images =
            self.solver().product(Plain(&self.solver().qr_triangle(&stacked)), Plain(&functions));
        let of_mean =
            if along.is_some() { 0.0 } else { self.details.uncertainty.mean_errors[index] };
        let lacking =
            |own: f64| if own < of_mean { ((of_mean - own) * (of_mean + own)).sqrt() } else { 0.0 };
        let image = |k: usize, point: usize| {
            if k < size { images[(k, point)] } else { lacking(length(images.column(point))) }
        };
        Ok(TermCurve {
            values: functions
                .columns()
                .map(|own| dot(own, &self.slopes()[term.functions.clone()]))
                .collect(),
            images: Matrix::from_fn(size + 1, points.nrows(), |k, point| {
                image(k, point) * self.estimate().unit()
            }),
            df: self.interval_df(),
        })
    }
}

/// A column of the term's functions at each point, or of their derivatives `along` one variable.
fn functions_at(
    term: &SmoothTerm,
    points: &MatrixView<'_>,
    along: Option<usize>,
) -> Result<Matrix> {
    let mut functions = Matrix::zeros(term.functions.len(), points.nrows());
    (0..points.ncols()).try_for_each(|j| points.require_kind("points", j, false))?;
    for point in 0..points.nrows() {
        let (mut entries, mut stride) = (vec![(0, 1.0)], 1);
        for (variable, (part, smooth)) in term.margins().enumerate() {
            let x = Some(points.at(point, variable)).filter(|x| x.is_finite());
            let x = x.ok_or_else(|| points.refusal("points", point, variable))?;
            let (first, band) =
                if along == Some(variable) { smooth.slopes(x) } else { smooth.band(x) };
            let times_band = |(index, value): (usize, f64)| {
                (0..BAND).map(move |k| (index + (first + k) * stride, value * band[k]))
            };
            entries = entries.into_iter().flat_map(times_band).collect();
            stride *= part.width();
        }
        entries.into_iter().for_each(|(index, value)| functions[(index, point)] = value);
    }
    Ok(functions)
}
