#!/bin/sh
# usage: gate.sh OLD_MODEL NEW_MODEL ROWS REFERENCE POLICY
# Holds the new model to the policy, and its attributions to the old model's.
# Leaves summaries, JUnit files and a report in gate/. Exits with 0 only if every rule passes.
set -eu
mkdir -p gate

shapcli explain "$1" "$3" --data "$4" -o gate/old.json
shapcli explain "$2" "$3" --data "$4" -o gate/new.json
shapcli show gate/new.json -o gate/report.html

# Both gates run, so that one failure does not hide another.
check=0 drift=0
shapcli check gate/new.json --policy "$5" --junit gate/check.xml -o gate/check.md || check=$?
shapcli diff gate/old.json gate/new.json --max-drift 0.1 --junit gate/diff.xml -o gate/diff.md || drift=$?

# Bad input and failures outrank an inconclusive rule (3).
case $check in
0) exit "$drift" ;;
3) exit $((drift ? drift : 3)) ;;
*) exit "$check" ;;
esac
