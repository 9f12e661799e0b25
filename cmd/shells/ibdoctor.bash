# shellcheck shell=bash
# Completion of ibdoctor for bash. The program itself says what may come next.

_ibdoctor() {
	local words answer candidate
	# COMP_WORDS is split at : and =, which are part of mlx5_0:1 and --format=json.
	# shellcheck disable=SC2162 # a backslash escapes a space
	read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	local last=$((${#words[@]} - 1))
	words[last]=${words[last]%.} # the dot has kept an empty last word
	mapfile -t answer < <("${1/#\~/$HOME}" completion --candidates -- "${words[@]:1}" 2>/dev/null)

	COMPREPLY=()
	if [[ ${answer[0]-} == files ]]; then
		compopt -o filenames
		mapfile -t COMPREPLY < <(compgen -f -- "$2")
	fi
	local kept=${words[last]%"$2"} # bash replaces only what follows the last : or =
	for candidate in "${answer[@]:1}"; do
		candidate=${candidate%%$'\t'*}
		COMPREPLY+=("${candidate#"$kept"}")
	done
}

complete -F _ibdoctor ibdoctor
