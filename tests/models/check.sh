#!/usr/bin/env bash
# Searches every state of each model with spin. Fails unless a model as written has no errors, and each of its planted
# bugs is caught: a model that misses those would prove nothing.
set -euo pipefail

models=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

readonly max_depth=1000000
readonly max_megabytes=2048
failures=0

# search MODEL OPTIMISATION [DEFINE...]: leaves the verifier's output in ./log.
search() {
  local model=$1 optimisation=$2
  shift 2
  cp "$models/$model.pml" .
  rm -f pan pan.c
  {
    spin "$@" -a "$model.pml" &&
      gcc "$optimisation" -w -DSAFETY -DMEMLIM="$max_megabytes" -o pan pan.c &&
      ./pan -n -m"$max_depth"
  } >log 2>&1
}

# report VERDICT MODEL VARIANT
report() {
  local states
  states=$(awk '/states, stored/ { print $1 }' log)
  printf '%-7s %-10s %-34s %9s states\n' "$1" "$2" "$3" "${states:-no}"
  if [[ $1 == FAILED ]]; then
    cat log >&2
    failures=$((failures + 1))
  fi
}

# The verifier exits with 0 whatever it finds, and reports no errors for a search that it has cut short.
is_proved() {
  grep -q 'errors: 0$' log && ! grep -Eq 'Search not completed|depth too small|out of memory|MEMLIM bound' log
}

is_caught() {
  grep -Eq '^pan:1: (assertion violated|invalid end state)' log
}

# prove MODEL [DEFINE...]
prove() {
  local model=$1 verdict=FAILED
  shift
  if search "$model" -O1 "$@" && is_proved; then verdict=proved; fi
  report "$verdict" "$model" "${*:-as written}"
}

# catch_bugs MODEL: tries each BUG_ that the model defines. These searches are short, so compiling is most of the cost.
catch_bugs() {
  local model=$1 bugs name number verdict
  bugs=$(grep '^#define BUG_' "$models/$model.pml")
  while read -r _ name number _; do
    verdict=FAILED
    if search "$model" -O0 -DBUG="$number" && is_caught; then verdict=caught; fi
    report "$verdict" "$model" "$number ${name#BUG_}"
  done <<<"$bugs"
}

prove run_queue
catch_bugs run_queue
prove idle
prove idle -DTHREE_PROCS
catch_bugs idle
prove lease
catch_bugs lease

((failures == 0))
