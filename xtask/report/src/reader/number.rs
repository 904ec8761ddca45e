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
