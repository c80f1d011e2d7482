//! Each format that is read or written, in the component of documents.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::guest::{Guest, World};
use super::{byte_mutations, calendars, fuzz, mail, run, texts};
use crate::calendar::calendar;
use crate::documents::samples::{docx, epub, open_document, pdf_of_objects, pptx, xlsx, zip};
use crate::support::Text;

const ROUNDS: u64 = 60;

const WORD: &str = r#"<w:p><w:pPr><w:outlineLvl w:val="1"/></w:pPr><w:commentRangeStart w:id="1"/><w:r><w:t>a &amp; é</w:t></w:r><w:commentRangeEnd w:id="1"/><w:del><w:r><w:delText>b</w:delText></w:r></w:del></w:p><w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p/></w:tc></w:tr></w:tbl>"#;
const ROWS: &str = r#"<row r="1"><c r="A1" t="inlineStr"><is><t>a</t></is></c><c r="B1" s="1"><v>45000.5</v></c></row><row r="2"><c><f t="shared" ref="A2:B2" si="0">A1+1</f></c><c><f t="shared" si="0"/></c></row>"#;
const TABLE: &str = r#"<table:table table:name="a"><table:table-row table:number-rows-repeated="2"><table:table-cell table:number-columns-repeated="3" office:value-type="string"><office:annotation><text:p>so</text:p></office:annotation><text:p>é<text:s text:c="4"/></text:p></table:table-cell></table:table-row></table:table>"#;
const SLIDES: &str = "<draw:page><draw:frame><draw:text-box><text:p>a</text:p></draw:text-box></draw:frame></draw:page><draw:page><office:annotation><text:p>so</text:p></office:annotation></draw:page>";
const RTF: &str =
    r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 A;}}\uc1\pard\b a\b0\u233? \'e9\par\trowd\cellx100\intbl b\cell\row}";
const NOTEBOOK: &str = r##"{"metadata": {"kernelspec": {"language": "py"}}, "cells": [{"cell_type": "markdown", "source": ["# é\n", "![](data:a)"]}, {"cell_type": "code", "source": "```", "outputs": [{"ename": "E", "evalue": "1"}, {"data": {"text/plain": ["2"]}}]}]}"##;
const TABLES: [&str; 3] = [
    "sep=;\nA title\n\nday;sum;note\n31.01.2024 2:05 PM;\"1.234,5\";=\"007\"\nJan 1, 24;(12);\"a\nb\"\n",
    "x,y,z\n1,€ 3,15%\n2.5,-1e+5,n/a\n3,１２,0.001\nTotal,6,\n",
    "day\tprice\n2024-01-31T14:05:00Z\t1 234\n01/02/2024\t7\n",
];

/// The objects of a PDF with one page, up to that page's content and the object that it draws.
const PAGE: &str = "<</Type/Catalog/Pages 2 0 R>>|<</Type/Pages/Kids[3 0 R]/Count 1/MediaBox[0 0 600 800]>>|<</Type/Page/Parent 2 0 R/Resources<</Font<</F 4 0 R>>/XObject<</S 6 0 R>>>>/Contents 5 0 R/Annots[<</Subtype/Text/Contents(so)>>]>>|<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>|";
const FAX: &str =
    "~600 0 0 800 0 0 cm /S Do|/Subtype/Image/Width 8/Height 2/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns 8>>~ÿÿ";
const DRAWINGS: [&str; 3] = [
    "~BT /F 12 Tf 50 700 Td (Hello there) Tj 0 -14 Td [(4) -200 (2)] TJ ET /S Do|/Subtype/Form/BBox[0 0 9 9]~BT /F 9 Tf (x) Tj ET",
    "~600 0 0 800 0 0 cm /S Do|/Subtype/Image/Width 2/Height 2/ColorSpace[/Indexed/DeviceRGB 1(abcdef)]/BitsPerComponent 8/Decode[1 0]~0Azz",
    FAX,
];

struct Format<'a> {
    extension: &'a str,
    /// Makes a file of an input. Most formats wrap their text in a checksum or an index, which would hide a mutation.
    pack: fn(&str) -> Vec<u8>,
    seeds: &'a [&'a str],
    found: Vec<String>,
}

fn plain(text: &str) -> Vec<u8> {
    text.into()
}

/// Makes a PDF of objects with `|` between them. A stream is its dictionary's entries, `~`, and its content.
fn pdf(objects: &str) -> Vec<u8> {
    let written = objects.split('|').map(|object| match object.split_once('~') {
        Some((entries, content)) => format!("<<{entries}/Length {}>>\nstream\n{content}\nendstream", content.len()),
        None => object.into(),
    });
    pdf_of_objects(&written.collect::<Vec<_>>(), "")
}

fn call_on(guest: &Guest, tool: &str, extension: &str, file: Vec<u8>) -> Result<String, String> {
    let world = World { stored: Mutex::new(BTreeMap::from([("file".to_owned(), file)])), ..World::default() };
    guest.call(tool, &json!({"path": format!("a.{extension}")}), &Arc::new(world))
}

#[test]
fn every_format_is_read_or_refused() {
    let pages = DRAWINGS.map(|drawing| format!("{PAGE}{drawing}"));
    let pages = pages.each_ref().map(String::as_str);
    let costly_pages =
        [format!("~/S Do|/Subtype/Form/BBox[0 0 9 9]~{}", "/S Do ".repeat(300)), FAX.replace("ns 8", "ns 2147483647")];
    let broken_tables = [
        TABLE.replace("</table:table>", ""),
        TABLE.replace("\"2\"", "\"999999\"").replace("\"3\"", "\"60\""),
        TABLE.replace("\"4\"", "\"2147483647\""),
    ];
    let format = |extension, pack, seeds| Format { extension, pack, seeds, found: Vec::new() };
    let formats = [
        Format { found: costly_pages.map(|rest| format!("{PAGE}{rest}")).into(), ..format("pdf", pdf, &pages) },
        format("docx", docx, &[WORD]),
        Format {
            found: vec![ROWS.replace("si=\"0", "si=\"2147483648")],
            ..format("xlsx", |rows| xlsx(&[("a", rows)]), &[ROWS])
        },
        format("pptx", |text| pptx(text, "b"), &["a</a:t></a:r></a:p><a:p><a:pPr lvl=\"1\"/><a:r><a:t>é &amp; 2"]),
        format("odt", |body| open_document("text", body), &[TABLE, "<text:h text:outline-level=\"1\">a</text:h>"]),
        Format { found: broken_tables.into(), ..format("ods", |body| open_document("spreadsheet", body), &[TABLE]) },
        format("odp", |body| open_document("presentation", body), &[SLIDES]),
        format("epub", epub, &["<h1>a</h1><ol start=\"3\"><li><a href=\"#b\">é</a></li></ol>"]),
        format("rtf", plain, &[RTF]),
        Format { found: mail::costly_pages(), ..format("html", plain, &mail::PAGES) },
        format("eml", plain, &mail::MESSAGES),
        format("ipynb", plain, &[NOTEBOOK]),
        format("ics", |events| calendar(events).into(), &calendars::EVENTS),
        format("rss", plain, &calendars::FEEDS),
    ];
    let guest = Guest::documents();
    for Format { extension, pack, seeds, found } in formats {
        let found: Vec<&str> = found.iter().map(String::as_str).collect();
        fuzz(extension, seeds, &found, ROUNDS, |text| call_on(&guest, "read", extension, pack(text)).is_ok());
    }

    let wide: Vec<u8> = "\u{feff}<p>é 日本</p>".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let declared = b"<meta charset=\"shift_jis\"><p>\x93\xfa\x96\x7b</p>".to_vec();
    let archive = zip(&[("a.txt", "a"), ("b/c.txt", "")]);
    for (name, extension, seed) in [("UTF-16", "html", wide), ("Shift JIS", "html", declared), ("zip", "zip", archive)]
    {
        run(name, byte_mutations(&seed, ROUNDS), |bytes| call_on(&guest, "read", extension, bytes.clone()).is_ok());
    }
}

#[test]
fn tables_are_typed_and_drawn_and_what_is_written_can_be_read() {
    let guest = Guest::documents();
    let call = |tool: &str, args: Value| guest.call(tool, &args, &Arc::default());
    fuzz("csv", &TABLES, &[], 5 * ROUNDS, |text| call_on(&guest, "query", "csv", text.into()).is_ok());
    fuzz("charts", &TABLES, &[], ROUNDS / 2, |text| call("chart", json!({"data": text, "title": text})).is_ok());

    let write_and_read = |extension: &str, content: &str| {
        let written = call("write", json!({"path": format!("a.{extension}"), "content": content})).ok()?;
        Some(call_on(&guest, "read", extension, BASE64_STANDARD.decode(written).unwrap()).unwrap())
    };
    fuzz("CSV to Excel", &TABLES, &[], ROUNDS, |text| write_and_read("xlsx", text).is_some());
    fuzz("Markdown to Word", &texts::MARKDOWN, &["[^a]\n\n[^a]: > [^b]: c"], ROUNDS, |text| {
        write_and_read("docx", &format!("Opening\n\nwords\n\n{text}")).unwrap().has("Opening");
        true
    });
}
