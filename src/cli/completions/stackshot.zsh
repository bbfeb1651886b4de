#compdef stackshot
# Completion for stackshot(1), which itself says what may come next.

local -a answer choices
answer=("${(@f)$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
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
