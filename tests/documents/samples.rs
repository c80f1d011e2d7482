//! Makes small documents.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const OFFICE: &str = "http://schemas.openxmlformats.org";
const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// What a page of [`pdf`] holds to show its picture, which is four gray pixels.
pub const SCAN: &str = "600 0 0 800 0 0 cm /Scan Do";

/// Makes a PDF with a page for each of `contents`.
pub fn pdf(contents: &[&str]) -> Vec<u8> {
    pdf_with_trailer(contents, "")
}

pub fn pdf_with_trailer(contents: &[&str], trailer: &str) -> Vec<u8> {
    let kids: String = (0..contents.len()).map(|page| format!("{} 0 R ", 5 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 600 800]>>", contents.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".into(),
        "<</Subtype/Image/Width 2/Height 2/ColorSpace/DeviceGray/BitsPerComponent 8/Length 4>>\nstream\n0Az~\nendstream".into(),
    ];
    for content in contents {
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>/XObject<</Scan 4 0 R>>>>/Contents {} 0 R>>",
            objects.len() + 2
        ));
        objects.push(format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()));
    }
    pdf_of_objects(&objects, trailer)
}

/// Makes a PDF whose catalogue is the first of `objects`.
pub fn pdf_of_objects(objects: &[String], trailer: &str) -> Vec<u8> {
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = "0000000000 65535 f \n".to_owned();
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let size = objects.len() + 1;
    let start = file.len();
    format!("{file}xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF")
        .into()
}

/// The content of a page that says `words`.
pub fn page(words: &str) -> String {
    format!("BT /F 12 Tf 50 700 Td ({words}) Tj ET")
}

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        zip.start_file(*name, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored)).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A list of relationships, each with its kind and its target. The target is also its id.
fn relationships(links: &[(&str, &str)]) -> String {
    let entry = |(kind, target): &(&str, &str)| {
        format!(r#"<Relationship Id="{target}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
    };
    let entries: String = links.iter().map(entry).collect();
    format!(r#"<Relationships xmlns="{OFFICE}/package/2006/relationships">{entries}</Relationships>"#)
}

/// A Word file with a header, and a comment with the id 1.
pub fn docx(body: &str) -> Vec<u8> {
    let root = |name: &str, content: &str| {
        format!(r#"<w:{name} xmlns:w="{OFFICE}/wordprocessingml/2006/main">{content}</w:{name}>"#)
    };
    let comment = format!(r#"<w:comment w:id="1" w:author="Ada">{}</w:comment>"#, paragraph("Too high &amp; late"));
    zip(&[
        ("word/document.xml", &root("document", &format!("<w:body>{body}</w:body>"))),
        ("word/comments.xml", &root("comments", &comment)),
        ("word/header1.xml", &root("hdr", &paragraph("Acme Ltd"))),
    ])
}

pub fn paragraph(text: &str) -> String {
    format!("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>")
}

/// A workbook of sheets, each with its name and its rows. Style 1 is a date, and the first sheet has a comment.
pub fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    let names = format!(r#"xmlns="{OFFICE}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIPS}""#);
    let files: Vec<String> = (1..=sheets.len()).map(|number| format!("worksheets/sheet{number}.xml")).collect();
    let mut list = String::new();
    let mut parts = Vec::new();
    for ((name, rows), file) in sheets.iter().zip(&files) {
        list += &format!(r#"<sheet name="{name}" r:id="{file}"/>"#);
        parts.push((format!("xl/{file}"), format!("<worksheet {names}><sheetData>{rows}</sheetData></worksheet>")));
    }
    let links: Vec<(&str, &str)> = files.iter().map(|file| ("worksheet", file.as_str())).collect();
    let styles = r#"<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>"#;
    let comment = r#"<commentList><comment ref="A2"><text><t>An estimate</t></text></comment></commentList>"#;
    parts.extend([
        ("_rels/.rels".into(), relationships(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml".into(), format!("<workbook {names}><sheets>{list}</sheets></workbook>")),
        ("xl/_rels/workbook.xml.rels".into(), relationships(&links)),
        ("xl/styles.xml".into(), format!("<styleSheet {names}>{styles}</styleSheet>")),
        ("xl/worksheets/_rels/sheet1.xml.rels".into(), relationships(&[("comments", "../comments1.xml")])),
        ("xl/comments1.xml".into(), format!("<comments {names}>{comment}</comments>")),
    ]);
    zip(&parts.iter().map(|(name, xml)| (name.as_str(), xml.as_str())).collect::<Vec<_>>())
}

/// A row of [`xlsx`]. A cell is a number, its own XML, or else a text.
pub fn row(cells: &[&str]) -> String {
    let cell = |text: &&str| match text.parse::<f64>() {
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) if text.starts_with('<') => text.to_string(),
        Err(_) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    format!("<row>{}</row>", cells.iter().map(cell).collect::<String>())
}

/// A presentation of two slides.
pub fn pptx(first: &str, second: &str) -> Vec<u8> {
    let names = format!(
        r#"xmlns:p="{OFFICE}/presentationml/2006/main" xmlns:a="{OFFICE}/drawingml/2006/main" xmlns:r="{RELATIONSHIPS}""#
    );
    let slide = |text: &str| {
        let shape = format!("<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>");
        format!("<p:sld {names}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>")
    };
    let list = r#"<p:sldIdLst><p:sldId id="7" r:id="b.xml"/><p:sldId id="8" r:id="a.xml"/></p:sldIdLst>"#;
    zip(&[
        ("ppt/presentation.xml", &format!("<p:presentation {names}>{list}</p:presentation>")),
        ("ppt/_rels/presentation.xml.rels", &relationships(&[("slide", "a.xml"), ("slide", "b.xml")])),
        ("ppt/b.xml", &slide(first)),
        ("ppt/a.xml", &slide(second)),
    ])
}

/// An OpenDocument file of the `kind` `text`, `spreadsheet` or `presentation`.
pub fn open_document(kind: &str, body: &str) -> Vec<u8> {
    let prefixes = [("office", "office"), ("text", "text"), ("table", "table"), ("draw", "drawing")];
    let names =
        prefixes.map(|(prefix, name)| format!(r#" xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0""#));
    let content = format!(
        "<office:document-content{}><office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>",
        names.concat()
    );
    let media_type = format!("application/vnd.oasis.opendocument.{kind}");
    zip(&[("mimetype", &media_type), ("META-INF/manifest.xml", "<manifest/>"), ("content.xml", &content)])
}

pub fn epub(chapter: &str) -> Vec<u8> {
    let container = r#"<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>"#;
    let package = r#"<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>"#;
    zip(&[
        ("mimetype", "application/epub+zip"),
        ("META-INF/container.xml", container),
        ("book.opf", package),
        ("a.xhtml", &format!(r#"<html xmlns="http://www.w3.org/1999/xhtml"><body>{chapter}</body></html>"#)),
    ])
}
