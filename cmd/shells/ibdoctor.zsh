#compdef ibdoctor
# Completion of ibdoctor for zsh. The program itself says what may come next.

_ibdoctor() {
	local -a answer candidates
	local found=1
	answer=("${(@f)$(${~words[1]} completion --candidates -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
	candidates=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}") # _describe wants WORD:MEANING
	_describe argument candidates && found=0
	if [[ $answer[1] == files ]]; then
		compset -P 1 '-*='
		_files && found=0
	fi
	return found
}

if [[ $funcstack[1] == _ibdoctor ]]; then # loaded from fpath, and not sourced
	_ibdoctor
else
	compdef _ibdoctor ibdoctor
fi
