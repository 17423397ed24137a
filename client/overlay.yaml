overlay: 1.0.0
info: {title: Go types for the client, version: "1"}
actions:
  - description: An optional parameter is a pointer, or its zero value would be sent.
    target: "$..[?(@.in == 'query' || @.in == 'header')]"
    update: {x-go-type-skip-optional-pointer: false}
  - description: Every error is a *Problem, whatever its status.
    target: $.paths.*.*.responses['400','401','403','404','409','413','503']
    remove: true
  - description: A bead also keeps its output as JSON, since a Go map has no order and a float64 no spelling.
    target: $.components.schemas.Bead.properties
    update:
      outputJSON:
        description: The output as JSON, with its keys in the worker's order and its numbers as they were written.
        x-go-type: json.RawMessage
        x-go-json-ignore: true
  - description: output.go decodes these.
    target: $.components.schemas['Bead','BeadResult','LastSuccess'].properties.output
    update: {description: "What a worker passed on. A number in it is a float64, or a json.Number if a float64 would alter it."}
