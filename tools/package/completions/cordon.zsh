#compdef cordon
# Completes cordon in zsh. Commands, options and agents are read from its --help.

local program=${(Q)words[1]} command=$words[2] line
local -a help specs match mbegin mend
local operations='read write delete exec connect listen env http'
local presets='browser ccache claude codex crush dotenv dotenv-masked gemini git github go goose gpg huggingface java node opencode python readonly rust ssh-agent terraform'
local -A values=(
    FILE _files
    DIR _directories
    OP=TARGET "{compset -P '*=' && _files || compadd -S = $operations}"
    WHERE '{compadd stderr summary none; _files}'
    SPAN '(once session 30m 1h)'
    RUN '{compadd last; _files}'
    CMD '_command_names -e'
    format '(srt claude codex cursor)'
    preset "($presets)"
)

if ((CURRENT == 2)); then
    for line in ${(f)"$($program --help)"}; do
        [[ $line =~ '^  ([a-z]+) +(.*)' ]] && specs+=("$match[1]:$match[2]")
    done
    _describe command specs
    return
fi

help=(${(f)"$($program $command --help 2>/dev/null)"})
for line in $help; do
    [[ $line =~ '^  (-., |    )--([a-z-]+) ([A-Z=]*) +(.*)' ]] || continue
    if [[ -n $match[3] ]]; then
        specs+=("*--$match[2]=[$match[4]]:$match[3]:${values[$match[2]]:-$values[$match[3]]}")
    else
        specs+=("--$match[2][$match[4]]")
    fi
done

case $command in
run | audit) specs+=('(-)1:program:_command_names -e' '*:argument:_files') ;;
setup | hook) specs+=("1:agent:(${${help[1]##* }//|/ })") ;;
why) specs+=("1:operation or run:($operations last)" '*:target:_files') ;;
answer) specs+=('1:question:' '2:answer:(once session always no)') ;;
allow | deny) specs+=("*:rule:$values[OP=TARGET]") ;;
log | learn | diff | undo | redo) specs+=("*:run:$values[RUN]") ;;
import) specs+=('1:file:_files') ;;
esac
shift words
((CURRENT--))
_arguments -S $specs
