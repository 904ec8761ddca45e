//! Dates and date-times, as days since 1970.

use jiff::civil::{self, Time};
use jiff::fmt::strtime;

use crate::options::DateOrder;

/// A cell that is a date in at least one order of day and month.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Date {
    pub day_first: Option<f64>,
    pub month_first: Option<f64>,
    /// Whether the year has two digits, which leaves the century open.
    pub has_short_year: bool,
}

impl Date {
    pub fn parse(cell: &str) -> Option<Self> {
        if !(6..=48).contains(&cell.len()) {
            return None;
        }
        let (date, time) = split_time(cell)?;
        let date = Self::with_month_name(date).or_else(|| Self::in_digits(date))?;
        let fraction = time.map_or(Some(0.0), day_fraction)?;
        let [day_first, month_first] =
            [date.day_first, date.month_first].map(|days| Some(days? + fraction));
        day_first.or(month_first).map(|_| Self { day_first, month_first, ..date })
    }

    /// The days since 1970 in `order`, or with no order if both orders agree.
    pub fn days(self, order: Option<DateOrder>) -> Option<f64> {
        match order {
            Some(DateOrder::DayFirst) => self.day_first,
            Some(DateOrder::MonthFirst) => self.month_first,
            None => self.day_first.filter(|_| self.day_first == self.month_first),
        }
    }

    fn certain(days: Option<f64>, has_short_year: bool) -> Self {
        Self { day_first: days, month_first: days, has_short_year }
    }

    fn in_digits(text: &str) -> Option<Self> {
        let separator = text.bytes().find(|byte| !byte.is_ascii_digit())?;
        let separator = b"-/.".contains(&separator).then_some(separator)?;
        let mut parts = text.as_bytes().split(|&byte| byte == separator);
        let [first, second, third] = [parts.next()?, parts.next()?, parts.next()?];
        let value = |part: &[u8]| {
            let is_number = (1..=4).contains(&part.len()) && part.iter().all(u8::is_ascii_digit);
            is_number.then(|| part.iter().fold(0, |sum, digit| 10 * sum + i16::from(digit - b'0')))
        };
        let days = |year: i16, month: &[u8], day: &[u8]| {
            let (month, day) = (value(month)?.try_into().ok()?, value(day)?.try_into().ok()?);
            civil::Date::new(year, month, day).ok().map(days_since_1970)
        };
        let year = match (first.len(), third.len()) {
            _ if parts.next().is_some() => return None,
            (4, 1 | 2) => return Some(Self::certain(days(value(first)?, second, third), false)),
            (1 | 2, 4) => value(third)?,
            (1 | 2, 2) => 1969 + (value(third)? + 31) % 100,
            _ => return None,
        };
        Some(Self {
            day_first: days(year, second, first),
            month_first: days(year, first, second),
            has_short_year: third.len() == 2,
        })
    }

    /// Reads English forms such as `5 Jan 2024`, `05JAN2024` and `January 5, 2024`.
    fn with_month_name(text: &str) -> Option<Self> {
        const MONTHS: [&str; 12] =
            ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
        let start = text.find(|c: char| c.is_ascii_alphabetic())?;
        let name = text.get(start..start + 3)?;
        MONTHS.iter().find(|month| name.eq_ignore_ascii_case(month))?;
        let year_digits = text.bytes().rev().take_while(u8::is_ascii_digit).count();
        let year = match year_digits {
            2 => "%y",
            4 => "%Y",
            _ => return None,
        };
        let forms = [
            "%d %b ", "%d %B ", "%d-%b-", "%d-%B-", "%d/%b/", "%b %d, ", "%B %d, ", "%b %d ",
            "%B %d ",
        ];
        let parse = |form| civil::Date::strptime(format!("{form}{year}"), text).ok();
        // Without this count, "May 2024" would pass for the 20th of May in the year 24.
        let has_day = text.bytes().filter(u8::is_ascii_digit).count() > year_digits;
        let date = forms.into_iter().filter(|_| has_day).find_map(parse)?;
        Some(Self::certain(Some(days_since_1970(date)), year_digits == 2))
    }
}

fn days_since_1970(date: civil::Date) -> f64 {
    (date.duration_since(civil::date(1970, 1, 1)).as_secs() / 86_400) as f64
}

/// Splits a cell into its date, and its time of day if it has one.
fn split_time(cell: &str) -> Option<(&str, Option<&str>)> {
    let Some(colon) = cell.bytes().position(|byte| byte == b':') else { return Some((cell, None)) };
    let gap = cell[..colon].rfind([' ', 'T'])?;
    Some((cell[..gap].trim_end_matches([' ', ',']), Some(&cell[gap + 1..])))
}

/// A time of day as a share of the day, in UTC if it has an offset.
fn day_fraction(text: &str) -> Option<f64> {
    let text = text.strip_suffix(['Z', 'z']).or(text.strip_suffix(" UTC")).unwrap_or(text);
    let (clock, zone) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let clock = clock.trim_end();
    let forms = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let time = clock.parse::<Time>().ok();
    let time = time.or_else(|| forms.iter().find_map(|form| Time::strptime(form, clock).ok()))?;
    let offset = |form: &&str| strtime::parse(form, zone).ok()?.offset();
    let offset = match zone {
        "" => 0,
        _ => ["%:z", "%z", "%:::z"].iter().find_map(offset)?.seconds(),
    };
    Some((time.duration_since(Time::midnight()).as_secs_f64() - f64::from(offset)) / 86_400.0)
}

/// Whether a cell is a time of day or a duration, such as `12:30` or `1:02:03.5`.
pub fn is_clock(cell: &str) -> bool {
    let Some((hours, rest)) = cell.split_once(':') else { return false };
    !hours.is_empty()
        && hours.bytes().all(|byte| byte.is_ascii_digit())
        && rest.bytes().take_while(u8::is_ascii_digit).count() == 2
        && rest.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte))
}
