//! A basis made of closures.

use std::any::TypeId;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use linreg_core::{MatrixView, Result};
use linreg_engine::data::{Basis, Training};
use linreg_engine::simd::Block;

use super::{Run, downcast};

/// A closure with its name.
struct Named<F: ?Sized> {
    name: String,
    /// The closure's type, if it captures nothing, so that the type alone identifies it.
    stateless_type: Option<TypeId>,
    function: F,
}

type OfValue = Arc<Named<dyn Fn(f64) -> f64 + Send + Sync>>;
type OfRow = Arc<Named<dyn Fn(&[f64]) -> f64 + Send + Sync>>;

fn named<F: 'static>(name: impl Into<String>, function: F) -> Arc<Named<F>> {
    let stateless_type = (size_of::<F>() == 0).then(TypeId::of::<F>);
    Arc::new(Named { name: name.into(), stateless_type, function })
}

fn are_same<F: ?Sized>(ours: &[Arc<Named<F>>], theirs: &[Arc<Named<F>>]) -> bool {
    let is_same = |(a, b): (&Arc<Named<F>>, &Arc<Named<F>>)| {
        let is_one_function = a.stateless_type.is_some() && a.stateless_type == b.stateless_type;
        Arc::ptr_eq(a, b) || (is_one_function && a.name == b.name)
    };
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same)
}

/// A basis of named closures: the per-column ones first, column by column, then the per-row ones.
///
/// A closure sees only finite numbers, and a result that is not finite is an error.
///
/// ```
/// use linreg::{Ols, basis::Functions};
///
/// let basis = Functions::new().of_each("ln", f64::ln).of_row("ratio", |row| row[0] / row[1]);
/// let x = [[1.0, 2.0], [2.0, 3.0], [4.0, 1.0], [3.0, 5.0], [6.0, 2.0]];
/// let fit = Ols::new().basis(basis).names(["a", "b"]).fit(&x, &[1.0, 3.0, 2.0, 5.0, 4.0])?;
/// assert_eq!(fit.names(), ["intercept", "ln(a)", "ln(b)", "ratio"]);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Functions {
    of_each: Vec<OfValue>,
    of_row: Vec<OfRow>,
    inputs: usize,
}

impl Functions {
    /// A basis with no functions yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a function of one number, which is applied to each column.
    pub fn of_each(
        mut self,
        name: impl Into<String>,
        function: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.of_each.push(named(name, function));
        self
    }

    /// Adds a function of a whole row.
    pub fn of_row(
        mut self,
        name: impl Into<String>,
        function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.of_row.push(named(name, function));
        self
    }
}

impl fmt::Debug for Functions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self
            .of_each
            .iter()
            .map(|each| &each.name)
            .chain(self.of_row.iter().map(|row| &row.name));
        f.debug_tuple("Functions").field(&names.collect::<Vec<_>>()).finish()
    }
}

impl Basis for Functions {
    fn width(&self, inputs: usize) -> usize {
        inputs.saturating_mul(self.of_each.len()).saturating_add(self.of_row.len())
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        let count = self.of_each.len();
        match function.checked_sub(self.inputs * count) {
            Some(index) => self.of_row[index].name.clone(),
            None => {
                format!("{}({})", self.of_each[function % count].name, input_name(function / count))
            }
        }
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        downcast(other).is_some_and(|other: &Self| {
            are_same(&self.of_each, &other.of_each) && are_same(&self.of_row, &other.of_row)
        })
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        function
            .checked_div(self.of_each.len())
            .filter(|&input| input < self.inputs)
            .into_iter()
            .collect()
    }

    fn learn(&self, data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        Ok(Some(Arc::new(Self { inputs: data.inputs(), ..self.clone() })))
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        let first_of_row = x.ncols() * self.of_each.len();
        let of_each = functions.start..functions.end.min(first_of_row);
        for (input, run) in Run::by_input(self.of_each.len(), of_each) {
            for (index, each) in run.indices().zip(&self.of_each[run.functions]) {
                for value in out.copy_input(x, rows.clone(), input, index) {
                    *value = if value.is_finite() { (each.function)(*value) } else { f64::NAN };
                }
            }
        }

        let Some(run) = Run::of(first_of_row..self.width(x.ncols()), &functions) else { return };
        let (mut inputs, mut row) = (out.scratch(x.ncols()), vec![0.0; x.ncols()]);
        inputs.copy_inputs(x, rows.clone(), 0..x.ncols(), 0);
        for i in 0..rows.len() {
            row.iter_mut().enumerate().for_each(|(j, cell)| *cell = inputs.values(j).0[i]);
            let is_finite = row.iter().all(|cell| cell.is_finite());
            for (index, of_row) in run.indices().zip(&self.of_row[run.functions.clone()]) {
                out.values_mut(index).0[i] =
                    if is_finite { (of_row.function)(&row) } else { f64::NAN };
            }
        }
    }
}
