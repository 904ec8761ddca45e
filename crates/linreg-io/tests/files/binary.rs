//! Parquet files and workbooks.

use std::io::{Cursor, Write};
use std::sync::Arc;

use linreg_arrow::arrow_array::*;
use linreg_core::{DesignMatrix, Meaning};
use linreg_io::Reader;

use crate::{assert_fault, rows, shown};

#[test]
fn parquet_keeps_its_types() {
    let columns: [(&str, ArrayRef); 6] = [
        ("single", Arc::new(Float32Array::from(vec![Some(0.5), None]))),
        ("double", Arc::new(Float64Array::from(vec![None, Some(1.5)]))),
        ("g", Arc::new(StringArray::from(vec!["e\u{301}", "NA"]))),
        ("flag", Arc::new(BooleanArray::from(vec![true, false]))),
        ("time", Arc::new(TimestampMillisecondArray::from(vec![0, 129_600_000]))),
        ("id", Arc::new(Int64Array::from(vec![1, (1 << 53) + 1]))),
    ];
    let (batch, mut file) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let mut writer = parquet::arrow::ArrowWriter::try_new(&mut file, batch.schema(), None).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    let reader = Reader::of_bytes(&file[..]);
    let expected =
        "single double g flag time id|0.5 _ 'é' 1 0 '1'|_ 1.5 'NA' 0 1.5 '9007199254740993'";
    assert_eq!(shown(&reader), expected);
    assert_eq!(reader.batches().and_then(rows), rows([reader.read()].into_iter()));
    let table = reader.read().unwrap();
    assert!(table.lend("x").unwrap().view().rounding_unit(0) > 1e-8);
    assert_eq!(table.column("time").unwrap().meaning(), &Meaning::Times { ticks_per_day: 1.0 });
    assert_fault(&reader.clone().columns(["id"]), None, "too many digits", Some("text"));
    assert_fault(&reader.expansion_limit(10), None, "expands", Some("expansion_limit"));
    assert_fault(&Reader::of_bytes(&file[..99]), None, "as Parquet", None);
}

/// A workbook with one sheet, `Data`, of cells at addresses such as `B3`.
fn workbook(cells: &[(&str, &str)]) -> Reader {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let cell = |(at, value): &(&str, &str)| match value.parse::<f64>() {
        Ok(_) => format!(r#"<c r="{at}"><v>{value}</v></c>"#),
        Err(_) => format!(r#"<c r="{at}" t="inlineStr"><is><t>{value}</t></is></c>"#),
    };
    let cells = String::from_iter(cells.iter().map(cell));
    let link = |kind, target| {
        let attributes = format!(r#"Id="r1" Type="{RELATION}/{kind}" Target="{target}""#);
        format!("<Relationships><Relationship {attributes}/></Relationships>")
    };
    let sheets = r#"<sheets><sheet name="Data" sheetId="1" r:id="r1"/></sheets>"#;
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", format!(r#"<workbook xmlns:r="{RELATION}">{sheets}</workbook>"#)),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/s.xml")),
        (
            "xl/worksheets/s.xml",
            format!("<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>"),
        ),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    Reader::of_bytes(archive.finish().unwrap().into_inner())
}

#[test]
fn a_sheet_is_read_below_its_title() {
    let header = [("B1", "Title"), ("B3", "g"), ("C3", "x")];
    let body = [("B4", "a,\nb"), ("C4", "1.234"), ("B6", "c"), ("C6", "2")];
    let reader = workbook(&[&header[..], &body].concat());
    assert_eq!(shown(&reader.clone().sheet("Data")), "g x|'a,\nb' 1.234|'c' 2");
    assert_eq!(reader.read().unwrap().line(1), Some(6));
    assert!(reader.clone().sheet("Dta").read().unwrap_err().to_string().contains("\"Data\""));
    assert_fault(&reader.expansion_limit(99), None, "expands", Some("expansion_limit"));
}

#[test]
fn a_far_cell_does_not_make_a_dense_grid() {
    let cells = [("A1", "x"), ("B1", "y"), ("A2", "1"), ("B2", "2"), ("XFD1048576", "3")];
    assert!(workbook(&cells).read().map_or(true, |table| table.nrows() <= 2));
}
