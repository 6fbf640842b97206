- id: sga-fmt
  name: sga fmt
  description: Lay .sga files out in the one standard way.
  entry: sga fmt
  language: python
  files: \.sga$
- id: sga-check
  name: sga check
  description: Compile .sga files, and report every error and warning.
  entry: sga check
  language: python
  files: \.sga$
