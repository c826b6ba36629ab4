version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - modernize
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign

formatters:
  enable:
    - gofmt
