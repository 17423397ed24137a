package: client
output: client/client.gen.go
generate: {models: true, client: true}
compatibility: {always-prefix-enum-values: true}
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  nullable-type: true
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  client-type-name: RawClient
  overlay: {path: client/overlay.yaml}
