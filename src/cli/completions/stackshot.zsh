#compdef stackshot
# Completion for stackshot(1), which itself says what may come next.

local -a answer choices typed=("${(@)words[2,CURRENT]}")
if [[ $typed[-1] == --*=* ]]; then
    typed[-1]=("${typed[-1]%%=*}" "${typed[-1]#*=}")
    compset -P 1 '*='
fi
answer=("${(@f)$(${~words[1]} --complete "${(@)typed}" 2>/dev/null)}")
case $answer[1] in
words)
    choices=("${(@)${(@)answer[2,-1]%$'\t'}/$'\t'/:}")
    _describe stackshot choices
    ;;
pids) _pids ;;
programs) _command_names -e ;;
directories) _files -/ ;;
files) _files ;;
esac
