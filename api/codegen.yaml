package: api
output: api/server.gen.go
generate: {models: true, chi-server: true, strict-server: true}
compatibility: {always-prefix-enum-values: true}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  nullable-type: true
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  overlay: {path: api/overlay.yaml}
