//! The value of an aggregate for each group.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BinaryBuilder, Float64Array, Int64Array, ListArray, StructArray,
};
use datafusion::arrow::datatypes::{DataType, Field, Float64Type};
use datafusion::common::{Result, exec_err};
use linreg::{Bayesian, Fit, Ols, OlsFit, Ridge};

use crate::call::{Call, Function};
use crate::group::Group;

/// Every statistic of a fit that any of the SQL functions returns.
#[derive(Debug, Default)]
pub struct Report {
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    r_squared: f64,
    nobs: f64,
    rank: i64,
    digits: f64,
}

impl Report {
    fn of<E>(fit: &Fit<E>) -> Self {
        let (coefficients, digits) = (fit.coefficients().to_vec(), fit.digits());
        Self {
            coefficients,
            r_squared: fit.r_squared(),
            nobs: fit.nobs(),
            digits,
            ..Self::default()
        }
    }

    pub fn of_least_squares(fit: OlsFit) -> Self {
        Self { std_errors: fit.std_errors(), rank: fit.rank() as i64, ..Self::of(&fit) }
    }
}

pub fn data_type(function: Function) -> DataType {
    match function {
        Function::Stats | Function::Merge => DataType::Binary,
        _ => structs(function, &[]).data_type().clone(),
    }
}

pub fn values(call: &Call, groups: &mut [Group]) -> Result<ArrayRef> {
    let (groups, least_squares) = (groups.iter_mut(), Ols::new());
    if data_type(call.function) == DataType::Binary {
        return summaries(call, groups);
    }
    let report = |group: &mut Group| {
        Ok(match call.function {
            Function::Ridge => {
                group.fit(call, &Ridge::new(call.lambda))?.map(|fit| Report::of(&fit))
            }
            Function::Bayes => group
                .fit(call, &Bayesian::new())?
                .map(|fit| Report { std_errors: fit.std_devs(), ..Report::of(&fit) }),
            _ => group.fit(call, &least_squares)?.map(Report::of_least_squares),
        })
    };
    Ok(structs(call.function, &groups.map(report).collect::<Result<Vec<_>>>()?))
}

/// Each group's saved summary. Fails past 2 GiB, since a `Binary` array's offsets have 31 bits.
fn summaries<'a>(call: &Call, groups: impl Iterator<Item = &'a mut Group>) -> Result<ArrayRef> {
    let mut all = BinaryBuilder::new();
    for group in groups {
        let saved = group.saved(call)?;
        if all.values_slice().len() + saved.as_ref().map_or(0, Vec::len) > i32::MAX as usize {
            return exec_err!(
                "{}: the summaries of one partition pass the limit of 2 GiB; raise \
                 datafusion.execution.target_partitions, or ask for fewer groups at a time",
                call.function.name()
            );
        }
        all.append_option(saved);
    }
    Ok(Arc::new(all.finish()))
}

/// A struct for each report, with the fields that apply to `function`. Undefined values are NULL.
pub fn structs(function: Function, reports: &[Option<Report>]) -> ArrayRef {
    let (each, defined) =
        (|| reports.iter().map(Option::as_ref), |value: f64| (!value.is_nan()).then_some(value));
    let lists = |field: fn(&Report) -> &[f64]| -> ArrayRef {
        let lists = each().map(|report| Some(field(report?).iter().copied().map(defined)));
        Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lists))
    };
    let numbers = |field: fn(&Report) -> f64| -> ArrayRef {
        Arc::new(each().map(|report| defined(field(report?))).collect::<Float64Array>())
    };
    let ranks = Arc::new(each().map(|report| Some(report?.rank)).collect::<Int64Array>());
    let all = [
        ("coefficients", lists(|report| &report.coefficients), true),
        ("std_errors", lists(|report| &report.std_errors), function != Function::Ridge),
        ("r_squared", numbers(|report| report.r_squared), true),
        ("nobs", numbers(|report| report.nobs), true),
        ("rank", ranks, !matches!(function, Function::Ridge | Function::Bayes)),
        ("digits", numbers(|report| report.digits), true),
    ];
    let (fields, columns): (Vec<Field>, Vec<ArrayRef>) = all
        .into_iter()
        .filter(|(.., applies)| *applies)
        .map(|(name, column, _)| (Field::new(name, column.data_type().clone(), true), column))
        .unzip();
    Arc::new(StructArray::new(
        fields.into(),
        columns,
        Some(each().map(|report| report.is_some()).collect()),
    ))
}
