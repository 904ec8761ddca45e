//! Decides each column's kind: first as a guess from the first rows, and for certain when a later
//! cell does not fit that.

use std::sync::Arc;

use linreg_core::{Error, Meaning, Result};

use super::Delimited;
use super::census::Census;
use super::kind::Kind;
use super::piece::{Field, Part, Piece};
use super::scan::Scan;
use crate::options::{Role, Wanted};

/// How one column is read.
#[derive(Clone, Debug)]
pub struct Plan {
    pub column: Wanted,
    pub kind: Kind,
    doubt: Option<Error>,
    /// Whether no cell of the file can change the plan.
    pub is_final: bool,
}

impl Plan {
    pub fn field(&self) -> Field {
        let (position, kind, is_judged) = (self.column.position, self.kind, !self.is_final);
        let is_a_label = self.column.role == Role::Category && matches!(kind, Kind::Numbers { .. });
        Field { position, kind, is_judged, is_a_doubtful_label: is_a_label && is_judged }
    }

    pub fn meaning(&self) -> Meaning {
        self.doubt.clone().map_or(self.kind.meaning(), Meaning::Doubtful)
    }

    fn judge(&self, file: &Delimited, census: &Census) -> Result<Kind> {
        census.kind(&self.column.name, &file.options, file.layout.usual_mark)
    }

    /// Takes the kind that the census of some first rows shows, and says whether it shows one.
    fn guess(&mut self, file: &Delimited, census: &Census) -> bool {
        if self.column.role == Role::Category && census.needs_text() {
            self.is_final = true;
        } else if let Some(kind) = self.judge(file, census).ok().filter(|_| !census.is_empty()) {
            self.kind = kind;
        } else {
            return false;
        }
        true
    }

    /// Takes the kind that the census of the whole column shows.
    pub fn conclude(&mut self, file: &Delimited, census: &Census) -> Result<()> {
        self.is_final = true;
        self.kind = match (self.judge(file, census), self.column.role) {
            (_, Role::Category) if census.respells_a_number() => Kind::Text,
            (Ok(kind), _) => kind,
            (Err(doubt), Role::Required) => return Err(doubt),
            (Err(doubt), role) => {
                self.doubt = (role == Role::Optional).then_some(doubt);
                Kind::Text
            }
        };
        Ok(())
    }
}

/// Guesses each column's kind from the first rows, and looks further for those that show none.
pub fn guess(file: &Arc<Delimited>) -> Result<Vec<Plan>> {
    let plan = |column: Wanted| Plan {
        is_final: column.role == Role::Text,
        column,
        kind: Kind::Text,
        doubt: None,
    };
    let mut plans = Vec::from_iter(file.options.wanted(&file.layout.names)?.into_iter().map(plan));
    let fields = Vec::from_iter(plans.iter().map(Plan::field));
    // A fault in the first rows is reported by the scan, which knows its line.
    let first_rows =
        Piece::parse(file, &file.layout.first_rows, false, &fields).unwrap_or_default();
    let mut open = Vec::new();
    for (index, plan) in plans.iter_mut().enumerate().filter(|(_, plan)| !plan.is_final) {
        match first_rows.parts.get(index) {
            Some(Part::Text { census, .. }) if plan.guess(file, census) => {}
            _ => open.push(plan),
        }
    }
    survey(file, open, true)?;
    Ok(plans)
}

/// Makes `plans` final, by a pass that tries their kinds, and a census of those that fail.
pub fn verify(file: &Arc<Delimited>, mut plans: Vec<&mut Plan>) -> Result<()> {
    plans.retain(|plan| !plan.is_final);
    if plans.is_empty() {
        return Ok(());
    }
    let mut fits = vec![true; plans.len()];
    let mut censuses = vec![Census::default(); plans.len()];
    let mut scan = Scan::new(file, plans.iter().map(|plan| plan.field()).collect())?;
    while let pieces @ [_, ..] = &scan.next_wave()?[..] {
        count(&mut censuses, pieces);
        for piece in pieces {
            for (fits, part) in fits.iter_mut().zip(&piece.parts) {
                *fits &= !matches!(part, Part::Misfit);
            }
        }
    }
    let mut misfits = Vec::new();
    for ((plan, fits), census) in plans.into_iter().zip(fits).zip(censuses) {
        match plan.kind {
            Kind::Text => plan.conclude(file, &census)?,
            _ if fits => plan.is_final = true,
            _ => misfits.push(plan),
        }
    }
    survey(file, misfits, false)
}

/// Decides `plans` from a census of their columns. If a guess `suffices`, the census stops as soon
/// as it shows a kind for each.
pub fn survey(file: &Arc<Delimited>, mut plans: Vec<&mut Plan>, suffices: bool) -> Result<()> {
    if plans.is_empty() {
        return Ok(());
    }
    let as_text = |plan: &&mut Plan| Field { kind: Kind::Text, is_judged: true, ..plan.field() };
    let mut scan = Scan::new(file, plans.iter().map(as_text).collect())?;
    let mut censuses = vec![Census::default(); plans.len()];
    while let pieces @ [.., last] = &scan.next_wave()?[..] {
        count(&mut censuses, pieces);
        let guess = |(plan, census): (&&mut Plan, _)| {
            let mut plan = Plan::clone(plan);
            plan.guess(file, census).then_some(plan)
        };
        if suffices
            && !last.is_last
            && let Some(guesses) =
                plans.iter().zip(&censuses).map(guess).collect::<Option<Vec<_>>>()
        {
            plans.into_iter().zip(guesses).for_each(|(plan, guess)| *plan = guess);
            return Ok(());
        }
    }
    plans.iter_mut().zip(&censuses).try_for_each(|(plan, census)| plan.conclude(file, census))
}

/// Adds the pieces' columns of text to their censuses.
pub fn count(censuses: &mut [Census], pieces: &[Piece]) {
    for piece in pieces {
        for (total, part) in censuses.iter_mut().zip(&piece.parts) {
            if let Part::Text { census, .. } = part {
                total.merge(census, piece.lines_above);
            }
        }
    }
}
