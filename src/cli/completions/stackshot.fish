# Completion for stackshot(1), which itself says what may come next.

function __stackshot_complete
    set -l before (commandline -opc)
    set -l word (commandline -ct)
    set -l program $before[1]
    set -e before[1]
    set -l answer ($program --complete $before "$word" 2>/dev/null)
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

complete -c stackshot -f -a '(__stackshot_complete)'
