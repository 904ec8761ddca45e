//! The aggregates, as DataFusion's planner sees them.

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, Signature, Volatility,
};

use crate::accumulator::{Groups, state_types};
use crate::call::{Call, Function};
use crate::output;

pub fn all() -> impl Iterator<Item = AggregateUDF> {
    // Arguments are cast as they are read, so that columns keep their names and their precision.
    let signature = || Signature::variadic_any(Volatility::Immutable);
    Function::ALL
        .into_iter()
        .map(move |function| Aggregate { function, signature: signature() }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Aggregate {
    function: Function,
    signature: Signature,
}

impl AggregateUDFImpl for Aggregate {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(output::data_type(self.function))
    }

    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        self.function.check(arguments)?;
        Ok(Field::new(self.name(), output::data_type(self.function), true).into())
    }

    fn state_fields(&self, arguments: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        let field =
            |(name, kind)| Field::new(format_state_name(arguments.name, name), kind, true).into();
        Ok(state_types().map(field).into())
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Groups::new(Call::new(self.function, &arguments)?)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        arguments: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Groups::new(Call::new(self.function, &arguments)?)))
    }
}
