//! Powers of each input column.

use std::ops::Range;

use linreg_core::{Basis, Block, MatrixView};

/// x, x², …, up to a degree, for each input column in turn. The intercept is the power 0.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Polynomial {
    degree: usize,
}

impl Polynomial {
    /// The powers 1 to `degree`. Degree 0 leaves the intercept alone.
    pub fn new(degree: usize) -> Self {
        Self { degree }
    }

    /// The input column and the power of a function.
    fn term(&self, function: usize) -> (usize, usize) {
        (function / self.degree, function % self.degree + 1)
    }
}

impl Basis for Polynomial {
    fn width(&self, inputs: usize) -> usize {
        inputs.saturating_mul(self.degree)
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        match self.term(function) {
            (input, 1) => input_name(input),
            (input, power) => format!("{}^{power}", input_name(input)),
        }
    }

    fn is_identity(&self) -> bool {
        self.degree == 1
    }

    fn least_magnitude(&self) -> f64 {
        /// Below this, a double-double has lost its low part.
        const SMALLEST: f64 = 1e-290;
        SMALLEST.powf(1.0 / self.degree as f64)
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        let mut next = functions.start;
        while next < functions.end {
            let (input, power) = self.term(next);
            let count = (self.degree + 1 - power).min(functions.end - next);
            out.write_powers(x, rows.clone(), input, power..power + count, next - functions.start);
            next += count;
        }
    }
}
