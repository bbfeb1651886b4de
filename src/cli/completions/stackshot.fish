# Completion for stackshot(1), which itself says what may come next.

function __stackshot_offer --argument-names word program
    set -l answer ($program --complete $argv[3..-1] "$word" 2>/dev/null)
    switch "$answer[1]"
        case words
            string join -- \n $answer[2..-1]
        case pids
            __fish_complete_pids
        case programs
            __fish_complete_command
        case directories
            __fish_complete_directories "$word"
        case files
            __fish_complete_path "$word"
    end
end

function __stackshot_complete
    set -l word (commandline -ct)
    if set -l parts (string match -r -- '^(--[a-z-]+)=(.*)' "$word")
        __stackshot_offer "$parts[3]" (commandline -opc) $parts[2] | string replace -r -- '^' "$parts[2]="
    else
        __stackshot_offer "$word" (commandline -opc)
    end
end

complete -c stackshot -f -a '(__stackshot_complete)'
