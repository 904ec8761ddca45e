//! What one call of an aggregate asks for, and how its arguments are read.

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{DataFusionError, Result, ScalarValue, exec_datafusion_err, plan_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::physical_expr::expressions::{Column, Literal};
use linreg::{Error, SufficientStats};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    LeastSquares,
    Weighted,
    Ridge,
    Bayes,
    Stats,
    Merge,
}

impl Function {
    pub const ALL: [Self; 6] =
        [Self::LeastSquares, Self::Weighted, Self::Ridge, Self::Bayes, Self::Stats, Self::Merge];

    pub fn name(self) -> &'static str {
        match self {
            Self::LeastSquares => "linreg",
            Self::Weighted => "linreg_weighted",
            Self::Ridge => "linreg_ridge",
            Self::Bayes => "linreg_bayes",
            Self::Stats => "linreg_stats",
            Self::Merge => "linreg_merge",
        }
    }

    /// The names of the arguments before the first x.
    fn leading(self) -> &'static [&'static str] {
        match self {
            Self::Weighted => &["y", "weight"],
            Self::Ridge => &["y", "lambda"],
            _ => &["y"],
        }
    }

    /// Requires the right number of arguments, of the right types.
    pub fn check(self, arguments: &[FieldRef]) -> Result<()> {
        let name = self.name();
        match arguments {
            [summary] if self == Self::Merge => require_bytes(name, summary),
            _ if self == Self::Merge => plan_err!("{name} takes one column of saved summaries"),
            _ if arguments.len() <= self.leading().len() => {
                plan_err!("{name} takes ({}, x1, x2, …)", self.leading().join(", "))
            }
            _ => arguments.iter().try_for_each(|field| require_numbers(name, field)),
        }
    }
}

fn require(
    function: &str,
    field: &Field,
    is_right: fn(&DataType) -> bool,
    expected: &str,
) -> Result<()> {
    match field.data_type() {
        DataType::Null => Ok(()),
        DataType::Dictionary(_, values) if is_right(values) => Ok(()),
        kind if is_right(kind) => Ok(()),
        kind => plan_err!(
            "{function}: column {:?} is of type {kind}; expected {expected}",
            field.name()
        ),
    }
}

pub fn require_numbers(function: &str, field: &Field) -> Result<()> {
    require(function, field, |kind| kind.is_numeric() || *kind == DataType::Boolean, "numbers")
}

pub fn require_bytes(function: &str, field: &Field) -> Result<()> {
    use DataType::{Binary, BinaryView, LargeBinary};
    let is_bytes = |kind: &DataType| matches!(kind, Binary | LargeBinary | BinaryView);
    require(function, field, is_bytes, "the bytes that linreg_stats gives")
}

pub fn numbers(array: &ArrayRef) -> Result<Float64Array> {
    Ok(cast(array, &DataType::Float64)?.as_primitive().clone())
}

pub const DOUBLE_UNIT: f64 = f64::EPSILON / 2.0;

fn rounding_unit(kind: &DataType) -> f64 {
    match kind {
        DataType::Float16 => 1.0 / 2048.0,
        DataType::Float32 => f64::from(f32::EPSILON) / 2.0,
        DataType::Dictionary(_, values) => rounding_unit(values),
        _ => DOUBLE_UNIT,
    }
}

/// One call of an aggregate. Each row holds y, the weight if there is one, and then each x.
#[derive(Debug)]
pub struct Call {
    pub function: Function,
    pub lambda: f64,
    /// For each value of a row, the index and the name of its SQL argument.
    sources: Vec<(usize, String)>,
    /// The unit roundoff of each value's SQL type, which the rank test allows for.
    pub rounding_units: Vec<f64>,
    pub empty: SufficientStats,
}

impl Call {
    pub fn new(function: Function, arguments: &AccumulatorArgs<'_>) -> Result<Self> {
        let (name, fields) = (function.name(), arguments.expr_fields);
        if arguments.is_distinct {
            return plan_err!("{name} does not take DISTINCT; select the distinct rows first");
        }
        let sources = fields.iter().map(|field| field.name().clone()).enumerate();
        let sources: Vec<_> =
            sources.filter(|&(j, _)| (function, j) != (Function::Ridge, 1)).collect();
        let mut call = Self {
            function,
            lambda: 0.0,
            rounding_units: sources
                .iter()
                .map(|&(j, _)| rounding_unit(fields[j].data_type()))
                .collect(),
            sources,
            empty: SufficientStats::new(),
        };
        match function {
            Function::Ridge => call.lambda = lambda(arguments)?,
            Function::Stats if let Some(names) = column_names(arguments) => {
                call.empty = call.empty.names(names)
            }
            _ => {}
        }
        Ok(call)
    }

    /// The number of values in a row.
    pub fn width(&self) -> usize {
        self.sources.len()
    }

    pub fn first_x(&self) -> usize {
        1 + usize::from(self.function == Function::Weighted)
    }

    pub fn columns(&self, arguments: &[ArrayRef]) -> Result<Vec<Float64Array>> {
        self.sources.iter().map(|&(j, _)| numbers(&arguments[j])).collect()
    }

    /// Converts an error for SQL, where rows have no indices, so that it names the column instead.
    pub fn explain(&self, error: Error) -> DataFusionError {
        let (j, value, expected) = match error {
            Error::NotFinite { argument: "x", column, value, .. } => {
                (self.first_x() + column, value, "a finite number")
            }
            Error::NotFinite { argument, value, .. } => {
                (usize::from(argument != "y"), value, "a finite number")
            }
            Error::BadWeight { value, expected, .. } => (1, value, expected),
            _ => return exec_datafusion_err!("{}: {error}", self.function.name()),
        };
        let (function, (_, name)) = (self.function.name(), &self.sources[j]);
        exec_datafusion_err!(
            "{function}: column {name:?} holds {value}; expected {expected}, or NULL"
        )
    }
}

fn lambda(arguments: &AccumulatorArgs<'_>) -> Result<f64> {
    let Some(literal) = arguments.exprs[1].downcast_ref::<Literal>() else {
        return plan_err!("linreg_ridge: lambda is {}; expected a constant", arguments.exprs[1]);
    };
    match literal.value().cast_to(&DataType::Float64)? {
        ScalarValue::Float64(Some(lambda)) if (0.0..=f64::MAX).contains(&lambda) => Ok(lambda),
        other => {
            plan_err!("linreg_ridge: lambda is {other}; expected a finite number, zero or more")
        }
    }
}

/// The names of the x arguments, if each is a distinct column. The planner's name for an expression
/// differs from query to query, and would keep summaries from merging.
fn column_names<'a>(arguments: &AccumulatorArgs<'a>) -> Option<Vec<&'a str>> {
    let mut names = Vec::new();
    for expression in &arguments.exprs[1..] {
        let name = expression.downcast_ref::<Column>()?.name();
        let is_own = !name.starts_with("__") && name != "intercept" && !names.contains(&name);
        names.push(is_own.then_some(name)?);
    }
    Some(names)
}
