#!/bin/bash
# Usage: run-stage.sh LABEL LOG COMMAND...
# Runs COMMAND with its output in the file LOG, and prints LABEL, the progress and any warnings.
# If COMMAND fails, prints the end of LOG. With V=1, only runs COMMAND.
set -u -o pipefail

label=$1 log=$2
shift 2
[ "${V-}" != 1 ] || exec "$@"

LOG_TAIL_LINE_COUNT=40
# Without a terminal, progress is printed once in this many steps.
PROGRESS_INTERVAL=100

print_progress() {
    local line unit step_count=0
    while IFS= read -r line; do
        case $line in
        "checking "*) unit="checks" ;;
        *" -c "*"-o "*) unit="compilations" ;;
        [0-9]*:[0-9][0-9]:[0-9][0-9]" "*"["*) unit="steps, in the training run" ;;
        *) continue ;;
        esac
        step_count=$((step_count + 1))
        if [ -t 1 ]; then
            printf '\r\033[K  %d %s' "$step_count" "$unit"
        elif ((step_count % PROGRESS_INTERVAL == 0)); then
            printf '  %d %s\n' "$step_count" "$unit"
        fi
    done
    [ ! -t 1 ] || printf '\r\033[K'
}

echo "$label (log: $log)"
"$@" 2>&1 | tee "$log" | print_progress
status=$?
if [ $status -eq 0 ]; then
    # CPython's build succeeds without its optional modules, and lists them in a paragraph.
    sed -n -E -e '/^(The necessary bits|Following modules|Could not build)/,/^$/{p;d}' \
        -e '/(^|: )(warning|WARNING): /p' "$log" | uniq >&2
else
    # A parallel build can log many more lines after the compiler's first error.
    head -n -$LOG_TAIL_LINE_COUNT "$log" | grep -m 10 -E '(^|: )(fatal )?error: ' >&2
    tail -n $LOG_TAIL_LINE_COUNT "$log" >&2
    echo "error: $label failed with status $status. The full output is in $(realpath "$log")." >&2
fi
exit $status
