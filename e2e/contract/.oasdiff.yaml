fail-on: WARN
flatten-allof: true
flatten-params: true
# These break a generated client, though oasdiff by default lets them pass.
severity-levels: severities.txt
