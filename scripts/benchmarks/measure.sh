# shellcheck shell=bash
# For the benchmarks, which set work.

# measure RUNS COMMAND...: prints the median seconds, the most kilobytes, and the packets of one run in the lab.
measure() {
	local runs=$1 work=${work:?} run
	shift
	for ((run = 0; run < runs; run++)); do
		iblab stats --reset >/dev/null
		command time --quiet --format '%e %M' --output "$work/run" "$@" >"$work/output" 2>&1 || true
		echo "$(<"$work/run") $(iblab stats | awk '$1 == "sent" { print $2 }')"
	done | sort -n | awk '{ seconds[NR] = $1; packets[NR] = $3; if ($2 > memory) memory = $2 } END { m = int((NR + 1) / 2); print seconds[m], memory, packets[m] }'
}

# take_turns RUNS COMMAND...: prints each command's median in milliseconds, on one line.
# The commands take turns in rounds of 5 runs, so that a change in the machine's load affects them all.
take_turns() {
	local runs=$1 work=${work:?} round command
	shift
	for ((round = 0; round * 5 < runs; round++)); do
		hyperfine --shell none --ignore-failure --warmup 1 --runs 5 --export-csv "$work/round.csv" "$@" >/dev/null 2>&1
		awk -F, 'NR > 1 { print NR - 1, $(NF - 4) * 1000 }' "$work/round.csv"
	done >"$work/rounds"
	for ((command = 1; command <= $#; command++)); do
		awk -v command="$command" '$1 == command { print $2 }' "$work/rounds" | sort -n | awk '{ ms[NR] = $1 } END { print ms[int((NR + 1) / 2)] }'
	done | paste -s
}
