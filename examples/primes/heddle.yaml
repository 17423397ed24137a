# To have your editor complete and check this file, see `heddle schema --help`.
# Counts the primes below ten million in two independent ways, and checks that
# they agree with each other and with the published count. It needs sh and awk.
#
#   base ──▶ sieve-0 … sieve-9 ──▶ total ──┐
#                                          ├──▶ check
#   formula ───────────────────────────────┘
name: primes

workers:
  default:                    # it has no image, so it runs as a host process
    command: [sh, ./work.sh]
    timeout: 2m

beads:
  - {id: base, title: List the small primes}

  - {id: sieve-0, title: Sieve from 0 to 1 million, dependsOn: [base]}
  - {id: sieve-1, title: Sieve from 1 to 2 million, dependsOn: [base]}
  - {id: sieve-2, title: Sieve from 2 to 3 million, dependsOn: [base]}
  - {id: sieve-3, title: Sieve from 3 to 4 million, dependsOn: [base]}
  - {id: sieve-4, title: Sieve from 4 to 5 million, dependsOn: [base]}
  - {id: sieve-5, title: Sieve from 5 to 6 million, dependsOn: [base]}
  - {id: sieve-6, title: Sieve from 6 to 7 million, dependsOn: [base]}
  - {id: sieve-7, title: Sieve from 7 to 8 million, dependsOn: [base]}
  - {id: sieve-8, title: Sieve from 8 to 9 million, dependsOn: [base]}
  - {id: sieve-9, title: Sieve from 9 to 10 million, dependsOn: [base]}

  - id: total
    title: Add up the sieves' counts
    dependsOn: [sieve-0, sieve-1, sieve-2, sieve-3, sieve-4, sieve-5, sieve-6, sieve-7, sieve-8, sieve-9]

  - {id: formula, title: Count by formula}

  - {id: check, title: Check both counts, dependsOn: [total, formula]}
