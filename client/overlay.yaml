overlay: 1.0.0
info: {title: Go types for the client, version: "1"}
actions:
  - description: An optional parameter is a pointer, or its zero value would be sent.
    target: "$..[?(@.in == 'query' || @.in == 'header')]"
    update: {x-go-type-skip-optional-pointer: false}
