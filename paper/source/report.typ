// The report's layout as a PDF. All words and numbers arrive as data, and stay text.

#let doc = json("document.json")
#let grey = luma(90)
#let tint = (
  holds: rgb("cce6f5"),
  fails: rgb("f9d2b8"),
  inconclusive: rgb("f7f0c6"),
  not-testable: luma(232),
)

#set document(title: doc.title, date: none)
#set text(font: "DejaVu Sans", size: 8.5pt, lang: "en", region: "gb", hyphenate: false)
#set par(leading: 0.6em, spacing: 1em)
#set page(
  paper: "a4",
  margin: (x: 1.8cm, top: 1.8cm, bottom: 2cm),
  footer: context text(7pt, grey)[#doc.notice.headline #h(1fr) #counter(page).display()],
)
#set heading(numbering: "1")
#show heading: set text(12pt)
#show heading: set block(above: 2em, below: 1em)
#set table(stroke: none, inset: (x: 3.5pt, y: 2.7pt))

#let rule = table.hline(stroke: 0.7pt)
#let thin = table.hline(stroke: 0.3pt + grey)
#let badge(outcome, body) = box(fill: tint.at(outcome), inset: (x: 3pt), outset: (y: 2pt), radius: 2pt, body)

#let cell(body, heading) = if heading.align == "code" {
  // Keeps runs of spaces, and lets a long line break after any of them or inside a long word.
  let body = body.replace(regex("\\S{24}"), word => word.text + "\u{200b}")
  text(font: "DejaVu Sans Mono", body.replace(" ", "\u{a0}\u{200b}"))
} else if heading.align == "number" {
  // An interval stays on one line; a tight table wraps its headings.
  body.replace(" ", "\u{a0}")
} else if body in tint { badge(body, body) } else { body }

// A page may break between runs of rows, but not inside one of up to this many.
#let short-run = 30

#let grid-of(sheet, ..options) = {
  let start = 0
  let groups = ()
  for group in sheet.groups {
    groups.push(table.cell(colspan: group.span, align: center, strong(group.text)))
    if group.text != "" {
      groups.push(table.hline(y: 1, start: start, end: start + group.span, stroke: 0.3pt + grey))
    }
    start += group.span
  }
  let runs = ()
  for row in sheet.rows {
    if row.rule or runs == () { runs.push(()) }
    runs.last().push(row.cells.zip(sheet.headings, exact: true).map(pair => cell(..pair)))
  }
  table(
    columns: sheet.headings.len(),
    align: sheet.headings.map(heading => if heading.align == "number" { right } else { left }),
    ..options,
    table.header(rule, ..groups, ..sheet.headings.map(heading => strong(heading.text)), thin),
    ..runs.map(run => if run.len() <= short-run and run.slice(1).all(row => row.first() == "") {
      let label = table.cell(rowspan: run.len(), breakable: false, run.first().first())
      (label, run.map(row => row.slice(1)))
    } else { run }).intersperse(thin).flatten(),
    rule,
  )
}

#let full-table(number, sheet) = block(breakable: sheet.rows.len() > 20, width: 100%, spacing: 1.8em, {
  block(sticky: true, below: 0.8em, text(8pt)[*Table #number. #sheet.title.* #sheet.caption])
  set text(7pt)
  if sheet.rows == () { text(grey)[No results to show.] } else { grid-of(sheet, column-gutter: 1fr) }
  for note in sheet.notes { block(above: 0.8em, below: 0pt, text(grey, note)) }
})

#let summary = {
  block(doc.verdicts.tally.map(((outcome, label, count)) => badge(outcome)[*#count* #label]).join(h(8pt)))
  set text(7pt)
  table(
    columns: (auto, 1fr, 5.5cm),
    inset: (x: 3.5pt, y: 3pt),
    table.header(rule, [], [*The paper says*], [*Verdict*], thin),
    ..for claim in doc.verdicts.claims {
      (link(label("claim-" + claim.id), strong(claim.id)), claim.text, {
        badge(claim.outcome, claim.label)
        if claim.remark != "" { h(3pt) + text(6.5pt, grey, claim.remark) }
      })
    },
    rule,
  )
}

#let details = for claim in doc.verdicts.claims {
  block(breakable: false, width: 100%, above: 2em, {
    [*#claim.id* #h(3pt) #badge(claim.outcome, claim.label) #h(3pt) #claim.text #text(grey, claim.remark) #label("claim-" + claim.id)]
    set text(7pt)
    for sheet in claim.measures {
      block(below: 0.6em)[*#sheet.title.* #sheet.caption]
      let results = if sheet.headings.len() == 4 { (4.2cm, 6.4cm) } else { (3.35cm, 1.95cm) * 2 }
      grid-of(sheet, columns: (1fr, 2.1cm, ..results))
    }
    block(above: 0.7em, text(6.5pt, grey)[Cells from #claim.files.join(", ").])
  })
}

#text(18pt, strong(doc.title))
#block(above: 1.2em, text(grey, doc.subtitle))
#block(width: 100%, inset: 8pt, fill: luma(244), stroke: (left: 2pt + rgb("332288")))[
  *#doc.notice.headline* #doc.notice.text #doc.origin
  #list(..doc.caveats)
]

#for section in doc.sections {
  heading(section.title)
  for (part, next) in section.blocks.zip(section.blocks.slice(1) + (none,)) {
    if part.kind == "text" {
      // A paragraph stays with the table or figure that it introduces.
      block(sticky: next != none and next.kind != "text", part.text)
    } else if part.kind == "table" {
      full-table(part.number, part.sheet)
    } else if part.kind == "figure" {
      block(breakable: false, above: 1.5em, below: 1.8em, {
        image(bytes(part.svg), width: 100%, alt: part.caption)
        block(above: 0.5em, text(8pt)[*Figure #part.number.* #part.caption])
      })
    } else if part.view == "summary" { summary } else { details }
  }
}
