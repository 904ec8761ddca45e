//! The self-contained page. `maud` escapes all text; only our own style and plots go in raw.

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::style::RGBColor;

use crate::plot::Plot;
use crate::section::Section;

pub fn render(sections: &[Section]) -> Result<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "linreg report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "linreg: the backends compared" }
                @for section in sections { (render_section(section)?) }
            }
        }
    };
    Ok(page.into_string())
}

fn render_section(section: &Section) -> Result<Markup> {
    Ok(html! {
        h2 { (section.title) }
        @for paragraph in &section.paragraphs { p { (paragraph) } }
        @if let Some(text) = &section.verbatim { pre { (text) } }
        @if let Some(first) = section.plots.first() {
            .plots { @for plot in &section.plots { (PreEscaped(plot.to_svg(&section.plots)?)) } }
            (legend(first))
        }
        @if !section.rows.is_empty() {
            .scroll { table {
                thead { tr { @for title in &section.header { th { (title) } } } }
                tbody { @for row in &section.rows {
                    tr { th { (row[0]) } @for cell in &row[1..] { td { (cell) } } }
                } }
            } }
        }
    })
}

fn legend(plot: &Plot) -> Markup {
    html! {
        .legend { @for (series, RGBColor(red, green, blue)) in plot.coloured() {
            @let line = if series.is_dashed { "2px dashed" } else if series.is_ours { "3px solid" } else { "2px solid" };
            span { i style=(format!("border-top: {line} rgb({red} {green} {blue})")) {} (series.name) }
        } }
    }
}

#[cfg(test)]
mod tests {
    use crate::own_data;
    use crate::own_file::OwnFile;
    use crate::peers::Peers;

    #[test]
    fn column_names_stay_text() {
        let file = "<script>a</script>,</pre><img src=x>\n0,1\n1,3\n2,2\n3,5\n4,4\n";
        let table =
            OwnFile::read(linreg_io::Reader::of_bytes(file), "</pre><img src=x>", false).unwrap();
        let page =
            super::render(&own_data::compare(table, &mut Peers::default()).unwrap().sections())
                .unwrap();
        assert!(page.contains("&lt;script&gt;a&lt;/script&gt;") && page.contains("0.800000"));
        assert!(!page.contains("<script") && !page.contains("<img"));
    }
}
