# shellcheck shell=bash
# Completion for stackshot(1), which itself says what may come next.

_stackshot() {
    local word=${COMP_WORDS[COMP_CWORD]} before=("${COMP_WORDS[@]:1:COMP_CWORD-1}") answer pids
    [[ $word != = ]] || word=
    mapfile -t answer < <("${COMP_WORDS[0]/#\~/$HOME}" --complete "${before[@]}" "$word" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    words)
        answer=("${answer[@]%%$'\t'*}")
        mapfile -t COMPREPLY < <(compgen -W "${answer[*]:1}" -- "$word")
        ;;
    pids)
        pids=(/proc/[0-9]*)
        mapfile -t COMPREPLY < <(compgen -W "${pids[*]#/proc/}" -- "$word")
        ;;
    programs)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
        ;;
    directories) compopt -o dirnames 2>/dev/null ;;
    files) compopt -o default 2>/dev/null ;;
    esac
}

complete -F _stackshot stackshot
