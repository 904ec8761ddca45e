//! Feeds batches to groups, and passes groups between partitions.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, LargeBinaryArray, LargeListArray,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Float64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};

use crate::call::{Call, DOUBLE_UNIT, Function};
use crate::group::Group;
use crate::output;

/// What a partition sends for each group: a saved summary, or its rows if they are few.
pub fn state_types() -> [(&'static str, DataType); 2] {
    [
        ("summary", DataType::LargeBinary),
        ("rows", DataType::new_large_list(DataType::Float64, true)),
    ]
}

#[derive(Debug)]
pub struct Groups {
    call: Call,
    groups: Vec<Group>,
    /// The bytes that the groups hold on the heap.
    held: usize,
}

/// A mask of the rows that have no null and pass the filter, or `None` if all rows do.
fn usable(columns: &[impl Array], filter: Option<&BooleanArray>) -> Option<NullBuffer> {
    let passed = filter.map(|filter| NullBuffer::new(filter.values().clone()));
    let all = columns.iter().map(Array::nulls).chain([filter.and_then(Array::nulls)]);
    all.fold(passed, |usable, nulls| NullBuffer::union(usable.as_ref(), nulls))
        .filter(|usable| usable.null_count() > 0)
}

fn slices(columns: &[Float64Array]) -> Vec<&[f64]> {
    columns.iter().map(|column| &column.values()[..]).collect()
}

fn state(summaries: ArrayRef, lengths: Vec<usize>, numbers: Vec<f64>) -> Vec<ArrayRef> {
    let (item, offsets) =
        (Field::new_list_field(DataType::Float64, true), OffsetBuffer::from_lengths(lengths));
    vec![
        summaries,
        Arc::new(LargeListArray::new(
            item.into(),
            offsets,
            Arc::new(Float64Array::from(numbers)),
            None,
        )),
    ]
}

impl Groups {
    pub fn new(call: Call) -> Self {
        Self { call, groups: Vec::new(), held: 0 }
    }

    #[inline]
    fn change<T>(&mut self, index: usize, change: impl FnOnce(&mut Group, &Call) -> T) -> T {
        let (group, call) = (&mut self.groups[index], &self.call);
        self.held -= group.size();
        let changed = change(group, call);
        self.held += group.size();
        changed
    }

    fn take(&mut self, emit_to: EmitTo) -> Vec<Group> {
        let taken = emit_to.take_needed(&mut self.groups);
        self.held -= taken.iter().map(Group::size).sum::<usize>();
        taken
    }

    fn update(
        &mut self,
        arguments: &[ArrayRef],
        group_of: impl Fn(usize) -> usize,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        if self.call.function == Function::Merge {
            return self.merge(&self.convert_to_state(arguments, filter)?, group_of);
        }
        let columns = self.call.columns(arguments)?;
        let (usable, slices, nrows) =
            (usable(&columns, filter), slices(&columns), arguments[0].len());
        let is_one_run = usable.is_none()
            && nrows * slices.len() >= self.call.buffer_capacity()
            && self.call.rounding_units.iter().all(|&unit| unit == DOUBLE_UNIT)
            && (0..nrows).all(|row| group_of(row) == group_of(0));
        if is_one_run {
            return self.change(group_of(0), |group, call| group.add_columns(call, &slices));
        }
        let add = |row: usize| {
            self.change(group_of(row), |group, call| {
                group.extend(call, slices.iter().map(|column| column[row]))
            })
        };
        match usable {
            Some(usable) => usable.valid_indices().try_for_each(add),
            None => (0..nrows).try_for_each(add),
        }
    }

    fn merge(&mut self, states: &[ArrayRef], group_of: impl Fn(usize) -> usize) -> Result<()> {
        let (summaries, lists) = (states[0].as_binary::<i64>(), states[1].as_list::<i64>());
        let numbers = lists.values().as_primitive::<Float64Type>().values();
        for (row, (saved, ends)) in summaries.iter().zip(lists.offsets().windows(2)).enumerate() {
            self.change(group_of(row), |group, call| {
                saved.map_or(Ok(()), |saved| group.merge(call, saved))?;
                group.extend(call, numbers[ends[0] as usize..ends[1] as usize].iter().copied())
            })?;
        }
        Ok(())
    }

    fn grow_to(&mut self, count: usize) -> &mut Self {
        self.groups.resize_with(count, Group::default);
        self
    }
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        arguments: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.grow_to(count).update(arguments, |row| groups[row], filter)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.grow_to(count).merge(states, |row| groups[row])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let mut groups = self.take(emit_to);
        output::values(&self.call, &mut groups)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let (mut summaries, mut lengths, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        for mut group in self.take(emit_to) {
            summaries.push(if group.summary.is_some() { group.saved(&self.call)? } else { None });
            lengths.push(group.rows.len());
            numbers.extend(group.rows);
        }
        Ok(state(Arc::new(LargeBinaryArray::from_iter(summaries)), lengths, numbers))
    }

    fn convert_to_state(
        &self,
        arguments: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let nrows = arguments[0].len();
        if self.call.function == Function::Merge {
            let saved = cast(&arguments[0], &DataType::LargeBinary)?.as_binary::<i64>().clone();
            let (usable, (offsets, bytes, _)) = (usable(&[&saved], filter), saved.into_parts());
            return Ok(state(
                Arc::new(LargeBinaryArray::new(offsets, bytes, usable)),
                vec![0; nrows],
                Vec::new(),
            ));
        }
        let columns = self.call.columns(arguments)?;
        let (usable, slices) = (usable(&columns, filter), slices(&columns));
        let length = |row| {
            if usable.as_ref().is_none_or(|usable| usable.is_valid(row)) { slices.len() } else { 0 }
        };
        let numbers =
            (0..nrows).flat_map(|row| slices[..length(row)].iter().map(move |column| column[row]));
        Ok(state(
            Arc::new(LargeBinaryArray::new_null(nrows)),
            (0..nrows).map(length).collect(),
            numbers.collect(),
        ))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.groups.capacity() * size_of::<Group>() + self.held
    }
}

/// For a query with no `GROUP BY`, all rows are in group 0.
impl Accumulator for Groups {
    fn update_batch(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        self.grow_to(1).update(arguments, |_| 0, None)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.grow_to(1).merge(states, |_| 0)
    }

    // A window function adds more rows after this call, so the group must keep its state.
    fn evaluate(&mut self) -> Result<ScalarValue> {
        let values = self
            .grow_to(1)
            .change(0, |group, call| output::values(call, std::slice::from_mut(group)))?;
        ScalarValue::try_from_array(&values, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let states = GroupsAccumulator::state(self.grow_to(1), EmitTo::All)?;
        states.iter().map(|array| ScalarValue::try_from_array(array, 0)).collect()
    }

    fn size(&self) -> usize {
        GroupsAccumulator::size(self)
    }
}
