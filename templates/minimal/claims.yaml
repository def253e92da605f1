# `repro audit long-words` traces this claim from its cell to the sources.
- id: long-words
  text: Three of the words have seven letters or more.
  evidence:
    - {file: "results/${{ profile }}/table.csv", row: 7, column: words}
