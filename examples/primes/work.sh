#!/bin/sh
# One attempt at one bead. Heddle sets:
#   HEDDLE_BEAD_ID      which bead
#   HEDDLE_BEAD_FILE    the bead as JSON, with the outputs of the beads it depends on
#   HEDDLE_RESULT_FILE  where to write this bead's reason and output
# Exit 0 closes the bead; a failure is retried.
set -eu

limit=10000000
segment=1000000
published=664579 # OEIS A006880

# input NAME prints the numbers that this bead's dependencies passed on as NAME,
# one a line. With jq, it would be: jq '.results[].output.NAME'
input() {
	grep -o "\"$1\": *\"[0-9 ]*\"" "$HEDDLE_BEAD_FILE" | tr -cs '0-9' '\n' | grep .
}

# finish REASON NAME NUMBERS says what was found, and passes the numbers on as NAME.
finish() {
	echo "$1"
	printf '{"reason": "%s", "output": {"%s": "%s"}}\n' "$1" "$2" "$3" >"$HEDDLE_RESULT_FILE"
}

case $HEDDLE_BEAD_ID in
base)
	primes=$(awk -v limit=$limit 'BEGIN {
		for (n = 2; n * n < limit; n++) {
			for (d = 2; d * d <= n && n % d; d++) {}
			if (d * d > n) printf "%d ", n
		}
	}')
	finish "$(echo "$primes" | awk '{ print NF " primes, up to " $NF }')" divisors "$primes"
	;;
sieve-*)
	from=$((${HEDDLE_BEAD_ID#sieve-} * segment))
	# Odd numbers only, a block at a time. The first segment counts 1 and not 2, which evens out.
	count=$(input divisors | awk -v from=$from -v size=$segment -v block=10000 '
		$1 > 2 { divisors[++k] = $1 }
		END {
			for (low = from; low < from + size; low += block) {
				for (j = 1; j <= k; j++) {
					p = divisors[j]
					first = p * p >= low ? p * p - low : (p - low % p) % p
					for (i = first % 2 ? first : first + p; i < block; i += 2 * p) struck[i] = low + 1
				}
				for (i = 1; i < block; i += 2) count += struck[i] != low + 1
			}
			print count
		}')
	finish "$count primes" found "$count"
	;;
total)
	count=$(input found | awk '{ sum += $1 } END { print sum }')
	finish "$count primes in all" sieved "$count"
	;;
formula)
	# After the round for p, left[v] counts the numbers from 2 to v that are prime
	# or have no factor up to p. Only the values of v that are n/i are ever needed.
	count=$(awk -v n=$limit 'BEGIN {
		for (v = n; v > 0; v = int(n / (int(n / v) + 1))) { values[++k] = v; left[v] = v - 1 }
		for (p = 2; p * p <= n; p++)
			if (left[p] > left[p - 1])
				for (i = 1; values[i] >= p * p; i++)
					left[values[i]] -= left[int(values[i] / p)] - left[p - 1]
		print left[n]
	}')
	finish "$count primes by Legendre's method" computed "$count"
	;;
check)
	sieved=$(input sieved)
	computed=$(input computed)
	if [ "$sieved" != $published ] || [ "$computed" != $published ]; then
		echo "the sieves found $sieved and the formula $computed, but there are $published" >&2
		exit 1
	fi
	finish "$published primes below 10^7, as published" primes $published
	;;
*)
	echo "work.sh has no work for a bead named $HEDDLE_BEAD_ID" >&2
	exit 1
	;;
esac
