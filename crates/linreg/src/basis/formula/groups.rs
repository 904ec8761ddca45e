//! Learns the groups of a random term: first each column's levels, and then their combinations.

use foldhash::HashSet;
use linreg_core::MatrixView;

use crate::basis::terms::grouping::Grouping;
use crate::basis::terms::levels::{Levels, SeenLevels, Spelling};
use crate::language::expression::Operand;
use crate::language::{ColumnKind, Fault, Variable};

#[derive(Debug)]
pub(super) struct GroupLearner {
    levels: Vec<SeenLevels>,
    /// The factors, once their levels are known, and the keys of the combinations seen so far.
    crossing: Option<(Grouping, HashSet<u128>)>,
}

impl GroupLearner {
    pub fn new(columns: usize) -> Self {
        Self { levels: (0..columns).map(|_| SeenLevels::default()).collect(), crossing: None }
    }

    pub fn add(&mut self, operands: &[Operand], x: &MatrixView<'_>) {
        if let Some((grouping, keys)) = &mut self.crossing {
            return grouping.collect_keys(operands, x, keys);
        }
        for (operand, seen) in operands.iter().zip(&mut self.levels) {
            operand.with_labels(x, 0..x.nrows(), |labels, _| seen.add(labels));
        }
    }

    /// Returns the grouping, or `None` if it needs another reading. `order` is that of a lone
    /// column's levels, if its type gives one.
    pub fn end_reading(
        &mut self,
        variable: &Variable,
        order: Option<&[String]>,
    ) -> Result<Option<Grouping>, Fault> {
        let no_rows = || variable.fault("no row that can be fitted has a group here");
        if let Some((grouping, keys)) = self.crossing.take() {
            return if keys.is_empty() {
                Err(no_rows())
            } else {
                Ok(Some(grouping.with_keys(keys)))
            };
        }
        let factor = |(operand, seen): (&Operand, SeenLevels)| {
            let names = seen.names(Spelling::of(operand.kind), order);
            Levels::given(names, operand.kind == ColumnKind::Text, &operand.name)
                .map_err(|_| no_rows())
        };
        let operands = variable.transform.expression.operands.iter();
        let factors = operands.zip(self.levels.drain(..)).map(factor).collect::<Result<_, _>>()?;
        let grouping =
            Grouping::new(factors).ok_or_else(|| variable.fault("there are too many groups"))?;
        if grouping.factors.len() == 1 {
            return Ok(Some(grouping));
        }
        self.crossing = Some((grouping, HashSet::default()));
        Ok(None)
    }
}
