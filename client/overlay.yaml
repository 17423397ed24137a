overlay: 1.0.0
info: {title: Go types for the client, version: "1"}
actions:
  - description: An optional parameter is a pointer, or its zero value would be sent.
    target: "$..[?(@.in == 'query' || @.in == 'header')]"
    update: {x-go-type-skip-optional-pointer: false}
  - description: Every error is a *Problem, whatever its status.
    target: $.paths.*.*.responses['400','401','403','404','409','413','503']
    remove: true
