//! Wald tests of linear restrictions on the coefficients.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use linreg_core::{DesignMatrix, Error, Matrix, MatrixView, Result, Solve, Target, dot, norm};
use linreg_engine::dense::{Engine, Sweep};
use linreg_engine::num::{Dd, Unit};

use super::errors::{Inference, Inferential};
use super::restrictions::Restriction;
use crate::basis::{Terms, downcast};
use crate::distribution::f_tail;
use crate::fit::{Fit, Options};
use crate::text::{self, number};
use crate::{check, limits};

/// The result of an F or χ² test. Its numbers are NaN if the data leave the test undefined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    statistic: f64,
    df: (f64, f64),
    is_chi_squared: bool,
}

impl Test {
    pub(crate) fn f(statistic: f64, numerator: f64, denominator: f64) -> Self {
        Self { statistic, df: (numerator, denominator), is_chi_squared: false }
    }

    pub(crate) fn chi_squared(statistic: f64, df: f64) -> Self {
        Self { statistic, df: (df, f64::INFINITY), is_chi_squared: true }
    }

    /// The test statistic: F, or χ² for the Breusch–Pagan and goodness-of-fit tests.
    pub fn statistic(&self) -> f64 {
        self.statistic
    }

    /// The probability of a statistic at least this large, if the null hypothesis holds.
    pub fn p_value(&self) -> f64 {
        f_tail(self.statistic / if self.is_chi_squared { self.df.0 } else { 1.0 }, self.df)
    }

    /// The numerator and denominator degrees of freedom: the number of restrictions, and those of
    /// the noise estimate. The second is infinite for χ², and if the noise is known.
    pub fn degrees_of_freedom(&self) -> (f64, f64) {
        self.df
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.is_chi_squared {
            true => write!(f, "χ²({})", self.df.0)?,
            false => write!(f, "F({}, {})", self.df.0, (self.df.1 * 100.0).round() / 100.0)?,
        }
        let p = text::p_value(self.p_value());
        let equals = if p.starts_with('<') { "" } else { "= " };
        write!(f, " = {}, p {equals}{p}", number(self.statistic, 5))?;
        let why = " (the residuals, or the clusters, are too few to show the noise in every \
                   direction tested)";
        f.write_str(if self.statistic.is_nan() && self.df.0 > 0.0 { why } else { "" })
    }
}

impl<E: Inferential> Fit<E> {
    /// Tests whether the terms or coefficients of these names are all zero. A column's name stands
    /// for its whole term, such as a category, a polynomial or a spline, and `"a:b"` for a whole
    /// interaction. Of a term with aliased coefficients, the part that the data determine is tested.
    ///
    /// ```
    /// let fit = linreg::Ols::new().fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 5.0, 4.0])?;
    /// assert!((fit.wald(&["x1"])?.p_value() - fit.p_values()[1]).abs() < 1e-12);
    /// # Ok::<(), linreg::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no name, or one is unknown, repeated or aliased; or if there are no more
    /// clusters than restrictions.
    pub fn wald(&self, names: &[impl AsRef<str>]) -> Result<Test> {
        let mut indices: Vec<usize> = Vec::new();
        let mut of_terms = BTreeSet::new();
        for name in names.iter().map(AsRef::as_ref) {
            let first_slope = usize::from(self.has_intercept());
            match self.options().slopes_of_term(name)[..] {
                [] => indices.push(
                    self.predictor.position(name).ok_or_else(|| self.predictor.unknown(name))?,
                ),
                [slope] => indices.push(first_slope + slope),
                ref slopes => of_terms.extend(slopes.iter().map(|slope| first_slope + slope)),
            }
        }
        indices.retain(|index| !of_terms.contains(index));
        let zero = |&index: &usize| Restriction::zero(index + usize::from(!self.has_intercept()));
        let restrictions: Vec<Restriction> = indices.iter().chain(&of_terms).map(zero).collect();
        if of_terms.is_empty() {
            self.checked_test(&restrictions)
        } else {
            self.test_of_estimable_part(restrictions)
        }
    }

    /// Tests whether `restrictions`·coefficients = `values`. The matrix has a row for each
    /// restriction and a column for each coefficient, the intercept first.
    ///
    /// # Errors
    ///
    /// If either argument has the wrong shape or a number that is not finite, or if a restriction
    /// follows from the others, or is not estimable because columns are aliased.
    pub fn wald_linear<A, B>(
        &self,
        restrictions: &(impl DesignMatrix<A> + ?Sized),
        values: &(impl DesignMatrix<B> + ?Sized),
    ) -> Result<Test> {
        let (restrictions, values) = (restrictions.lend("restrictions")?, values.lend_target()?);
        let (matrix, values) = (restrictions.view(), values.view().single()?.y());
        check::length(
            "a row of restrictions",
            matrix.ncols(),
            self.coefficients().len(),
            "one for each coefficient",
        )?;
        check::length("values", values.nrows(), matrix.nrows(), "one for each restriction")?;
        check::count(
            "the number of restrictions",
            matrix.nrows(),
            1..=matrix.ncols(),
            "the number of coefficients",
        )?;
        let finite = |argument, cells: MatrixView<'_>, row: usize, column: usize| match cells
            .get(row, column)
            .unwrap_or(f64::NAN)
        {
            value if value.is_finite() => Ok(value),
            value => Err(Error::NotFinite { argument, row, column, value }),
        };
        let Inference { estimate, factorization, .. } = self.inference();
        let restriction = |row: usize| {
            let mut terms = Vec::new();
            for index in 0..matrix.ncols() {
                terms.push((index, finite("restrictions", matrix, row, index)?));
            }
            terms.retain(|&(_, weight)| weight != 0.0);
            let largest = terms
                .iter()
                .map(|&(index, weight)| {
                    Unit::near(weight) / factorization.sample.column_unit(index)
                })
                .max()
                .unwrap_or(Unit::ONE);
            let scaled = |(index, weight): (usize, f64)| {
                (
                    index + usize::from(!self.has_intercept()),
                    Dd::from(weight) / (factorization.sample.column_unit(index) * largest),
                )
            };
            let value = Dd::from(finite("values", values, row, 0)?) / (estimate.unit() * largest);
            Ok(Restriction { terms: terms.into_iter().map(scaled).collect(), value })
        };
        self.checked_test(&(0..matrix.nrows()).map(restriction).collect::<Result<Vec<_>>>()?)
    }

    /// Tests those combinations of the restrictions that the data determine.
    pub(crate) fn test_of_estimable_part(&self, restrictions: Vec<Restriction>) -> Result<Test> {
        let estimable = self.inference().estimable_part(restrictions);
        if estimable.is_empty() { Err(undetermined(0)) } else { self.checked_test(&estimable) }
    }

    fn checked_test(&self, restrictions: &[Restriction]) -> Result<Test> {
        check::count(
            "the number of restrictions",
            restrictions.len(),
            1..=self.coefficients().len(),
            "the number of coefficients",
        )?;
        if let Some(sandwich) =
            self.inference().sandwich().filter(|sandwich| sandwich.is_clustered())
        {
            let reason = "one fewer than the clusters; test fewer, or use another covariance";
            check::count(
                "the number of restrictions",
                restrictions.len(),
                1..=sandwich.df as usize,
                reason,
            )?;
        }
        match restrictions
            .iter()
            .position(|restriction| !self.inference().is_determined(restriction))
        {
            Some(index) => Err(undetermined(index)),
            None => self.inference().test(restrictions, self.engine()),
        }
    }
}

impl Options {
    /// The slopes of the terms whose columns are called `name`: one column's name, or several
    /// joined by colons in any order.
    pub(crate) fn slopes_of_term(&self, name: &str) -> Vec<usize> {
        let Options { basis, names, .. } = self;
        let Some(basis) = basis.as_ref() else { return Vec::new() };
        let terms = downcast::<Terms>(&**basis).into_iter().flat_map(Terms::spans);
        let labelled = terms.filter(|(_, labels, _)| is_joined_from(name, labels.clone()));
        let mut slopes: Vec<usize> = labelled.flat_map(|(functions, ..)| functions).collect();
        let is_named = |&slope: &usize| {
            let columns: Vec<String> =
                basis.term_inputs(slope).into_iter().map(|input| names.of(input)).collect();
            is_joined_from(name, columns)
        };
        slopes.extend((0..self.features()).filter(is_named));
        slopes.sort_unstable();
        slopes.dedup();
        slopes
    }
}

/// Whether `name` is all of the `columns`, in some order, with colons between.
fn is_joined_from(name: &str, mut columns: Vec<String>) -> bool {
    // Try the longest first, in case one column's name starts with another's and a colon.
    columns.sort_by_key(|column| std::cmp::Reverse(column.len()));
    let mut rest = format!("{name}:");
    while let Some(next) = columns.iter().position(|column| rest.starts_with(&format!("{column}:")))
    {
        rest.drain(..=columns.remove(next).len());
    }
    rest.is_empty() && columns.is_empty()
}

fn undetermined(index: usize) -> Error {
    let reason = "it bears on aliased coefficients, which the data do not determine";
    Error::Untestable { index, reason }
}

impl Inference<'_> {
    /// The classical F test of `count` restrictions that would raise the scaled RSS by `gain`.
    pub(crate) fn gain_test(&self, gain: f64, count: f64) -> Test {
        let (scale, unit) = self.scale();
        let noise = scale * (unit / self.estimate.unit());
        let statistic = if count > 0.0 { gain.max(0.0) / count / noise.powi(2) } else { f64::NAN };
        Test::f(statistic, count, self.df())
    }

    /// The Wald test of `restrictions`. They are first orthonormalised in whitened coordinates, in
    /// double-double, so that the matrix left to invert is as well conditioned as the noise.
    pub(crate) fn test(&self, restrictions: &[Restriction], engine: &Engine) -> Result<Test> {
        let (directions, count) = (self.factorization.directions().transpose(), restrictions.len());
        let size = directions.nrows();
        limits::check_result(count, 2 * (count + size))?;
        let mut whitened = Matrix::<Dd>::zeros(size + 1, count);
        for (k, Restriction { terms, value }) in restrictions.iter().enumerate() {
            let (combination, gap) = whitened.column_mut(k).split_at_mut(size);
            gap[0] = -*value;
            for &(j, weight) in terms {
                engine.isa.add_multiple(combination, weight, directions.column(j));
                gap[0] += weight
                    * j.checked_sub(1).map_or(self.estimate.intercept, |j| self.estimate.slopes[j]);
            }
        }
        let (rows, mut all) = (whitened.transpose(), Matrix::zeros(count, count + size + 1));
        all.as_mut_slice()[count * count..].copy_from_slice(rows.as_slice());
        for (k, i) in (0..count)
            .flat_map(|k| (0..size).map(move |i| (k, i)))
            .filter(|&(k, i)| rows[(k, i)] != Dd::ZERO)
        {
            engine.isa.add_multiple(&mut all.column_mut(k)[..=k], rows[(k, i)], rows.column(i));
        }

        let squares: Vec<f64> = (0..count).map(|k| all[(k, k)].hi).collect();
        let (mut sweep, mut orthonormal, mut gaps) =
            (Sweep::new(all, engine.isa), Matrix::zeros(size, count), Matrix::zeros(count, 1));
        for (index, squares) in squares.into_iter().enumerate() {
            if sweep.residual(index).hi <= 1e-28 * squares {
                return Err(Error::Untestable {
                    index,
                    reason: "it is empty, or a combination of those before it",
                });
            }
            let row = sweep.keep(index);
            orthonormal
                .column_mut(index)
                .iter_mut()
                .zip(&row[count..])
                .for_each(|(out, entry)| *out = entry.hi);
            gaps[(index, 0)] = row[count + size].hi;
        }
        let Some(sandwich) = self.sandwich() else {
            return Ok(self.gain_test(dot(gaps.as_slice(), gaps.as_slice()), count as f64));
        };

        // The robust covariance can be singular, as with few clusters. The statistic is then NaN.
        let covariance = sandwich.among(&orthonormal, engine);
        let largest = (0..count).map(|k| covariance[(k, k)]).sum::<f64>();
        let root = (largest > 0.0).then(|| engine.backend.cholesky(covariance)).flatten();
        let root = root.filter(|root| {
            norm(engine.backend.invert_triangle(root).as_slice()).powi(2) * largest < 1e13
        });
        let statistic = root.map_or(f64::NAN, |root| {
            engine.backend.solve_triangle(&root, Solve::Transposed, &mut gaps);
            dot(gaps.as_slice(), gaps.as_slice()) / count as f64
        });
        Ok(Test::f(statistic, count as f64, self.df()))
    }
}
