//! The scalar functions: a prediction from a fit, and the fit of a saved summary.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::{Result, exec_datafusion_err, exec_err, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use linreg::Ols;

use crate::call::{Function, numbers, require_bytes, require_numbers};
use crate::group::load;
use crate::output::{self, Report};

const PREDICT: &str = "linreg_predict";
const FIT: &str = "linreg_fit";

pub fn all() -> impl Iterator<Item = ScalarUDF> {
    let scalar =
        |name| Scalar { name, signature: Signature::variadic_any(Volatility::Immutable) }.into();
    [PREDICT, FIT].into_iter().map(scalar)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Scalar {
    name: &'static str,
    signature: Signature,
}

impl ScalarUDFImpl for Scalar {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(if self.name == FIT {
            output::data_type(Function::LeastSquares)
        } else {
            DataType::Float64
        })
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs<'_>) -> Result<FieldRef> {
        match (self.name, arguments.arg_fields) {
            (FIT, [summary]) => require_bytes(FIT, summary)?,
            (FIT, _) => return plan_err!("{FIT} takes one saved summary"),
            (_, [fit, x @ ..]) if !x.is_empty() => {
                require_fit(fit)?;
                x.iter().try_for_each(|field| require_numbers(PREDICT, field))?;
            }
            _ => return plan_err!("{PREDICT} takes (fit, x1, x2, …)"),
        }
        Ok(Field::new(self.name, self.return_type(&[])?, true).into())
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = arguments.args.iter().map(|value| value.to_array(arguments.number_rows));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        Ok(ColumnarValue::Array(if self.name == FIT {
            fit(&arrays[0])?
        } else {
            predict(&arrays[0], &arrays[1..], &arguments.arg_fields[1..])?
        }))
    }
}

fn require_fit(field: &Field) -> Result<()> {
    let has_coefficients = |fields: &datafusion::arrow::datatypes::Fields| {
        fields.find("coefficients").is_some_and(|(_, field)| {
            matches!(field.data_type(), DataType::List(_) | DataType::LargeList(_))
        })
    };
    match field.data_type() {
        DataType::Struct(fields) if has_coefficients(fields) => Ok(()),
        DataType::Null => Ok(()),
        kind => plan_err!(
            "{PREDICT}: column {:?} is of type {kind}; expected the struct that linreg gives",
            field.name()
        ),
    }
}

fn fit(summaries: &ArrayRef) -> Result<ArrayRef> {
    let report = |saved: Option<&[u8]>| {
        let summary =
            saved.map(|saved| load(FIT, saved)).transpose()?.filter(|summary| summary.nobs() > 0.0);
        let fit = summary.map(|summary| Ols::new().fit_stats(&summary)).transpose();
        Ok(fit
            .map_err(|error| exec_datafusion_err!("{FIT}: {error}"))?
            .map(Report::of_least_squares))
    };
    let summaries = cast(summaries, &DataType::LargeBinary)?;
    let reports = summaries.as_binary::<i64>().iter().map(report).collect::<Result<Vec<_>>>()?;
    Ok(output::structs(Function::LeastSquares, &reports))
}

fn predict(fits: &ArrayRef, x: &[ArrayRef], fields: &[FieldRef]) -> Result<ArrayRef> {
    let Some(lists) = fits.as_struct_opt().and_then(|fits| fits.column_by_name("coefficients"))
    else {
        return Ok(Arc::new(Float64Array::new_null(fits.len())));
    };
    let lists = cast(lists, &DataType::new_large_list(DataType::Float64, true))?;
    let (lists, x) = (lists.as_list::<i64>(), x.iter().map(numbers).collect::<Result<Vec<_>>>()?);
    let all = lists.values().as_primitive::<Float64Type>();
    let prediction = |(row, ends): (usize, &[i64])| {
        let own = ends[0] as usize..ends[1] as usize;
        let lacks_a_value = x.iter().any(|column| column.is_null(row))
            || (all.null_count() > 0 && own.clone().any(|k| all.is_null(k)));
        if fits.is_null(row) || lists.is_null(row) || lacks_a_value {
            return Ok(None);
        }
        let coefficients = &all.values()[own];
        if coefficients.len() != x.len() + 1 {
            let slopes = coefficients.len().saturating_sub(1);
            return exec_err!(
                "{PREDICT}: x has {} columns; expected {slopes}, one for each slope of the fit",
                x.len()
            );
        }
        let terms =
            coefficients[1..].iter().zip(&x).map(|(slope, column)| slope * column.value(row));
        match coefficients[0] + terms.sum::<f64>() {
            sum if sum.is_finite() => Ok(Some(sum)),
            _ => match x.iter().zip(fields).find(|(column, _)| !column.value(row).is_finite()) {
                Some((column, field)) => exec_err!(
                    "{PREDICT}: column {:?} holds {}; expected a finite number, or NULL",
                    field.name(),
                    column.value(row)
                ),
                None => exec_err!("{PREDICT}: a prediction is beyond the range of a double"),
            },
        }
    };
    Ok(Arc::new(
        lists.offsets().windows(2).enumerate().map(prediction).collect::<Result<Float64Array>>()?,
    ))
}
