//! Numbers written with a decimal point or a decimal comma.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

/// A cell's value if its mark, where it has one, is a decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    pub mark: Option<Mark>,
    /// Whether the mark could as well separate thousands, as in `1,234`.
    pub could_be_thousands: bool,
}

impl Number {
    pub fn parse(cell: &str) -> Option<Self> {
        Self::plain(cell).or_else(|| Self::grouped(cell))
    }

    /// With its thousands set apart, as in `1,234.5` or `1 234,5`.
    fn grouped(cell: &str) -> Option<Self> {
        let unsigned = cell.strip_prefix(['+', '-']).unwrap_or(cell);
        let separator = unsigned.chars().find(|c| !c.is_ascii_digit())?;
        let mark = match separator {
            ',' => Some(Mark::Point),
            '.' => Some(Mark::Comma),
            ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’' => None,
            _ => return None,
        };
        let mut parts = unsigned.split(|c| c != separator && ['.', ','].contains(&c));
        let groups: Vec<&str> = parts.next()?.split(separator).collect();
        let is_grouped = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..]
                .iter()
                .all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()))
            && parts.all(|fraction| !fraction.contains(separator));
        let number = Self::plain(&cell.replace(separator, "")).filter(|_| is_grouped)?;
        Some(Self { mark: mark.or(number.mark), ..number })
    }

    fn plain(cell: &str) -> Option<Self> {
        let mark = [('.', Mark::Point), (',', Mark::Comma)]
            .into_iter()
            .find(|&(sign, _)| cell.contains(sign))
            .map(|(_, mark)| mark);
        let value: f64 =
            if mark == Some(Mark::Comma) { cell.replace(',', ".").parse() } else { cell.parse() }
                .ok()?;
        let could_be_thousands = cell
            .trim_start_matches(['+', '-'])
            .split_once(['.', ','])
            .is_some_and(|(whole, fraction)| {
                (1..=3).contains(&whole.len())
                    && !whole.starts_with('0')
                    && fraction.len() == 3
                    && fraction.bytes().all(|byte| byte.is_ascii_digit())
            });
        value.is_finite().then_some(Self { value, mark, could_be_thousands })
    }
}

/// The marks that some cells can only have meant as decimal marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    point: bool,
    comma: bool,
}

impl Evidence {
    pub fn note(&mut self, mark: Mark) {
        *(if mark == Mark::Point { &mut self.point } else { &mut self.comma }) = true;
    }

    /// Whether `mark` is the one decimal mark, or `None` if no cell has shown any.
    pub fn confirms(self, mark: Mark) -> Option<bool> {
        (self != Self::default())
            .then_some(self == Self { point: mark == Mark::Point, comma: mark == Mark::Comma })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_read_only_in_groups_of_three() {
        let read = |cell| Number::parse(cell).map(|number| (number.value, number.mark));
        assert_eq!(read("-3,078.5"), Some((-3078.5, Some(Mark::Point))));
        assert_eq!(read("3.078,5"), Some((3078.5, Some(Mark::Comma))));
        assert_eq!(read("3\u{a0}078,5"), Some((3078.5, Some(Mark::Comma))));
        assert_eq!(read("1.234.567"), Some((1_234_567.0, Some(Mark::Comma))));
        assert_eq!(read("1'234"), Some((1234.0, None)));
        for cell in [
            "1.2.2024",
            "12,34.5",
            "1234,567.8",
            "0,123.4",
            "1,234.5,6",
            "1 234 5",
            "1 2e3",
            "1,234 kg",
        ] {
            assert_eq!(read(cell), None, "{cell}");
        }
    }
}
