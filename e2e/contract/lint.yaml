# Every rule of the linter, at any severity, but for these.
extends: all
rules:
  # Trouble that is not the caller's is a 503 with Retry-After, or the default reply. There is no rate limit.
  - {id: owasp-rate-limit, disabled: true}
  - {id: owasp-define-error-responses-429, disabled: true}
  - {id: owasp-define-error-responses-500, disabled: true}
  # They ask for a bound on every field. Bodies are bounded as a whole, and replies carry free text from bd files.
  - {id: owasp-array-limit, disabled: true}
  - {id: owasp-integer-format, disabled: true}
  - {id: owasp-integer-limit, disabled: true}
  - {id: owasp-string-limit, disabled: true}
  - {id: owasp-string-restricted, disabled: true}
  # They forbid maps, such as a project's workers.
  - {id: owasp-no-additional-properties, disabled: true}
  - {id: owasp-additional-properties-constrained, disabled: true}
  # The server is wherever this file was served from.
  - {id: owasp-security-hosts-https-oas3, disabled: true, match: "`/api/v1`"}
  # That parameter is a token's id, not its secret.
  - {id: owasp-no-credentials-in-url, disabled: true, match: "`token`"}
  # They ask for an example and a description of every part. TestEveryOperationIsDocumented asks it of every operation.
  - {id: oas3-example-missing, disabled: true}
  - {id: style-component-description, disabled: true}
  # Tags are in the order in which /docs shows them.
  - {id: style-tags-alphabetical, disabled: true}
  # An installation's contact is whoever runs it.
  - {id: style-info-contact, disabled: true}
