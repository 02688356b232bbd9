# shellcheck shell=bash
# Completion for ibtenant. Commands and options come from --help, so they are always current.

# Prints the first word of each entry under the headings that match $1, from the help on stdin.
_ibtenant_entries() {
	sed -n "/^$1:\$/,/^\$/s/^  \([^ ]\+\).*/\1/p"
}

# Succeeds if the option $1 takes an argument by the help $2, and prints that argument's name.
_ibtenant_argument() {
	[[ $1 =~ ^--[a-z-]+$ && $2 =~ $'\n'"  $1 "([^ ]+) ]] && echo "${BASH_REMATCH[1]}"
}

_ibtenant() {
	local current=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}")
	local help word argument='' i

	help=$("${command[@]}" --help 2>/dev/null) || return
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == = ]]; then
			continue
		elif [[ $argument ]]; then
			argument=
		elif [[ $word == -* ]]; then
			argument=$(_ibtenant_argument "$word" "$help")
		elif _ibtenant_entries Commands <<<"$help" | grep -qxF -- "$word"; then
			command+=("$word")
			help=$("${command[@]}" --help 2>/dev/null)
		fi
	done
	[[ $current != = ]] || current=

	COMPREPLY=()
	if [[ $argument == DIR* || $argument == STATE* ]]; then
		# With no folder to offer, the shell offers files, such as a bundle.
		compopt -o filenames -o default 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -d -- "$current")
	elif [[ $argument ]]; then
		[[ $argument != FILE* && $argument != PROGRAM ]] || compopt -o default 2>/dev/null
	elif [[ $current == -* ]]; then
		word=$(_ibtenant_entries '\(Common o\|O\)ptions' <<<"$help")
		mapfile -t COMPREPLY < <(compgen -W "$word" -- "$current")
	elif [[ $help == *$'\nCommands:'* ]]; then
		word=$(_ibtenant_entries Commands <<<"$help")
		mapfile -t COMPREPLY < <(compgen -W "$word" -- "$current")
	elif [[ ${help%%$'\n'*} == *FILE* ]]; then
		compopt -o default 2>/dev/null
	fi
}

complete -F _ibtenant ibtenant
