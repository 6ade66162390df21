#!/usr/bin/env bash
# run.sh TARGET SECONDS, in the target's folder. The corpus, the log and any failing input go to ../TARGET/.
set -euo pipefail
work=../$1
mkdir -p "$work/corpus"
"./$1" -max_total_time="$2" -max_len=1024 -len_control=0 -timeout=10 -artifact_prefix="$work/" "$work/corpus" \
  2>"$work/log" || { tail -n 40 "$work/log" && exit 1; }
echo "$1: $(tail -n 1 "$work/log")"
