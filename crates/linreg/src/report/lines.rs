//! The lines of a printed table: which coefficients get one, and what is said beside them.

use linreg_engine::solve::Relation;

use super::table::CoefficientTable;
use crate::basis::Terms;
use crate::fit::Fit;
use crate::text;

/// A categorical term with more coefficients than this is folded to one line.
const MOST_UNFOLDED: usize = 20;

pub(super) struct Line {
    /// The name, and then any figures.
    pub cells: Vec<String>,
    pub remark: Option<String>,
}

impl<E> Fit<E> {
    /// The index of each coefficient that was dropped, with how its column depends on others.
    pub(crate) fn dropped(&self) -> impl Iterator<Item = (usize, &Relation)> {
        let reduced = self.predictor.dependence().filter(|&(_, is_reduced)| is_reduced);
        let relations = reduced.into_iter().flat_map(|(own, _)| &own.relations);
        relations.map(|relation| (usize::from(self.has_intercept()) + relation.column, relation))
    }

    /// The header of a table of this fit, and a line for each coefficient or folded category.
    pub(super) fn lines(&self, table: &CoefficientTable, lists_every_level: bool) -> Vec<Line> {
        let rows = table.cells(str::to_owned, |figure| figure).into_iter().enumerate();
        let line = |(row, cells): (usize, Vec<String>)| {
            let is_aliased = row > 0 && self.predictor.is_aliased(row - 1);
            Line { cells, remark: is_aliased.then(|| "aliased".to_owned()) }
        };
        let mut lines: Vec<Line> = rows.map(line).collect();
        for (index, relation) in self.dropped() {
            lines[index + 1].cells.truncate(1);
            lines[index + 1].remark = Some(format!("aliased: {}", self.in_words(relation)));
        }
        let first_slope = 1 + usize::from(self.has_intercept());
        let terms = self.options().terms().filter(|_| !lists_every_level);
        let spans = Vec::from_iter(terms.into_iter().flat_map(Terms::spans));
        for (slopes, labels, is_categorical) in spans.into_iter().rev() {
            if is_categorical
                && slopes.len() > MOST_UNFOLDED
                && first_slope + slopes.end <= lines.len()
            {
                let cells = vec![text::printable(&labels.join(":"))];
                let remark = Some(format!("{} coefficients, not listed", slopes.len()));
                let folded = first_slope + slopes.start..first_slope + slopes.end;
                lines.splice(folded, [Line { cells, remark }]);
            }
        }
        lines
    }

    /// What a dropped column depends on.
    fn in_words(&self, relation: &Relation) -> String {
        const MOST_NAMED: usize = 6;
        let (terms, first_slope) = (relation.terms.iter(), usize::from(self.has_intercept()));
        let of_intercept = relation.involves_intercept(self.sample()).then_some(0);
        let others = of_intercept.into_iter().chain(terms.map(|(j, _)| first_slope + j));
        match Vec::from_iter(others.map(|index| &self.names()[index])) {
            names if names.is_empty() => "zero in every row".to_owned(),
            names => format!("depends on {}", text::shortened(names.iter(), MOST_NAMED)),
        }
    }
}
