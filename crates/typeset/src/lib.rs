//! Typst as a library: sources in memory become a PDF.
//!
//! A document sees only the files handed to it, the fonts embedded here and no date, so the same
//! sources give the same bytes on every machine.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use typst::diag::{FileError, FileResult, SourceDiagnostic};
use typst::foundations::{Bytes, Datetime, Duration};
use typst::syntax::{FileId, RootedPath, Source, VirtualPath, VirtualRoot};
use typst::text::{Font, FontBook};
use typst::utils::LazyHash;
use typst::{Library, LibraryExt, World, WorldExt};
use typst_layout::PagedDocument;
use typst_pdf::PdfOptions;

static LIBRARY: LazyLock<LazyHash<Library>> = LazyLock::new(|| LazyHash::new(Library::default()));
static FONTS: LazyLock<[Font; 3]> = LazyLock::new(|| {
    [dejavu::sans::regular(), dejavu::sans::bold(), dejavu::sans_mono::regular()]
        .map(|data| Font::new(Bytes::new(data), 0).expect("an embedded font"))
});
static BOOK: LazyLock<LazyHash<FontBook>> =
    LazyLock::new(|| LazyHash::new(FontBook::from_fonts(FONTS.iter())));

/// Typesets `source`, which may read `files` by name and use DejaVu Sans (regular and bold) and
/// DejaVu Sans Mono.
pub fn pdf(source: &str, files: BTreeMap<String, Vec<u8>>) -> Result<Vec<u8>> {
    let id = RootedPath::new(VirtualRoot::Project, VirtualPath::new("main.typ")?).intern();
    let files = files.into_iter().map(|(name, data)| (name, Bytes::new(data))).collect();
    let world = Sources { main: Source::new(id, source.into()), files };
    // Tags describe every table cell to screen readers, at several times the size and the time.
    let options = PdfOptions { tagged: false, ..PdfOptions::default() };
    typst::compile::<PagedDocument>(&world)
        .output
        .and_then(|document| typst_pdf::pdf(&document, &options))
        .map_err(|errors| world.explain(&errors[0]))
}

/// An SVG image as a PDF page of its own size.
pub fn svg_to_pdf(svg: &str) -> Result<Vec<u8>> {
    let source = "#set page(width: auto, height: auto, margin: 0pt)\n\
                  #set text(font: \"DejaVu Sans\")\n#image(\"image.svg\")";
    pdf(source, [("image.svg".into(), svg.into())].into())
}

struct Sources {
    main: Source,
    files: BTreeMap<String, Bytes>,
}

impl Sources {
    fn explain(&self, error: &SourceDiagnostic) -> anyhow::Error {
        match self.range(error.span).and_then(|at| self.main.lines().byte_to_line(at.start)) {
            Some(line) => anyhow!("line {}: {}", line + 1, error.message),
            None => anyhow!("{}", error.message),
        }
    }
}

impl World for Sources {
    fn library(&self) -> &LazyHash<Library> {
        &LIBRARY
    }

    fn book(&self) -> &LazyHash<FontBook> {
        &BOOK
    }

    fn main(&self) -> FileId {
        self.main.id()
    }

    fn source(&self, id: FileId) -> FileResult<Source> {
        (id == self.main.id()).then(|| self.main.clone()).ok_or_else(|| missing(id))
    }

    fn file(&self, id: FileId) -> FileResult<Bytes> {
        self.files.get(id.vpath().get_without_slash()).cloned().ok_or_else(|| missing(id))
    }

    fn font(&self, index: usize) -> Option<Font> {
        FONTS.get(index).cloned()
    }

    fn today(&self, _: Option<Duration>) -> Option<Datetime> {
        None
    }
}

fn missing(id: FileId) -> FileError {
    FileError::NotFound(id.vpath().get_without_slash().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_reads_only_the_files_handed_to_it() {
        let files = || BTreeMap::from([("a.txt".to_string(), b"#text".to_vec())]);
        assert!(pdf("#read(\"a.txt\")", files()).unwrap().starts_with(b"%PDF"));
        let error = pdf("Title\n#read(\"Cargo.toml\")", files()).unwrap_err().to_string();
        assert!(error.starts_with("line 2: file not found"), "{error}");
    }
}
