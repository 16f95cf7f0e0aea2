# Completes cordon in fish. Commands, options and agents are read from its --help.

function __cordon_in
    contains -- "$(commandline -opc | head -n 2 | tail -n +2)" $argv
end

set -l operations read write delete exec connect listen env http
set -l presets browser ccache claude codex crush dotenv dotenv-masked gemini git github go goose gpg huggingface java node opencode python readonly rust ssh-agent terraform

for entry in (cordon --help | string match -r '^  [a-z]+ .*')
    string match -qr '^  (?<command>[a-z]+) +(?<summary>.*)' -- $entry
    complete -c cordon -n __fish_use_subcommand -f -a $command -d $summary
    set -l in -c cordon -n "__cordon_in $command"
    set -l help (cordon $command --help)

    for line in $help
        string match -qr '^  (-., |    )--(?<name>[a-z-]+) (?<value>[A-Z=]*) +(?<summary>.*)' -- $line
        or continue
        set -l takes
        switch "$name $value"
            case 'format *'
                set takes -x -a 'srt claude codex cursor'
            case 'preset *'
                set takes -x -a "$presets"
            case '* OP=TARGET'
                set takes -x -a (string join ' ' $operations=)
            case '* WHERE'
                set takes -r -a 'stderr summary none'
            case '* SPAN'
                set takes -x -a 'once session 30m 1h'
            case '* RUN'
                set takes -r -a last
            case '* ?*'
                set takes -r
        end
        complete $in -l $name -d $summary $takes
    end

    switch $command
        case run audit
            complete $in -a '(__fish_complete_command)'
        case setup hook
            complete $in -f -a (string replace -r '.* ' '' $help[1] | string replace -a '|' ' ')
        case why
            complete $in -a "$operations last"
        case answer
            complete $in -f -a 'once session always no'
        case allow deny
            complete $in -f -a (string join ' ' $operations=)
        case log learn diff undo redo
            complete $in -a last
    end
end
