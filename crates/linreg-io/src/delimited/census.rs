//! Counts what a column's cells look like, and decides its kind from that.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use linreg_core::{Error, Result};

use super::kind::Kind;
use crate::cell::{Content, Mark, Number};
use crate::fault;
use crate::options::{DateOrder, Options};

/// Distinct values are counted up to this, so that a census does not grow with the file.
const MOST_DISTINCT: usize = 1000;

/// Something that a cell shows about its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Word,
    Boolean,
    Amount,
    Number,
    TooLong,
    Infinite,
    Marked(Mark),
    Grouped(Mark),
    Ambiguous(Mark),
    Date,
    DayFirst,
    MonthFirst,
    EitherOrder,
    ShortYear,
}

/// The first cell that shows a sign.
#[derive(Clone, Debug)]
struct Witness {
    line: usize,
    text: String,
}

#[derive(Clone, Debug, Default)]
struct Count {
    cells: usize,
    distinct: HashSet<u64>,
}

impl Count {
    fn add(&mut self, cells: usize, hashes: impl Iterator<Item = u64>) {
        self.cells += cells;
        for hash in hashes {
            if self.distinct.len() >= MOST_DISTINCT {
                break;
            }
            self.distinct.insert(hash);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Census {
    witnesses: BTreeMap<Sign, Witness>,
    words: Count,
    quantities: Count,
    /// The hash of the spelling of each of the first numbers, by its bits.
    spellings: HashMap<u64, u64>,
    respells_a_number: bool,
}

impl Census {
    /// Counts `cells` cells that hold `text`, the first of them on `line`.
    pub fn note(&mut self, text: &str, cells: usize, line: impl Fn() -> usize) {
        let content = Content::of(text);
        let mut show = |sign| {
            self.witnesses
                .entry(sign)
                .or_insert_with(|| Witness { line: line(), text: text.into() });
        };
        match content {
            Content::Missing => return,
            Content::Word => show(Sign::Word),
            Content::Boolean(_) => show(Sign::Boolean),
            Content::Amount => show(Sign::Amount),
            Content::Number(number) => {
                show(Sign::Number);
                match number {
                    Number::Unmarked(_) => {}
                    Number::TooLong => show(Sign::TooLong),
                    Number::Infinite => show(Sign::Infinite),
                    Number::Ambiguous { mark, .. } => show(Sign::Ambiguous(mark)),
                    Number::Marked { mark, grouped, .. } => {
                        show(Sign::Marked(mark));
                        if grouped {
                            show(Sign::Grouped(mark));
                        }
                    }
                }
            }
            Content::Date(date) => {
                show(Sign::Date);
                match (date.day_first, date.month_first) {
                    (_, None) => show(Sign::DayFirst),
                    (None, _) => show(Sign::MonthFirst),
                    (one, other) if one != other => show(Sign::EitherOrder),
                    _ => {}
                }
                if date.has_short_year {
                    show(Sign::ShortYear);
                }
            }
        }
        let hash = FixedState::default().hash_one(text);
        if let Content::Number(
            Number::Unmarked(value)
            | Number::Marked { value, .. }
            | Number::Ambiguous { decimal: value, .. },
        ) = content
        {
            self.note_spelling(value.to_bits(), hash);
        }
        // Marks such as `-`, or Stata's `.a`, are no sign of categories.
        let is_a_mark = text.starts_with('.') || !text.contains(char::is_alphanumeric);
        match content.is_quantity() {
            true => self.quantities.add(cells, std::iter::once(hash)),
            false => self.words.add(cells, (!is_a_mark).then_some(hash).into_iter()),
        }
    }

    fn note_spelling(&mut self, number: u64, spelling: u64) {
        const MOST_SPELLINGS: usize = 1 << 17;
        if self.spellings.len() < MOST_SPELLINGS {
            self.spellings.entry(number).or_insert(spelling);
        }
        self.respells_a_number |= self.spellings.get(&number).is_some_and(|own| *own != spelling);
    }

    /// Whether two cells spell one number differently, as `1.1` and `1.10` do.
    pub fn respells_a_number(&self) -> bool {
        self.respells_a_number
    }

    /// Adds the census of later rows, whose lines count from below `lines_above`.
    pub fn merge(&mut self, later: &Self, lines_above: usize) {
        for (&sign, Witness { line, text }) in &later.witnesses {
            let witness = || Witness { line: lines_above + line, text: text.clone() };
            self.witnesses.entry(sign).or_insert_with(witness);
        }
        self.respells_a_number |= later.respells_a_number;
        later
            .spellings
            .iter()
            .for_each(|(&number, &spelling)| self.note_spelling(number, spelling));
        self.words.add(later.words.cells, later.words.distinct.iter().copied());
        self.quantities.add(later.quantities.cells, later.quantities.distinct.iter().copied());
    }

    pub fn is_empty(&self) -> bool {
        self.witnesses.is_empty()
    }

    /// Whether some cell rules out every kind but text, whatever the other cells hold.
    pub fn needs_text(&self) -> bool {
        self.first(&[Sign::Word, Sign::Amount, Sign::TooLong]).is_some()
    }

    fn first(&self, signs: &[Sign]) -> Option<&Witness> {
        signs.iter().filter_map(|sign| self.witnesses.get(sign)).min_by_key(|witness| witness.line)
    }

    fn has(&self, sign: Sign) -> bool {
        self.witnesses.contains_key(&sign)
    }

    /// The kind of the column `name`, or the doubt that leaves it without one.
    pub fn kind(&self, name: &str, options: &Options, usual_mark: Option<Mark>) -> Result<Kind> {
        let judge = Judge { census: self, name };
        let (words, quantities) = (&self.words, &self.quantities);
        if quantities.cells == 0 && words.cells > 0 {
            return Ok(if self.has(Sign::Word) { Kind::Text } else { Kind::Booleans });
        }
        // Many cells that all say "n.a." do not make categories of the numbers between them.
        if words.cells > quantities.cells && words.distinct.len() > quantities.distinct.len() {
            return Ok(Kind::Text);
        }
        let line = |sign| self.first(&[sign]).map_or(usize::MAX, |witness| witness.line);
        let is_dates = line(Sign::Date) < line(Sign::Number);
        let (what, other) = if is_dates { ("date", Sign::Number) } else { ("number", Sign::Date) };
        let problem = format!(
            "is not a {what}; write it as a plain {what} with no unit or symbol, or read the column as text"
        );
        judge.refuse(&[Sign::Amount], &problem, "text")?;
        let problem = format!(
            "is not a {what}, unlike other cells; correct it, list it as a missing value, or read \
             the column as text"
        );
        judge.refuse(&[Sign::Word, Sign::Boolean, other], &problem, "missing_values")?;
        if is_dates {
            judge.dates(options.dates)
        } else {
            judge.numbers(options.decimal, usual_mark)
        }
    }
}

/// Words the doubts about one column.
struct Judge<'a> {
    census: &'a Census,
    name: &'a str,
}

impl Judge<'_> {
    fn doubt(&self, witness: &Witness, problem: &str, option: &'static str) -> Error {
        let (text, name) = (fault::shown(&witness.text), fault::shown(self.name));
        fault::at_line(witness.line, format!("{text} in column {name} {problem}"), Some(option))
    }

    /// Fails at the first cell that shows any of `signs`.
    fn refuse(&self, signs: &[Sign], problem: &str, option: &'static str) -> Result<()> {
        self.census.first(signs).map_or(Ok(()), |witness| Err(self.doubt(witness, problem, option)))
    }

    /// Fails at the later of two cells that contradict each other about `what`.
    fn refuse_both(&self, signs: [Sign; 2], what: &str) -> Result<()> {
        let [Some(one), Some(other)] = signs.map(|sign| self.census.first(&[sign])) else {
            return Ok(());
        };
        let (earlier, later) = if one.line < other.line { (one, other) } else { (other, one) };
        let problem = format!(
            "has another {what} than {} on line {}; write them alike, or read the column as text",
            fault::shown(&earlier.text),
            earlier.line
        );
        Err(self.doubt(later, &problem, "text"))
    }

    fn numbers(&self, decimal: Option<char>, usual_mark: Option<Mark>) -> Result<Kind> {
        let census = self.census;
        let problem = "is not a finite number; correct it, or list it as a missing value";
        self.refuse(&[Sign::Infinite], problem, "missing_values")?;
        let problem =
            "has too many digits to be held exactly; if it is a label, read the column as text";
        self.refuse(&[Sign::TooLong], problem, "text")?;
        if let Some(mark) = Mark::BOTH.into_iter().find(|mark| Some(mark.sign()) == decimal) {
            let problem = format!("is not a number with the decimal mark {:?}", mark.sign());
            self.refuse(&[Sign::Marked(mark.other())], &problem, "decimal")?;
            return Ok(Kind::Numbers { mark: Some(mark), thousands: true });
        }
        self.refuse_both(Mark::BOTH.map(Sign::Marked), "decimal mark")?;
        let shown = Mark::BOTH.into_iter().find(|&mark| census.has(Sign::Marked(mark)));
        let mark = shown.or(usual_mark);
        let thousands = shown.is_some_and(|mark| {
            census.has(Sign::Grouped(mark)) && census.has(Sign::Ambiguous(mark.other()))
        });
        let open = Mark::BOTH.into_iter().filter(|&other| Some(other) != mark && !thousands);
        if let Some(witness) = census.first(&Vec::from_iter(open.map(Sign::Ambiguous))) {
            let (decimal, whole) =
                (witness.text.replace(',', "."), witness.text.replace(['.', ','], ""));
            let problem = format!("could be {decimal} or {whole}; say which the decimal mark is");
            return Err(self.doubt(witness, &problem, "decimal"));
        }
        Ok(Kind::Numbers { mark, thousands })
    }

    fn dates(&self, chosen: Option<DateOrder>) -> Result<Kind> {
        if let Some(order) = chosen {
            let (contrary, first) = match order {
                DateOrder::DayFirst => (Sign::MonthFirst, "day"),
                DateOrder::MonthFirst => (Sign::DayFirst, "month"),
            };
            self.refuse(&[contrary], &format!("is not a date with the {first} first"), "dates")?;
            return Ok(Kind::Dates { order: chosen, short_years: true });
        }
        let problem = "has a year of two digits; write all four, or say whether the day or the \
                       month comes first, to read years from 1969 to 2068";
        self.refuse(&[Sign::ShortYear], problem, "dates")?;
        self.refuse_both([Sign::DayFirst, Sign::MonthFirst], "order of day and month")?;
        let order = match (self.census.has(Sign::DayFirst), self.census.has(Sign::MonthFirst)) {
            (true, _) => Some(DateOrder::DayFirst),
            (_, true) => Some(DateOrder::MonthFirst),
            _ => {
                let problem = "could be day-first or month-first; say which comes first";
                self.refuse(&[Sign::EitherOrder], problem, "dates")?;
                None
            }
        };
        Ok(Kind::Dates { order, short_years: false })
    }
}
