# Completes cordon in bash. Commands, options and agents are read from its --help.
# shellcheck shell=bash

_cordon_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$current")
}

_cordon_value() {
    local operations='read= write= delete= exec= connect= listen= env= http='
    case $1 in
    --preset)
        _cordon_offer browser ccache claude codex crush dotenv dotenv-masked gemini git github go \
            goose gpg huggingface java node opencode python readonly rust ssh-agent terraform
        ;;
    --format) _cordon_offer srt claude codex cursor ;;
    --messages) _cordon_offer stderr summary none ;;
    --for) _cordon_offer once session 30m 1h ;;
    --against | --since) _cordon_offer last ;;
    --allow | --deny | --ask | allow | deny)
        _cordon_offer "$operations"
        if ((${#COMPREPLY[@]})); then compopt -o nospace 2>/dev/null; fi
        ;;
    why) _cordon_offer "${operations//=/}" last ;;
    log | learn | diff | undo | redo) _cordon_offer last ;;
    setup | hook) _cordon_offer "$(sed -n '1s/.* //; 1y/|/ /; 1p' <<<"$help")" ;;
    esac
}

# Finds the first operand, and the option whose value is being typed. bash splits words at = and :.
_cordon_scan() {
    local i word
    for ((i = 2; i < COMP_CWORD && !operand; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == [=:] ]]; then
            option=${option:-none}
        elif [[ $option ]]; then
            option=
        elif [[ $word == -- ]]; then
            operand=$((i + 1))
        elif [[ $word != -* ]]; then
            operand=$i
        elif [[ $help == *"  $word "[A-Z]* || $help == *"  $word, --"*" STRING"* ]]; then
            option=$word
        fi
    done
}

_cordon_program() {
    ((operand)) || operand=$COMP_CWORD
    if declare -F _command_offset >/dev/null; then
        _command_offset "$operand"
    elif ((operand == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
}

_cordon() {
    local current=${COMP_WORDS[COMP_CWORD]#=} command=${COMP_WORDS[1]} help option='' operand=0
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _cordon_offer --help --version "$("$1" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')"
        return
    fi
    help=$("$1" "$command" --help 2>/dev/null)
    _cordon_scan
    if [[ $option || ${COMP_WORDS[COMP_CWORD]} == = ]] && ((!operand)); then
        _cordon_value "$option"
    elif [[ $command =~ ^(run|audit)$ && ($operand != 0 || $current != -*) ]]; then
        _cordon_program
    elif [[ $current == -* ]]; then
        _cordon_offer "$(sed -n '/^Options:/,$s/^ *\(-., \)*\(--[a-z-]*\).*/\2/p' <<<"$help")"
    elif ((!operand)); then
        _cordon_value "$command"
    fi
}

complete -o default -F _cordon cordon
