//! Powers of the input columns, and their products.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{MatrixView, Result};
use linreg_engine::data::{Basis, Training};
use linreg_engine::simd::Block;

use super::{Run, downcast};

/// The powers x, x², … up to a degree, for each input column in turn. The intercept is power 0.
///
/// Powers are formed in double-double, because rounding them to `f64` can cost half the digits
/// of a high-degree fit.
///
/// ```
/// use linreg::{Ols, basis::Polynomial};
///
/// let (dose, response) = ([0.0, 1.0, 2.0, 3.0], [1.0, 2.0, 5.0, 10.0]);
/// let fit = Ols::new().basis(Polynomial::new(2)).names(["dose"]).fit(&dose, &response)?;
/// assert_eq!(fit.coefficient("dose^2"), Some(1.0));
/// assert_eq!(fit.predict(&[4.0])?, [17.0]);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Polynomial {
    pub(crate) degree: usize,
    pub(crate) has_interactions: bool,
    /// The monomials, once the number of inputs is known. Empty if there are no interactions.
    pub(crate) monomials: Vec<Monomial>,
}

/// The product of `input` and an earlier monomial, `parent`, whose inputs are all ≤ `input`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Monomial {
    parent: Option<usize>,
    input: usize,
}

impl Polynomial {
    /// The powers 1 to `degree`. Degree 0 leaves only the intercept.
    pub fn new(degree: usize) -> Self {
        Self { degree, has_interactions: false, monomials: Vec::new() }
    }

    /// Uses every product of columns up to the total degree, lowest degree first: for two columns
    /// and degree 2, `x1`, `x2`, `x1^2`, `x1:x2` and `x2^2`.
    #[must_use]
    pub fn with_interactions(self) -> Self {
        Self { has_interactions: true, ..self }
    }

    /// The inputs that a function is the product of, in order, each with its power.
    fn powers(&self, function: usize) -> Vec<(usize, usize)> {
        if self.monomials.is_empty() {
            return vec![(function / self.degree, function % self.degree + 1)];
        }
        let ancestors =
            std::iter::successors(Some(function), |&child| self.monomials[child].parent);
        let inputs: Vec<usize> = ancestors.map(|monomial| self.monomials[monomial].input).collect();
        inputs.chunk_by(|a, b| a == b).rev().map(|run| (run[0], run.len())).collect()
    }

    /// Writes the functions `0..end`, each as an input or one product of two earlier columns.
    fn expand_from_the_start(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        end: usize,
        out: &mut Block,
    ) {
        out.copy_inputs(x, rows, 0..x.ncols().min(end), 0);
        for (index, &Monomial { parent, input }) in self.monomials[..end].iter().enumerate() {
            if let Some(parent) = parent {
                out.write_product(index, [parent, input]);
            }
        }
    }
}

impl Basis for Polynomial {
    fn width(&self, inputs: usize) -> usize {
        if !self.has_interactions {
            return inputs.saturating_mul(self.degree);
        }
        // The binomial coefficient at least doubles each step, so overflow ends a long loop.
        let (few, many) = (inputs.min(self.degree) as u128, inputs.max(self.degree) as u128);
        let count = (1..=few).try_fold(1_u128, |count, k| Some(count.checked_mul(many + k)? / k));
        count.and_then(|count| usize::try_from(count - 1).ok()).unwrap_or(usize::MAX)
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        let factor = |(input, power)| match power {
            1 => input_name(input),
            _ => format!("{}^{power}", input_name(input)),
        };
        self.powers(function).into_iter().map(factor).collect::<Vec<_>>().join(":")
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        downcast(other) == Some(self)
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        self.powers(function).into_iter().map(|(input, _)| input).collect()
    }

    fn is_identity(&self) -> bool {
        self.degree == 1
    }

    fn least_magnitude(&self, _: usize) -> f64 {
        least_factor(self.degree)
    }

    fn learn(&self, data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        let inputs = data.inputs();
        let mut monomials = Vec::new();
        if self.has_interactions && inputs > 1 && self.degree > 1 {
            monomials.extend((0..inputs).map(|input| Monomial { parent: None, input }));
            let (mut parent, width) = (0, self.width(inputs));
            while monomials.len() < width {
                let later = monomials[parent].input..inputs;
                monomials.extend(later.map(|input| Monomial { parent: Some(parent), input }));
                parent += 1;
            }
        }
        Ok((monomials != self.monomials).then(|| Arc::new(Self { monomials, ..*self }) as _))
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        if self.monomials.is_empty() {
            for (input, Run { functions, index }) in Run::by_input(self.degree, functions) {
                out.write_powers(
                    x,
                    rows.clone(),
                    input,
                    functions.start + 1..functions.end + 1,
                    index,
                );
            }
        } else if functions.start == 0 {
            self.expand_from_the_start(x, rows, functions.end, out);
        } else {
            let mut factor = out.scratch(1);
            for (index, function) in functions.enumerate() {
                out.values_mut(index).0.fill(1.0);
                for (input, power) in self.powers(function) {
                    factor.write_powers(x, rows.clone(), input, power..power + 1, 0);
                    out.multiply(index, (&factor, 0));
                }
            }
        }
    }
}

/// The smallest magnitude that `count` factors may each have without their product underflowing.
pub(super) fn least_factor(count: usize) -> f64 {
    /// Below this, a double-double has lost its low part.
    const SMALLEST: f64 = 1e-290;
    if count > 1 { SMALLEST.powf(1.0 / count as f64) } else { 0.0 }
}
