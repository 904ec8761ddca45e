//! Random effects pull each subject's line towards the others', in a study of reaction times under
//! sleep deprivation (Belenky and others, 2003).

mod plot;

use linreg::{Additive, NamedColumns, Ols};
use plot::{Panel, columns_of};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [reaction, days, subject] =
        columns_of(include_str!("../../../tests/data/additive/sleepstudy.csv"))?;
    let data = NamedColumns::new()
        .numbers("reaction", &reaction)
        .numbers("days", &days)
        .numbers("subject", &subject);
    let fit = Additive::new().fit_formula("reaction ~ days + (days | subject)", &data)?;
    let pooled = fit.predict(&data)?;

    let mut panels = Vec::new();
    for own in [0..10, 20..30, 80..90, 130..140] {
        let (days, reaction) = (&days[own.clone()], &reaction[own.clone()]);
        let alone = Ols::new().fit(days, reaction)?.predict(days)?;
        let panel = Panel::new(
            format!("subject {}", subject[own.start]),
            ("days", 0.0..9.0),
            ("milliseconds", 180.0..560.0),
        )
        .line("with random effects", days, &pooled[own])
        .line("the subject alone", days, &alone)
        .with_legend_on_left();
        panels.push(panel.dots(days, reaction));
    }
    plot::save("random_slopes", &panels)
}
